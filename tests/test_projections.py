import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq

import jaxbr as br
from jaxbr.projections import box, budget, probabilities, valid_game

ROWS = np.random.default_rng(0).normal(size=(2, 3, 5))


def thresholded(row, total=1):
    """The projection is max(row − θ, 0), for the θ that gives the right total."""
    level = brentq(lambda t: np.maximum(row - t, 0).sum() - total, row.min() - total, row.max())
    return np.maximum(row - level, 0)


def test_probabilities_are_the_nearest_distribution_in_each_row():
    assert_allclose(probabilities(ROWS), np.apply_along_axis(thresholded, -1, ROWS), atol=1e-10)


def test_forbidden_entries_get_nothing_and_do_not_affect_the_rest():
    allowed = np.array([True, False, True, True, False])
    found = np.asarray(jax.jit(probabilities)(np.where(allowed, ROWS, np.inf), allowed))
    assert_array_equal(found[..., ~allowed], 0)
    expected = np.apply_along_axis(thresholded, -1, ROWS[..., allowed])
    assert_allclose(found[..., allowed], expected, atol=1e-10)


def test_rows_far_from_the_simplex_keep_their_digits(float32):
    rows = [[1e6, 1e6 + 0.5, 0], [-1e30, -1e30, -1e30]]
    assert_allclose(jax.jit(probabilities)(rows), [[0.25, 0.75, 0], [1 / 3] * 3], atol=1e-6)


def test_a_box_takes_one_bound_for_all_leaves_or_one_each():
    params = {"a": np.array([-2.0, 3.0]), "b": 5, "index": np.array([7])}
    found = box(params, -1, {"a": [0, 2], "b": 9, "index": None})
    assert jax.tree.map(lambda x: x.tolist(), found) == {"a": [-1, 2], "b": 5, "index": [7]}
    assert_array_equal(box(np.array([-3, 3]), upper=0.5), [-3, 0.5])


def test_an_l2_budget_is_shared_by_all_leaves():
    found = budget({"a": 4.0, "b": 6.0}, 1, centre={"a": 1, "b": 2})
    assert_allclose([found["a"], found["b"]], [1.6, 2.8])


def test_an_l1_budget_shrinks_every_change_by_the_same_amount():
    change = ROWS.ravel()
    expected = 3 + np.sign(change) * thresholded(abs(change), 2)
    found = jax.jit(lambda x, radius: budget(x, radius, centre=3, norm=1))(3 + change, 2)
    assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("norm", [1, 2])
def test_a_budget_leaves_points_inside_it_and_an_empty_one_gives_the_centre(norm):
    spend = jax.jit(lambda x, radius: budget(x, radius, centre=1, norm=norm))
    assert_allclose(spend(ROWS, 100), ROWS)
    assert_array_equal(spend(ROWS, 0), 1)
    assert_array_equal(spend(np.ones_like(ROWS), 0), 1)


def test_a_valid_game_is_left_bit_for_bit_even_where_illegal_rows_are_empty():
    transitions = np.tile([0.1, 0.2, 0.7 - 1e-16, 0], (4, 2, 1, 1))
    transitions[:, 1] = 0
    legal = np.tile([True, False], (4, 1)), np.ones((4, 1), bool)
    game = br.Game.from_arrays(np.zeros((4, 2, 1)), transitions, 0.9, legal=legal)
    jax.tree.map(assert_array_equal, jax.jit(valid_game)(game), game)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: probabilities(0.5), "need an axis"),
        (lambda: probabilities(np.eye(2), [[True, True], [False, False]]), "throughout a row"),
        (lambda: box(jnp.ones(2), 1, 0), "box is empty"),
        (lambda: box(jnp.ones(2), np.zeros((3, 2))), r"lower has shape \(3, 2\)"),
        (lambda: budget(jnp.ones(2), -1), "radius must be"),
        (lambda: budget(jnp.ones(2), 1, norm=3), "norm must be 1 or 2"),
    ],
)
def test_an_impossible_set_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
