"""Running a dynamic on a batch of games."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbr.arrays import is_traced, require
from jaxbr.dynamics import Dynamics
from jaxbr.faults import faultless, strategy_faults
from jaxbr.game import Game
from jaxbr.integrators import Implicit, Integrator
from jaxbr.matrix.payoffs import Strategies, energy
from jaxbr.names import Names
from jaxbr.pytree import PyTree, static, untraced
from jaxbr.state import State, as_strategies, as_values
from jaxbr.tile import Tile, over_games

LATEST = 1e300

Record = Callable[[Game, State], Any]


class Trajectory(PyTree):
    """A run, sampled at T times. A game whose `ok` is false has NaN throughout."""

    recorded: Any  # what `record` returned, with axes [..., T] in front of its own
    final: State  # pass it as `start` to go on
    ok: Array  # [...]
    _times: tuple[float, ...] = static(repr=False)  # never a leaf, which might be cast to float32
    names: Names | None = untraced()

    @property
    def times(self) -> np.ndarray:
        """t, `[T]`, in float64 on the host."""
        return np.array(self._times)

    @property
    def values(self) -> Array:
        """u, `[..., T, S]`, on the scale of one stage's reward."""
        return self._get("values")

    @property
    def energy(self) -> Array:
        """w in each auxiliary game, `[..., T, S]`."""
        return self._get("energy")

    @property
    def strategies(self) -> Strategies:
        """x, `[..., T, S, A]` and `[..., T, S, B]`."""
        return self._get("strategies")

    def _get(self, name: str) -> Any:
        if not isinstance(self.recorded, dict) or name not in self.recorded:
            raise AttributeError(f"this run's `record` did not store {name}: see `recorded`")
        return self.recorded[name]


def run(
    game: Game,
    dynamics: Dynamics,
    *,
    horizon: float,
    integrator: Integrator | None = None,
    start: State | None = None,
    record: Record | None = None,
    samples: int = 65,
) -> Trajectory:
    """Follow `dynamics` on each game until the time `horizon`.

    Args:
        game: A game or a batch.
        dynamics: Such as `ClosedLoop()`.
        horizon: The time t at which to stop, a Python number up to 1e300.
        integrator: `Implicit()` by default, or `Explicit(step)`.
        start: `dynamics.init(game)` by default. The clock starts at `start.time`, so an earlier
            run's `final` resumes it. Its batch axes broadcast against the game's.
        record: A function of one game and its state. What it returns is stored as `recorded`,
            in place of the values, energy and strategies. It is compiled once, as by `jax.jit`.
        samples: How many times to record at most, the first and last among them.
    """
    integrator = Implicit() if integrator is None else integrator
    require(game=(game, Game), dynamics=(dynamics, Dynamics), integrator=(integrator, Integrator))
    if start is not None:
        require(start=(start, State))
    if is_traced(horizon):
        raise TypeError("the horizon must be a Python number: under jit, make it a static argument")
    origin = 0.0 if start is None else start.time
    if not isinstance(origin, numbers.Real) or not 0 <= origin < LATEST:
        raise ValueError(f"the start's time must be a Python number, 0 or later, not {origin}")
    if not origin < horizon <= LATEST:
        limits = f"after the start, t = {origin:g}, and at most {LATEST:g}"
        raise ValueError(f"the horizon must be {limits}, not {horizon}")
    if samples < 2:
        raise ValueError(f"samples must be at least 2, not {samples}")
    if start is not None:
        strategies, values = as_strategies(game, start.strategies), as_values(game, start.values)
        start = start.replace(strategies=strategies, values=values, time=None)
    plan = integrator.plan(float(origin), float(horizon), samples)
    legs = _Leg(plan.counts, plan.starts.astype(game.dtype), plan.lengths.astype(game.dtype))
    legs = _Leg(*(np.insert(x, 0, 0) for x in legs))  # a first leg of no steps records the start
    recorded, final, ok = _run(game, dynamics, integrator, start, legs, record)
    final = final.replace(time=float(horizon))
    return Trajectory(recorded, final, ok, tuple(plan.times.tolist()), game.names)


class _Leg(NamedTuple):
    """The equal steps from one recorded time to the next."""

    steps: Any
    start: Any
    length: Any


@partial(jax.jit, static_argnames="record")
def _run(
    game: Game,
    dynamics: Dynamics,
    integrator: Integrator,
    start: State | None,
    legs: _Leg,
    record: Record | None,
) -> tuple[Any, State, Array]:
    if start is None:
        start = dynamics.init(game).replace(time=None)

    def run_tile(
        tile: Tile, strategies: Strategies, values: Array, valid: Array
    ) -> tuple[Any, State, Array]:
        state = start.replace(strategies=strategies, values=values)
        final, recorded = _follow(tile, dynamics, integrator, state, legs, record)
        ok = valid & _finite(final)
        recorded, final = jax.tree.map(partial(_void, ok), (recorded, final))
        return recorded, final, ok

    valid = faultless([*game.faults(), *strategy_faults(start.strategies, game.legal)])
    return over_games(run_tile, game, (start.strategies, 2), (start.values, 1), (valid, 0))


def _follow(
    game: Tile,
    dynamics: Dynamics,
    integrator: Integrator,
    state: State,
    legs: _Leg,
    record: Record | None,
) -> tuple[State, Any]:
    """Scan over the legs. Their step counts are data, so every horizon shares one compilation."""

    def observe(state: State) -> Any:
        if record is not None:
            return jax.vmap(record, in_axes=-1, out_axes=-1)(Game(**vars(game)), state)
        gaps = energy(dynamics.payoffs(game, state), game.legal, state.strategies)
        return {"values": state.values, "energy": gaps, "strategies": state.strategies}

    def run_leg(carry: tuple[State, Any], leg: _Leg) -> tuple[tuple[State, Any], Any]:
        def step(index: Array, carry: tuple[State, Any]) -> tuple[State, Any]:
            tick = integrator.tick(leg.start + index * leg.length, leg.length)
            return integrator.advance(game, dynamics, *carry, tick)

        state, memory = lax.fori_loop(0, leg.steps, step, carry)
        return (state, memory), observe(state)

    (final, _), recorded = lax.scan(run_leg, (state, integrator.init(game, dynamics, state)), legs)
    return final, recorded


def _finite(state: State) -> Array:
    by_leaf = [jnp.isfinite(x).all(tuple(range(x.ndim - 1))) for x in jax.tree.leaves(state)]
    return jnp.stack(by_leaf).all(0)


def _void(ok: Array, result: Array) -> Array:
    return jnp.where(ok, result, jnp.nan) if jnp.issubdtype(result.dtype, jnp.inexact) else result
