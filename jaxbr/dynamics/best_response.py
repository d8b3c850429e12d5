"""Best-response dynamics in fixed games."""

from jax import Array

from jaxbr.dynamics.base import Dynamics
from jaxbr.integrators import Hybrid, Integrator
from jaxbr.responses import Hard
from jaxbr.state import State
from jaxbr.tile import Tile


class BestResponse(Dynamics):
    """Best responses with the continuation payoffs fixed where they start.

        ẋ = b_u(x) − x

    Each state is a normal-form game of its own, whose energy is w(t) = e^−t·w(0).
    """

    timescale = "fixed"

    def target(self, game: Tile, state: State, payoffs: Array) -> Array:
        return state.values

    def integrator(self) -> Integrator:
        return Hybrid() if isinstance(self.response, Hard) else super().integrator()
