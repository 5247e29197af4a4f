"""Tells copies of a row, which must share a fold, from rows that are equal by chance.

A copy in another fold lets a tree look up the answer, so a huge tree seems best. But in a table
of a few columns with few values, independent rows are often equal, and a new row will be equal to
some of them too. Keeping those together would hide from each fold the very combinations that it
is tested on. So rows with equal features, here called a *set of equals*, count as independent if

- the frequencies of their values make such a set likely, were the columns independent; or
- their targets clearly differ, which those of copies never do; or
- the targets differ in many of the table's sets.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.prune._hashing import count_values, find_equal, hash_rows, multiply_shares, rehash
from fasttree.prune.rows import Arrays, Part, Rows
from fasttree.threads import thread_map

# Chance explains a set of equals if it would give at least this many rows, and this share of them.
LEAST_EXPECTED_ROWS, LEAST_EXPECTED_SHARE = 2, 1 / 16
# Targets clearly differ in a set of at least so many rows, so many of which dissent.
CLEAR_ROWS, CLEAR_DISSENT = 6, 2
MIXED_SETS = 1 / 3  # If targets differ in more of the sets than this, no set is one of copies.
# Where nearly all rows are in large sets, a new row will be in one too. Columns that depend on each
# other then hide the chance, so far less of it is asked for.
LARGE_SET, NEARLY_ALL, LEAST_EXPECTED_THEN = 30, 0.95, 0.01
FEW_REPEATS = 1 / 200  # So small a share of the rows is kept together without a closer look.
MOST_SLOTS, SLOTS_IN_ALL = 4096, 1 << 22  # for counting each column's values, and all columns'
ROWS_IN_A_TASK = 1 << 16


class Equals(NamedTuple):
    """For each row, its set of equals."""

    shared_key: NDArray[np.uint64]  # the same for the whole set
    own_key: NDArray[np.uint64]  # different for each row
    size: NDArray[np.int32]
    dissent: NDArray[np.int32]  # how many of the set's rows lack its commonest target


def with_keys_of_copies(rows: Rows, seed: int) -> Rows:
    """Marks each row with a hash that only its copies share."""
    rows = rows.marked_by_key(partial(_read, seed), _describe_equals)
    n_repeated, n_sets, n_mixed_sets, n_in_large_sets = rows.add_up(_count_repeats)
    if n_repeated <= FEW_REPEATS * len(rows):
        return rows.marked(_shared_keys)
    if round(n_mixed_sets) > MIXED_SETS * round(n_sets):
        return rows.marked(_own_keys)
    n_slots = min(MOST_SLOTS, 1 << (SLOTS_IN_ALL // len(rows.schema.features)).bit_length())
    shares = rows.add_up(_count_values, n_slots) / len(rows)
    all_in_large_sets = n_in_large_sets >= NEARLY_ALL * len(rows)
    return rows.marked(partial(_keys_unless_by_chance, shares, len(rows), all_in_large_sets))


def feature_hashes(part: Part, seed: int) -> NDArray[np.uint64]:
    rows, hashes = part.sample.rows, np.empty(len(part.sample), np.uint64)

    def fill(start: int) -> None:
        some = slice(start, start + ROWS_IN_A_TASK)
        hash_rows(part.table.cells, rows[some], seed, hashes[some])

    thread_map(fill, range(0, len(rows), ROWS_IN_A_TASK), part.n_threads)
    return hashes


def _read(seed: int, part: Part) -> Arrays:
    return feature_hashes(part, seed), part.targets, part.weights


def _describe_equals(
    keys: NDArray[np.uint64], targets: NDArray[np.generic], weights: NDArray[np.float64]
) -> Arrays:
    first, n_before = find_equal(keys)
    if not n_before.any():
        return Equals(keys, keys, n_before + 1, n_before)
    with_target = rehash(keys, targets.astype(np.float64))
    n_agreeing = np.zeros(len(keys), np.int32)
    np.maximum.at(n_agreeing, first, find_equal(with_target)[1] + 1)
    size = np.bincount(first).astype(np.int32)[first]
    # Rows that are equal in all things are numbered. It cannot matter which gets which number.
    with_weight = rehash(with_target, weights)
    own_keys = rehash(with_weight, find_equal(with_weight)[1].astype(np.float64))
    return Equals(keys, own_keys, size, size - n_agreeing[first])


def _count_repeats(part: Part) -> NDArray[np.float64]:
    """Rows with an equal, their sets, those whose targets differ, and rows in large sets."""
    equals = Equals(*part.marks)
    repeated = np.flatnonzero(equals.size > 1)
    share_of_set = 1 / equals.size[repeated]
    mixed = equals.dissent[repeated] > 0
    in_large_sets = np.count_nonzero(equals.size >= LARGE_SET)
    return np.array([len(repeated), share_of_set.sum(), share_of_set[mixed].sum(), in_large_sets])


def _shared_keys(part: Part) -> NDArray[np.uint64]:
    return Equals(*part.marks).shared_key


def _own_keys(part: Part) -> NDArray[np.uint64]:
    return Equals(*part.marks).own_key


def _count_values(part: Part, n_slots: int) -> NDArray[np.int64]:
    return count_values(part.table.cells, part.sample.rows, n_slots)


def _keys_unless_by_chance(
    shares: NDArray[np.float64], n_rows: int, all_in_large_sets: bool, part: Part
) -> NDArray[np.uint64]:
    equals = Equals(*part.marks)
    independent = (equals.size >= CLEAR_ROWS) & (equals.dissent >= CLEAR_DISSENT)
    unclear = np.flatnonzero((equals.size > 1) & ~independent)
    expected = n_rows * multiply_shares(part.table.cells, part.sample.rows[unclear], shares)
    needed = np.maximum(LEAST_EXPECTED_ROWS, LEAST_EXPECTED_SHARE * equals.size[unclear])
    independent[unclear] = expected >= (LEAST_EXPECTED_THEN if all_in_large_sets else needed)
    return np.where(independent, equals.own_key, equals.shared_key)
