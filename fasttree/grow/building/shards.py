"""Shards of a table in memory, so that all threads can work on one large node."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fasttree.encode.table import Sample
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.building._sharded import ShardedNode, fetch_shard
from fasttree.grow.building.levels import ChildStats, OpenNode, Searches, Visit, add_up
from fasttree.grow.building.task import Task
from fasttree.grow.common._signals import Signals
from fasttree.threads import Mapper

Step = Callable[[TrainingData, Sample], Any]


class LocalShards:
    """The `Shards` of `levels.py`. Nodes that are handed over gather in `tasks`."""

    hands_over_histograms = True

    def __init__(
        self,
        data: TrainingData,
        sample: Sample,
        n_shards: int,
        subtree: Hashable,
        mapper: Mapper,
        signals: Signals,
    ) -> None:
        self.tasks: list[Task] = []
        self._data, self._n_shards, self._subtree = data, n_shards, subtree
        self._mapper, self._signals = mapper, signals
        ends = [len(sample) * shard // n_shards for shard in range(n_shards + 1)]
        self._samples: dict[int, Sequence[Sample]] = {
            0: [sample.where(slice(*span)) for span in pairwise(ends)]
        }

    def visit(self, visits: Mapping[int, Visit]) -> dict[int, ChildStats]:
        stats = {}
        for node, answers in self._ask(visits):
            divided, parts = zip(*answers, strict=True)
            stats[node] = add_up(parts)
            del self._samples[node]
            self._samples.update(
                zip(visits[node].children, zip(*divided, strict=True), strict=True)
            )
        return stats

    def refine(self, searches: Searches) -> None:
        by_node = {node.node_id: search for node, search in searches}
        while steps := {
            node: partial(fetch_shard, batch=batch)
            for node, search in by_node.items()
            if (batch := search.next_batch())
        }:
            self._mapper(lambda fetched: by_node[fetched[0]].refine(fetched[1]), self._ask(steps))

    def close(self, node: OpenNode) -> None:
        del self._samples[node.node_id]

    def hands_over_early(self, node: OpenNode, search: ShardedNode) -> bool:
        return search.presorting_is_quicker()

    def hand_over(self, node: OpenNode) -> None:
        parts = self._samples.pop(node.node_id)
        rows = np.concatenate([part.rows for part in parts])
        weighted = [part.weights for part in parts if part.weights is not None]
        weights = np.concatenate(weighted) if weighted else None
        self.tasks.append(
            Task(rows, weights, self._subtree, node.context, node.histogram, node.basis)
        )

    def _ask(self, steps: Mapping[int, Step]) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Runs each node's step on every shard, and gives the results by node. All steps on one
        shard run together, while it is in cache.
        """

        def answer(shard: int) -> list[Any]:
            if self._signals.cancelled:
                raise CancelledError
            return [step(self._data, self._samples[node][shard]) for node, step in steps.items()]

        by_shard = self._mapper(answer, range(self._n_shards if steps else 0))
        return zip(steps, zip(*by_shard, strict=True), strict=True)
