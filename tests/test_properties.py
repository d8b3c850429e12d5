"""What holds for every game, on seeded batches. They share one shape, since compiling dominates."""

from typing import NamedTuple

import jax
import numpy as np
import pytest
from examples import assert_close, masked, random_strategies

import jaxbr as br

COUNT, STATES, ROWS, COLUMNS = SHAPE = 64, 3, 4, 4


class Point(NamedTuple):
    """Games, with values and strategies: where a dynamic starts, or where a call ends."""

    rewards: np.ndarray
    transitions: np.ndarray
    discount: np.ndarray
    legal: tuple
    values: np.ndarray
    strategies: tuple

    @property
    def game(self):
        return br.Game.from_arrays(*self[:3], legal=self.legal)

    @property
    def size(self):
        """The range of the legal rewards, by game."""
        legal = self.legal[0][..., None] & self.legal[1][..., None, :]
        return np.ma.array(self.rewards, mask=~legal).reshape(len(legal), -1).ptp(1).data


def drawn(shape=SHAPE, ties=False):
    """Games in which some actions are illegal, and some moves impossible."""
    rng, (count, states, *_) = np.random.default_rng(0), shape
    rewards = rng.integers(-1, 2, shape) if ties else rng.uniform(-1, 1, shape)
    chances = rng.exponential(size=(*shape, states))
    chances *= chances >= (1 if ties else 0.3) * chances.max(-1, keepdims=True)
    discount = rng.choice([0, 0.5, 0.9, 0.99], count)
    game = masked(br.Game.from_arrays(rewards, chances / chances.sum(-1)[..., None], discount))
    start = rng.uniform(-1, 1, (count, states)), random_strategies(game)
    return Point(*jax.device_get((game.rewards, game.transitions, discount, game.legal, *start)))


def ended(point, values, strategies):
    values, strategies = jax.device_get((values, strategies))
    return point._replace(values=values, strategies=strategies)


def solve(point, response=br.Hard()):
    solution = br.solve(point.game, response=response)
    return ended(point, solution.values, solution.strategies)


def solve_logit(point):
    return solve(point, br.Logit(point.size / 10))


def run(point, dynamics, horizon, integrator=None):
    start = br.State(br.Strategies(*point.strategies), point.values)
    path = br.run(point.game, dynamics, horizon=horizon, integrator=integrator, start=start)
    return ended(point, path.final.values, path.final.strategies)


def closed_loop(point):
    return run(point, br.ClosedLoop(), 20)


def open_loop(point):
    return run(point, br.OpenLoop(), 1, br.Explicit(0.02))


def affine(point, scale=1, offset=0):
    return point._replace(
        rewards=(point.rewards.T * scale + offset).T, values=(point.values.T * scale + offset).T
    )


def scaled(point):
    return affine(point, scale=np.logspace(-30, 30, COUNT))


def shifted(point):
    return affine(point, offset=np.linspace(-100, 100, COUNT))


def permuted(point):
    s, a, b = [2, 0, 1], [1, 3, 0, 2], [3, 2, 0, 1]
    cells = np.s_[:, *np.ix_(s, a, b)]

    def each(pair):
        return pair[0][:, s][..., a], pair[1][:, s][..., b]

    game = point.rewards[cells], point.transitions[cells][..., s], point.discount, each(point.legal)
    return Point(*game, point.values[:, s], each(point.strategies))


def swapped(point):
    rewards, transitions = (x.swapaxes(2, 3) for x in (-point.rewards, point.transitions))
    game = rewards, transitions, point.discount, point.legal[::-1]
    return Point(*game, -point.values, point.strategies[::-1])


def padded(point):
    """With one more state, which nothing leads to, and one more action each, which is illegal."""

    def pad(x, **how):
        actions = np.pad(x, [(0, 0)] * 2 + [(0, 1)] * (x.ndim - 2), **how)
        return np.concatenate([actions, actions[:, -1:]], 1)

    game = pad(point.rewards, constant_values=1e9), pad(point.transitions), point.discount
    return Point(*game, *jax.tree.map(pad, point[3:]))


def assert_same(actual, desired):
    assert_close((actual.values - desired.values).T / desired.size, 0, 1e-10)
    assert_close(actual.strategies, desired.strategies, 1e-8)


