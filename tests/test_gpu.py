"""Each public computation as a GPU gets it. To cover a new one, add a line to `COMPUTATIONS`."""

import re
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import assert_close, random
from jax.sharding import Mesh

import jaxbr as br
from jaxbr import learners as L
from jaxbr.sweep.kernel import GAMES, _memory, sharded
from jaxbr.sweep.program import programs

ON_GPU = jax.default_backend() == "gpu"
SMOOTH = br.Logit(0.5)

SMALL = {"states": 3, "actions": 3, "batch": 300}  # several tiles on a CPU
WIDE = {"states": 2, "actions": 5, "batch": 8}  # needs the simplex method
LARGE = {"states": 40, "actions": 2}  # needs matrix products
SPARSE = {"states": 40, "actions": 2, "successors": 3}  # needs an iterative evaluation


def values(dynamics, horizon=3, **options):
    return lambda game: br.run(game, dynamics, horizon=horizon, samples=3, **options).values


def played(*learners):
    return lambda game: br.play(game, learners, steps=200, key=jax.random.key(0), samples=3).values


def slope(function):
    return lambda game: jax.grad(lambda x: function(game.replace(rewards=x)).sum())(game.rewards)


def solved(game, **options):
    return br.solve(game, **options).values


def measured(game):
    start = br.ClosedLoop().init(game)
    state = start.strategies, start.values
    return (
        br.evaluate(game, start.strategies),
        br.occupancy(game, start.strategies),
        br.metrics.exploitability(game, start.strategies),
        br.metrics.energy(game, *state),
        br.metrics.perceived_payoff(game, *state),
        br.metrics.bellman_residual(game, start.values),
    )


def designed(game):
    def loss(rewards):
        return (solved(game.replace(rewards=rewards), response=SMOOTH) ** 2).sum()

    return br.design(loss, game.rewards, steps=3).losses


# Each is a function of games, the games' sizes, and how far two devices may differ in float32.
# TF32 would miss the first tolerance. Where best responses switch, rounding shifts a switch.
ROUNDING, SWITCHES = 2e-5, 2e-2
COMPUTATIONS = {
    "solve": (solved, SMALL, ROUNDING),
    "solve, wide": (solved, WIDE, ROUNDING),
    "solve, large": (solved, LARGE, ROUNDING),
    "solve, sparse": (solved, SPARSE, ROUNDING),
    "solve's gradient": (slope(lambda game: solved(game, response=SMOOTH)), LARGE, ROUNDING),
    "asymptotic value": (lambda game: br.asymptotic_value(game).values, WIDE, SWITCHES),
    "metrics": (measured, LARGE, ROUNDING),
    "closed loop": (values(br.ClosedLoop(), 1e60), SMALL, SWITCHES),
    "explicit steps": (
        values(br.ClosedLoop(response=SMOOTH), integrator=br.Explicit(0.03)),  # blocks, and a rest
        LARGE,
        ROUNDING,
    ),
    "run's gradient": (slope(values(br.ClosedLoop(response=SMOOTH))), WIDE, 10 * ROUNDING),
    "separate beliefs": (values(br.SeparateBeliefs()), WIDE, SWITCHES),
    "delta-converging": (values(br.DeltaConverging()), WIDE, SWITCHES),
    "open loop": (values(br.OpenLoop()), LARGE, SWITCHES),
    "full best response": (values(br.FullBestResponse()), WIDE, SWITCHES),
    "best response": (
        lambda game: br.run(game, br.BestResponse(), horizon=3).energy,
        WIDE,
        SWITCHES,
    ),
    "fictitious play": (values(br.FictitiousPlay(), 20), WIDE, SWITCHES),
    "optimistic gradient": (values(br.OptimisticGradient(), 20), WIDE, 10 * ROUNDING),
    "extragradient": (values(br.Extragradient(), 20), WIDE, 10 * ROUNDING),
    "play, with the model": (played(L.FictitiousPlay(), L.ClosedLoop()), LARGE, SWITCHES),
    "play, without": (played(L.MinimaxQ(), L.DecentralizedQ()), SPARSE, SWITCHES),
    "design": (designed, WIDE, 10 * ROUNDING),
}
# These also run in a GPU's layout on a CPU.
WITHOUT_GPU = "solve", "closed loop", "explicit steps"


