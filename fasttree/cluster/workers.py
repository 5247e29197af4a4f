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
    if isinstance(argument, list):
        return [parcel.content for parcel in argument]
    return argument.content if isinstance(argument, Parcel) else argument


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
        workers = self.client.scheduler_info()["workers"].values()
        rooms = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
        return int(min([MOST_TASK_BYTES, *(TASK_SHARE * room for room in rooms)]))

    def each(self, function: Function, *arguments: Iterable[Any]) -> list[Future]:
        """`map`, as tasks. Some argument may be endless."""
        rows = list(zip(*arguments, strict=False))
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
        self, functions: Sequence[Function], *arguments: Iterable[Any], for_kernels: bool = True
    ) -> list[list[Future]]:
        """`each` for several functions. A partition's tasks run together, so it is loaded once."""
        rows = list(zip(*arguments, strict=False))
        # With a name for each function, Dask never takes these for tasks that may run anywhere.
        names = [_unique_name(function) for function in functions]
        futures = self._submit(
            [Call(function, for_kernels) for function in functions] * len(rows),
            [row for row in rows for _ in functions],
            [(name, i) for i in range(len(rows)) for name in names],
        )
        return [futures[k :: len(functions)] for k in range(len(functions))]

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
                for k, (function, *row) in enumerate(zip(functions, *arguments, strict=False))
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


def _unique_name(function: Function) -> str:
    """What the dashboard shows, and a token."""
    function = function.func if isinstance(function, partial) else function
    words = getattr(function, "__name__", type(function).__name__).strip("_").replace("_", "-")
    return f"fasttree-{words}-{uuid4().hex}"
