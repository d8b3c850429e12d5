"""The default closed loop against explicit steps in numba, at equal error, on one core."""

from functools import partial

from timing import first_and_best, seconds  # isort: skip

import jax
import numpy as np
from baselines import explicit_closed_loop

import jaxbr as br

HORIZON = 1e3
MEASURED = 64  # games on which errors are measured
REFERENCE_STEP = 5e-5
STEPS = (4e-4, 8e-4, 1.6e-3, 3.2e-3, 6.4e-3)

games = br.games.random(jax.random.key(1), states=5, actions=3, discount=0.9, batch=1024)


def run(horizon):
    return br.run(games, br.ClosedLoop(), horizon=horizon)


_, ours = first_and_best(partial(run, HORIZON), 10)
path = run(HORIZON)
reference = explicit_closed_loop(games[:MEASURED], path.times, REFERENCE_STEP)
ranges = np.ptp(np.asarray(games.rewards[:MEASURED]), axis=(1, 2, 3))


def errors(values):
    """Each game's error in its worst state, as a share of its payoff range, `[games, T]`."""
    return abs(np.asarray(values)[:MEASURED] - reference).max(-1) / ranges[:, None]


ladder = [errors(explicit_closed_loop(games[:MEASURED], path.times, step)) for step in STEPS]
print(f"jaxbr: {ours * 1e3:.1f} ms; largest error {errors(path.values).max():.1e}")
measures = {
    "at the worst time": lambda error: np.median(error.max(1)),
    "at the horizon": lambda error: np.median(error[:, -1]),
}
for name, measure in measures.items():
    error, rungs = measure(errors(path.values)), [measure(rung) for rung in ladder]
    step = np.exp(np.interp(np.log(error), np.log(rungs), np.log(STEPS)))
    matched = measure(errors(explicit_closed_loop(games[:MEASURED], path.times, step)))
    theirs = seconds(partial(explicit_closed_loop, games, path.times, step))
    print(
        f"median error {name}: {error:.1e}; numba reaches {matched:.1e} with steps of {step:.2g}, "
        f"in {theirs:.1f} s ({theirs / 1024 / (HORIZON / step) * 1e9:.0f} ns a step): "
        f"{theirs / ours:.0f}×"
    )

for horizon in 1e3, 1e30, 1e100, 1e200, 1e300:
    steps = run(horizon).steps.max()
    print(
        f"t = {horizon:.0e}: {steps} steps, {first_and_best(partial(run, horizon))[1] * 1e3:.0f} ms"
    )
