import jax
import numpy as np
import pytest
from examples import MATRIX_CASES, assert_close
from oracles import matrix_value

import jaxbr as br
from jaxbr.axes import largest, total
from jaxbr.matrix import simplex, vertices
from jaxbr.matrix.equilibrium import equilibrium

CHANGED_BY_FLOAT32 = {"offset_minus_1e6_small_spread", "above_2_pow_24"}


@pytest.mark.slow
@pytest.mark.parametrize("name", MATRIX_CASES)
def test_bounds_contain_the_exact_value(name, precision):
    case = MATRIX_CASES[name]
    if precision == "float32" and name in CHANGED_BY_FLOAT32:
        with pytest.raises(ValueError, match="jax_enable_x64"):
            br.Game.from_matrix(case["payoffs"])
        return
    solution = br.solve(br.Game.from_matrix(case["payoffs"]))
    lower, value, upper = (float(x[0]) for x in (solution.lower, solution.values, solution.upper))
    assert solution.values.dtype == precision
    assert lower <= value <= upper
    assert lower <= case["value"] <= upper
    if precision == "float32":
        assert lower <= case["value_f32"] <= upper
    payoffs = np.array(case["payoffs"], float)
    share = {"float64": 1e-9, "float32": 1e-4}[precision]
    roundings = 4 * float(np.finfo(precision).eps) * abs(payoffs).max()
    assert upper - lower <= share * np.ptp(payoffs) + roundings


def test_payoffs_near_underflow_are_flagged_and_their_bounds_still_hold(precision):
    scales = float(np.finfo(precision).tiny) * np.array([2.0**-6, -(2.0**-6), 1, 2.0**14, 0])
    payoffs = (scales[:, None, None] * [[3, 1], [1, 2]]).astype(precision)
    solution = jax.jit(lambda x: br.solve(br.Game.from_matrix(x)))(payoffs)
    lower, upper = (np.asarray(x, float)[:, 0] for x in (solution.lower, solution.upper))
    assert solution.converged.tolist() == [False, False, False, True, True]
    assert (lower <= 5 / 3 * scales).all()
    assert (5 / 3 * scales <= upper).all()


def hard_matrices(size, count=1500):
    rng = np.random.default_rng(size)
    shape = (count, size, size)
    ties, noise = rng.integers(-1, 2, shape), rng.normal(size=shape)
    twins = np.arange(size) // 2
    small = 10 ** rng.uniform(-17, -1, shape)
    return np.concatenate(
        [
            ties,
            ties + small[:, :1, :1] * noise,
            rng.integers(-4, 5, shape)[:, twins][:, :, twins] + small[:, :1, :1] * noise,
            noise[:, :, :2] @ noise[:, -2:] + small[:, :1, :1] * ties,
            small * noise,
        ]
    )


@pytest.mark.parametrize("size", [2, 3, 4, 12])
def test_degenerate_and_nearly_degenerate_games_are_solved_to_rounding(size, precision):
    assert_solved_to_rounding(hard_matrices(size).astype(precision))


def test_a_game_whose_safest_cell_leads_through_a_nearly_singular_basis_is_solved_to_rounding():
    ties = [
        [-1, 0, 0, -1, 1, 1],
        [-1, 0, 1, 1, -1, -1],
        [-1, -1, 0, -1, 1, 0],
        [-1, -1, 0, -1, 0, 1],
        [-1, -1, 0, 1, 1, 0],
        [-1, -1, -1, -1, 0, 1],
    ]
    noise = [
        [0, -4e-9, 0, -2e-12, 1e-5, -8e-10],
        [0, -5e-13, 0, 3e-6, 3e-13, -2e-6],
        [0, -6e-10, 3e-4, 0, 0, 2e-13],
        [-2e-12, 0, 1e-6, 0, -5e-13, 3e-13],
        [-9e-7, 0, 0, 0, -2e-9, 8e-10],
        [9e-11, 0, -0.06, -1e-9, -1e-3, 0],
    ]
    jitter = np.random.default_rng(0).uniform(0.9, 1.1, (100, 6, 6))
    assert_solved_to_rounding(ties + noise * jitter)


def assert_solved_to_rounding(payoffs):
    strategies = br.solve(br.Game.from_matrix(payoffs)).strategies
    x, y = (np.asarray(x[:, 0], float) for x in strategies)
    assert min(x.min(), y.min()) >= 0
    gap = np.einsum("nab,nb->na", payoffs, y).max(1) - np.einsum("nab,na->nb", payoffs, x).min(1)
    assert (gap <= 200 * np.finfo(payoffs.dtype).eps * abs(payoffs).max((1, 2))).all()


