"""Scores the whole training procedure on folds of one encoded table."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.encode.targets import class_factors
from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.parameters import ACCEPTS
from fasttree.progress import StagedProgress, for_stage
from fasttree.prune.folds import Fold
from fasttree.prune.rows import LocalRows, Part, Rows
from fasttree.recipe import with_class_weights
from fasttree.training import checked_arguments, prepared
from fasttree.training.encoded import Training
from fasttree.use.evaluate import evaluate
from fasttree.use.facts import count_leaves

if TYPE_CHECKING:
    import pandas as pd


def cross_validate(data: Any, target: Any, folds: Any = 5, **parameters: Any) -> "pd.DataFrame":
    """Train a tree without each fold, with its own pruning, and score it on that fold.

    Parameters
    ----------
    data, target
        As for `train`. The data is read, encoded and binned once.
    folds : int, splitter or list of (train, test) row numbers
        Copies of a row, and the rows of one of `groups`, share a fold. With `time`, each fold
        trains on earlier rows and tests on later ones. A scikit-learn splitter or a list is
        followed as it is.
    **parameters
        Any of those of `train`.

    Returns
    -------
    DataFrame
        A row for each fold, with the scalar scores of `Tree.evaluate` and `n_leaves`.
    """
    import pandas as pd

    scores = fold_scores(data, target, folds, **parameters)
    return pd.DataFrame(scores, pd.RangeIndex(1, len(scores) + 1, name="fold"))


def fold_scores(
    data: Any, target: Any, folds: Any = 5, progress: StagedProgress | None = None, **keywords: Any
) -> list[dict[str, float]]:
    """As `cross_validate`, with a dict for each fold."""
    if not ACCEPTS["cv"].test(folds):
        raise InputError(f"folds must be {ACCEPTS['cv'].words}; got {folds!r:.80}.")
    arguments, place = checked_arguments(data, target, progress=progress, **keywords)
    class_weight = arguments.parameters.class_weight
    if place.is_cluster and class_weight is not None:
        raise InputError("cross_validate does not take class_weight on a cluster. Use costs.")
    if place.is_cluster and not isinstance(folds, int | np.integer):
        raise InputError("On a cluster rows have no numbers, so folds must be a count.")
    report, scores = for_stage(progress, "Cross-validating"), []
    with prepared(data, replace(arguments, weighs_classes=False), place) as training:
        training.arguments.progress = None
        training.positive = _rarer_class(training)
        divided = _folds(training, folds)
        for fold in divided:
            train, test = fold()
            model = _fold_model(training, train.marked(_no_marks), class_weight)
            scores.append(_scalars(evaluate(model, test)) | {"n_leaves": count_leaves(model)})
            if report is not None:
                report(len(scores) / len(divided))
        training.result(model).report()
    return scores


def _folds(training: Training, folds: Any) -> list[Fold]:
    try:
        return training.division.folds(training.rows, folds)
    except InputError as error:
        raise InputError(re.sub(r"\bcv\b", "folds", str(error))) from None


def _no_marks(part: Part) -> None:
    """The marks of the outer folds must not steer the folds inside them."""


def _fold_model(training: Training, rows: Rows, class_weight: Any) -> Model:
    """Class weights come from the fold's own training rows."""
    if class_weight is None:
        return training.model(rows, ())
    assert isinstance(rows, LocalRows)
    part, column = rows.part, rows.schema.target
    counts = np.bincount(part.targets, minlength=len(column.categories))
    factors = tuple(class_factors(class_weight, column, counts).tolist())
    _, sample = with_class_weights((part.table, part.sample), factors)
    return training.model(replace(rows, part=part._replace(sample=sample)), factors)


def _rarer_class(training: Training) -> int | None:
    """The class that a cutoff is for by default. It must not change from fold to fold."""
    if training.settled.cutoff is None or len(training.rows.schema.classes) != 2:
        return None
    first, second = training.rows.add_up(_class_weights)
    return int(second <= first)


def _class_weights(part: Part) -> Any:
    return np.bincount(part.targets, part.weights, 2)


def _scalars(scores: dict[str, Any]) -> dict[str, float]:
    """`positive` is a class, even where the classes are numbers."""
    numbers = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    return {name: value for name, value in numbers.items() if name != "positive"}
