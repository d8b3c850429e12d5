"""Which actions are best, as far as rounding can tell. Arrays have a tile's layout."""

import jax.numpy as jnp
from jax import Array

from jaxbr.axes import largest, smallest
from jaxbr.matrix.payoffs import Legal, Strategies, column_payoffs, own_gains, row_payoffs


def centred(payoffs: Array, legal: Legal) -> Array:
    """The payoffs less their pure maximin, which unlike their midrange ignores hopeless actions."""
    floors = smallest(jnp.where(legal.columns[:, None], payoffs, jnp.inf), 2)
    return payoffs - largest(jnp.where(legal.rows, floors, -jnp.inf), 1)[:, None, None]


def gains(payoffs: Array, legal: Legal, strategies: Strategies) -> tuple[Array, Array]:
    """What each action earns its own player: −∞ if it is illegal."""
    row, column = own_gains(payoffs, strategies)
    return jnp.where(legal.rows, row, -jnp.inf), jnp.where(legal.columns, column, -jnp.inf)


def nearly_best(payoffs: Array, legal: Legal, strategies: Strategies, roundings: int) -> Legal:
    """The actions that could be best if each gain were off by this many roundings of its terms."""
    slack = roundings * jnp.finfo(payoffs.dtype).eps * abs(payoffs)
    slacks = row_payoffs(slack, strategies), column_payoffs(slack, strategies)
    pairs = zip(gains(payoffs, legal, strategies), slacks, strict=True)
    return Legal(*(gain + error >= largest(gain - error, 1)[:, None] for gain, error in pairs))
