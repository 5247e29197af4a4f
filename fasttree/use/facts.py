"""Figures that describe a whole tree."""

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes, Test


def count_empty_branches(model: Model) -> int:
    """The branches of multiway splits that no training row took, which are not stored."""
    nodes = model.nodes
    multiway = nodes.test == Test.MULTIWAY
    n_categories = np.array([len(column.categories) for column in model.schema.features])
    return int((n_categories[nodes.feature[multiway]] - nodes.n_children[multiway]).sum())


def count_leaves(model: Model) -> int:
    return int(np.count_nonzero(model.nodes.n_children == 0)) + count_empty_branches(model)


def feature_importances(model: Model) -> NDArray[np.float64]:
    """Each feature's share of the impurity that the splits remove; all 0 if they remove none."""
    nodes, costs = model.nodes, model.costs
    splits = nodes.n_children > 0
    gains = costs - np.bincount(nodes.parent[1:], costs[1:], len(nodes))
    totals = np.bincount(nodes.feature[splits], gains[splits], len(model.schema.features))
    shares = np.maximum(totals, 0, dtype=np.float64)  # Rounding can take no gain below 0.
    return shares / shares.sum() if shares.any() else shares


def branch_shares(nodes: Nodes) -> NDArray[np.float64]:
    """Each node's weight as a share of its own and its siblings'."""
    parents = nodes.parent[1:]
    return np.append(1.0, nodes.weight[1:] / np.bincount(parents, nodes.weight[1:])[parents])
