"""The classical methods that decide node by node. Each marks the nodes to turn into leaves."""

import math

import numpy as np
from numpy.typing import NDArray

from fasttree.model._criteria import class_costs
from fasttree.model._shape import leaf_sums
from fasttree.model.nodes import Nodes
from fasttree.prune._passes import cheaper_as_leaf, outvoted, subtree_maxima
from fasttree.prune.risk import ROUNDING, rows_per_weight, split_gains, training_errors
from fasttree.prune.sequence import Sequence
from fasttree.prune.tally import MINIMISED, Tally


def validation(tally: Tally, min_improvement: float) -> NDArray[np.bool_]:
    """Pre-pruning. Held-out rows never choose a split, so it can wait until the tree is grown."""
    needed = min_improvement * tally.weight / tally.scoring.unit
    return -tally.changes[:, MINIMISED] <= needed + ROUNDING * tally.as_leaf[:, MINIMISED]


def reduced_error(tally: Tally, prune_on_tie: bool) -> NDArray[np.bool_]:
    as_leaf, ended = tally.as_leaf[:, MINIMISED].copy(), tally.ended[:, MINIMISED].copy()
    if prune_on_tie:
        return cheaper_as_leaf(tally.nodes.parent, as_leaf, ended, 1 + ROUNDING)
    return cheaper_as_leaf(tally.nodes.parent, as_leaf, ended, 1 - ROUNDING, -math.ulp(0))


def pessimistic(nodes: Nodes) -> NDArray[np.bool_]:
    """Each leaf is charged half an error, and a subtree must win by a standard error."""
    scale = rows_per_weight(nodes)
    n, as_leaf = nodes.weight * scale, training_errors(nodes) * scale + 0.5
    subtree = leaf_sums(nodes.parent, as_leaf)
    standard_error = np.sqrt(np.maximum(subtree * (n - subtree) / n, 0))
    return as_leaf <= (subtree + standard_error) * (1 + ROUNDING)


def minimum_error(nodes: Nodes, m: float) -> NDArray[np.bool_]:
    """By the m-estimate of error: m more rows, in the class shares of the whole training set."""
    assert nodes.class_weights is not None
    m /= rows_per_weight(nodes)
    errors = outvoted(nodes.class_weights, m * nodes.class_weights[0] / nodes.weight[0])
    errors *= nodes.weight / (nodes.weight + m)
    return cheaper_as_leaf(nodes.parent, errors, factor=1 + ROUNDING)


def split_statistics(nodes: Nodes) -> NDArray[np.float64]:
    """Each split's G statistic; for regression, the loss it saves over the mean loss of a row."""
    if nodes.class_weights is not None:
        bits = split_gains(nodes, class_costs(nodes.class_weights, "entropy"))
        return 2 * math.log(2) * rows_per_weight(nodes) * bits
    losses = training_errors(nodes)
    n = nodes.weight[0] * rows_per_weight(nodes)
    return split_gains(nodes, losses) * (n / losses[0] if losses[0] > 0 else 0)


def critical_values(nodes: Nodes, scores: NDArray[np.float64]) -> Sequence:
    """A split stays while it, or any split below it, has a high enough score."""
    if nodes.forced is not None:
        scores = np.where(nodes.forced, np.inf, scores)
    return Sequence(
        nodes, subtree_maxima(nodes.parent, np.where(nodes.n_children, scores, -np.inf))
    )
