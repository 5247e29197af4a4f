"""What text and pictures need in order to show only the top of a tree."""

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.nodes import Nodes


def check_max_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (isinstance(max_depth, int | np.integer) and max_depth >= 0):
        raise InputError(f"max_depth must be None or a whole number from 0, not {max_depth!r}.")


def splits_from(nodes: Nodes) -> NDArray[np.int64]:
    """How many splits each node's subtree holds, its own included."""
    splits = (nodes.n_children > 0).astype(np.int64)
    starts = np.searchsorted(nodes.depth, np.arange(nodes.depth[-1] + 2))
    for level in range(nodes.depth[-1], 0, -1):
        span = slice(starts[level], starts[level + 1])
        np.add.at(splits, nodes.parent[span], splits[span].copy())
    return splits
