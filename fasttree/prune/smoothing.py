"""Draws each node's answer toward its ancestors', by more where fewer rows stand behind it.

This is hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022). A node's answer is its
parent's answer plus a share of the step from the parent's own rows to the node's:

    share = 1 / (1 + smoothing / rows of the parent + smoothing / (5 * rows of the node))

The last term is ours. Without it, one row that is split off near the root would still answer
almost 100%. The shares never rise along a path, so an answer is a weighted mean of the plain
answers on its path, and probabilities stay probabilities.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.model.nodes import Nodes
from fasttree.prune._passes import shrink_steps


def smoothed_answers(nodes: Nodes, smoothings: Sequence[float]) -> NDArray[np.float64]:
    """With the shape (nodes, smoothings, classes), and one class for regression."""
    plain = nodes.plain_value().reshape(len(nodes), -1)
    return shrink_steps(nodes.parent, nodes.evidence, plain, np.array(smoothings, np.float64))


def smoothed(nodes: Nodes, smoothing: float) -> Nodes:
    """The same tree, with answers that follow from its counts and this smoothing."""
    if smoothing == 0:
        return nodes if nodes.stored_value is None else replace(nodes, stored_value=None)
    return with_answers(nodes, smoothed_answers(nodes, [smoothing])[:, 0])


def with_answers(nodes: Nodes, answers: NDArray[np.float64]) -> Nodes:
    """`answers` has a row for each node. They are held to the monotonic constraints."""
    # Only rounding can take a probability outside its range.
    value = answers[:, 0] if nodes.class_weights is None else answers.clip(0, 1)
    return replace(nodes, stored_value=np.ascontiguousarray(nodes.within_bounds(value)))
