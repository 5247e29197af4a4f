"""The entry to the engine: grows unpruned trees on one table."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.grow.best_first import grow_tree
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.binning.features import BinnedFeatures
from fasttree.grow.building._builder import Builder
from fasttree.grow.building._sharded import ShardedNode
from fasttree.grow.building._subtree import Subtree, join_subtrees, new_subtree
from fasttree.grow.building.levels import grow_levels
from fasttree.grow.building.pool import WorkerPool
from fasttree.grow.building.shards import LocalShards
from fasttree.grow.building.task import TOP, PackedSplit, Task, root_context
from fasttree.grow.c45 import finish_c45
from fasttree.grow.common._signals import Signals
from fasttree.grow.cutoffs import Cutoffs, can_use_bins, is_very_sparse
from fasttree.grow.row_weight import row_weight, weight_totals
from fasttree.grow.rules import Rules
from fasttree.grow.splitting._splitter import Splitter
from fasttree.model.nodes import Nodes
from fasttree.progress import Progress
from fasttree.threads import thread_mapper

THREADED_CELLS = 50_000  # A smaller job is over before threads would help.
BRIEF_CELLS = 1 << 22  # No step on a table this small takes long enough to delay a Ctrl-C.
LEAST_BINNED_ROWS = 2000  # A smaller table is sorted sooner than it is binned.


class Grower:
    """Grows trees on any samples of one table, from any number of threads at once.

    Growers for other targets or rules on the same cells skip the binning if they share `features`.
    The `rules` of a single call may differ from the grower's in all but the method: the criterion,
    the treatment of missing values, and whether they are C4.5's.
    """

    def __init__(
        self,
        table: Table,
        rules: Rules,
        n_threads: int = 1,
        progress: Progress | None = None,
        cutoffs: Cutoffs = Cutoffs(),  # noqa: B008 (it is frozen)
        features: BinnedFeatures | None = None,
    ) -> None:
        self.table, self.rules = table, rules
        self.features = features or BinnedFeatures(table.cells)
        if self.features.cells is not table.cells:
            raise ValueError("the binned features are those of another table")
        self._n_threads, self._cutoffs = n_threads, cutoffs
        self._progress = progress or (lambda share: None)
        self._running: set[Signals] = set()
        self._cancelled = False
        self._presorted_rows = n_rows = table.cells.n_rows
        sparse, bins, codes = is_very_sparse(table.cells, rules), None, None
        worth_asking = n_rows > LEAST_BINNED_ROWS or cutoffs.presorted_rows is not None
        can_bin = worth_asking and table.schema.features and can_use_bins(rules) and not sparse
        if can_bin and n_rows > cutoffs.presorted_rows_for(table.schema):
            n_threads = self.threads_for(n_rows // 4, n_threads)
            bins, codes = self.features.binned(cutoffs.bins_for(table.schema), n_threads)
            self._presorted_rows = cutoffs.presorted_rows_for(table.schema, bins)
        self._data = TrainingData(table, rules.criterion, bins, codes, sparse)

    def grow(
        self,
        sample: Sample,
        n_threads: int | None = None,
        rules: Rules | None = None,
    ) -> Nodes:
        rules = self.rules_for(sample, rules)
        n_threads = self.threads_for(len(sample), n_threads)
        root = Task(sample.rows, sample.weights, None, root_context(rules.seed))
        grow = partial(self.grow_tasks, [root], sample.weight, n_threads)
        nodes = grow_tree(grow, rules, self.table.schema)
        if rules.c45_min_weight is not None:
            nodes = finish_c45(nodes, self.table.cells, sample, n_threads)
        self._progress(1.0)
        return nodes

    def best_splits(self, sample: Sample, rules: Rules | None = None) -> list[PackedSplit]:
        """Each feature's best split of these rows, for the cost of searching one node."""
        rules = self.rules_for(sample, rules)
        splitter = Splitter(rules, self.table.schema, sample.weight, per_feature=True)
        root = Task(sample.rows, sample.weights, None, root_context(rules.seed))
        return self._builder(0, splitter, Signals()).best_splits(root)

    def grow_tasks(
        self, tasks: list[Task], root_weight: float, n_threads: int, rules: Rules
    ) -> tuple[Nodes, NDArray[np.float64]]:
        """The tasks' trees, before C4.5's finish or `max_leaf_nodes`, and each split's gain."""
        n_cells = sum(len(task.rows) for task in tasks) * self.table.cells.n_columns
        signals, top = Signals(), list[Subtree]()

        def report(weight_done: float) -> None:
            self._progress(min(weight_done / root_weight, 1))

        self._running.add(signals)
        try:
            signals.cancelled = self._cancelled
            if len(tasks) == 1 and tasks[0].split is None:
                top, tasks = self._grow_top(tasks[0], root_weight, n_threads, rules, signals)
            builders = [
                self._builder(key, Splitter(rules, self.table.schema, root_weight), signals)
                for key in range(n_threads)
            ]
            if n_threads > 1 or n_cells > BRIEF_CELLS:
                WorkerPool(builders, tasks, signals).run(report if n_cells > BRIEF_CELLS else None)
            else:
                _grow_alone(builders[0], tasks)
        finally:
            self._running.remove(signals)
        subtrees = top + [builder.subtree for builder in builders]
        del builders, tasks  # Their memory is freed before the tree's arrays take theirs.
        arrays, gains = join_subtrees(subtrees, len(self.table.schema.classes))
        return Nodes(**arrays), gains

    def grow_subtree(self, key: Hashable, tasks: Iterable[Task], root_weight: float) -> Subtree:
        """For a cluster: grows parts of a larger tree, whose rows were sent here."""
        splitter = Splitter(self.rules, self.table.schema, root_weight)
        builder = self._builder(key, splitter, Signals())
        _grow_alone(builder, tasks)
        return builder.subtree

    def cancel(self) -> None:
        """Makes every call of `grow`, running or to come, raise `CancelledError`."""
        self._cancelled = True
        for signals in list(self._running):
            signals.cancelled = True

    def rules_for(self, sample: Sample, rules: Rules | None) -> Rules:
        """The given rules or the grower's, completed for this sample."""
        rules = rules or self.rules
        if rules.method != self.rules.method:
            raise ValueError("another method needs another grower, which can share `features`")
        if rules.limits_slivers:
            return replace(rules, row_weight=row_weight([weight_totals(sample)]))
        return rules

    def threads_for(self, n_rows: int, n_threads: int | None) -> int:
        """How many of the threads a tree on this many rows can use."""
        n_cells = n_rows * self.table.cells.n_columns * min(self.rules.max_depth or 10, 10) // 10
        return max(1, min(n_threads or self._n_threads, 2 * n_cells // THREADED_CELLS))

    def _builder(self, key: Hashable, splitter: Splitter, signals: Signals) -> Builder:
        builder = Builder(key, self._data, splitter, self._presorted_rows, signals)
        builder.fallback_rows = self._cutoffs.fallback_rows
        return builder

    def _grow_top(
        self, root: Task, root_weight: float, n_threads: int, rules: Rules, signals: Signals
    ) -> tuple[list[Subtree], list[Task]]:
        """Splits the nodes that are too large to leave to one thread, and returns those below."""
        bins, sample = self._data.bins, Sample(root.rows, root.weights)
        if bins is None:
            return [], [root]
        n_shards, shard_rows = self._cutoffs.sharding(len(sample), self.table.schema, bins)
        if n_shards == 1 or len(sample) <= shard_rows:
            return [], [root]
        new_splitter = partial(Splitter, rules, self.table.schema, root_weight)
        subtree = new_subtree(TOP, new_splitter(), with_root=True)
        with thread_mapper(n_threads) as mapper:
            shards = LocalShards(self._data, sample, n_shards, subtree.key, mapper, signals)
            grow_levels(
                shards,
                root.context,
                lambda: ShardedNode(new_splitter(), bins, subtree),
                inf if rules.max_depth is None else rules.max_depth,
                shard_rows,
            )
        return [subtree], shards.tasks


def _grow_alone(builder: Builder, tasks: Iterable[Task]) -> None:
    for task in tasks:
        builder.start(task)
        while builder.advance():
            pass