@pytest.mark.parametrize("change", [scaled, shifted, permuted, swapped])
@pytest.mark.parametrize("call", [solve, solve_logit, closed_loop, open_loop])
def test_the_same_game_in_other_terms_has_the_same_answer(call, change):
    assert_same(call(change(drawn())), change(call(drawn())))


@pytest.mark.parametrize("change", [scaled, shifted, permuted, swapped])
def test_so_do_the_values_of_games_full_of_ties(change):
    point = drawn(ties=True)
    actual, desired = solve(change(point)), change(solve(point))
    assert_close((actual.values - desired.values).T / desired.size, 0, 1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("call", [solve, closed_loop])
def test_padding_changes_nothing(call):
    point = drawn((COUNT, STATES - 1, ROWS - 1, COLUMNS - 1))
    assert_same(call(padded(point)), padded(call(point)))


@pytest.mark.parametrize("call", [solve, closed_loop, open_loop])
def test_a_duplicated_action_shares_its_originals_probability(call):
    single = padded(drawn((COUNT, STATES - 1, ROWS - 1, COLUMNS - 1)))
    copy = [0, 1, 2, 0]
    double = single._replace(
        rewards=single.rewards[:, :, copy][..., copy],
        transitions=single.transitions[:, :, copy][:, :, :, copy],
        legal=[x[..., copy] for x in single.legal],
        strategies=[x[..., copy] * [0.25, 1, 1, 0.75] for x in single.strategies],
    )
    result = call(double)
    merged = [x @ np.eye(4)[copy] for x in result.strategies]
    assert_same(result._replace(strategies=merged), call(single))


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("call", [solve, solve_logit, closed_loop, open_loop])
def test_strategies_stay_distributions_on_the_legal_actions(call, ties):
    point = call(scaled(drawn(ties=ties)))
    for x, legal in zip(point.strategies, point.legal, strict=True):
        assert x.min() >= 0
        assert not x[~legal].any()
        assert_close(x.sum(-1), 1, 1e-14)


@pytest.mark.parametrize("field", ["rewards", "transitions", "discount"])
@pytest.mark.parametrize("call", ["solve", "run", "play"])
def test_one_nan_flags_its_game_and_changes_no_bit_of_another(call, field):
    def outcome(games):
        if call == "solve":
            result = br.solve(games)
            return result.converged, jax.device_get(result)
        if call == "run":
            start = br.State(br.Strategies(*point.strategies), point.values)
            result = br.run(games, br.ClosedLoop(), horizon=20, start=start)
        else:
            pair = (br.learners.FictitiousPlay(),) * 2
            result = br.play(games, pair, steps=20, key=jax.random.key(0), samples=2)
        return result.ok, jax.device_get(result)

    point, broken = drawn(), 37
    numbers = np.array(getattr(point, field))
    numbers.reshape(COUNT, -1)[broken, -1] = np.nan
    # Unchecked, as it would be under a trace.
    ok, result = outcome(br.Game(**vars(point.game) | {field: jax.device_put(numbers)}))
    assert np.flatnonzero(~np.asarray(ok)).tolist() == [broken]
    assert np.isnan(result.values[broken]).all()
    for x, y in zip(*map(jax.tree.leaves, (result, outcome(point.game)[1])), strict=True):
        assert np.delete(x, broken, 0).tobytes() == np.delete(y, broken, 0).tobytes()


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".xlsx", ".nfg"])
def test_save_then_load_keeps_every_bit_at_any_scale(suffix, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / f"game{suffix}"
    for _ in range(12):
        states = 1 if suffix == ".nfg" else rng.integers(1, 4)
        shape = states, *rng.integers(1, 5, 2)
        rewards = rng.normal(size=shape) * 10 ** rng.uniform(-30, 30, shape)
        chances = rng.dirichlet(np.full(states, 0.2), shape)
        chances /= chances.sum(-1, keepdims=True)
        game = br.Game.from_arrays(rewards, chances, rng.random() if states > 1 else 0)
        br.save(game, path)
        loaded = br.load(path).to_dense()
        assert_close(jax.tree.leaves(loaded), jax.tree.leaves(game), 0)
