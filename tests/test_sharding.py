"""Batches that the user has spread over devices. Their number is fixed when a process starts."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jaxbr as br


def compare():
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2)
    split = NamedSharding(Mesh(np.array(jax.devices()), ("games",)), PartitionSpec("games"))
    games = br.games.random(jax.random.key(0), states=2, actions=4, discount=0.5, batch=4)

    def values(games):
        path = br.run(games, br.ClosedLoop(), horizon=1, integrator=br.Explicit(0.1), samples=2)
        return br.solve(games).values, path.final.values

    expected = values(games)
    np.testing.assert_allclose(values(jax.device_put(games, split)), expected, atol=1e-5)
    np.testing.assert_allclose(jax.jit(values, in_shardings=split)(games), expected, atol=1e-5)


@pytest.mark.slow
def test_sharded_games_give_the_same_answers():
    subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    compare()
