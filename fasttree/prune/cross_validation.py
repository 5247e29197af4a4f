"""Grows a trial tree without each fold, and adds up what the folds say about the trials."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from math import ceil
from operator import add
from threading import Lock
from typing import TypeVar

from fasttree.grow.rules import Rules
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.progress import Progress
from fasttree.prune.folds import Fold
from fasttree.prune.rows import Rows
from fasttree.threads import thread_map

Scores = TypeVar("Scores")

THREADED_CELLS = 5_000  # the folds of a smaller table are over before threads would help
ENOUGH_HELD_OUT_ROWS = 40_000  # More would hardly sharpen a choice of size, or an interval.


class Growth:
    """Grows the trees of one fit, from any thread, and reports the share that is done."""

    def __init__(
        self,
        as_model: Callable[[Nodes], Model],
        n_trees: int,
        progress: Progress | None,
        rules: Rules | None = None,
    ) -> None:
        self._as_model, self.n_trees, self._progress = as_model, n_trees, progress
        self.rules, self._n_done, self._lock = rules, 0, Lock()

    def grow(self, rows: Rows, n_threads: int | None = None) -> Model:
        model = self._as_model(rows.grow(n_threads, self.rules))
        if self._progress is not None:
            with self._lock:
                self._n_done += 1
                self._progress(self._n_done / self.n_trees)
        return model


def for_each_fold(
    rows: Rows, folds: Sequence[Fold], run: Callable[[Fold, int], Scores]
) -> list[Scores]:
    """One thread for each fold while there are enough folds; the last few share all the threads."""
    is_small = len(rows) * len(rows.schema.features) < THREADED_CELLS
    n_threads = 1 if is_small else rows.n_threads
    n_last = len(folds) % n_threads
    threads = [1] * (len(folds) - n_last) + [n_threads // max(n_last, 1)] * n_last
    jobs = zip(folds, threads, strict=True)
    return thread_map(lambda job: run(*job), jobs, n_threads, rows.cancel)


def total(scores: Sequence[Scores]) -> Scores:
    """In the order of the folds, so that no sum depends on which thread finished first."""
    return reduce(add, scores)


def deciding_as(model: Model, trial: Model) -> Model:
    """A cutoff's class defaults to the rarer, which could differ from fold to fold."""
    return trial if model.cutoff is None else replace(trial, positive=model.decision.positive)


def folds_holding(n_wanted: int, n_rows: float, n_folds: int) -> int:
    """How many of the folds hold `n_wanted` of the `n_rows` rows."""
    return min(ceil(n_wanted * n_folds / n_rows), n_folds)
