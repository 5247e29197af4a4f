"""Sends a piece of every partition to each of several receiving tasks.

A task for each pair of partition and receiver would make the number of tasks grow with the square
of the table. Instead, one task cuts a group of partitions into all their pieces. Then, for each
receiver, one task on each worker selects that receiver's pieces, so that only those are sent.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from distributed import Future

from fasttree.cluster.payload import Pieces
from fasttree.cluster.workers import ByPartition, Function, Workers

RECEIVERS_PER_THREAD = 2  # One runs while the pieces of the next one arrive.


class Shuffle:
    """`cut` takes one partition's `arguments`, and returns its piece for each receiver."""

    def __init__(
        self, workers: Workers, cut: Function, sizes: Sequence[int], *arguments: Sequence[Future]
    ) -> None:
        self._workers = workers
        groups = workers.map_groups(cut, sizes, *arguments, finish=_by_receiver, for_kernels=False)
        for _ in workers.finishing(groups):  # Only then is it known where they are.
            pass
        by_worker: dict[Any, list[Future]] = {}
        for group, holder in zip(groups, workers.holders(groups), strict=True):
            by_worker.setdefault(holder, []).append(group)
        self._by_worker = list(by_worker.values())

    def pieces(self, receiver: int) -> list[Future]:
        """As a task's argument, these become the list of that receiver's pieces, by partition."""
        return self._workers.each_unaligned(partial(_select, receiver), self._by_worker)

    def receive(self, functions: Sequence[Function], *shared: Future) -> Iterator[Future]:
        """Runs each function on its pieces and `shared`, and yields the finished results in order.

        Only a few are under way at a time, as the pieces of all may not fit in memory.
        """
        workers = self._workers
        results: list[Future] = []
        addresses, ahead = workers.thread_addresses(), RECEIVERS_PER_THREAD * workers.n_threads
        for k in range(len(functions) + ahead):
            if k >= ahead:
                next(workers.finishing([results[k - ahead]]))
                yield results[k - ahead]
            if k < len(functions):
                # The pieces are on all workers, so Dask would put every receiver on the fullest.
                address = addresses[k % len(addresses)] if addresses else None
                results.append(workers.once_at(address, functions[k], self.pieces(k), *shared))


def _by_receiver(results: ByPartition) -> Pieces:
    by_receiver = zip(*results.values(), strict=True)
    return Pieces(ByPartition(zip(results, pieces, strict=True)) for pieces in by_receiver)


def _select(receiver: int, groups: list[Pieces]) -> ByPartition:
    return ByPartition(item for group in groups for item in group[receiver].items())
