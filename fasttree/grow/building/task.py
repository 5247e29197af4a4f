"""A node that any thread or machine can grow into a subtree."""

from collections.abc import Hashable
from math import inf
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

TOP = "top"  # the key of the subtree that is grown level by level


class PackedSplit(NamedTuple):
    """A split in a form that Python can hold, and send to other threads and machines."""

    feature: int
    gain: float  # the fall in cost, which is impurity times weight
    threshold: float  # 0 for a split of categories
    branch_weights: list[float]  # without the rows that go down every branch
    is_fractional: bool  # whether there are such rows
    raw: bytes  # the kernels' own description; see `_packed.pyx`


class NodeContext(TypedDict):
    """What a node inherits from its parent; see `_splitter.pxd`."""

    node_id: int
    depth: int
    seed: int
    lower: float
    upper: float
    has_fractions: bool
    released: bool
    path_gain: float
    shortfall: float


class Basis(TypedDict):
    """What a histogram's numbers are relative to; see `_histogram.pxd`."""

    center: float
    scale: float


class Task(NamedTuple):
    rows: NDArray[np.uint32]
    weights: NDArray[np.float64] | None
    subtree: Hashable  # the key of the `Subtree` that records the node; None for a root
    context: NodeContext
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None
    split: PackedSplit | None = None  # if given, the node takes this split without a search


def root_context(seed: int) -> NodeContext:
    return NodeContext(
        node_id=0,
        depth=0,
        seed=seed % 2**64,
        lower=-inf,
        upper=inf,
        has_fractions=False,
        released=False,
        path_gain=inf,
        shortfall=0.0,
    )
