"""Logit dynamics: explicit steps while the strategies spiral, and implicit ones after.

A gradient depends on the spiral's phase. Steps short enough to keep it are stable without being
implicit, and then those of the fourth order are by far the cheapest.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbr import adjoint
from jaxbr.axes import largest, smallest
from jaxbr.integrators.base import Flow, Integrator, Plan, check_limit, check_step
from jaxbr.integrators.implicit import FOREVER, Implicit
from jaxbr.integrators.moves import at_target, compensated_sum, renormalized, reply, target
from jaxbr.loops import anywhere, choose
from jaxbr.pytree import static
from jaxbr.responses import Logit
from jaxbr.state import State
from jaxbr.tile import Tile

LIFE = {"slow": 20.0, "fixed": 20.0, "instant": 60.0}  # of the spiral, in units of 1/speed
GENTLE = 4.0  # the highest frequency at which steps have their full length
STABLE = 2.0  # the most radians that the spiral may turn in one step
WEIGHTS = np.array([1, 2, 2, 1]) / 6
NODES = np.array([0, 0.5, 0.5, 1])


class _Leg(NamedTuple):
    late: Any  # for the implicit steps
    length: Any  # in t


class _Memory(NamedTuple):
    late: Any
    turns: Array  # [games]: explicit steps so far
    over: Array  # [games]: whether the implicit steps have taken over
    dropped: Array  # from the values, by rounding

    @property
    def steps(self) -> Array:
        return self.turns + self.late.steps


class _Loop(NamedTuple):
    state: State
    dropped: Array
    turns: Array
    over: Array
    done: Array  # [games]: the time in this leg


class Smooth(Integrator):
    """The default under `Logit`: classical Runge–Kutta steps at first, and then `Implicit()`.

    They are at most `step` long in t, and shorten as a game's spiral turns faster, until there
    would be more than `most_turns`. A game in which that many would be unstable takes none.
    """

    step: float = static(default=0.125)
    most_turns: int = static(default=60_000)
    late: Implicit = static(default=Implicit())

    timescales = Implicit.timescales

    def plan(self, dynamics: Flow, start: float, horizon: float, samples: int) -> Plan:
        check_limit("most_turns", self.most_turns)
        check_step(self.step)
        if not isinstance(dynamics.response, Logit):
            raise ValueError("Smooth() needs Logit(temperature) responses")
        times, legs = self.late.plan(dynamics, start, horizon, samples)
        return Plan(times, _Leg(legs, np.minimum(np.diff(times), FOREVER)))

    def init(self, game: Tile, dynamics: Flow, state: State, log_time: Array) -> _Memory:
        late = self.late.init(game, dynamics, state, log_time)
        late = late._replace(
            steps=jnp.zeros(game.discount.shape, np.int32), since=jnp.zeros_like(game.discount)
        )
        return _Memory(late, late.steps, late.steps > 0, jnp.zeros_like(state.values))

    def follow(
        self, game: Tile, dynamics: Flow, state: State, memory: _Memory, leg: _Leg
    ) -> tuple[State, _Memory]:
        length, start, since = lax.stop_gradient((leg.length, leg.late.start, memory.late.since))

        def log_time(done: Array) -> Array:
            return jnp.log1p(done * jnp.exp(-start))

        def active(loop: _Loop) -> Array:
            return (loop.done < length) & ~loop.over

        def step(loop: _Loop) -> _Loop:
            done = lax.stop_gradient(loop.done)
            longest, life = self._limits(
                *lax.stop_gradient((game, dynamics, loop.state)), start + log_time(done)
            )
            over = ~(since + done < life)
            left = jnp.minimum(length - done, 2 * life)
            count = jnp.ceil(left / longest - 1e-3)
            end = jnp.where(count > 1, done + left / count, length)
            moves = active(loop) & ~over
            span = jnp.where(moves, end - done, 0)
            state, dropped = _runge_kutta(
                game, dynamics, loop, span, lambda node: start + log_time(done + node * span)
            )
            moved = _Loop(state, dropped, loop.turns + 1, over, end)
            return choose(moves, moved, loop._replace(over=loop.over | (active(loop) & over)))

        first = _Loop(state, memory.dropped, memory.turns, memory.over, jnp.zeros_like(since))
        state, dropped, turns, over, done = adjoint.while_loop(
            lambda x: anywhere(active(x)), step, first
        )

        done = lax.stop_gradient(done)
        covered = jnp.where(over, log_time(done), leg.late.span)
        late = self.late.resume(game, dynamics, state, memory.late, start + covered, ~memory.over)
        state, late = self.late.follow(
            game, dynamics, state, late._replace(since=since + done), leg.late, covered
        )
        return state, _Memory(late, turns, over, dropped)

    def _limits(self, game: Tile, dynamics: Flow, state: State, now: Array) -> tuple[Array, Array]:
        """The longest step, and until when to take such steps: 0 if they would be unstable.

        Its frequency is at most half the payoffs' range, over their temperature.
        """
        game = dynamics.at(game, now)
        payoffs = dynamics.payoffs(game, state)
        payoffs = payoffs.reshape(-1, *game.rewards.shape)
        high = largest(jnp.where(game.playable, payoffs, -jnp.inf), (0, 2, 3))
        low = smallest(jnp.where(game.playable, payoffs, jnp.inf), (0, 2, 3))
        speed = dynamics.speed() * jnp.ones_like(high)
        turning = (high - low) / 2 / dynamics.response.scaled(1 - game.discount).warmth()
        # The phase's error in a unit of time is ω·(ωh)⁴, which this power keeps the same.
        hurry = speed * jnp.maximum(turning / GENTLE, 1) ** 1.25
        fastest = speed * jnp.maximum(turning, GENTLE)
        if dynamics.timescale == "slow":
            rate = dynamics.pace(now) * jnp.exp(-now)
            hurry, fastest = jnp.maximum(hurry, 2 * rate), jnp.maximum(fastest, 2 * rate)
        life = LIFE[dynamics.timescale] / _rounded(smallest(speed))
        shortest, stable = life / self.most_turns, STABLE / _rounded(largest(fastest))
        longest = jnp.clip(self.step / _rounded(largest(hurry)), shortest, stable)
        return longest, jnp.where(shortest <= stable, life, 0)


def _rounded(rate: Array) -> Array:
    """To a power of √2, so that a small change of the game leaves every step as it was."""
    return jnp.exp2(jnp.floor(2 * jnp.log2(rate) + 0.55) / 2)


def _runge_kutta(
    game: Tile, dynamics: Flow, loop: _Loop, span: Array, log_time: Any
) -> tuple[State, Array]:
    state, speed = loop.state, jnp.atleast_2d(dynamics.speed())[:, None]

    def velocity(state: State, node: float) -> State:
        now = log_time(node)
        present = dynamics.at(game, now)
        if node:
            state = at_target(present, dynamics, state)
        payoffs = dynamics.payoffs(present, state)
        aim = reply(present, dynamics, state, payoffs)
        turning = jax.tree.map(lambda x, b: speed * (b - x), state.strategies, aim)
        if dynamics.timescale != "slow":
            return State(turning, jnp.zeros_like(state.values), None)
        drift = target(present, dynamics, state, payoffs) - state.values
        return State(turning, dynamics.pace(now) * jnp.exp(-now) * drift, None)

    slopes = [velocity(state, 0)]
    for node in NODES[1:].tolist():
        ahead = jax.tree.map(lambda z, dz, h=node * span: z + h * dz, state, slopes[-1])
        slopes.append(velocity(ahead, node))
    change = jax.tree.map(lambda *dz: span * sum(map(jnp.multiply, WEIGHTS.tolist(), dz)), *slopes)
    values, dropped = compensated_sum(state.values, change.values, loop.dropped)
    strategies = renormalized(jax.tree.map(jnp.add, state.strategies, change.strategies))
    return at_target(
        dynamics.at(game, log_time(1)), dynamics, State(strategies, values, None)
    ), dropped
