"""Many matrix games at once: `payoffs[A, B, ...]`, and other arrays that end in the same axes."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbr.loops import in_tiles, tile_width

TILE_ENTRIES = 8192

Solver = Callable[..., tuple[Array, Array]]


def in_matrix_tiles(
    solver: Solver, payoffs: Array, *arrays: Array, width: int | None = None
) -> tuple[Array, Array]:
    """Both strategies, from a `solver` that sees `width` games, or as many as fit the cache."""
    batch = payoffs.shape[2:]
    count = math.prod(batch)
    width = tile_width(count, width or TILE_ENTRIES // math.prod(payoffs.shape[:2]))
    flat = [x.reshape(*x.shape[: x.ndim - len(batch)], count) for x in (payoffs, *arrays)]

    def solve_tile(start: Array | int) -> tuple[Array, Array]:
        return solver(*(lax.dynamic_slice_in_dim(x, start, width, -1) for x in flat))

    row, column = in_tiles(solve_tile, count, width, -1)
    return row.reshape(-1, *batch), column.reshape(-1, *batch)


def side_by_side(solver: Solver) -> Solver:
    """The solver, for which a user's `vmap` adds to the games that are solved side by side."""
    # `custom_vmap` fails on a constant that a `cond` has batched, so `jit` keeps those inside.
    mapped = jax.custom_batching.custom_vmap(jax.jit(solver))

    @mapped.def_vmap
    def _(size: int, batched: list[bool], *arrays: Array) -> tuple[tuple[Array, ...], tuple]:
        trailing = (
            jnp.moveaxis(x if is_batched else jnp.broadcast_to(x, (size, *x.shape)), 0, -1)
            for x, is_batched in zip(arrays, batched, strict=True)
        )
        return tuple(jnp.moveaxis(x, -1, 0) for x in mapped(*trailing)), (True, True)

    return mapped
