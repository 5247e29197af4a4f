"""Divides rows into those to grow on and those to hold out, so that nothing leaks across."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.record import PruningRecord
from fasttree.prune.rows import Part, Rows
from fasttree.prune.shuffle import Shuffled, ValueSample, positions, shuffle

# Gives (rows to grow on, rows held out) when called, so that only running folds take memory.
Fold = Callable[[], tuple[Rows, Rows]]
Choice = Callable[[Part], NDArray[np.bool_]]

# With fewer distinct rows than this, cross-validation is chance, and mostly leaves a single leaf.
FEWEST_ROWS_FOR_FOLDS = 20
# Large tables need fewer folds: a fifth less data hardly moves the best alpha.
MANY_ROWS = 20_000
# Folds by time test on this share of the rows, the latest, so that each has enough to grow on.
LATEST_SHARE = 0.5


@dataclass(frozen=True)
class Division:
    """What the user said about the rows that must stay together or in order."""

    seed: int = 0
    has_groups: bool = False
    has_times: bool = False

    @property
    def is_plain(self) -> bool:
        return not (self.has_groups or self.has_times)

    def note_in(self, record: PruningRecord) -> None:
        """Lets the held-out estimate say how the rows were divided."""
        if "held_out" in record and not self.is_plain:
            names = ["groups"] * self.has_groups + ["time"] * self.has_times
            record["divided_by"] = names

    def folds(self, rows: Rows, cv: Any) -> list[Fold]:
        """For `cv`: a count, a splitter or pairs of row numbers. None gives a count that suits the
        table, and no folds at all if the table is too small for them.
        """
        if not (cv is None or isinstance(cv, int | np.integer)):
            return _given_folds(rows, cv)
        if cv is None and len(rows) < FEWEST_ROWS_FOR_FOLDS:
            return []
        n_folds = int(cv or (10 if len(rows) < MANY_ROWS and not self.has_times else 5))
        if self.has_groups or not self.has_times:
            rows, n_units = self._shuffled(rows)
            if cv is None and not self.has_groups and n_units < FEWEST_ROWS_FOR_FOLDS:
                return []
            if cv is not None and n_folds > n_units:
                raise InputError(
                    f"cv={n_folds} asks for more folds than the {n_units} "
                    f"{'groups' if self.has_groups else 'rows that are no copies'}. Lower it."
                )
            n_folds = min(n_folds, n_units)
        if self.has_times:
            return self._folds_by_time(rows, n_folds)
        return [partial(_divide, rows, partial(_in_fold, n_folds, k)) for k in range(n_folds)]

    def hold_out(self, rows: Rows, fraction: float) -> tuple[Rows, Rows]:
        """(rows to grow on, rows held out): the latest rows, or that fraction of each class."""
        in_share = partial(_in_share, fraction)
        if self.has_groups or not self.has_times:
            rows = self._shuffled(rows).rows
        if self.has_times:
            (start,) = _starting_times(rows, [1 - fraction])
            rest, held = _divide_in_time(rows, start, inf, in_share if self.has_groups else None)
        else:
            rest, held = _divide(rows, in_share)
        if len(rest) == 0 or len(held) == 0:
            raise InputError(
                f"validation_fraction={fraction:g} of {len(rows)} rows leaves none to "
                f"{'grow on' if len(held) else 'prune by'}. Change it, or give validation_data."
            )
        return rest, held

    def _shuffled(self, rows: Rows) -> Shuffled:
        shuffled = shuffle(rows, self.has_groups, self.seed)
        if self.has_groups and shuffled.n_units < 2:
            raise InputError("All rows are in one group, so none can be held out. Check groups.")
        return shuffled

    def _folds_by_time(self, rows: Rows, n_folds: int) -> list[Fold]:
        """Each tests on one period. With groups it tests on some groups, from that period on."""
        shares = 1 - LATEST_SHARE * (1 - np.arange(n_folds) / n_folds)
        starts = _starting_times(rows, shares.tolist())
        if not self.has_groups:
            periods = pairwise([*sorted(set(starts)), inf])
            return [partial(_divide_in_time, rows, *period, None) for period in periods]
        folds: list[Fold] = [
            partial(_divide_in_time, rows, start, inf, partial(_in_fold, n_folds, k))
            for k, start in enumerate(starts)
        ]
        if usable := [fold for fold in folds if all(map(len, fold()))]:
            return usable
        raise InputError("No group has rows later than other groups'. Leave out groups or time.")


def _in_fold(n_folds: int, fold: int, part: Part) -> NDArray[np.bool_]:
    at = positions(part)
    return at - at // n_folds * n_folds == fold  # NumPy's remainder is several times slower.


def _in_share(fraction: float, part: Part) -> NDArray[np.bool_]:
    """Evenly spaced positions, which take their share of each class."""
    at = positions(part).astype(np.float64)
    return np.floor((at + 1) * fraction + 0.5) > np.floor(at * fraction + 0.5)


def _unless(chosen: Choice, part: Part) -> NDArray[np.bool_]:
    return ~chosen(part)


def _divide(rows: Rows, is_held: Choice) -> tuple[Rows, Rows]:
    return rows.where(partial(_unless, is_held)), rows.where(is_held)


def _times(part: Part) -> NDArray[np.float64]:
    assert part.table.times is not None
    return part.at_rows(part.table.times)


def _sample_times(part: Part) -> ValueSample:
    return ValueSample.of(_times(part))


def _starting_times(rows: Rows, shares: list[float]) -> list[float]:
    """For each share, the time before which about that share of the rows lie, but never none."""
    times = rows.add_up(_sample_times)
    if len(times.values) < 2:
        raise InputError("All rows have the same time, so none is later to test on. Check time.")
    earlier = times.counts.cumsum()[:-1] / times.counts.sum()
    return [float(times.values[1 + np.abs(earlier - share).argmin()]) for share in shares]


def _in_period(start: float, end: float, also: Choice | None, part: Part) -> NDArray[np.bool_]:
    times = _times(part)
    chosen = (times >= start) & ((times < end) | (end == inf))
    return chosen if also is None else chosen & also(part)


def _divide_in_time(
    rows: Rows, start: float, end: float, is_held: Choice | None
) -> tuple[Rows, Rows]:
    """The rows before a period, and those in it. `is_held` also keeps groups to one side."""
    is_not_held = None if is_held is None else partial(_unless, is_held)
    earlier = rows.where(partial(_in_period, -inf, start, is_not_held))
    return earlier, rows.where(partial(_in_period, start, end, is_held))


def _given_folds(rows: Rows, cv: Any) -> list[Fold]:
    """From a scikit-learn splitter, or from pairs of row numbers in the whole table."""
    whole = rows.in_memory()
    sample, groups, n_rows = whole.sample, whole.table.groups, len(whole.table.cells)
    try:
        if hasattr(cv, "split"):
            more = () if groups is None else (whole.at_rows(groups),)
            splits = cv.split(np.zeros((len(sample), 1)), whole.targets, *more)
            cv = ((sample.rows[train], sample.rows[test]) for train, test in splits)
        pairs = [(np.asarray(train), np.asarray(test)) for train, test in cv]
    except (TypeError, ValueError) as error:
        raise InputError(f"cv must give pairs of (train, test) row numbers: {error}") from error
    if not pairs:
        raise InputError(
            "cv gives no splits. If it is an iterator, it may be used up: pass a list."
        )

    def side(numbers: NDArray[Any]) -> Rows:
        chosen = np.zeros(n_rows, np.bool_)
        try:
            chosen[numbers if numbers.size else []] = True
        except IndexError:
            raise InputError(f"cv must hold row numbers from 0 to {n_rows - 1}.") from None
        found = rows.where(lambda part: part.at_rows(chosen))
        if len(found) == 0:
            raise InputError("A split of cv has no usable rows on one side. Each needs some.")
        return found

    def sides(train: NDArray[Any], test: NDArray[Any]) -> tuple[Rows, Rows]:
        return side(train), side(test)

    return [partial(sides, *pair) for pair in pairs]
