"""Running a dynamic on a batch of games."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxbr.adjoint import refusing_derivatives
from jaxbr.arrays import batch_shape, is_traced, per_state, require, with_arrays
from jaxbr.dynamics import Dynamics
from jaxbr.faults import faultless, refuse, strategy_faults
from jaxbr.game import Game
from jaxbr.integrators import Integrator
from jaxbr.integrators.base import Course, Schedule
from jaxbr.integrators.moves import at_target
from jaxbr.recording import Record, check_samples, finite, observe
from jaxbr.responses import Response
from jaxbr.state import State, as_strategies, as_values
from jaxbr.tile import Tile, batching, check_fits, over_games, void
from jaxbr.trajectory import Trajectory

LATEST = 1e300

_without_derivatives = refusing_derivatives(
    "a run with Hard() responses, or others that are not `smooth`, cannot be differentiated: "
    "they jump, and the derivative would miss how the jumps move. "
    "Use response=Logit(temperature)."
)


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
        dynamics: Such as `ClosedLoop()`. Its parameters' batch axes broadcast against the game's.
        horizon: The time t at which to stop, a Python number up to 1e300.
        integrator: Such as `Explicit(step)`. By default, the one that suits the dynamics.
        start: `dynamics.init(game)` by default. The clock starts at `start.time`, so an earlier
            run's `final` resumes it. Its batch axes broadcast against the game's.
        record: A function of one game and its state. What it returns is stored as `recorded`,
            in place of the usual quantities. It is compiled once, as by `jax.jit`.
        samples: How many times to record at most, the first and last among them.
    """
    require(game=(game, Game), dynamics=(dynamics, Dynamics))
    integrator = dynamics.integrator() if integrator is None else integrator
    require(integrator=(integrator, Integrator))
    if dynamics.timescale not in integrator.timescales:
        raise ValueError(
            f"{type(integrator).__name__} cannot follow {type(dynamics).__name__}, whose timescale "
            f"is {dynamics.timescale!r}, only {' or '.join(map(repr, integrator.timescales))}"
        )
    origin = 0.0
    if start is not None:
        require(start=(start, State))
        origin, start = start.time, _untimed(game, dynamics, start)  # type: ignore[assignment]
    _check_times(origin, horizon)
    check_samples(samples)
    times, legs = integrator.plan(dynamics, float(origin), float(horizon), samples)
    dynamics, batch, valid = _checked(dynamics, game, start, times)

    def loaded(array: np.ndarray) -> np.ndarray:
        return array.astype(game.dtype) if array.dtype.kind == "f" else array

    # A first leg of no time records the start.
    legs = jax.tree.map(lambda x: loaded(np.append(np.zeros(1, x.dtype), x)), legs)
    stepping = integrator, Schedule(legs, loaded(np.log1p(times)))
    arguments = game, stepping, dynamics, start, valid
    check_fits(game, batch, len(times), _run, *arguments, record)
    (final, recorded, steps, doubtful), ok = _batching(record, *arguments)(*arguments)
    final = final.replace(time=float(horizon), doubtful=doubtful)
    return Trajectory(recorded, final, ok, steps, tuple(times.tolist()), game.names)


def _untimed(game: Game, dynamics: Dynamics, start: State) -> State:
    strategies = as_strategies(game, start.strategies)
    doubtful: Any = np.False_ if start.doubtful is None else start.doubtful
    return State(strategies, as_values(game, start.values, dynamics.beliefs), None, doubtful)


def _check_times(origin: Any, horizon: float) -> None:
    if is_traced(horizon):
        raise TypeError("the horizon must be a Python number: under jit, make it a static argument")
    if not isinstance(origin, numbers.Real) or not 0 <= float(origin) < LATEST:
        raise ValueError(f"the start's time must be a Python number, 0 or later, not {origin}")
    if not origin < horizon <= LATEST:
        limits = f"after the start, t = {origin:g}, and at most {LATEST:g}"
        raise ValueError(f"the horizon must be {limits}, not {horizon}")


