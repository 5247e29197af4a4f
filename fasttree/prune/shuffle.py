"""Puts rows in a random order in which each *unit*, a group or a row with its copies, is one place.

The order comes from hashes of the rows' values, so it is the same for any order of the file and
any division of it among workers. A row's fold follows from its unit's position.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.prune._hashing import find_equal, rehash
from fasttree.prune.copies import feature_hashes, with_keys_of_copies
from fasttree.prune.rows import Arrays, Part, Rows

# Up to this many rows the order runs class by class, so that each fold gets its share of each.
# Among more, chance does that well enough, and the hash itself serves as the position.
STRATIFIED_ROWS = 100_000
MOST_SAMPLED_VALUES = 4096


class Shuffled(NamedTuple):
    rows: Rows  # `positions` reads their marks
    n_units: int  # the number of rows, where there are too many to count


@dataclass(frozen=True)
class ValueSample:
    """Distinct values with their counts: all of them, or those with the least hashes."""

    values: NDArray[Any]  # ascending
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, column: NDArray[Any]) -> "ValueSample":
        return cls(*np.unique(column, return_counts=True))._thinned()

    def __add__(self, other: "ValueSample") -> "ValueSample":
        values, place = np.unique(np.r_[self.values, other.values], return_inverse=True)
        counts = np.bincount(place, np.r_[self.counts, other.counts]).astype(np.int64)
        return ValueSample(values, counts)._thinned()

    @property
    def is_whole(self) -> bool:
        return len(self.values) < MOST_SAMPLED_VALUES

    def _thinned(self) -> "ValueSample":
        if self.is_whole:
            return self
        hashes = _seeded((self.values + 0).view(np.uint64), 0)  # Adding 0 turns -0 into 0.
        kept = np.sort(hashes.argpartition(MOST_SAMPLED_VALUES - 1)[:MOST_SAMPLED_VALUES])
        return ValueSample(self.values[kept], self.counts[kept])


def shuffle(rows: Rows, has_groups: bool, seed: int) -> Shuffled:
    if has_groups:
        rows = rows.marked(partial(_group_keys, seed))
    else:
        rows = with_keys_of_copies(rows, seed)
    if len(rows) <= STRATIFIED_ROWS:
        rows = rows.marked_by_key(_keys_and_classes, _rank_by_class, at_once=True)
        return Shuffled(rows.marked(_ranks_by_table_row), int(rows.add_up(_count_units)))
    if has_groups and (groups := rows.add_up(_sample_keys)).is_whole:
        # Hashes could leave a fold without any of a few groups.
        return Shuffled(rows.marked(partial(_rank_among, groups.values)), len(groups.values))
    return Shuffled(rows.marked(_hashes_by_table_row), len(rows))


def positions(part: Part) -> NDArray[np.uint32]:
    """Each row's position in the order. Rows that were not shuffled go by a hash."""
    if part.marks is not None:
        return part.at_rows(part.marks)
    keys = feature_hashes(part, 0) if part.table.groups is None else _group_keys(0, part)
    return _position_of(keys)


def _seeded(keys: NDArray[np.uint64], seed: int) -> NDArray[np.uint64]:
    return rehash(keys, np.broadcast_to(float(seed), len(keys)))


def _group_keys(seed: int, part: Part) -> NDArray[np.uint64]:
    assert part.table.groups is not None
    return _seeded(np.ascontiguousarray(part.at_rows(part.table.groups)), seed)


def _keys_and_classes(part: Part) -> Arrays:
    regression = part.table.schema.is_regression
    return part.marks, np.zeros(len(part.sample), np.int32) if regression else part.targets


def _rank_by_class(keys: NDArray[np.uint64], classes: NDArray[np.int32]) -> Arrays:
    """Each row's rank among the units, and whether it is its unit's first row.

    A unit with several classes goes by the rarest, which is the hardest to share out evenly.
    """
    first, n_before = find_equal(keys)
    units = np.flatnonzero(n_before == 0)
    rarity = np.bincount(classes).argsort(kind="stable").argsort()[classes]
    if len(units) < len(keys):
        np.minimum.at(rarity, first, rarity.copy())
    order = (rarity[units].astype(np.uint64) << 48 | keys[units] >> 16).argsort()
    ranks = np.empty(len(keys), np.uint32)
    ranks[units[order]] = np.arange(len(units))
    return ranks[first], n_before == 0


def _count_units(part: Part) -> int:
    return int(np.count_nonzero(part.marks[1]))


def _sample_keys(part: Part) -> ValueSample:
    return ValueSample.of(part.marks)


def _position_of(keys: NDArray[np.uint64]) -> NDArray[np.uint32]:
    return (keys >> 33).astype(np.uint32)


def _ranks_by_table_row(part: Part) -> NDArray[np.uint32]:
    return _by_table_row(part, part.marks[0])


def _hashes_by_table_row(part: Part) -> NDArray[np.uint32]:
    return _by_table_row(part, _position_of(part.marks))


def _rank_among(keys: NDArray[np.uint64], part: Part) -> NDArray[np.uint32]:
    return _by_table_row(part, keys.searchsorted(part.marks).astype(np.uint32))


def _by_table_row(part: Part, values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """With an entry for each row of the table, marks stay valid for any subset of the sample."""
    if len(values) == len(part.table.targets):
        return values
    whole = np.zeros(len(part.table.targets), np.uint32)
    whole[part.sample.rows] = values
    return whole
