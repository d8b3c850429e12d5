"""Each player's best stationary reply to the other's strategy. Arrays have a tile's layout."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbr.matrix.payoffs import Strategies
from jaxbr.responses import Response
from jaxbr.solvers.newton import newton
from jaxbr.solvers.sensitivity import optimal_play
from jaxbr.tile import Tile, void


def best_replies(
    game: Tile, response: Response, strategies: Strategies, guess: Array | None = None
) -> list[tuple[Array, Strategies]]:
    """As each player replies: the values, up to a constant, and both strategies. NaN on failure.

    With one player fixed, Newton's method is policy iteration.
    """
    still, own, given, guess = lax.stop_gradient((game, response, strategies, guess))
    unit, centre, radius = still.normalized(own)
    shrink = 1 / jnp.where(radius > 0, radius, 1)
    stage = own.scaled(shrink * (1 - unit.discount))

    def against(fixed: str) -> tuple[Array, Strategies]:
        def improve(payoffs: Array) -> Strategies:
            return stage.reply(payoffs, unit.legal, given)._replace(
                **{fixed: getattr(given, fixed)}
            )

        found = newton(unit, own.scaled(shrink), improve, None if guess is None else guess * shrink)
        centred = game.replace(rewards=game.rewards - centre)
        optimal = optimal_play(fixed, centred, response, strategies, radius * found.values)
        return void(found.settled, optimal)

    return [against("column"), against("row")]
