"""What a skilled user would write instead of jaxbr: loops in numba."""

from functools import cache

import numba
import numpy as np


@cache
def _explicit_kernel(states, rows, columns):
    """Compiled for one shape, so that LLVM unrolls and vectorizes the short loops."""
    cells = states * rows * columns

    @numba.njit(fastmath=True, error_model="numpy")
    def kernel(stage, future, times, step, values):
        x, y = np.empty((states, rows)), np.empty((states, columns))
        u, payoffs = np.empty(states), np.empty(cells)
        for game in range(len(stage)):
            x[:], y[:], u[:] = 1 / rows, 1 / columns, 0
            r, p = stage[game], future[game]
            t = 0.0
            for sample in range(1, len(times)):
                span = times[sample] - t
                count = int(np.ceil(span / step))
                h = span / count
                for _ in range(count):
                    for cell in range(cells):
                        f = r[cell]
                        for successor in range(states):
                            f += p[successor * cells + cell] * u[successor]
                        payoffs[cell] = f
                    rate = h / (1 + t)
                    for s in range(states):
                        first = s * rows * columns
                        earned, most, best_row = 0.0, -1e300, 0
                        for a in range(rows):
                            f = 0.0
                            for b in range(columns):
                                f += payoffs[first + a * columns + b] * y[s, b]
                            earned += x[s, a] * f
                            if f > most:
                                most, best_row = f, a
                        least, best_column = 1e300, 0
                        for b in range(columns):
                            f = 0.0
                            for a in range(rows):
                                f += payoffs[first + a * columns + b] * x[s, a]
                            if f < least:
                                least, best_column = f, b
                        # The 1e-30 keeps unused actions from decaying into slow subnormal numbers.
                        for a in range(rows):
                            x[s, a] += h * ((1.0 if a == best_row else 1e-30) - x[s, a])
                        for b in range(columns):
                            y[s, b] += h * ((1.0 if b == best_column else 1e-30) - y[s, b])
                        u[s] += rate * (earned - u[s])
                    t += h
                t = times[sample]
                values[game, sample] = u

    return kernel


def explicit_closed_loop(game, times, step):
    """u at `times`, `[games, T, S]`, by Euler steps of at most `step`, for a dense batch."""
    rewards, transitions, discount = map(
        np.asarray, (game.rewards, game.transitions, game.discount)
    )
    count, states = rewards.shape[:2]
    stage = (1 - discount[:, None]) * rewards.reshape(count, -1)
    future = discount[:, None] * np.moveaxis(transitions, -1, 1).reshape(count, -1)
    values = np.zeros((count, len(times), states))
    _explicit_kernel(*rewards.shape[1:])(stage, future, times, step, values)
    return values
