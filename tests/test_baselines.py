"""The benchmarks' rivals compute what jaxbr does."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from examples import assert_close, random

import jaxbr as br

pytestmark = pytest.mark.slow


@pytest.fixture
def baselines(monkeypatch):
    pytest.importorskip("quantecon")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "experiments" / "benchmarks")
    return importlib.import_module("baselines")


@pytest.fixture
def games():
    return random(states=3, actions=(2, 3), batch=4)


def test_explicit_steps(baselines, games):
    path = br.run(games, br.ClosedLoop(), horizon=3, integrator=br.Explicit(0.05), samples=4)
    loop = baselines.explicit_closed_loop(games, path.times, 0.05, lanes=2)
    assert_close(loop(), path.values, 1e-12)
    plain = importlib.import_module("baseline_scan").plain_closed_loop(games, 3, 0.05)
    assert_close(plain, path.final.values, 1e-12)


def test_implicit_steps(baselines, games):
    path = br.run(games, br.ClosedLoop(), horizon=1e3)
    loop = baselines.implicit_closed_loop(games, path.times, br.Implicit().step, saddles=True)
    assert_close(loop(), path.values, 1e-7)


def test_solvers(baselines, games):
    values = np.asarray(br.solve(games).values)
    assert_close(baselines.newton(games)(), values, 1e-8)

    matrices = np.asarray(br.metrics.auxiliary_games(games, values))
    assert_close(baselines.matrix_values(matrices[0])(), values[0], 1e-8)

    game = games[0]
    successors = np.broadcast_to(np.arange(3), game.transitions.shape)
    sparse = game.replace(transitions=br.Sparse(successors, game.transitions))
    assert_close(baselines.shapley(sparse, saddles=True)(), values[0], 1e-8)
