"""Moves a cut while the subtrees below it stay as they are.

Each row then has one loss if it goes left and another if it goes right, and a running sum of the
differences finds the best threshold. This is the step of tree alternating optimisation
(Carreira-Perpiñán and Tavallali, 2018), for one feature.
"""

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.grow.lookahead.cut import Cut
from fasttree.model._shape import breadth_first
from fasttree.model.graft import take_nodes
from fasttree.model.nodes import Nodes
from fasttree.model.routing import arrivals


def polished(cut: Cut, nodes: Nodes, table: Table, sample: Sample, criterion: str) -> Cut:
    """The best cut of the same feature for these rows. `nodes` has `cut` at its root."""
    values = table.cells.column(cut.feature, sample.rows)
    left, right = (_losses(subtree(nodes, child), table, sample, criterion) for child in (1, 2))
    extra, is_missing = left - right, np.isnan(values)  # what going left adds to a row's loss
    if is_missing.any():
        cut = cut._replace(missing_left=bool(extra[is_missing].sum() < 0))
    distinct, position = np.unique(values[~is_missing], return_inverse=True)
    by_value = np.bincount(position, extra[~is_missing], len(distinct))
    if cut.categories:
        return cut._replace(
            categories=tuple(distinct[by_value < 0].astype(int).tolist()) or cut.categories
        )
    if len(distinct) < 2:
        return cut
    return cut._replace(threshold=float(distinct[by_value[:-1].cumsum().argmin()]))


def subtree(nodes: Nodes, node: int) -> Nodes:
    """The tree that has this node as its root."""
    stand_in = np.arange(len(nodes), dtype=np.int32)
    stand_in[0] = node
    order = breadth_first(nodes.first_child, nodes.n_children, stand_in)
    return Nodes(**take_nodes(nodes.arrays(), order))


def _losses(nodes: Nodes, table: Table, sample: Sample, criterion: str) -> NDArray[np.float64]:
    """Each row's weighted loss in this tree. Squared error stands in for the smooth criteria,
    which is enough for a proposal that a rollout will judge.
    """
    positions, ends, shares = arrivals(nodes, table.cells, sample.rows)
    targets, value = table.targets[sample.rows[positions]], nodes.value
    if value.ndim == 2:
        losses = np.square(value).sum(axis=1)[ends] - 2 * value[ends, targets]
    else:
        losses = np.abs(targets - value[ends]) ** (1 if criterion == "absolute_error" else 2)
    by_row = np.bincount(positions, shares * losses, len(sample)).astype(np.float64)
    return by_row if sample.weights is None else by_row * sample.weights
