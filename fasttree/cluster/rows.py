"""The `Rows` of `prune/rows.py`, on a cluster. Each partition is one part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import compress, repeat
from operator import add
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from fasttree.cluster.budget import MemoryBudget
from fasttree.cluster.grower import DistributedGrower
from fasttree.cluster.shuffle import Shuffle
from fasttree.cluster.table import DistributedSample, DistributedTable, distributed_sample, measures
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.grow.rules import Rules
from fasttree.model.nodes import Nodes
from fasttree.model.schema import Schema
from fasttree.progress import Progress
from fasttree.prune.rows import Arrays, Part, Total

LEAST_ROWS_IN_A_RANGE = 1 << 18  # Fewer are not worth a task of their own.
ROW_BYTES = 24  # of the arrays that `marked_by_key` sends for each row


@dataclass(frozen=True, eq=False)
class DistributedRows:
    table: DistributedTable
    sample: DistributedSample
    marks: list[Future] | None = None  # one for each partition
    grower: DistributedGrower | None = None

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def weight(self) -> float:
        return self.sample.weight

    @property
    def is_weighted(self) -> bool:
        return not self.sample.weight == self.sample.squares == len(self.sample)

    @property
    def n_threads(self) -> int:
        return 1  # Each tree keeps all the workers busy.

    def __len__(self) -> int:
        return len(self.sample)

    def add_up(self, function: Callable[..., Total], *constants: Any) -> Total:
        """Adds in pairs, on the workers, as each result can be as large as a tree."""
        workers = self.table.workers
        shared = [repeat(workers.constant(constant)) for constant in constants]
        filled = (compress(futures, self.sample.sizes) for futures in self._parts)
        results = workers.each(partial(_on_part, function), *filled, *shared)
        return workers.fetch(workers.fold(_add, results, 2))

    def where(self, choose: Callable[[Part], NDArray[np.bool_]]) -> "DistributedRows":
        workers, samples = self.table.workers, self._each(partial(_chosen, choose))
        found = workers.fetch_all(workers.each(measures, samples))
        return replace(self, sample=distributed_sample(samples, found))

    def marked(self, mark: Callable[[Part], Any]) -> "DistributedRows":
        return replace(self, marks=self._each(mark))

    def marked_by_key(
        self, read: Callable[[Part], Arrays], mark: Callable[..., Arrays], at_once: bool = False
    ) -> "DistributedRows":
        """Sends the arrays of each range of hashes to one task, and the marks back."""
        workers, arrays = self.table.workers, self._each(read)
        n_ranges = 1 if at_once else self._count_ranges()
        sizes = [ROW_BYTES * size for size in self.sample.sizes]
        sent = Shuffle(workers, partial(_cut_by_range, n_ranges), n_ranges, sizes, arrays)
        marked = list(sent.receive([partial(_mark_together, mark)] * n_ranges))
        back = Shuffle(workers, list, len(arrays), [sum(sizes) // n_ranges] * n_ranges, marked)
        returned = [back.pieces(k) for k in range(len(arrays))]
        return replace(self, marks=workers.each(_put_back, arrays, returned))

    def with_grower(
        self, rules: Rules, progress: Progress | None, prepare: Callable[[Table], Table] | None
    ) -> "DistributedRows":
        table = self.table
        if prepare is not None:
            table = replace(table, tables=table.workers.each(prepare, table.tables))
        return replace(self, grower=DistributedGrower(table, rules, 1, progress))

    def grow(self, n_threads: int | None = None, rules: Rules | None = None) -> Nodes:
        assert self.grower is not None
        return self.grower.grow(self.sample, None, rules)

    def cancel(self) -> None:
        """Dask cancels the tasks whose futures an interrupted `grow` lets go of."""

    def in_memory(self) -> Part:
        raise InputError("This needs all the rows in one process, so it does not run on a cluster.")

    @property
    def _parts(self) -> list[Sequence[Any]]:
        marks = [None] * len(self.table.tables) if self.marks is None else self.marks
        return [self.table.tables, self.sample.samples, marks]

    def _each(self, function: Callable[[Part], Any]) -> list[Future]:
        return self.table.workers.each(partial(_on_part, function), *self._parts)

    def _count_ranges(self) -> int:
        """Enough that each fits a task, and one for each thread if the rows are many."""
        fitting = -(-len(self) // MemoryBudget.for_table(self.table).ranked_rows)
        return max(fitting, min(self.table.workers.n_threads, len(self) // LEAST_ROWS_IN_A_RANGE))


def _on_part(
    function: Callable[..., Any], table: Table, sample: Sample, marks: Any, *constants: Any
) -> Any:
    return function(Part(table, sample, marks), *constants)


def _add(results: list[Any]) -> Any:
    return reduce(add, results)


def _chosen(choose: Callable[[Part], NDArray[np.bool_]], part: Part) -> Sample:
    return part.sample.where(choose(part))


def _rows_by_range(n_ranges: int, arrays: Arrays) -> list[NDArray[np.intp]]:
    """The rows whose hash, the first of the arrays, lies in each of these equal ranges."""
    starts = np.array([2**64 * k // n_ranges for k in range(1, n_ranges)], np.uint64)
    # NumPy sorts small integer types in linear time.
    ranges = np.searchsorted(starts, arrays[0], "right").astype(np.min_scalar_type(n_ranges))
    ends = np.bincount(ranges, minlength=n_ranges).cumsum()
    return np.split(ranges.argsort(kind="stable"), ends[:-1])


def _cut_by_range(n_ranges: int, arrays: Arrays) -> list[Arrays]:
    return [tuple(array[rows] for array in arrays) for rows in _rows_by_range(n_ranges, arrays)]


def _mark_together(mark: Callable[..., Arrays], parts: list[Arrays]) -> list[Arrays]:
    """The marks of one range of hashes, divided again by the partition that each row came from."""
    marks = mark(*map(np.concatenate, zip(*parts, strict=True)))
    ends = np.cumsum([len(part[0]) for part in parts[:-1]], dtype=np.intp)
    return list(zip(*(np.split(array, ends) for array in marks), strict=True))


def _put_back(arrays: Arrays, pieces: list[Arrays]) -> Arrays:
    """One partition's marks from each range, in the order of its rows again."""
    marks = tuple(np.empty(len(arrays[0]), array.dtype) for array in pieces[0])
    for rows, piece in zip(_rows_by_range(len(pieces), arrays), pieces, strict=True):
        for whole, some in zip(marks, piece, strict=True):
            whole[rows] = some
    return marks
