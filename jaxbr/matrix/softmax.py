"""The soft maximum and the entropy, with derivatives that stay finite on masks and at zero."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbr.axes import largest, linear_total, total


def negligible(like: Array) -> float:
    """A probability that can change no sum, yet whose reciprocal can be squared."""
    return float(jnp.finfo(like.dtype).eps) ** 2


class Choice(NamedTuple):
    strategy: Array  # p
    logits: Array  # log p, and 0 where illegal
    worth: Array  # p·gains + temperature·H(p), which p maximizes


def softmax(gains: Array, legal: Array, temperature: Array | float, axis: int) -> Choice:
    top = jnp.expand_dims(largest(lax.stop_gradient(jnp.where(legal, gains, -jnp.inf)), axis), axis)
    logits = jnp.where(legal, gains - top, 0) / temperature
    strategy, log_mass = _normalized(logits, legal, axis)
    best = top + temperature * log_mass
    return Choice(strategy, jnp.where(legal, logits - log_mass, 0), best.squeeze(axis))


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _normalized(logits: Array, legal: Array, axis: int) -> tuple[Array, Array]:
    weights = jnp.where(legal, jnp.exp(logits), 0)
    mass = jnp.expand_dims(total(weights, axis), axis)
    return weights / mass, jnp.log(mass)


@_normalized.defjvp
def _normalized_jvp(axis: int, primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """From the probabilities alone, which spares reverse mode the divisions."""
    strategy, log_mass = _normalized(*primals, axis)
    mean = jnp.expand_dims(linear_total(strategy * tangents[0], axis), axis)
    return (strategy, log_mass), (strategy * (tangents[0] - mean), mean)


def safe_log(probabilities: Array) -> Array:
    return jnp.log(jnp.maximum(probabilities, negligible(probabilities)))


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def entropy(probabilities: Array, axis: int) -> Array:
    return -total(probabilities * safe_log(probabilities), axis)


@entropy.defjvp
def _entropy_jvp(axis: int, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """With p/p cancelled."""
    (p,), (change,) = primals, tangents
    return entropy(p, axis), -linear_total((safe_log(p) + (p > negligible(p))) * change, axis)
