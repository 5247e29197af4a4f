"""Grows unpruned trees on a table that lies on a cluster: the top by levels, the rest in place."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from fasttree.cluster.room import Room
from fasttree.cluster.shards import Bucketed, SpreadShards
from fasttree.cluster.subtrees import Subtree, grow_subtrees
from fasttree.cluster.table import SpreadSample, SpreadTable
from fasttree.grow.best_first import grow_best_first
from fasttree.grow.driving._large import LargeNode, start_piece
from fasttree.grow.driving._piece import Piece, join_pieces
from fasttree.grow.driving.levels import grow_levels
from fasttree.grow.driving.task import TOP, root_place
from fasttree.grow.row_weight import row_weight, weight_totals
from fasttree.grow.rules import Rules
from fasttree.grow.search._search import Search
from fasttree.model.nodes import Nodes

LEAST_SHARED_CELLS = 1 << 23  # One thread grows a smaller node sooner than a level is shared out.
TOP_SHARE = 0.5  # of the progress bar


class SpreadGrower:
    """A `Grower`. Every sample must be drawn from the first, which sets the buckets."""

    def __init__(
        self,
        table: SpreadTable,
        rules: Rules,
        n_threads: int = 1,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.table, self.rules = table, rules
        self._progress = progress or (lambda share: None)
        self._bucketed: Bucketed | None = None
        self._room = Room.for_table(table)

    def grow(
        self, sample: SpreadSample, n_threads: int | None = None, rules: Rules | None = None
    ) -> Nodes:
        rules = rules or self.rules
        if rules.limits_slivers:
            workers = self.table.workers
            parts = workers.fetch_all(workers.each(weight_totals, sample.samples))
            rules = replace(rules, row_weight=row_weight(parts))
        grow = partial(self._grow_with_gains, sample)
        if rules.max_leaf_nodes is None:
            return grow(rules)[0]
        return grow_best_first(grow, rules, self.table.schema)

    def cancel(self) -> None:
        """Dask cancels the tasks whose futures an interrupted `grow` lets go of."""

    def _grow_with_gains(
        self, sample: SpreadSample, rules: Rules
    ) -> tuple[Nodes, NDArray[np.float64]]:
        arrays, gains = join_pieces(self._pieces(sample, rules), len(self.table.schema.classes))
        return Nodes(**arrays), gains

    def _node_rows(self, n_rows: int) -> int:
        """Nodes must fit a task, and be many enough to share evenly among the threads."""
        n_threads, n_waves = self.table.workers.n_threads, self._room.n_waves
        shared = n_rows if n_threads == 1 else int(n_rows / (max(n_waves, 1.5) * n_threads))
        least = LEAST_SHARED_CELLS // len(self.table.schema.features)
        return min(self._room.grown_rows, max(shared, least, 1))

    def _pieces(self, sample: SpreadSample, rules: Rules) -> list[Piece]:
        table, root, node_rows = self.table, root_place(rules.seed), self._node_rows(len(sample))
        top, states, subtrees = [], sample.samples, [Subtree(root, len(sample))]
        if len(sample) > node_rows:
            piece, shards = self._grow_top(sample, rules, node_rows)
            top, states = [piece], shards.states
            subtrees = [Subtree(node.place, node.n_rows) for node in shards.handed]

        def report(share: float) -> None:
            self._progress(TOP_SHARE + (1 - TOP_SHARE) * share)

        pieces = grow_subtrees(table, states, subtrees, rules, sample.weight, self._room, report)
        report(1)
        return top + pieces

    def _grow_top(
        self, sample: SpreadSample, rules: Rules, node_rows: int
    ) -> tuple[Piece, SpreadShards]:
        table = self.table
        bucketed = self._bucketed = self._bucketed or Bucketed.of(table, sample)
        n_visits, expected = 0, 2 + log2(len(sample) / node_rows)

        def report() -> None:
            """How many levels there will be is not known, so the share only nears its end."""
            nonlocal n_visits
            n_visits += 1
            self._progress(TOP_SHARE * (1 - 0.2 ** (n_visits / expected)))

        new_search = partial(Search, rules, table.schema, sample.weight)
        piece = start_piece(TOP, new_search())
        shards = SpreadShards(table, sample, bucketed, rules, self._room, report)
        grow_levels(
            shards,
            root_place(rules.seed),
            lambda: LargeNode(new_search(), bucketed.buckets, piece),
            inf if rules.max_depth is None else rules.max_depth,
            node_rows,
        )
        return piece, shards
