"""The ways in which a tree is scored on held-out rows."""

from dataclasses import dataclass
from enum import Enum
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.routing import arrivals
from fasttree.prune._held_out import (
    WORST_LOG_LOSS,
    ClassLosses,
    Losses,
    RegressionLosses,
    log_losses,
)
from fasttree.prune.rows import Part

WORST_BRIER = 2.0
# Where one class has this share of the rows, all the other probabilities are small. The Brier score
# hardly tells 1% from 4%, so the log loss takes its place. Elsewhere it gives less accurate trees.
DOMINANT_SHARE = 0.9


class Measure(Enum):
    ERROR = "error"  # 1 for a wrong class; for regression, the criterion's loss
    PLAIN_ERROR = "plain_error"  # the same, with every row counting once whatever it weighs
    COST = "cost"  # of a wrong class, by the user's costs
    # A proper score, which only the true probabilities or the true mean can minimise: the Brier
    # score or the log loss; for regression, the criterion's loss on targets within `limits`.
    LOSS = "loss"


class Curve(NamedTuple):
    """One measure of several candidate trees, from the smallest to the largest."""

    mean: NDArray[np.float64]
    standard_error: NDArray[np.float64]

    def near_best(self, se_rule: float = 0.0) -> NDArray[np.intp]:
        """The candidates within `se_rule` standard errors of the best, in order."""
        best = self.mean.argmin()
        rounding = 1e-13 * self.mean.max()  # The means come from running totals.
        bound = self.mean[best] + rounding + se_rule * self.standard_error[best]
        return np.flatnonzero(self.mean <= bound)

    def choose(self, se_rule: float = 0.0) -> int:
        """The smallest of those."""
        return int(self.near_best(se_rule)[0])


Curves = dict[Measure, Curve]


class Arrivals(NamedTuple):
    """Where held-out rows end. A row that is shared among branches has an entry for each part."""

    position: NDArray[np.intp]  # in the sample
    ends: NDArray[np.intp]
    shares: NDArray[np.float64]
    weights: NDArray[np.float64]
    targets: NDArray[np.float64]

    @classmethod
    def of(cls, part: Part, model: Model) -> "Arrivals":
        cells, rows = part.table.cells, part.sample.rows
        position, ends, shares = arrivals(model.nodes, cells, rows, part.n_threads)
        weights = part.sample.weights
        weights = shares if weights is None else shares * weights[position]
        return cls(position, ends, shares, weights, part.targets[position].astype(np.float64))


@dataclass(frozen=True)
class Scoring:
    """What all the folds of one fit share, so that their sums can be added."""

    measures: tuple[Measure, ...]  # The first is the one that the classical methods minimise.
    # Regression losses are summed in multiples of this, or their squares could overflow.
    unit: float = 1.0
    limits: tuple[float, float] = (-inf, inf)
    uses_log_loss: bool = False

    @classmethod
    def for_model(
        cls,
        model: Model,
        is_weighted: bool,
        with_loss: bool,
        limits: tuple[float, float] = (-inf, inf),
    ) -> "Scoring":
        has_costs, regression = model.error_costs is not None, model.schema.is_regression
        wanted = {
            Measure.COST: has_costs,
            Measure.ERROR: True,
            Measure.PLAIN_ERROR: is_weighted,
            # Without limits, a regression's loss is its error.
            Measure.LOSS: with_loss and not (regression and limits == (-inf, inf)),
        }
        unit = float(model.costs[0] / model.nodes.weight[0]) if regression else 1.0
        measures = tuple(measure for measure in wanted if wanted[measure])
        counts, weight = model.nodes.class_weights, model.nodes.weight[0]
        is_dominated = counts is not None and bool(counts[0].max() >= DOMINANT_SHARE * weight)
        return cls(measures, unit if unit > 1e-300 else 1.0, limits, is_dominated)

    def losses(self, measure: Measure, model: Model, answers: NDArray[np.float64]) -> Losses:
        """`answers` has the shape (nodes, variants, classes), with one class for regression."""
        if model.schema.is_regression:
            return RegressionLosses(answers.reshape(answers.shape[:2]), model.criterion, self.unit)
        if measure is Measure.LOSS and self.uses_log_loss:
            return ClassLosses(log_losses(answers.ravel()).reshape(answers.shape), WORST_LOG_LOSS)
        if measure is Measure.LOSS:
            squares = np.einsum("nvk,nvk->nv", answers, answers) + 1
            return ClassLosses(squares[..., None] - 2 * answers, WORST_BRIER)
        n_classes = answers.shape[2]
        labels = model.decision.classes(answers.reshape(-1, n_classes)).reshape(answers.shape[:2])
        if measure is Measure.COST and (costs := model.error_costs) is not None:
            return ClassLosses(np.ascontiguousarray(costs.T)[labels], costs.max())
        errors = np.ones(answers.shape)
        errors.reshape(-1)[np.arange(0, errors.size, n_classes) + labels.reshape(-1)] = 0
        return ClassLosses(errors, 1.0)

    def targets_and_weights(
        self, measure: Measure, found: Arrivals
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        is_limited = measure is Measure.LOSS and self.limits != (-inf, inf)
        targets = found.targets.clip(*self.limits) if is_limited else found.targets
        return targets, found.shares if measure is Measure.PLAIN_ERROR else found.weights
