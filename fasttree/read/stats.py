"""What the cells of a column say about its type. The stats of parts adds up to the whole's."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_DISTINCT = 32


class Example(NamedTuple):
    text: str
    place: str  # a file and its line or row

    @property
    def quoted(self) -> str:
        return repr(self.text if len(self.text) <= 40 else self.text[:39] + "…")


@dataclass
class ColumnStats:
    """Empty cells are not counted. Each dictionary is keyed by shape, first seen first."""

    counts: dict[int, int] = field(default_factory=dict)
    examples: dict[int, Example] = field(default_factory=dict)
    # Some different cells of each shape, gathered only where words and values are mixed.
    distinct: dict[int, set[str]] = field(default_factory=dict)

    def add(self, later: "ColumnStats") -> None:
        for shape, count in later.counts.items():
            self.counts[shape] = self.counts.get(shape, 0) + count
        for shape, example in later.examples.items():
            self.examples.setdefault(shape, example)
        for shape, texts in later.distinct.items():
            if len(known := self.distinct.setdefault(shape, set())) < MOST_DISTINCT:
                known |= texts

    @classmethod
    def total(cls, parts: Iterable["ColumnStats"]) -> "ColumnStats":
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    @property
    def seen(self) -> int:
        """Every shape and detail that some cell has."""
        seen = 0
        for shape in self.counts:
            seen |= shape
        return seen

    def count(self, among: int) -> int:
        return sum(count for shape, count in self.counts.items() if shape & among)

    def n_distinct(self, among: int) -> int:
        """Right up to `MOST_DISTINCT`."""
        return sum(len(texts) for shape, texts in self.distinct.items() if shape & among)

    def example(self, among: int, without: int = 0) -> Example | None:
        fitting = (e for shape, e in self.examples.items() if shape & among and not shape & without)
        return next(fitting, None)
