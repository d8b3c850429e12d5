"""The logit equilibrium, and the dynamics that come to rest at it."""

import jax
import numpy as np
import oracles
import pytest
from examples import MATRIX_CASES, assert_close, masked, random, random_strategies
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

import jaxbr as br

TEMPERATURES = 2 * np.array([10, 1, 0.1, 1e-2, 1e-3, 1e-4])  # the rewards' range is 2
LOGIT = br.Logit(0.1)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"integers": 1, "successors": 1}], ids=["dense", "tied"])
def test_every_temperature_is_certified_and_within_its_entropy_of_the_value(precision, options):
    games = masked(random(actions=(3, 5), batch=50, **options))
    solution = br.solve(games, response=br.Logit(TEMPERATURES[:, None].copy()))
    solution.check()
    assert solution.unique.all()
    assert not np.where(games.legal.rows, 0, solution.strategies.row).any()
    shift = abs(solution.values - br.solve(games).values).max((1, 2))
    assert (shift <= TEMPERATURES * np.log(5)).all()
    if precision == "float32":
        return
    for i, temperature in enumerate(TEMPERATURES):
        for j in range(5):
            state = [np.asarray(x[i, j]) for x in (*solution.strategies, solution.values)]
            targets = oracles.logit_targets(oracles.arrays(games[j]), temperature, *state)
            assert_close(targets, state, 1e-9)


def test_float32_bounds_contain_the_float64_value():
    with jax.enable_x64(False):
        games = random(actions=(3, 5), batch=50, integers=1, successors=1)
        narrow = br.solve(games, response=br.Logit(TEMPERATURES[:, None].copy()))
    response = br.Logit(TEMPERATURES[:, None].astype(np.float32))
    values = br.solve(games.replace(dtype=np.float64), response=response).values
    assert ((narrow.lower <= values) & (values <= narrow.upper)).all()


def test_hard_matrix_games_at_a_ten_thousandth_of_their_range():
    payoffs = [np.array(case["payoffs"], float) for case in MATRIX_CASES.values()]
    payoffs = [x for x in payoffs if max(x.shape) <= 12 and np.ptp(x) > 0]
    padded = np.stack([np.pad(x, [(0, 12 - n) for n in x.shape]) for x in payoffs])
    legal = [np.arange(12) < np.array([[[x.shape[i]]] for x in payoffs]) for i in (0, 1)]
    games = br.Game.from_arrays(padded[:, None], np.ones((1, 12, 12, 1)), 0, legal=legal)
    assert len(payoffs) > 10
    br.solve(games, response=br.Logit([1e-4 * np.ptp(x) for x in payoffs])).check()


@pytest.mark.parametrize("temperature", [3, 0.01])
def test_a_two_by_two_game_matches_a_root_in_one_variable(temperature):
    def column(p):
        return expit((1 - 3 * p) / temperature)

    p = brentq(lambda p: expit((3 * column(p) - 1) / temperature) - p, 0, 1, xtol=1e-15)
    solution = br.solve(br.Game.from_matrix([[2, 0], [0, 1]]), response=br.Logit(temperature))
    assert_close([x[0, 0] for x in solution.strategies], [p, column(p)])


def test_a_lone_player_earns_the_soft_maximum_whatever_the_discount():
    rewards = np.array([0.3, -1, 0.5])
    game = br.Game.from_arrays(rewards[None, :, None], np.ones((1, 3, 1, 1)), [0, 0.99])
    assert_close(br.solve(game, response=LOGIT).values, 0.1 * logsumexp(rewards / 0.1))


def test_every_regularized_metric_vanishes_at_the_equilibrium_and_only_there():
    game = masked(random())
    solution = br.solve(game, response=LOGIT)

    def metrics(x, u):
        return np.array(
            [
                br.metrics.energy(game, x, u, response=LOGIT),
                br.metrics.exploitability(game, x, response=LOGIT),
                br.metrics.bellman_residual(game, u, response=LOGIT),
                br.metrics.distance(game, u, response=LOGIT),
                abs(br.evaluate(game, x, response=LOGIT) - u),
                abs(br.metrics.perceived_payoff(game, x, u, response=LOGIT) - u),
            ]
        )

    assert_close(metrics(solution.strategies, solution.values), 0)
    assert metrics(random_strategies(game), solution.values + 1).max(1).min() > 1e-3


def test_the_likelihood_is_that_of_the_strategies_even_where_they_underflow():
    game = masked(random())
    counts = [np.where(legal, 1 + np.arange(3), 0) for legal in game.legal]
    strategies = br.solve(game, response=LOGIT).strategies
    logs = (n * np.log(np.where(n, x, 1)) for n, x in zip(counts, strategies, strict=True))
    assert_close(br.metrics.log_likelihood(game, counts, response=LOGIT), sum(logs).sum(1), 1e-9)

    saddle, seen = br.Game.from_matrix([[1], [0]]), ([[0, 3]], [[3]])
    assert_close(br.metrics.log_likelihood(saddle, seen, response=br.Logit(1e-4)), -3e4, 1e-8)
    with pytest.raises(ValueError, match="count is 1 for an illegal action"):
        br.metrics.log_likelihood(game, np.ones((2, 4, 3)), response=LOGIT)


