"""Decides which way of searching suits a table. No choice here changes a split."""

from dataclasses import dataclass

import numpy as np

from fasttree.grow.binning._bins import BinMapper
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model._criteria import is_concave
from fasttree.model.schema import Kind, Schema

CELLS_PER_STORED = 30  # A stored cell of a sparse table costs about as much as this many in bins.
MAX_SHARDS = 64  # Many shards keep each small enough to stay in cache while its nodes take turns.
VAST_CELLS = 1 << 27  # From this size, smaller tasks keep each thread's scratch memory down.


@dataclass(frozen=True)
class Cutoffs:
    """Where the engine changes method. They decide its speed, never its splits."""

    presorted_rows: int | None = None  # a node with no more rows is presorted
    shard_rows: int | None = None  # a node with more is divided among the threads
    n_bins: int | None = None  # for a numeric column, from 3 to 255
    fallback_rows: int = 2**32  # a larger node is never presorted, to save memory

    def bins_for(self, schema: Schema) -> int:
        """The most bins for a numeric feature. Many classes make each bin costly, so they get
        fewer.
        """
        return self.n_bins or max(31, min(255, 768 // max(len(schema.classes), 1) - 1))

    def presorted_rows_for(self, schema: Schema, bins: BinMapper | None = None) -> int:
        """The largest node that is presorted. Bins pay once a node has more cells than a small
        multiple of its histogram. Without `bins`, each numeric feature is assumed to use all it
        may.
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

    def sharding(self, n_rows: int, schema: Schema, bins: BinMapper) -> tuple[int, int]:
        """The number of shards, and the size above which a node is grown on all of them.

        Sums are rounded shard by shard, so neither may depend on the number of threads.
        """
        if self.shard_rows is not None:
            return 3, self.shard_rows
        # A shard should take much longer to count than its histogram takes to add.
        histogram_size = bins.n_slots * stats_width(schema)
        least_rows = max(64 * histogram_size, 1 << 19) // max(bins.n_features, 8)
        n_shards = 1
        while n_shards < MAX_SHARDS and 2 * n_shards * least_rows <= n_rows:
            n_shards *= 2
        # Just over a half, a quarter or an eighth, so that even splits take no extra level.
        n_tasks = 8 if n_rows * bins.n_features > VAST_CELLS else min(max(n_shards // 4, 2), 4)
        return n_shards, n_rows * 9 // (8 * n_tasks)


def stats_width(schema: Schema) -> int:
    return 2 + max(len(schema.classes), 2)


def can_use_bins(rules: Rules) -> bool:
    """C4.5 counts distinct values, which bins hide, and bounds need a concave criterion."""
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
