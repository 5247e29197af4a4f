"""Grows unpruned trees on one table: the engine's face."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.grow.best_first import grow_best_first
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.binning.features import (
    Cutoffs,
    binned_data,
    can_use_bins,
    is_very_sparse,
    stats_width,
)
from fasttree.grow.building._builder import Builder
from fasttree.grow.building._sharded import ShardedNode, start_subtree
from fasttree.grow.building._subtree import Subtree, join_subtrees
from fasttree.grow.building.levels import grow_levels
from fasttree.grow.building.pool import WorkerPool
from fasttree.grow.building.shards import LocalShards
from fasttree.grow.building.task import TOP, Task, root_context
from fasttree.grow.c45 import finish_c45
from fasttree.grow.common._signals import Signals
from fasttree.grow.row_weight import row_weight, weight_totals
from fasttree.grow.rules import Rules
from fasttree.grow.splitting._splitter import Splitter
from fasttree.model.nodes import Nodes
from fasttree.progress import Progress
from fasttree.threads import thread_mapper

__all__ = ["Cutoffs", "Grower"]

THREADED_CELLS = 50_000  # a smaller job is over before threads would help
BRIEF_CELLS = 1 << 22  # No step on a table this small takes long enough to delay a Ctrl-C.
LEAST_BINNED_ROWS = 2000
MAX_SHARDS = 64  # so that a shard of a vast table stays in cache while its nodes take turns
VAST_CELLS = 1 << 27  # from here, smaller tasks keep each thread's scratch memory down


class Grower:
    """Bins a table once, then grows a tree on any sample of it, from any thread."""

    def __init__(
        self,
        table: Table,
        rules: Rules,
        n_threads: int = 1,
        progress: Progress | None = None,
        cutoffs: Cutoffs = Cutoffs(),  # noqa: B008 (it is frozen)
    ) -> None:
        self.table, self.rules = table, rules
        self._n_threads, self._progress, self._cutoffs = n_threads, progress, cutoffs
        self._running: set[Signals] = set()
        self._cancelled = False
        self._presorted_rows = n_rows = table.cells.n_rows
        if is_very_sparse(table.cells, rules):
            self._data = TrainingData(table, rules.criterion, sparse=True)
            return
        worth_asking = n_rows > LEAST_BINNED_ROWS or cutoffs.presorted_rows is not None
        if worth_asking and table.schema.features and can_use_bins(rules):
            self._presorted_rows = cutoffs.presorted_rows_for(table.schema)
        if n_rows > self._presorted_rows:
            n_bins = cutoffs.bins_for(table.schema)
            n_threads = self._threads_for(n_rows // 4, n_threads)
            self._data = binned_data(table, rules.criterion, n_bins, n_threads)
            self._presorted_rows = cutoffs.presorted_rows_for(table.schema, self._data.bins)
        else:
            self._data = TrainingData(table, rules.criterion)

    def grow(
        self, sample: Sample, n_threads: int | None = None, rules: Rules | None = None
    ) -> Nodes:
        """Grows a tree. `rules` replace the grower's own for this call (same criterion)."""
        n_threads = self._threads_for(len(sample), n_threads or self._n_threads)
        rules = rules or self.rules
        if rules.limits_slivers:
            rules = replace(rules, row_weight=row_weight([weight_totals(sample)]))
        if rules.max_leaf_nodes is None:
            nodes, _ = self.grow_with_gains(sample, n_threads, rules)
        else:
            grow = partial(self.grow_with_gains, sample, n_threads)
            nodes = grow_best_first(grow, rules, self.table.schema)
        if rules.c45_min_weight is not None:
            nodes = finish_c45(nodes, self.table.cells, sample, n_threads)
        self._report(1.0)
        return nodes

    def grow_with_gains(
        self, sample: Sample, n_threads: int, rules: Rules
    ) -> tuple[Nodes, NDArray[np.float64]]:
        """The tree as the kernels leave it, and the fall in cost at each split."""
        subtrees = self._subtrees(sample, rules, n_threads)
        arrays, gains = join_subtrees(subtrees, len(self.table.schema.classes))
        return Nodes(**arrays), gains

    def grow_subtree(self, key: Hashable, tasks: Iterable[Task], root_weight: float) -> Subtree:
        """Subtrees of a larger tree, whose rows are all that this table has, on this thread."""
        splitter = Splitter(self.rules, self.table.schema, root_weight)
        builder = self._builder(key, splitter, Signals())
        _grow_alone(builder, tasks)
        return builder.subtree

    def cancel(self) -> None:
        """Makes every call of `grow`, running or to come, raise `CancelledError`."""
        self._cancelled = True
        for signals in list(self._running):
            signals.cancelled = True

    def _threads_for(self, n_rows: int, n_threads: int) -> int:
        n_cells = n_rows * self.table.cells.n_columns * min(self.rules.max_depth or 10, 10) // 10
        return max(1, min(n_threads, 2 * n_cells // THREADED_CELLS))

    def _builder(self, key: Hashable, splitter: Splitter, signals: Signals) -> Builder:
        builder = Builder(key, self._data, splitter, self._presorted_rows, signals)
        builder.fallback_rows = self._cutoffs.fallback_rows
        return builder

    def _report(self, share: float) -> None:
        if self._progress is not None:
            self._progress(share)

    def _subtrees(self, sample: Sample, rules: Rules, n_threads: int) -> list[Subtree]:
        weight, signals = sample.weight, Signals()
        is_long = len(sample) * self.table.cells.n_columns > BRIEF_CELLS

        def new_splitter() -> Splitter:
            return Splitter(rules, self.table.schema, weight)

        def report(weight_done: float) -> None:
            self._report(min(weight_done / weight, 1))

        self._running.add(signals)
        try:
            signals.cancelled = self._cancelled
            subtrees, tasks = self._grow_top(sample, rules, new_splitter, n_threads, signals)
            builders = [self._builder(key, new_splitter(), signals) for key in range(n_threads)]
            if n_threads > 1 or is_long:
                WorkerPool(builders, tasks, signals).run(report if is_long else None)
            else:
                _grow_alone(builders[0], tasks)
        finally:
            self._running.remove(signals)
        return subtrees + [builder.subtree for builder in builders]

    def _grow_top(
        self,
        sample: Sample,
        rules: Rules,
        new_splitter: Callable[[], Splitter],
        n_threads: int,
        signals: Signals,
    ) -> tuple[list[Subtree], list[Task]]:
        """Splits the nodes that are too large to leave to one thread."""
        root, bins = root_context(rules.seed), self._data.bins
        n_shards, shard_rows = self._sharding(len(sample))
        if bins is None or n_shards == 1 or len(sample) <= shard_rows:
            return [], [Task(sample.rows, sample.weights, None, root)]
        subtree = start_subtree(TOP, new_splitter())
        with thread_mapper(n_threads) as mapper:
            shards = LocalShards(self._data, sample, n_shards, subtree.key, mapper, signals)
            grow_levels(
                shards,
                root,
                lambda: ShardedNode(new_splitter(), bins, subtree),
                inf if rules.max_depth is None else rules.max_depth,
                shard_rows,
            )
        return [subtree], shards.tasks

    def _sharding(self, n_rows: int) -> tuple[int, int]:
        """How many shards, for nodes above how many rows. Statistics are rounded shard by shard, so
        neither may depend on the number of threads.
        """
        if self._cutoffs.shard_rows is not None:
            return 3, self._cutoffs.shard_rows
        if self._data.bins is None:
            return 1, n_rows
        # A shard should take much longer to count than its histogram takes to add.
        histogram_size = self._data.bins.n_slots * stats_width(self.table.schema)
        n_columns = self.table.cells.n_columns
        least_rows = max(64 * histogram_size, 1 << 19) // max(n_columns, 8)
        n_shards = 1
        while n_shards < MAX_SHARDS and 2 * n_shards * least_rows <= n_rows:
            n_shards *= 2
        # Just over a half, a quarter or an eighth, so that even splits take no extra level.
        n_tasks = 8 if n_rows * n_columns > VAST_CELLS else min(max(n_shards // 4, 2), 4)
        return n_shards, n_rows * 9 // (8 * n_tasks)


def _grow_alone(builder: Builder, tasks: Iterable[Task]) -> None:
    for task in tasks:
        builder.start(task)
        while builder.advance():
            pass
