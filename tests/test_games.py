import itertools

import numpy as np
import oracles
import pytest
from examples import STOCHASTIC_CASES, assert_close, random, stochastic_case
from scipy import stats

import jaxbr as br

RENAMED = {
    "kohlberg_3": "kohlberg",
    "ferguson_one_state": "ferguson",
    "latin_square_recursive": "latin_square",
    "inspection_5": "inspection",
    "filar_tolwinski_counterexample": "filar_tolwinski",
}
NAMED_CASES = {
    RENAMED.get(case, case): case for case in STOCHASTIC_CASES if case != "action_independent_chain"
}


def playable(game):
    return np.asarray(game.legal.rows)[..., None] & np.asarray(game.legal.columns)[..., None, :]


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


@pytest.mark.parametrize("name", br.games.NAMED)
def test_a_named_game_needs_no_arguments_and_names_its_actions(name, precision):
    game = br.games.NAMED[name]()
    assert br.games.NAMED[name] is getattr(br.games, name)
    assert (game.dtype, game.batch_shape) == (precision, ())
    for names, legal in zip((game.names.rows, game.names.columns), game.legal, strict=True):
        if isinstance(names[0], str):
            assert len(set(names)) == legal.shape[1]
        else:
            assert [len(set(own)) for own in names] == np.sum(np.asarray(legal), 1).tolist()


@pytest.mark.parametrize("name", NAMED_CASES)
def test_a_named_game_has_the_arrays_of_its_case(name):
    known, _ = stochastic_case(NAMED_CASES[name])
    games = br.games.NAMED[name](known.discount)
    np.testing.assert_equal(*([np.asarray(x) for x in game.legal] for game in (games, known)))
    assert_close((games.rewards, games.discount), (known.rewards, known.discount), 0)
    assert_close(*(np.asarray(game.transitions)[playable(known)] for game in (games, known)), 1e-15)
    default = {"ferguson": 0.8, "van_der_wal": 0.75}.get(name, 0.9)
    assert br.games.NAMED[name]().discount == default


@pytest.mark.slow
def test_the_small_games_have_their_closed_forms(precision):
    d = np.array([0.3, 0.5, 0.7, 0.75, 0.8, 0.9, 0.99])
    rest, root, g = 1 - d, np.sqrt(1 - d), br.games

    def positive_root(a, b, c):
        return (np.sqrt(b**2 + 4 * a * c) - b) / (2 * a)

    def inspection(days):
        value = 1 / sum(d**-k for k in range(days))
        return g.inspection(d, days=days), value, value

    def kohlberg(n):
        value = (1 - rest ** (1 / n)) / d
        return g.kohlberg(d, actions=n), value, value * rest ** ((n - 1) / n)

    # The game, the value of state 0, and the chance of its first row where that is documented.
    known = [
        (g.big_match(d), 1 / 2, rest / (2 - d)),
        (g.sqrt_absorbing(d), 1 / (1 + root), 1 / (1 + root)),
        (g.latin_square(d), 1 / (3 - d), 1 / 3),
        (g.bewley_kohlberg(d), root / (2 - root), 1 / (1 + root)),
        (g.parthasarathy_raghavan(d), rest * positive_root(d * (2 - d), 4 * rest, 3), None),
        (g.ferguson(d), np.where(d < 2 / 3, 1, rest * positive_root(d**2, 8 - 10 * d, 8)), None),
        (g.van_der_wal(d), np.clip(18 * rest / (3 - d), 1, 3), None),
        (g.filar_tolwinski(d), -rest / np.sqrt(2) - d / 2, 1),
        (g.single_controller(d), 35 / 29 + 805 * rest / (29 * (35 - 6 * d)), 3 / 7),
        *map(kohlberg, (1, 2, 5)),
        *map(inspection, (1, 2, 7)),
    ]
    solution = br.solve(g.stack(game for game, _, _ in known))
    solution.check()
    values, rows = np.asarray(solution.values), np.asarray(solution.strategies.row)
    tolerance = {"float64": 1e-10, "float32": 1e-3}[precision]
    for i, (_, value, first_row) in enumerate(known):
        assert_close(values[i, :, 0], value, tolerance)
        if first_row is not None:
            assert_close(rows[i, :, 0, 0], first_row, tolerance)


@pytest.mark.parametrize(("armies", "fields"), [((5, 5), 3), ((4, 2), 4), ((0, 3), 2), ((2, 1), 1)])
def test_blotto_pays_fields_won_minus_fields_lost(armies, fields):
    game = br.games.blotto(armies, fields)
    rows, columns = (
        [x for x in itertools.product(range(army + 1), repeat=fields) if sum(x) == army]
        for army in armies
    )
    assert [tuple(map(int, name.split("-"))) for name in game.names.rows] == rows
    assert [tuple(map(int, name.split("-"))) for name in game.names.columns] == columns
    assert game.rewards.tolist() == [
        [[sum((a > b) - (a < b) for a, b in zip(x, y, strict=True)) for y in columns] for x in rows]
    ]


