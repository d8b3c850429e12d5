"""The closed loop as it would be written in JAX without jaxbr: `vmap` of `scan`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np


def dot(indices, left, right):
    """In full precision. On a CPU, asking for "highest" would make it several times slower."""
    whole = "F64_F64_F64" if left.dtype == jnp.float64 else "F32_F32_F32"
    return jnp.einsum(indices, left, right, precision=whole)


def _one_game(rewards, transitions, discount, horizon, step):
    states, rows, columns = rewards.shape
    stage, future = (1 - discount) * rewards, discount * transitions
    share, dtype = float(-np.expm1(-step)), rewards.dtype

    def advance(carry, rate):
        x, y, u = carry
        payoffs = stage + dot("sabn,n->sab", future, u)
        earned, lost = dot("sab,sb->sa", payoffs, y), dot("sab,sa->sb", payoffs, x)
        u += rate * (dot("sa,sa->s", x, earned) - u)
        x += share * (jax.nn.one_hot(earned.argmax(1), rows, dtype=dtype) - x)
        y += share * (jax.nn.one_hot(lost.argmin(1), columns, dtype=dtype) - y)
        return (x, y, u), None

    x, y = (jnp.full((states, actions), 1 / actions, dtype) for actions in (rows, columns))
    rates = step / (1 + step * np.arange(1, round(horizon / step) + 1))
    return jax.lax.scan(advance, (x, y, jnp.zeros(states, dtype)), rates.astype(dtype))[0][2]


@partial(jax.jit, static_argnums=(1, 2))
def plain_closed_loop(games, horizon, step):
    """u at `horizon`, `[games, S]`, by the steps of `Explicit(step)`."""
    one_game = partial(_one_game, horizon=horizon, step=step)
    return jax.vmap(one_game)(games.rewards, games.transitions, games.discount)
