"""The reversible loop, against the same steps in a `scan`, which JAX differentiates itself."""

import jax
import jax.numpy as jnp
import pytest
from examples import assert_close
from jax import lax

from jaxbr import adjoint


def pendulum(repeat, count):
    def final(pull, start):
        def step(index, carry):
            angle, speed = carry
            speed -= 0.01 * pull[0] * jnp.sin(angle + pull[1] * jnp.cos(index / 50))
            return angle + 0.01 * speed, 0.999 * speed

        return jnp.sum(repeat(count, step, (start, jnp.zeros_like(start)))[0] ** 2)

    return final


def unrolled(count, step, start):
    return lax.scan(lambda x, i: (step(i, x), None), start, jnp.arange(count, dtype="int32"))[0]


def crowd(repeat, count):
    """Wide enough for `fusion` to store results, with long sums, a gather and a scan."""

    def final(pull, start):
        weights = jnp.cos(jnp.arange(6 * 5 * 400).reshape(6, 5, 400))

        @jax.jit
        def step(_, x):
            field = jnp.sin(weights * (pull[0] * x + pull[1] * x * x + 1)).mean((0, 1))
            mixed = (field + x - pull[1] * x)[jnp.arange(1200) * 7 % 400].reshape(3, 400)
            return lax.scan(lambda x, y: (x + 0.1 * (y - x * y.mean()), None), x, mixed)[0]

        return jnp.mean(repeat(count, step, jnp.linspace(start[0], start[1], 400)) ** 2)

    return final


def compare(transform, count, tolerance=1e-11, system=pendulum):
    pull, start = jnp.array([1.3, 0.2]), jnp.array([0.5, -1.0, 2.0])
    functions = (transform(system(repeat, count)) for repeat in (adjoint.repeat, unrolled))
    assert_close(*(jax.jit(f)(pull, start) for f in functions), tolerance)


@pytest.mark.parametrize("count", [0, 1, adjoint.CHECKPOINTS, adjoint.CHECKPOINTS + 1, 5000])
def test_reverse_mode_is_right_however_many_checkpoints_it_needs(count):
    compare(lambda f: jax.grad(f, (0, 1)), count)


@pytest.mark.slow
@pytest.mark.parametrize("outer", [jax.jacfwd, jax.jacrev])
@pytest.mark.parametrize("inner", [jax.jacfwd, jax.jacrev])
def test_mixed_second_derivatives_in_every_mode(outer, inner):
    compare(lambda f: outer(inner(f, 0), (0, 1)), 100)


@pytest.mark.slow
@pytest.mark.parametrize("outer", [lambda f: f, jax.jacfwd, jax.jacrev])
def test_rewritten_steps_keep_their_derivatives(outer):
    compare(lambda f: outer(jax.grad(f, (0, 1))), 4, system=crowd)


def test_a_third_derivative():
    compare(lambda f: jax.jacrev(jax.jacrev(jax.jacrev(f)), 1), 70)


def test_reverse_mode_around_a_vmap_with_a_shared_argument():
    def transform(f):
        return jax.grad(lambda p, x: jax.vmap(f, (None, 0))(p, x).sum(), (0, 1))

    compare(transform, 100)


def test_members_of_a_vmap_may_take_different_numbers_of_steps():
    def power(base, count):
        return adjoint.repeat(count, lambda _, x: x * base, jnp.ones_like(base))

    counts = jnp.array([0, 3, 200], "int32")
    slopes = jax.vmap(jax.grad(power), (None, 0))(jnp.array(1.01), counts)
    assert_close(slopes, counts * 1.01 ** (counts - 1.0).astype(float), 1e-9)
