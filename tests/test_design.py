import signal
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import tqdm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq, linprog

import jaxbr as br
from jaxbr import projections

TARGET = np.array([0.9, -0.4, 0.6, 0.1])
WEIGHTS = np.array([1.0, 3.0, 10.0, 30.0])


def bowl(x):
    # Copies, since JAX remembers a NumPy array at the precision in which it first met it.
    return jnp.sum(WEIGHTS.copy() * (x - TARGET.copy()) ** 2)


def rosenbrock(x):
    return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2


def cliff(x):
    """Falls toward 3, but is NaN from 2 to 2.9."""
    return jnp.where((x < 2) | (x > 2.9), (x - 3) ** 2, jnp.nan)


def test_the_default_needs_no_tuning_at_any_scale(precision):
    def found(height, width, start):
        result = br.design(
            lambda x: height * bowl(x / width), jnp.full(4, start * width), steps=120
        )
        return result.params / width, result.ok, result.losses[-30:].max() / height

    grid = np.meshgrid([1e-3, 1, 1e3], [1e-3, 1, 1e3], [0.0, 2.0])
    params, ok, late = jax.jit(jax.vmap(found))(*(x.ravel() for x in grid))
    assert ok.all()
    assert_allclose(params - TARGET, 0, atol=1e-4)
    assert late.max() < 1e-6  # it stays there


def test_the_default_finds_the_optimum_on_a_ball():
    def point(multiplier):
        return WEIGHTS * TARGET / (WEIGHTS + multiplier)

    expected = point(brentq(lambda m: np.linalg.norm(point(m)) - 0.5, 0, 100))
    result = br.design(bowl, np.zeros(4), steps=100, project=lambda x: projections.budget(x, 0.5))
    assert_allclose(result.params, expected, atol=1e-7)


def test_the_default_finds_the_optimum_on_a_simplex():
    def point(multiplier):
        return np.maximum(TARGET - multiplier / WEIGHTS, 0)

    expected = point(brentq(lambda m: point(m).sum() - 1, 0, 100))
    result = br.design(bowl, np.zeros(4), steps=100, project=projections.probabilities)
    assert_allclose(result.params, expected, atol=1e-7)


def test_pushing_against_a_constraint_for_long_overflows_nothing(float32):
    result = br.design(
        lambda x: x @ TARGET.copy(),
        np.zeros(4),
        steps=2000,
        project=lambda x: projections.budget(x, 1),
    )
    assert result.ok
    assert_allclose(result.params, -TARGET / np.linalg.norm(TARGET), atol=1e-3)


@pytest.mark.parametrize("combine", [jnp.sum, jnp.max])
def test_the_default_reaches_a_sharp_minimum(combine):
    result = br.design(lambda x: combine(abs(x - TARGET)), np.zeros(4), steps=200)
    assert_allclose(result.params, TARGET, atol=1e-3)


def test_the_default_does_not_jam_on_the_ridges_of_a_maximum():
    payoffs = np.random.default_rng(0).normal(size=(8, 8))
    value = linprog(
        np.r_[np.zeros(8), 1],
        np.c_[payoffs, -np.ones(8)],
        np.zeros(8),
        [np.r_[np.ones(8), 0]],
        [1],
        [(0, None)] * 8 + [(None, None)],
    ).fun
    result = br.design(
        lambda x: jnp.max(payoffs @ x),
        np.eye(8),
        steps=3000,
        project=projections.probabilities,
        restarts=True,
    )
    assert np.median(result.loss) - value < 1e-3
    assert np.max(result.loss) - value < 0.05


def test_the_loss_is_traced_and_compiled_once_however_many_steps(compilations):
    traces = []

    def loss(x):
        traces.append(len(compilations))
        return (x - 1) ** 2

    br.design(loss, 0.0, steps=1)
    traces.clear()
    br.design(loss, 0.0, steps=5000)
    assert traces == [len(compilations) - 2]  # the start, which omits the loss, and the steps


