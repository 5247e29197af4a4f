"""Sends a piece of every partition to each of several receiving tasks.

A task for each pair of partition and receiver would make the number of tasks grow with the square
of the table. Instead, one task cuts a group of partitions into all their pieces. Then, for each
receiver, a few tasks on each worker select that receiver's pieces, so that only those are sent.

Dask refuses a task whose inputs are larger than a worker's memory, so one task can select from only
so many groups. If a receiver would need too many such tasks, the pieces are first regrouped into
results that each serve fewer receivers, as in a pass of a radix sort.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from distributed import Future

from fasttree.cluster.payload import Pieces
from fasttree.cluster.spill import written_pieces
from fasttree.cluster.workers import ByPartition, Function, Workers

RECEIVERS_PER_THREAD = 2  # One runs while the pieces of the next one arrive.
SELECTIONS_PER_THREAD = 8  # the most selecting tasks for one receiver
# The most inputs of a selecting task, and their size as a multiple of a task's memory. It reads
# only one piece of an input that has spilled.
MOST_INPUTS, INPUT_SHARE = 64, 2
RADIX = 8  # Regrouping divides the receivers into this many sets.


class Shuffle:
    """`cut` takes one partition's `arguments`, and returns its piece for each receiver."""

    def __init__(
        self,
        workers: Workers,
        cut: Function,
        n_receivers: int,
        sizes: Sequence[int],
        *arguments: Sequence[Future],
    ) -> None:
        self._workers = workers
        # For each receiver, the position of its pieces, and the inputs of each selecting task.
        self._sources: dict[int, tuple[int, list[list[Future]]]] = {}
        results = workers.map_groups(cut, sizes, *arguments, finish=_by_receiver, for_kernels=False)
        self._arrange(range(n_receivers), results)

    def _arrange(self, receivers: range, results: Sequence[Future]) -> None:
        """Each of the results has a piece for each of these receivers."""
        workers = self._workers
        sizes, most_bytes = workers.finished_sizes(results), INPUT_SHARE * workers.task_bytes
        groups = workers.group_by_worker(results, sizes, most_bytes, MOST_INPUTS)
        inputs = [[results[k] for k in group] for group in groups]
        if len(receivers) == 1 or len(inputs) <= SELECTIONS_PER_THREAD * workers.n_threads:
            self._sources |= {receiver: (k, inputs) for k, receiver in enumerate(receivers)}
            return
        for first in range(min(RADIX, len(receivers))):
            regroup = partial(_regroup, range(first, len(receivers), RADIX))
            self._arrange(receivers[first::RADIX], workers.each_unaligned(regroup, inputs))

    def pieces(self, receiver: int) -> list[Future]:
        """As a task's argument, these become the list of that receiver's pieces, by partition."""
        position, inputs = self._sources[receiver]
        return self._workers.each_unaligned(partial(_select, position), inputs)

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


def _select(position: int, inputs: list[Pieces]) -> ByPartition:
    return ByPartition(item for pieces in inputs for item in pieces[position].items())


def _regroup(positions: range, inputs: list[Pieces]) -> Any:
    """If the table is sorted, these may be most of the inputs, so they are not all held at once."""
    return written_pieces(_select(position, inputs) for position in positions)
