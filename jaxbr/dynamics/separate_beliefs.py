"""The closed loop with different beliefs for the two players."""

import jax.numpy as jnp
from jax import Array

from jaxbr.dynamics.closed_loop import ClosedLoop
from jaxbr.matrix.payoffs import expected_payoff
from jaxbr.state import State
from jaxbr.tile import Tile


class SeparateBeliefs(ClosedLoop):
    """The closed loop, where each player has her own u and responds in its auxiliary games.

    Values and energies are `[..., 2, S]`: the row player's, then the column player's. Both are
    beliefs about what the row player wins.
    """

    beliefs = (2,)

    def payoffs(self, game: Tile, state: State) -> Array:
        return jnp.stack([game.auxiliary(own) for own in state.values])

    def target(self, game: Tile, state: State, payoffs: Array) -> Array:
        return jnp.stack([expected_payoff(own, state.strategies) for own in payoffs])