def traced(function, *arguments, layout="gpu"):
    with jax.default_device(layout):
        return jax.jit(function).trace(*arguments)


def for_cuda(function, *arguments, **options):
    return traced(function, *arguments, **options).lower(lowering_platforms=("cuda",)).as_text()


def faults(program):
    """The lines that multiply at less than full precision, or call the host."""
    products = re.findall(r".*stablehlo\.(?:dot|convolution).*", program)
    calls = re.findall(r".*(?:callback|stablehlo\.(?:send|recv|infeed|outfeed)).*", program)
    full = re.compile("HIGHEST, HIGHEST|lhs_precision_type = f32, rhs_precision_type = f32")
    return [line for line in products if not full.search(line)] + calls


def test_the_checks_catch_what_they_look_for(float32):
    x = np.ones((2, 2))
    assert faults(for_cuda(lambda x: x @ x, x))
    assert faults(for_cuda(lambda x: jnp.matmul(x, x, precision="TF32_TF32_F32"), x))
    # Lowering a callback for CUDA raises where there is no GPU, which fails a test just as well.
    assert faults(jax.jit(lambda x: jax.debug.print("{}", x)).lower(x).as_text())
    assert not faults(for_cuda(lambda x: jnp.matmul(x, x, precision="highest"), x))


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPUTATIONS)
def test_it_lowers_for_cuda_in_full_precision_without_callbacks(name, float32):
    function, sizes, _ = COMPUTATIONS[name]
    assert faults(for_cuda(function, random(**sizes))) == []


def test_a_sweep_lowers_so_too_with_its_users_products_and_no_collectives(float32):
    def experiment(key):
        u = solved(br.games.random(key, states=2, actions=2, discount=0.9))
        return {"square": u @ u}

    (program,) = programs(experiment, 0, {})
    kernel = sharded(program, Mesh(np.array(jax.devices()), (GAMES,)), 64)
    text = for_cuda(kernel, np.zeros(2, np.uint32), {})
    assert "dot_general" in text
    assert "all_reduce" not in text
    assert faults(text) == []


def test_a_sweep_leaves_room_on_the_fullest_card():
    def card(used):
        return SimpleNamespace(memory_stats=lambda: {"bytes_limit": 8000, "bytes_in_use": used})

    with jax.default_device("gpu"):
        assert _memory([card(0), card(100)]) == (7900, 1000)
        assert _memory([card(0), card(7600)]) == (400, 100)


@pytest.mark.parametrize("layout", ["cpu", "gpu"])
def test_only_a_cpu_gets_tiles(layout, float32):
    text = for_cuda(solved, random(**SMALL), layout=layout)
    assert ("tensor<3x3x3x300xf32>" in text) == (layout == "gpu")
    assert ("reduce_window" in text) == (layout == "cpu")


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPUTATIONS if ON_GPU else WITHOUT_GPU)
def test_the_device_gives_what_a_cpu_does(name, float32):
    function, sizes, tolerance = COMPUTATIONS[name]
    games = jax.device_get(random(**sizes))
    found = traced(function, games).lower().compile()(games)
    with jax.default_device("cpu"):
        assert_close(found, jax.jit(function)(games), tolerance)


@pytest.mark.skipif(not ON_GPU, reason="needs a GPU")
def test_a_study_begun_on_a_cpu_goes_on_on_a_gpu(tmp_path, float32):
    def experiment(key):
        return {"u": solved(br.games.random(key, states=3, actions=3, discount=0.9))}

    with jax.default_device("cpu"):
        br.sweep(experiment, count=100, out=tmp_path)
        expected = br.sweep(experiment, count=2000)["u"].values
    assert_close(br.sweep(experiment, count=2000, out=tmp_path)["u"].values, expected, ROUNDING)
