"""Optimal strategies of many matrix games, each measured on its payoffs before it is returned."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbr.axes import smallest, total
from jaxbr.loops import choose, in_tiles, tile_width
from jaxbr.matrix import simplex, vertices
from jaxbr.matrix.scale import to_unit

FAILED = 1e-3  # of the payoffs' radius: strategies with a larger gap are not returned
TILE_ENTRIES = 8192


class _Secured(NamedTuple):
    """A strategy, and what it guarantees its player."""

    strategy: Array
    guarantee: Array


def _gap(row: _Secured, column: _Secured) -> Array:
    return -column.guarantee - row.guarantee


def _solve_tile(payoffs: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    unit, _, radius = to_unit(payoffs, rows[:, None] & columns)
    good = 4 * (simplex.NEGLIGIBLE + len(rows) + len(columns)) * jnp.finfo(payoffs.dtype).eps

    def attempt(loop: tuple[Array, _Secured, _Secured]) -> tuple[Array, _Secured, _Secured]:
        count, best_row, best_column = loop
        x, y = simplex.follow_path(unit, rows, columns, count)
        row = _Secured(x, smallest(jnp.where(columns, total(x[:, None] * unit), jnp.inf)))
        column = _Secured(y, smallest(jnp.where(rows, -total(unit * y, 1), jnp.inf)))
        # A settled game keeps its answer, whatever its neighbours in the tile need.
        unsettled = _gap(best_row, best_column) > good
        return (
            count + 1,
            choose(unsettled & (row.guarantee > best_row.guarantee), row, best_row),
            choose(unsettled & (column.guarantee > best_column.guarantee), column, best_column),
        )

    def unfinished(loop: tuple[Array, _Secured, _Secured]) -> Array:
        count, row, column = loop
        unsettled = (_gap(row, column) > good) & jnp.isfinite(radius)
        return (count < simplex.ATTEMPTS) & unsettled.any()

    def nothing(legal: Array) -> _Secured:
        return _Secured(jnp.zeros(legal.shape, payoffs.dtype), jnp.full_like(radius, -jnp.inf))

    start = jnp.int32(0), nothing(rows), nothing(columns)
    _, row, column = lax.while_loop(unfinished, attempt, start)
    solved = _gap(row, column) <= FAILED
    return jnp.where(solved, row.strategy, jnp.nan), jnp.where(solved, column.strategy, jnp.nan)


def _by_simplex(payoffs: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    count = math.prod(payoffs.shape[2:])
    width = tile_width(count, TILE_ENTRIES // (len(rows) * len(columns)))
    flat = (
        payoffs.reshape(len(rows), len(columns), count),
        rows.reshape(len(rows), count),
        columns.reshape(len(columns), count),
    )

    def solve_tile(start: Array | int) -> tuple[Array, Array]:
        return _solve_tile(*(lax.dynamic_slice_in_dim(x, start, width, -1) for x in flat))

    row, column = in_tiles(solve_tile, count, width, -1)
    return row.reshape(rows.shape), column.reshape(columns.shape)


@jax.custom_batching.custom_vmap
def equilibrium(payoffs: Array, rows: Array, columns: Array) -> tuple[Array, Array]:
    """Optimal strategies `[A, ...]` and `[B, ...]` of `payoffs[A, B, ...]`.

    They are NaN where none are found. `rows[A, ...]` and `columns[B, ...]` mark the legal actions.
    """
    if max(len(rows), len(columns)) > vertices.MOST_ACTIONS:
        return _by_simplex(payoffs, rows, columns)
    x, y, found = vertices.unique_equilibrium(payoffs, rows, columns)
    return lax.cond(
        found.all(),
        lambda: (x, y),
        lambda: choose(found, (x, y), _by_simplex(payoffs, rows, columns)),
    )


@equilibrium.def_vmap
def _more_games(
    size: int, batched: list[bool], *arrays: Array
) -> tuple[tuple[Array, ...], tuple[bool, bool]]:
    """A user's `vmap` adds to the games that are solved side by side."""
    trailing = (
        jnp.moveaxis(x if is_batched else jnp.broadcast_to(x, (size, *x.shape)), 0, -1)
        for x, is_batched in zip(arrays, batched, strict=True)
    )
    return tuple(jnp.moveaxis(x, -1, 0) for x in equilibrium(*trailing)), (True, True)
