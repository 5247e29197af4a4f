"""From the user's parameters to the rules and weights that the engine works with."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.frames import find_column
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.grow.rules import Rules
from fasttree.limits import MAX_ROWS
from fasttree.model.fitted import Model
from fasttree.model.schema import Kind, Schema
from fasttree.parameters import Parameters
from fasttree.progress import Progress
from fasttree.prune.folds import Division
from fasttree.prune.measures import DOMINANT_SHARE
from fasttree.prune.plan import Plan, cross_validates, has_rows_for_folds
from fasttree.prune.rows import Part, Rows
from fasttree.read.names import Names

DEFAULT_CATEGORY_PENALTY = 2.0
MANY_ROWS = 20_000
# The default's leaves are kept large enough that their class weights come to at most this many.
MOST_CLASS_WEIGHTS = 8_000_000


def plan_for(
    settled: Parameters,
    rows: Rows,
    candidates: Sequence[str],
    class_factors: tuple[float, ...],
    decision: Mapping[str, Any],
    division: Division,
    progress: Progress | None = None,
) -> Plan:
    """`candidates` are the features before any was left out. `decision` holds fields of `Model`."""
    rules = growth_rules(settled, rows, candidates, decision.get("positive"))
    steps = _steps(settled.threshold_step, rows.schema, candidates)
    as_model = partial(
        Model,
        rows.schema,
        algorithm=settled.algorithm,
        criterion=rules.criterion,
        categorical_split=rules.categorical_split,
        missing=rules.missing,
        min_samples_leaf=min_leaf_rows(settled, rows),
        class_factors=class_factors,
        monotonic_cst=rules.monotonic_cst or (),
        threshold_steps=steps,
        **decision,
    )
    return Plan(settled, rules, as_model, division, progress, steps)


def growth_rules(
    settled: Parameters, rows: Rows, candidates: Sequence[str], positive: int | None = None
) -> Rules:
    assert settled.categorical_split and settled.missing  # noqa: PT018
    schema, n_rows, share = rows.schema, len(rows), float(settled.min_weight_fraction_leaf)
    penalty = _category_penalty(settled, n_rows)
    # The engine's constraints are on the second class's probability.
    direction = -1 if positive == 0 else 1
    constraints = _constraints(settled.monotonic_cst, schema, candidates)
    return Rules(
        criterion=settled.criterion or _default_criterion(settled, rows),
        categorical_split=settled.categorical_split,
        missing=settled.missing,
        max_depth=_capped(settled.max_depth),
        max_leaf_nodes=_capped(settled.max_leaf_nodes),
        max_features=features_tried(settled.max_features, len(schema.features)),
        min_samples_split=max(2, row_count(settled.min_samples_split, n_rows)),
        min_impurity_decrease=float(settled.min_impurity_decrease),
        monotonic_cst=constraints and tuple(direction * sign for sign in constraints),
        split_first=_split_first(settled, schema, candidates),
        category_penalty=penalty,
        design_effect=design_effect(rows) if penalty else 1.0,
        seed=settled.seed,
        **_leaf_limit(settled.algorithm, min_leaf_rows(settled, rows), share, rows.weight),
    )


def min_leaf_rows(settled: Parameters, rows: Rows) -> int:
    """`min_samples_leaf` as a count. The default tree suits it to the table, unless given."""
    n_rows = len(rows)
    if settled.min_samples_leaf is not None:
        return row_count(settled.min_samples_leaf, n_rows)
    if not has_rows_for_folds(settled, n_rows):
        return 1
    if rows.schema.is_regression:
        # A leaf of one row fits its noise exactly, which makes such splits look the best of all.
        return 2 if n_rows < MANY_ROWS else 5
    return max(1, n_rows * len(rows.schema.classes) // MOST_CLASS_WEIGHTS)


def scoring_rules(model: Model, sample: Sample) -> Rules:
    """The rules by which the model's splits were scored, with its `min_samples_leaf`."""
    limit = _leaf_limit(model.algorithm, model.min_samples_leaf, 0.0, sample.weight)
    return Rules(model.criterion, model.categorical_split, model.missing, **limit)


