import numpy as np
import pytest
from examples import assert_close, masked, random, random_strategies

import jaxbr as br

FIXED = br.BestResponse()


def matrices(**options):
    return random(states=1, discount=0, batch=100, **options)


def assert_energy_law(path, tolerance):
    assert_close(path.energy, np.exp(-path.times)[:, None] * path.energy[..., :1, :], tolerance)


def fitted_order(steps, errors):
    return np.polyfit(np.log(steps), np.log(errors), 1)[0]


def test_the_exact_path_of_matching_pennies_has_a_closed_form():
    """With p = x¹(heads) − x¹(tails), and q likewise, eᵗ·(p, q) runs round a square as eᵗ grows."""
    start = br.State(([[0.75, 0.25]], [[0.5, 0.5]]), 0)
    path = br.run(br.games.matching_pennies(), FIXED, horizon=8, start=start, integrator=br.Exact())
    corners, lap = np.arange(5) / 2, np.expm1(path.times) % 2
    expected = [np.interp(lap, corners, x) / 2 for x in ([1, 0, -1, 0, 1], [0, -1, 0, 1, 0])]
    leads = [x[:, 0, 0] - x[:, 0, 1] for x in path.strategies]
    assert_close(np.array(leads), expected * np.exp(-path.times), 1e-9)
    assert path.steps[-1] == np.expm1(8) // 0.5


@pytest.mark.parametrize("ties", [{}, {"integers": 1}], ids=["generic", "tied"])
@pytest.mark.parametrize("actions", [3, (4, 6)])
def test_the_exact_path_obeys_the_energy_law_and_its_lemma(actions, ties):
    games = masked(matrices(actions=actions, **ties)) if actions != 3 else matrices(**ties)
    path = br.run(games, FIXED, horizon=8, integrator=br.Exact())
    assert_energy_law(path, 1e-9)
    payoff = br.metrics.perceived_payoff(games[:, None], path.strategies, 0)
    assert (abs(payoff - br.solve(games).values[:, None]) <= path.energy + 1e-9).all()


@pytest.mark.slow
def test_a_tie_that_rounding_has_missed_does_not_become_an_endless_spiral():
    games = random(states=1, actions=5, discount=0, batch=1000, integers=1)
    hardest = games[np.array([927, 140, 320, 717, 180])]
    assert_energy_law(br.run(hardest, FIXED, horizon=6, integrator=br.Exact(100_000)), 1e-12)
    start = br.State(([[0.5 + 1e-11, 0.5 - 1e-11, 0]], [[0.5, 0.5]]), 0)
    game = br.Game.from_matrix([[1, -1], [-1, 1], [-5, -5]])
    final = br.run(game, FIXED, horizon=8, start=start, integrator=br.Exact(100)).final
    assert_close(final.strategies, [np.array(x) for x in start.strategies], 1e-10)


def test_a_tight_spiral_ties_the_actions_that_are_best_in_it_and_never_played():
    game = br.Game.from_matrix([[1, 1, -1, -1], [1, 0, 1, -1], [-1, 0, 1, 1], [0, 0, -1, 1]])
    assert_energy_law(br.run(game, FIXED, horizon=7, integrator=br.Exact(100_000)), 1e-12)


def test_the_exact_path_is_the_same_whatever_is_recorded():
    """Until, in a tied game, rounding comes to decide between two of the true paths."""
    games = matrices(integers=1)
    few, many = (
        br.run(games, FIXED, horizon=3, integrator=br.Exact(), samples=n).final for n in (2, 65)
    )
    assert_close(few, many, 1e-9)


def test_a_game_with_too_many_switches_fails_alone():
    games = br.Game.from_matrix([[[2, -1], [-1, 1]], [[1, 2], [0, 0]]])
    path = br.run(games, FIXED, horizon=1e300, integrator=br.Exact(switches=500))
    assert path.ok.tolist() == [False, True]
    assert np.isnan(path.energy[0]).all()
    assert_close([x[1, 0] for x in path.final.strategies], [np.array([1, 0])] * 2)


@pytest.mark.parametrize("ties", [{}, {"integers": 1}], ids=["generic", "tied"])
def test_the_default_is_exact_at_first_and_then_keeps_the_energy(ties):
    games = matrices(**ties)
    early, exact = (br.run(games, FIXED, horizon=3, integrator=x) for x in (None, br.Exact()))
    assert_close(early.strategies, exact.strategies)
    path = br.run(games, FIXED, horizon=20)
    assert path.steps.max() == br.Hybrid().switches
    expected = np.exp(-path.times)[:, None] * path.energy[:, :1]
    np.testing.assert_allclose(path.energy, expected, rtol=1e-3, atol=1e-14)
    assert br.run(games, FIXED, horizon=1e300).energy[:, -1].max() < 1e-13


