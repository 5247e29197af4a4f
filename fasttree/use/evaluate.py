"""How well a model predicts rows whose targets are known."""

import math
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.model.fitted import Model
from fasttree.model.schema import Label
from fasttree.prune.rows import Part, Rows
from fasttree.use.predict import Predictor
from fasttree.use.wording import label_text, number_text

CLASSES_IN_MATRIX = 2000  # With more, there is no confusion matrix.
CLASSES_IN_PRINTED_MATRIX = 20
CLASS_SCORES = ("precision", "recall", "f1")


class Scores(dict[str, Any]):
    """A dict of plain values that prints as a report. `Tree.evaluate` lists the keys."""

    def __str__(self) -> str:
        lines = [["rows", f"{self['n_rows']:,}"]]
        if "rmse" in self:
            errors = [[name.upper(), number_text(self[name])] for name in ("rmse", "mae")]
            return _aligned([*lines, *errors, ["R2", f"{self['r2']:.4f}"]])
        lines.append(["accuracy", f"{self['accuracy']:.4f}"])
        if self["unseen_class_weight"]:
            lines.append(["of unseen classes", number_text(self["unseen_class_weight"])])
        names = [label_text(label) for label in self["classes"]]
        by_class = [
            [name, *(f"{scores[key]:.4f}" for key in CLASS_SCORES), number_text(scores["support"])]
            for name, scores in zip(names, self["per_class"].values(), strict=True)
        ]
        tables = [lines, [["class", *CLASS_SCORES, "support"], *by_class]]
        if len(names) <= CLASSES_IN_PRINTED_MATRIX:
            rows = zip(names, self["confusion_matrix"], strict=True)
            matrix = [[name, *map(number_text, row)] for name, row in rows]
            tables.append([["actual \\ predicted", *names], *matrix])
        return "\n\n".join(map(_aligned, tables))


@dataclass(frozen=True)
class Residuals:
    """Weighted means over some rows. Those of the parts of a table can be added."""

    n_rows: int
    weight: float
    mean: float  # of the target
    variance: float
    squared: float
    absolute: float

    def __add__(self, other: "Residuals") -> "Residuals":
        weight, apart = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        pairs = zip(astuple(self)[2:], astuple(other)[2:], strict=True)
        mean, variance, *errors = (own + share * (more - own) for own, more in pairs)
        variance += share * (1 - share) * apart**2
        return Residuals(self.n_rows + other.n_rows, weight, mean, variance, *errors)

    def scores(self) -> Scores:
        squared, variance = self.squared, self.variance
        r2 = 1 - squared / variance if variance else float(squared == 0)  # as scikit-learn
        return Scores(n_rows=self.n_rows, rmse=math.sqrt(squared), mae=self.absolute, r2=r2)


@dataclass(frozen=True)
class Confusion:
    """As `Residuals`, for classes."""

    n_rows: int
    classes: tuple[Label, ...]
    # Weights by class, after a first place for the classes that training did not see: of the rows
    # that are of it, that are rightly taken for it, and that are taken for it.
    sums: NDArray[Any]
    matrix: NDArray[Any] | None

    def __add__(self, other: "Confusion") -> "Confusion":
        matrix = None if self.matrix is None else self.matrix + other.matrix
        return Confusion(self.n_rows + other.n_rows, self.classes, self.sums + other.sums, matrix)

    def scores(self) -> Scores:
        (unseen, *supports), (_, *rights), (_, *chosen) = self.sums.tolist()
        per_class = map(_one_class, rights, chosen, supports)
        return Scores(
            n_rows=self.n_rows,
            accuracy=sum(rights) / (sum(supports) + unseen),
            classes=list(self.classes),
            confusion_matrix=None if self.matrix is None else self.matrix.tolist(),
            per_class=dict(zip(self.classes, per_class, strict=True)),
            unseen_class_weight=unseen,
        )


def evaluate(model: Model, rows: Rows, weighted: bool = True) -> Scores:
    return rows.add_up(partial(_count_errors, weighted), replace(model)).scores()


def _count_errors(weighted: bool, part: Part, model: Model) -> Residuals | Confusion:
    table, predictor, n_jobs = part.table, Predictor(model), part.n_threads
    sample = part.sample if weighted else Sample(part.sample.rows)
    actual, classes = table.targets[sample.rows], table.schema.classes
    if table.schema.is_regression:
        return _residuals(actual, predictor.predict(table.cells, n_jobs)[sample.rows], sample)
    predicted = predictor.labels(table.cells, None, n_jobs)[sample.rows]
    return _confusion(actual, predicted, sample, classes)


def _confusion(
    actual: NDArray[Any], predicted: NDArray[Any], sample: Sample, classes: tuple[Label, ...]
) -> Confusion:
    n, weights, shifted = len(classes), sample.weights, actual.astype(np.intp) + 1
    places = shifted, shifted * (actual == predicted), predicted + 1
    matrix = None
    if n <= CLASSES_IN_MATRIX:
        matrix = np.bincount(shifted * n + predicted, weights, (n + 1) * n)[n:].reshape(n, n)
    sums = np.array([np.bincount(place, weights, n + 1) for place in places])
    return Confusion(len(sample), classes, sums, matrix)


def _residuals(actual: NDArray[Any], predicted: NDArray[Any], sample: Sample) -> Residuals:
    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=sample.weights))

    errors, shifted = actual - predicted, actual - actual[0]
    offset = mean(shifted)
    spreads = mean((shifted - offset) ** 2), mean(errors**2), mean(np.abs(errors))
    return Residuals(len(sample), sample.weight, float(actual[0]) + offset, *spreads)


def _one_class(right: float, chosen: float, support: float) -> dict[str, float]:
    return {
        "precision": right / chosen if right else 0.0,
        "recall": right / support if right else 0.0,
        "f1": 2 * right / (chosen + support) if right else 0.0,
        "support": support,
    }


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
