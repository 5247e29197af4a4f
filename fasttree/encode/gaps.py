"""Counts the cells that a tree cannot test, and compares them with training.

A missing value and a label that training did not see both take the branch for missing values.
Many of them usually mean that the data is not written as it was in training.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._summary import may_lack_values
from fasttree.encode.warn import warn_caller
from fasttree.model._cells import Cells
from fasttree.model.schema import CODED_KINDS, Label, Schema

TELLING_ROWS = 20  # Fewer rows may lack their values by chance.
NOTABLE_RISE = 0.2  # in the share of missing values, from training to scoring
# A column is lost if training had values in at least this share of its rows, and now at least this
# share has none that the tree can use.
NEARLY_ALL = 0.95
LABELS_KEPT = 1000  # of a column's unseen labels, so that memory does not grow with a file
COLUMNS_REPORTED = 20
FEWEST_PROBES, MOST_PROBES = 32, 1024


def count_gaps(
    cells: Cells, features: Iterable[int], rows: NDArray[np.uint32] | slice | None = None
) -> list[int]:
    """For each feature, how many of the rows have NaN or no category."""
    arrays, chosen = cells.arrays, slice(None) if rows is None else rows
    counts = []
    for j in features:
        array: Any = arrays[:, j] if isinstance(arrays, np.ndarray) else arrays[j]
        if isinstance(array, tuple):  # A sparse column, whose cells that are not stored are 0.
            array = cells.column(j) if np.isnan(array[1]).any() else None
        if array is not None and array.dtype.kind == "f":
            counts.append(int(np.count_nonzero(np.isnan(array[chosen]))))
        elif array is not None and cells.features[j].kind in CODED_KINDS:
            counts.append(int(np.count_nonzero(array[chosen] < 0)))
        else:
            counts.append(0)
    return counts


@dataclass(frozen=True, slots=True)
class ColumnGaps:
    """What one tested column lacks in the rows that were scored."""

    name: str
    n_rows: int
    n_missing: int
    n_unseen: int
    commonest_unseen: Label | None
    train_missing: float | None  # a share of the rows; None if the model does not record it

    @property
    def is_empty(self) -> bool:
        n_gaps = self.n_missing + self.n_unseen
        return self.n_rows >= TELLING_ROWS and n_gaps >= NEARLY_ALL * self.n_rows

    @property
    def is_lost(self) -> bool:
        """Whether the tree has nothing to test in a column that training had filled."""
        usual = self.train_missing
        return self.is_empty and usual is not None and usual <= 1 - NEARLY_ALL

    @property
    def has_more_missing(self) -> bool:
        """Whether clearly more is missing than in training, and more than chance explains."""
        usual, n_rows = self.train_missing, self.n_rows
        if usual is None or n_rows < TELLING_ROWS:
            return self.is_empty and self.n_missing > 0
        chance = 4 * math.sqrt(usual * (1 - usual) / n_rows)
        return self.n_missing / n_rows - usual >= max(NOTABLE_RISE, chance)

    def __str__(self) -> str:
        parts = []
        if self.n_unseen:
            parts.append(
                f"has a label that training did not see in {self._of_rows(self.n_unseen)}, most "
                f"often {self.commonest_unseen!r:.60}"
            )
        if self.n_missing and (self.has_more_missing or self.is_empty):
            usual = self.train_missing
            against = "" if usual is None else f", against {usual:.0%} in training"
            parts.append(f"is missing in {self._of_rows(self.n_missing)}{against}")
        return f"column {self.name!r} {', and '.join(parts)}"

    def _of_rows(self, count: int) -> str:
        return f"{count:,} of {self.n_rows:,} row{'s' * (self.n_rows != 1)}"


@dataclass(slots=True)
class Gaps:
    """Counts by feature, which add up over the batches of a file or the partitions of a frame."""

    n_rows: int = 0
    n_gaps: Counter[int] = field(default_factory=Counter)  # missing or unseen
    n_unseen: Counter[int] = field(default_factory=Counter)
    unseen_labels: dict[int, Counter[Label]] = field(default_factory=dict)

    def add_unseen(self, feature: int, counts: Mapping[Label, int]) -> None:
        self.n_unseen[feature] += sum(counts.values())
        self._add_labels(feature, counts)

    def add_cells(self, cells: Cells, features: Iterable[int]) -> None:
        features = list(features)
        self.n_rows += len(cells)
        self.n_gaps.update(dict(zip(features, count_gaps(cells, features), strict=True)))

    def add(self, other: "Gaps") -> None:
        self.n_rows += other.n_rows
        self.n_gaps.update(other.n_gaps)
        self.n_unseen.update(other.n_unseen)
        for feature, counts in other.unseen_labels.items():
            self._add_labels(feature, counts)

    def _add_labels(self, feature: int, counts: Mapping[Label, int]) -> None:
        labels = self.unseen_labels.setdefault(feature, Counter())
        labels.update(counts)
        if len(labels) > LABELS_KEPT:
            self.unseen_labels[feature] = Counter(dict(labels.most_common(LABELS_KEPT)))

    def columns(self, schema: Schema) -> list[ColumnGaps]:
        """One for each feature that was counted, in the schema's order."""
        found = []
        for j in sorted(self.n_gaps):
            labels, n_unseen = self.unseen_labels.get(j), self.n_unseen[j]
            commonest = labels.most_common(1)[0][0] if labels else None
            usual = schema.missing_shares[j] if schema.missing_shares else None
            counts = self.n_rows, self.n_gaps[j] - n_unseen, n_unseen
            found.append(ColumnGaps(schema.features[j].name, *counts, commonest, usual))
        return found

    def warn(self, schema: Schema) -> None:
        """Gives one warning for all the columns that differ from training, if any does."""
        odd = [c for c in self.columns(schema) if c.n_unseen or c.has_more_missing]
        if not odd:
            return
        odd.sort(key=lambda column: -column.n_unseen - column.n_missing)
        listed, n_more = "; ".join(map(str, odd[:COLUMNS_REPORTED])), len(odd) - COLUMNS_REPORTED
        listed += f"; and so do {n_more:,} more columns" * (n_more > 0)
        effect = " The tree takes an unseen label for a missing value." * bool(self.unseen_labels)
        warn_caller(f"The data differs from the training data: {listed}.{effect}")


def suspect_features(cells: Cells, features: Iterable[int], schema: Schema) -> list[int]:
    """The features that may have notably more gaps than in training, going by a few spaced rows.

    Counting every cell of a large array would take about as long as predicting from it.
    """
    n_rows = cells.n_rows
    if n_rows < TELLING_ROWS:
        return []
    n_wanted = min(max(n_rows // 64, FEWEST_PROBES), MOST_PROBES)
    step = n_rows // n_wanted | 1  # An odd step does not keep to every other row.
    if not may_lack_values(cells, step):
        return []
    features, shares = list(features), schema.missing_shares
    counts, n_probes = count_gaps(cells, features, slice(None, None, step)), -(-n_rows // step)
    # The share among the probes has a standard error of at most 0.5 / sqrt(n_probes). Allow four.
    least_rise = max(NOTABLE_RISE - 2 / math.sqrt(n_probes), NOTABLE_RISE / 4)
    return [
        j
        for j, count in zip(features, counts, strict=True)
        if count and count / n_probes - (shares[j] if shares else 0.5) >= least_rise
    ]