@pytest.mark.parametrize("shape", [(3, 3), (2, 3), (3, 1)])
def test_the_closed_form_settles_generic_games_and_agrees_with_the_simplex(shape):
    rng = np.random.default_rng(0)
    payoffs = rng.uniform(-1, 1, (*shape, 500))
    legal = [(rng.random((n, 500)) > 0.2) | (np.arange(n)[:, None] == n - 1) for n in shape]
    *strategies, found = jax.jit(vertices.unique_equilibrium)(payoffs, *legal)
    assert found.all()
    payoffs *= legal[0][:, None] & legal[1]
    assert_close(strategies, jax.jit(simplex.follow_path)(payoffs, *legal, 0), 1e-10)


@pytest.mark.parametrize("name", ["cycling_beale", "cycling_chvatal", "reported_2_degenerate"])
def test_no_basis_recurs_on_games_that_make_other_rules_cycle(name):
    payoffs = np.array(MATRIX_CASES[name]["payoffs"], float)[..., None]
    legal = [np.ones((n, 1), bool) for n in payoffs.shape[:2]]
    tableau, seen = jax.jit(simplex._start)(payoffs / abs(payoffs).max(), *legal, 0), set()
    while True:
        basis = frozenset(tableau.basic[:, 0].tolist())
        assert basis not in seen
        seen.add(basis)
        if not simplex._unfinished(tableau.level):
            break
        tableau = jax.jit(simplex._pivot)(tableau)


def test_a_maximum_keeps_nan_in_a_long_array():
    numbers = np.ones(10_000)
    numbers[1234] = np.nan
    assert np.isnan(jax.jit(largest)(numbers))


@pytest.mark.parametrize("shape", [(14, 3), (50, 3), (67, 2, 5), (5, 5, 5), (1, 1000, 1)])
def test_long_reductions_agree_with_numpy(shape):
    numbers = np.random.default_rng(0).normal(size=shape)
    axes = tuple(range(len(shape) - 1))
    assert_close(jax.jit(total, static_argnums=1)(numbers, axes), numbers.sum(axes), 1e-12)
    assert (jax.jit(largest, static_argnums=1)(numbers, axes) == numbers.max(axes)).all()


@pytest.mark.slow
@pytest.mark.parametrize(("count", "size"), [(100, 6), (3, 6), (40, 15)])
def test_the_simplex_is_one_kernel_on_a_cpu_and_agrees_with_a_linear_program(count, size):
    payoffs = np.random.default_rng(0).normal(size=(count, size, size + 1))
    games = br.Game.from_matrix(payoffs)
    program = jax.jit(br.solve).lower(games)
    assert ("xla_cpu_small_call" in program.as_text()) == (jax.default_backend() == "cpu")
    expected = [matrix_value(x) for x in payoffs]
    assert_close(program.compile()(games).values[:, 0], np.array(expected), 1e-8)


@pytest.mark.slow
def test_padding_changes_no_choice_among_equilibria():
    payoffs = np.random.default_rng(0).integers(0, 4, (2000, 5, 5)).astype(float)
    alone = br.solve(br.Game.from_matrix(payoffs)).strategies
    legal = np.arange(16)[None] < 5
    padded = br.Game.from_matrix(np.pad(payoffs, ((0, 0), (0, 11), (0, 11))))
    wide = br.solve(padded.replace(legal=(legal, legal))).strategies
    assert_close([x[..., :5] for x in wide], list(alone), 1e-12)


def test_no_probability_is_a_negative_zero():
    payoffs = np.random.default_rng(0).integers(0, 9, (500, 3, 3))
    assert not np.signbit(br.solve(br.Game.from_matrix(payoffs)).strategies).any()


def test_only_some_members_of_a_vmap_may_need_an_equilibrium():
    payoffs, chosen = np.random.default_rng(0).uniform(-1, 1, (3, 3, 5)), np.array([1, 0, 1])

    def secured(matrix):
        return (equilibrium(matrix, np.ones(3, bool), np.ones(5, bool))[0] @ matrix).min()

    found = jax.vmap(lambda go, x: jax.lax.cond(go, secured, lambda _: 0.0, x))(chosen, payoffs)
    assert_close(found, chosen * np.array([matrix_value(x) for x in payoffs]), 1e-9)
