"""What a sweep returns."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from examples import assert_close, stochastic_case

import jaxbr as br


def draws(count, seed=0):
    """What `uniform` gives each game, one at a time."""
    keys = (jax.random.fold_in(jax.random.key(seed), i) for i in range(count))
    return np.array([jax.random.uniform(key) for key in keys])


def uniform(key, **_):
    return {"x": jax.random.uniform(key)}


def batch(length):
    """How many games are computed together, in a sweep whose games each hold `length` numbers."""
    sizes = []

    @jax.custom_batching.custom_vmap
    def spy(x):
        return x

    spy.def_vmap(lambda size, _, x: (sizes.append(size), (x, True))[1])

    def experiment(key):
        x = jax.lax.fori_loop(0, 2, lambda _, x: x * x, jax.random.uniform(key, length))
        return {"x": spy(x.sum())}

    br.sweep(experiment, count=400)
    return sizes[-1]


@pytest.mark.parametrize("chunk", [None, 1, 7, 1000])
def test_each_game_has_its_own_key_whatever_the_chunk(chunk):
    data = br.sweep(uniform, count=23, seed=5, chunk=chunk)
    np.testing.assert_array_equal(data["x"], draws(23, seed=5))
    np.testing.assert_array_equal(data["game"], np.arange(23))
    assert list(data) == ["x"]
    assert not data["failed"].any()


@pytest.mark.slow
def test_a_run_matches_the_batched_call_and_one_broken_game_is_flagged_alone():
    def game(key, discount):
        return br.games.random(key, states=3, actions=2, discount=discount)

    def run(game):
        return br.run(game, br.ClosedLoop(), horizon=1e3, samples=3)

    keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(0), np.arange(21))

    def experiment(key, discount):
        drawn = game(key, discount)
        path = run(drawn.replace(rewards=jnp.where(key == keys[4], jnp.nan, drawn.rewards)))
        return {"u": path.final.values, "x": path.final.strategies}

    with pytest.warns(UserWarning, match="2 of 42 games failed"):
        data = br.sweep(experiment, count=21, grid={"discount": [0.5, 0.9]}, chunk=8)
    sound = np.arange(21) != 4
    np.testing.assert_array_equal(data["failed"], [~sound] * 2)
    assert data["u"].sel(game=4).isnull().all()
    for discount in 0.5, 0.9:
        final = run(jax.vmap(game, (0, None))(keys, discount)).final
        found = data.sel(discount=discount, game=sound)
        assert_close(found["u"].values, final.values[sound], 1e-9)
        assert_close(found["x_column"].values, final.strategies.column[sound], 1e-9)


def test_a_grid_of_discounts_gives_the_known_values():
    games, known = stochastic_case("big_match")

    def experiment(key, discount):
        return {"value": br.solve(games[0].replace(discount=discount)).values}

    data = br.sweep(experiment, count=1, grid={"discount": games.discount})
    assert_close(data["value"].sel(game=0).values, known, 1e-9)


def test_a_false_status_or_an_infinity_is_a_failure():
    def experiment(key):
        x = jax.random.uniform(key)
        return {"ok": x < 0.8, "y": jnp.where(x < 0.2, jnp.inf, x), "other": x < 0.5}

    with pytest.warns(UserWarning, match="games failed"):
        data = br.sweep(experiment, count=30)
    np.testing.assert_array_equal(data["failed"], abs(draws(30) - 0.5) > 0.3)


@pytest.mark.parametrize("kind", [bool, int, float])
def test_a_status_counts_wherever_it_is_nested(kind, tmp_path):
    def experiment(key):
        x = jax.random.uniform(key)
        return {"run": {"ok": (x < 0.8).astype(kind)}, "ok": (x > 0.2, True), "not_ok": x > 1}

    with pytest.warns(UserWarning, match="games failed"):
        data = br.sweep(experiment, count=30, out=tmp_path)
    for found in data, br.open_sweep(tmp_path):
        np.testing.assert_array_equal(found["failed"], abs(draws(30) - 0.5) > 0.3)


@pytest.mark.parametrize("size", [100, 50_000])
def test_a_repeated_sweep_compiles_only_if_a_value_may_have_changed(size, compilations):
    table, x = np.ones(size), draws(3)

    @jax.jit  # whose cached trace would hide the change
    def experiment(key):
        return {"x": jnp.array(table)[50 + (jax.random.uniform(key) > 2)] * uniform(key)["x"]}

    for entry, compiles in (2, True), (2, table.nbytes > 1024), (3, True):
        table[50] = entry
        compilations.clear()
        assert_close(br.sweep(experiment, count=3)["x"].values, entry * x)
        assert bool(compilations) == compiles


def test_what_the_compiled_text_leaves_out_is_not_taken_from_an_earlier_sweep():
    def calling(number):
        return lambda key: {"x": jax.pure_callback(lambda: np.int32(number), jnp.int32(0))}

    assert [br.sweep(calling(n), count=1)["x"].item() for n in (1, 2)] == [1, 2]
    grid = {"a": [1.0], "b": [2.0]}
    assert br.sweep(lambda key, a, b: {"x": -a}, count=1, grid=grid)["x"].item() == -1
    assert br.sweep(lambda key, a, b: {"x": -b}, count=1, grid=grid)["x"].item() == -2


def test_large_games_compile_once(compilations):
    batch(length=20_001)
    assert len(compilations) == 1


def test_floats_share_one_compilation(compilations):
    def experiment(key, a, b):
        return {"x": a + b * jax.random.uniform(key)}

    a, b, x = np.linspace(0, 1, 9), [1, 2.5], draws(4)
    compilations.clear()
    data = br.sweep(experiment, count=4, grid={"a": a, "b": b})
    assert len(compilations) == 1
    assert data["x"].dims == ("a", "b", "game")
    assert_close(data["x"].values, a[:, None, None] + np.outer(b, x))


def test_only_a_float_that_cannot_be_traced_compiles_for_each_value(compilations):
    def experiment(key, a, horizon):
        return {"x": a * (1 if horizon < 5 else 2) * jax.random.uniform(key)}

    x = draws(3)
    compilations.clear()
    data = br.sweep(experiment, count=3, grid={"a": [1.0, 2.0, 3.0], "horizon": [1.0, 10.0]})
    assert len(compilations) == 2
    assert_close(data["x"].values, np.outer([1, 2, 3], [1, 2])[..., None] * x)


def test_sizes_pad_with_nan_that_is_no_failure():
    data = br.sweep(lambda key, n: {"x": jnp.arange(n)}, count=2, grid={"n": [3, 1]})
    np.testing.assert_array_equal(data["x"].sel(game=1), [[0, 1, 2], [0, np.nan, np.nan]])
    assert not data["failed"].any()


def test_any_value_can_be_on_an_axis():
    def experiment(key, function, shape, k):
        return {"x": function(jnp.ones(shape)) * 10**-k}

    grid = {"function": [jnp.sum, jnp.mean], "shape": {"wide": (2, 3)}, "k": [1]}
    data = br.sweep(experiment, count=1, grid=grid)
    assert_close(
        data["x"].sel(function=["mean", "sum"], shape="wide").values.ravel(), np.r_[0.1, 0.6]
    )


@pytest.mark.parametrize("axis", [iter, np.float32, jnp.float32])
def test_an_iterator_or_a_float32_array_is_labelled_as_written(axis):
    data = br.sweep(lambda key, a: {"x": a}, count=1, grid={"a": axis([0.5, 0.9])})
    assert data["x"].sel(a=0.9).item() == 0.9


def test_numbers_beyond_float32_survive_it(float32):
    def experiment(key, horizon):
        return {"times": np.array([0, horizon]), "x": jax.random.uniform(key)}

    data = br.sweep(experiment, count=2, grid={"horizon": [1e60, 1e300]})
    np.testing.assert_array_equal(data["times"].sel(game=1), [[0, 1e60], [0, 1e300]])
    assert data["x"].dtype == np.float32


def test_an_axis_does_not_widen_float32_games():
    data = br.sweep(lambda key, a: {"x": a * jnp.ones((), "float32")}, count=1, grid={"a": [0.5]})
    assert data["x"].dtype == np.float32


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="mocks the host memory")
def test_batches_shrink_with_the_memory_that_is_free(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    assert 300_000 / (2000 * 8) < batch(length=2000) < batch(length=10) == 400
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=300_000))
    assert batch(length=2000) * 2000 * 8 < 300_000
    with pytest.raises(MemoryError, match=r"one game needs .* GB, and 0.0003 GB is free"):
        batch(length=100_000)


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_progress_shows_to_a_person(place, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    br.sweep(uniform, count=100, grid={"a": [0.1, 0.2]})
    shown = [part in screen.getvalue() for part in ("200/200", "<00:00", " games/s")]
    assert shown == [place != "log"] * 3


def test_doubtful_games_are_counted_and_do_not_fail():
    with pytest.warns(UserWarning, match="2 of 4 games are doubtful: .*`run_doubtful`"):
        data = br.sweep(lambda key, a: {"run": {"doubtful": a > 1}}, count=2, grid={"a": [0, 2]})
    assert not data["failed"].any()


RNG = np.random.default_rng(0)


def noisy(key):
    return {"x": jax.random.uniform(key) + RNG.random()}


def discounted(key, discount):
    return {"r": br.games.random(key, states=2, actions=2, discount=discount).rewards}


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (uniform, {"count": 0}, "count must be a whole number"),
        (uniform, {"count": 1e6}, "count must be a whole number"),
        (uniform, {"seed": 2**32}, "seed is 4,294,967,296"),
        (uniform, {"chunk": 0}, "chunk must be a whole number"),
        (uniform, {"grid": [1]}, "grid must be a dict"),
        (uniform, {"grid": {"a": 0.5}}, "'a' must be a list"),
        (uniform, {"grid": {"a": "xy"}}, "'a' must be a list"),
        (uniform, {"grid": {"a": []}}, "'a' is empty"),
        (uniform, {"grid": {"a": [1, 1.0]}}, "does not pick one value"),
        (uniform, {"grid": {"game": [1]}}, "a name other than game"),
        (uniform, {"grid": {"x": [1]}}, "rename the output 'x'"),
        (lambda key, **_: {"x": jnp.ones(2)}, {"grid": {"x_dim_0": [1]}}, "rename the axis"),
        (lambda key, n: {"x": jnp.ones(n)}, {"grid": {"n": [1, -1]}}, "at the point {'n': -1}"),
        (discounted, {"grid": {"delta": [0.5]}}, "unexpected keyword argument 'delta'"),
        (discounted, {"grid": {"discount": [0.5, 1.5, 0.9]}}, "1.5"),
        (jax.random.uniform, {}, "must return a dict"),
        (lambda key: {"x": 1, "y": None}, {}, "'y' is None"),
        (lambda key: {"x": {"y": 1, "z": {}}}, {}, "'x_z' is {}"),
        (noisy, {"out": None}, "draws from np.random"),
        (jax.jit(noisy), {}, "draws from np.random"),
        (lambda key: {"x": RNG.random()}, {}, "draws from np.random"),
        (lambda key: {"x": uniform(key)["x"] * RNG.random(9)}, {}, "draws from np.random"),
        (lambda key: {"x": jax.random.uniform(key, 9**5)[RNG.integers(9**5)]}, {}, "np.random"),
        (lambda key: {"x": jax.lax.map(lambda _: RNG.random(), key[None])}, {}, "np.random"),
        (lambda key: {}, {}, "nothing to store"),
        (lambda key: {"key": key}, {}, "'key' must hold NumPy numbers"),
        (lambda key, n: {"x": jnp.ones([1] * n)}, {"grid": {"n": [1, 2]}}, "same outputs"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(experiment, options, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        br.sweep(experiment, **{"count": 2, "out": tmp_path / "study", **options})
    assert not any(tmp_path.iterdir())


def test_importing_jaxbr_leaves_out_the_slow_libraries():
    code = "import sys, jaxbr; print({'xarray', 'pandas', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
