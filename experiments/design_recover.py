"""Recover the weights in a game's rewards from logit play, as well as Cramér and Rao allow."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from study import QUICK, claim, finish, panels

import jaxbr as br

WEIGHTS = np.array([1.0, -0.5, 0.25, 0.75])
RESPONSE = br.Logit(0.5)  # known: only the weights' ratios to τ can be seen in play
MATCHES = 100 if QUICK else 500
LENGTHS = np.array((1000, 10_000) if QUICK else (100, 300, 1000, 3000, 10_000, 30_000, 100_000))
STATES, ACTIONS, STEPS = 5, 3, 20

rng = np.random.default_rng(0)
features = rng.uniform(-1, 1, (len(WEIGHTS), STATES, ACTIONS, ACTIONS))
base = br.games.random(jax.random.key(0), states=STATES, actions=ACTIONS, discount=0.9)


def game(weights):
    return base.replace(rewards=jnp.tensordot(weights, features, 1))


def surprise(weights, frequencies):
    """Minus the log-likelihood, per stage."""
    return -br.metrics.log_likelihood(game(weights), tuple(frequencies), response=RESPONSE).sum()


@jax.jit
def fit(frequencies):
    def one(seen):
        start = jnp.zeros(len(WEIGHTS))
        return br.design(lambda w: surprise(w, seen), start, steps=STEPS, optimizer=optax.lbfgs())

    return jax.lax.map(one, frequencies)


def draw(probabilities):
    return (rng.random((MATCHES, 1)) > probabilities[:, :-1].cumsum(1)).sum(1)


def simulate(strategies, transitions):
    """For each length, how often each match has had each action: `[matches, 2, S, A]`."""
    counts = np.zeros((MATCHES, *strategies.shape))
    matches, state = np.arange(MATCHES), np.zeros(MATCHES, int)
    for length, more in zip(LENGTHS, np.diff(LENGTHS, prepend=0), strict=True):
        for _ in range(more):
            row, column = (draw(x[state]) for x in strategies)
            counts[matches, 0, state, row] += 1
            counts[matches, 1, state, column] += 1
            state = draw(transitions[state, row, column])
        yield counts / length


strategies = np.array(br.solve(game(WEIGHTS), response=RESPONSE).strategies)
transitions = np.asarray(base.transitions)
results = [fit(frequencies) for frequencies in simulate(strategies, transitions)]
claim("every fit took all its steps", all(result.ok.all() for result in results))
estimates = np.array([result.params for result in results])
errors = estimates - WEIGHTS

# The Fisher information of one stage is the loss's Hessian at the long-run frequencies.
visits = np.linalg.matrix_power(np.einsum("sa,sb,sabt->st", *strategies, transitions), 1000)[0]
information = jax.jit(jax.hessian(surprise))(WEIGHTS, visits[:, None] * strategies)
curvatures = np.linalg.eigvalsh(information)
text = " ".join(f"{x:.3g}" for x in curvatures)
claim(f"the weights are identified: eigenvalues {text}", curvatures[0] > 1e-6 * curvatures[-1])

measured = np.sqrt((errors**2).sum(2).mean(1))
bound = np.sqrt((1 / curvatures).sum() / LENGTHS)
for length, error, least in zip(LENGTHS, measured, bound, strict=True):
    print(f"n = {length}: the RMS error is {error:.3g}, or {error / least:.3f} of the bound")
long = LENGTHS >= 1000  # the bound is reached only in the limit
slope = np.polyfit(np.log(LENGTHS[long]), np.log(measured[long]), 1)[0]
claim(f"the error falls like n^{slope:.3f}", abs(slope + 0.5) < 0.1)

# In units of the bound, an efficient estimate's errors are independent standard normals.
scores = np.sqrt(LENGTHS[-1]) * errors[-1] @ np.linalg.cholesky(information)
bias, variance = scores.mean(0), np.mean(scores**2)
claim(f"the largest bias is {abs(bias).max():.2f} σ", (abs(bias) < 4 / MATCHES**0.5).all())
slack = 4 * np.sqrt(2 / scores.size)  # four standard errors
claim(f"the variance is {variance:.3f} of the bound, ± {slack:.2f}", abs(variance - 1) < slack)

# Solve the true and the recovered games exactly, and play the latter's strategies in the former.
exact = br.solve(game(np.vstack([WEIGHTS, *estimates])))
claim("the exact solver certifies every recovered game", exact.converged.all())
values, shape = np.asarray(exact.values), (len(LENGTHS), MATCHES)
misses = abs(values[1:] - values[0]).max(1).reshape(shape)
gains = np.asarray(br.metrics.exploitability(game(WEIGHTS), exact.strategies))
gains = gains[1:].max(1).reshape(shape)

rate, normal, check = panels(3)
for name, curves in ("error of the value", misses), ("exploitability in the true game", gains):
    medians = np.median(curves, 1)
    print(f"{name}:", *(f"{x:.2g}" for x in medians), f"and at last {curves[-1].max():.2g} at most")
    slope = np.polyfit(np.log(LENGTHS[long]), np.log(medians[long]), 1)[0]
    claim(f"it falls like n^{slope:.3f}", abs(slope + 0.5) < 0.2)
    (line,) = check.loglog(LENGTHS, medians, "o-", label=name)
    edges = np.quantile(curves, (0.05, 0.95), 1)
    check.fill_between(LENGTHS, *edges, color=line.get_color(), alpha=0.15, linewidth=0)
check.set(title="The recovered games, solved exactly", ylabel="median, and 5% to 95%")

rate.loglog(LENGTHS, measured, "o", label="maximum likelihood")
rate.loglog(LENGTHS, bound, "k:", linewidth=1, label="Cramér–Rao bound")
rate.set(title="The weights' error", ylabel="root mean square")
for axes in rate, check:
    axes.set(xlabel="n, stages observed", xmargin=0.04)
    axes.legend(loc="lower left")
grid = np.linspace(-4, 4, 101)
normal.hist(scores.ravel(), grid[::4], density=True, alpha=0.6)
normal.plot(grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), "k:", linewidth=1)
normal.set(title=f"n = {LENGTHS[-1]:,}. Dotted: standard normal", ylabel="density")
normal.set(xlabel="error, in units of the bound")
finish()
