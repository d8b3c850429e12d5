import numpy as np
import pytest
from examples import assert_close, random
from scipy import stats

import jaxbr as br


def test_random_games_follow_their_laws():
    games = random(states=4, actions=(2, 3), batch=500)
    assert games.transitions.shape == (500, 4, 2, 3, 4)
    assert stats.kstest(games.rewards.ravel(), stats.uniform(-1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(games.transitions[..., 0].ravel(), stats.beta(1, 3).cdf).pvalue > 1e-3


def test_random_games_can_be_sparse_and_tied():
    game = random(states=50, successors=3, integers=2)
    assert game.transitions.next_state.shape == (50, 3, 3, 3)
    assert np.unique(game.transitions.next_state).tolist() == list(range(50))
    assert np.unique(game.rewards).tolist() == [-2, -1, 0, 1, 2]


@pytest.mark.parametrize(
    "option", [{"states": 0}, {"actions": (2, 1.5)}, {"batch": -1}, {"successors": 0}]
)
def test_a_size_must_be_a_positive_whole_number(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be a whole number"):
        random(**option)


@pytest.mark.parametrize("build", [br.games.matching_pennies, br.games.rock_paper_scissors])
def test_the_symmetric_games_are_fair_and_evenly_mixed(build):
    game = build()
    solution = br.solve(game)
    assert_close(solution.values, 0)
    assert_close(np.array(solution.strategies), 1 / game.num_actions[0])


def test_the_big_match_has_its_closed_form():
    discount = np.array([0.5, 0.9, 0.999])
    solution = br.solve(br.games.big_match(discount))
    assert_close(solution.values, np.tile([0.5, 1, 0], (3, 1)))
    assert_close(solution.strategies.row[:, 0, 0], (1 - discount) / (2 - discount))


def test_soccer_is_the_same_game_from_the_other_end():
    game = br.games.soccer()
    value = dict(zip(game.names.states, br.solve(game).values.tolist(), strict=True))
    assert len(value) == 761
    assert value["A*(1,0) B(3,3)"] == pytest.approx(0.1)
    assert value["A(2,3) B*(1,1)"] == pytest.approx(-value["A*(2,3) B(1,1)"])


def test_stacking_keeps_only_names_that_fit_every_game():
    matches = [br.games.big_match(0.5), br.games.big_match(0.9)]
    assert br.games.stack(matches).names == matches[0].names
    assert br.games.stack([*matches, br.games.matching_pennies()]).names is None
