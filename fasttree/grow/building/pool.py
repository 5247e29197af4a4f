"""Threads that grow subtrees, and hand one another nodes so that none stands idle.

Who grows a node changes nothing about it, so the tree is the same for any number of threads.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Condition

from fasttree.grow.building._builder import Builder
from fasttree.grow.building.task import Task
from fasttree.grow.common._signals import Signals
from fasttree.threads import thread_map

REPORT_SECONDS = 0.1


class WorkerPool:
    def __init__(self, builders: Sequence[Builder], tasks: list[Task], signals: Signals) -> None:
        self._builders = builders
        self._tasks = sorted(tasks, key=lambda task: len(task.rows))
        self._signals = signals
        self._n_waiting, self._has_failed = 0, False
        self._changed = Condition()

    def run(self, report: Callable[[float], None] | None) -> None:
        """Grows all the tasks. With `report`, the calling thread only reports the weight done, so
        it can always take a Ctrl-C. Without, it works as one of the pool, which starts sooner.
        """
        if report is None:
            thread_map(self._work, self._builders, len(self._builders), self._stop)
            return
        with ThreadPoolExecutor(len(self._builders)) as pool:
            try:
                running = {pool.submit(self._work, builder) for builder in self._builders}
                while running:
                    done, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    report(sum(builder.weight_done for builder in self._builders))
            except BaseException:
                self._stop()
                raise

    def _stop(self) -> None:
        with self._changed:
            self._signals.cancelled = True
            self._changed.notify_all()

    def _work(self, builder: Builder) -> None:
        """Grows tasks until none is left. Only the first thread to fail raises its error, since the
        others fail merely because they were stopped.
        """
        try:
            while self._start_next(builder):
                while builder.advance():
                    if self._signals.n_idle > 0 and (give_away := builder.give_away()):
                        self._offer(give_away)
        except Exception:
            with self._changed:
                is_first, self._has_failed = not self._has_failed, True
            self._stop()
            if is_first:
                raise

    def _offer(self, task: Task) -> None:
        with self._changed:
            self._tasks.append(task)
            self._count_idle()
            self._changed.notify()

    def _start_next(self, builder: Builder) -> bool:
        with self._changed:
            self._n_waiting += 1
            self._count_idle()
            self._changed.wait_for(
                lambda: (
                    self._tasks or self._n_waiting == len(self._builders) or self._signals.cancelled
                )
            )
            if not self._tasks:
                self._changed.notify_all()
                return False
            self._n_waiting -= 1
            task = self._tasks.pop()
            self._count_idle()
        builder.start(task)
        return True

    def _count_idle(self) -> None:
        self._signals.n_idle = self._n_waiting - len(self._tasks)
