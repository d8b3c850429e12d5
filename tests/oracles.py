"""Independent answers for one dense game, sharing no code with jaxbr."""

import itertools

import numba
import numpy as np
from scipy.optimize import linprog


def arrays(game):
    fields = game.rewards, game.to_dense().transitions, game.discount, *game.legal
    rewards, transitions, discount, rows, columns = map(np.array, fields)
    return rewards.astype(float), transitions.astype(float), float(discount), rows, columns


def matrix_value(payoffs):
    rows, columns = payoffs.shape
    program = linprog(
        np.r_[np.zeros(columns), 1],
        A_ub=np.c_[payoffs, -np.ones(rows)],
        b_ub=np.zeros(rows),
        A_eq=[np.r_[np.ones(columns), 0]],
        b_eq=[1],
        bounds=[(0, None)] * columns + [(None, None)],
    )
    return program.fun


def shapley(game, values):
    """One sweep of Shapley's operator, by linear programming."""
    rewards, transitions, discount, rows, columns = arrays(game)
    payoffs = (1 - discount) * rewards + discount * transitions @ np.asarray(values)
    return np.array(
        [matrix_value(f[a][:, b]) for f, a, b in zip(payoffs, rows, columns, strict=True)]
    )


def profile_value(game, row, column):
    rewards, transitions, discount, *_ = arrays(game)
    stage = np.einsum("sa,sab,sb->s", row, rewards, column)
    chain = np.einsum("sa,sabt,sb->st", row, transitions, column)
    return np.linalg.solve(np.eye(len(stage)) - discount * chain, (1 - discount) * stage)


def best_replies(game, row, column):
    """What `row` guarantees and `column` concedes, by trying every pure stationary reply."""

    def pure(legal):
        choices = itertools.product(*map(np.flatnonzero, np.asarray(legal)))
        return (np.eye(legal.shape[1])[list(choice)] for choice in choices)

    return (
        np.min([profile_value(game, row, y) for y in pure(game.legal.columns)], 0),
        np.max([profile_value(game, x, column) for x in pure(game.legal.rows)], 0),
    )


def closed_loop(game, times, step, start=None):
    """u at `times`, by Euler's method on the talk's equations."""
    *fields, rows, columns = arrays(game)
    if start is None:
        start = rows / rows.sum(1)[:, None], columns / columns.sum(1)[:, None], np.zeros(len(rows))
    return _euler(*fields, rows, columns, *map(np.array, start), times, step)


@numba.njit(fastmath=True)
def _euler(rewards, transitions, discount, rows, columns, x, y, u, times, step):
    states, height, width = rewards.shape
    path = np.empty((len(times), states))
    path[0] = u
    by_row, by_column, earned = np.empty(height), np.empty(width), np.empty(states)
    for sample in range(1, len(times)):
        count = int(np.ceil((times[sample] - times[sample - 1]) / step))
        h = (times[sample] - times[sample - 1]) / count
        for n in range(count):
            for s in range(states):
                by_row[:], by_column[:], earned[s] = 0, 0, 0
                for a in range(height):
                    for b in range(width):
                        f = (1 - discount) * rewards[s, a, b]
                        for z in range(states):
                            f += discount * transitions[s, a, b, z] * u[z]
                        by_row[a] += f * y[s, b]
                        by_column[b] += f * x[s, a]
                        earned[s] += x[s, a] * f * y[s, b]
                _move(x[s], by_row, rows[s], 1, h)
                _move(y[s], by_column, columns[s], -1, h)
            for s in range(states):
                u[s] += h * (earned[s] - u[s]) / (1 + times[sample - 1] + n * h)
        path[sample] = u
    return path


@numba.njit(inline="always")
def _move(strategy, payoffs, legal, sign, h):
    best = -1
    for i in range(len(strategy)):
        if legal[i] and (best < 0 or sign * payoffs[i] > sign * payoffs[best]):
            best = i
    for i in range(len(strategy)):
        strategy[i] += h * ((i == best) - strategy[i])
