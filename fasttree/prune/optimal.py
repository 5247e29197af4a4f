"""Optimal pruning: for each number of leaves, the pruned tree with the fewest training errors."""

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._optimal import OptimalTrees
from fasttree.prune.risk import training_errors
from fasttree.prune.sequence import cost_complexity
from fasttree.prune.tally import ERROR, HeldOutScores, Tally

# Held-out rows choose among all sizes up to this. Every size would take quadratic time, so
# beyond it they choose among the cost-complexity trees, each of which is optimal for its size.
EVERY_SIZE_UP_TO = 1000


def within_budget(model: Model, n_leaves: int) -> Nodes:
    nodes = model.nodes
    if n_leaves >= EVERY_SIZE_UP_TO:
        sequence = cost_complexity(model, "error")
        if n_leaves >= sequence.n_leaves()[-1]:
            return sequence.tree(0)
    trees = OptimalTrees(nodes, training_errors(nodes), min(n_leaves, len(nodes)))
    return _keeping(nodes, trees.splits(_useful_sizes(trees)[-1]))


def chosen_by(model: Model, tally: Tally) -> tuple[Nodes, HeldOutScores, int]:
    """The tree, the scores of all the candidates, and its place among them."""
    nodes = model.nodes
    trees = OptimalTrees(nodes, training_errors(nodes), EVERY_SIZE_UP_TO)
    candidates = [trees.splits(size) for size in _useful_sizes(trees)]
    small = tally.scores(np.array([tally.changes[splits].sum(axis=0) for splits in candidates]))
    sequence = cost_complexity(model, "error")
    large = sequence.scores(tally, sequence.cutoffs)
    is_large = sequence.n_leaves() > EVERY_SIZE_UP_TO
    scores = HeldOutScores(
        np.vstack([small.sums, large.sums[is_large]]), tally.weight, tally.n_rows
    )
    chosen = scores.choose(ERROR)
    if chosen < len(candidates):
        return _keeping(nodes, candidates[chosen]), scores, chosen
    return sequence.tree(sequence.cutoffs[is_large][chosen - len(candidates)]), scores, chosen


def _useful_sizes(trees: OptimalTrees) -> list[int]:
    """The numbers of leaves at which the best tree beats every smaller one."""
    costs = trees.costs
    better = costs[1:] < np.minimum.accumulate(costs)[:-1] * (1 - 1e-12)
    return [1, *(np.flatnonzero(better) + 2).tolist()]


def _keeping(nodes: Nodes, splits: NDArray[np.intp]) -> Nodes:
    to_leaf = np.ones(len(nodes), np.bool_)
    to_leaf[splits] = False
    return nodes.collapse(to_leaf)
