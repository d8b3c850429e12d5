import jax
import numpy as np
import oracles
import pytest
from examples import (
    STOCHASTIC_CASES,
    assert_close,
    masked,
    random,
    random_strategies,
    spoiled,
    stochastic_case,
)

import jaxbr as br

LOOP = br.ClosedLoop()


def payoff_range(game):
    playable = game.legal.rows[:, :, None] & game.legal.columns[:, None, :]
    return np.ptp(game.rewards[playable])


def assert_follows_fine_explicit_steps(games, horizon, step=1e-4):
    path = br.run(games, LOOP, horizon=horizon)
    assert not path.doubtful.any()
    for game, values in zip(games, path.values, strict=True):
        assert_close(values, oracles.euler(game, path.times, step), 1e-3 * payoff_range(game))


@pytest.mark.parametrize("discount", [0.0, 0.5, 0.9, 0.99])
def test_the_default_follows_fine_explicit_steps_at_every_time(discount):
    assert_follows_fine_explicit_steps(random(states=5, discount=discount, batch=12), 30)


@pytest.mark.slow
def test_it_does_so_over_a_long_run():
    assert_follows_fine_explicit_steps(random(states=3, discount=[0.5, 0.9], successors=1), 1e3)


@pytest.mark.slow
def test_it_does_so_with_masks_and_unequal_action_sets():
    assert_follows_fine_explicit_steps(masked(random(actions=(4, 5), discount=0.7, batch=6)), 30)


@pytest.mark.slow
def test_it_does_so_on_the_absorbing_cases():
    games = br.games.stack(stochastic_case(name, 0.8)[0] for name in STOCHASTIC_CASES)
    assert_follows_fine_explicit_steps(games, 30)


@pytest.mark.parametrize("time", [0.0, 50.0])
def test_it_does_so_from_any_start(time):
    game = random(discount=0.5)
    start = br.State(random_strategies(game), np.array([1.0, -1, 0.5, 0]), time)
    path = br.run(game, LOOP, horizon=time + 30, start=start)
    assert path.times[0] == time
    fine = oracles.euler(game, path.times, 1e-4, (*start.strategies, start.values))
    assert_close(path.values, fine, 1e-3 * payoff_range(game))


def test_it_does_so_with_many_actions_where_its_first_steps_do_not():
    games = random(states=1, actions=8, discount=0, batch=60)
    assert_follows_fine_explicit_steps(games[17:18], 6, step=2e-5)


@pytest.mark.slow
def test_from_far_starts_it_shortens_each_games_steps_as_needed_or_is_doubtful():
    game = random()
    start = LOOP.init(game).replace(values=np.outer([0, 10, 3e4], [1, -1, 0.5, 0]))
    path = br.run(game, LOOP, horizon=4, start=start)
    fine = [oracles.euler(game, path.times, 1e-5, (*start.strategies, u)) for u in start.values]
    wrong = abs(path.values - np.array(fine)).max((1, 2)) > 1e-3 * payoff_range(game)
    assert path.doubtful.tolist() == wrong.tolist() == [False, False, True]
    assert path.ok.all()
    assert path.steps[0, -1] < 200 < path.steps[1, -1]
    assert "DOUBTFUL in 1 of 3" in repr(path)
    assert path.to_xarray()["doubtful"].values.tolist() == [False, False, True]
    later = br.run(game, LOOP, horizon=4.1, start=path.final)
    assert later.doubtful.tolist() == [False, False, True]
    assert br.plot.convergence(path, br.solve(game))[0].get_title("right") == "doubtful: 1 path"


@pytest.mark.slow
def test_a_repeat_that_runs_out_of_steps_leaves_the_first_run_in_doubt():
    def run(integrator):
        return br.run(random(), br.OpenLoop(), horizon=3, integrator=integrator, samples=3)

    path = run(br.Refined(most_steps=200))
    assert path.ok
    assert path.doubtful
    assert_close(path.values, run(br.Implicit()).values)


@pytest.mark.slow
def test_a_path_that_rounding_spoils_is_doubtful():
    game = random(discount=0.999)
    rewards = (game.rewards + np.array([0, 1000])[:, None, None, None]).astype(np.float32)
    short = br.Game.from_arrays(rewards, game.transitions, game.discount, dtype=np.float32)
    long = br.Game.from_arrays(short.rewards, short.transitions, short.discount, dtype=np.float64)
    path, finer = (br.run(x, br.ClosedLoop(gain=20), horizon=1e300) for x in (short, long))
    wrong = abs(path.values - finer.values).max((1, 2)) > 1e-3 * payoff_range(game)
    assert path.doubtful.tolist() == wrong.tolist() == [False, True]


def test_explicit_steps_converge_at_first_order():
    games, errors = random(discount=0.5, batch=8), []
    for step in (0.02, 0.002):
        path = br.run(games, LOOP, horizon=4, integrator=br.Explicit(step))
        fine = [oracles.euler(game, path.times, 1e-5) for game in games]
        errors.append(abs(path.values - np.array(fine)).mean())
    assert np.log10(errors[0] / errors[1]) == pytest.approx(1, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [1e100, 1e300])
