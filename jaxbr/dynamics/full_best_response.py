"""The dynamics of overall best responses."""

import jax.numpy as jnp
from jax import Array

from jaxbr.dynamics.open_loop import OpenLoop
from jaxbr.solvers.replies import best_replies
from jaxbr.state import State
from jaxbr.tile import Tile


class FullBestResponse(OpenLoop):
    """Each player moves toward her best stationary reply to the other's whole strategy.

        ẋ¹ = argmax U(·, x²) − x¹
        ẋ² = argmin U(x¹, ·) − x²

    Such a reply is best in the auxiliary games of its own value, so each player sees her own.
    The values are u = U(x). No theorem of the talk says that x converges.
    """

    def payoffs(self, game: Tile, state: State) -> Array:
        replies = best_replies(game, self.response, state.strategies, guess=state.values)
        return jnp.stack([game.auxiliary(values) for values, _ in replies])
