"""Grows the tree of `max_leaf_nodes`, which always splits the leaf with the most gain next.

A split does not depend on when it is made. So the engine grows, at its usual speed, a tree that
surely contains the wanted one, and the best-first order is applied afterwards.
"""

from collections.abc import Callable
from dataclasses import replace
from heapq import heappop, heappush
from math import inf

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.rules import Rules
from fasttree.model._shape import reachable
from fasttree.model.nodes import Nodes, Test
from fasttree.model.schema import Schema

Growth = Callable[[Rules], tuple[Nodes, NDArray[np.float64]]]  # the nodes, and each split's gain


def grow_tree(grow: Growth, rules: Rules, schema: Schema) -> Nodes:
    """The tree of these rules, within `max_leaf_nodes` and with its forced splits marked."""

    def grow_marked(rules: Rules) -> tuple[Nodes, NDArray[np.float64]]:
        nodes, gains = grow(rules)
        return with_forced(nodes, rules.split_first), gains

    if rules.max_leaf_nodes is None:
        return grow_marked(rules)[0]
    return grow_best_first(grow_marked, rules, schema)


def with_forced(nodes: Nodes, split_first: tuple[int, ...]) -> Nodes:
    """Marks the splits that `split_first` asked for. Those below a node that had to test another
    feature are not marked, because pruning is free to remove that node with all below it.
    """
    if not split_first:
        return nodes
    wanted = np.array([*split_first, -2])[np.minimum(nodes.depth, len(split_first))]
    as_asked = nodes.feature == wanted
    return replace(nodes, forced=as_asked & reachable(nodes.parent, ~as_asked))


def grow_best_first(grow: Growth, rules: Rules, schema: Schema) -> Nodes:
    """Grows a shallow tree first. If the wanted tree may be deeper, the shallow one gives a gain
    that all wanted splits reach, and a second growth stops below that gain.
    """
    n_leaves = rules.max_leaf_nodes
    assert n_leaves is not None
    deepest = n_leaves - 1 if rules.max_depth is None else min(rules.max_depth, n_leaves - 1)
    shallow = min(deepest, n_leaves.bit_length() + 2)
    nodes, gains = grow(replace(rules, max_depth=shallow))
    split, least_gain = best_splits(nodes, gains, n_leaves, schema)
    at_limit = np.flatnonzero(nodes.depth == shallow)
    if shallow < deepest and split[nodes.parent[at_limit]].any():
        decrease = rules.min_impurity_decrease
        # A multiway split may be passed over for its size, so lesser gains can still count.
        if split.sum() == n_leaves - 1 and rules.categorical_split != "multiway":
            decrease = max(decrease, least_gain / nodes.weight[0] * (1 - 1e-9))
        nodes, gains = grow(replace(rules, max_depth=deepest, min_impurity_decrease=decrease))
        split, _ = best_splits(nodes, gains, n_leaves, schema)
    forced = nodes.forced
    if forced is not None:  # There may be no room even for some of these.
        nodes = replace(nodes, forced=forced & split)
    return nodes.collapse(~split)


def best_splits(
    nodes: Nodes, gains: NDArray[np.float64], n_leaves: int, schema: Schema
) -> tuple[NDArray[np.bool_], float]:
    """Which nodes are split, and the least gain among them. Empty branches count as leaves."""
    n_categories = np.array([len(column.categories) for column in schema.features] + [0])
    n_branches = np.where(nodes.test == Test.MULTIWAY, n_categories[nodes.feature], 2).tolist()
    if nodes.forced is not None:  # These come first, and level by level, since ties go by number.
        gains = np.where(nodes.forced, inf, gains)
    gain_of, can_split = gains.tolist(), (nodes.test != Test.LEAF).tolist()
    split = np.zeros(len(nodes), np.bool_)
    leaves = [(-gain_of[0], 0)] if can_split[0] else []
    room, least_gain = n_leaves - 1, inf
    while leaves and room > 0:
        _, node = heappop(leaves)
        if n_branches[node] - 1 <= room:
            split[node], least_gain = True, min(least_gain, gain_of[node])
            room -= n_branches[node] - 1
            for child in nodes.children(node):
                if can_split[child]:
                    heappush(leaves, (-gain_of[child], child))
    return split, least_gain
