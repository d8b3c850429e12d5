"""A dynamic's parameters: arrays that batch like a game's, and the user's functions of time."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.arrays import as_array, is_traced
from jaxbr.faults import Fault
from jaxbr.game import Game
from jaxbr.pytree import PyTree

P = TypeVar("P", bound=PyTree)
Schedule = Callable[[Array], Any]

LATEST_IN_FLOAT32 = 1e30  # leaves a formula in t some room before it overflows


def with_arrays(tree: P, dtype: np.dtype) -> P:
    """The dynamic, or its response, with each number or list as one array."""
    arrays = {}
    for field in dataclasses.fields(tree):  # type: ignore[arg-type]
        value = getattr(tree, field.name)
        if isinstance(value, PyTree):
            arrays[field.name] = with_arrays(value, dtype)
        elif value is not None and not field.metadata:
            arrays[field.name] = as_array(value, field.name).astype(dtype)
    return tree.replace(**arrays)


def positive(numbers: Any, axes: str, name: str) -> Fault:
    wrong = ~((numbers > 0) & (numbers < np.inf))
    return Fault(wrong, axes, name + " is {}, not a positive number", numbers)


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
