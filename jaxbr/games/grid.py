"""Games in which two players move on a grid, tabulated from their rules."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import compress, product
from typing import Any, TypeVar

import numpy as np

from jaxbr.game import Game
from jaxbr.names import Names
from jaxbr.transitions import Sparse

Square = tuple[int, int]  # (row, column), from the top left
Move = tuple[int, int]
Position = TypeVar("Position", bound=Hashable)

COMPASS = {"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1)}
MOVES = COMPASS | {"stay": (0, 0)}


def moved(square: Square, move: Move) -> Square:
    return square[0] + move[0], square[1] + move[1]


def tabulate(
    positions: Sequence[Position],
    step: Callable[[Position, Move, Move], Sequence[tuple[Position | None, int]]],
    discount: Any,
    *,
    moves: tuple[Mapping[str, Move], Mapping[str, Move]] = (MOVES, MOVES),
    allowed: Callable[[Position, int, Move], bool] = lambda position, player, move: True,
) -> Game:
    """A sparse game whose states are the positions, named by `str`, and then "finished".

    Args:
        positions: In the order of the states.
        step: The equally likely results of a pair of allowed moves, always equally many. Each is
            the next position, or None if the game is over, and the reward.
        discount: δ.
        moves: The row and the column player's, by name.
        allowed: Whether player 0 or 1 may make a move.
    """
    finished = len(positions)
    index = {position: s for s, position in enumerate([*positions, None])}
    rows, columns = (list(own.values()) for own in moves)
    legal_rows, legal_columns = (
        np.array([[p is None or allowed(p, player, move) for move in own] for p in index])
        for player, own in enumerate((rows, columns))
    )
    played = legal_rows[:, :, None] & legal_columns[:, None, :]
    played[finished] = False

    turns = compress(product(positions, rows, columns), played.flat)
    results = np.fromiter(
        ((index[after], reward) for turn in turns for after, reward in step(*turn)), (int, 2)
    ).reshape(played.sum(), -1, 2)
    chances = results.shape[1]
    next_state, rewards = np.full((*played.shape, chances), finished), np.zeros(played.shape)
    next_state[played], rewards[played] = results[..., 0], results[..., 1].mean(-1)

    transitions = Sparse(next_state, np.full(next_state.shape, 1 / chances))  # type: ignore[arg-type]
    names = Names([*map(str, positions), "finished"], *map(list, moves))
    return Game.from_arrays(
        rewards, transitions, discount, legal=(legal_rows, legal_columns), names=names
    )
