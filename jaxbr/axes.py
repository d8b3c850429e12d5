"""Reductions along a game's own axes, in forms that XLA compiles well on a CPU.

`jnp.sum` and `jnp.max` are handed to a kernel library, which stops them fusing with their
operands. Its maximum drops NaN, it can crash on eight axes, and in a loop on one core its memory
grows with every call. A reducer that XLA does not recognize avoids all this.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from jaxbr.kernel import unfused
from jaxbr.loops import platform

Axes = int | tuple[int, ...]

UNROLLED = 13
"""LLVM unrolls a reduction up to about this length. It does not vectorize a longer one."""


def _reduce(x: Array, combine: Callable, neutral: float, axis: Axes) -> Array:
    """In stages that are each short enough to vectorize."""
    axes = (axis,) if isinstance(axis, int) else axis

    def along(x: Array, *axes: int) -> Array:
        return lax.reduce(x, np.array(neutral, x.dtype), combine, axes)

    if math.prod(x.shape[i] for i in axes) <= UNROLLED or platform() != "cpu":
        return along(x, *axes)
    first = next(i for i in axes if x.shape[i] > 1)
    size, before, after = x.shape[first], x.shape[:first], x.shape[first + 1 :]
    parts = size if size <= UNROLLED else min(math.ceil(size / 8), 8)
    parts = max((n for n in range(parts, 9) if size % n == 0), default=parts)  # to leave no rest
    whole, rest = jnp.split(x, [size - size % parts], first)
    shorter = jnp.concatenate(
        [along(whole.reshape(*before, parts, size // parts, *after), first), rest], first
    )
    return _next_stage(shorter, combine, neutral, axes)


_next_stage = unfused(_reduce, static_argnums=(1, 2, 3))


def _add(a: Array, b: Array) -> Array:
    """XLA does not see a sum in this, and LLVM does."""
    return lax.sub(a, lax.neg(b))


def larger(a: Array, b: Array) -> Array:
    """One instruction, where `jnp.maximum` takes several to handle NaN."""
    return lax.select(b > a, b, a)


def smaller(a: Array, b: Array) -> Array:
    return lax.select(b < a, b, a)


def _larger_or_nan(a: Array, b: Array) -> Array:
    return lax.select((b > a) | (b != b), b, a)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def total(x: Array, axis: Axes = 0) -> Array:
    return _reduce(x, _add, 0, axis)


@total.defjvp
def _total_jvp(axis: Axes, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return total(*primals, axis), linear_total(*tangents, axis)


def linear_total(x: Array, axis: Axes) -> Array:
    """`total` as JAX can transpose it."""
    return _linear_total.bind(x, axes=(axis,) if isinstance(axis, int) else tuple(axis))


def _spread(cotangent: Any, x: Any, *, axes: tuple[int, ...]) -> list[Array]:
    kept = [i for i in range(x.aval.ndim) if i not in axes]
    return [lax.broadcast_in_dim(cotangent, x.aval.shape, kept)]


def _batched(arrays: Any, batched: Any, *, axes: tuple[int, ...]) -> tuple[Array, int]:
    x = jnp.moveaxis(arrays[0], batched[0], 0)
    return _linear_total.bind(x, axes=tuple(i + 1 for i in axes)), 0


_linear_total = Primitive("total")
_linear_total.def_impl(lambda x, axes: total(x, axes))
_linear_total.def_abstract_eval(
    lambda x, axes: jax.make_jaxpr(partial(lax.reduce_sum, axes=axes))(x).out_avals[0]
)
mlir.register_lowering(_linear_total, mlir.lower_fun(lambda x, axes: total(x, axes), False))
ad.deflinear2(_linear_total, _spread)
batching.primitive_batchers[_linear_total] = _batched


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def largest(x: Array, axis: Axes = 0) -> Array:
    return _reduce(x, _larger_or_nan, -np.inf, axis)


@largest.defjvp
def _largest_jvp(axis: Axes, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """Entries that tie share the derivative equally, as in `jnp.max`."""
    (x,), (change,) = primals, tangents
    top = largest(x, axis)
    tied = x == jnp.expand_dims(top, axis)
    return top, linear_total(jnp.where(tied, change, 0), axis) / total(tied.astype(x.dtype), axis)


def smallest(x: Array, axis: Axes = 0) -> Array:
    return -largest(-x, axis)


def peak(x: Array, axis: int = 0) -> Array:
    """`largest` in half the time, for choices: it skips NaN, and has no derivative."""
    return _reduce(lax.stop_gradient(x), larger, -np.inf, axis)


def positions(x: Array, axis: int = 0) -> Array:
    """Each entry's index along `axis`."""
    return lax.broadcasted_iota(np.int32, x.shape, axis)


def indices(x: Array, axis: int = 0) -> Array:
    """The same as floats, which vectorize together with `x`."""
    return lax.broadcasted_iota(x.dtype, x.shape, axis)


def first_at(x: Array, top: Array, axis: int = 0) -> Array:
    """The lowest of the `indices` at which `x` equals `top`, or else the last."""
    found = x == jnp.expand_dims(top, axis)
    return -peak(jnp.where(found, -indices(x, axis), 1 - x.shape[axis]), axis)


def first_largest(x: Array, axis: int = 0) -> Array:
    """The lowest index at which `x` is largest."""
    return lax.argmax(x, axis, np.int32)


def at_first_largest(x: Array, axis: int = 0) -> Array:
    """1 at that index, and 0 elsewhere."""
    first = jnp.expand_dims(first_at(x, peak(x, axis), axis), axis)
    return (indices(x, axis) == first).astype(x.dtype)


def pick(x: Array, index: Array, axis: int = 0) -> Array:
    """`x` at `index` along `axis`, where `index` varies over the trailing axes."""
    if x.shape[axis] <= UNROLLED and index.size > 1:
        return total(jnp.where(indices(x, axis) == index, x, 0), axis)
    index = lax.expand_dims(index.astype(np.int32), range(x.ndim - index.ndim))
    found = jnp.take_along_axis(x, index, axis, mode="clip", wrap_negative_indices=False)
    return found.squeeze(axis)
