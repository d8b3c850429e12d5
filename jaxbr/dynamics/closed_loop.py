"""The closed-loop best-response dynamics."""

from jax import Array

from jaxbr.dynamics.base import Dynamics
from jaxbr.integrators import Tick
from jaxbr.matrix.payoffs import expected_payoff
from jaxbr.state import State
from jaxbr.tile import Tile


class ClosedLoop(Dynamics):
    """Best responses in the auxiliary games, whose continuation payoffs slowly follow play.

        ẋ = b_u(x) − x
        u̇ = (f_u(x) − u) / (t + 1)

    u tends to the game's value, at the rate t^−(1−δ), and x to its optimal strategies.
    """

    def payoffs(self, game: Tile, state: State) -> Array:
        return game.auxiliary(state.values)

    def target(self, game: Tile, state: State, payoffs: Array) -> Array:
        return expected_payoff(payoffs, state.strategies)

    def elapsed(self, tick: Tick) -> Array:
        return tick.log_time  # ∫ dt / (t + 1)
