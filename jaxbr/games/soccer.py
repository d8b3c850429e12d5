"""Littman's soccer."""

from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np

from jaxbr.game import Game
from jaxbr.names import Names
from jaxbr.transitions import Sparse

HEIGHT, WIDTH = 4, 5
GOAL_ROWS = (1, 2)
MOVES = {"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1), "stay": (0, 0)}
A, B = 0, 1
GOAL_COLUMN = {A: -1, B: WIDTH}

Cell = tuple[int, int]


class _Position(NamedTuple):
    cells: tuple[Cell, ...]  # A's and B's
    ball: int  # who has it

    def __str__(self) -> str:
        players = enumerate(zip("AB", self.cells, strict=True))
        return " ".join(f"{name}{'*' * (i == self.ball)}({r},{c})" for i, (name, (r, c)) in players)


def soccer(discount: Any = 0.9) -> Game:
    """Soccer on a 4×5 grid, with 761 states and sparse transitions.

    A, the row player, wins 1 by carrying the ball off the left edge in the two middle rows, and
    loses 1 if B does so on the right. The two moves run in random order. Moving into the other
    player cancels the move and gives the ball to the one standing.

    A state is named like "A*(2,3) B(1,1)", by (row, column), with a star for the ball. That one
    is the kick-off, state 0. The last state is "finished".
    """
    kick_off = _Position(((2, 3), (1, 1)), A)
    pitch = product(range(HEIGHT), range(WIDTH))
    positions = [_Position(cells, ball) for cells in permutations(pitch, 2) for ball in (A, B)]
    positions.sort(key=lambda position: position != kick_off)
    index = {position: i for i, position in enumerate([*positions, None])}

    outcomes = [
        _play(position, moves, order)
        for position in index
        for moves in product(MOVES.values(), repeat=2)
        for order in ((A, B), (B, A))
    ]
    shape = (len(index), len(MOVES), len(MOVES), 2)
    next_state = np.reshape([index[position] for position, _ in outcomes], shape)
    rewards = np.reshape([reward for _, reward in outcomes], shape).mean(-1)
    names = Names([*map(str, positions), "finished"], list(MOVES), list(MOVES))
    transitions = Sparse(next_state, np.full(shape, 0.5))  # type: ignore[arg-type]
    return Game.from_arrays(rewards, transitions, discount, names=names)


def _play(
    position: _Position | None, moves: tuple[Cell, ...], order: tuple[int, int]
) -> tuple[_Position | None, int]:
    """The next position, which is None once the game is over, and A's reward."""
    if position is None:
        return None, 0
    cells, ball = list(position.cells), position.ball
    for player in order:
        row, column = cells[player][0] + moves[player][0], cells[player][1] + moves[player][1]
        if ball == player and row in GOAL_ROWS and column == GOAL_COLUMN[player]:
            return None, 1 if player == A else -1
        if (row, column) == cells[1 - player]:
            ball = 1 - player
        elif 0 <= row < HEIGHT and 0 <= column < WIDTH:
            cells[player] = row, column
    return _Position(tuple(cells), ball), 0
