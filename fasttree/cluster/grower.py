"""Grows unpruned trees on a distributed table: the top level by level, then subtrees on workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from fasttree.cluster.budget import MemoryBudget
from fasttree.cluster.shards import DistributedBins, DistributedShards
from fasttree.cluster.subtrees import HandedNode, grow_subtrees
from fasttree.cluster.table import DistributedSample, DistributedTable
from fasttree.grow.best_first import grow_tree
from fasttree.grow.building._sharded import ShardedNode
from fasttree.grow.building._subtree import Subtree, join_subtrees, new_subtree
from fasttree.grow.building.levels import grow_levels
from fasttree.grow.building.task import TOP, root_context
from fasttree.grow.row_weight import row_weight, weight_totals
from fasttree.grow.rules import Rules
from fasttree.grow.splitting._splitter import Splitter
from fasttree.model.nodes import Nodes

LEAST_SHARED_CELLS = 1 << 23  # One thread grows a smaller node faster than the cluster would.
TOP_SHARE = 0.5  # The share of the progress bar that the top levels take.


class DistributedGrower:
    """As `Grower`. The bins are fitted to the first sample, so later ones must be parts of it."""

    def __init__(
        self,
        table: DistributedTable,
        rules: Rules,
        n_threads: int = 1,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.table, self.rules = table, rules
        self._progress = progress or (lambda share: None)
        self._binned: DistributedBins | None = None
        self._budget = MemoryBudget.for_table(table)

    def grow(
        self, sample: DistributedSample, n_threads: int | None = None, rules: Rules | None = None
    ) -> Nodes:
        rules = rules or self.rules
        if rules.limits_slivers:
            workers = self.table.workers
            parts = workers.fetch_all(workers.each(weight_totals, sample.samples))
            rules = replace(rules, row_weight=row_weight(parts))
        return grow_tree(partial(self._grow_with_gains, sample), rules, self.table.schema)

    def cancel(self) -> None:
        """Dask cancels the tasks whose futures an interrupted `grow` lets go of."""

    def _grow_with_gains(
        self, sample: DistributedSample, rules: Rules
    ) -> tuple[Nodes, NDArray[np.float64]]:
        arrays, gains = join_subtrees(self._subtrees(sample, rules), len(self.table.schema.classes))
        return Nodes(**arrays), gains

    def _node_rows(self, n_rows: int) -> int:
        """The most rows of a node that is handed to one worker. Such nodes must fit in a task's
        memory, and be many enough to share evenly among the threads.
        """
        n_threads, n_waves = self.table.workers.n_threads, self._budget.n_waves
        shared = n_rows if n_threads == 1 else int(n_rows / (max(n_waves, 1.5) * n_threads))
        least = LEAST_SHARED_CELLS // len(self.table.schema.features)
        return min(self._budget.grown_rows, max(shared, least, 1))

    def _subtrees(self, sample: DistributedSample, rules: Rules) -> list[Subtree]:
        table, root, node_rows = self.table, root_context(rules.seed), self._node_rows(len(sample))
        top, states, handed = [], sample.samples, [HandedNode(root, len(sample))]
        if len(sample) > node_rows:
            subtree, shards = self._grow_top(sample, rules, node_rows)
            top, states = [subtree], shards.states
            handed = [HandedNode(node.context, node.n_rows) for node in shards.handed]

        def report(share: float) -> None:
            self._progress(TOP_SHARE + (1 - TOP_SHARE) * share)

        subtrees = grow_subtrees(table, states, handed, rules, sample.weight, self._budget, report)
        report(1)
        return top + subtrees

    def _grow_top(
        self, sample: DistributedSample, rules: Rules, node_rows: int
    ) -> tuple[Subtree, DistributedShards]:
        table = self.table
        binned = self._binned = self._binned or DistributedBins.of(table, sample)
        n_visits, expected = 0, 2 + log2(len(sample) / node_rows)

        def report() -> None:
            """The number of levels is not known, so the share approaches `TOP_SHARE` gradually."""
            nonlocal n_visits
            n_visits += 1
            self._progress(TOP_SHARE * (1 - 0.2 ** (n_visits / expected)))

        new_splitter = partial(Splitter, rules, table.schema, sample.weight)
        subtree = new_subtree(TOP, new_splitter(), with_root=True)
        shards = DistributedShards(table, sample, binned, rules, self._budget, report)
        grow_levels(
            shards,
            root_context(rules.seed),
            lambda: ShardedNode(new_splitter(), binned.bins, subtree),
            inf if rules.max_depth is None else rules.max_depth,
            node_rows,
        )
        return subtree, shards
