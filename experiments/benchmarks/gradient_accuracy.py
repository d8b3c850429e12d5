"""Gradients of the default run, against explicit steps fine enough to have converged.

The reference is plain JAX that shares no code with jaxbr's integrators. Its step is checked by
halving it. The gradient is with respect to all the rewards, and its error is relative, in the
Euclidean norm.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import entr

import jaxbr as br

jax.config.update("jax_enable_x64", True)

GAMES = 16
CASES = {  # dynamic, states, actions, discount, horizon
    "Matrix 4×4, t = 5": (br.BestResponse, 1, 4, 0, 5),
    "Matrix 4×4, t = 20": (br.BestResponse, 1, 4, 0, 20),
    "Closed loop 3×3×3, t = 50": (br.ClosedLoop, 3, 3, 0.7, 50),
}


def reference(game, kind, temperature, times, step):
    """Runge–Kutta on the equations as the talk writes them."""
    discount, warmth = game.discount, (1 - game.discount) * temperature

    def velocity(t, x, y, u):
        f = (1 - discount) * game.rewards + discount * game.transitions @ u
        by_row, by_column = (f * y[:, None]).sum(2), (x[:, :, None] * f).sum(1)
        earned = (x * by_row).sum(1) + warmth * (entr(x).sum(1) - entr(y).sum(1))
        return (
            jax.nn.softmax(by_row / warmth) - x,
            jax.nn.softmax(-by_column / warmth) - y,
            (earned - u) / (1 + t) * (kind is br.ClosedLoop),
        )

    def advance(z, tick):
        t, h = tick
        slopes = [velocity(t, *z)]
        for node in (0.5, 0.5, 1):
            ahead = (a + node * h * b for a, b in zip(z, slopes[-1], strict=True))
            slopes.append(velocity(t + node * h, *ahead))
        z = jax.tree.map(lambda z, a, b, c, d: z + h * (a + 2 * b + 2 * c + d) / 6, z, *slopes)
        return z, z

    counts = np.ceil(np.diff(times) / step).astype(int)
    grid = np.interp(np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), times)
    start = kind().init(game)
    start = (*start.strategies, start.values)
    _, path = lax.scan(jax.checkpoint(advance), start, (grid[:-1], np.diff(grid)))
    x, y, u = (
        jnp.vstack([a[None], b[counts.cumsum() - 1]]) for a, b in zip(start, path, strict=True)
    )
    return (x, y), u


def default(game, kind, temperature, times, integrator=None):
    dynamics = kind(response=br.Logit(temperature))
    path = br.run(game, dynamics, horizon=times[-1], integrator=integrator)
    return path.strategies, path.values


def gradients(follow, games, kind, temperature, times):
    response = br.Logit(temperature)

    def metrics(rewards, game):
        game = game.replace(rewards=rewards)
        x, u = follow(game, kind, temperature, times)
        last = jax.tree.map(lambda z: z[-1], x)
        energy = br.metrics.energy(game, x, u).mean(-1)
        smooth = br.metrics.energy(game, x, u, response=response).mean(-1)
        results = {
            "End: energy": energy[-1],
            "End: exploitability": br.metrics.exploitability(game, last).mean(),
            "Area: energy": br.metrics.area(times, energy),
            "Area: regularized energy": br.metrics.area(times, smooth),
        }
        if kind is br.ClosedLoop:
            results["End: distance"] = br.metrics.distance(game, u[-1], response=response).mean()
        return results

    slopes = lax.map(lambda game: jax.jacrev(metrics)(game.rewards, game), games)
    return {name: np.reshape(x, (GAMES, -1)) for name, x in slopes.items()}


def errors(slopes, truth):
    # At a strict pure saddle the true gradient is exponentially small, and has no direction.
    size = np.maximum(np.linalg.norm(truth, axis=1), 1e-6)
    return np.linalg.norm(slopes - truth, axis=1) / size


print("| Run | τ | Metric | Median | Worst | Worst of the reference | Worst of `Implicit()` |")
print("|---|--:|---|--:|--:|--:|--:|")
for name, (kind, states, actions, discount, horizon) in CASES.items():
    size = {"states": states, "actions": actions, "discount": discount}
    games = br.games.random(jax.random.key(11), **size, batch=GAMES)
    times = br.run(games, kind(), horizon=horizon).times
    for temperature in (0.1, 0.02, 0.005):
        followers = (
            partial(reference, step=temperature / 40),
            default,
            partial(reference, step=temperature / 20),
            partial(default, integrator=br.Implicit()),
        )
        truth, *others = (gradients(f, games, kind, temperature, times) for f in followers)
        for metric in truth:
            ours, coarser, implicit = (errors(x[metric], truth[metric]) for x in others)
            cells = (
                f"{x:.1e}" for x in (np.median(ours), ours.max(), coarser.max(), implicit.max())
            )
            print(f"| {name} | {temperature} | {metric} |", " | ".join(cells), "|", flush=True)
        jax.clear_caches()