def test_values_reach_the_exact_ones(horizon, precision):
    tolerance = {"float64": 1e-8, "float32": 1e-5}[precision]
    for game in random(states=5, batch=200), br.games.soccer(), br.games.big_match():
        path = br.run(game, LOOP, horizon=horizon)
        assert path.ok.all()
        assert path.values.dtype == precision
        assert path.times.dtype == np.float64
        assert (path.times[0], path.times[-1]) == (0, horizon)
        assert (np.diff(path.times) > 0).all()
        assert_close(path.values[..., -1, :], br.solve(game).values, tolerance)
        assert br.metrics.exploitability(game, path.final.strategies).max() < tolerance


def test_long_steps_are_stable_on_a_periodic_game():
    game = br.Game.from_arrays([[[1]], [[-1]]], [[[[0, 1]]], [[[1, 0]]]], 0.9999)
    value = (1 - 0.9999) / (1 + 0.9999)
    assert_close(br.run(game, LOOP, horizon=1e100).final.values, np.array([value, -value]))


@pytest.mark.parametrize("discount", [0.1, 0.5, 0.9])
def test_a_constant_added_to_the_values_decays_like_a_power_of_time(discount):
    games = random(states=5, discount=discount, batch=12)
    start = LOOP.init(games)
    plain, raised = (
        br.run(games, LOOP, horizon=1e12, start=start.replace(values=start.values + c))
        for c in (0, 3)
    )
    shift = 3 * (1 + plain.times[:, None]) ** -(1 - discount)
    assert_close(raised.values - plain.values - shift, 0, 1e-10)


def test_the_energy_of_a_matrix_game_decays_exponentially():
    games = random(states=1, discount=0, batch=200)
    path = br.run(games, LOOP, horizon=2)
    ratio = path.energy[..., 0] / path.energy[:, :1, 0] * np.exp(path.times)
    assert_close(np.median(ratio, 0), 1, 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("integrator", "tolerance"), [(None, 2e-4), (br.Explicit(1 / 64), 1e-12)])
def test_a_run_resumes_from_its_final_state(integrator, tolerance):
    games = random(states=5, batch=12)
    first = br.run(games, LOOP, horizon=3, integrator=integrator)
    second = br.run(games, LOOP, horizon=100, integrator=integrator, start=first.final)
    whole = br.run(games, LOOP, horizon=100, integrator=integrator)
    assert (second.times[0], second.final.time) == (3, 100)
    assert_close(second.values[:, 0], first.values[:, -1], 0)
    assert_close(second.final.values, whole.final.values, tolerance)


def test_a_run_resumes_beyond_the_range_of_float32(float32):
    game = br.Game.from_arrays([[[1]]], [[[[1]]]], 1 - 2.0**-7)
    halfway = br.run(game, LOOP, horizon=1e100).final
    final = br.run(game, LOOP, horizon=1e200, start=halfway).final
    assert_close(final.values, 1 - 1e200 ** -(2.0**-7), 1e-4)


def test_short_explicit_steps_do_not_stall_in_float32(float32):
    game = br.Game.from_matrix([[1, 2], [0, 0]])
    start = LOOP.init(game).replace(values=0.9, time=1e4)
    final = br.run(game, LOOP, horizon=1e4 + 100, start=start, integrator=br.Explicit(1e-3)).final
    assert_close(final.strategies, (np.array([[1, 0]]),) * 2, 1e-6)
    # (1+t)·u gains the integral of f = 1 − e^−2t/4.
    assert_close(final.values, (0.9 * 10_001 + 100 - 1 / 8) / 10_101, 1e-6)


def test_steps_grow_like_the_logarithm_of_the_horizon():
    counts = [int(br.run(random(), LOOP, horizon=t).steps[-1]) for t in (1e3, 1e100, 1e200, 1e300)]
    assert counts[0] < 250
    assert counts[3] - counts[2] == pytest.approx(counts[2] - counts[1], rel=0.1)


@pytest.mark.slow
def test_record_replaces_what_is_stored():
    games = random(batch=(2, 3))

    def record(game, state):
        return {"worst": br.metrics.energy(game, state.strategies, state.values).max()}

    path = br.run(games, LOOP, horizon=10, record=record, samples=9)
    assert path.recorded["worst"].shape == (2, 3, 9)
    assert_close(path.recorded["worst"], br.run(games, LOOP, horizon=10, samples=9).energy.max(-1))
    with pytest.raises(AttributeError, match="did not store values"):
        _ = path.values


def test_one_game_runs_from_many_starts():
    game, values = random(), np.linspace(-1, 1, 12).reshape(3, 4)
    paths = [
        br.run(game, LOOP, horizon=10, start=LOOP.init(game).replace(values=u))
        for u in (values, values[2])
    ]
    assert_close(paths[0].values[2], paths[1].values, 1e-10)


