"""The true path in fixed games, from one switch of best response to the next.

Between switches x moves along a straight line, so the next one is found by a ratio test.
Each state keeps its own clock, as `rest` = e^−(the time left in this leg).
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbr.axes import at_first_largest, largest, smallest
from jaxbr.integrators.base import Flow, Integrator, Plan, check_limit, sample_times
from jaxbr.integrators.moves import abandon, anticipated, approach
from jaxbr.loops import choose
from jaxbr.matrix.payoffs import Legal, Strategies, column_payoffs, row_payoffs
from jaxbr.pytree import static
from jaxbr.responses import Hard
from jaxbr.state import State
from jaxbr.tile import Tile

TIE = 32  # roundings of the largest payoff: a smaller difference is a tie
SPENT = 40  # by this time the energy is below one rounding, and nothing more can change
COASTING = 0.05  # the step in t once switches are no longer followed


class _Memory(NamedTuple):
    steps: Array  # [S, games]
    aim: Strategies  # since the last switch


_Loop = tuple[Strategies, _Memory, Array]


class Exact(Integrator):
    """Follows every switch. Their number grows like eᵗ; a game that needs more fails.

    Where best responses tie, the players head for an equilibrium of the tied actions' game.
    """

    switches: int = static(default=10_000_000)  # the most in any one state

    timescales = ("fixed",)

    def plan(self, dynamics: Flow, start: float, horizon: float, samples: int) -> Plan:
        check_limit("switches", self.switches)
        if not isinstance(dynamics.response, Hard):
            raise ValueError(f"{type(self).__name__}() needs Hard() responses")
        times = sample_times(start, horizon, samples)
        return Plan(times, np.diff(np.minimum(times - start, SPENT)))

    def init(self, game: Tile, dynamics: Flow, state: State, log_time: Array) -> _Memory:
        nowhere = Strategies(*map(jnp.zeros_like, state.strategies))
        return _Memory(jnp.zeros(state.values.shape, np.int32), nowhere)

    def follow(
        self, game: Tile, dynamics: Flow, state: State, memory: _Memory, leg: Array
    ) -> tuple[State, _Memory]:
        payoffs = dynamics.payoffs(game, state)
        tie = TIE * jnp.finfo(payoffs.dtype).eps * largest(abs(payoffs), (1, 2))

        def moving(loop: _Loop) -> Array:
            _, memory, rest = loop
            return (rest < 1) & (memory.steps < int(self.switches))

        def switch(loop: _Loop) -> _Loop:
            strategies, (steps, aim), rest = loop
            aim, share = _next_stretch(payoffs, game.legal, strategies, aim, tie)
            share = jnp.where(moving(loop), share, 0)
            strategies = approach(strategies, aim, jnp.minimum(share, 1 - rest))
            rest = jnp.where(share >= 1 - rest, 1, rest / (1 - share))
            return strategies, _Memory(steps + (moving(loop) & (rest < 1)), aim), rest

        start = state.strategies, memory, jnp.full_like(state.values, jnp.exp(-leg))
        strategies, memory, rest = lax.while_loop(lambda loop: moving(loop).any(), switch, start)
        return self._finish(payoffs, game.legal, state.replace(strategies=strategies), rest), memory

    def _finish(self, payoffs: Array, legal: Legal, state: State, rest: Array) -> State:
        return abandon(~(rest == 1).all(0), state)


class Hybrid(Exact):
    """`Exact` for each state's first `switches`, then implicit steps with the right energy.

    Those steps are cut back until w falls by exactly e^−Δt, and lose the spiral's phase.
    """

    switches: int = static(default=2000)

    def _finish(self, payoffs: Array, legal: Legal, state: State, rest: Array) -> State:
        def coast(loop: tuple[Strategies, Array]) -> tuple[Strategies, Array]:
            strategies, rest = loop
            kept = jnp.maximum(rest, math.exp(-COASTING))
            aim = Hard().equilibrium(anticipated(payoffs, strategies, 1 - kept), legal)
            reached = approach(strategies, aim, 1 - kept)
            share = _cut_back(payoffs, legal, strategies, reached, kept)
            return approach(strategies, reached, share), jnp.where(kept == rest, 1, rest / kept)

        start = state.strategies, rest
        strategies, _ = lax.while_loop(lambda loop: (loop[1] < 1).any(), coast, start)
        return state.replace(strategies=strategies)


def _gains(payoffs: Array, strategies: Strategies) -> tuple[Array, Array]:
    """What each action earns its own player."""
    return row_payoffs(payoffs, strategies), -column_payoffs(payoffs, strategies)


def _next_stretch(
    payoffs: Array, legal: Legal, strategies: Strategies, last_aim: Strategies, tie: Array
) -> tuple[Strategies, Array]:
    """Where play heads, and the share of the way at which another action catches up."""
    gains = map(jnp.where, legal, _gains(payoffs, strategies), (-jnp.inf,) * 2)
    lags = [largest(gain, 1)[:, None] - gain for gain in gains]
    # An action just played is still best, however rounding has drifted.
    tied = Legal(*((lag <= tie[:, None]) | (y > 0) for lag, y in zip(lags, last_aim, strict=True)))
    aim = _equilibrium(payoffs, tied)

    def caught(lag: Array, best: Array, growth: Array, allowed: Array) -> Array:
        closing = growth - largest(jnp.where(best, growth, -jnp.inf), 1)[:, None]
        return smallest(jnp.where(allowed & (closing > 0), lag / (lag + closing), 1), 1)

    return aim, jnp.minimum(*map(caught, lags, tied, _gains(payoffs, aim), legal))


def _equilibrium(payoffs: Array, tied: Legal) -> Strategies:
    """At an ordinary switch one player has no choice, so a pure saddle is tried first."""
    floors = smallest(jnp.where(tied.columns[:, None], payoffs, jnp.inf), 2)
    ceilings = largest(jnp.where(tied.rows[:, :, None], payoffs, -jnp.inf), 1)
    secured = jnp.where(tied.rows, floors, -jnp.inf), jnp.where(tied.columns, -ceilings, -jnp.inf)
    pure = Strategies(*(at_first_largest(x, 1) for x in secured))
    mixed = largest(secured[0], 1) < -largest(secured[1], 1)
    return lax.cond(
        mixed.any(),
        lambda: choose(mixed[:, None], Hard().equilibrium(payoffs, tied), pure),
        lambda: pure,
    )


def _cut_back(
    payoffs: Array, legal: Legal, start: Strategies, end: Strategies, kept: Array
) -> Array:
    """The share of the way from `start` to `end` at which the energy is down to `kept` of it."""

    def gaps(strategies: Strategies) -> Array:
        row, column = map(jnp.where, legal, _gains(payoffs, strategies), (-jnp.inf,) * 2)
        return row[:, :, None] + column[:, None]

    # The energy is the largest of these gaps, and each is linear along the way.
    before, after = gaps(start), gaps(end)
    excess = before - (kept * jnp.maximum(largest(before, (1, 2)), 0))[:, None, None]
    return largest(jnp.where(excess > 0, excess / jnp.maximum(before - after, excess), 0), (1, 2))
