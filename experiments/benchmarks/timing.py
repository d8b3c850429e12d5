"""Importing this, before JAX, pins the process to one core and turns on float64."""

import os
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax  # noqa: E402

jax.config.update("jax_enable_x64", True)


def seconds(call):
    start = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - start


def best_of_each(calls, repeats):
    """The fastest time of each call. They take turns, so that a busy spell slows them alike."""
    return [
        min(times)
        for times in zip(*([*map(seconds, calls)] for _ in range(repeats + 1)), strict=True)
    ]


def first_and_best(call, repeats=5):
    """The first call, which compiles, and the fastest of those that follow."""
    return seconds(call), min(seconds(call) for _ in range(repeats))
