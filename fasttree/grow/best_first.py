"""Grows the tree of `max_leaf_nodes`, which always splits the leaf with the most gain next.

A split does not depend on when it is made. So the engine grows, at its usual speed, a tree that
surely contains the wanted one (see building/_leaf_budget.pyx), and the best-first order is applied
afterwards.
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
    if rules.max_leaf_nodes is None:
        return with_forced(grow(rules)[0], rules.split_first)
    return grow_best_first(grow, rules, schema)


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
    n_leaves = rules.max_leaf_nodes
    assert n_leaves is not None
    deepest = n_leaves - 1 if rules.max_depth is None else min(rules.max_depth, n_leaves - 1)
    nodes, gains = grow(replace(rules, max_depth=deepest))
    nodes = with_forced(nodes, rules.split_first)
    split = best_splits(nodes, gains, n_leaves, schema)
    if nodes.forced is not None:  # There may be no room even for some of these.
        nodes = replace(nodes, forced=nodes.forced & split)
    return nodes.collapse(~split)


def best_splits(
    nodes: Nodes, gains: NDArray[np.float64], n_leaves: int, schema: Schema
) -> NDArray[np.bool_]:
    """Which nodes are split. Empty branches count as leaves."""
    n_categories = np.array([len(column.categories) for column in schema.features] + [0])
    n_branches = np.where(nodes.test == Test.MULTIWAY, n_categories[nodes.feature], 2).tolist()
    # A gain's last digits depend on how its node was searched, and must not break a tie.
    fractions, exponents = np.frexp(gains)
    gains = np.ldexp(np.round(fractions * 2**30), exponents - 30)
    if nodes.forced is not None:  # These come first, and level by level, since ties go by number.
        gains = np.where(nodes.forced, inf, gains)
    gain_of, can_split = gains.tolist(), (nodes.test != Test.LEAF).tolist()
    split = np.zeros(len(nodes), np.bool_)
    leaves = [(-gain_of[0], 0)] if can_split[0] else []
    room = n_leaves - 1
    while leaves and room > 0:
        _, node = heappop(leaves)
        if n_branches[node] - 1 <= room:
            split[node] = True
            room -= n_branches[node] - 1
            for child in nodes.children(node):
                if can_split[child]:
                    heappush(leaves, (-gain_of[child], child))
    return split
