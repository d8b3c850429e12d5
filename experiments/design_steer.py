"""Steer the equilibrium to target strategies, and compare the change of rewards with the least."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from study import QUICK, band, claim, finish, panels

import jaxbr as br

GAMES, STATES, ACTIONS, DISCOUNT = 4 if QUICK else 50, 5, 3, 0.9
TEMPERATURES = np.geomspace(0.1, 1e-6, 6)

plain = br.games.random(
    jax.random.key(0), states=STATES, actions=ACTIONS, discount=DISCOUNT, batch=GAMES
)
cyclic = plain.replace(rewards=br.games.rock_paper_scissors().rewards + plain.rewards / 4)
RUNS = {  # the games, the optimizer, and its steps at each temperature
    "rock-paper-scissors": (cyclic, None, 500),
    "random": (plain, None, 500),
}
if not QUICK:  # it takes long to compile
    RUNS["random, by L-BFGS"] = plain, optax.lbfgs(), 200
targets = tuple(np.random.default_rng(0).dirichlet([5] * ACTIONS, (2, GAMES, STATES)))


@partial(jax.jit, static_argnums=(3, 4))
def steer(games, changes, temperature, optimizer, steps):
    """Trade each change's size against KL(target ‖ logit equilibrium), weighted by 1/τ."""

    def one(game, target, change):
        def loss(change):
            changed = game.replace(rewards=game.rewards + change)
            fit = br.metrics.log_likelihood(changed, target, response=br.Logit(temperature))
            divergence = sum(jnp.sum(x * jnp.log(x)) for x in target) - fit.sum()
            return jnp.sum(change**2) / 2 + divergence / temperature

        return br.design(loss, change, steps=steps, optimizer=optimizer)

    return jax.vmap(one)(games, targets, changes)


def least_change(rewards, transitions, row, column):
    """A fully mixed profile is an equilibrium if all actions tie: a linear system in rewards."""
    chain = np.einsum("sa,sb,sabt->st", row, column, transitions)

    def advantages(rewards):
        stage = np.einsum("sa,sb,sab->s", row, column, rewards)
        sums = np.linalg.solve(np.eye(STATES) - DISCOUNT * chain, stage)
        payoffs = rewards + DISCOUNT * transitions @ sums
        gains = np.einsum("sab,sb->sa", payoffs, column), np.einsum("sab,sa->sb", payoffs, row)
        return np.diff(gains).ravel()

    basis = np.eye(rewards.size).reshape(-1, *rewards.shape)
    matrix = np.transpose([advantages(entry) for entry in basis])
    return np.linalg.lstsq(matrix, -advantages(rewards))[0].reshape(rewards.shape)


def size(changes):
    return np.sqrt(np.sum(np.square(changes), (-3, -2, -1)))


def miss(solution):
    return abs(np.array(solution.strategies) - targets).max((0, 2, 3))


def spread(x):
    return f"{np.median(x):.2g} in the median and {np.max(x):.2g} at most"


misses, distances, costs = panels(3)
for name, (games, optimizer, steps) in RUNS.items():
    arrays = np.asarray(games.rewards), np.asarray(games.transitions), *targets
    least = np.array([least_change(*game) for game in zip(*arrays, strict=True)])
    print(f"{name}: the probabilities start off by {spread(miss(br.solve(games)))}")
    print(f"the least change, over the rewards' norm, is {spread(size(least) / size(arrays[0]))}")
    reference = br.solve(games.replace(rewards=games.rewards + least))
    claim("the closed form reaches the targets", (miss(reference) < 1e-9).all())

    changes, finished, missed, apart = np.zeros_like(least), True, [], []
    for temperature in TEMPERATURES:
        result = steer(games, changes, temperature, optimizer, steps)
        changes, finished = np.asarray(result.params), finished and result.ok.all()
        exact = br.solve(games.replace(rewards=games.rewards + changes))
        missed.append(miss(exact))
        apart.append(size(changes - least) / size(least))
    excess = size(changes) / size(least) - 1
    claim("every search took all its steps", finished)
    claim("every equilibrium is certified and unique", exact.converged.all() and exact.unique.all())
    claim(f"it misses the target by {spread(missed[-1])}", (missed[-1] < 1e-3).all())
    claim(
        f"the cost is off the least by a share of {spread(abs(excess))}", (abs(excess) < 0.01).all()
    )
    print(f"the change's relative distance from the least is {spread(apart[-1])}")
    band(misses, TEMPERATURES, np.transpose(missed), label=name, marker="o")
    band(distances, TEMPERATURES, np.transpose(apart), marker="o")
    costs.plot(size(least), size(changes), ".")

misses.set(title="The exact equilibrium nears the target", ylabel="largest miss of a probability")
distances.set(title="The change nears the least one", ylabel="relative distance")
for axes in misses, distances:
    axes.set(xscale="log", yscale="log", xlabel="τ, as it is cooled", xmargin=0.04)
    axes.invert_xaxis()
    axes.minorticks_off()
misses.legend(loc="lower left")
costs.axline((2, 2), slope=1, color="k", linestyle=":", linewidth=1)
costs.set(xlabel="least possible, in closed form", ylabel="found by design", xmargin=0.04)
costs.set(title="L2 norm of the change")
finish()
