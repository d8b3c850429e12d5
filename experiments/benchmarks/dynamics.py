"""The time of one step of each dynamic, for each game, against the closed loop's."""

from functools import partial

from timing import first_and_best  # isort: skip

import jax

import jaxbr as br

RUNS = {
    "ClosedLoop": (br.ClosedLoop(), 1e3),
    "DeltaConverging": (br.DeltaConverging(), 1e3),
    "SeparateBeliefs": (br.SeparateBeliefs(), 1e3),
    "OpenLoop": (br.OpenLoop(), 10),
    "FullBestResponse": (br.FullBestResponse(), 10),
    "BestResponse": (br.BestResponse(), 8),
    "FictitiousPlay": (br.FictitiousPlay(), 1000),
}


def random(states, actions, **options):
    key = jax.random.key(3)
    return br.games.random(key, states=states, actions=actions, discount=0.9, **options)


def by_vmap(games, dynamics, horizon):
    return jax.vmap(lambda game: br.run(game, dynamics, horizon=horizon))(games)


COLUMNS = {
    "8 of 5×3×3": (br.run, random(5, 3, batch=8)),
    "10,000 of 5×3×3": (br.run, random(5, 3, batch=10_000)),
    "1,000 of those, by `vmap`": (
        jax.jit(by_vmap, static_argnames="horizon"),
        random(5, 3, batch=1000),
    ),
    "300 of 9×4×6": (br.run, random(9, (4, 6), batch=300)),
    "Soccer": (br.run, br.games.soccer()),
}


def step_time(run, games, dynamics, horizon):
    call = partial(run, games, dynamics, horizon=horizon)
    path = call()
    assert path.ok.all()
    best = min(first_and_best(call, 1 if games.rewards.size > 2e4 else 5))
    steps = max(path.steps.max(), len(path.times) - 1)  # a path without switches moves too
    return best / steps / path.ok.size


print("| Dynamic |", " | ".join(COLUMNS), "|\n|---|" + "--:|" * len(COLUMNS))
closed_loop = None
for name, (dynamics, horizon) in RUNS.items():
    times = [step_time(run, games, dynamics, horizon) for run, games in COLUMNS.values()]
    closed_loop = closed_loop or times
    cells = (f"{x * 1e6:,.2f} ({x / y:.1f}×)" for x, y in zip(times, closed_loop, strict=True))
    print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
