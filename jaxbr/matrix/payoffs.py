"""What strategies earn in one matrix game per state, `payoffs[S, A, B, ...]`."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbr.axes import largest, smallest, total


class Strategies(NamedTuple):
    """A stationary strategy for each player (x¹, x²)."""

    row: Array  # [..., S, A]
    column: Array  # [..., S, B]


class Legal(NamedTuple):
    """Which actions exist in each state."""

    rows: Array  # [..., S, A], boolean
    columns: Array  # [..., S, B], boolean


def row_payoffs(payoffs: Array, strategies: Strategies) -> Array:
    """f(a, x²) for each row a."""
    return total(payoffs * strategies.column[:, None], 2)


def column_payoffs(payoffs: Array, strategies: Strategies) -> Array:
    """f(x¹, b) for each column b."""
    return total(strategies.row[:, :, None] * payoffs, 1)


def expected_payoff(payoffs: Array, strategies: Strategies) -> Array:
    """f(x)."""
    return total(strategies.row * row_payoffs(payoffs, strategies), 1)


def guarantees(payoffs: Array, legal: Legal, strategies: Strategies) -> tuple[Array, Array]:
    """The least that x¹ wins and the most that x² loses: the game's value lies between."""
    floor = smallest(jnp.where(legal.columns, column_payoffs(payoffs, strategies), jnp.inf), 1)
    ceiling = largest(jnp.where(legal.rows, row_payoffs(payoffs, strategies), -jnp.inf), 1)
    return floor, ceiling


def energy(payoffs: Array, legal: Legal, strategies: Strategies) -> Array:
    """w(x) = max f(·, x²) − min f(x¹, ·)."""
    floor, ceiling = guarantees(payoffs, legal, strategies)
    return jnp.maximum(ceiling - floor, 0)  # negative only by rounding
