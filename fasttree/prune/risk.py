"""What a tree's own training counts say about each node."""

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._passes import children_sums, outvoted

# Two sums this close, relative to their size, differ by rounding alone.
ROUNDING = 1e-11


def training_errors(nodes: Nodes) -> NDArray[np.float64]:
    """The weight that each node misclassifies as a leaf; for regression, its loss."""
    if nodes.class_weights is not None:
        return outvoted(nodes.class_weights)
    assert nodes.loss is not None
    return nodes.loss


def training_costs(model: Model) -> NDArray[np.float64]:
    """As `training_errors`, but with each mistake at its cost if the model has costs."""
    if model.error_costs is None or model.nodes.class_weights is None:
        return training_errors(model.nodes)
    return (model.nodes.class_weights @ model.error_costs).min(axis=1)


def split_gains(nodes: Nodes, risks: NDArray[np.float64]) -> NDArray[np.float64]:
    """The risk that each split saves: exactly 0 if only rounding says otherwise, and at a leaf."""
    gains = risks - children_sums(nodes.parent, risks[:, None])[:, 0]
    return np.where((gains > ROUNDING * risks) & (nodes.n_children > 0), gains, 0.0)


def rows_per_weight(nodes: Nodes) -> float:
    """For methods that read weight as a number of rows: weights that average under 1 are raised."""
    return max(1.0, float(nodes.n_rows[0] / nodes.weight[0]))
