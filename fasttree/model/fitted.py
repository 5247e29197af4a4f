"""A fitted tree as plain data: what pruning, prediction and the exports read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model._impurity import class_costs
from fasttree.model.decision import CLASS_TIE as CLASS_TIE
from fasttree.model.decision import Decision
from fasttree.model.nodes import Nodes, read_only
from fasttree.model.schema import Schema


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
    smoothing: float = 0.0  # how far the nodes' values were drawn toward their ancestors'
    # How probabilities become a class; see `Decision`.
    positive: int | None = None
    error_costs: NDArray[np.float64] | None = None
    cutoff: float | None = None

    @cached_property
    def answers(self) -> NDArray[np.float64]:
        """`nodes.value` as a matrix: class probabilities, or the estimate as one column."""
        return self.nodes.value.reshape(len(self.nodes), -1)

    @cached_property
    def decision(self) -> Decision:
        return Decision(self.schema.tie_order, self.positive, self.error_costs, self.cutoff)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        """Each node's class, as an index."""
        return read_only(self.decision.classes(self.answers))

    @cached_property
    def costs(self) -> NDArray[np.float64]:
        """Each node's impurity times its weight."""
        if self.nodes.class_weights is None:
            assert self.nodes.loss is not None
            return self.nodes.loss
        return read_only(class_costs(self.nodes.class_weights, self.criterion))


def winning_classes(shares: NDArray[np.float64], schema: Schema) -> NDArray[np.intp]:
    """The index of each row's largest share. A tie goes by the schema's order."""
    return Decision(schema.tie_order).classes(shares)
