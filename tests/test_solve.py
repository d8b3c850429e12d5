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
from jaxbr.solvers.certificate import bounds
from jaxbr.tile import over_games


@pytest.mark.parametrize("name", STOCHASTIC_CASES)
def test_bounds_contain_the_closed_form(name, precision):
    games, known = stochastic_case(name)
    solution = br.solve(games)
    solution.check()
    lower, upper = np.asarray(solution.lower, float), np.asarray(solution.upper, float)
    assert (lower <= known).all()
    assert (known <= upper).all()
    assert (upper - lower).max() <= {"float64": 1e-9, "float32": 1e-3}[precision] * np.ptp(
        games.rewards
    )


def test_soccer_has_the_published_value(precision):
    solution = br.solve(br.games.soccer(0.9))
    solution.check()
    assert solution.names.state(0) == "A*(2,3) B(1,1)"
    digits = 5e-12  # the value is known to eleven places
    assert float(solution.lower[0]) - digits <= 0.02184844404 <= float(solution.upper[0]) + digits
    assert (solution.upper - solution.lower).max() <= {"float64": 1e-9, "float32": 1e-4}[precision]


@pytest.mark.parametrize("discount", [0.0, 0.99, 0.9999])
def test_games_on_which_plain_newton_wanders_are_certified(discount):
    assert br.solve(br.games.soccer(discount)).converged
    deterministic = random(states=10, actions=2, discount=discount, batch=2000, successors=1)
    assert br.solve(deterministic).converged.all()


def test_values_solve_shapleys_equation_by_linear_programming():
    games = masked(random(actions=(3, 5), batch=4))
    for game, values in zip(games, br.solve(games).values, strict=True):
        assert_close(oracles.shapley(game, values), values, 1e-9)


def test_bounds_hold_for_poor_strategies_and_any_values():
    game = random(states=3)
    for seed in range(5):
        strategies, guess = (
            random_strategies(game, seed),
            np.random.default_rng(seed).normal(size=3),
        )
        lower, upper = over_games(bounds, game, (br.Hard(), 0), (strategies, 2), (guess, 1))
        secured, conceded = oracles.best_replies(game, *strategies)
        assert (lower <= secured).all()
        assert (conceded <= upper).all()


def test_a_game_beyond_the_precision_is_flagged_and_its_bounds_still_hold(float32):
    games, _ = stochastic_case("sqrt_absorbing", np.array([0.5, 1 - 2.0**-20]))
    solution = br.solve(games)
    assert solution.converged.tolist() == [True, False]
    assert np.isnan(solution.values[1]).all()
    assert solution.lower[1, 0] <= 1 / (1 + 2.0**-10) <= solution.upper[1, 0]
    with pytest.raises(RuntimeError, match=r"game 1 .*not certified.*float64"):
        solution.check()


def test_a_broken_game_leaves_the_others_in_its_tile_to_the_closed_form():
    games = random(batch=1000)
    clean, solution = br.solve(games), br.solve(spoiled(games, 321))
    assert np.flatnonzero(~solution.converged).tolist() == [321]
    assert_close(*jax.tree.map(lambda x: np.delete(x, 321, 0), (solution, clean)), 0)


def test_a_bad_traced_temperature_ends_the_search_at_once():
    searches = []

    class Counted(br.Logit):
        def equilibrium(self, *problem):
            jax.debug.callback(lambda: searches.append(1))
            return super().equilibrium(*problem)

    assert not jax.jit(lambda t: br.solve(random(), response=Counted(t)).converged)(-0.1)
    assert len(searches) == 1


def test_games_that_only_a_trace_could_build_are_flagged():
    game = random()
    leaky = jax.jit(lambda p, d: br.solve(game.replace(transitions=p, discount=d)).converged)
    assert leaky(game.transitions, 0.9)
    assert not leaky(0.9 * game.transitions, 0.9)
    assert not leaky(game.transitions, 1.5)


def test_an_offset_costs_only_its_own_rounding():
    game = random(discount=0.999, integers=3)
    shifted = br.solve(game.replace(rewards=game.rewards + 1e9))
    assert_close(shifted.values - 1e9, br.solve(game).values, 2e-7)
    assert (shifted.upper - shifted.lower).max() < 1e-6


