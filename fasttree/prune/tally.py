"""What held-out rows say about each node of a tree, and about whole pruned trees.

Both are plain sums over rows, so the results for parts of a table can be added.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.model.routing import arrivals
from fasttree.prune._held_out import class_losses, regression_losses
from fasttree.prune._passes import children_sums

# The columns of the sums. Each is followed by the sum of its squares. For classes the error is 0
# or 1 and the loss is the balanced error; for regression both are the criterion's loss.
ERROR, LOSS = 0, 2


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """The held-out sums of several candidate trees, one row each."""

    sums: NDArray[np.float64]
    weight: float
    n_rows: int

    def __add__(self, other: "HeldOutScores") -> "HeldOutScores":
        return HeldOutScores(
            self.sums + other.sums, self.weight + other.weight, self.n_rows + other.n_rows
        )

    def mean(self, measure: int) -> NDArray[np.float64]:
        return np.maximum(self.sums[:, measure] / self.weight, 0)

    def standard_error(self, measure: int) -> NDArray[np.float64]:
        variance = self.sums[:, measure + 1] / self.weight - self.mean(measure) ** 2
        return np.sqrt(np.maximum(variance, 0) / self.n_rows)

    def near_best(self, measure: int, se_rule: float = 0.0) -> NDArray[np.intp]:
        """The candidates within `se_rule` standard errors of the best, in order."""
        means = self.mean(measure)
        best = means.argmin()
        bound = means[best] + 1e-13 * means.max()  # The sums are running totals, which round.
        if se_rule:
            bound += se_rule * self.standard_error(measure)[best]
        return np.flatnonzero(means <= bound)

    def choose(self, measure: int, se_rule: float = 0.0) -> int:
        """The first of those. Candidates are listed from small to large."""
        return int(self.near_best(measure, se_rule)[0])


@dataclass(frozen=True, eq=False)
class Tally:
    """The held-out sums at each node of one tree. A spread row counts in each by its share."""

    nodes: Nodes
    as_leaf: NDArray[np.float64]  # of all the rows that reach the node, if it answers them
    ended: NDArray[np.float64]  # of those that go no further: at a split, by an empty branch
    weight: float
    n_rows: int

    def __add__(self, other: "Tally") -> "Tally":
        sums = self.as_leaf + other.as_leaf, self.ended + other.ended
        return Tally(self.nodes, *sums, self.weight + other.weight, self.n_rows + other.n_rows)

    @cached_property
    def changes(self) -> NDArray[np.float64]:
        """What each split adds to the sums, against the node as a leaf."""
        changes = children_sums(self.nodes.parent, self.as_leaf)
        changes += self.ended
        changes -= self.as_leaf
        return changes

    def scores(self, changes: NDArray[np.float64]) -> HeldOutScores:
        """Of candidate trees, given for each the sum of its splits' changes."""
        return HeldOutScores(self.as_leaf[0] + changes, self.weight, self.n_rows)


def tally_rows(model: Model, table: Table, sample: Sample) -> Tally:
    nodes = model.nodes
    position, ends, weights = arrivals(nodes, table.cells, sample.rows)
    targets = table.targets[sample.rows[position]]
    if sample.weights is not None:
        weights = weights * sample.weights[position]
    if model.schema.is_regression:
        sums = regression_losses(
            nodes.parent, model.answers, model.criterion, ends, targets, weights
        )
    else:
        sums = class_losses(nodes.parent, model.answers, model.labels, ends, targets, weights)
    return Tally(nodes, sums[0], sums[1], sample.weight, len(sample))