def row_count(size: Any, n_rows: int) -> int:
    """A number of rows that was given as a count or as a share."""
    return min(int(size), MAX_ROWS // 2) if isinstance(size, Integral) else math.ceil(size * n_rows)


def features_tried(max_features: Any, n_features: int) -> int | None:
    """None if it comes to all of them."""
    if max_features is None:
        return None
    if isinstance(max_features, str):
        count = math.sqrt(n_features) if max_features == "sqrt" else math.log2(n_features)
    else:
        count = max_features * (1 if isinstance(max_features, Integral) else n_features)
    return max(1, int(count)) if count < n_features else None


def weighted_for(algorithm: str, sample: Sample) -> Sample:
    """C4.5 reads a weight as a number of rows, so weights with a mean below 1 are scaled up."""
    if algorithm != "c45" or sample.weights is None or (mean := sample.weights.mean()) >= 1:
        return sample
    if sample.weights.min() == sample.weights.max():
        return Sample(sample.rows)
    return Sample(sample.rows, sample.weights / mean)


def has_known_target(table: Table, sample: Sample) -> bool:
    return table.schema.is_regression or bool((table.targets[sample.rows] >= 0).any())


def no_known_class(schema: Schema) -> InputError:
    return InputError(
        f"No row is of a class that the tree knows: {list(schema.classes)!s:.200}. Spell the "
        "target as in training."
    )


def with_class_weights(
    data: tuple[Table, Sample], factors: tuple[float, ...]
) -> tuple[Table, Sample]:
    """Weighs further rows by class, as the training rows were. Some must be of a known class."""
    table, sample = data
    if not has_known_target(table, sample):
        raise no_known_class(table.schema)
    if not factors:
        return data
    weights = np.array([*factors, 1.0])[table.targets[sample.rows]]
    weights *= 1 if sample.weights is None else sample.weights
    if not weights.any():
        raise InputError("Every row is of a class to which class_weight gives no weight.")
    return table, Sample(sample.rows, weights).where(weights > 0)


def design_effect(rows: Rows) -> float:
    """How many times more a split of noise gains under these weights than under equal ones.

    For weights that have nothing to do with the targets, this is Kish's design effect. Where a
    heavy row is a mean of many cases, and so lies closer to the truth, it is near 1.
    """
    if not rows.is_weighted:
        return 1.0
    mean = rows.add_up(_target_sums) / rows.weight
    by_weight, by_square = rows.add_up(partial(_squared_residuals, mean, rows.weight / len(rows)))
    return float(by_square / by_weight) if by_weight > 0 else 1.0


def _target_sums(part: Part) -> NDArray[np.float64]:
    """The weighted sum of the targets, or the weight of each class."""
    weights, n_classes = part.weights, len(part.table.schema.classes)
    if n_classes:
        return np.bincount(part.targets, weights, n_classes).astype(np.float64)
    return np.array([(weights * part.targets).sum()])


def _squared_residuals(mean: NDArray[np.float64], unit: float, part: Part) -> NDArray[np.float64]:
    if part.table.schema.is_regression:
        squares = np.square(part.targets - mean[0])
    else:
        squares = (1 - 2 * mean + np.square(mean).sum())[part.targets]
    weights = part.weights / unit
    return np.array([(weights * squares).sum(), (weights * weights * squares).sum()])


def _default_criterion(settled: Parameters, rows: Rows) -> str:
    """For a rare class, Gini prefers to cut off a few extreme rows, time after time. Entropy finds
    the broad segments, with a third of the leaves and a better ranking.
    """
    if not has_rows_for_folds(settled, len(rows)):
        return "gini"
    commonest = rows.add_up(_target_sums).max()
    return "entropy" if commonest >= DOMINANT_SHARE * rows.weight else "gini"


def _feature_named(key: Any, parameter: str, schema: Schema, candidates: Sequence[str]) -> int:
    name = candidates[find_column(Names(candidates, "the features"), key)]
    if name not in schema.feature_names:
        raise InputError(f"{parameter} names {name!r}, which is left out. Name it in features.")
    return schema.feature_names.index(name)


def _split_first(settled: Parameters, schema: Schema, candidates: Sequence[str]) -> tuple[int, ...]:
    if (given := settled.split_first) is None:
        return ()
    keys = [given] if isinstance(given, str) else list(given)
    if settled.max_depth is not None and len(keys) > settled.max_depth:
        raise InputError(
            f"split_first names {len(keys)} levels, more than max_depth={settled.max_depth}."
        )
    return tuple(_feature_named(key, "split_first", schema, candidates) for key in keys)


def _steps(given: Any, schema: Schema, candidates: Sequence[str]) -> tuple[float, ...]:
    if not given:
        return ()
    steps = [0.0] * len(schema.features)
    for key, step in given.items():
        feature = _feature_named(key, "threshold_step", schema, candidates)
        if schema.features[feature].kind is not Kind.NUMBER:
            name = schema.feature_names[feature]
            raise InputError(f"threshold_step is for columns of numbers, and {name!r} is not one.")
        steps[feature] = float(step)
    return tuple(steps)


def _category_penalty(settled: Parameters, n_rows: int) -> float:
    """Many categories can memorise the rows at the root, where pruning cannot undo it."""
    if settled.category_penalty is not None:
        return float(settled.category_penalty)
    guarded = settled.is_automatic_cart and settled.categorical_split != "one_vs_rest"
    in_folds = cross_validates(settled) and has_rows_for_folds(settled, n_rows)
    return DEFAULT_CATEGORY_PENALTY if guarded and in_folds else 0.0


def _leaf_limit(algorithm: str, least: int, share: float, weight: float) -> dict[str, Any]:
    """C4.5 has one limit, M, which is a weight."""
    if algorithm == "c45":
        return {"c45_min_weight": max(float(least), share * weight)}
    return {"min_samples_leaf": least, "min_weight_fraction_leaf": share}


def _capped(limit: int | None) -> int | None:
    return None if limit is None else min(int(limit), MAX_ROWS)


def _constraints(given: Any, schema: Schema, candidates: Sequence[str]) -> tuple[int, ...] | None:
    if given is None:
        return None
    if isinstance(given, Mapping):
        names = Names(candidates, "the features")
        by_name = {candidates[find_column(names, key)]: sign for key, sign in given.items()}
    elif len(signs := list(given)) == len(candidates):
        by_name = dict(zip(candidates, signs, strict=True))
    else:
        raise InputError(
            f"monotonic_cst has {len(signs)} entries, but there are {len(candidates)} features."
        )
    constraints = tuple(int(by_name.get(name, 0)) for name in schema.feature_names)
    if not any(constraints):
        return None
    if len(schema.classes) > 2:
        raise InputError(
            f"monotonic_cst needs two classes or regression, not {len(schema.classes)} classes."
        )
    for column, sign in zip(schema.features, constraints, strict=True):
        if sign and column.kind is Kind.CATEGORY:
            raise InputError(
                f"monotonic_cst cannot apply to {column.name!r}, whose categories have no order. "
                "Make it an ordered categorical or a number."
            )
    return None if len(schema.classes) == 1 else constraints
