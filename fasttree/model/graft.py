"""Replaces subtrees of a tree by other trees."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fasttree.model._shape import breadth_first
from fasttree.model.nodes import RAGGED, Nodes

Arrays = dict[str, NDArray[Any]]


def graft(nodes: Nodes, at: ArrayLike, trees: Sequence[Nodes]) -> Nodes:
    """A new tree in which each node of `at`, with all below it, gives way to the matching tree.

    One item of `trees` may hold several trees, with all their roots first and the rest breadth
    first, as the engine grows them. Nodes above the grafts keep their counts.
    """
    at = np.asarray(at, np.intp)
    parts = [nodes, *trees]
    starts = np.cumsum([0, *map(len, parts)])
    roots, first_children = [], []
    for part, start in zip(parts, starts[:-1].tolist(), strict=True):
        n_roots = len(part) - int(part.n_children.sum())
        roots.append(np.arange(start, start + n_roots))
        first_children.append(part.first_child + np.int32(start + n_roots - 1))
    new_roots = np.concatenate(roots)[1:]
    if at.shape != new_roots.shape or ((at < 0) | (at >= len(nodes))).any():
        raise ValueError("graft needs one node of the tree for each new subtree")
    stand_in = np.arange(starts[-1], dtype=np.int32)
    stand_in[at] = new_roots
    arrays = _joined(parts)
    order = breadth_first(np.concatenate(first_children), arrays["n_children"], stand_in)
    return Nodes(**take_nodes(arrays, order))


def take_nodes(arrays: Mapping[str, NDArray[Any]], order: NDArray[np.int32]) -> Arrays:
    """Copies of the arrays of `Nodes`, with the entries of these nodes in this order."""
    taken = {}
    for name, array in arrays.items():
        if name in RAGGED:
            counts = arrays[RAGGED[name]]
            shift = counts.cumsum()[order] - counts[order].cumsum()
            taken[name] = array[np.repeat(shift, counts[order]) + np.arange(counts[order].sum())]
        else:
            taken[name] = array[order]
    return taken


def _joined(parts: Sequence[Nodes]) -> Arrays:
    """The arrays that all parts have. Values and bounds are kept if any part has them."""
    each = [part.arrays() for part in parts]
    names = set().union(*each)
    for part, arrays in zip(parts, each, strict=True):
        if "stored_value" in names:
            arrays["stored_value"] = part.value
        if "bounds" in names and part.bounds is None:
            arrays["bounds"] = np.tile([-np.inf, np.inf], (len(part), 1))
    shared = [name for name in each[0] if all(name in arrays for arrays in each)]
    return {name: np.concatenate([arrays[name] for arrays in each]) for name in shared}
