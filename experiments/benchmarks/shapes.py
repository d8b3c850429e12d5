"""Time and peak memory of `solve` and `run` on small and large games, each in its own process."""

import resource
import subprocess
import sys
from functools import partial

from timing import first_and_best  # isort: skip

import jax
import numpy as np

import jaxbr as br


def two_pitches():
    """Soccer twice over, 1,522 states: a little larger than OpenSpiel's 1,444."""
    game = br.games.soccer()
    next_state, probability = game.transitions
    moves = br.Sparse(
        np.r_[next_state, next_state + game.num_states], np.r_[probability, probability]
    )
    return br.Game.from_arrays(np.r_[game.rewards, game.rewards], moves, game.discount)


def random(states, actions, **options):
    key = jax.random.key(2)
    return partial(br.games.random, key, states=states, actions=actions, discount=0.9, **options)


GAMES = {
    "one game, 5×3×3": random(5, 3),
    "10,000 of 5×3×3": random(5, 3, batch=10_000),
    "10,000 of 5×3×3, with ties": random(5, 3, batch=10_000, integers=1, successors=1),
    "1,000 of 10×4×4": random(10, 4, batch=1000),
    "300 of 13×2×7": random(13, (2, 7), batch=300),
    "one game, 100×10×10": random(100, 10),
    "soccer, 761 states": br.games.soccer,
    "soccer, 1,522 states": two_pitches,
    "100,000×4×4, 3 successors": random(100_000, 4, successors=3),
}


def measure(name):
    game = GAMES[name]()
    calls = partial(br.solve, game), partial(br.run, game, br.ClosedLoop(), horizon=1e3)
    repeats = 1 if game.rewards.size > 1e6 else 5
    cells = [
        f"{best * 1e3:,.1f} ms | {first - best:.1f} s"
        for first, best in (first_and_best(call, repeats) for call in calls)
    ]
    assert calls[0]().converged.all()
    assert calls[1]().ok.all()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"| {name} | {' | '.join(cells)} | {peak:.2f} GB |")


if sys.argv[1:]:
    measure(sys.argv[1])
else:
    print("| Games | `solve` | to compile | `run` to t = 1e3 | to compile | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|", flush=True)
    for name in GAMES:
        subprocess.run([sys.executable, __file__, name], check=True)
