"""Small games with known solutions."""

from typing import Any

import numpy as np

from jaxbr.game import Game
from jaxbr.names import Names


def matching_pennies() -> Game:
    """The row player wins 1 if the coins match, and loses 1 if not. The value is 0."""
    sides = ("heads", "tails")
    return Game.from_matrix([[1, -1], [-1, 1]], names=Names(rows=sides, columns=sides))


def rock_paper_scissors() -> Game:
    """The value is 0, and both players mix evenly."""
    hands = ("rock", "paper", "scissors")
    return Game.from_matrix(
        [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], names=Names(rows=hands, columns=hands)
    )


def big_match(discount: Any = 0.9) -> Game:
    """The row player earns 1 for matching the column, and her first action fixes that pay forever.

    The value is 1/2 at every discount. She stops with probability (1−δ)/(2−δ).
    """
    playing, won, lost = range(3)
    rewards = [[[1, 0], [0, 1]], [[1, 0], [0, 0]], [[0, 0], [0, 0]]]
    next_state = [[[won, lost], [playing, playing]], [[won] * 2] * 2, [[lost] * 2] * 2]
    legal = [[True, True], [True, False], [True, False]]
    names = Names(
        states=("playing", "won", "lost"),
        rows=(("stop", "continue"), ("wait",), ("wait",)),
        columns=(("left", "right"), ("wait",), ("wait",)),
    )
    return Game.from_arrays(
        rewards, np.eye(3)[next_state], discount, legal=(legal, legal), names=names
    )
