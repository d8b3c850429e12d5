"""Dense and sparse transitions behind one interface.

Dense transitions are a plain array. The functions here take a tile's layout, with the games
on the last axis.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbr.axes import largest, total

LONG_ROW = 24
"""From this many states, a matrix product beats a sum that vectorizes across games."""


class Sparse(NamedTuple):
    """K possible successors of each state and pair of actions. A state may be listed twice."""

    next_state: Array  # [..., S, A, B, K], integer
    probability: Array  # [..., S, A, B, K]


Transitions = Array | Sparse


def probabilities(transitions: Transitions) -> Array:
    """The array whose rows sum to 1."""
    return transitions.probability if isinstance(transitions, Sparse) else transitions


def with_probabilities(transitions: Transitions, probability: Array) -> Transitions:
    if isinstance(transitions, Sparse):
        return transitions._replace(probability=probability)
    return probability


def _long_rows(by_state: Array) -> bool:
    return len(by_state) >= LONG_ROW and by_state.shape[-1] == 1


def _product(indices: str, left: Array, right: Array) -> Array:
    """Of one game, as a tile. A GPU's default drops digits, and "highest" makes a CPU scalar."""
    whole = "F64_F64_F64" if jnp.result_type(left, right) == jnp.float64 else "F32_F32_F32"
    return jnp.einsum(indices, left, right, precision=whole)[..., None]


def expect(transitions: Transitions, values: Array) -> Array:
    """Σ P(s′)·values[s′] for every row of `transitions[..., S or K, games]`."""
    if isinstance(transitions, Sparse):
        index = transitions.next_state
        successors = jnp.take_along_axis(values, index.reshape(-1, index.shape[-1]), 0, mode="clip")
        return total(transitions.probability * successors.reshape(index.shape), index.ndim - 2)
    if _long_rows(values):
        return _product("...n,n->...", transitions[..., 0], values[:, 0])
    return total(transitions * values, transitions.ndim - 2)


def chain(transitions: Transitions, weights: Array) -> Transitions:
    """The Markov chain, `[S, S or A·B·K, games]`, of mixing with `weights[S, A, B, games]`."""
    if not isinstance(transitions, Sparse) and _long_rows(weights):
        return _product("sab,sabn->sn", weights[..., 0], transitions[..., 0])
    weighted = weights[:, :, :, None] * probabilities(transitions)
    if isinstance(transitions, Sparse):
        shape = (len(weights), -1, weights.shape[-1])
        return Sparse(transitions.next_state.reshape(shape), weighted.reshape(shape))
    return total(weighted, (1, 2))


def dense(transitions: Transitions, states: int, axis: int) -> Array:
    """The same transitions with one entry per state along `axis`."""
    if not isinstance(transitions, Sparse):
        return transitions
    index, probability = (jnp.moveaxis(x, axis, -1) for x in transitions)
    rows = jax.vmap(lambda i, p: jnp.zeros(states, p.dtype).at[i].add(p))(
        index.reshape(-1, index.shape[-1]), probability.reshape(-1, index.shape[-1])
    )
    return jnp.moveaxis(rows.reshape(*index.shape[:-1], states), -1, axis)


def spread(transitions: Transitions, playable: Array) -> Array:
    """Σ over successors of the most that any playable pair of actions gives each, `[S, games]`."""
    chance = jnp.where(playable[:, :, :, None], probabilities(transitions), 0)
    if not isinstance(transitions, Sparse):
        return total(largest(chance, (1, 2)), 1)

    def of_state(moves: Sparse) -> Array:
        # Numbering a state's own successors afresh keeps its rows short.
        index = moves.next_state
        fresh = moves._replace(next_state=jnp.searchsorted(jnp.sort(index.ravel()), index))
        return total(largest(dense(fresh, index.size, -1), (0, 1)))

    moves = transitions._replace(probability=chance)
    return lax.map(jax.vmap(of_state, -1), moves, batch_size=256)
