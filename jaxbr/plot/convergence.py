"""Error and energy against time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxbr.plot.bands import draw, new_axes
from jaxbr.solvers.limit import Limit
from jaxbr.solvers.solve import Solution
from jaxbr.trajectory import Trajectory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_LINEAR = 100  # up to here, time is drawn as it is, and e^−t is a straight line


def convergence(
    path: Trajectory, exact: Solution | Limit, *, axes: Sequence["Axes"] | None = None
) -> Sequence["Axes"]:
    """Plot max |u − Val| and max w over the states, on a pair of axes.

    Numbers below one rounding are drawn at that level. The energy gets there long before the
    error does, so its panel ends soon after.
    """
    curves = path.error(exact.values), path.worst(path.energy)
    error, energy = (x.reshape(-1, len(path.times)) for x in curves)
    size = max(np.nan_to_num(x).max() for x in (abs(np.asarray(exact.values)), error, energy))
    rounding = np.finfo(energy.dtype).eps * (size if size > 0 else 1)
    alive = np.flatnonzero((energy > 100 * rounding).any(0))
    shown = alive[-1] + 5 if len(alive) else None

    error_axes, energy_axes = axes = new_axes(2) if axes is None else axes
    _against_time(error_axes, path.times, np.maximum(error, rounding))
    _against_time(energy_axes, path.times[:shown], np.maximum(energy[:, :shown], rounding))
    error_axes.set_ylabel("error |u − Val|, worst state")
    energy_axes.set_ylabel("energy w, worst state")
    return axes


def _against_time(axes: "Axes", times: np.ndarray, curves: np.ndarray) -> None:
    from matplotlib.ticker import MaxNLocator

    if times[-1] <= LONGEST_LINEAR:
        draw(axes, times, curves)
        axes.set_xlabel("time t")
    else:  # Matplotlib's own logarithmic axis overflows well before 1e300.
        draw(axes, np.log1p(times) / np.log(10), curves)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("$10^{{{x:g}}}$")
        axes.set_xlabel("time 1 + t")
    axes.set(yscale="log", xmargin=0)
