"""Games that go on until the row player has won or lost for good."""

from itertools import pairwise
from typing import Any

from jaxbr.game import Game
from jaxbr.games.cells import Stage, absorbing, from_stages
from jaxbr.games.sizes import whole

MOST_ACTIONS = 1000
MOST_DAYS = 1000

WIN, LOSE, AGAIN = (1, "won"), (0, "lost"), (0, "playing")
ENDINGS = absorbing(won=1, lost=0)


def big_match(discount: Any = 0.9) -> Game:
    """The row player earns 1 for matching the column, and her first action fixes that pay forever.

    The value is 1/2 at every discount. She stops with probability (1−δ)/(2−δ).
    """
    cells = [
        [WIN, LOSE],
        [(0, "playing"), (1, "playing")],
    ]
    return from_stages({"playing": Stage(cells, ("stop", "continue")), **ENDINGS}, discount)


def sqrt_absorbing(discount: Any = 0.9) -> Game:
    """The row player wins if exactly one player stops, and loses if both do.

    A win pays 1 forever, and all else pays 0. The value is 1/(1 + √(1−δ)), which is also the
    probability with which each player continues.
    """
    cells = [
        [AGAIN, WIN],
        [WIN, LOSE],
    ]
    actions = ("continue", "stop")
    return from_stages({"playing": Stage(cells, actions, actions), **ENDINGS}, discount)


def kohlberg(discount: Any = 0.9, *, actions: int = 3) -> Game:
    """Each player names a number below n = `actions`, which is at most 1,000.

    The row player wins 1 forever if the numbers match, and gets 0 forever if hers is lower. If it
    is higher, she gets 0 and they play again. With λ = 1 − δ, the value is v = (1 − λ^(1/n))/δ.
    The column player names i with probability v·λ^(i/n), and the row player does the reverse.
    """
    numbers = range(whole("actions", actions, most=MOST_ACTIONS))
    cells = [[WIN if a == b else LOSE if a < b else AGAIN for b in numbers] for a in numbers]
    names = [str(number) for number in numbers]
    return from_stages({"playing": Stage(cells, names, names), **ENDINGS}, discount)


def latin_square(discount: Any = 0.9) -> Game:
    """Each row and column holds one win, one loss and one replay.

    A win pays 1 forever, and all else pays 0. The value is 1/(3−δ), and both players mix evenly.
    """
    cells = [
        [AGAIN, WIN, LOSE],
        [WIN, LOSE, AGAIN],
        [LOSE, AGAIN, WIN],
    ]
    playing = Stage(cells, ("top", "middle", "bottom"), ("left", "center", "right"))
    return from_stages({"playing": playing, **ENDINGS}, discount)


def inspection(discount: Any = 0.9, *, days: int = 5) -> Game:
    """The column player must act on one of at most 1,000 days, and the row player inspects once.

    She wins 1 forever by picking the same day, and all else pays 0. The states count down from
    "5 days left"; the last day is the state "won", since she cannot miss. With n days left the
    value is 1/Σ δ^−k over 0 ≤ k < n, which is also the probability with which each player moves.
    """
    countdown = [f"{n} days left" for n in range(whole("days", days, most=MOST_DAYS), 1, -1)]
    stages = {}
    for today, tomorrow in pairwise([*countdown, "won"]):
        cells = [
            [WIN, LOSE],
            [LOSE, (0, tomorrow)],
        ]
        stages[today] = Stage(cells, ("inspect", "wait"), ("act", "wait"))
    return from_stages(stages | ENDINGS, discount)


def bewley_kohlberg(discount: Any = 0.9) -> Game:
    """The row player earns 1 while ahead and −1 while behind.

    If one player strikes the lead changes hands, and if both do it is fixed forever. With
    r = √(1−δ), being ahead is worth r/(2−r) and being behind the opposite. In both states, each
    player strikes with probability r/(1+r).
    """
    ahead = [
        [(1, "ahead"), (1, "behind")],
        [(1, "behind"), (1, "won")],
    ]
    behind = [
        [(-1, "behind"), (-1, "ahead")],
        [(-1, "ahead"), (-1, "lost")],
    ]
    actions = ("hold", "strike")
    stages = {"ahead": Stage(ahead, actions, actions), "behind": Stage(behind, actions, actions)}
    return from_stages(stages | absorbing(won=1, lost=-1), discount)
