"""Divides a sample into rows to grow on and rows to hold out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.prune._held_out import row_hashes

# Gives (rows to grow on, rows held out) when called, so that only running folds take memory.
Fold = Callable[[], tuple[Sample, Sample]]
# Gives the same pair, from a function that tells by their shuffled ranks which rows are held out.
Deal = Callable[[Callable[[NDArray[np.intp]], NDArray[np.bool_]]], tuple[Sample, Sample]]
Dealer = Callable[[Table, Sample, int], Deal]


def shuffled_ranks(table: Table, sample: Sample, seed: int) -> NDArray[np.intp]:
    """Each row's place in an order that runs class by class, and at random within each.

    The random numbers come from the rows' values, so the order of the file has no say.
    """
    return ranks_of(shuffle_keys(table, sample, seed), sample.weights)


def shuffle_keys(table: Table, sample: Sample, seed: int) -> NDArray[np.uint64]:
    targets = table.targets[sample.rows]
    keys = row_hashes(table.cells, sample.rows, targets.astype(np.float64), seed)
    if not table.schema.is_regression:
        class_bits = len(table.schema.classes).bit_length()
        keys >>= np.uint64(class_bits)
        keys |= targets.astype(np.uint64) << np.uint64(64 - class_bits)
    return keys


def ranks_of(keys: NDArray[np.uint64], weights: NDArray[np.float64] | None) -> NDArray[np.intp]:
    """Rows with equal keys are copies, and can differ in weight alone."""
    order = keys.argsort(kind="stable") if weights is None else np.lexsort((weights, keys))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def local_dealer(table: Table, sample: Sample, seed: int) -> Deal:
    ranks = shuffled_ranks(table, sample, seed)
    return lambda is_held: parted(sample, is_held(ranks))


def parted(sample: Sample, held: NDArray[np.bool_]) -> tuple[Sample, Sample]:
    return sample.where(~held), sample.where(held)


def hold_out(
    table: Table, sample: Sample, fraction: float, seed: int, dealer: Dealer = local_dealer
) -> tuple[Sample, Sample]:
    """(rows to grow on, rows held out), with that fraction of each class held out."""
    rest, held = dealer(table, sample, seed)(
        lambda ranks: np.floor((ranks + 1) * fraction + 0.5) > np.floor(ranks * fraction + 0.5)
    )
    if len(rest) == 0 or len(held) == 0:
        raise InputError(
            f"validation_fraction={fraction:g} of {len(sample)} rows leaves none to "
            f"{'grow on' if len(held) else 'prune by'}. Change it, or give validation_data."
        )
    return rest, held


def dealt_folds(
    table: Table, sample: Sample, n_folds: int, seed: int, dealer: Dealer = local_dealer
) -> list[Fold]:
    """Each class is dealt evenly to the folds."""
    if n_folds > len(sample):
        raise InputError(f"cv={n_folds} asks for more folds than the {len(sample)} rows. Lower it.")
    deal = dealer(table, sample, seed)

    def parts(fold: int) -> tuple[Sample, Sample]:
        return deal(lambda ranks: ranks % n_folds == fold)

    return [partial(parts, fold) for fold in range(n_folds)]


def given_folds(table: Table, sample: Sample, cv: Any) -> list[Fold]:
    """From a scikit-learn splitter, or from pairs of row numbers in the whole table."""
    n_rows = len(table.cells)
    try:
        if hasattr(cv, "split"):
            splits = cv.split(np.zeros((len(sample), 1)), table.targets[sample.rows])
            cv = ((sample.rows[train], sample.rows[test]) for train, test in splits)
        pairs = [(np.asarray(train), np.asarray(test)) for train, test in cv]
    except (TypeError, ValueError) as error:
        raise InputError(f"cv must give pairs of (train, test) row numbers: {error}") from error
    if not pairs:
        raise InputError(
            "cv gives no splits. If it is an iterator, it may be used up: pass a list."
        )

    def part(rows: NDArray[Any]) -> Sample:
        chosen = np.zeros(n_rows, np.bool_)
        try:
            chosen[rows if rows.size else []] = True
        except IndexError:
            raise InputError(f"cv must hold row numbers from 0 to {n_rows - 1}.") from None
        found = sample.where(chosen[sample.rows])
        if len(found) == 0:
            raise InputError("A split of cv has no usable rows on one side. Each needs some.")
        return found

    def parts(train: NDArray[Any], test: NDArray[Any]) -> tuple[Sample, Sample]:
        return part(train), part(test)

    return [partial(parts, *pair) for pair in pairs]
