"""Decides whether a table needs bins, and makes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Table
from fasttree.grow.binning._bins import BinMapper, fit_bins
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model._criteria import is_concave
from fasttree.model.schema import Kind, Schema
from fasttree.threads import thread_map

SAMPLE_ROWS = 4096
CELLS_PER_JOB = 1 << 22
CELLS_PER_STORED = 30  # A stored cell costs about as much to search as this many in bins.


@dataclass(frozen=True)
class Cutoffs:
    """Where the engine changes method. They decide its speed, never its splits."""

    presorted_rows: int | None = None  # a node with no more rows is searched by sorted lists
    shard_rows: int | None = None  # a node with more is divided among the threads
    n_bins: int | None = None  # for a numeric column, from 3 to 255
    fallback_rows: int = 2**32  # a node with more never falls back to sorted lists, to save memory

    def bins_for(self, schema: Schema) -> int:
        """Many classes make each bin costly, so they get fewer."""
        return self.n_bins or max(31, min(255, 768 // max(len(schema.classes), 1) - 1))

    def presorted_rows_for(self, schema: Schema, bins: BinMapper | None = None) -> int:
        """Bins pay when a node has more cells than a small multiple of its histogram.

        Until they are made, each numeric column is taken to need all that it may have.
        """
        if self.presorted_rows is not None:
            return self.presorted_rows
        n_bins, width = self.bins_for(schema), stats_width(schema)
        slots = [
            len(column.categories) if column.kind is Kind.CATEGORY else n_bins
            for column in schema.features
        ]
        most = max(500, sum(slots) * width // len(slots))
        if bins is None:
            return most
        return min(most, max(64, 2 * bins.n_slots * width // len(slots)))


def stats_width(schema: Schema) -> int:
    return 2 + max(len(schema.classes), 2)


def can_use_bins(rules: Rules) -> bool:
    """C4.5 counts distinct values and absolute error takes medians; statistics give neither."""
    return rules.c45_min_weight is None and is_concave(rules.criterion)


def is_very_sparse(cells: Cells, rules: Rules) -> bool:
    """Whether to search only the stored cells of a sparse table."""
    arrays = cells.arrays
    if not (isinstance(arrays, list) and arrays and isinstance(arrays[0], tuple)):
        return False
    stored = [len(array[0]) for array in arrays if isinstance(array, tuple)]
    return (
        len(stored) == cells.n_columns
        and CELLS_PER_STORED * sum(stored) < cells.n_rows * cells.n_columns
        and can_use_bins(rules)
        and not any(column.categories for column in cells.features)
        and (rules.missing == "learned" or not any(np.isnan(a[1]).any() for a in arrays if a))
    )


def binned_data(table: Table, criterion: str, n_bins: int, n_threads: int) -> TrainingData:
    bins = fit_bin_mapper(table.cells, n_bins, n_threads)
    codes, ranges = encode_bins(table.cells, bins, n_threads)
    return TrainingData(table, criterion, bins.with_ranges(ranges), codes)


def fit_bin_mapper(cells: Cells, n_bins: int, n_threads: int) -> BinMapper:
    rows = spaced_rows(cells.n_rows, SAMPLE_ROWS)
    columns = [range(j, min(j + 64, cells.n_columns)) for j in range(0, cells.n_columns, 64)]
    parts = thread_map(lambda some: fit_bins(cells, rows, n_bins, some), columns, n_threads)
    return BinMapper(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def spaced_rows(n_rows: int, n: int) -> NDArray[np.uint32]:
    """One row from each of `n` stretches, placed by the golden ratio to miss any period."""
    steps = np.arange(min(n, n_rows))
    return ((steps + steps * 0.6180339887 % 1) * (n_rows / max(len(steps), 1))).astype(np.uint32)


def encode_bins(
    cells: Cells, bins: BinMapper, n_threads: int
) -> tuple[NDArray[np.uint8], list[NDArray[np.float64]]]:
    """Each cell's bin, and the spans for `BinMapper.with_ranges`."""
    codes = np.empty((cells.n_rows, cells.n_columns), np.uint8)
    n_rounds = 1 + min(codes.size // (CELLS_PER_JOB * n_threads), cells.n_rows // 16384)
    n_jobs = n_threads * n_rounds

    def encode(job: int) -> NDArray[np.float64]:
        start, end = cells.n_rows * job // n_jobs, cells.n_rows * (job + 1) // n_jobs
        return bins.encode(cells, codes, start, end)

    return codes, thread_map(encode, range(n_jobs), n_threads)