def test_losses_are_those_of_a_plain_optax_loop_and_the_best_point_is_kept():
    optimizer = optax.sgd(0.02, momentum=0.9)
    x, points = np.zeros(4), []
    state = optimizer.init(x)
    for _ in range(5):
        points.append(x)
        updates, state = optimizer.update(2 * WEIGHTS * (x - TARGET), state)
        x = np.clip(x + updates, -1, 1)
    losses = [np.sum(WEIGHTS * (x - TARGET) ** 2) for x in points]
    assert np.argmin(losses) < 4
    result = br.design(
        bowl, np.zeros(4), steps=5, optimizer=optimizer, project=lambda x: x.clip(-1, 1)
    )
    assert_allclose(result.losses, losses)
    assert_allclose(result.loss, min(losses))
    assert_allclose(result.params, points[np.argmin(losses)])
    assert result.best is result


def test_lbfgs_solves_rosenbrock_and_reuses_its_line_search():
    calls = []

    def loss(x):
        jax.debug.callback(lambda: calls.append(1))
        return rosenbrock(x)

    result = br.design(loss, np.array([-1.2, 1]), steps=40, optimizer=optax.lbfgs())
    assert_allclose(result.params, 1, atol=1e-5)
    assert 40 <= len(calls) < 80


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": optax.chain(optax.lbfgs(), optax.scale(0.5))},
        {"optimizer": optax.lbfgs(), "project": lambda x: x.clip(0, 0.5)},
        {"optimizer": optax.lbfgs(linesearch=optax.scale_by_backtracking_linesearch(10))},
        {"optimizer": optax.polyak_sgd()},
        {"optimizer": optax.noisy_sgd(0.01, key=0)},
    ],
    ids=["rescaled", "projected", "backtracking", "polyak", "noisy"],
)
def test_the_reported_loss_is_that_of_the_reported_parameters(options):
    result = br.design(bowl, np.zeros(4), steps=6, **options)
    assert result.loss < result.losses[0]
    assert_allclose(result.loss, bowl(result.params))


def test_any_pytree_keeps_its_structure_masks_and_indices():
    def loss(p):
        x = jnp.where(p["mask"], p["x"], 0)[p["index"]]
        return jnp.sum((x - 1) ** 2) + (p["pair"][0] - 0.5) ** 2 + (p["pair"][1].gain - 2.5) ** 2

    start = {
        "x": np.zeros(3, np.float32),
        "mask": np.array([True, False, True]),
        "index": np.array([0, 1]),
        "pair": [0, br.ClosedLoop(gain=1)],
    }
    found = br.design(loss, start, steps=40).params
    assert jax.tree.structure(found) == jax.tree.structure(start)
    assert found["x"].dtype == np.float32
    assert_allclose(found["x"], [1, 0, 0], atol=1e-5)
    assert_allclose([found["pair"][0], found["pair"][1].gain], [0.5, 2.5], atol=1e-5)
    assert found["index"].dtype.kind == "i"
    assert_array_equal(found["mask"], start["mask"])


