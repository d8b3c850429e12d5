"""The soft maximum and the entropy, with derivatives that stay finite on masks and at zero."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbr.axes import largest, total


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
    weights = jnp.where(legal, jnp.exp(logits), 0)
    mass = jnp.expand_dims(total(weights, axis), axis)
    best = top + temperature * jnp.log(mass)
    return Choice(weights / mass, jnp.where(legal, logits - jnp.log(mass), 0), best.squeeze(axis))


def safe_log(probabilities: Array) -> Array:
    return jnp.log(jnp.maximum(probabilities, negligible(probabilities)))


def entropy(probabilities: Array, axis: int) -> Array:
    return -total(probabilities * safe_log(probabilities), axis)
