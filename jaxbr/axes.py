"""Reductions along a game's own axes, in forms that XLA compiles well on a CPU.

`jnp.sum` and `jnp.max` are handed to a kernel library, which stops them fusing with their
operands, and whose maximum drops NaN. A reducer that XLA does not recognize avoids both.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Axes = int | tuple[int, ...]


def _axes(axis: Axes) -> tuple[int, ...]:
    return (axis,) if isinstance(axis, int) else axis


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def total(x: Array, axis: Axes = 0) -> Array:
    zero = np.zeros((), x.dtype)
    return lax.reduce(x, zero, lambda a, b: lax.select(b == 0, a, a + b), _axes(axis))


@total.defjvp
def _total_jvp(axis: Axes, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return total(*primals, axis), jnp.sum(*tangents, axis)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def largest(x: Array, axis: Axes = 0) -> Array:
    least = np.array(-np.inf, x.dtype)
    return lax.reduce(x, least, lambda a, b: lax.select((b > a) | (b != b), b, a), _axes(axis))


@largest.defjvp
def _largest_jvp(axis: Axes, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Entries that tie share the derivative equally, as in `jnp.max`."""
    (x,), (change,) = primals, tangents
    top = largest(x, axis)
    tied = x == jnp.expand_dims(top, axis)
    return top, jnp.sum(jnp.where(tied, change, 0), axis) / total(tied.astype(x.dtype), axis)


def smallest(x: Array, axis: Axes = 0) -> Array:
    return -largest(-x, axis)


def positions(x: Array, axis: int = 0) -> Array:
    """Each entry's index along `axis`."""
    return lax.broadcasted_iota(np.int32, x.shape, axis)


def first_largest(x: Array, axis: int = 0) -> Array:
    """The lowest index at which `x` is largest."""
    return lax.argmax(x, axis, np.int32)


def at_first_largest(x: Array, axis: int = 0) -> Array:
    """1 at that index, and 0 elsewhere."""
    index, top = positions(x, axis).astype(x.dtype), jnp.expand_dims(largest(x, axis), axis)
    first = smallest(jnp.where(x == top, index, jnp.inf), axis)
    return (index == jnp.expand_dims(first, axis)).astype(x.dtype)


def pick(x: Array, index: Array, axis: int = 0) -> Array:
    """`x` at `index` along `axis`, where `index` varies over the trailing axes."""
    index = lax.expand_dims(index, range(x.ndim - index.ndim))
    return jnp.take_along_axis(
        x, index, axis, mode="promise_in_bounds", wrap_negative_indices=False
    ).squeeze(axis)
