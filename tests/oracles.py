"""Independent answers for one dense game, sharing no code with jaxbr."""

import itertools

import numba
import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import linprog
from scipy.special import entr, softmax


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


def has_one_equilibrium(payoffs):
    """Whether linear programs can move no probability within either player's optimal set."""

    def pinned(matrix):
        rows, columns = matrix.shape
        optimal = {"A_ub": matrix, "b_ub": np.full(rows, matrix_value(matrix) + 1e-11)}
        optimal |= {"A_eq": [np.ones(columns)], "b_eq": [1]}
        ranges = (-linprog(-e, **optimal).fun - linprog(e, **optimal).fun for e in np.eye(columns))
        return max(ranges) < 1e-6

    return pinned(payoffs) and pinned(-payoffs.T)


def logit_targets(game, temperature, x, y, u, discount=None):
    """Each player's logit reply in the auxiliary games of u, and f(x) with the entropies."""
    rewards, transitions, own, rows, columns = game
    discount = own if discount is None else discount
    f, warmth = (1 - discount) * rewards + discount * transitions @ u, (1 - discount) * temperature
    by_row, by_column = np.einsum("sab,sb->sa", f, y), np.einsum("sa,sab->sb", x, f)
    return (
        softmax(np.where(rows, by_row / warmth, -np.inf), 1),
        softmax(np.where(columns, -by_column / warmth, -np.inf), 1),
        (x * by_row).sum(1) + warmth * (entr(abs(x)).sum(1) - entr(abs(y)).sum(1)),
    )


CLOSED, CREEPING, OPEN, FULL = range(4)


def logit_path(game, temperature, times, kind=CLOSED, gain=1, speeds=1, tolerance=1e-10):
    """x¹ and u at `times` from the default start, by SciPy's adaptive Runge–Kutta method."""
    game = rewards, transitions, first_discount, rows, columns = arrays(game)
    speeds = speeds * np.ones(len(rows))

    def unpack(z):
        x, y, u = np.split(z, [rows.size, rows.size + columns.size])
        x, y = x.reshape(rows.shape), y.reshape(columns.shape)
        if kind == OPEN:
            bonus = temperature * (entr(abs(x)).sum(1) - entr(abs(y)).sum(1))
            u = _worth(rewards + bonus[:, None, None], transitions, first_discount, x, y)
        return x, y, u

    def velocity(t, z):
        x, y, u = unpack(z)
        discount = 1 - (1 - first_discount) / np.log(t + np.e) if kind == CREEPING else None
        row, column, earned = logit_targets(game, temperature, x, y, u, discount)
        turns = (speeds[:, None] * change for change in (row - x, column - y))
        return np.concatenate([*turns, speeds * gain * (earned - u) / (1 + t)], None)

    uniform = (legal / legal.sum(1)[:, None] for legal in (rows, columns))
    start = np.concatenate([*uniform, np.zeros(len(rows))], None)
    path = solve_ivp(
        velocity, times[[0, -1]], start, "DOP853", times, rtol=tolerance, atol=tolerance
    )
    x, _, u = map(np.array, zip(*map(unpack, path.y.T), strict=True))
    return x, u


def euler(game, times, step, start=None, *, kind=CLOSED, gain=1, offset=1, power=1, speeds=1):
    """u at `times`, by Euler's method on the talk's equations, at the rate gain/(t+offset)^power.

    Values `[2, S]` in `start` are each player's own.
    """
    *fields, rows, columns = arrays(game)
    if start is None:
        start = rows / rows.sum(1)[:, None], columns / columns.sum(1)[:, None], np.zeros(len(rows))
    x, y, u = (np.array(part, float) for part in start)
    rate = np.array([gain, offset, power], float), speeds * np.ones(len(rows))
    path = _euler(*fields, rows, columns, x, y, np.atleast_2d(u), times, step, kind, *rate)
    return path.reshape(len(times), *u.shape)


@numba.njit(fastmath=True)
def _euler(rewards, transitions, discount, rows, columns, x, y, u, times, step, kind, rate, speeds):
    states, height, width = rewards.shape
    path = np.empty((len(times), *u.shape))
    views = np.zeros((2, states)) if kind == FULL else u
    by_row, by_column = np.empty((len(views), height)), np.empty((len(views), width))
    earned, first_discount = np.empty(views.shape), discount
    for sample in range(len(times)):
        if kind >= OPEN:
            u[0] = _worth(rewards, transitions, discount, x, y)
        path[sample] = u
        if sample == len(times) - 1:
            break
        count = int(np.ceil((times[sample + 1] - times[sample]) / step))
        h = (times[sample + 1] - times[sample]) / count
        for n in range(count):
            t = times[sample] + n * h
            if kind == CREEPING:
                discount = 1 - (1 - first_discount) / np.log(t + np.e)
            elif kind == OPEN:
                u[0] = _worth(rewards, transitions, discount, x, y)
            elif kind == FULL:
                _best_worths(rewards, transitions, discount, rows, columns, x, y, views)
            for s in range(states):
                by_row[:], by_column[:], earned[:, s] = 0, 0, 0
                for view in range(len(views)):
                    for a in range(height):
                        for b in range(width):
                            f = (1 - discount) * rewards[s, a, b]
                            for z in range(states):
                                f += discount * transitions[s, a, b, z] * views[view, z]
                            by_row[view, a] += f * y[s, b]
                            by_column[view, b] += f * x[s, a]
                            earned[view, s] += x[s, a] * f * y[s, b]
                _move(x[s], by_row[0], rows[s], 1, h * speeds[s])
                _move(y[s], by_column[-1], columns[s], -1, h * speeds[s])
            if kind < OPEN:
                pull = h * rate[0] / (t + rate[1]) ** rate[2]
                for view in range(len(u)):
                    for s in range(states):
                        u[view, s] += pull * speeds[s] * (earned[view, s] - u[view, s])
    return path


@numba.njit
def _worth(rewards, transitions, discount, x, y):
    states, height, width = rewards.shape
    system, stage = np.eye(states), np.zeros(states)
    for s, a, b in np.ndindex(states, height, width):
        stage[s] += (1 - discount) * x[s, a] * y[s, b] * rewards[s, a, b]
        for z in range(states):
            system[s, z] -= discount * x[s, a] * y[s, b] * transitions[s, a, b, z]
    return np.linalg.solve(system, stage)


@numba.njit
def _best_worths(rewards, transitions, discount, rows, columns, x, y, views):
    """Value iteration, in place, on each player's problem against the other's strategy."""
    states, height, width = rewards.shape
    change = 1.0
    while change > 1e-7:
        change = 0.0
        for s in range(states):
            by_row, by_column = np.zeros(height), np.zeros(width)
            for a, b in np.ndindex(height, width):
                won = lost = (1 - discount) * rewards[s, a, b]
                for z in range(states):
                    won += discount * transitions[s, a, b, z] * views[0, z]
                    lost += discount * transitions[s, a, b, z] * views[1, z]
                by_row[a] += won * y[s, b]
                by_column[b] += lost * x[s, a]
            most, least = by_row[rows[s]].max(), by_column[columns[s]].min()
            change = max(change, abs(most - views[0, s]), abs(least - views[1, s]))
            views[0, s], views[1, s] = most, least


@numba.njit(inline="always")
def _move(strategy, payoffs, legal, sign, h):
    best = -1
    for i in range(len(strategy)):
        if legal[i] and (best < 0 or sign * payoffs[i] > sign * payoffs[best]):
            best = i
    for i in range(len(strategy)):
        strategy[i] += h * ((i == best) - strategy[i])
