"""Integrators for ẋ = b(x) − x and u̇ = rate(t)·(target − u)."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.axes import total
from jaxbr.matrix.payoffs import Strategies, column_payoffs, row_payoffs
from jaxbr.pytree import PyTree, static
from jaxbr.responses import Response
from jaxbr.state import State
from jaxbr.tile import Tile

MOST_STEPS = 2**31 - 1
SPIRAL = 4.0  # the time for which the strategies' spiral is wide enough to move the values
DAMPING = 10.0  # steps longer than about 1/DAMPING do not resolve that spiral
LONGEST = 0.4  # in log time; beyond 0.5, extrapolating the values is unstable on periodic games


class Tick(NamedTuple):
    """The length of one step, on both clocks."""

    time: Array  # in t; infinite when that overflows, which is as good as exact
    log_time: Array  # in log(1+t)


class Flow(Protocol):
    """What an integrator asks of a dynamic."""

    @property
    def response(self) -> Response: ...
    def payoffs(self, game: Tile, state: State) -> Array: ...
    def target(self, game: Tile, state: State, payoffs: Array) -> Array: ...
    def elapsed(self, tick: Tick) -> Array: ...


class Plan(NamedTuple):
    """The steps from each recorded time to the next, worked out on the host in float64."""

    times: np.ndarray  # [T]
    counts: np.ndarray  # [T−1]
    starts: np.ndarray  # [T−1], on the integrator's own clock
    lengths: np.ndarray  # [T−1], of one step on that clock


class Integrator(PyTree, ABC):
    """A way to step a dynamic. `plan` runs on the host, and the rest inside the loop."""

    @abstractmethod
    def plan(self, start: float, horizon: float, samples: int) -> Plan:
        """Divide the time from `start` to `horizon`, recording at most `samples` times."""

    @abstractmethod
    def tick(self, start: Array, length: Array) -> Tick:
        """The step of this start and length on the integrator's own clock."""

    @abstractmethod
    def init(self, game: Tile, dynamics: Flow, state: State) -> Any:
        """The memory that `advance` carries from step to step."""

    @abstractmethod
    def advance(
        self, game: Tile, dynamics: Flow, state: State, memory: Any, tick: Tick
    ) -> tuple[State, Any]:
        """The state and memory one step later."""


class _Past(NamedTuple):
    payoffs: Array  # at the present state
    forcing: Array  # one step ago
    elapsed: Array  # over that step; infinite before the first


class Implicit(Integrator):
    """Steps in log(1+t), each solving one matrix game per state, so that a run costs O(log t).

    Steps are `step` long in t while the strategies make their first moves, and then lengthen,
    up to 16 times `step` in log(1+t).
    """

    step: float = static(default=0.025)

    def plan(self, start: float, horizon: float, samples: int) -> Plan:
        _check_step(self.step)
        times = sample_times(start, horizon, samples)
        starts, spans = np.log1p(times[:-1]), np.log1p(np.diff(times) / (1 + times[:-1]))
        age = starts - starts[0] + _onset(start)
        needs = (
            np.diff(SPIRAL * np.tanh((times - start) / SPIRAL))
            / self.step,  # the strategies' turns
            np.log1p(spans / age) / (1.5 * self.step),  # the values' slowest mode still alive
            spans / min(16 * self.step, LONGEST),
        )
        counts = _count(np.max(needs, axis=0), self)
        return Plan(times, counts, starts, spans / counts)

    def tick(self, start: Array, length: Array) -> Tick:
        return Tick(jnp.exp(start) * jnp.expm1(length), length)

    def init(self, game: Tile, dynamics: Flow, state: State) -> _Past:
        never = jnp.full_like(state.values, jnp.inf)
        return _Past(dynamics.payoffs(game, state), jnp.zeros_like(never), never)

    def advance(
        self, game: Tile, dynamics: Flow, state: State, memory: _Past, tick: Tick
    ) -> tuple[State, _Past]:
        # Values: the decay at rate 1−δ is exact, and the rest is extrapolated (Adams–Bashforth).
        elapsed, decay = dynamics.elapsed(tick), 1 - game.discount
        drift = dynamics.target(game, state, memory.payoffs) - state.values
        forcing = drift + decay * state.values
        trend = (forcing - memory.forcing) * (elapsed / memory.elapsed / 2)
        state = state.replace(
            values=state.values - jnp.expm1(-decay * elapsed) / decay * (drift + trend)
        )

        # Strategies respond to the state (back·now + next) / (1 + back). With back = e^−Δt that is
        # the midpoint rule on the clock eᵗ, on which a fixed game conserves eᵗ·w. Steps too long
        # for the spiral would gain energy, so those lean to the backward rule, which cannot.
        payoffs, back = dynamics.payoffs(game, state), jnp.exp(-(1 + DAMPING) * tick.time)
        between = (back * memory.payoffs + payoffs) / (1 + back)
        share = -jnp.expm1(-tick.time) / (1 + back)
        aim = dynamics.response.equilibrium(
            _anticipated(between, state.strategies, share), game.legal
        )
        state = state.replace(strategies=_approach(state.strategies, aim, tick))
        return state, _Past(payoffs, forcing, jnp.broadcast_to(elapsed, forcing.shape))