@pytest.mark.slow
def test_continuation_payoffs_stay_fixed(precision):
    games, values = random(successors=2, batch=20), np.array([1, -1, 0.5, 0])
    path = br.run(games, FIXED, horizon=12, start=br.State(random_strategies(games), values))
    assert_close(path.values - values, 0, 0)
    assert_energy_law(path, 1e-9 if precision == "float64" else 3e-5)


@pytest.mark.slow
@pytest.mark.parametrize("integrator", [br.Explicit, br.Implicit])
def test_steps_are_of_first_order_across_switches(integrator):
    games, steps = matrices(), (0.01, 0.003, 0.001)
    exact, *rough = (
        br.run(games, FIXED, horizon=1.5, integrator=x, samples=2).final.strategies.row
        for x in (br.Exact(), *map(integrator, steps))
    )
    errors = [np.median(abs(x - exact).max(-1)[abs(x - exact).max(-1) > 1e-9]) for x in rough]
    assert fitted_order(steps, errors) == pytest.approx(1, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(("integrator", "order"), [(br.Explicit, 1), (br.Implicit, 2)])
def test_the_order_between_switches(integrator, order):
    game, steps = br.Game.from_matrix([[1, 2], [0, 0]]), (0.01, 0.003, 0.001)
    # Both players head for their first action, and (1+t)·u is the integral of f = 1 − e^−2t/4.
    exact = (3 - (1 - np.exp(-6)) / 8) / 4
    errors = [
        abs(
            br.run(game, br.ClosedLoop(), horizon=3, integrator=x, samples=2).final.values[0]
            - exact
        )
        for x in map(integrator, steps)
    ]
    assert fitted_order(steps, errors) == pytest.approx(order, abs=0.1)


@pytest.mark.slow
def test_a_game_at_rest_takes_no_more_steps_and_one_that_needs_too_many_fails():
    game = random()
    path = br.run(game, br.OpenLoop(), horizon=1e300, integrator=br.Implicit())
    assert path.steps[-1] < 5000
    assert_close(path.final.values, br.solve(game).values)
    assert not br.run(game, br.OpenLoop(), horizon=50, integrator=br.Implicit(most_steps=200)).ok


def test_slow_progress_is_not_taken_for_rest(float32):
    game = br.Game.from_arrays([[[1]]], [[[[1]]]], 0.999)
    assert_close(br.run(game, br.ClosedLoop(gain=2000), horizon=1e9).final.values, 1, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("step", [0.025, 2.5e-4])
def test_a_spiral_too_tight_for_the_steps_dies_away_however_short_they_are(step):
    path = br.run(matrices(), br.ClosedLoop(), horizon=12, integrator=br.Implicit(step))
    assert np.median(path.energy[:, -1] / path.energy[:, 0]) < np.exp(-12)


def test_a_smooth_spiral_too_fast_to_follow_is_doubtful():
    """So near to hard responses, the energy should fall like e^−t. Implicit steps overdo it."""
    game, cold = br.Game.from_matrix([[2, -1], [-1, 1]]), br.Logit([1e-3, 1e-5])
    path = br.run(game, br.BestResponse(response=cold), horizon=3.5, samples=2)
    law = path.energy[:, 1, 0] / path.energy[:, 0, 0] * np.exp(3.5)
    assert path.doubtful.tolist() == (abs(law - 1) > 0.1).tolist() == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", [FIXED, br.FictitiousPlay()])
def test_an_offset_or_a_hopeless_action_makes_no_false_tie(dynamics, float32):
    payoffs = np.array([[3, -1, 0.5], [-2, 1, 0.25], [0, 0.5, -1], [-5, -5, -5]])
    games = br.Game.from_matrix([payoffs, payoffs + 1e5, np.r_[payoffs[:3], [[-1e6] * 3]]])
    start = br.State(([[0.5, 0.25, 0.25, 0]], [[0.25, 0.25, 0.5]]), 0)
    final = br.run(games, dynamics, horizon=2 if dynamics is FIXED else 500, start=start).final
    assert_close([x - x[0] for x in final.strategies], [0, 0], 1e-5)


class Hurried(br.BestResponse):
    def speed(self):
        return 3.0

    def target(self, game, state, payoffs):
        return state.values + 1


def test_a_users_overrides_are_followed_or_refused():
    games = matrices()
    with pytest.raises(ValueError, match=r"Hybrid cannot follow Hurried: .*`speed`"):
        br.run(games, Hurried(), horizon=1)
    for integrator in br.Implicit(), br.Explicit(1e-4):
        path = br.run(games, Hurried(), horizon=0.5, integrator=integrator)
        assert_close(path.values, 0, 0)
        assert_close(np.median(path.energy[:, -1] / path.energy[:, 0]), np.exp(-1.5), 1e-3)