@pytest.mark.parametrize(
    ("dynamics", "options"),
    [
        (br.ClosedLoop, {"gain": 3, "speeds": np.array([0.5, 1, 2, 1])}),
        (br.DeltaConverging, {}),
        (br.OpenLoop, {}),
    ],
)
def test_the_default_run_follows_an_independent_integration(dynamics, options):
    game = masked(random(discount=0.7))
    kind = {br.DeltaConverging: oracles.CREEPING, br.OpenLoop: oracles.OPEN}.get(dynamics, 0)
    path = br.run(game, dynamics(response=br.Logit(0.05), **options), horizon=100)
    x, u = oracles.logit_path(game, 0.05, path.times, kind, **options)
    early = path.times < 20
    assert_close((path.strategies.row[early], path.values[early]), (x[early], u[early]), 2e-5)
    assert_close((path.strategies.row, path.values), (x, u), 1e-3)


@pytest.mark.parametrize("integrator", [br.Implicit(0.005), br.Explicit(2e-5)], ids=repr)
def test_the_other_integrators_follow_it_too(integrator):
    game = masked(random(discount=0.7))
    path = br.run(game, br.ClosedLoop(response=LOGIT), horizon=5, integrator=integrator)
    x, u = oracles.logit_path(game, 0.1, path.times)
    assert_close((path.strategies.row, path.values), (x, u), 3e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dynamics", "horizon", "tolerance"),
    [
        (br.ClosedLoop, 1e60, 1e-12),
        (br.SeparateBeliefs, 1e60, 1e-12),
        (br.OpenLoop, 1e6, 1e-12),
        (br.FullBestResponse, 40, 1e-12),
        (br.FictitiousPlay, 100_000, 1e-3),
    ],
)
def test_the_solution_is_the_rest_point(dynamics, horizon, tolerance):
    games = masked(random(discount=0.7, successors=2, batch=3))
    response = br.Logit([[0.2], [2]])
    path = br.run(games, dynamics(response=response), horizon=horizon)
    solution = br.solve(games, response=response)
    assert path.error(solution.values)[..., -1].max() < tolerance
    assert_close(path.final.strategies, solution.strategies, tolerance)
    assert path.energy[:, :, -1].max() < tolerance


def test_in_a_fixed_game_the_regularized_energy_falls_at_a_rate_from_one_to_two():
    """Its derivative is −w less a divergence, and near the equilibrium it is quadratic."""
    games = br.Game.from_matrix(random(states=1, actions=4, batch=20).rewards[:, 0])
    path = br.run(games, br.BestResponse(response=LOGIT), horizon=12)
    assert (path.energy[..., 0] <= path.energy[:, :1, 0] * np.exp(-path.times)).all()
    rates = br.metrics.fitted_rate(path.times, path.energy[..., 0], after=8)
    assert_close(np.median(rates), 2, 0.01)


@pytest.mark.slow
def test_float32_reaches_the_last_horizon_at_any_temperature_and_resumes(float32):
    game, response = random(), br.Logit([1, 0.01, 1e-5])
    loop = br.ClosedLoop(response=response)
    path = br.run(game, loop, horizon=1e300, start=br.run(game, loop, horizon=1e50).final)
    assert_close(path.final.values, br.solve(game, response=response).values, 1e-5)


@pytest.mark.slow
def test_a_fast_start_or_a_slow_state_does_not_cost_the_spiral_its_phase():
    game, speeds = random(), np.array([[1, 1, 1, 1], [1, 1, 1, 0.003]])
    loop = br.ClosedLoop(offset=[1e-4, 1], speeds=speeds, response=br.Logit(0.02))
    rough, fine = (
        br.run(game, loop, horizon=4, integrator=x).strategies for x in (None, br.Smooth(0.02))
    )
    assert_close(rough, fine, 1e-5)
    damped = br.run(game, loop, horizon=4, integrator=br.Implicit()).strategies
    assert (abs(damped.row - fine.row).max((1, 2, 3)) > 1e-3).all()


def test_a_game_takes_the_same_steps_whatever_its_neighbours():
    game = random()
    paths = (
        br.run(game, br.ClosedLoop(response=br.Logit([0.3, other])), horizon=1e3)
        for other in (0.3, 0.01)
    )
    assert_close(*((path.values[0], path.steps[0]) for path in paths), 0)


@pytest.mark.parametrize("temperature", [0, -1, np.nan, np.inf])
def test_a_bad_temperature_is_refused_or_flagged(temperature):
    game, response = random(), br.Logit(temperature)
    with pytest.raises(ValueError, match=r"the temperature is .*, not a positive number"):
        br.solve(game, response=response)
    with pytest.raises(ValueError, match=r"the temperature is .*, not a positive number"):
        br.run(game, br.ClosedLoop(response=response), horizon=1)
    solution = _solve_traced(game, br.Logit(np.array([temperature, 1.0])))
    assert solution.converged.tolist() == [False, True]
    assert np.isnan(solution.values[0]).all()


@jax.jit
def _solve_traced(game, response):
    return br.solve(game, response=response)


def test_integrators_refuse_the_wrong_response():
    with pytest.raises(ValueError, match="needs Logit"):
        br.run(random(), br.ClosedLoop(), horizon=1, integrator=br.Smooth())
    with pytest.raises(ValueError, match="needs Hard"):
        br.run(random(), br.BestResponse(response=LOGIT), horizon=1, integrator=br.Exact())
