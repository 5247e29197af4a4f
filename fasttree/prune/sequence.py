"""Nested sequences of pruned trees, as cost-complexity and critical-value pruning give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._passes import sums_above, weakest_links
from fasttree.prune.risk import split_gains, training_costs
from fasttree.prune.tally import HeldOutScores, Tally

# Levels this close, relative to their size, are one level.
SAME_LEVEL = 1e-9


@dataclass(frozen=True, eq=False)
class Sequence:
    """A split stays while its level is above the cutoff. No level exceeds its parent's."""

    nodes: Nodes
    levels: NDArray[np.float64]  # -inf at a leaf, and inf at a split that was forced

    @cached_property
    def cutoffs(self) -> NDArray[np.float64]:
        """The least cutoff that gives each tree, from the root alone down to a cutoff of 0."""
        levels = np.append(
            np.sort(self.levels[(self.levels > 0) & (self.levels < np.inf)])[::-1], 0.0
        )
        is_new = np.append(True, levels[1:] < levels[:-1] * (1 - SAME_LEVEL))
        return levels[is_new]

    @property
    def middles(self) -> NDArray[np.float64]:
        """A typical cutoff for each tree: the geometric mean of its range."""
        roots = np.sqrt(self.cutoffs)
        return np.append(np.finfo(np.float64).max, roots[1:] * roots[:-1])

    def tree(self, cutoff: float) -> Nodes:
        return self.nodes.collapse(self.levels <= cutoff)

    def n_leaves(self) -> NDArray[np.int64]:
        """Of each tree, without its empty branches."""
        added = (self.nodes.n_children[:, None] - 1).astype(np.float64)
        return 1 + sums_above(self.levels, added, self.cutoffs)[:, 0].astype(np.int64)

    def mean_risks(self, risks: NDArray[np.float64]) -> NDArray[np.float64]:
        """The sum of `risks` over each tree's leaves, for a unit of weight."""
        saved = sums_above(self.levels, split_gains(self.nodes, risks)[:, None], self.cutoffs)
        return np.maximum(risks[0] - saved[:, 0], 0) / self.nodes.weight[0]

    def scores(self, tally: Tally, cutoffs: NDArray[np.float64]) -> HeldOutScores:
        """Of the trees at all these falling cutoffs, in one pass."""
        return tally.scores(sums_above(self.levels, tally.changes, cutoffs))


def cost_complexity(model: Model, risk: str) -> Sequence:
    """Its levels are alphas, on the "impurity" or the "error" of a unit of weight."""
    nodes = model.nodes
    risks = model.costs if risk == "impurity" else training_costs(model)
    gains = split_gains(nodes, risks) / nodes.weight[0]
    if nodes.forced is not None:
        gains[nodes.forced] = np.inf
    return Sequence(nodes, weakest_links(nodes.parent, nodes.n_children, gains))
