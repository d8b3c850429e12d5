from fractions import Fraction
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from examples import assert_close, masked, random, random_strategies, spoiled
from scipy.integrate import quad

import jaxbr as br

DYNAMICS = {  # with a horizon by which each is close to the value
    br.OpenLoop(): 30,
    br.FullBestResponse(): 30,
    br.SeparateBeliefs(): 1e100,
    br.FictitiousPlay(): 20_000,
    br.DeltaConverging(): None,
    br.BestResponse(): None,
}
SPEEDS = np.array([1, 0.3, 3, 0.1])
BELIEFS = np.array([[1, -1, 0.5, 0], [-1, 0, 1, 0.3]])


def name(dynamics):
    return type(dynamics).__name__


def brief(dynamics, refinements=0):
    """The default integrator with fewer repeats, which take most of the time."""
    default = dynamics.integrator()
    return default.replace(refinements=refinements) if isinstance(default, br.Refined) else default


def awkward():
    """A batch that is sparse and masked, with unequal action sets."""
    return masked(random(actions=(3, 4), successors=2, discount=[0.5, 0.9] * 3, batch=6))


@pytest.mark.parametrize(
    ("dynamics", "equations", "values", "tolerance"),
    [
        (br.ClosedLoop(gain=20, offset=3), {"gain": 20, "offset": 3}, 0, 2e-3),
        (br.ClosedLoop(offset=0.01), {"offset": 0.01}, 0, 2e-3),
        (br.ClosedLoop(rate=lambda t: (1 + t) ** -0.6), {"power": 0.6}, 0, 2e-3),
        (br.ClosedLoop(speeds=SPEEDS), {"speeds": SPEEDS}, 0, 2e-3),
        (br.DeltaConverging(), {"kind": oracles.CREEPING}, 0, 2e-3),
        (br.SeparateBeliefs(), {}, BELIEFS, 2e-3),
        (br.OpenLoop(), {"kind": oracles.OPEN}, 0, 2e-3),
        (br.FullBestResponse(), {"kind": oracles.FULL}, 0, 2e-3),
    ],
    ids=["gain", "offset", "rate", "speeds", "delta", "separate", "open", "full"],
)
def test_each_dynamic_follows_its_equations(dynamics, equations, values, tolerance):
    games = awkward()
    start = dynamics.init(games)
    start = start.replace(values=start.values + values)
    for integrator in brief(dynamics, 1), br.Explicit(1e-4):
        path = br.run(games, dynamics, horizon=6, start=start, integrator=integrator)
        for i, game in enumerate(games):
            own = [x[i] for x in (*start.strategies, start.values)]
            fine = oracles.euler(game, path.times, 1e-4, own, **equations)
            assert_close(path.values[i], fine, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", DYNAMICS, ids=name)
def test_a_sparse_batch_equals_a_vmap_over_dense_games_and_flags_a_broken_one(dynamics):
    def run(game):
        return br.run(game, dynamics, horizon=6, integrator=brief(dynamics))

    def call(game):
        path = run(game)
        return path.values, path.strategies, path.energy

    games = awkward()
    assert_close(call(games), jax.jit(jax.vmap(call))(games.to_dense()), 1e-8)
    assert not (call(games)[1].row * ~games.legal.rows[:, None]).any()
    assert run(spoiled(games, 0)).ok.tolist() == [False] + [True] * 5
    assert_close(*jax.tree.map(lambda x: x[1:], (call(spoiled(games, 0)), call(games))), 0)


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", [x for x, t in DYNAMICS.items() if t], ids=name)
def test_values_reach_the_exact_ones(dynamics, precision):
    games = awkward()
    path = br.run(games, dynamics, horizon=DYNAMICS[dynamics], integrator=brief(dynamics))
    tolerance = 2e-2 if dynamics.timescale == "rounds" else 1e-8 if precision == "float64" else 1e-4
    assert path.values.dtype == precision
    assert path.error(br.solve(games).values)[:, -1].max() < tolerance
    assert br.metrics.exploitability(games, path.final.strategies).max() < 3 * tolerance


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", [br.OpenLoop(), br.BestResponse(), br.FictitiousPlay()])
def test_a_run_resumes(dynamics):
    run = partial(br.run, awkward(), dynamics, integrator=brief(dynamics))
    second, whole = run(horizon=5, start=run(horizon=2).final), run(horizon=5)
    tolerance = 3e-3 if dynamics.timescale == "instant" else 1e-9
    assert_close(second.final.values, whole.final.values, tolerance)
    assert_close(second.energy[:, -1], whole.energy[:, -1], tolerance)


def test_gains_and_offsets_batch_and_set_the_decay_of_a_constant():
    game, gain, offset = random(), np.array([[1], [12.5], [30]]), np.array([0.1, 1, 100])
    loop = br.ClosedLoop(gain, offset)
    start = loop.init(game)
    plain, raised = (br.run(game, loop, horizon=1e9, start=start.replace(values=c)) for c in (0, 1))
    decay = (1 + plain.times / offset[:, None]) ** -(gain[..., None] * (1 - 0.9))
    assert_close(raised.values - plain.values - decay[..., None], 0, 1e-6)
    alone = br.run(game, br.ClosedLoop(12.5, 100), horizon=1e9)
    assert_close(plain.values[1, 2], alone.values, 1e-8)


@pytest.mark.slow
def test_a_speed_shared_by_all_states_changes_only_the_clock():
    games = awkward()
    fast = br.run(games, br.ClosedLoop(offset=0.5, speeds=2, gain=0.5), horizon=5).final
    assert_close(fast.values, br.run(games, br.ClosedLoop(), horizon=10).final.values, 1e-3)


def test_each_state_can_have_a_rate_of_its_own():
    unlinked = br.Game.from_arrays(np.ones((2, 1, 1)), np.eye(2)[:, None, None], 0.5)
    loop = br.ClosedLoop(rate=lambda t: jnp.array([2 / (1 + t), 0.1]))
    path = br.run(unlinked, loop, horizon=50)
    left = np.c_[1 / (1 + path.times), np.exp(-0.05 * path.times)]
    assert_close(path.values, 1 - left, 1e-7)


@pytest.mark.slow
def test_beliefs_that_differ_by_a_constant_are_the_closed_loop_and_its_shift():
    games, pair = awkward(), br.SeparateBeliefs()
    run = partial(br.run, games, horizon=1e9, integrator=br.Implicit())  # the same steps for both
    path = run(pair, start=pair.init(games).replace(values=[[0] * 4, [1] * 4]))
    single = run(br.ClosedLoop())
    shift = (1 + path.times) ** -(1 - games.discount[:, None])
    assert_close(path.values[:, :, 0], single.values, 1e-7)
    assert_close(path.values[:, :, 1], single.values + shift[..., None], 1e-7)


def test_the_discount_is_recorded_and_solves_the_talks_equation():
    path = br.run(random(discount=0.25), br.DeltaConverging(), horizon=2, samples=400)
    t, discount = path.times + np.e - 1, np.asarray(path.discount)  # the shifted clock
    slope = (1 - discount) / ((t + 1) * np.log(t + 1))
    assert discount[0] == 0.25
    assert_close(np.gradient(discount, t, edge_order=2), slope, 1e-5)


def test_an_absorbing_state_follows_its_closed_form_to_the_last_horizon(precision):
    """Where the pay is 1 forever, 1 − u decays at the rate 1 − δ on the clock s = log(1+t)."""

    def rate(s):
        return 1 / np.logaddexp(s, np.log(np.e - 1))

    path = br.run(br.games.big_match(0), br.DeltaConverging(), horizon=1e300)
    decays = np.array([quad(rate, 0, s)[0] for s in np.log1p(path.times)])
    assert_close(path.values[:, 1], 1 - np.exp(-decays), 1e-3)
    assert_close(path.final.values, np.array([0.5, 1, 0]), 1e-3)


def test_a_schedule_that_levels_off_reaches_the_value_at_that_discount():
    games = random(batch=6)
    dynamics = br.DeltaConverging(schedule=lambda t: 0.5 - 0.5 / (1 + t))
    path = br.run(games, dynamics, horizon=1e25)
    assert_close(path.discount - (0.5 - 0.5 / (1 + path.times)), 0)
    assert_close(path.final.values, br.solve(games.replace(discount=0.5)).values, 1e-10)


def test_the_open_loops_values_are_those_of_its_strategies():
    games = awkward()
    path = br.run(games, br.OpenLoop(), horizon=6)
    for sample in 0, 9, 40:
        row, column = (x[3, sample] for x in path.strategies)
        assert_close(path.values[3, sample], oracles.profile_value(games[3], row, column))


def test_the_open_loop_bound_is_the_theorems():
    games = awkward()
    for game, bound in zip(games, br.open_loop_bound(games), strict=True):
        _, transitions, _, rows, columns = oracles.arrays(game)
        parts = zip(transitions, rows, columns, strict=True)
        assert_close(bound, 1 / (1 + max(p[a][:, b].max((0, 1)).sum() for p, a, b in parts)))
    assert_close(br.open_loop_bound(games.to_dense()), br.open_loop_bound(games))
    assert br.open_loop_bound(br.games.matching_pennies()) == 1 / 2
    assert br.open_loop_bound(br.games.big_match()) == 1 / 4


@pytest.mark.slow
def test_full_best_response_heads_for_the_best_stationary_replies():
    games, step = awkward(), 1e-4
    start = br.State(random_strategies(games), np.zeros((6, 4)))
    end = br.run(games, br.FullBestResponse(), horizon=step, start=start).final
    moves = zip(start.strategies, end.strategies, strict=True)
    row, column = (x + (y - x) / -np.expm1(-step) for x, y in moves)
    for i, game in enumerate(games):
        x, y = (part[i] for part in start.strategies)
        floor, ceiling = oracles.best_replies(game, x, y)
        assert_close(oracles.profile_value(game, row[i], y), ceiling, 1e-9)
        assert_close(oracles.profile_value(game, x, column[i]), floor, 1e-9)


def test_fictitious_play_equals_exact_arithmetic_with_ties_to_the_first_action(precision):
    games = random(states=1, discount=0, integers=2, batch=30)
    final = br.run(games, br.FictitiousPlay(), horizon=300).final.strategies
    for i, payoffs in enumerate(np.asarray(games.rewards[:, 0], int)):
        x, y = np.full((2, 3), Fraction(1, 3))
        for _ in range(300):
            a, b = np.argmax(payoffs @ y), np.argmin(x @ payoffs)
            x[a], y[b] = x[a] + 1, y[b] + 1
        assert_close([z[i, 0] for z in final], [np.array(z / 301, float) for z in (x, y)], 1e-6)


@pytest.mark.parametrize(
    ("dynamics", "options", "message"),
    [
        (br.ClosedLoop(gain=0), {}, "the gain is 0"),
        (br.ClosedLoop(offset=-1), {}, "the offset is -1"),
        (br.ClosedLoop(speeds=[1, 0, 1]), {}, "state won: the speed is 0"),
        (br.ClosedLoop(speeds=[1, 2]), {}, r"speeds has shape \(2,\)"),
        (br.ClosedLoop(gain=[1, 2], offset=[1, 2, 3]), {}, "gain"),
        (br.ClosedLoop(rate=lambda t: 1 / t), {}, "the rate is inf"),
        (br.ClosedLoop(rate=lambda t: 1 - t), {}, "the rate is -"),
        (br.ClosedLoop(rate=lambda t: jnp.ones(2)), {}, r"the rate gives the shape \(2,\)"),
        (br.ClosedLoop(offset=2, rate=jnp.ones_like), {}, "not both"),
        (br.DeltaConverging(schedule=lambda t: t), {}, r"outside \[0, 1\)"),
        (br.ClosedLoop(), {"integrator": br.Exact()}, "Exact cannot follow ClosedLoop"),
        (br.FictitiousPlay(), {"integrator": br.Explicit(1)}, "Explicit cannot follow"),
        (br.FictitiousPlay(), {"horizon": 2.5}, "whole number"),
        (br.FictitiousPlay(), {"horizon": 1e60}, "whole number up to"),
        (br.BestResponse(), {"integrator": br.Exact(-1)}, "switches must be from 0"),
    ],
)
def test_bad_parameters_are_refused(dynamics, options, message):
    with pytest.raises(ValueError, match=message):
        br.run(br.games.big_match(), dynamics, **{"horizon": 10} | options)


def test_a_bad_traced_gain_fails_its_own_game():
    def final(gain):
        return br.run(br.games.big_match(), br.ClosedLoop(gain), horizon=1e30).final.values[0]

    np.testing.assert_allclose(jax.vmap(final)(jnp.array([10, -1, np.nan])), [0.5, np.nan, np.nan])


@pytest.mark.slow
def test_far_above_its_bound_the_open_loop_can_cycle():
    """At the second discount the cycle is fragile, and `Implicit()` damps it away."""
    rewards = np.array([[[-19, 1], [361, -19]], [[-1, 19], [19, -361]], np.zeros((2, 2))]) / 400
    moves = np.eye(3)[[[[2, 1], [0, 0]], [[1, 1], [1, 0]], [[2, 2], [2, 2]]]]
    games = br.Game.from_arrays(rewards, moves, [0.9995, 0.9985])
    path = br.run(games, br.OpenLoop(), horizon=30, samples=513)
    late = path.times > 20
    for game, values in zip(games, path.values, strict=True):
        independent = oracles.euler(game, path.times, 1e-4, kind=oracles.OPEN)
        swings = (np.ptp(u[late]) for u in (values, independent))
        np.testing.assert_allclose(*swings, rtol=0.1)
        assert abs(values - independent).max() > 2e-3  # the phase drifts
    assert path.doubtful.all()
    assert br.metrics.exploitability(games[:, None], path.strategies)[:, late].max(2).min() > 0.01


def test_a_rate_by_state_and_a_schedule_can_be_traced_together():
    dynamics = br.DeltaConverging(
        rate=lambda t: np.arange(1.0, 4) / (1 + t), schedule=lambda t: 1 - 0.5 / (1 + t)
    )
    game = random(states=3, actions=2)
    assert jax.eval_shape(lambda x: br.run(x, dynamics, horizon=5).final.values, game).shape == (3,)
