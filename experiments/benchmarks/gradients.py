"""The cost of a value with its gradient, against the value alone, and reverse mode's memory."""

import resource
import subprocess
import sys
from functools import partial

from timing import best_of_each  # isort: skip

import jax

import jaxbr as br

LOGIT = br.Logit(0.1)


def random(states, actions, **options):
    key = jax.random.key(3)
    return br.games.random(key, states=states, actions=actions, discount=0.9, **options)


def solved(game, response):
    return br.solve(game, response=response).values.sum()


def played(game, response):
    return (br.solve(game, response=response).strategies.row ** 2).sum()


def learned(game, integrator=None):
    path = br.run(game, br.ClosedLoop(response=LOGIT), horizon=1e6, integrator=integrator)
    area = br.metrics.area(path.times, path.energy.mean(-1), clock="log")
    return area.sum() + path.final.values.sum()


def of_rewards(loss):
    return lambda rewards, game: loss(game.replace(rewards=rewards))


def costs():
    losses = {
        "`solve`: values": partial(solved, response=br.Hard()),
        "`solve`: strategies": partial(played, response=br.Hard()),
        "Logit `solve`: values": partial(solved, response=LOGIT),
        "Logit `solve`: strategies": partial(played, response=LOGIT),
        "`run` to t = 1e6": learned,
    }
    columns = {
        "One game, 5×3×3": random(5, 3),
        "1,000 of 5×3×3": random(5, 3, batch=1000),
        "200 of 10×4×4": random(10, 4, batch=200),
        "50 of 13×2×7": random(13, (2, 7), batch=50),
        "Soccer": br.games.soccer(),
    }
    print("| Loss |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name, loss in losses.items():
        cells = []
        for game in columns.values():
            calls = map(jax.jit, (of_rewards(loss), jax.value_and_grad(of_rewards(loss))))
            repeats = 30 if "solve" in name else 3
            alone, both = best_of_each([partial(f, game.rewards, game) for f in calls], repeats)
            cells.append(f"{alone * 1e3:,.1f} ms, {both / alone:.2f}×")
            jax.clear_caches()
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def memory(step):
    """In a process of its own, so that the peak is this gradient's."""
    games, integrator = random(10, 4, batch=1000), br.Smooth(step)
    path = br.run(games[:8], br.ClosedLoop(response=LOGIT), horizon=1e6, integrator=integrator)
    loss = of_rewards(partial(learned, integrator=integrator))
    compiled = jax.jit(jax.grad(loss)).lower(games.rewards, games).compile()
    assert jax.numpy.isfinite(compiled(games.rewards, games)).all()
    buffers = compiled.memory_analysis().temp_size_in_bytes / 1e9
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"| {path.steps.max():,} | {buffers:.3f} GB | {peak:.2f} GB |")


if sys.argv[1:]:
    memory(float(sys.argv[1]))
else:
    print("| Steps | Working arrays | The process's peak |\n|--:|--:|--:|", flush=True)
    for step in (br.Smooth().step, br.Smooth().step / 10):
        subprocess.run([sys.executable, __file__, str(step)], check=True)
    costs()
