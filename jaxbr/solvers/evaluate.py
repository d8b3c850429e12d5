"""The expected discounted payoff of a strategy profile."""

from typing import Any

import jax
from jax import Array

from jaxbr.game import Game
from jaxbr.matrix.payoffs import Strategies, expected_payoff
from jaxbr.solvers.linear import discounted_sum
from jaxbr.state import as_strategies
from jaxbr.tile import Tile, over_games
from jaxbr.transitions import chain


def evaluate(game: Game, strategies: Any) -> Array:
    """U(x) = (1−δ)·r(x) + δ·P(x)·U(x), `[..., S]`. Differentiable in both arguments."""
    return profile_values(game, as_strategies(game, strategies))


@jax.jit
def profile_values(game: Game, strategies: Strategies) -> Array:
    return over_games(evaluate_tile, game, (strategies, 2))


def evaluate_tile(game: Tile, strategies: Strategies) -> Array:
    return accumulate(
        game, strategies, (1 - game.discount) * expected_payoff(game.rewards, strategies)
    )


def accumulate(game: Tile, strategies: Strategies, stage: Array, tolerance: float = 0) -> Array:
    """The discounted sum of `stage[S, games]` along the play of `strategies`."""
    weights = strategies.row[:, :, None] * strategies.column[:, None]
    return discounted_sum(chain(game.transitions, weights), game.discount, stage, tolerance)
