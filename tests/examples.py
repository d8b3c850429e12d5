"""Games for the tests."""

import json
from pathlib import Path

import jax
import numpy as np

import jaxbr as br


def _cases(name):
    cases = json.loads((Path(__file__).parent / "cases" / name).read_text())
    return {case["name"]: case for case in cases}


MATRIX_CASES = _cases("matrix_games.json")
STOCHASTIC_CASES = _cases("stochastic_games.json")


def stochastic_case(name, discount=None):
    """The case as a batch over its discounts, with the known values."""
    case = STOCHASTIC_CASES[name]
    rewards, counts = np.array(case["rewards"]), np.array(case["n_actions"])
    legal = [np.arange(rewards.shape[1 + player]) < counts[:, [player]] for player in (0, 1)]
    discount = [known["discount"] for known in case["cases"]] if discount is None else discount
    game = br.Game.from_arrays(rewards, case["transitions"], discount, legal=legal)
    return game, np.array([known["value"] for known in case["cases"]])


def random(seed=0, states=4, actions=3, discount=0.9, **options):
    return br.games.random(
        jax.random.key(seed), states=states, actions=actions, discount=discount, **options
    )


def random_strategies(game, seed=0):
    rng = np.random.default_rng(seed)
    weights = (rng.exponential(size=legal.shape) * np.asarray(legal) for legal in game.legal)
    return br.Strategies(*(x / x.sum(-1, keepdims=True) for x in weights))


def masked(game, seed=0):
    """The game with some actions made illegal, and given payoffs that would tempt."""
    rng = np.random.default_rng(seed)
    draws = (rng.random(legal.shape) for legal in game.legal)
    rows, columns = ((x > 0.3) | (x == x.max(-1, keepdims=True)) for x in draws)
    rewards = np.where(rows[..., None], np.where(columns[..., None, :], game.rewards, -1e9), 1e9)
    return game.replace(rewards=rewards, legal=(rows, columns))


def spoiled(games, index):
    """The batch with NaN rewards in one game, as a traced computation might make it."""
    return br.Game(**vars(games) | {"rewards": games.rewards.at[index, 1, 1, 1].set(np.nan)})


def assert_close(actual, desired, tolerance=1e-12):
    """Every leaf agrees, and none is NaN."""
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(desired), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance, equal_nan=False)


def central_difference(function, step=1e-6):
    """The derivative at 0, leaf by leaf."""
    return jax.tree.map(lambda a, b: (a - b) / (2 * step), function(step), function(-step))


def assert_relatively_close(actual, desired, tolerance=1e-5):
    """Each leaf agrees to this share of its largest entry, which is not zero."""
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(desired), strict=True):
        assert np.abs(b).max() > 1e-6
        assert_close(a, b, tolerance * np.abs(b).max())


def moved(game, by):
    """The game with its rewards, transitions and discount moved `by[i]` in fixed directions."""
    rng, sparse = np.random.default_rng(0), isinstance(game.transitions, br.Sparse)
    chance = game.transitions.probability if sparse else game.transitions
    chance = chance * (1 + by[1] * rng.normal(size=chance.shape))
    chance /= chance.sum(-1, keepdims=True)
    return game.replace(
        rewards=game.rewards + by[0] * rng.normal(size=game.rewards.shape),
        transitions=game.transitions._replace(probability=chance) if sparse else chance,
        discount=game.discount + by[2],
    )


def assert_derivatives(function, count, modes=("forward", "reverse")):
    """Both modes match central differences in each of `count` parameters, for each result."""

    def numbers(by):
        rng = np.random.default_rng(1)
        return [(x * rng.normal(size=x.shape)).sum() for x in jax.tree.leaves(function(by))]

    compiled, origin = jax.jit(numbers), np.zeros(count)
    expected = np.array([central_difference(lambda h, e=e: compiled(h * e)) for e in np.eye(count)])
    assert abs(expected).max(0).min() > 1e-6  # every result moves,
    assert abs(expected).max(1).min() > 1e-6  # and every parameter moves one
    for mode in modes:
        differentiate = jax.jacfwd if mode == "forward" else jax.jacrev
        slopes = jax.jit(differentiate(lambda by: jax.numpy.stack(numbers(by))))(origin)
        np.testing.assert_allclose(slopes.T, expected, rtol=1e-5, atol=1e-8, equal_nan=False)
