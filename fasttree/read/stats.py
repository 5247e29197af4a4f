"""Counts of the kinds of cell in a column, from which its type is inferred."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_DISTINCT = 32  # Inference only asks whether there are more than a few different cells.


class Example(NamedTuple):
    """A cell to quote in a message."""

    text: str
    place: str  # a file and its line or row; empty for a data frame

    @property
    def quoted(self) -> str:
        return repr(self.text if len(self.text) <= 40 else self.text[:39] + "…")


@dataclass(slots=True)
class ColumnStats:
    """The statistics of parts add up to those of the whole column. Empty cells are not counted.

    A shape is a combination of `Shape` flags. The dictionaries keep the order of first sight.
    """

    counts: dict[int, int] = field(default_factory=dict)  # by shape
    examples: dict[int, Example] = field(default_factory=dict)  # the first cell of each shape
    # Some different cells for each flag. This is slow, so it is filled only where it matters.
    distinct: dict[int, set[str]] = field(default_factory=dict)
    units: dict[str, tuple[int, Example]] = field(default_factory=dict)  # count and first cell

    def add(self, later: "ColumnStats") -> None:
        for shape, count in later.counts.items():
            self.counts[shape] = self.counts.get(shape, 0) + count
        for shape, example in later.examples.items():
            self.examples.setdefault(shape, example)
        for shape, texts in later.distinct.items():
            if len(known := self.distinct.setdefault(shape, set())) < MOST_DISTINCT:
                known |= texts
        for unit, (count, example) in later.units.items():
            self.add_unit(unit, count, example)

    def add_unit(self, unit: str, count: int, example: Example) -> None:
        if unit in self.units or len(self.units) < MOST_DISTINCT:
            before, first = self.units.get(unit, (0, example))
            self.units[unit] = before + count, first

    @classmethod
    def total(cls, parts: Iterable["ColumnStats"]) -> "ColumnStats":
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def flags(self, among: int = -1) -> int:
        """Every flag that some cell has, of the cells that have one of the flags `among`."""
        flags = 0
        for shape in self.counts:
            if shape & among:
                flags |= shape
        return flags

    def count(self, among: int) -> int:
        """The number of cells that have one of these flags."""
        return sum(count for shape, count in self.counts.items() if shape & among)

    def n_distinct(self, among: int) -> int:
        """The number of different cells with these flags. It is exact up to `MOST_DISTINCT`."""
        return sum(len(texts) for shape, texts in self.distinct.items() if shape & among)

    def example(self, among: int, without: int = 0) -> Example | None:
        """The first cell that has one of the flags `among`, and none of those in `without`."""
        fitting = (e for shape, e in self.examples.items() if shape & among and not shape & without)
        return next(fitting, None)
