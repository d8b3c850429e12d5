"""Derivatives of runs, against central differences and against an independent integration."""

import jax
import jax.numpy as jnp
import numpy as np
import oracles
import pytest
from examples import (
    assert_close,
    assert_derivatives,
    assert_relatively_close,
    central_difference,
    masked,
    moved,
    random,
    random_strategies,
)

import jaxbr as br


def results(path):
    return path.values, path.energy, path.strategies, path.final.values, path.final.strategies


def start_at(game, dynamics, by):
    start, other = dynamics.init(game), random_strategies(game)
    strategies = jax.tree.map(lambda a, b: a + (0.5 + by) * (b - a), start.strategies, other)
    return start.replace(
        strategies=strategies, values=by * np.arange(game.num_states) + start.values
    )


@pytest.mark.slow
def test_everything_in_the_closed_loop_by_everything():
    games = masked(random(states=3, batch=2))

    def everything(by):
        speeds = 1 + by[6] * np.arange(3)
        loop = br.ClosedLoop(2 + by[4], 1.5 + by[5], speeds=speeds, response=br.Logit(0.1 + by[3]))
        start = start_at(games, loop, by[7])
        return results(br.run(moved(games, by), loop, horizon=1e3, start=start))

    assert_derivatives(everything, 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "horizon", "integrator"),
    [
        (br.BestResponse, 5, None),
        (br.OpenLoop, 5, None),
        (br.FullBestResponse, 2, br.Explicit(0.01)),
        (br.SeparateBeliefs, 1e3, br.Implicit()),
        (br.DeltaConverging, 1e300, None),
        (br.FictitiousPlay, 200, None),
    ],
)
def test_every_other_dynamic_and_integrator(kind, horizon, integrator):
    game = masked(random(states=3, discount=0.6, successors=2))

    def summary(by):
        dynamics = kind(response=br.Logit(0.2 + by[3]))
        start = start_at(game, dynamics, 0.1 + by[4])
        path = br.run(
            moved(game, by), dynamics, horizon=horizon, start=start, integrator=integrator
        )
        return jnp.concatenate([x.ravel() for x in jax.tree.leaves(results(path))])

    assert_derivatives(summary, 5, ["reverse"])


def test_through_a_rate_and_a_record_of_ones_own():
    game = random(states=2)

    def recorded(by):
        loop = br.ClosedLoop(rate=lambda t: (1 + t) ** (by[0] - 0.8), response=br.Logit(0.3))

        def record(game, state):
            return jnp.sum((state.values - by[1]) ** 2)

        return br.run(game, loop, horizon=5, record=record, integrator=br.Explicit(0.01)).recorded

    assert_derivatives(recorded, 2, ["reverse"])


@pytest.mark.slow
def test_second_derivatives_through_both_kinds_of_step():
    game = random(states=2, actions=2)

    def loss(by):
        path = br.run(moved(game, by), br.ClosedLoop(response=br.Logit(0.3 + by[3])), horizon=1e3)
        return path.energy.sum() + path.values.sum()

    along = np.array([1, -1, 0.3, 0.5])
    slopes = jax.jit(lambda h: jax.jvp(jax.grad(loss), (h * along,), (along,)))
    assert_relatively_close(slopes(0.0)[1], central_difference(lambda h: slopes(h)[0]))


def test_gradients_at_low_temperatures_match_an_independent_integration():
    game = br.Game.from_matrix(random(seed=2, states=1, actions=4).rewards[0])
    times = br.run(game, br.BestResponse(), horizon=5).times

    def metrics(x):
        """Of how far the row player is from where she starts."""
        curve = ((x[:, 0] - 0.25) ** 2).sum(-1)
        return jnp.stack([curve[-1], br.metrics.area(times, curve)])

    @jax.jit
    @jax.jacfwd
    def slopes(h, temperature):
        dynamics = br.BestResponse(response=br.Logit(temperature))
        return metrics(br.run(moved(game, [h, 0, 0]), dynamics, horizon=5).strategies.row)

    for temperature in (0.1, 0.02, 0.005):

        def reference(h, temperature=temperature):
            there = moved(game, [h, 0, 0])
            return metrics(oracles.logit_path(there, temperature, times, tolerance=1e-13)[0])

        np.testing.assert_allclose(
            slopes(0.0, temperature), central_difference(reference, 1e-7), 0.01
        )


