"""How far strategies and values are from a solution. Each metric is `[..., S]`.

Batch axes broadcast as in NumPy. To measure a batch along its trajectory, give the games an axis
for time: `exploitability(games[..., None], path.strategies)`.
"""

from typing import Any

from jax import Array, lax

from jaxbr.game import Game
from jaxbr.matrix import payoffs as matrix
from jaxbr.matrix.payoffs import Strategies
from jaxbr.responses import Hard
from jaxbr.solvers.evaluate import evaluate_tile
from jaxbr.solvers.replies import best_replies
from jaxbr.state import as_strategies, as_values
from jaxbr.tile import Tile, measure

__all__ = ["auxiliary_games", "bellman_residual", "energy", "exploitability", "perceived_payoff"]


def auxiliary_games(game: Game, values: Any) -> Array:
    """f = (1−δ)·r + δ·P·u, `[..., S, A, B]`. Entries for illegal actions mean nothing."""
    return measure(Tile.auxiliary, game, as_values(game, values))


def perceived_payoff(game: Game, strategies: Any, values: Any) -> Array:
    """f_u(x): what the strategies earn in each auxiliary game. In a matrix game, r(x)."""
    return measure(_perceived, game, as_strategies(game, strategies), as_values(game, values))


def energy(game: Game, strategies: Any, values: Any) -> Array:
    """w = max f(·, x²) − min f(x¹, ·) in each auxiliary game: zero at its equilibria."""
    return measure(_energy, game, as_strategies(game, strategies), as_values(game, values))


def bellman_residual(game: Game, values: Any) -> Array:
    """|v(G_u) − u|. The largest of these, over 1 − δ, bounds u's distance from the value."""
    return measure(_bellman_residual, game, as_values(game, values))


def exploitability(game: Game, strategies: Any) -> Array:
    """max U(·, x²) − min U(x¹, ·): what the players gain, together, by each replying best."""
    return measure(_exploitability, game, as_strategies(game, strategies))


def _perceived(game: Tile, strategies: Strategies, values: Array) -> Array:
    return matrix.expected_payoff(game.auxiliary(values), strategies)


def _energy(game: Tile, strategies: Strategies, values: Array) -> Array:
    return matrix.energy(game.auxiliary(values), game.legal, strategies)


def _bellman_residual(game: Tile, values: Array) -> Array:
    payoffs = game.auxiliary(values)
    optimal = Hard().equilibrium(lax.stop_gradient(payoffs), game.legal)
    return abs(matrix.expected_payoff(payoffs, optimal) - values)


def _exploitability(game: Tile, strategies: Strategies) -> Array:
    replies, _ = best_replies(game, strategies)
    ceiling = evaluate_tile(game, strategies._replace(row=replies.row))
    floor = evaluate_tile(game, strategies._replace(column=replies.column))
    return abs(ceiling - floor)  # negative only by rounding
