"""What held-out rows say about each node of a tree, for the classical pruning methods.

Everything here is a plain sum over rows, so the results for parts of a table can be added.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._held_out import losses_by_node
from fasttree.prune._passes import children_sums
from fasttree.prune.measures import Arrivals, Curve, Curves, Measure, Scoring
from fasttree.prune.rows import Part, Rows

# The sums have two columns for each of a scoring's measures: the losses, and their squares.
MINIMISED = 0  # the column of the first measure


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """The held-out sums of several candidate trees, one row each."""

    scoring: Scoring
    sums: NDArray[np.float64]
    weight: float
    n_rows: int

    def __add__(self, other: "HeldOutScores") -> "HeldOutScores":
        totals = self.sums + other.sums, self.weight + other.weight, self.n_rows + other.n_rows
        return HeldOutScores(self.scoring, *totals)

    @cached_property
    def curves(self) -> Curves:
        """With Breiman's standard error, which treats the rows' losses as independent."""
        curves, unit = {}, self.scoring.unit
        for k, measure in enumerate(self.scoring.measures):
            weight = self.n_rows if measure is Measure.PLAIN_ERROR else self.weight
            mean, mean_square = np.maximum(self.sums[:, 2 * k : 2 * k + 2].T / weight, 0)
            variance = np.maximum(mean_square - mean**2, 0)
            curves[measure] = Curve(unit * mean, unit * np.sqrt(variance / self.n_rows))
        return curves

    @property
    def minimised(self) -> Curve:
        """The cost if there are costs, and otherwise the error."""
        return self.curves[self.scoring.measures[0]]


@dataclass(frozen=True, eq=False)
class Tally:
    """The held-out sums at each node. A row that is shared among branches counts by its shares."""

    nodes: Nodes
    scoring: Scoring
    as_leaf: NDArray[np.float64]  # of all the rows that reach the node, if it answers them
    ended: NDArray[np.float64]  # of those that go no further: at a split, by an empty branch
    weight: float
    n_rows: int

    @cached_property
    def changes(self) -> NDArray[np.float64]:
        """What each split adds to the sums, against the node as a leaf."""
        changes = children_sums(self.nodes.parent, self.as_leaf)
        changes += self.ended
        changes -= self.as_leaf
        return changes

    def scores(self, changes: NDArray[np.float64]) -> HeldOutScores:
        """Of candidate trees, given for each the sum of its splits' changes."""
        return HeldOutScores(self.scoring, self.as_leaf[0] + changes, self.weight, self.n_rows)


def tally_rows(model: Model, rows: Rows, scoring: Scoring) -> Tally:
    # A copy of the model leaves behind what it has cached, which a cluster need not be sent.
    as_leaf, ended = rows.add_up(_sums_by_node, replace(model), scoring)
    return Tally(model.nodes, scoring, as_leaf, ended, rows.weight, len(rows))


def _sums_by_node(part: Part, model: Model, scoring: Scoring) -> NDArray[np.float64]:
    found, answers = Arrivals.of(part, model), model.answers[:, None]
    sums = [
        losses_by_node(
            scoring.losses(measure, model, answers),
            model.nodes.parent,
            found.ends,
            *scoring.targets_and_weights(measure, found),
        )
        for measure in scoring.measures
    ]
    return np.concatenate(sums, axis=2)
