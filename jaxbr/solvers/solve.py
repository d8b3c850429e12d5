"""Values and optimal strategies, with a certificate."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.arrays import require
from jaxbr.axes import largest
from jaxbr.faults import faultless, locate
from jaxbr.game import Game
from jaxbr.matrix.payoffs import Strategies
from jaxbr.names import Names
from jaxbr.pytree import PyTree, untraced
from jaxbr.responses import Hard, Response
from jaxbr.solvers.certificate import bounds
from jaxbr.solvers.evaluate import evaluate_tile
from jaxbr.solvers.newton import newton
from jaxbr.tile import Tile, measure, over_games

TOLERANCE = {"float64": 1e-9, "float32": 1e-3}


class Solution(PyTree):
    """Values on the scale of one stage's reward: divide by 1 − δ for discounted sums."""

    values: Array  # Val: [..., S]; NaN where not converged
    lower: Array  # [..., S]: the row strategy wins at least this against any reply
    upper: Array  # [..., S]: the column strategy loses at most this
    strategies: Strategies
    converged: Array  # [...]: whether the bounds meet the tolerance in every state
    names: Names | None = untraced()

    def check(self) -> None:
        """Raise a `RuntimeError` unless every game is certified."""
        failed = np.argwhere(~np.asarray(self.converged))
        if len(failed):
            first = tuple(failed[0].tolist())
            gap = np.max(np.asarray(self.upper)[first] - np.asarray(self.lower)[first])
            cause = "it is not a valid game" if np.isnan(gap) else f"its bounds are {gap:.3g} apart"
            advice = (
                "; float64 would narrow them" if gap > 0 and self.lower.dtype == np.float32 else ""
            )
            which = (
                f"{locate(list(first), '', Names())} (first of {len(failed)})"
                if first
                else "the game"
            )
            raise RuntimeError(f"{which} is not certified: {cause}{advice}")


def solve(game: Game, *, response: Response = Hard(), tolerance: float | None = None) -> Solution:
    """Each game's value and optimal stationary strategies, with bounds that contain the value.

    A game has `converged` when its bounds are within `tolerance` times the range of its rewards,
    plus a few roundings of the largest. The default is 1e-9 in float64 and 1e-3 in float32; the
    search always goes on to the limit of the precision.

    The values and bounds differentiate with respect to the game. The strategies' derivative is NaN.
    """
    require(game=(game, Game), response=(response, Response))
    if tolerance is None:
        tolerance = TOLERANCE[game.dtype.name]
    return _compiled(game, response, tolerance).replace(names=game.names)


@jax.custom_jvp
def _solve(game: Game, response: Response, tolerance: float) -> Solution:
    solve_tile = partial(_solve_tile, response=response, tolerance=tolerance)
    return over_games(solve_tile, game, (faultless(game.faults()), 0))


@_solve.defjvp
def _solve_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Solution, Solution]:
    """At an equilibrium the strategies' own changes are of second order (the envelope theorem)."""
    solution = _solve(*primals)
    _, change = jax.jvp(
        lambda game: measure(evaluate_tile, game, solution.strategies), primals[:1], tangents[:1]
    )
    change *= jnp.where(solution.converged[..., None], 1, jnp.nan).astype(change.dtype)
    unknown = Strategies(
        *(jnp.broadcast_to(jnp.nan * change[..., None], x.shape) for x in solution.strategies)
    )
    flag = np.zeros(solution.converged.shape, jax.dtypes.float0)
    return solution, Solution(change, change, change, unknown, flag)  # type: ignore[arg-type]


_compiled = jax.jit(_solve)


def _solve_tile(game: Tile, valid: Array, response: Response, tolerance: float) -> Solution:
    # With one state the discount changes nothing, and 0 ends an invalid game's search at once.
    discount = jnp.where(valid & (len(game.rewards) > 1), game.discount, 0)
    unit, centre, radius = game.replace(discount=discount).normalized()
    found = newton(unit, lambda payoffs: response.equilibrium(payoffs, game.legal))
    lower, upper = bounds(unit, found.strategies, found.values)
    converged = valid & (largest(upper - lower) <= 2 * tolerance)
    values = jnp.where(converged, centre + radius * jnp.clip((lower + upper) / 2, -1, 1), jnp.nan)

    # No value lies outside the rewards, even if the search failed. The slack covers rounding
    # on the way back, and one rounding of the rewards on their way in.
    number = jnp.finfo(radius.dtype)
    edge = 1 + 2 * number.eps
    size = jnp.abs(centre) + radius
    slack = jnp.where(valid, number.eps * size + 8 * number.tiny * (size > 0), jnp.nan)
    lower = centre + (radius * jnp.fmax(lower, -edge) - slack)
    upper = centre + (radius * jnp.fmin(upper, edge) + slack)
    strategies = Strategies(*(jnp.where(valid, x, jnp.nan) for x in found.strategies))
    return Solution(values, lower, upper, strategies, converged)
