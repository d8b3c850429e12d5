"""Checks on the sizes that users ask for."""

import operator
from typing import Any


def whole(name: str, number: Any, least: int = 1, most: int | None = None) -> int:
    """The number as a Python integer, which cannot overflow, or a `ValueError` naming it."""
    try:
        size = operator.index(number)
    except TypeError:
        size = None
    if size is None or size < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {number!r}")
    if most is not None and size > most:
        raise ValueError(f"{name} is {size:,}, and the limit is {most:,}")
    return size


def pair(name: str, numbers: Any, least: int = 1, most: int | None = None) -> tuple[int, int]:
    """Two whole numbers, from a pair or from one that stands for both."""
    both = numbers if isinstance(numbers, tuple | list) else (numbers, numbers)
    if len(both) != 2:
        raise ValueError(f"{name} must be one number or a pair, not {numbers!r}")
    return whole(name, both[0], least, most), whole(name, both[1], least, most)
