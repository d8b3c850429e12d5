"""How players respond in a matrix game. Arrays have a tile's layout."""

from abc import ABC, abstractmethod
from typing import NoReturn

import jax
import jax.numpy as jnp
from jax import Array

from jaxbr.axes import at_first_largest
from jaxbr.matrix.equilibrium import equilibrium
from jaxbr.matrix.payoffs import Legal, Strategies, column_payoffs, row_payoffs
from jaxbr.pytree import PyTree


class Response(PyTree, ABC):
    """The talk's b(x), in one matrix game per state: `payoffs[S, A, B, games]`."""

    @abstractmethod
    def reply(self, payoffs: Array, legal: Legal, strategies: Strategies) -> Strategies:
        """Each player's response to the other's strategy, in her own view of the payoffs."""

    @abstractmethod
    def equilibrium(self, payoffs: Array, legal: Legal) -> Strategies:
        """Strategies that are responses to each other; NaN where none are found."""


class Hard(Response):
    """The exact best response. `reply` breaks ties toward the first action."""

    def reply(self, payoffs: Array, legal: Legal, strategies: Strategies) -> Strategies:
        def best(gains: Array, allowed: Array) -> Array:
            return at_first_largest(jnp.where(allowed, _without_derivative(gains), -jnp.inf), 1)

        return Strategies(
            best(row_payoffs(payoffs, strategies), legal.rows),
            best(-column_payoffs(payoffs, strategies), legal.columns),
        )

    def equilibrium(self, payoffs: Array, legal: Legal) -> Strategies:
        row, column = equilibrium(
            jnp.moveaxis(_without_derivative(payoffs), 0, 2),
            legal.rows.swapaxes(0, 1),
            legal.columns.swapaxes(0, 1),
        )
        return Strategies(row.swapaxes(0, 1), column.swapaxes(0, 1))


@jax.custom_jvp
def _without_derivative(payoffs: Array) -> Array:
    return payoffs


@_without_derivative.defjvp
def _refuse_derivative(*_: object) -> NoReturn:
    raise TypeError(
        "a run with Hard() responses cannot be differentiated: best responses jump, and "
        "automatic differentiation would miss how the jumps move. It needs a smooth response."
    )