def test_a_start_of_integers_alone_moves():
    assert_allclose(br.design(bowl, np.array([0, 1, 2, 3]), steps=100).params, TARGET, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("sparse", [False, True])
def test_a_game_stays_valid_and_keeps_its_names(sparse, precision):
    chance = np.full((2, 1, 1, 2), 0.5)
    transitions = br.Sparse(np.tile([0, 1], (2, 1, 1, 1)), chance) if sparse else chance
    names = br.Names(states=["home", "away"])
    game = br.Game.from_arrays(np.zeros((2, 1, 1)), transitions, [0.2, 0.5], names=names)

    def loss(params):
        game = params["game"]
        assert game.names == names
        chance = game.transitions.probability if sparse else game.transitions
        return jnp.sum((chance - np.array([1.2, 0.6])) ** 2) + (game.discount - 2) ** 2

    found = br.design(loss, {"game": game}, steps=30, restarts=True).best.params["game"]
    assert found.replace().names == names  # checked like a new game
    assert 0.998 < found.discount < 1
    assert_allclose(found.to_dense().transitions[:, 0, 0], [[0.8, 0.2]] * 2, atol=1e-3)


def test_a_very_patient_start_keeps_its_discount(float32):
    game = br.Game.from_arrays([[[0.0]]], [[[[1.0]]]], 0.9999)
    result = br.design(lambda game: (game.rewards.sum() - 1) ** 2, game, steps=10)
    assert result.params.discount == game.discount


def test_a_budget_on_payoffs_raises_the_value_of_matching_pennies_evenly():
    """The value's gradient is x¹x²ᵀ, which is uniform, and a uniform shift keeps it so."""
    game = br.Game.from_matrix([[1, -1], [-1, 1]])
    result = br.design(
        lambda rewards: -br.solve(game.replace(rewards=rewards)).values[0],
        game.rewards,
        steps=30,
        project=lambda rewards: projections.budget(rewards, 0.4, centre=game.rewards),
    )
    assert_allclose(result.params, game.rewards + 0.2, atol=1e-6)
    assert_allclose(result.loss, -0.2)


def test_restarts_find_their_own_wells_and_best_picks_the_deepest():
    starts = np.array([1.5, -1.5])
    result = br.design(lambda x: (x**2 - 1) ** 2 + 0.3 * x, starts, steps=40, restarts=True)
    left, _, right = np.sort(np.roots([4, 0, -4, 0.3]))
    assert_allclose(result.params, [right, left], atol=1e-6)
    assert_allclose(result.best.params, left, atol=1e-6)
    assert_array_equal(result.best.losses, result.losses[1])


def test_a_failed_restart_does_not_touch_the_others():
    options = {"steps": 20, "optimizer": optax.sgd(0.1)}
    with pytest.warns(RuntimeWarning, match=r"restart 0 \(first of 2\) at step 0"):
        result = br.design(cliff, np.array([2.5, 0, 5]), restarts=True, **options)
    assert result.ok.tolist() == [False, False, True]
    assert_allclose(result.best.losses, br.design(cliff, 5.0, **options).losses, rtol=1e-12)


def test_a_loss_that_is_not_finite_stops_the_search_and_keeps_the_best():
    with pytest.warns(RuntimeWarning, match="at step 5, where the loss is nan"):
        result = br.design(cliff, 0.0, steps=50, optimizer=optax.sgd(0.1))
    assert not result.ok
    assert result.steps == 6
    assert_allclose(result.params, 3 - 3 * 0.8**4)
    assert np.isnan(result.losses[5:]).all()


def test_a_gradient_that_is_not_finite_stops_the_search():
    with pytest.warns(RuntimeWarning, match="at step 0, where the gradient"):
        result = br.design(jnp.sqrt, 0.0, steps=5)
    assert (result.ok, result.params, result.loss) == (False, 0, 0)


def test_the_loss_may_close_over_a_mapped_argument():
    targets = np.array([1.0, -20.0])
    result = jax.vmap(lambda t: br.design(lambda x: (x - t) ** 2, 0, steps=40))(targets)
    assert_allclose(result.params, targets)


def test_ctrl_c_keeps_the_work_done(monkeypatch):
    chunks = []

    def interrupt(_, steps):
        chunks.append(steps)
        if len(chunks) == 3:
            signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr(tqdm.tqdm, "update", interrupt)
    with pytest.warns(RuntimeWarning, match="interrupted"):
        result = br.design(bowl, np.zeros(4), steps=1000)
    assert not result.ok
    assert 3 <= result.steps < 1000
    assert result.loss == np.nanmin(result.losses) < result.losses[0]


@pytest.mark.parametrize(("terminal", "progress"), [(True, True), (True, False), (False, True)])
def test_the_bar_shows_the_loss_only_on_a_terminal(terminal, progress, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    br.design(lambda x: x + 7, 0.0, steps=1, optimizer=optax.sgd(1), progress=progress)
    out, err = capsys.readouterr()
    assert not out
    assert "loss 7" in err if terminal and progress else not err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loss": lambda x: x}, r"one number, not shape \(4,\)"),
        ({"loss": lambda x: (x.sum(), x)}, "one number, not tuple"),
        ({"loss": jnp.argmax}, "must be a float"),
        ({"loss": 1.0}, "loss must be a function"),
        ({"steps": 0}, "steps must be"),
        ({"steps": 2.5}, "steps must be"),
        ({"optimizer": "adam"}, "must be one from optax"),
        ({"optimizer": optax.adam}, "adam uncalled"),
        ({"project": lambda x: {"x": x}}, "keep the structure"),
        ({"project": lambda x: x[:2]}, "changed the shape"),
        ({"params": {}}, "no numbers"),
        ({"params": np.ones(2, bool)}, "no numbers"),
        ({"params": {"a": "one"}}, r"params\['a'\] must hold real numbers"),
        ({"params": [np.ones(2), np.ones(3)], "restarts": True}, r"params\[1\] \(3,\)"),
        ({"params": 1.0, "restarts": True}, "leading axis"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        br.design(**{"loss": bowl, "params": np.zeros(4), "steps": 3} | changes)
