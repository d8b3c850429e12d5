from functools import cache

import numpy as np
import oracles
import pytest
from examples import assert_close

import jaxbr as br

pyspiel = pytest.importorskip("pyspiel")


def tree_value(state, discount, moves):
    """The discounted value of the next moves, by recursion over OpenSpiel's own states."""
    states = {}

    def worth(state, earned, moves):
        if state.is_chance_node():
            return sum(p * worth(state.child(a), earned, moves) for a, p in state.chance_outcomes())
        states.setdefault(str(state), state)
        later = 0 if state.is_terminal() or not moves else value(str(state), moves)
        return state.returns()[0] - earned + discount * later

    @cache
    def value(name, moves):
        state = states[name]

        def cell(*actions):
            after = state.clone()
            after.apply_actions(actions)
            return worth(after, state.returns()[0], moves - 1)

        payoffs = [[cell(a, b) for b in state.legal_actions(1)] for a in state.legal_actions(0)]
        return oracles.matrix_value(np.array(payoffs))

    return worth(state, state.returns()[0], moves) / discount


def test_soccer_has_the_published_values():
    game = br.from_openspiel(pyspiel.load_game("markov_soccer"), discount=0.9)
    assert game.num_states == 1444 + 1
    assert_close(br.solve(game).values[:2], np.array([-0.021848444, 0.021848444]), 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "states", "opening"),
    [
        ("oshi_zumo(coins=10,size=2,min_bid=1)", 290, [[0, 0], [1, 4]]),
        ("goofspiel(num_cards=4)", 3028, [[0], [0, 3], [0]]),
    ],
)
def test_a_finite_game_has_the_value_of_its_tree(name, states, opening):
    game, state = br.from_openspiel(name, discount=0.9), pyspiel.load_game(name).new_initial_state()
    for move in opening:
        if state.is_chance_node():
            state.apply_action(state.legal_actions()[0])
        else:
            state.apply_actions([state.legal_actions(p)[a] for p, a in enumerate(move)])
    index = game.names.states.index(" / ".join(map(str.strip, str(state).splitlines())))
    known = tree_value(state, 0.9, 10)
    assert (game.num_states, abs(known) > 0.01) == (states + 1, True)
    assert_close(br.solve(game).values[index] / (1 - 0.9), known, 1e-9)


@pytest.mark.slow
def test_laser_tag_pays_for_each_tag_and_never_ends():
    tag = pyspiel.load_game("laser_tag", {"zero_sum": True, "grid": "S.S"})
    game, state = br.from_openspiel(tag, discount=0.05), tag.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    for move in [0, 6], [0], [6, 6], [0]:  # A turns left, so that it may face B
        state.apply_actions(move) if move[1:] else state.apply_action(*move)
    assert game.num_states == 3 * 2 * 4 * 4
    values = br.solve(game).values / (1 - 0.05)
    index = game.names.states.index(" / ".join(str(state).splitlines()))
    assert abs(values).max() > 0.9
    assert_close(values[index], tree_value(state, 0.05, 4), 0.05**4 / (1 - 0.05))


def test_taking_turns_is_a_game_in_which_one_player_waits():
    # The first player wins 1;2 by evening the piles, on the third move.
    game = br.from_openspiel("nim(pile_sizes=1;2,is_misere=false)", discount=0.5)
    assert game.names.column(0, 0) == "wait"
    assert_close(br.solve(game).values[0] / (1 - 0.5), 0.5**2)


def test_a_key_can_count_the_moves_of_a_game_with_a_time_limit():
    def key(state):
        return str(state), state.move_number()

    game = br.from_openspiel("oshi_zumo(coins=1,horizon=3)", discount=0.9, key=key)
    assert game.num_states == 1 + 3 + 3 + 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("laser_tag", {}, "is not zero-sum: load it with zero_sum=true"),
        ("kuhn_poker", {}, "has hidden information"),
        ("laser_tag(zero_sum=true,fully_obs=false)", {}, "has hidden information"),
        ("goofspiel(players=3)", {}, "has 3 players"),
        ("goofspiel", {"max_states": 1000}, "more than 1,000 states"),
        ("oshi_zumo(coins=5,horizon=20)", {}, "ends within 20 moves, but the key hides"),
        ("markov_soccer", {"key": lambda state: str(state).lower()}, "behave differently"),
        ("socker", {}, "OpenSpiel cannot load 'socker'"),
    ],
)
def test_an_unsuitable_game_or_key_is_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        br.from_openspiel(name, discount=0.9, **options)
