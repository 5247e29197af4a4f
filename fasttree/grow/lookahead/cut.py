"""A candidate test, apart from any rows."""

from typing import NamedTuple


class Cut(NamedTuple):
    """Unlike a split it has no counts, so one that was found on a sample applies to all rows."""

    feature: int
    threshold: float = 0.0  # values up to it go left; infinity parts the known from the missing
    missing_left: bool = False
    categories: tuple[int, ...] = ()  # for a categorical feature, the codes that go left
