"""Spend a budget on the rewards to make the closed loop learn fastest, or slowest.

The measure is the area under the exploitability, against log(1+t). The values' error would not do:
adding a constant to every reward moves it, and changes nobody's play. Nor may changes shrink the
rewards, which would lower the exploitability of the very same play. They may still give a head
start, by making the uniform strategies less exploitable, so that share is printed too.

Gradients through the Logit dynamics compete with random search, and the hard dynamics judge both.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
from study import QUICK, claim, finish, panels, random

import jaxbr as br

HORIZON, TEMPERATURE = 100, 0.1
BUDGET = 0.5  # in L2, over 45 rewards from −1 to 1
COUNT, RESTARTS, STEPS = (2, 4, 25) if QUICK else (8, 4, 30)
BATCH = 128  # candidates for each game at a time
QUICK_BATCHES = 4  # in place of a clock
GOALS = {"fastest": 1.0, "slowest": -1.0}  # the area's sign in the loss

games, signs = random()[:COUNT], np.array([*GOALS.values()])


def learning(game, change, response=br.Hard(), **options):
    game = game.replace(rewards=game.rewards + change)
    path = br.run(game, br.ClosedLoop(response=response), horizon=HORIZON, **options)
    gaps = br.metrics.exploitability(game[..., None], path.strategies, response=response)
    return path.times, path.worst(gaps)


def area(game, change, response=br.Hard()):
    return br.metrics.area(*learning(game, change, response, samples=33), clock="log")


def reshaping(game, change):
    """The part of a change that is orthogonal to shifting the rewards and to scaling them."""
    spread = game.rewards - game.rewards.mean()
    return change - change.mean() - spread * jnp.vdot(spread, change) / jnp.vdot(spread, spread)


def draw(key, game, count):
    """Random changes that spend the whole budget."""
    noise = jax.random.normal(key, (count, *game.rewards.shape))
    changes = jax.vmap(reshaping, (None, 0))(game, noise)
    return BUDGET * changes / jnp.sqrt((changes**2).sum((1, 2, 3), keepdims=True))


def descend(game, sign):
    return br.design(
        lambda change: sign * area(game, change, br.Logit(TEMPERATURE)),
        draw(jax.random.key(0), game, RESTARTS),
        steps=STEPS,
        project=lambda change: br.projections.budget(reshaping(game, change), BUDGET),
        restarts=True,
    )


def guess(key, games):
    """The best of a batch of random changes under the hard dynamics. Each serves both goals."""
    changes = jax.vmap(lambda game: draw(key, game, BATCH), out_axes=1)(games)
    losses = signs[:, None, None] * area(repeated(games, BATCH), changes)
    return losses.min(1), changes[losses.argmin(1), np.arange(COUNT)]


def repeated(games, copies):
    return games[np.tile(np.arange(COUNT), (copies, 1))]


def compiled(function, *arguments):
    """The function, and the CPU seconds that tracing and compiling it took."""
    began = time.process_time()
    return jax.jit(function).lower(*arguments).compile(), time.process_time() - began


search, compiling = compiled(jax.vmap(jax.vmap(descend, (0, None)), (None, 0)), games, signs)
began = time.process_time()
designed = jax.block_until_ready(search(games, signs))
running = time.process_time() - began
print(f"design: {compiling:.1f} s of CPU to compile, and {running:.1f} s to run")
claim("every design took all its steps", designed.ok.all())
designed = designed.best

guess, preparing = compiled(guess, jax.random.key(0), games)
allowed = {"running time": running, "with compilation": running + compiling - preparing}
print(f"random search: {preparing:.1f} s to compile")
finds, batches, began = {"design": designed.params}, [], time.process_time()
for name, seconds in {"fixed count": None}.items() if QUICK else allowed.items():
    while len(batches) < QUICK_BATCHES if QUICK else time.process_time() - began < seconds:
        batches.append(jax.device_get(guess(jax.random.key(len(batches)), games)))
    losses, changes = (np.stack(x) for x in zip(*batches, strict=True))
    finds[f"random, {name}"] = changes[losses.argmin(0), *np.indices(losses.shape[1:])]
    spent = time.process_time() - began
    print(f"  {name}: {len(batches) * BATCH} candidates for each game, in {spent:.1f} s")

# The verdict takes finer steps and more samples than either search saw.
changes = np.concatenate([np.zeros_like(finds["design"][:1]), *finds.values()])
times, gaps = learning(
    repeated(games, len(changes)), changes, integrator=br.Implicit(0.005), samples=257
)
areas = np.asarray(br.metrics.area(times, gaps, clock="log"))
ratios = dict(zip(finds, (areas[1:] / areas[0]).reshape(-1, 2, COUNT), strict=True))
print("the unchanged games' areas:", *(f"{x:.2f}" for x in areas[0]))
sizes = np.linalg.norm(changes.reshape(-1, games.rewards[0].size), axis=1)
claim("every change is within the budget", sizes.max() < BUDGET + 1e-9)
for i, (goal, sign) in enumerate(GOALS.items()):
    print(f"{goal}: the area under hard dynamics, over the unchanged game's")
    for name, ratio in ratios.items():
        print(f"  {name:25}", *(f"{x:.3f}" for x in ratio[i]), f"median {np.median(ratio[i]):.3f}")
    start = gaps[1 + i, :, 0] / gaps[0, :, 0]
    print(f"  {'design, at t = 0 alone':25}", *(f"{x:.3f}" for x in start))
    ours = sign * ratios["design"][i]
    claim("design moves every game the right way", (ours < sign).all())
    for name in [*ratios][1:]:
        wins = ours < sign * ratios[name][i]
        claim(f"it beats {name}, in {wins.sum()} of {COUNT} games", wins.all())

curves, descent, contest = panels(3)
curves.plot(times, np.median(gaps[0], 0), "k", label="unchanged")
for i, goal in enumerate(GOALS):
    curves.plot(times, np.median(gaps[1 + i], 0), f"C{i}", label=goal)
    descent.plot(abs(designed.losses[i] / designed.losses[i, :, :1]).T, f"C{i}", linewidth=0.8)
    for (name, ratio), marker in zip(ratios.items(), "o+x", strict=False):
        contest.plot(np.arange(COUNT) + 1, ratio[i], f"C{i}{marker}")
        if i == 0:
            contest.plot([], f"k{marker}", label=name)
curves.set_xscale("symlog", linthresh=1, linscale=0.5)
curves.set(xlabel="t", ylabel="exploitability", yscale="log", title="Hard dynamics, median game")
curves.legend()
descent.set(xlabel="step", ylabel="area, over the start's")
descent.set(title=f"The search, with Logit({TEMPERATURE})")
contest.axhline(1, color="k", linewidth=0.8)
contest.set(xlabel="game", xticks=np.arange(COUNT) + 1, ylabel="area, over the unchanged game's")
contest.set(title="The verdict, with hard dynamics", xmargin=0.06)
contest.set_ylim(top=contest.get_ylim()[1] + 0.3 * np.ptp(contest.get_ylim()))
contest.legend(loc="upper left")
finish()