@pytest.mark.slow
def test_awkward_games_give_no_nan_under_vmap(float32):
    payoffs = np.array(
        [np.zeros((3, 3)), np.full((3, 3), 7), np.arange(9).reshape(3, 3), np.eye(3)]
    )
    games = masked(random(states=2, batch=4).replace(rewards=np.stack([payoffs] * 2, 1)))

    def loss(rewards, temperature, game):
        loop = br.ClosedLoop(response=br.Logit(temperature))
        pure = [jax.nn.one_hot(legal.argmax(-1), 3) for legal in game.legal]
        start = loop.init(game).replace(strategies=pure)
        path = br.run(game.replace(rewards=rewards), loop, horizon=1e300, start=start)
        return path.final.values.sum(), path.energy.sum()

    def both(temperature, game):
        point = game.rewards, temperature
        _, pull = jax.vjp(lambda *x: loss(*x, game), *point)
        return pull((1.0, 1.0)), jax.jvp(lambda *x: loss(*x, game), point, (1 + 0 * point[0], 0.0))[
            1
        ]

    mapped = jax.jit(jax.vmap(jax.vmap(both, (None, 0)), (0, None)))
    reverse, forward = mapped(jnp.array([1, 1e-3, 1e-5]), games)
    assert all(np.isfinite(x).all() for x in (*reverse, *forward))
    assert_close(forward[0], 2, 1e-2)  # a constant adds itself to each value


def test_derivatives_go_on_in_a_game_that_starts_at_rest():
    game = random(states=2, actions=2, discount=0.999)
    loop = br.ClosedLoop(gain=100, response=br.Logit(1))

    def final(shift):
        there = game.replace(rewards=jnp.full_like(game.rewards, shift))
        return br.run(there, loop, horizon=1e30, integrator=br.Implicit()).final.values

    assert_close(jax.jvp(final, (0.0,), (1.0,))[1], 1 - 1e30**-0.1, 1e-6)


def test_they_go_on_in_a_fixed_game_with_short_steps_too():
    def first_action(shift):
        game = br.Game.from_matrix(jnp.array([[1 + shift, -1], [-1, 1]]))
        dynamics, steps = br.BestResponse(response=br.Logit(0.5)), br.Implicit(1e-3)
        return br.run(game, dynamics, horizon=20, integrator=steps).final.strategies.row[0, 0]

    assert_close(jax.jvp(first_action, (0.0,), (1.0,))[1], -0.05, 1e-7)


def test_reverse_mode_needs_no_more_memory_for_more_steps():
    games = random(states=2, actions=2, batch=8)

    def memory(step):
        def loss(rewards):
            loop, steps = br.ClosedLoop(response=br.Logit(1)), br.Explicit(step)
            return br.run(
                games.replace(rewards=rewards), loop, horizon=10, integrator=steps
            ).values.sum()

        return jax.jit(jax.grad(loss)).lower(games.rewards).compile().memory_analysis()

    assert memory(1e-7).temp_size_in_bytes <= 1.1 * memory(1e-3).temp_size_in_bytes


@pytest.mark.parametrize("dynamics", [br.ClosedLoop(), br.BestResponse(), br.FictitiousPlay()])
def test_a_hard_run_refuses_to_be_differentiated(dynamics):
    game = br.Game.from_matrix(np.eye(2))

    def by_payoffs(x):
        return br.run(game.replace(rewards=x * game.rewards), dynamics, horizon=1).values.sum()

    def by_start(x):
        start = dynamics.init(game).replace(strategies=[[[x, 1 - x]]] * 2)
        return br.run(game, dynamics, horizon=1, start=start).energy.sum()

    def by_rate(x):
        return br.run(game, br.ClosedLoop(rate=lambda t: x / (1 + t)), horizon=1).values.sum()

    for function in (by_payoffs, by_start, by_rate):
        with pytest.raises(TypeError, match=r"Hard\(\).*Logit\(temperature\)"):
            jax.grad(function)(0.3)
