"""Small worked examples with known solutions."""

import math
from typing import Any

from jaxbr.game import Game
from jaxbr.games.cells import Stage, absorbing, from_stages

FINISHED = absorbing(finished=0)


def parthasarathy_raghavan(discount: Any = 0.9) -> Game:
    """Matching pays 1 or 3 and play goes on; a mismatch pays 0 and ends it.

    The data are rational but the value need not be: it is (√13 − 2)/3 at δ = 1/2. In general it
    is (1−δ)V, for the positive root of δ(2−δ)V² + 4(1−δ)V = 3.
    """
    cells = [
        [(1, "playing"), (0, "finished")],
        [(0, "finished"), (3, "playing")],
    ]
    return from_stages({"playing": Stage(cells), **FINISHED}, discount)


def ferguson(discount: Any = 0.8) -> Game:
    """The stopping game G = [[1 + 0.6G, 3 + 0.2G], [1 + 0.8G, 2 + 0.4G]], of total value 5/√2.

    The discount stands for the chance of stopping that all four cells share, so the transitions
    are G's chances of going on divided by 0.8. At δ = 0.8 the value is 1/√2, with top played with
    probability √2 − 1 and right with 1/√2.

    Another discount multiplies G's chances of going on by δ/0.8. The value is then 1 up to
    δ = 2/3, and beyond it (1−δ)V, for the positive root of δ²V² + (8 − 10δ)V = 8.
    """
    cells = [
        [(1, _go_on(3 / 4)), (3, _go_on(1 / 4))],
        [(1, _go_on(1)), (2, _go_on(1 / 2))],
    ]
    return from_stages({"playing": Stage(cells), **FINISHED}, discount)


def van_der_wal(discount: Any = 0.75) -> Game:
    """The matrix [[3, 6], [2, 1]] is repeated, but the 6 ends play with probability 2/3.

    At δ = 3/4 the value is 2, with a saddle point at (top, right). In general it is
    18(1−δ)/(3−δ), clipped to [1, 3].
    """
    cells = [
        [(3, _go_on(1)), (6, _go_on(1 / 3))],
        [(2, _go_on(1)), (1, _go_on(1))],
    ]
    return from_stages({"playing": Stage(cells), **FINISHED}, discount)


def filar_tolwinski(discount: Any = 0.9) -> Game:
    """After one reward of −1/√2, the column player chooses between 1/2 and −1/2 forever.

    The row player has no choice to make. The value is −(1−δ)/√2 − δ/2.
    """
    reward = -math.sqrt(1 / 2)
    start = Stage([[(reward, "high"), (reward, "low")]], ["wait"], ["high", "low"])
    return from_stages({"start": start, **absorbing(low=-1 / 2, high=1 / 2)}, discount)


def single_controller(discount: Any = 0.9) -> Game:
    """Two recurring states, between which only the row player steers.

    At every discount she plays top with probability 3/7 in the first and 2/3 in the second. With
    w = 35(1−δ)/(35 − 6δ), their values are (35 + 23w)/29 and (35 − 35w)/29.
    """

    def to(first: float) -> dict[str, float]:
        return {"first": first, "second": 1 - first}

    first = [
        [(10, to(0.5)), (-6, to(0.5))],
        [(-4, to(0.8)), (8, to(0.8))],
    ]
    second = [
        [(-2, to(0.3)), (5, to(0.3))],
        [(4, to(0.9)), (-10, to(0.9))],
    ]
    return from_stages({"first": Stage(first), "second": Stage(second)}, discount)


def _go_on(chance: float) -> dict[str, float]:
    return {"playing": chance, "finished": 1 - chance}
