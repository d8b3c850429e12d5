"""Work that would not fit is refused before it starts."""

import subprocess
import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from examples import random

import jaxbr as br
from jaxbr import memory
from jaxbr.cli.progress import in_chunks

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="mocks the host's memory")
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these limits")


@pytest.fixture
def scarce(monkeypatch):
    """50 MB are free, so that a missing check fails its test and harms nothing."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=50_000_000))


def cycle(states):
    after = np.roll(np.arange(states), 1).reshape(-1, 1, 1, 1)
    return br.Game.from_arrays(np.ones((states, 1, 1)), br.Sparse(after, np.ones(after.shape)), 0.5)


def zeros(folder):
    np.savez_compressed(folder / "game.npz", rewards=np.zeros(60_000_000, np.int8))
    return folder / "game.npz"


def lopsided(folder):
    rows = [f"{row},0,0," for n in range(150) for row in (f"tall,{n},", f"wide,,{n}", f"{n},,")]
    (folder / "game.csv").write_text("\n".join(["state,a_1,a_2,u_1,u_2,to_state", *rows]))
    return folder / "game.csv"


TOO_LARGE = {
    "100 × 100 × 2 × 2 × 100 transition": lambda _: br.games.random(
        jax.random.key(0), states=100, actions=2, discount=0.5, batch=100
    ),
    "1,000 × 4,000 × 1 × 1 × 1 transition": lambda _: cycle(4000).replace(discount=np.zeros(1000)),
    "2 × 500 × 100 × 20 × 1 transition": lambda _: br.games.stack(
        [cycle(500), br.Game.from_matrix(np.ones((100, 20)))]
    ),
    "dense transitions would need 0.144 GB": lambda _: cycle(3000).to_dense(),
    "unpacking the file would need 0.06 GB": lambda folder: br.load(zeros(folder)),
    "153 × 150 × 150 × 1 transition": lambda folder: br.load(lopsided(folder), discount=0.5),
    "the results of 1,000 games would need 0.08 GB": lambda _: br.sweep(
        lambda key: {"x": np.zeros(10_000)}, count=1000
    ),
    "the results of 100 games": lambda _: in_chunks(
        "", lambda games: np.zeros((50, 50_000)), cycle(1000).replace(discount=np.zeros(100))
    ),
    "going on after 128 states": lambda _: br.from_openspiel(
        pytest.importorskip("pyspiel").load_game("markov_soccer"), discount=0.5
    ),
    "10,000 × 1,000 states would": lambda _: br.solve(
        cycle(1000), response=br.Logit(np.ones(10_000))
    ),
    "100 × 1,000 states, recorded 65 times": lambda _: br.run(
        cycle(1000), br.ClosedLoop(gain=np.ones(100)), horizon=10
    ),
    "200 × 1,000 states, recorded 30 times": lambda _: br.play(
        cycle(1000),
        (br.learners.Fixed(),) * 2,
        steps=1e4,
        key=jax.random.split(jax.random.key(0), 200),
        samples=30,
    ),
    "10,000 games would": lambda _: cycle(1000)[None][np.zeros(10_000, int)],
    "3,000,000 samples": lambda _: br.run(cycle(1), br.ClosedLoop(), horizon=1, samples=3 * 10**6),
    "2,000,000 samples": lambda _: br.play(
        cycle(1), (br.learners.Fixed(),) * 2, steps=1e7, key=jax.random.key(0), samples=2 * 10**6
    ),
}


@pytest.mark.parametrize("message", TOO_LARGE)
def test_what_would_not_fit_is_refused_with_its_size(message, scarce, tmp_path):
    with pytest.raises(MemoryError, match=rf"{message}.*, and 0.05 GB is free: \w"):
        TOO_LARGE[message](tmp_path)


def test_a_call_is_refused_for_its_results_or_its_working_arrays(scarce, compilations):
    def check(function, x):
        memory.check_call("this", "do less", function, x, about=memory.SMALL)

    square = jax.jit(lambda x: jnp.sort(jnp.outer(x, x)))
    corner = jax.jit(lambda x: square(x)[0, 0])
    with pytest.raises(MemoryError, match=r"this would need 0\.072 GB"):
        check(square, np.ones(3000))
    jax.eval_shape(lambda: check(square, np.ones(3000)))
    assert not compilations
    with pytest.raises(MemoryError):
        check(corner, np.ones(3000))
    compilations.clear()
    check(corner, np.ones(3))
    corner(np.ones(3))
    assert len(compilations) == 1


def test_small_work_never_looks_at_the_memory(monkeypatch):
    monkeypatch.delattr(psutil, "virtual_memory")
    assert random().to_dense().replace(discount=0.5).discount == 0.5


@linux
@pytest.mark.parametrize(
    ("controller", "unlimited", "stats"),
    [("", "max", "file 9\nanon 300"), ("memory", 2**63 - 4096, "rss 9\ntotal_rss 300")],
)
def test_the_limit_of_a_group_above_ours_counts(
    controller, unlimited, stats, tmp_path, monkeypatch
):
    _, limit, used = memory.GROUPS[controller]
    for folder, most in (tmp_path / "job", 1000), (tmp_path / "job/step", unlimited):
        folder.mkdir()
        (folder / limit).write_text(f"{most}\n")
        (folder / "memory.stat").write_text(stats)
    (tmp_path / "groups").write_text(f"2:cpu:/\n1:{controller}:/job/step\n")
    monkeypatch.setattr(memory, "PROCESS_GROUPS", tmp_path / "groups")
    monkeypatch.setitem(memory.GROUPS, controller, (str(tmp_path), limit, used))
    assert memory.free_on_host() == 700


@linux
def test_a_limit_on_the_address_space_counts(monkeypatch):
    cap = psutil.Process().memory_info().vms + 10**8
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (cap, cap))
    assert memory.free_on_host() == pytest.approx(10**8, rel=0.5)


@linux
def test_a_long_loop_on_one_core_does_not_grow():
    # With `jnp.sum` in the sparse solver, these evaluations grew by 380 MB. `ru_maxrss` would start
    # at the parent's peak, and hide that.
    script = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import jax, jaxbr as br
game = br.games.random(jax.random.key(0), states=1300, actions=3, successors=4, discount=0.9)
x = br.ClosedLoop().init(game).strategies
step = lambda i, u: u + br.evaluate(game.replace(rewards=game.rewards + i), x)
repeat = jax.jit(lambda n: jax.lax.fori_loop(0, n, step, x.row[:, 0]))
for n in 1, 400:
    repeat(n).block_until_ready()
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    before, after = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert after - before < 50_000  # kB
