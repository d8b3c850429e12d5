"""Sweeps in real processes: on several devices and hosts, and killed. This file is their script."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbr as br
from jaxbr.sweep.kernel import Kernel
from jaxbr.sweep.results import Results

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

STUDY = {"count": 203, "grid": {"discount": [0.5, 0.9]}, "chunk": 10}
PATIENCE = 300  # seconds, after which a process is taken to hang


def closed_loop(key, discount):
    game = br.games.random(key, states=2, actions=2, discount=discount)
    return {"u": br.run(game, br.ClosedLoop(), horizon=100, samples=2).final.values}


def chaotic(key, discount):
    """Quick to compile, and any difference in rounding grows to order 1."""
    x = jax.random.uniform(key, 3)
    return {"u": jax.lax.fori_loop(0, 200, lambda _, x: jnp.sin(9 * x + discount * x.sum()), x)}


def child(result, experiment="chaotic", devices=1, host=None, port=None, pause=0, halt=None, **own):
    """Each chunk takes `pause` seconds more to save, and the sweep waits after `halt` chunks."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_num_cpu_devices", devices)
    if host is not None:
        join(host, f"127.0.0.1:{port}")
    fsync, add, call = os.fsync, Results.add, Kernel.__call__
    added, games, used = [], [], []

    def add_then_wait(results, chunk):
        add(results, chunk)
        added.append(chunk)
        if len(added) == halt:
            print("halted", flush=True)
            sys.stdin.readline()

    def call_and_count(kernel, chunk):
        games.append(chunk.stop - chunk.start)
        used.append(len(kernel._compiled.output_shardings["u"].device_set))
        return call(kernel, chunk)

    os.fsync, Results.add = lambda file: (time.sleep(pause), fsync(file)), add_then_wait
    Kernel.__call__ = call_and_count
    data = br.sweep(globals()[experiment], **STUDY | own)
    np.savez(result, u=data["u"], games=sum(games), devices=max(used))


def join(host, address):
    from jaxlib import _jax

    # Gloo would listen wherever the machine's name leads.
    _jax.make_gloo_tcp_collectives = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
    local = {"coordinator_bind_address": address, "cluster_detection_method": "deactivate"}
    jax.distributed.initialize(address, 2, host, **local)


@pytest.fixture
def start(tmp_path):
    """Starts a child, whose `result()` waits for its values and its share of the work."""
    children = []

    def start(**options):
        path = tmp_path / f"result-{len(children)}.npz"
        command = [sys.executable, __file__, json.dumps({"result": path, **options}, default=str)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        children.append(process := subprocess.Popen(command, text=True, **pipes))

        def result():
            _, errors = process.communicate(timeout=PATIENCE)
            assert process.returncode == 0, errors
            return dict(np.load(path))

        process.result = result
        return process

    yield start
    for process in children:
        with process:
            process.kill()


@pytest.fixture
def start_hosts(start):
    def start_hosts(first, second):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        return start(host=0, port=port, **first), start(host=1, port=port, **second)

    return start_hosts


def said(stream, words):
    """Wait for a line with these words."""
    return any(words in line for line in stream)


def saved(out):
    return int((~br.open_sweep(out)["pending"]).sum())


@pytest.fixture
def unbroken():
    with jax.default_device("cpu"):
        return br.sweep(chaotic, **STUDY)["u"].values


@pytest.mark.slow
def test_four_devices_and_two_hosts_give_what_one_does(start, start_hosts, tmp_path):
    study = {"experiment": "closed_loop", "out": tmp_path / "study"}
    br.sweep(closed_loop, **STUDY | {"count": 25, "out": study["out"]})
    hosts = start_hosts(study, study | {"out": tmp_path / "elsewhere", "devices": 2})
    others = *hosts, start(experiment="closed_loop", devices=4)
    alone = br.sweep(closed_loop, **STUDY | {"chunk": None})["u"].values
    results = [other.result() for other in others]
    for result in *results, br.open_sweep(study["out"]):
        np.testing.assert_allclose(result["u"], alone, rtol=0, atol=1e-9, equal_nan=False)
    assert [result["devices"] for result in results] == [1, 2, 4]
    assert [result["games"] for result in results] == [178, 178, 406]


def test_hosts_with_different_studies_all_stop(start_hosts):
    for host in start_hosts({}, {"seed": 1}):
        assert said(host.stderr, "host 1 has a different study from host 0: its seed is 1, not 0")


def test_one_hosts_error_reaches_the_other(start_hosts, tmp_path):
    (tmp_path / "thesis.tex").touch()
    for host in start_hosts({"out": tmp_path}, {"out": tmp_path}):
        assert said(host.stderr, "and no sweep: choose another folder")


def test_a_lost_host_is_reported_and_the_work_is_kept(start_hosts, tmp_path, unbroken):
    out = tmp_path / "study"
    first, second = start_hosts({"out": out}, {"out": out, "halt": 6})
    assert said(second.stdout, "halted")
    second.kill()
    assert said(first.stderr, "ConnectionError: the sweep lost contact with another host")
    assert said(first.stderr, f"60 of 406 games are saved in {out}")
    assert saved(out) == 60
    np.testing.assert_array_equal(br.sweep(chaotic, out=out, **STUDY)["u"], unbroken)


@pytest.mark.slow
def test_kills_at_random_moments_change_no_bit(start, tmp_path, unbroken):
    out, counts = tmp_path / "study", [0]
    for moment in random.Random(0).sample(range(100), 3):
        process = start(out=out, pause=0.04, halt=len(list(out.glob("chunks/*.npz"))) + 1)
        assert said(process.stdout, "halted")
        print(file=process.stdin, flush=True)
        time.sleep(moment / 400)  # mostly in the middle of a write
        process.kill()
        process.wait()
        counts.append(saved(out))
    assert counts[0] < counts[1] < counts[2] < counts[3] < unbroken[..., 0].size
    resumed = start(out=out).result()
    assert resumed["u"].tobytes() == unbroken.tobytes()
    assert resumed["games"] == unbroken[..., 0].size - counts[-1]
    assert not list(out.glob("chunks/.*"))


def test_a_second_writer_is_refused_and_ctrl_c_keeps_the_work(start, tmp_path, unbroken):
    out = tmp_path / "study"
    process = start(out=out, halt=3)
    assert said(process.stdout, "halted")
    with pytest.raises(RuntimeError, match="another sweep is writing"):
        br.sweep(chaotic, out=out, **STUDY)
    assert saved(out) == 30
    process.send_signal(signal.SIGINT)
    assert said(process.stderr, f"30 of 406 games are saved in {out}, and the same call resumes")
    assert process.wait(PATIENCE) == -signal.SIGINT
    np.testing.assert_array_equal(br.sweep(chaotic, out=out, **STUDY)["u"], unbroken)


if __name__ == "__main__":
    child(**json.loads(sys.argv[1]))
