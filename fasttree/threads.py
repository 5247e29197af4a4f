"""Threads for the kernels, which release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from fasttree.cgroups import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


def thread_count(n_jobs: int | None = None) -> int:
    """How many threads `n_jobs` asks for. -1 is every usable core, -2 all but one, as in joblib.

    The process's CPU affinity, its container's quota and OMP_NUM_THREADS limit what is usable.
    """
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usable = cores or 1
    if (quota := cpu_quota()) is not None:
        usable = min(usable, quota)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        usable = min(usable, int(limit))
    return usable if n_jobs is None else max(1, usable + 1 + n_jobs)


def thread_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    cancel: Callable[[], None] | None = None,
) -> list[Result]:
    """`map` on a new pool of threads. A pool that is kept would hang in a forked child.

    After an error or Ctrl-C it calls `cancel`, to stop the running calls early, and waits for them.
    """
    items = list(items)
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with thread_mapper(n_threads) as mapper:
        try:
            return mapper(function, items)
        except BaseException:
            if cancel is not None:
                cancel()
            raise


@contextmanager
def thread_mapper(n_threads: int) -> Iterator[Mapper]:
    """A parallel `map` function that can be called many times on one pool.

    The calling thread runs every item that no other thread has started, because waking a thread
    can take longer than the call itself.
    """
    pool = ThreadPoolExecutor(max(n_threads - 1, 1))

    def mapper(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        items = list(items)
        if n_threads == 1 or len(items) <= 1:
            return [function(item) for item in items]
        results = [Future(), *(pool.submit(function, item) for item in items[1:])]
        for k, item in enumerate(items):
            if results[k].cancel():
                results[k] = _called_here(function, item)
            if results[k].done() and results[k].exception():
                break
        return [result.result() for result in results]

    try:
        yield mapper
    finally:
        pool.shutdown(cancel_futures=True)


def _called_here(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    """Runs one item in this thread, and stores any error in the future.

    Errors are then raised in the order of the items, and not in the order that they happened.
    """
    result: Future[Result] = Future()
    try:
        result.set_result(function(item))
    except Exception as error:
        result.set_exception(error)
    return result


def thread_stream(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """A lazy parallel `map`. It reads only a few items ahead, so its memory is bounded."""
    items = iter(items)
    first = list(islice(items, 2 if n_threads > 1 else 0))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(n_threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
