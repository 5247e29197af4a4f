"""Optimal pruning: for each number of leaves, the pruned tree with the fewest training errors."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._optimal import OptimalTrees
from fasttree.prune.risk import training_costs
from fasttree.prune.sequence import cost_complexity
from fasttree.prune.tally import HeldOutScores, Tally

# Held-out rows choose among all sizes up to this. Every size would take quadratic time, so
# beyond it they choose among the cost-complexity trees, each of which is optimal for its size.
EVERY_SIZE_UP_TO = 1000


def within_budget(model: Model, n_leaves: int) -> Nodes:
    """The smallest tree with the fewest errors, unless that is a single leaf.

    Where a class is rare, no split may change any prediction, though the splits rank the rows
    well. All the trees then tie in their errors, and the one with the least impurity is taken.
    """
    fewest_errors = _least_risk(model, n_leaves, "error")
    has_own_split = np.count_nonzero(fewest_errors.n_children) > _count_forced(fewest_errors)
    return fewest_errors if has_own_split else _least_risk(model, n_leaves, "impurity")


def _count_forced(nodes: Nodes) -> int:
    return 0 if nodes.forced is None else int(np.count_nonzero(nodes.forced))


def _optimal_trees(nodes: Nodes, risks: NDArray[np.float64], n_leaves: int) -> OptimalTrees:
    if nodes.forced is None:
        return OptimalTrees(nodes, risks, n_leaves)
    if n_leaves < (fewest := 1 + (nodes.n_children[nodes.forced] - 1).sum()):
        raise InputError(f"split_first makes {fewest} leaves, more than n_leaves={n_leaves}.")
    return OptimalTrees(nodes, np.where(nodes.forced, np.inf, risks), n_leaves)


def _least_risk(model: Model, n_leaves: int, risk: str) -> Nodes:
    nodes = model.nodes
    if n_leaves >= EVERY_SIZE_UP_TO:
        sequence = cost_complexity(model, risk)
        if n_leaves >= sequence.n_leaves()[-1]:
            return sequence.tree(0)
    risks = model.costs if risk == "impurity" else training_costs(model)
    trees = _optimal_trees(nodes, risks, min(n_leaves, len(nodes)))
    return _keeping(nodes, trees.splits(_useful_sizes(trees)[-1]))


def chosen_by(model: Model, tally: Tally) -> tuple[Nodes, HeldOutScores, int]:
    """The tree, the scores of all the candidates, and its place among them."""
    nodes = model.nodes
    trees = _optimal_trees(nodes, training_costs(model), EVERY_SIZE_UP_TO)
    candidates = [trees.splits(size) for size in _useful_sizes(trees)]
    small = tally.scores(np.array([tally.changes[splits].sum(axis=0) for splits in candidates]))
    sequence = cost_complexity(model, "error")
    large = sequence.scores(tally, sequence.cutoffs)
    is_large = sequence.n_leaves() > EVERY_SIZE_UP_TO
    scores = replace(small, sums=np.vstack([small.sums, large.sums[is_large]]))
    chosen = scores.minimised.choose()
    if chosen < len(candidates):
        return _keeping(nodes, candidates[chosen]), scores, chosen
    return sequence.tree(sequence.cutoffs[is_large][chosen - len(candidates)]), scores, chosen


def _useful_sizes(trees: OptimalTrees) -> list[int]:
    """The numbers of leaves at which the best tree beats every smaller one."""
    costs = trees.costs
    better = costs < np.minimum.accumulate(np.append(np.inf, costs[:-1])) * (1 - 1e-12)
    return (np.flatnonzero(better) + 1).tolist()


def _keeping(nodes: Nodes, splits: NDArray[np.intp]) -> Nodes:
    to_leaf = np.ones(len(nodes), np.bool_)
    to_leaf[splits] = False
    return nodes.collapse(to_leaf)
