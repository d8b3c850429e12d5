"""The user's functions of time."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.arrays import is_traced
from jaxbr.game import Game

Schedule = Callable[[Array], Any]

LATEST_IN_FLOAT32 = 1e30  # leaves a formula in t some room before it overflows


def of_log_time(function: Schedule, log_time: Array) -> Array:
    """A function of one time t, at each game's log(1+t)."""
    return jax.vmap(function, out_axes=-1)(jnp.expm1(log_time)).astype(log_time.dtype)


def tabulate(
    name: str, function: Schedule, game: Game, times: np.ndarray, *shapes: tuple[int, ...]
) -> Any:
    """All that `function` gives at `times`, flat, once its results have one of these shapes."""
    if not callable(function):
        raise TypeError(f"the {name} must be a function of t, not {function!r}")
    if game.dtype == np.float32 and times[-1] > LATEST_IN_FLOAT32:
        raise ValueError(
            f"in float32, a {name} of your own can be followed to t = {LATEST_IN_FLOAT32:g} "
            "at most: use float64"
        )
    table = of_log_time(function, jnp.asarray(np.log1p(times), game.dtype))
    if table.shape[:-1] not in shapes:
        allowed = " or ".join(map(str, shapes))
        raise ValueError(f"the {name} gives the shape {table.shape[:-1]}, but needs {allowed}")
    return (table if is_traced(table) else np.asarray(table)).ravel()
