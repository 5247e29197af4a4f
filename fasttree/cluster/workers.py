"""Plain Dask tasks, in the few patterns that training needs.

Every task is a pure function of other tasks' results and of small constants. Nothing is
scattered and workers keep no other state, so Dask can compute again whatever a dead worker held.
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
from distributed import Client, Future, as_completed, get_worker

from fasttree.cluster.payload import Payload
from fasttree.cluster.spill import SpilledPayload, SpillFile

Function = Callable[..., Any]

FAN_IN = 8  # how many results one task of `fold` combines
# The most partitions in one task. Even a small partition produces histograms of full size.
MAX_GROUP_SIZE = 16
# The share of a thread's memory that one task plans for, about half of it for its inputs. Dask
# lets stored results fill 60 to 70% of a worker, and kills the worker at 95%.
TASK_SHARE = 0.25
MOST_TASK_BYTES = 4 << 30
TASK_MEMORY = "fasttree.task-memory"  # a Dask setting that overrides the two limits above
# Silences Dask's advice to scatter large constants: scattered data is lost if its worker dies.
LARGE_CONSTANTS = {"distributed.admin.large-graph-warning-threshold": "1PB"}


@dataclass(frozen=True)
class Call:
    """Wraps a task's function: unpacks the `Payload` arguments, and packs the result in one.

    The wrapper also stops Dask from searching the function's bound constants for futures.
    """

    function: Function
    for_kernels: bool = True

    def __call__(self, *arguments: Any) -> Payload:
        result = self.function(*map(_unpacked, arguments))
        key = get_worker().get_current_task()
        if isinstance(result, SpillFile):
            return SpilledPayload(result, True, self.for_kernels, result.size, key)
        return Payload(result, self.for_kernels, key=key)


def _unpacked(argument: Any) -> Any:
    if not isinstance(argument, list):
        return argument.content if isinstance(argument, Payload) else argument
    contents = [payload.content for payload in argument]
    if not isinstance(contents[0], ByPartition):
        return contents
    results = {k: result for some in contents for k, result in some.items()}
    return [results[k] for k in sorted(results)]


class ByPartition(dict[int, Any]):
    """Results by partition number.

    A task receives them sorted by that number, so no sum depends on which worker held what.
    """


class Grouped(list[Future]):
    """Futures that each hold the results of a group of partitions, `ByPartition`."""

    def __init__(self, futures: Iterable[Future], groups: list[list[int]]) -> None:
        super().__init__(futures)
        self.groups = groups


def _for_each(
    function: Function, finish: Function, partitions: Sequence[int], *arguments: list[Any]
) -> Any:
    return finish(ByPartition(zip(partitions, map(function, *arguments), strict=True)))


def _run(call: Call, *arguments: Any) -> Payload:
    return call(*arguments)


def _identity(value: Any) -> Any:
    return value


class Workers:
    """Submits tasks to a cluster.

    A task's argument may be a future, a list of futures, or a constant other than a container.
    For a list of futures that are each `ByPartition`, the task gets all the partitions' results.
    """

    def __init__(self, client: Client) -> None:
        self.client = client
        # Later tasks get a higher priority, so that they consume results before those spill.
        self._priorities = count(1)

    @cached_property
    def n_threads(self) -> int:
        """The threads of all workers. Computed on first use, as a cluster may start with none."""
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
        """`map`, with one task for each call. It stops at the shortest of the arguments."""
        return self._submit(Call(function), list(zip(*map(_plain, arguments), strict=False)))

    def each_unaligned(self, function: Function, arguments: Iterable[Any]) -> list[Future]:
        """`each`, for results that only NumPy will read, and so need no aligning after a move."""
        return self._submit(Call(function, for_kernels=False), [(each,) for each in arguments])

    def each_delayed(self, function: Function, values: Iterable[Any]) -> list[Future]:
        """`each` for `dask.delayed` values, which Dask frees as soon as they have been used."""
        name, call = _unique_name(function), dask.delayed(Call(function), pure=False)
        return self.client.compute(
            [call(value, dask_key_name=(name, i)) for i, value in enumerate(values)]
        )

    def once(self, function: Function, *arguments: Any) -> Future:
        return self.each(function, *([argument] for argument in arguments))[0]

    def once_at(self, address: str | None, function: Function, *arguments: Any) -> Future:
        """`once`, on the given worker unless it is gone or another is idle."""
        with dask.config.set(LARGE_CONSTANTS):
            return self.client.submit(
                _run,
                Call(function),
                *arguments,
                key=(_unique_name(function), 0),
                priority=next(self._priorities),
                workers=address,
                allow_other_workers=address is not None,
            )

    def constant(self, value: Any) -> Future:
        """Sends a large value once, for many tasks to use."""
        with dask.config.set(LARGE_CONSTANTS):
            return self.once(_identity, Payload(value))

    def item(self, index: int, results: Iterable[Future]) -> list[Future]:
        """`result[index]` for each result, computed on its worker so that the rest is not sent."""
        return self.each(itemgetter(index), results)

    def map_groups(
        self,
        function: Function,
        sizes: Sequence[int],
        *arguments: Sequence[Future],
        finish: Function = _identity,
        for_kernels: bool = True,
    ) -> Grouped:
        """Applies the function to every partition, and `finish` to each group's `ByPartition`.

        To keep the number of tasks down, one task handles a group of partitions that are on the
        same worker, chosen by their `sizes` in bytes. Each argument is a future for each partition,
        or a `Grouped` from an earlier call, whose groups are then reused.
        """
        earlier = [argument.groups for argument in arguments if isinstance(argument, Grouped)]
        most = min(self.task_bytes // 3, sum(sizes) // (2 * self.n_threads))
        groups = earlier[0] if earlier else self.group_by_worker(arguments[0], sizes, most)
        inputs = [
            [[a[i]] if isinstance(a, Grouped) else [a[k] for k in group] for a in arguments]
            for i, group in enumerate(groups)
        ]
        calls = [Call(partial(_for_each, function, finish, group), for_kernels) for group in groups]
        return Grouped(self._submit_each(_unique_name(function), calls, inputs), groups)

    def holders(self, results: Sequence[Future]) -> list[Any]:
        """For each result, a worker that holds it or, if none does yet, the result's own key."""
        holders = self.client.who_has(list(results))
        return [min(holders.get(result.key) or [result.key]) for result in results]

    def finished_sizes(self, results: Sequence[Future]) -> list[int]:
        """Waits for the results, and returns the bytes of each."""
        for _ in self.finishing(results):
            pass
        sizes = self.client.nbytes([result.key for result in results], summary=False)
        return [sizes[result.key] for result in results]

    def group_by_worker(
        self,
        results: Sequence[Future],
        sizes: Sequence[int],
        most_bytes: int,
        most_results: int = MAX_GROUP_SIZE,
    ) -> list[list[int]]:
        """The positions of the results, in groups that are each on one worker."""
        groups: list[list[int]] = []
        last: dict[Any, list[int]] = {}
        for k, holder in enumerate(self.holders(results)):
            group = last.get(holder, [])
            if not 0 < len(group) < most_results or sum(sizes[j] for j in [*group, k]) > most_bytes:
                groups.append([])
                last[holder] = groups[-1]
            last[holder].append(k)
        return groups

    def thread_addresses(self) -> list[str]:
        """The worker of each thread of the cluster, with the workers taking turns."""
        threads = sorted(
            (thread, address)
            for address, n_threads in self.client.nthreads().items()
            for thread in range(n_threads)
        )
        return [address for _, address in threads]

    def fold(self, combine: Function, results: Sequence[Future], fan_in: int = FAN_IN) -> Future:
        """Combines lists of results on the workers, always in the same order, into one."""
        while len(results) > 1:
            starts = range(0, len(results), fan_in)
            results = self.each(combine, [list(results[i : i + fan_in]) for i in starts])
        return results[0]

    def fetch(self, result: Future) -> Any:
        return self.fetch_all([result])[0]

    def fetch_all(self, results: Sequence[Future]) -> list[Any]:
        return [payload.content for payload in self.client.gather(list(results))]

    def finishing(self, results: Sequence[Future]) -> Iterator[int]:
        """Each result's position, as it becomes ready. A failure is raised at once."""
        positions = {result.key: i for i, result in enumerate(results)}
        for result in as_completed(results, loop=self.client.loop):
            if result.status != "finished":
                result.result()
            yield positions[result.key]

    def _submit(self, call: Call, rows: list[Any]) -> list[Future]:
        return self._submit_each(_unique_name(call.function), [call] * len(rows), rows)

    def _submit_each(self, name: str, calls: list[Call], rows: list[Any]) -> list[Future]:
        if not rows:
            return []
        keys = [(name, i) for i in range(len(rows))]
        columns = zip(*rows, strict=True)
        priority = next(self._priorities)
        return self.client.map(_run, calls, *columns, key=keys, pure=False, priority=priority)


def _plain(arguments: Iterable[Any]) -> Iterator[Any]:
    """Turns each `Grouped` into a plain list: Dask does not look for futures in a subclass."""
    return (list(each) if isinstance(each, Grouped) else each for each in arguments)


def _unique_name(function: Function) -> str:
    """A task name: the function's name, which the dashboard shows, and a random suffix."""
    function = function.func if isinstance(function, partial) else function
    words = getattr(function, "__name__", type(function).__name__).strip("_").replace("_", "-")
    return f"fasttree-{words}-{uuid4().hex}"
