"""What C4.5 does to a tree between growing and pruning it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.model._cells import Cells
from fasttree.model._shape import leaf_sums
from fasttree.model.nodes import Nodes, Test
from fasttree.model.schema import Kind
from fasttree.threads import thread_map

COLLAPSE_SLACK = 1e-3  # J48's


def finish_c45(nodes: Nodes, cells: Cells, sample: Sample, n_threads: int) -> Nodes:
    return lower_thresholds(collapse_idle_subtrees(nodes), cells, sample, n_threads)


def collapse_idle_subtrees(nodes: Nodes) -> Nodes:
    """Makes a leaf of each subtree that gets no more training rows right than a leaf would."""
    assert nodes.class_weights is not None
    errors = nodes.weight - nodes.class_weights.max(axis=1)
    return nodes.collapse(leaf_sums(nodes.parent, errors) >= errors - COLLAPSE_SLACK)


def lower_thresholds(nodes: Nodes, cells: Cells, sample: Sample, n_threads: int) -> Nodes:
    """Moves each threshold down to the nearest value that any training row has. That value is kept
    in `below`, and the threshold lies just high enough to cover its twins.
    """
    movable = (nodes.test == Test.THRESHOLD) & (nodes.below < nodes.above)
    threshold, below = nodes.threshold.copy(), nodes.below.copy()

    def lower(feature: int) -> None:
        at = np.flatnonzero(movable & (nodes.feature == feature))
        values = np.sort(cells.column(feature, sample.rows))
        # A value that lies on the midpoint in decimal may miss it in binary by a few ulps.
        ends = np.nan_to_num(np.abs([below[at], nodes.above[at]]), posinf=0).max(axis=0)
        with np.errstate(over="ignore"):
            slack = threshold[at] + 4 * np.spacing(ends / 2)
            reach = np.minimum(slack, np.nextafter(nodes.above[at], -np.inf))
        after = np.searchsorted(values, reach, "right")
        observed = below[at] = values[after - 1] + 0.0
        if cells.features[feature].kind is Kind.NUMBER:
            observed = highest_twin(observed, values[after])
        threshold[at] = np.where(observed > -np.inf, observed, threshold[at])

    thread_map(lower, np.unique(nodes.feature[movable]).tolist(), n_threads)
    return replace(nodes, threshold=threshold, below=below)


def highest_twin(values: NDArray[np.float64], limits: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each value, the highest number below its limit that it may turn into on its way to a
    prediction: itself, its float32, or that float32 written to a text file and read again.
    """
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    for twin in (narrow.astype(np.float64), narrow.astype(str).astype(np.float64)):
        values = np.where((values < twin) & (twin < limits), twin + 0.0, values)
    return values