def _anticipated(payoffs: Array, strategies: Strategies, share: Array) -> Array:
    """The games whose equilibrium y is a response to (1−share)·x + share·y."""
    standing = (
        row_payoffs(payoffs, strategies)[:, :, None] + column_payoffs(payoffs, strategies)[:, None]
    )
    return share * payoffs + (1 - share) * standing


class Explicit(Integrator):
    """First-order steps of a fixed length in t, toward the response to the present strategies."""

    step: float = static()

    def plan(self, start: float, horizon: float, samples: int) -> Plan:
        _check_step(self.step)
        _count(np.array((horizon - start) / self.step), self)
        # Recording on whole steps keeps the path the same whatever is recorded.
        whole = np.unique(
            np.round((sample_times(start, horizon, samples)[:-1] - start) / self.step)
        )
        times = start + self.step * whole
        times = np.append(times[(times < horizon - self.step / 2) | (whole == 0)], horizon)
        counts = _count(np.diff(times) / self.step, self)
        return Plan(times, counts, times[:-1], np.diff(times) / counts)

    def tick(self, start: Array, length: Array) -> Tick:
        return Tick(length, jnp.log1p(length / (1 + start)))

    def init(self, game: Tile, dynamics: Flow, state: State) -> Array:
        return jnp.zeros_like(state.values)

    def advance(
        self, game: Tile, dynamics: Flow, state: State, memory: Array, tick: Tick
    ) -> tuple[State, Array]:
        payoffs = dynamics.payoffs(game, state)
        aim = dynamics.response.reply(payoffs, game.legal, state.strategies)
        drift = dynamics.target(game, state, payoffs) - state.values
        # Late steps are smaller than float32 resolves, so what rounding drops is carried over.
        change = memory - jnp.expm1(-dynamics.elapsed(tick)) * drift
        values = state.values + change
        moved = state.replace(strategies=_approach(state.strategies, aim, tick), values=values)
        return moved, change - (values - state.values)


def _approach(strategies: Strategies, aim: Strategies, tick: Tick) -> Strategies:
    """Solve ẋ = aim − x over one step."""
    share = -jnp.expm1(-tick.time)
    moved = (x + share * (y - x) for x, y in zip(strategies, aim, strict=True))
    # Short steps round off the large probabilities' gains, and their sum would drift from 1.
    return Strategies(*(x * (2 - total(x, 1)[:, None]) for x in moved))


def _onset(start: float) -> float:
    """The log time that the strategies' first moves take: about one unit of t."""
    return max(1 / (1 + start), 0.02)


def sample_times(start: float, horizon: float, samples: int) -> np.ndarray:
    """Times that resolve the first moves, and thin out even on a logarithmic axis."""
    span, onset = math.log1p((horizon - start) / (1 + start)), _onset(start)
    log_times = onset * np.expm1(np.linspace(0, math.log1p(span / onset), samples)[:-1])
    return np.unique(np.append(start + (1 + start) * np.expm1(log_times), horizon))


def _check_step(step: float) -> None:
    if not 0 < step < math.inf:
        raise ValueError(f"the step must be a positive number, not {step}")


def _count(steps: np.ndarray, integrator: Integrator) -> np.ndarray:
    if steps.sum() > MOST_STEPS:
        raise ValueError(
            f"{integrator} would take {steps.sum():.3g} steps, and the limit is {MOST_STEPS:.3g}. "
            "The default Implicit() reaches any horizon in a few thousand."
        )
    return np.maximum(np.ceil(steps * (1 - 1e-9) - 1e-6), 1).astype(np.int32)
