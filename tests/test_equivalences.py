"""The same game gives the same answer, however it is stored or batched."""

import re
import subprocess
import sys

import jax
import numpy as np
import pytest
from examples import assert_close, random

import jaxbr as br


def solve(game):
    solution = br.solve(game)
    return solution.values, solution.strategies


def run(game, integrator=None):
    path = br.run(game, br.ClosedLoop(), horizon=50, integrator=integrator)
    return path.values[..., 40, :], path.final.strategies


def run_explicit(game):
    return run(game, br.Explicit(0.01))


every_call = pytest.mark.parametrize("call", [solve, run, run_explicit])


@pytest.mark.slow
@every_call
@pytest.mark.parametrize("size", [{"states": 4, "batch": 5}, {"states": 40}])
def test_sparse_equals_dense(call, size):
    game = random(successors=3, **size)
    assert_close(call(game), call(game.to_dense()), 1e-9)


@pytest.mark.slow
def test_padding_does_not_change_the_choice_among_equilibria():
    tied = random(states=1, discount=0, integers=1, batch=500)
    padded = br.solve(br.games.stack([tied, random(states=1, actions=5, batch=500)])).strategies
    assert_close([x[0, ..., :3] for x in padded], br.solve(tied).strategies)


@pytest.mark.slow
@every_call
@pytest.mark.parametrize("actions", [3, (4, 5)])
def test_batch_equals_loop_equals_vmap(call, actions):
    # Enough games for several tiles, the last of them overlapping.
    games = random(actions=actions, discount=np.linspace(0.1, 0.95, 131), batch=(3, 131))
    batch = call(games)
    assert_close(jax.jit(jax.vmap(jax.vmap(call)))(games), batch, 1e-9)
    for index in (0, 0), (1, 77), (2, 130):
        assert_close(call(games[index]), jax.tree.map(lambda x, i=index: x[i], batch), 1e-9)


@pytest.mark.slow
def test_the_layout_for_accelerators_gives_the_same_answers(monkeypatch):
    games = random(states=3, batch=700)
    expected = solve(games), run(games)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    jax.clear_caches()
    actual = solve(games), run(games)
    jax.clear_caches()
    assert_close(actual, expected, 1e-9)


@pytest.mark.slow
def test_one_compilation_serves_all_games_of_a_shape(compilations):
    first = random(1, states=2, actions=(2, 4))
    second = random(2, states=2, actions=(2, 4), discount=0.5).replace(
        names=br.Names(states=["up", "down"]), legal=([[1, 0], [1, 1]], np.ones((2, 4)))
    )
    users_own = jax.jit(lambda game: br.solve(game).values)
    counts = []
    for game, horizon in (first, 10), (second, 1e200):
        compilations.clear()
        br.solve(game)
        br.run(game, br.ClosedLoop(), horizon=horizon)
        users_own(game)
        counts.append(len(compilations))
    assert counts == [3, 0]


@pytest.mark.slow
def test_precision_follows_the_game_when_float64_is_on():
    game = random(dtype=np.float32)
    assert {
        x.dtype.name for x in jax.tree.leaves((solve(game), run(game), run_explicit(game)))
    } == {"float32"}


@every_call
def test_a_sparse_game_never_makes_an_array_of_states_by_states(call):
    states = 20_000  # far more than the samples times the actions, which a run records
    program = jax.jit(call).lower(random(states=states, successors=3)).as_text()
    shapes = re.findall(r"tensor<((?:\d+x)+)", program)
    sizes = [np.prod([int(n) for n in shape[:-1].split("x")]) for shape in set(shapes)]
    assert max(sizes) < states**2 / 10


def test_importing_changes_no_setting_and_loads_no_plotting():
    script = (
        "import sys, jax; before = dict(jax.config.values); import jaxbr; "
        "assert all(jax.config.values[k] == v for k, v in before.items()); "
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
