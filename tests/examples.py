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
