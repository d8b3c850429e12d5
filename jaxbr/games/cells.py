"""A game from one matrix per state, written as a textbook would."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxbr.game import Game
from jaxbr.names import Names

Cell = tuple[float, str | Mapping[str, float]]
"""The reward, then the next state or the probability of each."""


class Stage(NamedTuple):
    """One state's matrix, with the names of its actions."""

    cells: Sequence[Sequence[Cell]]
    rows: Sequence[str] = ("top", "bottom")
    columns: Sequence[str] = ("left", "right")


def absorbing(**rewards: float) -> dict[str, Stage]:
    """States that pay these rewards forever."""
    return {name: Stage([[(pay, name)]], ["wait"], ["wait"]) for name, pay in rewards.items()}


def from_stages(stages: Mapping[str, Stage], discount: Any) -> Game:
    """The states in the order given, padded with illegal actions that pay 0 and stay put."""
    index = {name: s for s, name in enumerate(stages)}
    matrices, rows, columns = zip(*stages.values(), strict=True)
    counts = [np.array([len(own) for own in actions]) for actions in (rows, columns)]
    legal_rows, legal_columns = (np.arange(count.max()) < count[:, None] for count in counts)
    playable = legal_rows[:, :, None] & legal_columns[:, None, :]

    rewards = np.zeros(playable.shape)
    transitions = ~playable[..., None] * np.eye(len(index))[:, None, None]
    for s, a, b in np.argwhere(playable).tolist():
        rewards[s, a, b], successors = matrices[s][a][b]
        for name, chance in (
            {successors: 1} if isinstance(successors, str) else successors
        ).items():
            transitions[s, a, b, index[name]] = chance
    names = Names(list(stages), rows, columns)
    return Game.from_arrays(
        rewards, transitions, discount, legal=(legal_rows, legal_columns), names=names
    )
