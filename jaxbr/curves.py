"""One number for how fast a curve `[..., T]` falls, such as a run's energy or its error.

The `clock` is "t", or "log" for log(1+t), which suits the closed loop's long horizons.
"""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.arrays import as_array, is_traced, precision
from jaxbr.faults import positive, refuse

Clock = Literal["t", "log"]

NOISE = 1024  # roundings of a curve's largest value: what is lower has stopped falling


def area(times: Any, curve: Any, *, clock: Clock = "t") -> Array:
    """The area under the curve, `[...]`, by the trapezoid rule."""
    ticks, curve = _checked(times, curve, clock)
    return (curve * _weights(ticks).astype(curve.dtype)).sum(-1)


def time_to_reach(
    times: Any, curve: Any, level: Any, *, clock: Clock = "t", width: float = 0.05
) -> Array:
    """When the curve falls to `level`, on the clock, `[...]`: the start plus the time above it.

    That time counts smoothly less as log(curve/level) falls from `width` to −`width`, which is
    exact for a curve that falls exponentially. One that never gets there gives the last time.
    """
    ticks, curve = _checked(times, curve, clock)
    level = as_array(level, "level")
    faults = positive(level, "", "the level"), positive(np.asarray(width), "", "the width")
    refuse(faults, None)
    height = (_log(curve) - jnp.log(level.astype(curve.dtype))[..., None]) / width
    before, after = height[..., :-1], height[..., 1:]
    # The step's mean along each straight piece; its middle value where that would be 0/0.
    flat = abs(after - before) < jnp.finfo(curve.dtype).eps ** (1 / 3)
    inside, middle = jnp.clip(height, -1, 1), jnp.clip((before + after) / 2, -1, 1)
    integral = jnp.diff(inside * (8 + inside * (6 - inside**2)) / 16) + jnp.diff(height.clip(1))
    mean = integral / jnp.where(flat, 1, after - before)
    above = jnp.where(flat, (2 + middle * (3 - middle**2)) / 4, mean)
    return float(ticks[0]) + (above * np.diff(ticks).astype(curve.dtype)).sum(-1)


def fitted_rate(times: Any, curve: Any, *, clock: Clock = "t", after: float = 0) -> Array:
    """λ in the least-squares fit of c·e^−λt, or of c·(1+t)^−λ on the clock "log", `[...]`.

    It uses the times from t = `after` on at which the curve is clear of rounding, weighting each
    stretch of the clock equally. It is NaN if there are fewer than two.
    """
    ticks, curve = _checked(times, curve, clock)
    if (late := np.asarray(times) >= after).sum() < 2:
        raise ValueError(f"fewer than two of the times are from {after} on")
    floor = NOISE * jnp.finfo(curve.dtype).eps * curve.max(-1, keepdims=True)
    span = float(np.ptp(ticks[late]))
    unit, curve = ((ticks[late] - ticks[late][0]) / span).astype(curve.dtype), curve[..., late]
    weights = jnp.where(curve <= floor, 0, _weights(unit))
    centred = unit - (weights * unit).sum(-1, keepdims=True) / weights.sum(-1, keepdims=True)
    slope = (weights * centred * _log(curve)).sum(-1) / (weights * centred**2).sum(-1)
    return -slope / span * jnp.where((weights > 0).sum(-1) > 1, 1, jnp.nan).astype(curve.dtype)


def _checked(times: Any, curve: Any, clock: str) -> tuple[np.ndarray, Array]:
    if clock not in ("t", "log"):
        raise ValueError(f'the clock must be "t" or "log", not {clock!r}')
    if is_traced(times):
        raise TypeError("the times must be known before tracing, as a trajectory's are")
    times, curve = as_array(times, "times").astype(np.float64), as_array(curve, "curve")
    if times.ndim != 1 or len(times) < 2 or not (np.diff(times) > 0).all() or times[0] < 0:
        raise ValueError("the times must be two or more increasing numbers, from 0 up")
    if curve.shape[-1:] != times.shape:
        raise ValueError(
            f"the curve has shape {curve.shape}, but needs (..., {len(times)}), with time last: "
            "reduce over the states first, as `path.worst(path.energy)` does"
        )
    ticks, dtype = times if clock == "t" else np.log1p(times), precision(curve)
    if ticks[-1] > np.finfo(dtype).max.astype(np.float64):
        raise ValueError(f't = {ticks[-1]:g} overflows {dtype.name}: use clock="log"')
    return ticks, jnp.asarray(curve, dtype)


def _weights(ticks: np.ndarray) -> np.ndarray:
    return np.convolve(np.diff(ticks), np.full(2, 0.5, ticks.dtype))


def _log(curve: Array) -> Array:
    """Finite at zero, with two derivatives that do not overflow."""
    return jnp.log(jnp.maximum(curve, jnp.sqrt(jnp.finfo(curve.dtype).tiny)))
