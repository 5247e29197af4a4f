"""How well a model predicts rows whose targets are known."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample, Table
from fasttree.model.schema import Label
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


def evaluate(predictor: Predictor, table: Table, sample: Sample) -> Scores:
    actual = table.targets[sample.rows]
    if table.schema.is_regression:
        predicted = predictor.predict(table.cells)[sample.rows]
        return _regression_scores(actual, predicted, sample)
    predicted = predictor.labels(table.cells)[sample.rows]
    return _class_scores(actual, predicted, sample, table.schema.classes)


def _regression_scores(actual: NDArray[Any], predicted: NDArray[Any], sample: Sample) -> Scores:
    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=sample.weights))

    errors, shifted = actual - predicted, actual - actual[0]
    squared, variance = mean(errors**2), mean((shifted - mean(shifted)) ** 2)
    r2 = 1 - squared / variance if variance else float(squared == 0)  # as scikit-learn
    return Scores(n_rows=len(sample), rmse=math.sqrt(squared), mae=mean(np.abs(errors)), r2=r2)


def _class_scores(
    actual: NDArray[Any], predicted: NDArray[Any], sample: Sample, classes: tuple[Label, ...]
) -> Scores:
    n, weights = len(classes), sample.weights
    shifted = actual.astype(np.intp) + 1  # 0 is a class that training did not see.
    unseen, *supports = np.bincount(shifted, weights, n + 1).tolist()
    rights = np.bincount(shifted * (actual == predicted), weights, n + 1)[1:].tolist()
    chosen = np.bincount(predicted, weights, n).tolist()
    matrix = None
    if n <= CLASSES_IN_MATRIX:
        matrix = np.bincount(shifted * n + predicted, weights, (n + 1) * n)[n:].reshape(n, n)
    return Scores(
        n_rows=len(sample),
        accuracy=sum(rights) / (sum(supports) + unseen),
        classes=list(classes),
        confusion_matrix=None if matrix is None else matrix.tolist(),
        per_class=dict(zip(classes, map(_one_class, rights, chosen, supports), strict=True)),
        unseen_class_weight=unseen,
    )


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