@pytest.mark.parametrize("integrator", [None, br.Explicit(0.1)])
def test_one_broken_game_is_flagged_and_changes_no_other(integrator):
    games = random(batch=300)
    clean, path = (
        br.run(g, LOOP, horizon=5, integrator=integrator) for g in (games, spoiled(games, 7))
    )
    assert np.flatnonzero(~path.ok).tolist() == [7]
    assert np.isnan(path.values[7]).all()
    assert_close(*jax.tree.map(lambda x: np.delete(x, 7, 0), (path, clean)), 0)
    resumed = br.run(games, LOOP, horizon=10, integrator=integrator, start=path.final)
    assert np.flatnonzero(~resumed.ok).tolist() == [7]


def test_the_largest_number_under_an_illegal_action_changes_nothing():
    rewards, stay = np.array([[[1, 0], [np.finfo(float).min, 0]]]), np.ones((1, 2, 2, 1))
    game = br.Game.from_arrays(rewards, stay, 0, legal=([[1, 0]], [[1, 1]]))
    assert_close(br.run(game, LOOP, horizon=1e20).final.values, 0)


def test_options_pass_through_jit():
    call, game = jax.jit(br.run, static_argnames="horizon"), br.games.big_match()
    path = call(game, LOOP, horizon=1e300, integrator=br.Implicit())
    assert path.times[-1] == 1e300
    assert_close(path.final.values, np.array([0.5, 1, 0]))
    with pytest.raises(TypeError, match="static argument"):
        jax.jit(br.run)(game, LOOP, horizon=1.0)


def test_a_class_in_place_of_an_instance_is_named():
    with pytest.raises(TypeError, match=r"instance of jaxbr\.Dynamics, not the class ClosedLoop"):
        br.run(br.games.big_match(), br.ClosedLoop, horizon=1)


PENNIES = br.Strategies(np.full((1, 2), 0.5), np.full((1, 2), 0.5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon must be after the start"),
        ({"horizon": np.nan}, "horizon"),
        ({"horizon": 1e301}, r"at most 1e\+300"),
        ({"samples": 1}, "samples"),
        ({"integrator": br.Refined(tolerance=0)}, "tolerance must be a positive number"),
        ({"integrator": br.Refined(refinements=-1)}, "refinements must be from 0"),
        ({"integrator": br.Refined(refinements=1.5)}, "whole, not 1.5"),
        ({"integrator": br.Explicit(0)}, "step must be a positive number"),
        ({"integrator": br.Explicit(0.1), "horizon": 1e60}, r"1e\+61 steps.*default integrator"),
        ({"start": br.State(PENNIES, 0, time=20)}, "after the start, t = 20"),
        ({"start": br.State(PENNIES, [0, 0])}, r"values has shape \(2,\)"),
        ({"start": br.State(PENNIES, [np.inf])}, "state 0: the value is inf"),
        ({"start": br.State(([[0.5, 0.6]], [[1, 0]]), 0)}, "row player's probabilities sum to 1.1"),
        ({"start": br.State(([[1, 0]], [[2, -1]]), 0)}, "action tails: the column player's"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        br.run(br.games.matching_pennies(), LOOP, **{"horizon": 10} | options)


@pytest.mark.slow
@pytest.mark.parametrize("shared", ["nothing", "game", "transitions"])
def test_a_vmap_over_single_games_equals_the_batch(shared):
    games, gains = random(states=2, actions=2, batch=3), np.array([1.0, 2.0, 3.0])

    def final(game, gain, discount):
        game = game.replace(discount=discount)
        return br.run(game, br.ClosedLoop(gain=gain), horizon=10, samples=2).final.values

    game, axis = (games, 0) if shared == "nothing" else (games[0], None)
    discount, own = (np.array(0.9), None) if shared == "game" else (gains / 4, 0)
    mapped = jax.jit(jax.vmap(final, (axis, 0, own)))(game, gains, discount)
    assert_close(mapped, final(game, gains, discount), 1e-9)


@pytest.mark.slow
def test_a_vmap_may_run_only_some_games():
    games, chosen = random(states=2, actions=2, batch=3), np.array([True, False, True])

    def final(game):
        return br.run(game, LOOP, horizon=10, samples=2).final.values

    mapped = jax.vmap(lambda go, x: jax.lax.cond(go, final, lambda _: np.zeros(2), x))
    assert_close(mapped(chosen, games), final(games) * chosen[:, None], 1e-9)


def test_a_record_may_close_over_what_a_vmap_maps():
    games, shifts = random(states=2, actions=2, batch=3), np.array([1.0, 2.0, 3.0])

    def shifted(game, shift):
        path = br.run(game, br.ClosedLoop(), horizon=10, record=lambda _, x: x.values + shift)
        return path.recorded[-1] - path.final.values

    assert_close(jax.vmap(shifted)(games, shifts), np.c_[shifts, shifts])


def test_a_cpu_runs_one_small_game_in_one_kernel():
    game = br.games.random(jax.random.key(0), states=2, actions=2, discount=0.5)
    run = jax.jit(lambda game: br.run(game, br.ClosedLoop(), horizon=1))
    entry = run.lower(game).compile().as_text().split("ENTRY")[1]
    assert (" while(" not in entry) == (jax.default_backend() == "cpu")
