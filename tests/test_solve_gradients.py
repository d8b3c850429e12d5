"""Derivatives of solutions and of strategy profiles, against central differences."""

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from examples import (
    assert_close,
    assert_derivatives,
    assert_relatively_close,
    central_difference,
    masked,
    moved,
    random,
    random_strategies,
)

import jaxbr as br

GAMES = {"dense": {"batch": 3, "actions": (3, 4)}, "sparse": {"states": 40, "successors": 2}}


@pytest.mark.slow
@pytest.mark.parametrize("options", GAMES.values(), ids=GAMES)
def test_exact_and_logit_solutions(options):
    game = masked(random(**options))

    def results(by):
        solutions = (
            br.solve(moved(game, by), response=x) for x in (br.Hard(), br.Logit(0.05 + by[3]))
        )
        return [(x.values, x.strategies) for x in solutions]

    assert br.solve(game).unique.all()
    assert_derivatives(results, 4)


@pytest.mark.parametrize("options", GAMES.values(), ids=GAMES)
def test_evaluation_and_occupancy(options):
    game = masked(random(**options))
    profiles, states = [random_strategies(game, seed) for seed in (0, 1)], game.num_states

    def results(by):
        x = jax.tree.map(lambda a, b: a + by[3] * (b - a), *profiles)
        start = jax.nn.softmax(by[4] * np.arange(states) / states)
        return br.evaluate(moved(game, by), x), br.occupancy(moved(game, by), x, start)

    assert_derivatives(results, 5)


@pytest.mark.slow
def test_metrics():
    game = masked(random())
    profiles = [random_strategies(game, seed) for seed in (0, 1)]
    counts = [np.where(legal, 1 + np.arange(3), 0) for legal in game.legal]

    def results(by):
        there, logit = moved(game, by), br.Logit(0.2 + by[3])
        x = jax.tree.map(lambda a, b: a + by[4] * (b - a), *profiles)
        u = (1 + by[5]) * np.linspace(-1, 1, 4)
        return br.metrics.log_likelihood(there, counts, response=logit), [
            (
                br.metrics.energy(there, x, u, response=response),
                br.metrics.exploitability(there, x, response=response),
                br.metrics.bellman_residual(there, u, response=response),
            )
            for response in (br.Hard(), logit)
        ]

    assert_derivatives(results, 6, ["reverse"])


@pytest.mark.slow
@pytest.mark.parametrize("outer", [jax.jacfwd, jax.jacrev])
def test_second_derivatives(outer):
    game = masked(random(successors=2))

    def results(by):
        smooth = br.solve(moved(game, by), response=br.Logit(0.1 + by[3]))
        exact = br.solve(moved(game, by))
        squares = smooth.values, smooth.strategies.row, exact.values, exact.strategies.column
        return jnp.stack([(x**2).sum() for x in squares])

    slopes = jax.jit(jax.jacrev(results))
    expected = [central_difference(lambda h, e=e: slopes(h * e)) for e in np.eye(4)]
    curvatures = jax.jit(outer(slopes))(np.zeros(4))
    assert_relatively_close(list(curvatures), list(np.stack(expected, -1)))


def test_the_occupancy_weighs_the_rewards_into_the_value():
    game = random()
    x, start = random_strategies(game), np.array([0.1, 0, 0.7, 0.2])
    stage = np.einsum("sa,sab,sb->s", x.row, game.rewards, x.column)
    visits = br.occupancy(game, x, start)
    assert_close([visits @ stage, visits.sum()], [start @ oracles.profile_value(game, *x), 1])
    with pytest.raises(ValueError, match="start's probabilities sum to 2"):
        br.occupancy(game, x, 2 * start)


@pytest.mark.slow
@pytest.mark.parametrize("actions", [3, (4, 5)])
def test_uniqueness_matches_linear_programming_on_games_full_of_ties(actions):
    games = random(states=3, actions=actions, integers=2, successors=1, discount=0.5, batch=25)
    solution = br.solve(games)
    payoffs = np.asarray(br.metrics.auxiliary_games(games, solution.values))
    expected = [[oracles.has_one_equilibrium(x) for x in game] for game in payoffs]
    assert 0.1 < np.mean(expected) < 0.95
    assert solution.unique.tolist() == expected


def test_where_there_are_many_equilibria_the_value_has_the_returned_ones_slope():
    def results(payoffs):
        solution = br.solve(br.Game.from_matrix(payoffs))
        return (solution.values[0], solution.strategies), solution

    (value, strategies), solution = jax.jacrev(results, has_aux=True)(np.eye(2)[[0, 1, 1]])
    assert not solution.unique[0]
    assert_close(value, np.outer(*solution.strategies))
    assert_close(strategies, (0, 0))


@pytest.mark.slow
def test_awkward_games_give_no_nan(precision):
    pennies = [[1, -1, 0], [-1, 1, 0], [-1, -1, 0]]
    payoffs = np.array([np.zeros((3, 3)), np.full((3, 3), 7), np.arange(9).reshape(3, 3), pennies])
    games = masked(random(states=2, batch=4).replace(rewards=np.stack([payoffs] * 2, 1).tolist()))

    def loss(rewards, temperature, game):
        game = game.replace(rewards=rewards)
        solutions = (br.solve(game, response=x) for x in (br.Hard(), br.Logit(temperature)))
        return sum(x.values.sum() + (x.strategies.row**2).sum() for x in solutions)

    def both(temperature, game):
        point = game.rewards, temperature
        return [f(loss, (0, 1))(*point, game) for f in (jax.grad, jax.jacfwd)]

    mapped = jax.jit(jax.vmap(jax.vmap(both, (None, 0)), (0, None)))
    reverse, forward = mapped(jnp.array([1, 1e-3], games.dtype), games)
    assert all(np.isfinite(x).all() for x in (*reverse, *forward))
    assert_close(reverse[0].sum((2, 3, 4)), 4, 1e-2)  # a constant adds itself to each value


def test_bad_input_is_named_under_a_bare_grad():
    with pytest.raises(ValueError, match="the temperature is -1"):
        jax.grad(lambda t: br.solve(random(), response=br.Logit(t)).values[0])(-1.0)


def test_an_invalid_game_has_no_gradient_and_spares_its_batch():
    games = random(batch=2)
    slopes = jax.grad(lambda d: br.solve(games.replace(discount=d)).values.sum())
    assert np.isnan(jax.jit(slopes)(np.array([1.5, 0.9]))).tolist() == [True, False]
