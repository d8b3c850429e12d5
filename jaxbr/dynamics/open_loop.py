"""The open-loop best-response dynamics."""

from jax import Array

from jaxbr.arrays import require
from jaxbr.axes import largest
from jaxbr.dynamics.base import Dynamics
from jaxbr.game import Game
from jaxbr.solvers.evaluate import evaluate_tile
from jaxbr.state import State
from jaxbr.tile import Tile, measure
from jaxbr.transitions import spread


class OpenLoop(Dynamics):
    """Best responses on the belief that both players revert to x after the next transition.

        ẋ = b_u(x) − x
        u = U(x)

    x tends to the equilibria if δ is at most `open_loop_bound(game)`.
    """

    timescale = "instant"

    def target(self, game: Tile, state: State, payoffs: Array) -> Array:
        return evaluate_tile(game, state.strategies)


def open_loop_bound(game: Game) -> Array:
    """The largest discount that the talk's theorem covers, `[...]`.

    It is 1 / (1 + max_s Σ_s′ max_a P_ss′(a)), over the legal actions, and so at most 1/2.
    """
    require(game=(game, Game))
    return measure(_bound, game)


def _bound(game: Tile) -> Array:
    return 1 / (1 + largest(spread(game.transitions, game.playable)))
