"""A fitted tree as plain data: what pruning, prediction and the exports read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model._impurity import class_costs
from fasttree.model.nodes import Nodes, read_only
from fasttree.model.schema import Schema

# Class shares this close, relative to the larger, differ by rounding alone and count as a tie.
CLASS_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    nodes: Nodes
    algorithm: str
    criterion: str
    # How the tree was pruned, as JSON values: the method, what it chose, and its table of sizes.
    pruning: Mapping[str, Any] = field(default_factory=dict)
    # What it takes to score splits on other rows as training did.
    categorical_split: str = "subset"
    missing: str = "learned"
    min_samples_leaf: int = 1
    class_factors: tuple[float, ...] = ()  # what `class_weight` came to, if it was given

    @cached_property
    def answers(self) -> NDArray[np.float64]:
        """Each node's class probabilities, or its estimate as one column."""
        nodes = self.nodes
        if nodes.class_weights is None:
            assert nodes.estimate is not None
            answers = nodes.estimate[:, None].copy()
        else:
            answers = nodes.class_weights / nodes.class_weights.sum(axis=1, keepdims=True)
        if nodes.bounds is not None:
            answers[:, -1] = answers[:, -1].clip(*nodes.bounds.T)
            answers[:, :-1] = 1 - answers[:, -1:]
        return read_only(answers)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """Each node's class, as an index."""
        return read_only(winning_classes(self.answers, self.schema))

    @cached_property
    def costs(self) -> NDArray[np.float64]:
        """Each node's impurity times its weight."""
        if self.nodes.class_weights is None:
            assert self.nodes.loss is not None
            return self.nodes.loss
        return read_only(class_costs(self.nodes.class_weights, self.criterion))


def winning_classes(shares: NDArray[np.float64], schema: Schema) -> NDArray[np.intp]:
    """The index of each row's largest share. A tie goes by the schema's order."""
    order = np.array(schema.tie_order, np.intp)
    leading = shares >= shares.max(axis=1, keepdims=True) * (1 - CLASS_TIE)
    return order[leading[:, order].argmax(axis=1)]
