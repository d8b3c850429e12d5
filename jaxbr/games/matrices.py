"""Matrix games: one state, and discount 0."""

import math
from itertools import combinations_with_replacement

import numpy as np

from jaxbr.game import Game
from jaxbr.games.sizes import pair, whole
from jaxbr.names import Names

MOST_ALLOCATIONS = 2000
MOST_SOLDIERS = 1000
MOST_FIELDS = 100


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


def blotto(soldiers: int | tuple[int, int] = 5, fields: int = 3) -> Game:
    """Colonel Blotto: each player splits an army among the fields, and the larger force wins each.

    The payoff is fields won minus fields lost, so equal armies have value 0. An action is named
    by its allocation, like "2-0-3", and a player may have at most 2,000 of them.

    Args:
        soldiers: Each player's army, or (the row player's, the column player's); 0 to 1,000.
        fields: At most 100.
    """
    armies = pair("soldiers", soldiers, least=0, most=MOST_SOLDIERS)
    fields = whole("fields", fields, most=MOST_FIELDS)
    if (count := math.comb(max(armies) + fields - 1, fields - 1)) > MOST_ALLOCATIONS:
        raise ValueError(
            f"{max(armies):,} soldiers on {fields} fields have {count:,.6g} allocations, and the "
            f"limit is {MOST_ALLOCATIONS:,}: use fewer soldiers or fields"
        )
    rows, columns = (_allocations(army, fields) for army in armies)
    payoffs = sum(np.sign(rows[:, None, field] - columns[:, field]) for field in range(fields))
    row_names, column_names = (["-".join(map(str, x)) for x in own] for own in (rows, columns))
    return Game.from_matrix(payoffs, names=Names(rows=row_names, columns=column_names))


def _allocations(soldiers: int, fields: int) -> np.ndarray:
    """`[allocations, fields]`, in lexicographic order: each way to cut a line of soldiers."""
    cuts = combinations_with_replacement(range(soldiers + 1), fields - 1)
    return np.diff([(0, *cut, soldiers) for cut in cuts])
