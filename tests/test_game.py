from fractions import Fraction

import jax
import numpy as np
import pytest
from examples import assert_close, random

import jaxbr as br


def fields(**changes):
    """Two games of three states and 2×4 actions, with single entries or whole fields changed."""
    parts = {
        "rewards": np.zeros((2, 3, 2, 4)),
        "transitions": np.full((2, 3, 2, 4, 3), 1 / 3),
        "discount": np.array([0.5, 0.9]),
    }
    for name, change in changes.items():
        if isinstance(change, dict):
            for index, number in change.items():
                parts[name][index] = number
        else:
            parts[name] = change
    return parts


def sparse(successor):
    next_state = np.zeros((2, 3, 2, 4, 1), type(successor))
    next_state[1, 2, 0, 3] = successor
    return br.Sparse(next_state, np.ones(next_state.shape))


AT, HERE = (1, 2, 0, 3), r"game 1, state 2, actions \(0, 3\): "


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": {AT: np.nan}}, HERE + "the reward is nan"),
        ({"rewards": {AT: -np.inf}}, HERE + "the reward is -inf"),
        ({"transitions": {AT: [np.nan, 0, 1]}}, HERE + "a transition probability is nan"),
        ({"transitions": {AT: [1.5, -0.5, 0]}}, HERE + "a transition probability is negative"),
        ({"transitions": {AT: 0.333}}, HERE + "the transition probabilities sum to 0.999"),
        ({"transitions": {AT: 0}}, HERE + "the transition probabilities sum to 0,"),
        ({"transitions": sparse(3)}, HERE + "the successor 3 is out of range"),
        ({"transitions": sparse(-1)}, HERE + "the successor -1 is out of range"),
        ({"transitions": sparse(2**32)}, HERE + "the successor .* is out of range"),
        ({"transitions": sparse(1.5)}, "next_state must hold integers"),
        ({"discount": {1: 1}}, r"game 1: the discount is 1, outside \[0, 1\)"),
        ({"discount": -0.1}, "the discount is -0.1"),
        ({"discount": np.nan}, "the discount is nan"),
        ({"discount": [0.1, 0.2, 0.3]}, r"batch shapes do not match: .*discount \(3,\)"),
        ({"transitions": np.ones((2, 3, 2, 4, 1))}, r"needs \(..., 3, 2, 4, 3\)"),
        ({"rewards": np.zeros((2, 4))}, r"rewards has shape \(2, 4\)"),
        ({"rewards": [[[1, 2], [3]]]}, "rewards must be a rectangular array"),
        ({"rewards": [[["a"]]]}, "rewards must hold real numbers"),
        ({"rewards": [[[1j]]]}, "rewards must hold real numbers"),
        ({"legal": (np.ones((3, 4)), np.ones((3, 2)))}, r"legal rows has shape \(3, 4\)"),
        ({"legal": (np.full((3, 2), 0.5), np.ones((3, 4)))}, "legal must hold booleans"),
        ({"legal": (np.eye(3, 2), np.ones((3, 4)))}, "state 2: the row player has no legal action"),
        ({"names": br.Names(states=["a"])}, "names of states must be a list of 3"),
        (
            {"rewards": {AT: np.nan}, "names": br.Names(list("xyz"), ["up", "down"])},
            r"game 1, state z, actions \(up, 3\)",
        ),
    ],
)
def test_bad_input_is_refused_with_its_place(changes, message, precision):
    with pytest.raises(ValueError, match=message):
        br.Game.from_arrays(**fields(**changes))


def test_what_is_concrete_is_checked_even_under_a_trace():
    with pytest.raises(ValueError, match="the discount is 2"):
        jax.jit(lambda r: br.Game.from_arrays(r, np.ones((1, 2, 2, 1)), 2))(np.zeros((1, 2, 2)))
    with pytest.raises(ValueError, match="transitions has shape"):
        jax.jit(lambda p: br.Game.from_arrays(np.zeros((1, 2, 2)), p, 0))(np.ones((1, 2, 2, 2)))


def test_replace_checks_and_broadcasts():
    games = random(batch=2)
    assert games.replace(discount=0.5).discount.tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="discount"):
        games.replace(discount=1)


def test_rounded_rows_are_accepted_and_made_exact():
    game = br.Game.from_arrays(**fields(transitions={AT: 0.333333}))
    assert_close(game.transitions, 1 / 3, 1e-15)


@pytest.mark.parametrize("convert", [list, np.int8, jax.numpy.asarray, np.vectorize(Fraction)])
def test_integers_lists_and_fractions_are_accepted(convert, precision):
    game = br.Game.from_matrix(convert([[127, -128], [-128, 127]]))
    assert game.dtype == precision
    assert_close(br.solve(game).values, -0.5, 1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rewards": {1: 1e6, AT: 1e6 + 0.001}}, "game 1: the rewards span only 0.001"),
        ({"rewards": {AT: 1e-50}}, "game 1: the rewards span only 1e-50"),
        ({"rewards": {AT: 1e50}}, HERE + r"the reward 1e\+50 overflows"),
        ({"discount": 1 - 1e-9}, "the discount 0.999999999 is too close to 1"),
    ],
)
def test_float32_refuses_what_it_would_change(changes, cause, float32):
    with pytest.raises(ValueError, match=cause + ".*jax_enable_x64"):
        br.Game.from_arrays(**fields(**changes))


def test_a_batch_indexes_like_an_array_and_keeps_its_names():
    games = br.games.big_match(np.linspace(0, 0.5, 6).reshape(2, 3))
    assert games[1, 2].discount == 0.5
    assert games[:, None].batch_shape == (2, 1, 3)
    assert [game.names.state(1) for game in games] == ["won", "won"]
    with pytest.raises(IndexError):
        games[2]


def test_names_may_come_as_an_array():
    names = br.Names(states=np.arange(2), rows=np.array([["a", "b"], ["c", "d"]]))
    assert (names.state(1), names.row(1, 0)) == ("1", "c")
