"""C4.5's error-based pruning. `_raising.pyx` has the walk that raises subtrees."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.model.graft import take_nodes
from fasttree.model.nodes import AT_LEAF, Nodes
from fasttree.model.routing import arrivals
from fasttree.prune._partitioner import Partitioner
from fasttree.prune._passes import cheaper_as_leaf, subtree_maxima
from fasttree.prune._raising import OTHER_ROWS, SLACK, Estimator, RaisedTree
from fasttree.prune.risk import rows_per_weight
from fasttree.threads import thread_map

# A tree is shared among threads as subtrees of at most a sixth of its rows, or of this many.
ROWS_IN_A_JOB = 50_000
NODES_FOR_THREADS = 20_000  # in a smaller tree, handing out the rows costs more than it saves


def without_raising(nodes: Nodes, confidence: float) -> Nodes:
    return nodes.collapse(_leaves(nodes, Estimator(confidence, rows_per_weight(nodes))))


def with_raising(
    nodes: Nodes, confidence: float, table: Table, sample: Sample, n_threads: int
) -> Nodes:
    """`sample` holds the rows that the tree was grown on; any others are refused."""
    if len(sample) != nodes.n_rows[0] or table.targets.take(sample.rows).min() < 0:
        raise InputError(OTHER_ROWS)
    estimator = Estimator(confidence, rows_per_weight(nodes))
    to_leaf = _leaves(nodes, estimator)
    # Where every heaviest child ends as a leaf nothing can be raised, and the counts decide.
    nodes = nodes.collapse(to_leaf & ~_may_raise(nodes, to_leaf))
    if len(nodes) == 1:
        return nodes
    tree = RaisedTree(nodes, estimator)
    # Weights may have been rescaled for training.
    weights = np.full(len(sample), nodes.weight[0] / sample.weight)
    if sample.weights is not None:
        weights *= sample.weights
    if len(sample) > ROWS_IN_A_JOB:
        _prune_subtrees(tree, nodes, table, Sample(sample.rows, weights), n_threads)
    tree.prune(0, Partitioner(table.cells, sample.rows, table.targets, weights))
    return _assemble(nodes, tree)


def _leaves(nodes: Nodes, estimator: Estimator) -> NDArray[np.bool_]:
    assert nodes.class_weights is not None
    return cheaper_as_leaf(nodes.parent, estimator(nodes.class_weights), slack=SLACK)


def _may_raise(nodes: Nodes, to_leaf: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The nodes at or above one whose heaviest child, or a near equal, stays split."""
    heaviest = np.zeros(len(nodes))
    np.maximum.at(heaviest, nodes.parent[1:], nodes.weight[1:])
    heaviest_children = np.flatnonzero(~to_leaf[1:]) + 1
    heaviest_children = heaviest_children[
        nodes.weight[heaviest_children] > 0.999 * heaviest[nodes.parent[heaviest_children]] - 1e-3
    ]
    raises = np.zeros(len(nodes))
    raises[nodes.parent[heaviest_children]] = 1
    return subtree_maxima(nodes.parent, raises) > 0


def _prune_subtrees(
    tree: RaisedTree, nodes: Nodes, table: Table, sample: Sample, n_threads: int
) -> None:
    """Side by side. The subtrees do not depend on the threads, so neither does any rounding."""
    most, weights = max(len(sample) // 6, ROWS_IN_A_JOB), sample.weights
    assert weights is not None
    is_small = nodes.n_rows <= most
    in_top = np.flatnonzero(np.append(True, ~is_small[nodes.parent[1:]]))
    worth_it = is_small & (nodes.n_children > 0) & (nodes.n_rows > most // 16)
    jobs = sorted(np.flatnonzero(worth_it[in_top]), key=lambda end: -nodes.n_rows[in_top[end]])
    if len(jobs) < 2 or len(nodes) < NODES_FOR_THREADS:
        return
    position, ends, shares = arrivals(nodes.collapse(is_small), table.cells, sample.rows)

    def prune(end: np.intp) -> None:
        here = np.flatnonzero(ends == end)
        rows, parts = sample.rows[position[here]], weights[position[here]] * shares[here]
        tree.prune(in_top[end], Partitioner(table.cells, rows, table.targets, parts))

    thread_map(prune, jobs, n_threads)


def _assemble(nodes: Nodes, tree: RaisedTree) -> Nodes:
    origin, is_leaf, changed, filled = tree.result()
    # Raising sends other rows through a split, so the categories that it saw no longer hold.
    nodes = replace(nodes, n_seen_other=None, seen_other=None)
    arrays = take_nodes(nodes.arrays(), origin)
    arrays |= changed | {"weight": changed["class_weights"].sum(axis=1)}
    arrays["listed"] = arrays["listed"][np.repeat(~is_leaf, arrays["n_listed"])]
    for name, blank in AT_LEAF.items():
        arrays[name][is_leaf] = blank
    pruned = Nodes(**arrays)
    return _with_branches(pruned, filled) if filled else pruned


def _with_branches(nodes: Nodes, filled: list[tuple[int, int, int, list[float]]]) -> Nodes:
    """Adds a leaf for each (multiway node, category, rows, class weights), given in order."""
    parents, codes, n_rows, class_weights = map(np.array, zip(*filled, strict=True))
    owners = np.repeat(np.arange(len(nodes), dtype=np.int64), nodes.n_listed)
    places = np.searchsorted(owners << 32 | nodes.listed, parents.astype(np.int64) << 32 | codes)
    branches = places - nodes.first_listed[parents]
    added = np.bincount(parents, minlength=len(nodes)).astype(np.int32)
    before_missing = parents[branches <= nodes.missing_branch[parents]]
    widened = replace(
        nodes,
        n_children=nodes.n_children + added,
        n_listed=nodes.n_listed + added,
        missing_branch=nodes.missing_branch
        + np.bincount(before_missing, minlength=len(nodes)).astype(np.int32),
    )
    leaves = {
        **AT_LEAF,
        "n_rows": n_rows,
        "class_weights": class_weights,
        "weight": class_weights.sum(axis=1),
    }
    at = nodes.first_child[parents] + branches
    arrays = {
        name: np.insert(array, at, leaves[name] if name in leaves else array[parents], axis=0)
        for name, array in widened.arrays().items()
        if name != "listed"
    }
    return Nodes(listed=np.insert(nodes.listed, places, codes), **arrays)
