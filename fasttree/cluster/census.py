"""What partitions report about their columns, so that one schema can be drawn up for all.

A census adds up over partitions. The whole one then stands in for the table, as two made-up rows
that the encoder's own rules judge as they would judge the real ones.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.infer import sorted_labels
from fasttree.encode.values import Labels, Numbers, Values
from fasttree.errors import InputError
from fasttree.limits import MAX_CATEGORIES
from fasttree.model.schema import Kind, Label

STAND_IN_ROWS = 2


@dataclass(slots=True)
class CountedLabels(Labels):
    """Labels that have their counts, without the cells."""

    totals: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    n_rows: int = 0

    def __len__(self) -> int:
        return self.n_rows

    def counts(self, rows: NDArray[np.uint32] | None = None) -> NDArray[np.intp]:
        return self.totals


@dataclass
class Census:
    """Of one column, in the rows that were counted."""

    n_rows: int
    kinds: list[tuple[Kind, str | None]]  # with their time zones, where a partition had numbers
    blank_kind: tuple[Kind, str | None] = (Kind.NUMBER, None)  # in case none has a value
    run: tuple[float, float] | None = None  # the first and last number, if each is one more
    labelled: bool = False
    counts: Counter[Label] | None = field(default_factory=Counter)  # None if past the limit
    n_single: int = 0  # of the labels, at most this many are in one row
    declarations: set[tuple[tuple[Label, ...], bool]] = field(default_factory=set)

    @property
    def is_mixed(self) -> bool:
        """Partitions gave it different types, so it has to be counted again, as labels."""
        return len(self.kinds) + self.labelled > 1

    def stand_in(self, name: str) -> Values:
        if not self.labelled:
            kind, timezone = self.kinds[0] if self.kinds else self.blank_kind
            cells = np.arange(STAND_IN_ROWS) + (np.nan if self.run is None else self.run[0])
            return Numbers(cells, None, kind, timezone)
        if self.counts is None:
            raise InputError(
                f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the "
                "limit. Leave it out, or group its values."
            )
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
            labels = sorted_labels([*{label for some, _ in self.declarations for label in some}])
        totals = np.array([self.counts[label] for label in labels], np.intp)
        codes = np.full(STAND_IN_ROWS, -1, np.int8)
        return CountedLabels(codes, labels, bool(self.declarations), ordered, totals, self.n_rows)


def take_census(
    values: Values, rows: NDArray[np.uint32] | None, may_count_rows: bool = False
) -> Census:
    n_rows = len(values if rows is None else rows)
    if isinstance(values, Numbers):
        kind = values.kind, values.timezone
        census = Census(n_rows, [kind] if _has_a_value(values) else [], kind)
        if may_count_rows and (np.diff(cells := values.with_nan()) == 1).all():
            census.run = float(cells[0]), float(cells[-1])
        return census
    totals = values.counts(rows)
    census = Census(n_rows, [], labelled=True, n_single=int(np.count_nonzero(totals == 1)))
    present = np.flatnonzero(totals).tolist()
    census.counts = None
    if len(present) <= MAX_CATEGORIES:
        labels = [values.labels[code] for code in present]
        census.counts = Counter(dict(zip(labels, totals[present].tolist(), strict=True)))
    if values.declared:
        census.declarations = {(tuple(values.labels), values.ordered)}
    return census


def _has_a_value(values: Numbers) -> bool:
    head = replace(values, array=values.array[:1])
    head.absent = None if values.absent is None else values.absent[:1]
    return any(not np.isnan(some.with_nan()).all() for some in (head, values))


def add_censuses(parts: Sequence[Census]) -> Census:
    """Of neighbouring partitions, in their order."""
    whole = Census(
        sum(part.n_rows for part in parts),
        list(dict.fromkeys(kind for part in parts for kind in part.kinds)),
        parts[0].blank_kind,
        labelled=any(part.labelled for part in parts),
        n_single=sum(part.n_single for part in parts),
        declarations=set().union(*(part.declarations for part in parts)),
    )
    runs = [part.run for part in parts if part.run is not None]
    if len(runs) == len(parts) and all(a[1] + 1 == b[0] for a, b in pairwise(runs)):
        whole.run = runs[0][0], runs[-1][1]
    counts: Counter[Label] = Counter()
    for part in parts:
        counts.update(part.counts or ())
        if part.counts is None or len(counts) > MAX_CATEGORIES:
            whole.counts = None
            return whole
    whole.counts, whole.n_single = counts, sum(count == 1 for count in counts.values())
    return whole
