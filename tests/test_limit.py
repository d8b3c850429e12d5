from fractions import Fraction
from itertools import product

import jax
import numpy as np
import pytest
from examples import STOCHASTIC_CASES, assert_close, masked, random, spoiled, stochastic_case

import jaxbr as br

KNOWN = [name for name, case in STOCHASTIC_CASES.items() if "asymptotic_value" in case]


def limits(games):
    """Values and errors, by game. Small games are padded to one shape, which compiles once."""
    padding = br.Game.from_arrays(np.zeros((12, 6, 6)), np.full((12, 6, 6, 12), 1 / 12), 0)
    batch = br.games.stack([*games, *[padding] * (16 - len(games))])
    limit = br.asymptotic_value(batch)
    return (np.asarray(x, float)[: len(games)] for x in (limit.values, limit.error))


def absorbing(stage, stop, win):
    """State 0 pays `stage`, and with chance `stop` ends at 1 with chance `win`, or else at 0."""
    stage, stop, win = np.broadcast_arrays(*map(np.atleast_2d, (stage, stop, win)))
    rewards = np.stack([stage, np.ones(stage.shape), np.zeros(stage.shape)], -3)
    moves = np.zeros((*rewards.shape, 3))
    moves[..., 0, :, :, :] = np.stack([1 - stop, stop * win, stop * (1 - win)], -1)
    moves[..., 1, :, :, 1] = moves[..., 2, :, :, 2] = 1
    return br.Game.from_arrays(rewards, moves, 0.5)


def kohlberg(n):
    return absorbing(np.eye(n), np.triu(np.ones((n, n))), np.eye(n))


def chain(rewards, moves):
    return br.Game.from_arrays(np.array(rewards, float)[:, None, None], moves[:, None, None], 0.5)


def assert_covered(values, error, truth, most=np.inf):
    assert (abs(np.asarray(values, float) - truth) <= np.asarray(error)).all()
    assert np.max(error) <= most


def test_known_limits_lie_within_a_small_error(precision):
    games = [stochastic_case(name, 0.5)[0] for name in KNOWN]
    for name, values, error in zip(KNOWN, *limits(games), strict=True):
        truth = STOCHASTIC_CASES[name]["asymptotic_value"]
        most = {"float64": 2e-6, "float32": 0.15}[precision]
        assert_covered(values[: len(truth)], error[: len(truth)], truth, most)


def test_high_roots_are_extrapolated_and_absorbing_states_are_exact(precision):
    values, error = limits([kohlberg(n) for n in range(2, 7)])
    assert_covered(values[:, 0], error[:, 0], 1, {"float64": 2e-5, "float32": 0.4}[precision])
    assert_covered(values[:, 1:3], error[:, 1:3], [1, 0], 32 * np.finfo(precision).eps)


@pytest.mark.slow
def test_a_leak_is_followed_or_else_shows_in_the_error(precision):
    leaks = 10.0 ** -np.array([3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 20])
    values, error = limits([absorbing(0, leak, 1) for leak in leaks])
    assert_covered(values[:, 0], error[:, 0], 1)
    assert error[0, 0] < {"float64": 1e-5, "float32": 0.1}[precision]


def test_a_run_of_unlikely_moves_counts_as_a_leak(precision):
    def climb(chance):
        moves = chance * np.eye(12, k=1)
        moves[:-1, 0], moves[-1, -1] = 1 - chance, 1
        return chain(np.arange(12) == 11, moves)

    assert_covered(*limits([climb(chance) for chance in (0.5, 0.2, 0.1, 0.05, 0.02, 0.01)]), 1)


def test_a_run_of_unlikely_moves_counts_even_beside_a_likely_way(precision):
    # Ten successes in a row win. A bad gamble is a likelier way to the same state.
    def climb(chance):
        moves = np.zeros((12, 2, 1, 12))
        moves[:10, 0, 0] = chance * np.eye(10, 12, 1) + (1 - chance) * np.eye(12)[0]
        moves[:10, 1, 0, 10:], moves[10, ..., 10], moves[11, ..., 11] = 0.5, 1, 1
        rewards = np.zeros((12, 2, 1))
        rewards[10], rewards[11] = 1, -1.5
        return br.Game.from_arrays(rewards, moves, 0.5)

    values, error = limits(
        [climb(chance) for chance in (0.3, 0.2, 0.1, 0.07, 0.05, 0.045, 0.02, 0.01)]
    )
    assert_covered(values[:, 0], error[:, 0], 1)


def test_two_slips_count_as_a_leak_even_beside_a_likely_way(precision):
    # Waiting wins through two slips in a row. The second row gambles at once, and wins half.
    moves = np.zeros((4, 2, 1, 4))
    moves[0, 0, 0], moves[1, 0, 0] = [1 - 1e-9, 1e-9, 0, 0], [1 - 1e-9, 0, 1e-9, 0]
    moves[:2, 1, 0], moves[2, ..., 2], moves[3, ..., 3] = [0, 0, 0.5, 0.5], 1, 1
    values, error = limits([br.Game.from_arrays(moves[..., 2] == 1, moves, 0.5)])
    assert_covered(values[0, :4], error[0, :4], [1, 1, 1, 0])


