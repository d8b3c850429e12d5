"""Guarded Newton iteration on Shapley's equation u = T(u). Arrays have a tile's layout.

A Newton step (Pollatschek and Avi-Itzhak) chooses strategies in the auxiliary games and follows
them forever. It is fast near the solution, but can cycle, or wander for thousands of steps when
δ is near 1. So a step here follows them for `reach` stages on average. A reach of 1 is value
iteration, which always shrinks the residual by δ, and an infinite one is Newton's method. The
reach grows after a step that helps and shrinks after one that does not.

Adding a constant to u changes no choice. The iterates are therefore kept centred on zero, and
residuals are measured by their span: rounding then scales with the differences between states,
which in most games shrink with 1 − δ.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxbr.axes import largest, smallest
from jaxbr.loops import anywhere, choose
from jaxbr.matrix.payoffs import Strategies
from jaxbr.responses import Response
from jaxbr.solvers.evaluate import accumulate, earnings
from jaxbr.tile import Tile

FIRST_REACH, GROWTH, SHRINKAGE = 8, 2, 5
SLACK, PATIENCE = 2, 16  # how far uphill the search may go, and for how many steps
MOST_STEPS = 2000  # and two for each state, since news of a distant reward can travel that slowly
NOISE = 256  # the most roundings that a residual may owe to the arithmetic
FORCING = 1e-3  # how exactly an iterative evaluation solves for each correction


class Iterate(NamedTuple):
    values: Array  # [S, games], up to a constant
    strategies: Strategies  # chosen in the auxiliary games of `values`
    residual: Array  # [S, games]: T(u) − u, centred
    size: Array  # [games]: the residual's largest entry

    @property
    def settled(self) -> Array:
        """Whether rounding can account for the residual."""
        return self.size <= 2 * NOISE * jnp.finfo(self.size.dtype).eps


class _Search(NamedTuple):
    steps: Array
    current: Iterate
    reach: Array  # [games]
    least: Array  # [games]: the smallest size so far
    stale: Array  # [games]: steps since then
    finished: Array  # [games]


def newton(
    game: Tile,
    response: Response,
    improve: Callable[[Array], Strategies] | None = None,
    guess: Array | None = None,
) -> Iterate:
    """The fixed point of a normalized game, where play is in equilibrium in the auxiliary games.

    `improve` chooses other strategies, given those games. A `guess` is trusted
    to be near the fixed point, so the first step from there has full reach.
    """
    stage = response.auxiliary(game.discount)
    eps = jnp.finfo(game.rewards.dtype).eps

    def attempt(search: _Search) -> Iterate:
        current = search.current
        shortened = game.replace(discount=game.discount * (1 - 1 / search.reach))
        residual = jnp.where(search.finished, 0, current.residual)
        change = lax.cond(
            anywhere(search.steps > 0),
            lambda: accumulate(shortened, current.strategies, residual, FORCING),
            lambda: residual,  # the first step only measures the start
        )
        values = _centred(current.values + change)
        payoffs = game.auxiliary(values)
        strategies = (
            improve(payoffs)
            if improve
            else stage.equilibrium(payoffs, game.legal, current.strategies)
        )
        residual = _centred(earnings(game, response, payoffs, strategies) - values)
        return Iterate(values, strategies, residual, largest(residual))

    def step(search: _Search) -> _Search:
        trial, (steps, current, reach, least, stale, finished) = attempt(search), search
        first, helped = steps == 0, trial.size <= current.size
        # Some steps uphill speed the search; too many in a row may be a cycle.
        tolerated = (trial.size <= SLACK * least) & (stale < PATIENCE)
        moves = (first | helped | tolerated | (reach == 1)) & ~finished
        longer = reach * jnp.fmax(GROWTH, current.size / trial.size)
        shorter = jnp.minimum(reach, 1 / (1 - game.discount)) / SHRINKAGE
        reach = jnp.where(first, reach, jnp.clip(jnp.where(helped, longer, shorter), 1, 4 / eps))
        current = choose(moves, trial, current)
        stale = jnp.where(current.size < least, 0, stale + 1)
        rounding = eps * (1 - game.discount + largest(current.values))
        # The longer that progress has stopped, the likelier that rounding is the cause.
        finished |= ~(current.size > rounding * jnp.minimum(1 + 4 * stale, NOISE))
        return _Search(steps + 1, current, reach, jnp.minimum(least, current.size), stale, finished)

    zeros = jnp.zeros_like(game.rewards[:, 0, 0])
    unset = Strategies(*(jnp.zeros(legal.shape, zeros.dtype) for legal in game.legal))
    start = _Search(
        steps=jnp.int32(0),
        current=Iterate(zeros if guess is None else guess, unset, zeros, zeros[0]),
        reach=zeros[0] + (FIRST_REACH if guess is None else 4 / eps),
        least=zeros[0] + jnp.inf,
        stale=zeros[0].astype(jnp.int32),
        finished=zeros[0].astype(bool),
    )
    limit = MOST_STEPS + 2 * len(zeros)
    return lax.while_loop(lambda s: (s.steps < limit) & ~s.finished.all(), step, start).current


def _centred(values: Array) -> Array:
    return values - (largest(values) + smallest(values)) / 2
