import re

import jax
import numpy as np
import oracles
import pytest
from examples import assert_close, masked, random, random_strategies

import jaxbr as br
from jaxbr import metrics

VALUES = np.array([0.3, -0.5, 0.1])


@pytest.fixture
def game():
    return masked(random(states=3, actions=(3, 4), successors=2))


def test_auxiliary_games_and_energy_follow_their_definitions(game):
    rewards, transitions, discount, rows, columns = oracles.arrays(game)
    payoffs = (1 - discount) * rewards + discount * transitions @ VALUES
    legal = rows[:, :, None] & columns[:, None]
    assert_close(metrics.auxiliary_games(game, VALUES)[legal], payoffs[legal])
    x, y = random_strategies(game)
    energy = [
        (f @ y[s])[rows[s]].max() - (x[s] @ f)[columns[s]].min() for s, f in enumerate(payoffs)
    ]
    assert_close(metrics.energy(game, (x, y), VALUES), np.array(energy))


def test_the_bellman_residual_matches_linear_programming(game):
    expected = abs(oracles.shapley(game, VALUES) - VALUES)
    assert_close(metrics.bellman_residual(game, VALUES), expected, 1e-9)


@pytest.mark.parametrize("discount", [0, 0.9, 0.9999])
def test_exploitability_matches_trying_every_reply(game, discount):
    game, strategies = game.replace(discount=discount), random_strategies(game)
    secured, conceded = oracles.best_replies(game, *strategies)
    assert_close(metrics.exploitability(game, strategies), conceded - secured, 1e-10)


def test_metrics_broadcast_along_a_trajectory():
    games = random(batch=5)
    path = br.run(games, br.ClosedLoop(), horizon=10)
    assert_close(metrics.energy(games[..., None], path.strategies, path.values), path.energy)
    with pytest.raises(ValueError, match="batch shapes do not match"):
        metrics.energy(games, path.strategies, path.values)


def test_play_of_an_illegal_action_is_refused():
    with pytest.raises(ValueError, match=r"state won, action 1: .* on an illegal action"):
        br.evaluate(br.games.big_match(), np.full((2, 3, 2), 0.5))


@pytest.mark.slow
def test_a_vmap_is_computed_in_a_batchs_tiles_and_keeps_its_derivatives():
    games = random(states=3, actions=3, batch=1000)
    strategies = br.ClosedLoop().init(games).strategies

    def tiles_and_slope(measure):
        def total(rewards):
            return measure(games.replace(rewards=rewards), strategies).sum()

        program = jax.jit(measure).lower(games, strategies).as_text()
        return set(re.findall(r"<3x3x3x\d{3}xf64>", program)), jax.grad(total)(games.rewards)

    direct, mapped = map(
        tiles_and_slope, (metrics.exploitability, jax.vmap(metrics.exploitability))
    )
    assert direct[0] == mapped[0] != set()
    assert_close(direct[1], mapped[1])