def test_one_state_is_a_matrix_game_at_any_discount():
    game = br.Game.from_matrix([[3, 0], [0, 1]]).replace(discount=1 - 1e-15)
    assert_close(br.solve(game).values, 0.75)


def test_news_travels_down_a_long_corridor():
    states, discount = 300, 0.999
    here = np.arange(states)
    moves = np.stack([here, np.minimum(here + 1, states - 1)], 1)[:, :, None, None]
    rewards = np.broadcast_to((here == states - 1)[:, None, None], (states, 2, 1))
    game = br.Game.from_arrays(rewards, br.Sparse(moves, np.ones(moves.shape)), discount)
    assert_close(br.solve(game).values, discount ** here[::-1], 1e-10)


@pytest.mark.parametrize(
    ("states", "successors"), [(4, None), (40, None), (6, 2), (60, 2), (60, 1)]
)
def test_evaluate_matches_a_direct_solve(states, successors):
    games = masked(random(states=states, discount=[0, 0.9, 0.999], successors=successors))
    row, column = random_strategies(games)
    expected = [oracles.profile_value(*parts) for parts in zip(games, row, column, strict=True)]
    assert_close(br.evaluate(games, (row, column)), np.array(expected), 1e-11)


def test_evaluate_on_one_long_cycle_where_krylov_methods_stall():
    states, discount = 500, 0.999
    here = np.arange(states)
    moves = br.Sparse(((here + 1) % states).reshape(-1, 1, 1, 1), np.ones((states, 1, 1, 1)))
    game = br.Game.from_arrays((here == 0).reshape(-1, 1, 1), moves, discount)
    expected = (1 - discount) * discount ** (-here % states) / (1 - discount**states)
    assert_close(br.evaluate(game, np.ones((2, states, 1))), expected)


def test_the_gradient_in_the_transitions_is_that_of_the_bellman_equation():
    game = random()
    game = game.replace(rewards=game.rewards + 5)
    solution = br.solve(game)
    weights = solution.strategies.row[:, :, None] * solution.strategies.column[:, None]
    visits = np.linalg.inv(np.eye(4) - 0.9 * np.einsum("sab,sabt->st", weights, game.transitions))
    slope = jax.grad(lambda p: br.solve(game.replace(transitions=p)).values[0])(game.transitions)
    assert_close(
        slope, 0.9 * np.einsum("s,sab,t->sabt", visits[0], weights, solution.values), 1e-10
    )


@pytest.mark.slow
def test_an_offset_spoils_neither_evaluation_nor_gradient_in_float32():
    def results(offset):
        game = random(states=5, discount=0.999, integers=4)
        game = game.replace(rewards=game.rewards + offset)
        strategies = br.solve(game).strategies
        slope = jax.grad(lambda d: br.solve(game.replace(discount=d)).values[0])(game.discount)
        return (
            br.evaluate(game, strategies) - offset,
            br.metrics.exploitability(game, strategies),
            slope,
        )

    with jax.enable_x64(False):
        *plain, slope = results(0)
        *shifted, shifted_slope = results(100)
    assert_close(shifted, plain, 3e-5)
    assert_close(shifted_slope, slope, 5e-3)


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
def test_probabilities_typed_to_six_places_are_not_amplified(transform):
    def values(third):
        rewards = np.arange(27.0).reshape(3, 3, 3)
        game = br.Game.from_arrays(rewards, third * np.ones((3, 3, 3, 3)), 0.999999)
        return br.evaluate(game, (third * np.ones((3, 3)),) * 2), br.solve(game).values

    assert_close(transform(values)(0.333334), values(1 / 3), 1e-9)
    assert_close(values(1 / 3)[0], 13, 1e-4)


def test_evaluating_an_invalid_traced_game_or_strategy_gives_nan():
    game, x = random(), np.full((4, 3), 1 / 3)
    call = jax.jit(lambda discount, row: br.evaluate(game.replace(discount=discount), (row, x)))
    assert np.isfinite(call(0.5, x)).all()
    assert np.isnan([call(1.5, x), call(0.5, 2 * x)]).all()
