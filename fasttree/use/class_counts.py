"""Scored rows of a classification tree, counted by the answer that they got and by their class.

The counts of batches or partitions add up, and every score and chart is then computed from the
total. A row that stays whole gets its node's answer. One that a missing value shares among branches
gets a blend of several, and rows with the same blend are counted together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.model._fractional import blend_values
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL
from fasttree.prune.rows import Part
from fasttree.use._sums import add_classes
from fasttree.use.predict import Predictor
from fasttree.use.ranking import Ranking

PIECE_VISITS = 1 << 25  # A row with gaps may visit every node, so this bounds a piece's work.


class Groups(NamedTuple):
    """Sets of rows that got the same probabilities. Each array has a row for each set."""

    answers: NDArray[np.float64]
    # The weight of each class, after a first column for the classes that training did not see.
    counts: NDArray[np.float64]

    def ranking(self, label: int) -> Ranking:
        return Ranking.of(self.answers[:, label], self.counts[:, label + 1], self.counts.sum(1))


@dataclass(frozen=True)
class ClassCounts:
    n_rows: int
    is_weighted: bool
    by_node: NDArray[np.float64]  # as `Groups.counts`, of the rows that stay whole
    blends: tuple[Groups, ...] = ()

    def __add__(self, other: "ClassCounts") -> "ClassCounts":
        return ClassCounts(
            self.n_rows + other.n_rows,
            self.is_weighted or other.is_weighted,
            self.by_node + other.by_node,
            _compacted((*self.blends, *other.blends)),
        )

    def groups(self, model: Model) -> Groups:
        """All the groups that have rows."""
        reached = np.flatnonzero(np.einsum("ij->i", self.by_node))
        whole = Groups(model.answers.take(reached, 0), self.by_node.take(reached, 0))
        return _joined((whole, *self.blends))


def count_classes(part: Part, predictor: Predictor) -> ClassCounts:
    model, cells, weights = predictor.model, part.table.cells, part.sample.weights
    n_nodes, n_classes = model.answers.shape
    stops, classes = part.at_rows(predictor.stops(cells, part.n_threads)), part.targets
    by_node = np.zeros((n_nodes, n_classes + 1))
    add_classes(stops, classes, weights, by_node)
    blends: tuple[Groups, ...] = ()
    if predictor.router.is_fractional:
        by_node[model.nodes.missing_branch == FRACTIONAL] = 0
        for shared in shared_rows(model, stops, max(n_nodes, 8 * n_classes)):
            rows = part.sample.rows[shared]
            answers = blend_values(predictor.router, cells, rows, stops[shared], model.answers)
            counts = np.zeros((len(rows), n_classes + 1))
            own_weights = None if weights is None else weights[shared]
            add_classes(np.arange(len(rows)), classes[shared], own_weights, counts)
            blends = _compacted((*blends, _merged(Groups(answers, counts))))
    return ClassCounts(len(part.sample), weights is not None, by_node, blends)


def shared_rows(model: Model, stops: NDArray[np.intp], row_cost: int) -> list[NDArray[np.intp]]:
    """The positions of the rows that may be shared out, in pieces of bounded work."""
    shared = np.flatnonzero((model.nodes.missing_branch == FRACTIONAL).take(stops))
    size = PIECE_VISITS // row_cost + 1
    return [shared[start : start + size] for start in range(0, len(shared), size)]


def _joined(pieces: tuple[Groups, ...]) -> Groups:
    if len(pieces) == 1:
        return pieces[0]
    return Groups(*map(np.concatenate, zip(*pieces, strict=True)))


def _compacted(pieces: tuple[Groups, ...]) -> tuple[Groups, ...]:
    """Merges the pieces once they have doubled, so that merging takes linear time in all."""
    sizes = [len(piece.answers) for piece in pieces]
    return (_merged(_joined(pieces)),) if sizes and sum(sizes) >= 2 * sizes[0] else pieces


def _merged(groups: Groups) -> Groups:
    """Joins groups with equal answers. It only saves memory, so it does no harm to miss some."""
    answers, counts = groups
    order = np.argsort(np.einsum("ij,j->i", answers, np.sqrt(np.arange(answers.shape[1]) + 0.5)))
    answers = answers.take(order, 0)
    starts = np.flatnonzero(np.append(True, (answers[1:] != answers[:-1]).any(axis=1)))
    return Groups(answers.take(starts, 0), np.add.reduceat(counts.take(order, 0), starts))
