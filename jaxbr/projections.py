"""Euclidean projections for `design`. `optax.projections` has more."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxbr import transitions
from jaxbr.arrays import as_array, is_traced, precision
from jaxbr.axes import largest, total
from jaxbr.choices import SHORT
from jaxbr.faults import playable
from jaxbr.game import Game
from jaxbr.pytree import PyTree

__all__ = ["box", "budget", "probabilities", "valid_game"]

PATIENT = {"float64": 1 - 1e-6, "float32": 1 - 1e-3}
"""About the largest discount at which `solve` still certifies every kind of game."""


def probabilities(rows: Any, allowed: Any = None) -> Array:
    """The nearest distributions along the last axis, with 0 wherever `allowed` is false."""
    import optax

    rows = jnp.asarray(as_array(rows, "rows"), precision(rows))
    if rows.ndim == 0:
        raise ValueError("probabilities need an axis to sum along, but this is one number")
    if not rows.shape[-1]:
        raise ValueError("probabilities cannot sum to 1 along an empty axis")
    allowed = as_array(True if allowed is None else allowed, "allowed").astype(bool)
    if not is_traced(allowed) and not np.atleast_1d(allowed).any(-1).all():
        raise ValueError("allowed is false throughout a row, which then cannot sum to 1")
    # A shift changes nothing, and keeps the digits of a row that is far from the simplex.
    rows, last = jnp.where(allowed, rows, -jnp.inf), max(rows.ndim, allowed.ndim) - 1
    rows -= largest(rows, last)[..., None]
    rows = jnp.where(allowed, jnp.maximum(rows, -2), -2)  # whatever is below −1 ends at 0
    if rows.shape[-1] <= SHORT:  # comparing every pair is several times faster than sorting
        above = (rows[..., None] >= rows[..., None, :]).astype(rows.dtype)
        levels = (total(above * rows[..., None], last) - 1) / total(above, last)
        rows = jnp.maximum(rows - largest(levels, last)[..., None], 0)
    else:
        rows = jnp.vectorize(optax.projections.projection_simplex, signature="(n)->(n)")(rows)
    return rows / total(rows, last)[..., None]


def box(params: Any, lower: Any = -np.inf, upper: Any = np.inf) -> Any:
    """The nearest point between two bounds. Each is one number or array, or a tree like params."""

    def clip(x: Array, low: Any, high: Any) -> Array:
        if not is_traced((low, high)) and np.any(low > high):
            raise ValueError("the box is empty: its lower bound is above its upper bound")
        return jnp.clip(x, low, high).astype(x.dtype)

    free, fixed = split(params)
    bounds = _per_leaf(lower, free, "lower"), _per_leaf(upper, free, "upper")
    return named(join(jax.tree.map(clip, free, *bounds), fixed), params)


def budget(params: Any, radius: Any, *, centre: Any = 0, norm: int = 2) -> Any:
    """The nearest point within `radius` of `centre`, over all leaves together.

    `norm` is 2, or 1 for the sum of the changes' sizes, which favours changing few entries.
    """
    import optax

    if norm not in (1, 2):
        raise ValueError(f"norm must be 1 or 2, not {norm!r}")
    if np.ndim(radius) or not (is_traced(radius) or as_array(radius, "radius") >= 0):
        raise ValueError(f"radius must be one number from 0 up, not {radius}")
    free, fixed = split(params)
    centre = _per_leaf(centre, free, "centre")
    change, unravel = ravel_pytree(jax.tree.map(lambda x, c: (x - c).astype(x.dtype), free, centre))
    unit = jnp.where(radius > 0, radius, 1).astype(change.dtype)
    if norm == 2:
        allowed = optax.projections.projection_l2_ball(change, unit)
    else:
        on_edge = jnp.sign(change) * unit * probabilities(abs(change) / unit)
        allowed = jnp.where(abs(change).sum() <= unit, change, on_edge)
    allowed = unravel(jnp.where(radius > 0, allowed, 0))
    free = jax.tree.map(lambda x, c: (x + c).astype(x.dtype), allowed, centre)
    return named(join(free, fixed), params)


def valid_game(game: Game, before: Game | None = None) -> Game:
    """The nearest game whose transitions are distributions, with a discount from 0 to `PATIENT`.

    If the game `before` had a higher discount than that, it is the limit instead.
    """
    number = jnp.finfo(game.dtype)
    rows = transitions.probabilities(game.transitions)
    # Projecting a row that only rounding keeps from 1 would fill in its zeros.
    fine = (rows >= 0).all(-1) & (abs(rows.sum(-1) - 1) <= 4 * number.eps)
    kept = (fine | ~playable(game.legal))[..., None]
    rows = jnp.where(kept, jnp.where(rows < 0, 0, rows), probabilities(rows))
    limit = jnp.maximum(PATIENT[game.dtype.name], 0 if before is None else before.discount)
    return PyTree.replace(
        game,
        transitions=transitions.with_probabilities(game.transitions, rows),
        discount=jnp.clip(game.discount, 0, jnp.minimum(limit, 1 - number.eps)),
    )


def split(params: Any) -> tuple[Any, Any]:
    """The leaves that move, as floats, and those held fixed. Each tree has None for the others.

    Masks and integer arrays are fixed. A Python int moves, and so do integer arrays where nothing
    else would: they can only be starts that were written without a decimal point.
    """
    paths, structure = jax.tree.flatten_with_path(params)
    arrays = [as_array(x, f"params{jax.tree_util.keystr(path)}") for path, x in paths]
    moves = [
        array.dtype.kind == "f" or (array.dtype.kind != "b" and _is_python_number(x))
        for array, (_, x) in zip(arrays, paths, strict=True)
    ]
    if not any(moves):
        moves = [array.dtype.kind != "b" for array in arrays]
    if not any(moves):
        raise ValueError("params holds no numbers to change")
    pairs = list(zip(arrays, moves, strict=True))
    free = [jnp.asarray(x, precision(x)) if moving else None for x, moving in pairs]
    fixed = [None if moving else jnp.asarray(x) for x, moving in pairs]
    return jax.tree.unflatten(structure, free), jax.tree.unflatten(structure, fixed)


def join(free: Any, fixed: Any) -> Any:
    """The inverse of `split`."""
    return jax.tree.map(lambda x, y: y if x is None else x, free, fixed, is_leaf=_is_none)


def named(tree: Any, like: Any) -> Any:
    """`tree` with the names of the games in `like`, which JAX drops whenever it maps."""

    def name(old: Any, new: Any) -> Any:
        return PyTree.replace(new, names=old.names) if is_game(old) else new

    return jax.tree.map(name, like, tree, is_leaf=is_game)


def is_game(node: Any) -> bool:
    return isinstance(node, Game)


def _is_none(node: Any) -> bool:
    return node is None


def _is_python_number(x: Any) -> bool:
    """`jit` turns one into a weakly typed scalar."""
    return isinstance(x, int) or (getattr(x, "weak_type", False) and x.ndim == 0)


def _per_leaf(value: Any, free: Any, name: str) -> Any:
    """`value` as one array for each leaf that moves."""

    def fit(x: Array | None, part: Any) -> Any:
        if x is None:
            return None
        part = as_array(part, name)
        if np.broadcast_shapes(part.shape, x.shape) != x.shape:
            raise ValueError(f"{name} has shape {part.shape}, but the parameter has {x.shape}")
        return part

    if jax.tree_util.all_leaves([value]):
        return jax.tree.map(lambda x: fit(x, value), free)
    return jax.tree.map(fit, free, value, is_leaf=_is_none)
