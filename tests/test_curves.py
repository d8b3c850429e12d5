import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import assert_close, assert_derivatives, random

import jaxbr as br
from jaxbr.metrics import area, fitted_rate, time_to_reach

TIMES = 20 * np.linspace(0, 1, 33) ** 2
RATES = np.array([1.0, 3.0])


def test_an_exponential_gives_its_closed_forms():
    curves = 5 * np.exp(-RATES[:, None] * TIMES)
    assert_close(area(TIMES, curves), np.trapezoid(curves, TIMES))
    assert_close(fitted_rate(TIMES, curves), RATES)
    assert_close(time_to_reach(TIMES, curves, 1e-3), np.log(5e3) / RATES)


def test_a_power_law_on_the_logarithmic_clock(precision):
    times = np.append(0, np.logspace(0, 300, 64))
    curve = jnp.asarray((1 + times) ** -0.01)
    assert_close(fitted_rate(times, curve, clock="log"), 0.01, 1e-7)
    assert_close(time_to_reach(times, curve, 0.05, clock="log"), 100 * np.log(20), 1e-2)


def test_the_time_to_reach_a_level_ignores_how_long_the_run_goes_on():
    times = np.append(0, np.logspace(-2, 12, 400))
    curves = np.array([(1 + times) ** -0.1, np.exp(-times) + 0.1])
    np.testing.assert_allclose(time_to_reach(times, curves, 0.5), [1023, np.log(2.5)], 0.03)


def test_rounding_at_the_bottom_does_not_bend_the_rate():
    assert_close(fitted_rate(TIMES, np.maximum(np.exp(-5 * TIMES), 1e-16)), 5)
    assert np.isnan(fitted_rate(TIMES, 0 * TIMES))


def test_flat_curves_and_zeros_have_a_time_and_a_gradient():
    curves = np.array([[0.0], [1e-3], [1]]) + 0 * TIMES
    assert_close(time_to_reach(TIMES, curves, 1e-3), np.array([0, 10, 20]), 1e-9)
    assert np.isfinite(jax.grad(lambda x: time_to_reach(TIMES, x, 1e-3).sum())(curves)).all()


@pytest.mark.slow
def test_each_differentiates_through_a_trajectory():
    path = br.run(random(), br.ClosedLoop(), horizon=1e3)

    def numbers(by):
        error = path.error(path.final.values + 0.01 + by[0]) ** (1 + by[1])
        options = path.times, error
        return area(*options), fitted_rate(*options, clock="log"), time_to_reach(*options, 0.03)

    assert_derivatives(numbers, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: area(TIMES, np.ones((33, 5))), "with time last"),
        (lambda: area(TIMES[::-1], TIMES), "increasing"),
        (lambda: area(TIMES, TIMES, clock="linear"), "the clock must be"),
        (lambda: area([0, 1e60], np.ones(2, "float32")), 'use clock="log"'),
        (lambda: time_to_reach(TIMES, TIMES, 0), "the level is 0"),
        (lambda: fitted_rate(TIMES, TIMES, after=20), "fewer than two"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
