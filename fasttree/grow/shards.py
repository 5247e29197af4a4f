"""Shards of a table in memory, so that all threads can work on one large node."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from itertools import islice, pairwise
from typing import Any

import numpy as np

from fasttree.encode.table import Sample
from fasttree.grow._block import Block
from fasttree.grow._large import divide_shard
from fasttree.grow._signals import Signals
from fasttree.grow.levels import Open
from fasttree.grow.task import Decision, Task

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class LocalShards:
    """The `Shards` of `levels.py`. Nodes that are handed over gather in `tasks`."""

    def __init__(
        self,
        block: Block,
        sample: Sample,
        n_shards: int,
        piece: Hashable,
        mapper: Mapper,
        signals: Signals,
    ) -> None:
        self.tasks: list[Task] = []
        self._block, self._n_shards, self._piece = block, n_shards, piece
        self._mapper, self._signals = mapper, signals
        ends = [len(sample) * shard // n_shards for shard in range(n_shards + 1)]
        self._samples = {0: [sample.where(slice(*span)) for span in pairwise(ends)]}

    def ask(
        self,
        step: Callable[..., Any],
        requests: Mapping[int, tuple[Any, ...]],
        combine: Callable[[Iterable[Any]], Any],
    ) -> dict[int, Any]:
        def answer(job: tuple[Any, ...]) -> Any:
            if self._signals.cancelled:
                raise CancelledError
            return step(self._block, *job)

        jobs = [
            (sample, *request)
            for node, request in requests.items()
            for sample in self._samples[node]
        ]
        answers = self._mapper(answer, jobs)
        return {node: combine(islice(answers, self._n_shards)) for node in requests}

    def divide(self, decisions: Mapping[int, tuple[Decision, list[int]]]) -> None:
        requests = {node: (decision,) for node, (decision, _) in decisions.items()}
        divided = self.ask(divide_shard, requests, list)
        self._samples = {
            child: [shard[branch] for shard in divided[node]]
            for node, (_, children) in decisions.items()
            for branch, child in enumerate(children)
        }

    def can_hand_over(self, node: Open) -> bool:
        return True

    def hand_over(self, node: Open) -> None:
        parts = self._samples.pop(node.index)
        rows = np.concatenate([part.rows for part in parts])
        weighted = [part.weights for part in parts if part.weights is not None]
        weights = np.concatenate(weighted) if weighted else None
        self.tasks.append(Task(rows, weights, self._piece, node.place, node.histogram, node.basis))
