"""What makes numbers not a game, and how to say where.

The tests use only operators and methods, so they run in NumPy on concrete data, to raise,
and under a trace, to flag.
"""

import operator
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbr.matrix.payoffs import Legal, Strategies
from jaxbr.names import Names
from jaxbr.transitions import Sparse, Transitions, probabilities

SUM_TOLERANCE = 4e-6
"""How far probabilities may sum from 1: what float32 arithmetic or six decimals leave."""


class Fault(NamedTuple):
    where: Any  # boolean, over the batch's axes and then `axes`
    axes: str  # s: state, a: row, b: column, k: successor, p: player, t: time
    message: str  # with {} for the number at fault
    numbers: Any = None


def _not_finite(x: Any) -> Any:
    return ~(abs(x) < np.inf)


def positive(numbers: Any, axes: str, name: str) -> Fault:
    wrong = ~((numbers > 0) & (numbers < np.inf))
    return Fault(wrong, axes, name + " is {}, not a positive number", numbers)


def outside_unit(numbers: Any, axes: str, name: str) -> Fault:
    return Fault(~((numbers >= 0) & (numbers <= 1)), axes, name + " is {}, outside [0, 1]", numbers)


def not_negative(numbers: Any, axes: str, name: str) -> Fault:
    wrong = ~((numbers >= 0) & (numbers < np.inf))
    return Fault(wrong, axes, name + " is {}, not 0 or more", numbers)


def game_faults(
    rewards: Array, transitions: Transitions, discount: Array, legal: Legal
) -> Iterator[Fault]:
    yield Fault(
        ~((discount >= 0) & (discount < 1)), "", "the discount is {}, outside [0, 1)", discount
    )
    yield Fault(~legal.rows.any(-1), "s", "the row player has no legal action")
    yield Fault(~legal.columns.any(-1), "s", "the column player has no legal action")
    yield Fault(_not_finite(rewards), "sab", "the reward is {}, not a finite number", rewards)
    chance = probabilities(transitions)
    yield Fault(
        _not_finite(chance), "sabk", "a transition probability is {}, not a finite number", chance
    )
    yield Fault(chance < 0, "sabk", "a transition probability is negative: {}", chance)
    sums = chance.sum(-1)
    yield Fault(
        playable(legal) & (abs(sums - 1) > SUM_TOLERANCE),
        "sab",
        "the transition probabilities sum to {}, not 1",
        sums,
    )
    if isinstance(transitions, Sparse):
        index, states = transitions.next_state, rewards.shape[-3]
        message = f"the successor {{}} is out of range: the states are 0 to {states - 1}"
        yield Fault((index < 0) | (index >= states), "sabk", message, index)


def strategy_faults(strategies: Strategies, legal: Legal) -> Iterator[Fault]:
    yield from mixture_faults(strategies.row, legal.rows, "sa", "the row player's")
    yield from mixture_faults(strategies.column, legal.columns, "sb", "the column player's")


def mixture_faults(x: Any, allowed: Any, axes: str, whose: str) -> Iterator[Fault]:
    yield Fault(~(x >= 0) & ~_failed(x, 2), axes, whose + " probability is {}, not in [0, 1]", x)
    yield Fault((x > 0) & ~allowed, axes, whose + " probability is {} on an illegal action", x)
    sums = x.sum(-1)
    yield Fault(abs(sums - 1) > SUM_TOLERANCE, "s", whose + " probabilities sum to {}, not 1", sums)


def distribution_faults(start: Any, whose: str = "the start's") -> Iterator[Fault]:
    yield Fault(start < 0, "s", whose + " probability is negative: {}", start)
    sums = start.sum(-1)
    yield Fault(abs(sums - 1) > SUM_TOLERANCE, "", whose + " probabilities sum to {}, not 1", sums)


def count_faults(counts: tuple[Array, Array], legal: Legal) -> Iterator[Fault]:
    for axes, count, allowed in zip(("sa", "sb"), counts, legal, strict=True):
        yield not_negative(count, axes, "the count")
        yield Fault((count > 0) & ~allowed, axes, "the count is {} for an illegal action", count)


def value_faults(values: Array, axes: int) -> Iterator[Fault]:
    where = _not_finite(values) & ~_failed(values, axes)
    yield Fault(where, "ps"[-axes:], "the value is {}, not a finite number", values)


def _failed(x: Any, axes: int) -> Any:
    """NaN throughout marks a game that failed earlier: it stays NaN, and its batch goes on."""
    return (x != x).all(tuple(range(-axes, 0)), keepdims=True)


def playable(legal: Legal) -> Array:
    """Which pairs of actions are legal, `[..., S, A, B]`."""
    return legal.rows[..., :, None] & legal.columns[..., None, :]


def faultless(faults: Iterable[Fault]) -> Any:
    """Whether each game of the batch has none of these faults."""
    alike: dict[tuple, Any] = {}  # merged first, so that one pass reads a large array
    for where, axes, *_ in faults:
        kind = len(axes), np.shape(where)
        alike[kind] = alike.get(kind, np.False_) | where
    found = (jnp.any(where, tuple(range(-own, 0))) for (own, _), where in alike.items())
    return ~reduce(operator.or_, found, np.False_)


def refuse(faults: Iterable[Fault], names: Names | None) -> None:
    """Raise a `ValueError` at the first fault that can be seen without running a trace."""
    with np.errstate(invalid="ignore", over="ignore"):
        for where, axes, message, numbers in faults:
            if isinstance(where, jax.core.Tracer) or not where.any():
                continue
            index = np.unravel_index(np.argmax(where), where.shape)
            if isinstance(numbers, jax.core.Tracer):  # under `grad` without `jit`
                numbers = numbers.to_concrete_value()
            if numbers is not None:
                message = message.format(f"{np.broadcast_to(numbers, where.shape)[index]:.9g}")
            place = locate([int(i) for i in index], axes, names or Names())
            raise ValueError(f"{place}: {message}" if place else message)


def locate(index: list[int], axes: str, names: Names) -> str:
    """An index in words, such as "game 3, state 1, actions (rock, paper)"."""
    split = len(index) - len(axes)
    game, at = index[:split], dict(zip(axes, index[split:], strict=True))
    parts = [f"game {game[0] if len(game) == 1 else tuple(game)}"] if game else []
    if "s" in at:
        parts.append(f"state {names.state(at['s'])}")
    actions = [
        name(at["s"], at[a]) for a, name in (("a", names.row), ("b", names.column)) if a in at
    ]
    if actions:
        parts.append(f"actions ({', '.join(actions)})" if actions[1:] else f"action {actions[0]}")
    return ", ".join(parts)
