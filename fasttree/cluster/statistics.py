"""Column statistics of partitions, which add up to those of the whole column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from fasttree.encode.categories import sorted_labels
from fasttree.encode.statistics import LabelStatistics, NumberStatistics, Statistics, WholeNumbers
from fasttree.encode.values import Numbers, Values, first_numbers, missing_cells
from fasttree.errors import InputError
from fasttree.limits import MAX_CATEGORIES
from fasttree.model.schema import Kind, Label

LABELS_PAST_LIMIT = 10_000  # So many are kept, to tell whether they are numbers written as text.


@dataclass
class PartialStatistics:
    """Of one column in some partitions, which may have given it different types."""

    n_rows: int  # that are learned from
    # The kinds of numbers, with their time zones, in the partitions where some cell has one.
    kinds: list[tuple[Kind, str | None]] = field(default_factory=list)
    blank_kind: tuple[Kind, str | None] = (Kind.NUMBER, None)  # in case no cell has a value
    whole_numbers: WholeNumbers | None = None
    has_labels: bool = False
    counts: Counter[Label] = field(default_factory=Counter)
    is_past_limit: bool = False  # If so, `counts` has only some of the labels.
    n_single: int = 0  # At most this many labels are in one row only.
    # The declared categories of each partition that has them, and whether they are ordered.
    declarations: set[tuple[tuple[Label, ...], bool]] = field(default_factory=set)

    @classmethod
    def of(cls, values: Values, statistics: Statistics) -> "PartialStatistics":
        """From one partition's cells and their statistics."""
        if isinstance(statistics, NumberStatistics):
            assert isinstance(values, Numbers)
            kind = statistics.kind, statistics.timezone
            is_blank = np.isnan(first_numbers(values)).all() and missing_cells(values).all()
            return cls(
                statistics.n_rows, [] if is_blank else [kind], kind, statistics.whole_numbers
            )
        found = cls(statistics.n_rows, has_labels=True, n_single=statistics.n_single)
        found._count(dict(zip(statistics.labels, statistics.counts.tolist(), strict=True)))
        if statistics.declared:
            found.declarations = {(tuple(statistics.labels), statistics.ordered)}
        return found

    @classmethod
    def total(cls, parts: Sequence["PartialStatistics"]) -> "PartialStatistics":
        whole = cls(
            sum(part.n_rows for part in parts),
            list(dict.fromkeys(kind for part in parts for kind in part.kinds)),
            parts[0].blank_kind,
            has_labels=any(part.has_labels for part in parts),
            is_past_limit=any(part.is_past_limit for part in parts),
            n_single=sum(part.n_single for part in parts),
            declarations=set().union(*(part.declarations for part in parts)),
        )
        sketches = [part.whole_numbers for part in parts if part.whole_numbers is not None]
        if len(sketches) == len(parts):
            whole.whole_numbers = WholeNumbers.total(sketches)
        for part in parts:
            whole._count(part.counts)
        if not whole.is_past_limit:
            whole.n_single = sum(count == 1 for count in whole.counts.values())
        return whole

    def _count(self, counts: dict[Label, int]) -> None:
        self.counts.update(counts)
        self.is_past_limit |= len(self.counts) > MAX_CATEGORIES
        if self.is_past_limit:
            self.counts = Counter(dict(islice(self.counts.items(), LABELS_PAST_LIMIT)))

    @property
    def is_mixed(self) -> bool:
        """Whether partitions gave it different types, so it must be counted again as labels."""
        return len(self.kinds) + self.has_labels > 1

    def complete(self, name: str) -> Statistics:
        """The whole column's statistics, once every partition has been added."""
        if self.has_labels:
            return self.complete_labels(name)
        kind, timezone = self.kinds[0] if self.kinds else self.blank_kind
        return NumberStatistics(self.n_rows, kind, timezone, self.whole_numbers)

    def complete_labels(self, name: str) -> LabelStatistics:
        labels, ordered = list(self.counts), False
        if len(self.declarations) == 1:
            ((declared, ordered),) = self.declarations
            labels = list(declared)
        elif any(is_ordered for _, is_ordered in self.declarations):
            raise InputError(
                f"The partitions disagree on the ordered categories of {name!r}. Give them all "
                "one CategoricalDtype."
            )
        elif self.declarations:  # Dask's unknown categories: each partition has found its own.
            labels = sorted_labels({label for some, _ in self.declarations for label in some})
        counts = np.array([self.counts[label] for label in labels], np.intp)
        n_single = self.n_single if self.is_past_limit else None
        return LabelStatistics(
            self.n_rows, labels, counts, bool(self.declarations), ordered, n_single
        )
