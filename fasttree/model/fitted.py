"""A fitted tree as plain data: what pruning, prediction and the exports read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.model._criteria import class_costs
from fasttree.model._nodewise import blend_downward
from fasttree.model.decision import Decision
from fasttree.model.nodes import Nodes, read_only
from fasttree.model.record import PruningRecord
from fasttree.model.schema import Schema

BORROWED_ROWS = 4
RESIDUAL_LEVELS = np.concatenate([[0, 0.001], np.arange(1, 200) / 200, [0.999, 1]])


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    nodes: Nodes
    algorithm: str
    criterion: str
    pruning: PruningRecord = field(default_factory=lambda: PruningRecord(method="none"))
    # What it takes to score splits on other rows as training did.
    categorical_split: str = "subset"
    missing: str = "learned"
    min_samples_leaf: int = 1
    class_factors: tuple[float, ...] = ()  # what `class_weight` came to, if it was given
    smoothing: float = 0.0  # how far the nodes' values were drawn toward their ancestors'
    # What edits must keep to. The tuples are empty, or have an entry for each feature.
    caps_outliers: bool = False  # see `prune/outliers.py`
    monotonic_cst: tuple[int, ...] = ()  # on the estimate, or on the second class
    threshold_steps: tuple[float, ...] = ()  # 0 for a feature that has none
    # How probabilities become a class; see `Decision`.
    positive: int | None = None
    error_costs: NDArray[np.float64] | None = None
    cutoff: float | None = None
    # For regression: at each of RESIDUAL_LEVELS, the quantile of the held-out residuals, each
    # divided by its leaf's spread. Empty if no rows were held out.
    residual_quantiles: tuple[float, ...] = ()

    @cached_property
    def answers(self) -> NDArray[np.float64]:
        """`nodes.value` as a matrix: class probabilities, or the estimate as one column."""
        return self.nodes.value.reshape(len(self.nodes), -1)

    @cached_property
    def decision(self) -> Decision:
        """With two classes the positive one defaults to the rarer, before any class weights."""
        positive = self.positive
        if positive is None and len(self.schema.classes) == 2:
            assert self.nodes.class_weights is not None
            first, second = self.without_class_weights(self.nodes.class_weights[0])
            positive = int(second <= first)
        return Decision(self.schema.tie_order, positive, self.error_costs, self.cutoff)

    def without_class_weights(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """Class shares, along the last axis, as they would be without `class_weight`."""
        factors = np.array(self.class_factors or 1.0)
        plain = shares / np.where(factors > 0, factors, 1)
        return plain / plain.sum(axis=-1, keepdims=True)

    @cached_property
    def spreads(self) -> NDArray[np.float64]:
        """For regression, how far each node's targets typically lie from its answer.

        A few rows that happen to agree prove little, so each node also counts a few rows that
        are as scattered as its parent's.
        """
        nodes = self.nodes
        own_share = nodes.evidence / (nodes.evidence + BORROWED_ROWS)
        mean_loss = blend_downward(nodes.parent, self.costs / nodes.weight, own_share)
        if self.criterion == "poisson":
            # Half the deviance is about half the squared error over the mean.
            mean_loss *= 2 * np.abs(nodes.value)
        return read_only(mean_loss if self.criterion == "absolute_error" else np.sqrt(mean_loss))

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
