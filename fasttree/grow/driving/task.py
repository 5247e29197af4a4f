"""A node that any thread or machine can grow into a subtree."""

from collections.abc import Hashable
from math import inf
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

TOP = "top"  # the key of the piece that is grown level by level

# A split on its way to the shards: the packed cut, its listed categories, each branch's share.
Decision = tuple[bytes, bytes, NDArray[np.float64]]


class Place(TypedDict):
    """What a node inherits from its parent; see `_search.pxd`."""

    index: int
    depth: int
    seed: int
    lower: float
    upper: float
    has_parts: bool


class Basis(TypedDict):
    """What a histogram's numbers are relative to; see `_histogram.pxd`."""

    center: float
    scale: float


class Task(NamedTuple):
    rows: NDArray[np.uint32]
    weights: NDArray[np.float64] | None
    piece: Hashable  # the key of the piece that holds the node; None for the tree's root
    place: Place
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None


def root_place(seed: int) -> Place:
    return Place(index=0, depth=0, seed=seed % 2**64, lower=-inf, upper=inf, has_parts=False)
