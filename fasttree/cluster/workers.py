"""Plain Dask tasks, in the few patterns that training needs.

Every task is a pure function of other tasks' results and of small constants. Nothing is
scattered and no worker keeps state, so Dask can compute again whatever a dead worker held.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from operator import itemgetter
from typing import Any
from uuid import uuid4

import dask
from dask.utils import parse_bytes
from distributed import Client, Future, as_completed

from fasttree.cluster.parcel import Parcel

Function = Callable[..., Any]

FAN_IN = 8
MOST_GROUPED = 16  # partitions; however small, each has histograms of full size
# Dask lets results fill 60 to 70% of a worker, and kills it at 95%. A task's own share of this
# is about half; the rest is its inputs.
TASK_SHARE = 0.25
MOST_TASK_BYTES = 4 << 30
TASK_MEMORY = "fasttree.task-memory"  # in Dask's configuration, in place of those two
# Dask advises scattering a large constant, such as a tree. Then it would die with its worker.
LARGE_CONSTANTS = {"distributed.admin.large-graph-warning-threshold": "1PB"}


@dataclass(frozen=True)
class Call:
    """A function that takes and gives parcels. Dask does not look into its constants."""

    function: Function
    for_kernels: bool = True

    def __call__(self, *arguments: Any) -> Parcel:
        return Parcel(self.function(*map(_opened, arguments)), self.for_kernels)


def _opened(argument: Any) -> Any:
    if not isinstance(argument, list):
        return argument.content if isinstance(argument, Parcel) else argument
    contents = [parcel.content for parcel in argument]
    if not isinstance(contents[0], ByPartition):
        return contents
    results = {k: result for some in contents for k, result in some.items()}
    return [results[k] for k in sorted(results)]


class ByPartition(dict[int, Any]):
    """Their order is restored on arrival, so no sum depends on which worker held what."""


class Grouped(list[Future]):
    """Futures that each hold the results of a group of partitions, `ByPartition`."""

    def __init__(self, futures: Iterable[Future], groups: list[list[int]]) -> None:
        super().__init__(futures)
        self.groups = groups


def _for_each(function: Function, partitions: Sequence[int], *arguments: list[Any]) -> ByPartition:
    return ByPartition(zip(partitions, map(function, *arguments), strict=True))


def _run(call: Call, *arguments: Any) -> Parcel:
    return call(*arguments)


def _as_it_is(value: Any) -> Any:
    return value


class Workers:
    """An argument of a task is a future, a list of futures, or a constant that is no container."""

    def __init__(self, client: Client) -> None:
        self.client = client
        # Later steps go first: they use results up while those are still in memory.
        self._priorities = count(1)

    @cached_property
    def n_threads(self) -> int:
        """Like `task_bytes`, asked only once work is under way: a cluster may start empty."""
        return max(1, sum(self.client.nthreads().values()))

    @cached_property
    def task_bytes(self) -> int:
        """The memory that one task may take, with its inputs."""
        if given := dask.config.get(TASK_MEMORY, None):
            return parse_bytes(given)
        # By default, some releases of Dask list only the first five workers.
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        per_thread = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
        return int(min([MOST_TASK_BYTES, *(TASK_SHARE * size for size in per_thread)]))

    def each(self, function: Function, *arguments: Iterable[Any]) -> list[Future]:
        """`map`, as tasks. Some argument may be endless."""
        rows = list(zip(*map(_plain, arguments), strict=False))
        name = _unique_name(function)
        keys = [(name, i) for i in range(len(rows))]
        return self._submit([Call(function)] * len(rows), rows, keys)

    def each_delayed(self, function: Function, values: Iterable[Any]) -> list[Future]:
        """`each`, for lazy values. Dask lets go of each as soon as it has been used."""
        name, call = _unique_name(function), dask.delayed(Call(function), pure=False)
        return self.client.compute(
            [call(value, dask_key_name=(name, i)) for i, value in enumerate(values)]
        )

    def once(self, function: Function, *arguments: Any) -> Future:
        return self.each(function, *([argument] for argument in arguments))[0]

    def constant(self, value: Any) -> Future:
        """Sends a large value once, for many tasks to use."""
        with dask.config.set(LARGE_CONSTANTS):
            return self.once(_as_it_is, Parcel(value))

    def item(self, index: int, results: Iterable[Future]) -> list[Future]:
        """One member of each result, taken where it lies, so that the rest need not travel."""
        return self.each(itemgetter(index), results)

    def deal(
        self,
        functions: Sequence[Function],
        sizes: Sequence[int],
        *arguments: Sequence[Future],
        for_kernels: bool = False,
    ) -> list[Grouped]:
        """For each function, futures that a task receives as the list of all partitions' results.

        There would be a task for each function and partition. To have fewer, one takes a group of
        a worker's partitions, by their `sizes` in bytes. A group's tasks run one after another, so
        that partitions which have spilled are loaded once. An argument has a future for each
        partition, or came from an earlier deal, whose groups are then kept.
        """
        earlier = [argument.groups for argument in arguments if isinstance(argument, Grouped)]
        groups = earlier[0] if earlier else self._neighbours(arguments[0], sizes)
        inputs = [
            [[a[i]] if isinstance(a, Grouped) else [a[k] for k in group] for a in arguments]
            for i, group in enumerate(groups)
        ]
        # With a name for each function, Dask never takes these for tasks that may run anywhere.
        names = [_unique_name(function) for function in functions]
        futures = self._submit(
            [Call(partial(_for_each, f, g), for_kernels) for g in groups for f in functions],
            [columns for columns in inputs for _ in functions],
            [(name, i) for i in range(len(groups)) for name in names],
        )
        return [Grouped(futures[k :: len(functions)], groups) for k in range(len(functions))]

    def _neighbours(self, partitions: Sequence[Future], sizes: Sequence[int]) -> list[list[int]]:
        holders = self.client.who_has(list(partitions))
        most = min(self.task_bytes // 3, sum(sizes) // (2 * self.n_threads))
        groups: list[list[int]] = []
        last: dict[Any, list[int]] = {}
        for k, partition in enumerate(partitions):
            holder = min(holders.get(partition.key) or [k])
            group = last.get(holder, [])
            if not 0 < len(group) < MOST_GROUPED or sum(sizes[j] for j in [*group, k]) > most:
                groups.append([])
                last[holder] = groups[-1]
            last[holder].append(k)
        return groups

    def spread(self, functions: Sequence[Function], *arguments: Iterable[Any]) -> list[Future]:
        """One task for each function, on each worker in turn.

        Their inputs lie everywhere, and Dask would send them all to the worker that has most.
        """
        addresses = [
            address
            for _, address in sorted(
                (thread, address)
                for address, n_threads in self.client.nthreads().items()
                for thread in range(n_threads)
            )
        ]
        priority = next(self._priorities)
        rows = zip(functions, *map(_plain, arguments), strict=False)
        with dask.config.set(LARGE_CONSTANTS):
            return [
                self.client.submit(
                    _run,
                    Call(function),
                    *row,
                    key=(_unique_name(function), 0),
                    priority=priority,
                    workers=addresses[k % len(addresses)] if addresses else None,
                    allow_other_workers=bool(addresses),
                )
                for k, (function, *row) in enumerate(rows)
            ]

    def fold(self, combine: Function, results: Sequence[Future], fan_in: int = FAN_IN) -> Future:
        """Combines lists of results on the workers, always in the same order, into one."""
        while len(results) > 1:
            starts = range(0, len(results), fan_in)
            results = self.each(combine, [list(results[i : i + fan_in]) for i in starts])
        return results[0]

    def fetch(self, result: Future) -> Any:
        return self.fetch_all([result])[0]

    def fetch_all(self, results: Sequence[Future]) -> list[Any]:
        return [parcel.content for parcel in self.client.gather(list(results))]

    def finishing(self, results: Sequence[Future]) -> Iterator[int]:
        """Each result's position, as it becomes ready. A failure is raised at once."""
        positions = {result.key: i for i, result in enumerate(results)}
        for result in as_completed(results, loop=self.client.loop):
            if result.status != "finished":
                result.result()
            yield positions[result.key]

    def _submit(self, calls: list[Call], rows: list[Any], keys: list[Any]) -> list[Future]:
        if not rows:
            return []
        columns = zip(*rows, strict=True)
        priority = next(self._priorities)
        return self.client.map(_run, calls, *columns, key=keys, pure=False, priority=priority)


def _plain(arguments: Iterable[Any]) -> Iterator[Any]:
    """Dask looks for futures in a list, but not in a subclass."""
    return (list(each) if isinstance(each, Grouped) else each for each in arguments)


def _unique_name(function: Function) -> str:
    """What the dashboard shows, and a token."""
    function = function.func if isinstance(function, partial) else function
    words = getattr(function, "__name__", type(function).__name__).strip("_").replace("_", "-")
    return f"fasttree-{words}-{uuid4().hex}"
