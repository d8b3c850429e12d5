"""The expected discounted payoff of a strategy profile."""

from typing import Any

from jax import Array, lax

from jaxbr.axes import total
from jaxbr.game import Game
from jaxbr.matrix.payoffs import Strategies, expected_payoff
from jaxbr.solvers.linear import discounted_sum
from jaxbr.state import as_strategies
from jaxbr.tile import Tile, measure
from jaxbr.transitions import chain, probabilities

ROUGH = 1e-6  # how exactly an iterative solve finds the level


def evaluate(game: Game, strategies: Any) -> Array:
    """U(x) = (1−δ)·r(x) + δ·P(x)·U(x), `[..., S]`. Differentiable in both arguments."""
    return measure(evaluate_tile, game, as_strategies(game, strategies))


def evaluate_tile(game: Tile, strategies: Strategies) -> Array:
    """Errors grow like |U|/(1−δ), so U is found relative to a rough estimate of its own level."""

    def stage(level: Array) -> Array:
        return (1 - game.discount) * expected_payoff(game.rewards - level, strategies)

    _, level, _ = lax.stop_gradient(game).normalized()
    level += accumulate(*lax.stop_gradient((game, strategies, stage(level))), ROUGH).mean(0)
    # The term in `mass` is zero, but makes the gradient the same whatever the level.
    mass = (1 - game.discount) + game.discount * total(probabilities(game.transitions), 3)
    mass = expected_payoff(mass, strategies)
    anchored = stage(level) + level * (mass - lax.stop_gradient(mass))
    return level + accumulate(game, strategies, anchored)


def accumulate(game: Tile, strategies: Strategies, stage: Array, tolerance: float = 0) -> Array:
    """The discounted sum of `stage[S, games]` along the play of `strategies`."""
    weights = strategies.row[:, :, None] * strategies.column[:, None]
    return discounted_sum(chain(game.transitions, weights), game.discount, stage, tolerance)