@pytest.mark.slow
def test_a_near_tie_that_bends_the_value_late_shows_in_the_error():
    # The column player may end Kohlberg's game at once for a little less than its limit of 1.
    gaps = 10.0 ** -np.arange(1, 9, 0.5)
    stop = [[1, 1, 1], [0, 1, 1]]
    games = []
    for gap in gaps:
        game = absorbing([[1, 0, 0], [0, 1, 0]], stop, [[1, 0, 0], [0, 1, 0]])
        rewards = np.concatenate([game.rewards, np.full((1, 2, 3), 1 - gap)])
        moves = np.pad(game.transitions, [(0, 1), (0, 0), (0, 0), (0, 1)])
        moves[3] = moves[0, :, 2] = np.eye(4)[3]
        games.append(br.Game.from_arrays(rewards, moves, 0.5))
    values, error = limits(games)
    assert_covered(values[:, 0], error[:, 0], 1 - gaps, 1e-3)


def test_the_limit_and_its_error_follow_the_scale_of_the_rewards(precision):
    game = kohlberg(2)
    scale, offset = np.array([(1, 0), (1e-20, 0), (1e30, 0), (1, 1e4), (64, -1e6), (0, 7)]).T
    values, error = limits(
        [game.replace(rewards=a * game.rewards + b) for a, b in zip(scale, offset, strict=True)]
    )
    assert_covered(values[:, 0], error[:, 0], scale + offset)
    assert (
        error[:, 0] <= 2 * scale * error[0, 0] + 4 * np.finfo(precision).eps * abs(offset)
    ).all()


def test_deterministic_games_agree_with_enumeration():
    rng = np.random.default_rng(0)
    rewards, successor = rng.random((200, 4, 2)), rng.integers(4, size=(200, 4, 2))
    # The row player moves in the first two states, and the column player in the others.
    games, payoffs = np.arange(200)[:, None], []
    for choice in map(np.array, product(range(2), repeat=4)):
        state, seen = np.arange(4), []
        for _ in range(4 + 12):  # every cycle is entered in 4 stages, and its length divides 12
            seen.append(rewards[games, state, choice[state]])
            state = successor[games, state, choice[state]]
        payoffs.append(np.mean(seen[4:], 0))
    truth = np.reshape(payoffs, (4, 4, 200, 4)).min(1).max(0)

    action = np.array([[[0, 0], [1, 1]]] * 2 + [[[0, 1], [0, 1]]] * 2)
    index = np.s_[:, np.arange(4)[:, None, None], action]
    moves = br.Sparse(successor[index][..., None], np.ones((4, 2, 2, 1)))
    limit = br.asymptotic_value(br.Game.from_arrays(rewards[index], moves, 0.5))
    assert_covered(limit.values, limit.error, truth, 1e-6)


def test_absorbing_games_agree_with_exact_arithmetic():
    rng = np.random.default_rng(0)
    stage, stop, win = rng.integers(9, size=(3, 100, 2, 2)) / 8
    stop *= rng.random(stop.shape) < 0.6
    limit = br.asymptotic_value(absorbing(stage, stop, win))
    exact, rate = np.vectorize(Fraction), Fraction(1, 10**60)

    def excess(k, u):
        """T(u) − u, which falls through zero at the value."""
        m = rate * (exact(stage[k]) - u) + (1 - rate) * exact(stop[k]) * (exact(win[k]) - u)
        (a, b), (c, d) = m
        pure = m.min(1).max()
        return pure if pure == m.max(0).min() else (a * d - b * c) / (a + d - b - c)

    values, error = (exact(np.asarray(x, float)[:, 0]) for x in (limit.values, limit.error))
    for k in range(100):
        assert excess(k, values[k] - error[k]) >= 0 >= excess(k, values[k] + error[k])
    assert np.median(limit.error[:, 0]) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(("states", "most"), [(100, 1e-7), (200, 1e-2)])
def test_long_cycles_end_at_their_mean(states, most):
    rewards = np.random.default_rng(0).random((states, 1, 1))
    successor = np.roll(np.arange(states), -1).reshape(-1, 1, 1, 1)
    moves = br.Sparse(successor, np.ones(successor.shape))
    limit = br.asymptotic_value(br.Game.from_arrays(rewards, moves, 0.5))
    assert_covered(limit.values, limit.error, rewards.mean(), most)


@pytest.mark.slow
def test_masks_discounts_and_invalid_games_leave_the_rest_alone(compilations):
    games = masked(random(batch=3))
    limit = br.asymptotic_value(games)
    assert_close(limit.values, br.solve(games.replace(discount=1 - 1e-6)).values, 1e-5)

    legal = np.asarray(games.legal.rows)[..., None] & np.asarray(games.legal.columns)[..., None, :]
    other = games.replace(rewards=np.where(legal, games.rewards, 0), discount=0.1)
    compilations.clear()
    assert_close(br.asymptotic_value(other), limit, 0)
    assert not compilations

    broken = br.asymptotic_value(spoiled(games, 1))
    assert np.isnan([broken.values[1], broken.error[1]]).all()
    assert_close(*jax.tree.map(lambda x: x[::2], (broken, limit)))


def test_jit_and_vmap_work_and_the_derivative_is_nan():
    def first(game, rewards):
        return br.asymptotic_value(br.Game(**vars(game) | {"rewards": rewards})).values[0]

    games = br.games.big_match([0.5, 0.9])
    values, slope = jax.jit(jax.vmap(jax.value_and_grad(first, 1)))(games, games.rewards)
    assert_close(values, np.full(2, 0.5), 1e-9)
    assert np.isnan(slope).all()


def test_names_are_kept_and_other_arguments_are_refused():
    game = br.games.matching_pennies()
    limit = br.asymptotic_value(game)
    assert limit.names == game.names
    assert_covered(limit.values, limit.error, 0, 1e-14)
    with pytest.raises(TypeError, match="game"):
        br.asymptotic_value(game.rewards)
