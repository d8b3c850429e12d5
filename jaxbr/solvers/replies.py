"""Each player's best stationary reply to the other's strategy. Arrays have a tile's layout."""

import jax.numpy as jnp
from jax import Array, lax

from jaxbr.matrix.payoffs import Strategies
from jaxbr.responses import Hard
from jaxbr.solvers.newton import Iterate, newton
from jaxbr.tile import Tile


def best_replies(
    game: Tile, strategies: Strategies, guess: Array | None = None
) -> tuple[Strategies, list[Array]]:
    """The replies, and the values of each up to a constant; NaN where none is found.

    With one player fixed, Newton's method is policy iteration. The replies are optimal, so they
    are held still under differentiation.
    """
    (unit, _, radius), fixed, guess = lax.stop_gradient((game.normalized(), strategies, guess))
    if guess is not None:
        guess = guess / jnp.where(radius > 0, radius, 1)

    def search(player: str) -> Iterate:
        def improve(payoffs: Array) -> Strategies:
            reply = getattr(Hard().reply(payoffs, unit.legal, fixed), player)
            return fixed._replace(**{player: reply})

        return newton(unit, improve, guess)

    found = [search(player) for player in Strategies._fields]
    replies = (jnp.where(x.settled, x.strategies[i], jnp.nan) for i, x in enumerate(found))
    return Strategies(*replies), [jnp.where(x.settled, radius * x.values, jnp.nan) for x in found]
