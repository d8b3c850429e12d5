"""Make soccer fair at the kick-off, with a small change of rewards in the L2 norm."""

import re

import jax
import jax.numpy as jnp
import numpy as np
from study import QUICK, claim, finish, panels

import jaxbr as br

ROUTES = {  # the temperature of each search, where 0 is the exact value
    "design, smooth throughout": (0.01, 0.003, 0.001, 0.0003, 0.0003),
    "design, exact at first": (0, 0.001, 0.001, 0.0003, 0.0003),
}
if QUICK:
    ROUTES = {"design": (0.01, 0.003, 0.003)}
WARM = br.Logit(0.01)
STEPS = 25 if QUICK else 50
COSTS = np.geomspace(0.01, 100, 3 if QUICK else 25)
FAIR = 1e-7  # the largest value that counts as 0

soccer = br.games.soccer()
states = [soccer.names.state(s) for s in range(soccer.num_states)]
kick_off = np.eye(len(states))[0]
playing = (np.array(states) != "finished")[:, None, None]  # nobody pays after the final whistle


def changed(change):
    return soccer.replace(rewards=soccer.rewards + playing * change)


def value(change):
    return br.solve(changed(change)).values[0]


@jax.jit
def spend(change, radius, response):
    """The change within this budget that leaves A the least."""
    return br.design(
        lambda change: br.solve(changed(change), response=response).values[0],
        change,
        steps=STEPS,
        project=lambda change: br.projections.budget(change, radius),
    )


@jax.jit
def play(change, response):
    """The value, and how often each pair of actions is played, which should be its gradient."""
    solution = br.solve(changed(change), response=response)
    row, column = solution.strategies
    visits = br.occupancy(soccer, solution.strategies, kick_off)
    return solution.values[0], playing * jnp.einsum("s,sa,sb->sab", visits, row, column)


def unit(change):
    change = np.broadcast_to(playing * np.asarray(change), soccer.rewards.shape)
    return change / np.linalg.norm(change)


def price(direction, values, precision):
    """The least cost that is fair in this direction, by bisection from its values at `COSTS`."""
    if values.min() > FAIR / 2:
        return np.inf
    first = np.argmax(values <= FAIR / 2)
    low, high = COSTS[first - 1 : first + 1]
    while high - low > precision * high:
        middle = np.sqrt(low * high)
        low, high = (middle, high) if value(middle * direction) > FAIR / 2 else (low, middle)
    return high


def balance(temperatures):
    """The exact value has kinks, so end by cooling a smooth one. Gives the change's direction."""
    change, radius, finished = np.zeros(soccer.rewards.shape), 0.0, True
    for temperature in temperatures:
        response = br.Logit(temperature) if temperature else br.Hard()
        edge, gradient = play(change, response if temperature else WARM)
        radius += float(edge / np.linalg.norm(gradient))  # Newton's step toward a fair game
        result = spend(change, radius, response)
        change, finished = np.asarray(result.params), finished and result.ok
        print(f"τ = {temperature:g}: a budget of {radius:.4f} leaves {result.loss:+.1e}")
    claim("every search took all its steps", finished)
    # At a least change, no move along the constraint saves anything: it opposes the gradient.
    cosine = np.vdot(unit(change), -unit(play(change, response)[1]))
    claim(f"the change is opposite to how often play meets it: cosine {cosine:.5f}", cosine > 0.99)
    return unit(change)


first_gradient = play(np.zeros(soccer.rewards.shape), br.Logit(0.0003))[1]
DIRECTIONS = {name: balance(temperatures) for name, temperatures in ROUTES.items()} | {
    "along the first gradient": unit(-first_gradient),
    "handicap in the kick-off state": unit(-kick_off[:, None, None]),
    "handicap in every state": unit(-1),
    "lower A's prize for a goal": unit(-np.maximum(soccer.rewards, 0)),
    "raise B's prize for a goal": unit(np.minimum(soccer.rewards, 0)),
}
curves, *pitches = panels(3, width_ratios=(1.5, 1, 1))
edge, prices = value(np.zeros(soccer.rewards.shape)), {}
print(f"A's edge is {edge:.5f} a stage, or {edge / (1 - soccer.discount):.4f} discounted goals")
for name, direction in DIRECTIONS.items():
    values = np.array([value(cost * direction) for cost in COSTS])
    prices[name] = price(direction, values, 1e-6 if name in ROUTES else 0.1 if QUICK else 1e-4)
    print(f"{name}: {prices[name]:.4f}")
    label = f"{name}: {prices[name]:.3g}".replace("inf", "never")
    curves.plot(COSTS, values, label=label)

best = min(ROUTES, key=prices.get)
cost = prices[best]
change = cost * DIRECTIONS[best]
fair = br.solve(changed(change))
lower, upper = fair.lower[0], fair.upper[0]
claim(f"the value is in [{lower:.2e}, {upper:.2e}]", -FAIR < lower <= upper < FAIR)
saving = min(prices[name] for name in prices.keys() - ROUTES) / cost
claim(f"the cheapest alternative costs {saving:.2f} times as much", saving > 1.1)

# A change of c in one entry adds c² to the squared cost. Charge it to each player's square.
shares = (change**2).sum((1, 2)) / cost**2
for s in np.argsort(-shares)[:5]:
    print(f"{states[s]} takes {shares[s]:.1%} of the squared cost")
print(f"The largest change is {abs(change).max():.3f}")
squares = np.array([re.findall(r"\d", name) for name in states[:-1]], int).reshape(-1, 2, 2)
for player, pitch in enumerate(pitches):
    heat = np.zeros((4, 5))
    np.add.at(heat, tuple(squares[:, player].T), 100 * shares[:-1])
    pitch.imshow(heat, aspect="auto", cmap="Oranges", vmin=0, vmax=1.6 * heat.max())
    for (row, column), share in np.ndenumerate(heat):
        pitch.text(column, row, f"{share:.0f}" if share >= 0.5 else "", ha="center", va="center")
    pitch.plot(*squares[0, player, ::-1], "ko", markersize=26, fillstyle="none")
    pitch.vlines((-0.5, 4.5), 0.5, 2.5, "k", linewidth=5, clip_on=False)
    pitch.spines[:].set_visible(True)
    pitch.set(xticks=range(5), yticks=range(4), xlabel="circled: at the kick-off")
    pitch.set_title(f"% of the squared cost, by where\n{'AB'[player]} is (attacks {'←→'[player]})")

curves.axhline(0, color="k", linestyle=":", linewidth=1)
curves.set(xscale="log", ylim=(-0.2 * edge, 1.05 * edge), title="The exact value at the kick-off")
curves.set(xlabel="cost: L2 norm of the change", ylabel="value, per stage")
curves.figure.legend(loc="outside lower center", ncols=4, title="The cost of a fair game")
finish()
