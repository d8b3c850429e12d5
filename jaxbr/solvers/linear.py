"""Discounted sums along a Markov chain: solving (I − δP)·u = b. Arrays have a tile's layout."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.sparse.linalg import bicgstab

from jaxbr.axes import largest, linear_total, positions, total
from jaxbr.kernel import unfused
from jaxbr.loops import platform
from jaxbr.transitions import Sparse, Transitions, dense

FEW_STATES = 32
"""Up to here, a sparse chain is no smaller than its matrix, and is solved as one."""
ROUND = 12
"""Krylov iterations, and then plain sweeps, between tests of convergence."""

Operator = Callable[[Array], Array]
_Loop = tuple[Array, Array, Array, Array]  # rounds, values, residual, and its size a round ago


def discounted_sum(
    chain: Transitions, discount: Array, stage: Array, tolerance: float = 0
) -> Array:
    """Σₙ (δP)ⁿ·stage. An iteration may stop once its residual is `tolerance` times the first."""
    states = len(stage)
    if isinstance(chain, Sparse) and states > FEW_STATES:
        return _each_game(partial(_iterative, tolerance=tolerance), chain, discount, stage)
    matrix = jnp.eye(states, dtype=stage.dtype)[..., None] - discount * dense(chain, states, 1)
    if states <= FEW_STATES:
        return lax.custom_linear_solve(
            lambda values: (matrix * values).sum(1),
            stage,
            lambda _, right: _eliminate(matrix, right),
            lambda _, right: _eliminate(matrix.swapaxes(0, 1), right),
        )
    return jnp.linalg.solve(jnp.moveaxis(matrix, -1, 0), stage.T[..., None])[..., 0].T


def _each_game(solve: Callable[..., Array], *arrays: Any) -> Array:
    """On a CPU they take turns: side by side, all would iterate as long as the slowest."""
    if platform() != "cpu" or arrays[-1].shape[-1] == 1:
        return jax.vmap(solve, -1, -1)(*arrays)
    return lax.map(lambda x: solve(*x), jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), arrays)).T


def _eliminate(matrix: Array, right: Array) -> Array:
    """Gauss–Jordan across many small systems. Diagonal dominance makes pivoting needless."""

    @unfused
    def lines(k: Array, system: Array) -> tuple[Array, Array]:
        return system[k] * (1 / system[k, k]), system[:, k]

    def clear(k: Array, system: Array) -> Array:
        row, column = lines(k, system)
        return jnp.where(positions(system) == k, row, system - column[:, None] * row)

    return lax.fori_loop(0, len(right), clear, jnp.concatenate([matrix, right[:, None]], 1))[:, -1]


def _iterative(chain: Sparse, discount: Array, stage: Array, tolerance: float) -> Array:
    def operator(chain: Sparse, axis: int, values: Array) -> Array:
        # Spelled out for one game, since JAX must transpose it and cannot transpose `expect`.
        successors = values.at[chain.next_state].get(mode="clip", wrap_negative_indices=False)
        return values - discount * linear_total(chain.probability * successors, axis)

    # δP contracts the largest entry, and its transpose the sum.
    solve = partial(_relax, discount=lax.stop_gradient(discount), tolerance=tolerance)

    def transposed(_: Operator, right: Array) -> Array:
        """With the states last, consecutive additions seldom wait for the same entry."""
        flipped = partial(operator, jax.tree.map(jnp.transpose, chain), 0)
        return solve(lambda x: jax.linear_transpose(flipped, x)(x)[0], right, reduce=total)

    forward = partial(solve, reduce=largest)
    return lax.custom_linear_solve(partial(operator, chain, 1), stage, forward, transposed)


def _relax(
    operator: Operator, right: Array, *, discount: Array, tolerance: float, reduce: Operator
) -> Array:
    """BiCGSTAB where it helps, with plain sweeps that converge even where it breaks down."""
    eps = jnp.finfo(right.dtype).eps
    most_rounds = 1 + jnp.log(eps) / jnp.log(discount) / ROUND  # enough for the sweeps alone

    def norm(x: Array) -> Array:
        return reduce(jnp.abs(x))

    def enough(values: Array) -> Array:
        return jnp.maximum(tolerance * norm(right), eps * norm(values))

    def improve(loop: _Loop) -> _Loop:
        count, values, residual, _ = loop
        size = norm(residual)
        share = enough(values) / size / 4
        step, _ = bicgstab(operator, residual / size, tol=share, maxiter=ROUND)
        guess = values + size * step
        left = norm(right - operator(guess))
        values = jnp.where(left < size, guess, values)
        sweeps = jnp.where(left < size * discount**ROUND, 0, ROUND)  # it did as well as they must
        values = lax.fori_loop(0, sweeps, lambda _, u: u + (right - operator(u)), values)
        return count + 1, values, right - operator(values), size

    def unfinished(loop: _Loop) -> Array:
        count, values, residual, before = loop
        size, rounding = norm(residual), eps * norm(values)
        small = ~(size > enough(values))
        stalled = (size >= before) & (size < 64 * rounding)
        return ~small & ~stalled & (count < most_rounds)

    start = jnp.int32(0), right, right - operator(right), jnp.asarray(jnp.inf, right.dtype)
    return lax.while_loop(unfinished, improve, start)[1]
