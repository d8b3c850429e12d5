"""Random games."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxbr.game import Game
from jaxbr.games.sizes import pair, whole
from jaxbr.transitions import Sparse, Transitions

MOST_PROBABILITIES = 2**32  # 17 GB in float32


def random(
    key: Array,
    *,
    states: int,
    actions: int | tuple[int, int],
    discount: Any,
    batch: int | tuple[int, ...] = (),
    successors: int | None = None,
    integers: int | None = None,
    dtype: Any = float,
) -> Game:
    """Games with rewards uniform on [−1, 1], and each transition row uniform on its simplex.

    Args:
        key: A JAX random key.
        states: S.
        actions: A for both players, or (A, B).
        discount: δ, one number or one per game.
        batch: The shape of the batch.
        successors: Makes transitions sparse, with this many successors drawn with replacement.
        integers: Draws rewards from the whole numbers −integers to integers, so that ties abound.
        dtype: JAX's default float type, unless given.
    """
    states = whole("states", states)
    rows, columns = pair("actions", actions)
    batch = tuple(
        whole("batch", n) for n in (batch if isinstance(batch, tuple | list) else [batch])
    )
    successors = None if successors is None else whole("successors", successors)
    integers = None if integers is None else whole("integers", integers)
    shape = (*batch, states, rows, columns)
    if (size := math.prod(shape) * (successors or states)) > MOST_PROBABILITIES:
        raise ValueError(
            f"these games would have {size:.3g} transition probabilities, and the limit is "
            f"{MOST_PROBABILITIES:.3g}: draw a smaller batch, or few successors"
        )
    dtype = jax.dtypes.canonicalize_dtype(dtype)
    rewards, transitions = _draw(key, shape, successors, integers, dtype)
    return Game.from_arrays(rewards, transitions, discount)


@partial(jax.jit, static_argnums=(1, 2, 3, 4))
def _draw(
    key: Array, shape: tuple[int, ...], successors: int | None, integers: int | None, dtype: Any
) -> tuple[Array, Transitions]:
    reward_key, chance_key, successor_key = jax.random.split(key, 3)
    if integers is None:
        rewards = jax.random.uniform(reward_key, shape, dtype, -1, 1)
    else:
        rewards = jax.random.randint(reward_key, shape, -integers, integers + 1).astype(dtype)
    states = shape[-3]
    # Normalized exponentials are Dirichlet(1). An exact zero, alone in its row, would give NaN.
    weights = jax.random.exponential(chance_key, (*shape, successors or states), dtype)
    weights = jnp.maximum(weights, jnp.finfo(dtype).eps ** 2)
    chance = weights / weights.sum(-1, keepdims=True)
    if successors is None:
        return rewards, chance
    return rewards, Sparse(
        jax.random.randint(successor_key, chance.shape, 0, states, jnp.int32), chance
    )
