"""In fixed games, w(t) = e^−t·w(0) and |r(x) − v| ≤ w.

`Exact` only ever moves toward best responses. The energy is measured afterwards.
"""

import numpy as np
from study import QUICK, band, claim, finish, panels, random

import jaxbr as br

HORIZON, TOLERANCE = 8, 1e-9

families = {
    "3×3": random(1, 3, 0),
    "3×3, payoffs −1, 0, 1": random(1, 3, 0, integers=1),
}
if not QUICK:
    families |= {
        "5×5": random(1, 5, 0),
        "5×5, payoffs −1, 0, 1": random(1, 5, 0, integers=1),
        "5 states of 3×3, u fixed": random(),
    }

law, lemma, errors = panels(3)
for name, games in families.items():
    dynamics = br.BestResponse()
    fixed = np.linspace(-1, 1, games.num_states)
    start = dynamics.init(games).replace(values=fixed)
    path = br.run(games, dynamics, horizon=HORIZON, start=start, integrator=br.Exact())

    value = br.solve(br.Game.from_matrix(br.metrics.auxiliary_games(games, fixed))).values
    payoff = br.metrics.perceived_payoff(games[:, None], path.strategies, fixed)
    energy, miss = np.asarray(path.energy), np.abs(payoff - value.swapaxes(1, 2))
    error = path.worst(abs(energy - np.exp(-path.times)[:, None] * energy[:, :1]))
    excess, switches = np.max(miss - energy), path.steps[:, -1]

    print(f"{name}: {np.median(switches):,.0f} switches in the median, {switches.max():,} at most")
    claim(f"|w − e^−t·w(0)| is at most {error.max():.1e}", error.max() <= TOLERANCE)
    claim(f"|r(x) − v| − w is at most {excess:.1e}", excess <= TOLERANCE)
    errors.plot(path.times[1:], error.max(0)[1:], label=name)
    if name == "3×3":
        band(law, path.times, energy[..., 0] / energy[:, 0], label="Exact()", linewidth=3)
        for other, label in (br.Explicit(0.01), "Explicit(0.01)"), (br.Implicit(), "Implicit()"):
            rough = br.run(games, dynamics, horizon=HORIZON, integrator=other)
            ratio = rough.energy[..., 0] / rough.energy[:, 0]
            law.plot(rough.times, np.median(ratio, 0), label=label)
        law.plot(path.times, np.exp(-path.times), "k:", label="$e^{-t}$")
        lemma.plot(energy[:300].ravel(), miss[:300].ravel(), ".", markersize=1, alpha=0.4)

law.set(xlabel="t", ylabel="w(t) / w(0), median", yscale="log", ylim=(1e-5, 2), title="3×3 games")
law.legend()
lemma.axline((1e-4, 1e-4), (1, 1), color="k", linestyle=":", label="|r(x) − v| = w")
lemma.set(xlabel="w", ylabel="|r(x) − v|", xscale="log", yscale="log", title="Along their paths")
lemma.set(xlim=(1e-4, 2), ylim=(1e-7, 2))
lemma.legend()
errors.axhline(TOLERANCE, color="k", linestyle=":")
errors.set(xlabel="t", ylabel="$|w - e^{-t} w(0)|$", yscale="log", ylim=(1e-16, 1e-8))
errors.set(title="The worst game of each kind")
errors.legend(loc=(0.03, 0.47))
finish()
