"""A node that any thread or machine can grow into a subtree."""

from collections.abc import Hashable
from math import inf
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

TOP = "top"  # the key of the subtree that is grown level by level

# A split on its way to the shards: the packed cut, its listed categories, each branch's share.
Decision = tuple[bytes, bytes, NDArray[np.float64]]


class NodeContext(TypedDict):
    """What a node inherits from its parent; see `_search.pxd`."""

    node_id: int
    depth: int
    seed: int
    lower: float
    upper: float
    has_fractions: bool


class Basis(TypedDict):
    """What a histogram's numbers are relative to; see `_histogram.pxd`."""

    center: float
    scale: float


class Task(NamedTuple):
    rows: NDArray[np.uint32]
    weights: NDArray[np.float64] | None
    subtree: Hashable  # the key of the subtree that holds the node; None for the tree's root
    context: NodeContext
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None


def root_context(seed: int) -> NodeContext:
    return NodeContext(
        node_id=0, depth=0, seed=seed % 2**64, lower=-inf, upper=inf, has_fractions=False
    )
