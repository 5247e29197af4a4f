"""The nodes of a tree, as flat read-only arrays."""

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model._shape import depths, reachable

FRACTIONAL = -1  # as a branch: every child, in proportion to its weight
EMPTY = -2  # as a branch: one that no training row took, so the node itself answers
MOST_REPEATS = 5


class Test(IntEnum):
    """What a node asks of a row. `_branch.pxd` applies it."""

    __test__ = False  # not for pytest to collect

    LEAF = 0
    THRESHOLD = 1
    SUBSET = 2
    MULTIWAY = 3


# What the arrays that describe a split hold at a leaf.
AT_LEAF = {
    "test": Test.LEAF,
    "feature": -1,
    "threshold": 0.0,
    "below": 0.0,
    "above": 0.0,
    "n_children": 0,
    "missing_branch": 0,
    "other_branch": 0,
    "saw_missing": False,
    "n_listed": 0,
}
# The arrays that hold several entries for a node, each with the array that says how many.
RAGGED = {"listed": "n_listed", "seen_other": "n_seen_other"}


@dataclass(frozen=True, eq=False)
class Nodes:
    """One entry per node in each array, breadth first: the root is 0 and siblings are adjacent.

    Branch b of node i leads to node ``first_child[i] + b``. The empty branches of a multiway
    split are not stored.

    Attributes
    ----------
    test : ndarray of uint8
        0 for a leaf. 1 for a threshold: branch 0 if ``x <= threshold``, else branch 1. 2 for a
        subset: the listed categories take one branch and the others take `other_branch`. 3 for
        a multiway split: the b-th listed category takes branch b.
    feature : ndarray of int32
        Index of the tested column in ``feature_names``; -1 at a leaf.
    threshold : ndarray of float64
        Infinity parts the known values (branch 0) from the missing ones.
    below, above : ndarray of float64
        The training values that a threshold parts, ``below <= threshold < above``; any number
        in that range sends the node's training rows the same way. Both are infinity if it is.
    n_children : ndarray of int32
    missing_branch : ndarray of int32
        The branch of a missing value or unseen category; -1 for all, by the children's weights.
    other_branch : ndarray of int32
        The branch of a training category that is not listed; -2 if the node itself answers.
    saw_missing : ndarray of bool
        Whether a training row at this node lacked the tested value.
    n_listed : ndarray of int32
        How many categories the node lists.
    listed : ndarray of int32
        The listed category codes of all nodes, node after node, ascending within each.
    n_seen_other, seen_other : ndarray of int32, or None
        Laid out like those two: the categories that a subset split's training rows had and that
        take `other_branch`. They serve only to word the split. None if they were not recorded.
    n_rows : ndarray of int64
        Training rows that reached the node, whole or in part.
    weight : ndarray of float64
        Their total weight.
    class_weights : ndarray of float64, shape (nodes, classes), or None
        Classification: that weight by class.
    estimate, loss : ndarray of float64, or None
        Regression: the rows' mean (their median, for absolute error), and the weighted sum of
        their losses around it: squared error, absolute error or half the Poisson deviance.
    bounds : ndarray of float64, shape (nodes, 2), or None
        With monotonic constraints, the range that the node's answer is held to: its estimate,
        or its probability of the second class.
    forced : ndarray of bool, or None
        With `split_first`, the splits that it asked for. `collapse` keeps them.
    value : ndarray of float64, shape (nodes, classes) or (nodes,)
        Each node's answer: its class probabilities, or its estimate. Predictions, pictures and
        exports read this, and never the counts.
    stored_value : ndarray like `value`, or None
        The answers if they were smoothed or assigned. None if they are the plain shares or means.
    """

    test: NDArray[np.uint8]
    feature: NDArray[np.int32]
    threshold: NDArray[np.float64]
    below: NDArray[np.float64]
    above: NDArray[np.float64]
    n_children: NDArray[np.int32]
    missing_branch: NDArray[np.int32]
    other_branch: NDArray[np.int32]
    saw_missing: NDArray[np.bool_]
    n_listed: NDArray[np.int32]
    listed: NDArray[np.int32]
    n_rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    class_weights: NDArray[np.float64] | None = None
    estimate: NDArray[np.float64] | None = None
    loss: NDArray[np.float64] | None = None
    bounds: NDArray[np.float64] | None = None
    stored_value: NDArray[np.float64] | None = None
    n_seen_other: NDArray[np.int32] | None = None
    seen_other: NDArray[np.int32] | None = None
    forced: NDArray[np.bool_] | None = None

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if array is not None:
                array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.test)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The stored arrays by name. Everything else is derived from them."""
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in stored.items() if array is not None}

    @cached_property
    def value(self) -> NDArray[np.float64]:
        if self.stored_value is not None:
            return self.stored_value
        return read_only(self.within_bounds(self.plain_value()))

    @cached_property
    def evidence(self) -> NDArray[np.float64]:
        """How many rows stand behind each node, for smoothing.

        Small weights, such as 1 to 4, mostly count repeats, and are taken so. Weights on another
        scale, or all alike, are measured against their mean. No row counts as more than a few.
        """
        mean = self.weight[0] / self.n_rows[0]
        are_repeats = 1 < mean < MOST_REPEATS and not np.allclose(self.weight, mean * self.n_rows)
        rows = self.weight if are_repeats else self.weight / mean
        return read_only(np.maximum(np.minimum(rows, MOST_REPEATS * self.n_rows), 1e-100))

    def plain_value(self) -> NDArray[np.float64]:
        """The class shares or the estimate of each node's own training rows, as a new array."""
        if self.class_weights is not None:
            return self.class_weights / self.class_weights.sum(axis=1, keepdims=True)
        assert self.estimate is not None
        return self.estimate.copy()

    def within_bounds(self, value: NDArray[np.float64]) -> NDArray[np.float64]:
        """Clips answers so that they keep the monotonic constraints, if there are any."""
        if self.bounds is None:
            return value
        if value.ndim == 1:
            return value.clip(*self.bounds.T)
        second = value[:, -1].clip(*self.bounds.T)
        return np.column_stack([1 - second, second])

    @cached_property
    def first_child(self) -> NDArray[np.int32]:
        return read_only(self.n_children.cumsum(dtype=np.int32) - self.n_children + 1)

    @cached_property
    def first_listed(self) -> NDArray[np.int64]:
        return read_only(np.cumsum(self.n_listed, dtype=np.int64) - self.n_listed)

    @cached_property
    def parent(self) -> NDArray[np.int32]:
        """-1 at the root."""
        parents = np.full(len(self), -1, np.int32)
        parents[1:] = np.arange(len(self), dtype=np.int32).repeat(self.n_children)
        return read_only(parents)

    @cached_property
    def depth(self) -> NDArray[np.int32]:
        """0 at the root."""
        return read_only(depths(self.parent))

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def listed_at(self, node: int) -> NDArray[np.int32]:
        first = self.first_listed[node]
        return self.listed[first : first + self.n_listed[node]]

    def seen_other_at(self, node: int) -> NDArray[np.int32] | None:
        if self.seen_other is None or self.n_seen_other is None:
            return None
        first = self._first_seen_other[node]
        return self.seen_other[first : first + self.n_seen_other[node]]

    @cached_property
    def _first_seen_other(self) -> NDArray[np.int64]:
        assert self.n_seen_other is not None
        return np.cumsum(self.n_seen_other, dtype=np.int64) - self.n_seen_other

    def collapse(self, to_leaf: NDArray[np.bool_]) -> "Nodes":
        """A tree in which the marked nodes are leaves, without what lay below them."""
        if self.forced is not None:
            to_leaf = to_leaf & ~self.forced
        kept, whole = reachable(self.parent, to_leaf), self.arrays()
        arrays = {
            name: array[np.repeat(kept & ~to_leaf, whole[RAGGED[name]]) if name in RAGGED else kept]
            for name, array in whole.items()
        }
        for name in {*AT_LEAF, *RAGGED.values()} & arrays.keys():
            arrays[name][to_leaf[kept]] = AT_LEAF.get(name, 0)
        return Nodes(**arrays)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array
