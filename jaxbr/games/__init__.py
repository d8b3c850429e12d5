"""Random and named games."""

from collections.abc import Callable

from jaxbr.game import Game
from jaxbr.games.classic import big_match, matching_pennies, rock_paper_scissors
from jaxbr.games.random import random
from jaxbr.games.soccer import soccer
from jaxbr.games.stack import stack

__all__ = [
    "NAMED",
    "big_match",
    "matching_pennies",
    "random",
    "rock_paper_scissors",
    "soccer",
    "stack",
]

NAMED: dict[str, Callable[[], Game]] = {
    build.__name__: build for build in (matching_pennies, rock_paper_scissors, big_match, soccer)
}