@pytest.mark.slow
def test_blotto_has_the_value_of_its_linear_program(precision):
    games = [br.games.blotto(), br.games.blotto((6, 4)), br.games.blotto((3, 4), 4)]
    known = [oracles.matrix_value(np.asarray(game.rewards[0], float)) for game in games]
    solution = br.solve(br.games.stack(games))
    solution.check()
    assert np.sign(np.round(known, 9)).tolist() == [0, 1, -1]
    assert_close(solution.values[:, 0], np.array(known), 1e-9 if precision == "float64" else 1e-4)


def test_pursuit_follows_its_rules():
    game = br.games.pursuit([0.5, 0.9], size=(2, 3))[1]
    states, rows, columns = game.names.states, game.names.rows, game.names.columns
    assert (states[0], states[-1], len(states)) == ("P(0,0) E(1,2)", "finished", 31)
    assert list(itertools.compress(rows, game.legal.rows[0])) == ["S", "E", "stay"]
    assert list(itertools.compress(columns, game.legal.columns[0])) == ["N", "W"]

    def play(state, chase, flight):
        at = states.index(state), rows.index(chase), columns.index(flight)
        return game.rewards[at].item(), states[game.transitions.next_state[at].item()]

    assert play("P(0,0) E(0,2)", "E", "W") == (1, "finished")  # they meet
    assert play("P(0,0) E(0,1)", "E", "W") == (1, "finished")  # they swap
    assert play("P(0,0) E(0,1)", "stay", "W") == (1, "finished")
    assert play("P(0,0) E(0,1)", "E", "E") == (0, "P(0,1) E(0,2)")
    assert play("finished", "N", "N") == (0, "finished")


@pytest.mark.slow
def test_pursuit_has_the_values_found_by_hand_and_needs_mixing(precision):
    d, sizes = 0.9, [2, (1, 2), (1, 5), (6, 1), 4]
    games = [br.games.pursuit(d, size=size) for size in sizes]
    solution = br.solve(br.games.stack(games))
    solution.check()
    values = np.asarray(solution.values)
    tolerance = {"float64": 1e-10, "float32": 1e-5}[precision]
    # On 2×2 the pursuer guesses right half the time, and otherwise faces the same position.
    # In a corridor he walks to the far end, while the evader paces between the last two squares.
    known = (1 - d) * np.array([1 / (2 - d), 1, d**2, d**4])
    assert_close(values[:4, 0], known, tolerance)

    value = dict(zip(games[-1].names.states, values[-1], strict=True))
    table = np.zeros((4,) * 4)
    for at in np.ndindex(table.shape):
        table[at] = value.get("P({},{}) E({},{})".format(*at), 0)
    assert_close(table, table.transpose(1, 0, 3, 2), tolerance)
    assert_close(table, table[::-1, :, ::-1], tolerance)

    # An evader who could see the pursuer's move would never be caught, so only mixing earns.
    safe = playable(games[-1]) & (np.asarray(games[-1].rewards) == 0)
    assert (safe.any(-1) == np.asarray(games[-1].legal.rows)).all()
    assert values[-1, :-1].min() > 0.01


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kohlberg", {"actions": 0}, "actions must be a whole number, at least 1, not 0"),
        ("kohlberg", {"actions": 10**9}, "actions is 1,000,000,000, and the limit is 1,000"),
        ("inspection", {"days": 2.5}, "days must be a whole number"),
        ("inspection", {"days": 1001}, "days is 1,001, and the limit is 1,000"),
        ("blotto", {"soldiers": (3, -1)}, "soldiers must be a whole number, at least 0"),
        ("blotto", {"soldiers": (1, 2, 3)}, "soldiers must be one number or a pair"),
        ("blotto", {"soldiers": 10**30, "fields": 1}, "soldiers is .* the limit is 1,000"),
        ("blotto", {"fields": "3"}, "fields must be a whole number, at least 1, not '3'"),
        ("blotto", {"fields": 10**9}, "fields is .* the limit is 100"),
        ("blotto", {"soldiers": (1, 62)}, "2,016 allocations, and the limit is 2,000"),
        ("blotto", {"soldiers": 1000, "fields": 100}, "allocations, and the limit is 2,000"),
        ("pursuit", {"size": 1}, "from 2 to 400 squares, but a 1×1 grid has 1"),
        ("pursuit", {"size": (-2, -2)}, "size must be a whole number"),
        ("pursuit", {"size": np.int32(2**16)}, "from 2 to 400 squares"),
    ],
)
def test_a_bad_size_is_refused_with_its_cause(name, options, message):
    with pytest.raises(ValueError, match=message):
        br.games.NAMED[name](**options)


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
