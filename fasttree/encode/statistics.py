"""Column statistics: all that schema inference knows about a column.

In memory they are taken from the whole column. On a cluster they are added up over partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.values import Labels, Numbers
from fasttree.model.schema import Kind, Label

SKETCH_SIZE = 4096
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters runs


@dataclass(frozen=True, slots=True)
class WholeNumbers:
    """The range of a column of whole numbers, and a sample of its distinct values.

    The sample is the values with the smallest hashes (a "k minimum values" sketch). It has a fixed
    size, and is the same however the rows are ordered or partitioned.
    """

    low: float
    high: float
    hashes: NDArray[np.uint64]  # ascending
    counts: NDArray[np.intp]  # of the rows that hold each sampled value

    @classmethod
    def of(cls, numbers: NDArray[np.int64]) -> "WholeNumbers":
        hashes = numbers.view(np.uint64) * HASH_FACTOR
        hashes ^= hashes >> np.uint64(32)
        hashes, counts = np.unique(hashes * HASH_FACTOR, return_counts=True)
        low, high = (numbers.min(), numbers.max()) if len(numbers) else (np.inf, -np.inf)
        return cls(
            float(low), float(high), hashes[:SKETCH_SIZE].copy(), counts[:SKETCH_SIZE].copy()
        )

    @classmethod
    def total(cls, parts: Sequence["WholeNumbers"]) -> "WholeNumbers":
        hashes, places = np.unique(np.concatenate([p.hashes for p in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([p.counts for p in parts])).astype(np.intp)
        low, high = min(part.low for part in parts), max(part.high for part in parts)
        return cls(low, high, hashes[:SKETCH_SIZE], counts[:SKETCH_SIZE])

    @property
    def n_distinct(self) -> float:
        """Exact up to the size of the sample, and within a few percent beyond it."""
        if len(self.hashes) < SKETCH_SIZE:
            return len(self.hashes)
        return SKETCH_SIZE * 2.0**64 / float(self.hashes[-1])

    @property
    def n_single(self) -> float:
        """How many values are in one row only."""
        return self.n_distinct * np.count_nonzero(self.counts == 1) / max(len(self.counts), 1)


@dataclass(slots=True)
class NumberStatistics:
    n_rows: int  # that are learned from
    kind: Kind = Kind.NUMBER
    timezone: str | None = None
    whole_numbers: WholeNumbers | None = None  # only if the column may be an identifier


@dataclass(slots=True)
class LabelStatistics:
    n_rows: int  # that are learned from
    labels: list[Label]  # also those that are only in other rows, or only declared
    counts: NDArray[np.intp]  # of each label, in the rows that are learned from
    declared: bool = False
    ordered: bool = False
    # Set if a cluster found more labels than the limit, so that `labels` has only some of them:
    # at most this many labels are in one row only.
    n_single_past_limit: int | None = None

    @classmethod
    def of(cls, values: Labels, rows: NDArray[np.uint32] | None = None) -> "LabelStatistics":
        n_rows = len(values if rows is None else rows)
        return cls(n_rows, values.labels, values.counts(rows), values.declared, values.ordered)

    @property
    def n_single(self) -> int:
        """How many labels are in one row only."""
        if self.n_single_past_limit is not None:
            return self.n_single_past_limit
        return int(np.count_nonzero(self.counts == 1))

    def present(self) -> dict[Label, int]:
        """The labels that some counted row has, with their counts."""
        pairs = zip(self.labels, self.counts.tolist(), strict=True)
        return {label: count for label, count in pairs if count}


Statistics = NumberStatistics | LabelStatistics


def whole_numbers(values: Numbers, rows: NDArray[np.uint32] | None) -> NDArray[np.int64] | None:
    """The values that the rows have, if all are whole numbers."""
    numbers = values.array if rows is None else values.array[rows]
    if values.absent is not None:
        numbers = numbers[~(values.absent if rows is None else values.absent[rows])]
    if numbers.dtype.kind == "f":
        numbers = numbers[numbers == numbers].astype(np.float64, copy=False)
        if not ((numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**63)).all():
            return None
    return np.ascontiguousarray(numbers, np.int64)
