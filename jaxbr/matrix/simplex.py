"""The parametric self-dual simplex method, on many matrix games at once.

The column player's program is: minimize v, where each row's slack v − (My)ᵢ and each yⱼ is
nonnegative and y sums to 1. The row player's strategy is its dual.

Adding μ times a fixed positive perturbation to the right-hand sides and to the costs makes
the first basis optimal for large μ. Each pivot restores optimality at the next μ where it
fails, until μ = 0. The perturbation is generic, so there are no ties, μ falls at every pivot,
and no basis can recur: the method cannot cycle. Rounding can still spoil a path through a
nearly singular basis, so there are several perturbations to try.

The last axis of every array counts games.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbr.axes import first_largest, largest, pick, positions, smallest, total

ATTEMPTS = 12
PIVOTS_PER_ACTION = 25  # paths take about one; the limit stops those that rounding has spoiled
NEGLIGIBLE = 16  # roundings: a smaller μ counts as zero


class _Edge(NamedTuple):
    """The right-hand sides, or the costs, as `constant + μ·slope`."""

    terms: Array  # [2, n, games]: constant and slope
    labels: Array  # [n, games]: i for row i's slack, A + j for yⱼ

    def at(self, level: Array) -> Array:
        return self.terms[0] + level * self.terms[1]

    def breakpoints(self) -> Array:
        """The μ below which each entry is negative."""
        constant, slope = self.terms
        return jnp.where((constant < 0) & (slope > 0), -constant / slope, 0)


class _Tableau(NamedTuple):
    """basic = sides + body·nonbasic, and v = constant + costs·nonbasic."""

    body: Array  # [A, B, games]
    sides: _Edge
    costs: _Edge
    level: Array  # [games]: the least μ at which this basis is optimal


def _tableau(body: Array, sides: _Edge, costs: _Edge) -> _Tableau:
    level = jnp.maximum(largest(sides.breakpoints()), largest(costs.breakpoints()))
    return _Tableau(body, sides, costs, level)


def _perturbation(like: Array, attempt: Array, player: int) -> Array:
    """Generic numbers that depend on an action's index alone, so padding changes no answer."""
    table = np.random.default_rng(player).uniform(0, 1, (len(like), ATTEMPTS))
    table = 2 ** (table * np.minimum(1 + 2 * np.arange(ATTEMPTS), 5))
    return jnp.broadcast_to(jnp.asarray(table, like.dtype)[:, attempt, None], like.shape)


def _start(payoffs: Array, rows: Array, columns: Array, attempt: Array) -> _Tableau:
    """The basis of the maximin cell, which is already optimal in a game with a pure saddle."""
    floors = smallest(jnp.where(columns, payoffs, jnp.inf), 1)
    top = first_largest(jnp.where(rows, floors, -jnp.inf))
    top_row = pick(payoffs, top)
    left = first_largest(jnp.where(columns, -top_row, -jnp.inf))
    left_column = pick(payoffs, left, 1)
    corner = pick(top_row, left)
    is_top, is_left = positions(rows) == top, positions(columns) == left

    sides, costs = corner - left_column, top_row - corner
    body = costs - (payoffs - left_column[:, None])
    body = jnp.where(is_top[:, None], jnp.where(is_left, 0, -1), jnp.where(is_left, 1, body))
    # An illegal action has a zero line and a positive edge, so it is never chosen.
    body = jnp.where(rows[:, None] & columns, body, 0)
    sides = jnp.where(is_top | ~rows, 1, sides)
    costs = jnp.where(is_left | ~columns, 1, costs)
    return _tableau(
        body,
        _Edge(
            jnp.stack([sides, _perturbation(sides, attempt, 0)]),
            jnp.where(is_top, len(rows) + left, positions(rows)),
        ),
        _Edge(
            jnp.stack([costs, _perturbation(costs, attempt, 1)]),
            jnp.where(is_left, top, len(rows) + positions(columns)),
        ),
    )


def _unfinished(tableau: _Tableau) -> Array:
    return tableau.level > NEGLIGIBLE * jnp.finfo(tableau.level.dtype).eps


def _choose_pivot(tableau: _Tableau) -> tuple[Array, Array]:
    """The entry that turns negative first, and its partner by the ratio test."""
    body, sides, costs, level = tableau
    eps = jnp.finfo(body.dtype).eps

    def ratio_test(line: Array, edge: _Edge) -> Array:
        room = jnp.maximum(edge.at(level), eps * eps)
        return first_largest(jnp.where(line > eps, line / room, 0))

    row, column = first_largest(sides.breakpoints()), first_largest(costs.breakpoints())
    row_leads = pick(sides.breakpoints(), row) >= pick(costs.breakpoints(), column)
    return (
        jnp.where(row_leads, row, ratio_test(-pick(body, column, 1), sides)),
        jnp.where(row_leads, ratio_test(pick(body, row), costs), column),
    )


def _pivot(tableau: _Tableau) -> _Tableau:
    """One exchange in each unfinished game."""
    body, sides, costs, _ = tableau
    i, j = _choose_pivot(tableau)
    row, column = pick(body, i), pick(body, j, 1)
    moving = _unfinished(tableau)
    in_row, in_column = moving & (positions(column) == i), moving & (positions(row) == j)
    inverse = jnp.where(moving, 1 / pick(row, j), 0)
    down = jnp.where(in_row, 1, column)
    across = jnp.where(in_column, inverse, -row * inverse)
    return _tableau(
        jnp.where(in_row[:, None] | in_column, 0, body) + down[:, None] * across,
        _Edge(
            jnp.where(in_row, 0, sides.terms) - down * (pick(sides.terms, i, 1) * inverse)[:, None],
            jnp.where(in_row, pick(costs.labels, j), sides.labels),
        ),
        _Edge(
            jnp.where(in_column, 0, costs.terms) + pick(costs.terms, j, 1)[:, None] * across,
            jnp.where(in_column, pick(sides.labels, i), costs.labels),
        ),
    )


def _strategy(edge: _Edge, level: Array, labels: range) -> Array:
    holds = edge.labels[:, None] == np.array(labels, np.int32)[:, None]
    weights = total(jnp.where(holds, jnp.maximum(edge.at(level), 0)[:, None], 0))
    return weights / total(weights)


def follow_path(payoffs: Array, rows: Array, columns: Array, attempt: Array) -> tuple[Array, Array]:
    """Both strategies for `payoffs[A, B, games]` in [−1, 1], by one of the perturbations."""
    actions = len(rows) + len(columns)
    _, (_, sides, costs, level) = lax.while_loop(
        lambda loop: (loop[0] < PIVOTS_PER_ACTION * actions) & _unfinished(loop[1]).any(),
        lambda loop: (loop[0] + 1, _pivot(loop[1])),
        (0, _start(payoffs, rows, columns, attempt)),
    )
    return _strategy(costs, level, range(len(rows))), _strategy(
        sides, level, range(len(rows), actions)
    )
