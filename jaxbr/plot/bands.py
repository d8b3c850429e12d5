"""One game as a line, and a batch as quantile bands."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BANDS = {"all games": (0, 1, 0.12), "5–95%": (0.05, 0.95, 0.25), "25–75%": (0.25, 0.75, 0.4)}


def new_axes(count: int) -> Any:
    import matplotlib.pyplot as plt  # slow to import, and most programs never plot

    return plt.subplots(1, count, figsize=(5.2 * count, 3.8), layout="constrained")[1]


def draw(axes: "Axes", x: np.ndarray, curves: np.ndarray, **style: Any) -> None:
    """Draw `curves[games, len(x)]`, leaving out failed games and saying how many."""
    good = curves[np.isfinite(curves).all(1)]
    if len(good) == 0:
        axes.text(0.5, 0.5, "every game failed", ha="center", transform=axes.transAxes)
    elif len(curves) == 1:
        axes.plot(x, good[0], **style)
    else:
        (line,) = axes.plot(x, np.median(good, 0), label="median", **style)
        for label, (low, high, alpha) in reversed(BANDS.items()):
            band = np.quantile(good, (low, high), 0)
            axes.fill_between(
                x, *band, color=line.get_color(), alpha=alpha, linewidth=0, label=label
            )
        failed = f" ({len(curves) - len(good):,} more failed)" if len(good) < len(curves) else ""
        axes.legend(title=f"{len(good):,} games{failed}", frameon=False, fontsize="small")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
