"""How well a model predicts rows whose targets are known.

`count_errors` reduces some rows to sums that add up, and `scores_of` turns their total into scores.
The scores follow scikit-learn's definitions.
"""

import math
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.model.fitted import Model
from fasttree.prune.rows import Part, Rows
from fasttree.use._sums import mean_errors
from fasttree.use.class_counts import ClassCounts, Groups, count_classes
from fasttree.use.predict import Predictor
from fasttree.use.ranking import Ranking
from fasttree.use.report import Scores

CLASSES_IN_MATRIX = 2000  # With more, there is no confusion matrix.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # where scikit-learn's log loss clips


@dataclass(frozen=True)
class Residuals:
    """Weighted means over some rows. Those of the parts of a table can be added."""

    n_rows: int
    weight: float
    mean: float  # of the target
    variance: float
    squared: float
    absolute: float
    root_absolute: float  # of the root's answer, as is `root_deviance`
    deviance: float = 0.0
    root_deviance: float = 0.0

    def __add__(self, other: "Residuals") -> "Residuals":
        weight, apart = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        pairs = zip(astuple(self)[3:], astuple(other)[3:], strict=True)
        variance, *errors = ((1 - share) * own + share * more for own, more in pairs)
        variance += share * (1 - share) * apart**2
        mean = self.mean + share * apart
        return Residuals(self.n_rows + other.n_rows, weight, mean, variance, *errors)


def evaluate(model: Model, rows: Rows, weighted: bool = True) -> Scores:
    # The copy has no cached arrays, which a cluster would be sent as well.
    return scores_of(model, rows.add_up(partial(_count_part, weighted), replace(model)))


def _count_part(weighted: bool, part: Part, model: Model) -> Residuals | ClassCounts:
    counted = part if weighted else part._replace(sample=Sample(part.sample.rows))
    return count_errors(counted, Predictor(model))


def count_errors(part: Part, predictor: Predictor) -> Residuals | ClassCounts:
    model, sample = predictor.model, part.sample
    if not model.schema.is_regression:
        return count_classes(part, predictor)
    actual, root = part.targets, model.answers[0, 0]
    predicted = part.at_rows(predictor.predict(part.table.cells, part.n_threads))
    means = [*mean_errors(actual, predicted, sample.weights, root)]
    if model.criterion == "poisson":
        means += [_mean_deviance(actual, each, sample.weights) for each in (predicted, root)]
    return Residuals(len(sample), sample.weight, *means)


def _mean_deviance(actual: NDArray[Any], predicted: Any, weights: NDArray[Any] | None) -> float:
    """Infinite if an event was called impossible, and NaN if a target is negative."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.where(actual == 0, 1, actual / predicted))
        return 2 * float(np.average(actual * logs - actual + predicted, weights=weights))


def scores_of(model: Model, counted: Residuals | ClassCounts) -> Scores:
    if isinstance(counted, Residuals):
        return _regression_scores(model, counted)
    groups = counted.groups(model)
    labels = model.decision.classes(groups.answers)
    scores = Scores(n_rows=counted.n_rows, **_overall_scores(model, groups, labels))
    scores |= _scores_by_class(model, groups, labels, counted.is_weighted)
    as_one = Groups(model.answers[:1], np.einsum("ij->j", groups.counts)[None])
    scores.one_leaf = _overall_scores(model, as_one, model.decision.classes(as_one.answers))
    return scores


def _regression_scores(model: Model, means: Residuals) -> Scores:
    def scored(squared: float, absolute: float, deviance: float) -> dict[str, float]:
        r2 = 1 - squared / means.variance if means.variance else float(squared == 0)
        found = {"rmse": math.sqrt(squared), "mae": absolute, "r2": r2}
        return found | ({"deviance": deviance} if model.criterion == "poisson" else {})

    scores = Scores(n_rows=means.n_rows, **scored(means.squared, means.absolute, means.deviance))
    root_squared = means.variance + (means.mean - float(model.answers[0, 0])) ** 2
    scores.one_leaf = scored(root_squared, means.root_absolute, means.root_deviance)
    return scores


def _overall_scores(model: Model, groups: Groups, labels: NDArray[np.intp]) -> dict[str, float]:
    """A row of a class that training did not see was given probability 0, and its cost is 1."""
    answers, counts = groups
    n_classes, totals = answers.shape[1], np.einsum("ij->i", counts)
    group, column = np.nonzero(counts)
    weights, actual = counts[group, column], column - 1
    given = np.where(actual >= 0, answers[group, actual], 0)  # to each row's own class

    def mean(values: NDArray[Any]) -> float:
        return float((weights * values).sum() / weights.sum())

    scores = {"accuracy": mean(labels[group] == actual)}
    if n_classes == 2:
        assert model.decision.positive is not None
        ranking = groups.ranking(model.decision.positive)
        scores |= {"auc": ranking.auc, "ks": ranking.ks}
    else:
        scores["auc"] = _mean_auc(groups, totals, np.unique(actual[actual >= 0]))
    scores["log_loss"] = mean(-np.log(given.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
    squares = np.einsum("ij,ij->i", answers, answers)[group] - given**2 + (1 - given) ** 2
    scores["brier"] = mean(squares) / (2 if n_classes == 2 else 1)
    if model.error_costs is not None:
        scores["cost"] = mean(np.where(actual >= 0, model.error_costs[actual, labels[group]], 1))
    return scores


def _mean_auc(groups: Groups, totals: NDArray[np.float64], present: NDArray[np.intp]) -> float:
    """The plain mean, over the classes that have rows, of each one's AUC against all the others."""
    answers, counts = groups
    areas = [Ranking.of(answers[:, k], counts[:, k + 1], totals).auc for k in present]
    return math.nan if not areas or math.isnan(areas[0]) else sum(areas) / len(areas)


def _scores_by_class(
    model: Model, groups: Groups, labels: NDArray[np.intp], is_weighted: bool
) -> dict[str, Any]:
    classes, counts = model.schema.classes, groups.counts
    n, kind = len(classes), np.float64 if is_weighted else np.int64
    unseen, *supports = np.einsum("ij->j", counts).astype(kind).tolist()
    rights = np.bincount(labels, counts[np.arange(len(labels)), labels + 1], n).tolist()
    chosen = np.bincount(labels, np.einsum("ij->i", counts), n).tolist()
    matrix = None
    if n <= CLASSES_IN_MATRIX:
        by_actual = [np.bincount(labels, column, n) for column in counts.T[1:]]
        matrix = np.array(by_actual, kind).tolist()
    return {
        "classes": list(classes),
        "confusion_matrix": matrix,
        "per_class": dict(zip(classes, map(_one_class, rights, chosen, supports), strict=True)),
        "unseen_class_weight": unseen,
    }


def _one_class(right: float, chosen: float, support: float) -> dict[str, float]:
    return {
        "precision": right / chosen if right else 0.0,
        "recall": right / support if right else 0.0,
        "f1": 2 * right / (chosen + support) if right else 0.0,
        "support": support,
    }