def _checked(
    dynamics: Dynamics, game: Game, start: State | None, times: np.ndarray
) -> tuple[Dynamics, tuple[int, ...], Any]:
    """The dynamic with arrays for parameters, the batch, and where the traced ones are valid."""
    require(response=(dynamics.response, Response))
    for name, given in vars(dynamics).items():
        if name != "response" and isinstance(given, Response):
            raise TypeError(f"{name} cannot be a response: pass that as response=")
    dynamics = with_arrays(dynamics, game.dtype)
    for name in dynamics.by_state:
        if (given := getattr(dynamics, name)) is not None:
            dynamics = dynamics.replace(**{name: per_state(given, (game.num_states,))})
    parts: dict[str, tuple[Any, tuple[int, ...]]] = {"game": (game.discount, ())}
    if start is not None:
        parts["start"] = start.values, (*dynamics.beliefs, game.num_states)
        parts["the start's doubtful"] = start.doubtful, ()
    for (*_, key), leaf in jax.tree.leaves_with_path(dynamics):
        parts[key.name] = leaf, (game.num_states,) * (key.name in dynamics.by_state)
    batch = batch_shape(**parts)
    faults = [*dynamics.response.faults(), *dynamics.faults(game, times)]
    refuse(faults, game.names)
    return dynamics, batch, faultless(fault for fault in faults if is_traced(fault.where))


def _batching(
    record: Record | None, game: Game, stepping: Any, dynamics: Dynamics, *rest: Any
) -> Callable:
    """`_run`, for which a `vmap` over single games makes a batch, if it can."""

    def plain(*arguments: Any) -> tuple[Course, Array]:
        return _run(*arguments, record)

    if not is_traced(game) or dynamics.response.smooth:  # `custom_vmap` has no reverse mode
        return plain
    jaxpr, (_, ok) = jax.make_jaxpr(plain, return_shape=True)(game, stepping, dynamics, *rest)
    if ok.shape or is_traced(jaxpr.consts):  # a batch already, or a closure over traced values
        return plain
    return batching(plain)


@partial(jax.jit, static_argnames="record")
def _run(
    game: Game,
    stepping: tuple[Integrator, Schedule],
    dynamics: Dynamics,
    start: State | None,
    valid: Array,
    record: Record | None,
) -> tuple[Course, Array]:
    integrator, schedule = stepping
    guard = (lambda x: x) if dynamics.response.smooth else _without_derivatives
    game, dynamics, start = guard((game, dynamics, start))
    faults = list(game.faults())
    if start is None and type(dynamics).init is Dynamics.init:
        start = dynamics.init(game)  # valid if the game is, and checks take time to compile
    else:
        start = _untimed(game, dynamics, dynamics.init(game)) if start is None else start
        faults += strategy_faults(start.strategies, game.legal)

    def run_tile(tile: Tile, own: State, valid: Array, dynamics: Dynamics) -> tuple[Course, Array]:
        def sample(present: Tile, state: State) -> Any:
            return observe(record, present, dynamics.response, state)

        first = dynamics.at(tile, schedule.log_times[:1])
        state = at_target(first, dynamics, own.replace(doubtful=None))
        course = integrator.course(
            tile, dynamics, state, schedule, jax.checkpoint(sample, prevent_cse=False)
        )
        final = guard(course.final)  # a rate function may hold parameters of its own
        ok = valid & finite(final)
        doubtful = course.doubtful if own.doubtful is None else course.doubtful | own.doubtful
        return void(ok, course._replace(final=final, doubtful=doubtful & ok)), ok

    valid &= faultless(faults)
    axes = jax.tree.map_with_path(lambda at, _: int(at[-1].name in dynamics.by_state), dynamics)
    own_axes: Any = 2, len(dynamics.beliefs) + 1, None, None if start.doubtful is None else 0
    arguments = (start.replace(time=None), State(*own_axes)), (valid, 0)
    fuse = integrator.fused_games if record is None and not dynamics.response.smooth else "none"
    return over_games(run_tile, game, *arguments, parameters=(dynamics, axes), fuse=fuse)
