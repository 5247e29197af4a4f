"""From the user's parameters to the rules and weights that the engine works with."""

import math
from collections.abc import Mapping, Sequence
from functools import singledispatch
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.encode.frames import find_column
from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.grow.rules import Rules
from fasttree.limits import MAX_ROWS
from fasttree.model.fitted import Model
from fasttree.model.schema import Kind, Schema
from fasttree.parameters import Parameters
from fasttree.read.names import Names


def growth_rules(
    settled: Parameters, schema: Schema, sample: Sample, candidates: Sequence[str], penalty: float
) -> Rules:
    """`candidates` are the features before any was left out, which `monotonic_cst` lists."""
    assert settled.criterion and settled.categorical_split and settled.missing  # noqa: PT018
    n_rows, share = len(sample), float(settled.min_weight_fraction_leaf)
    return Rules(
        criterion=settled.criterion,
        categorical_split=settled.categorical_split,
        missing=settled.missing,
        max_depth=_capped(settled.max_depth),
        max_leaf_nodes=_capped(settled.max_leaf_nodes),
        max_features=features_tried(settled.max_features, len(schema.features)),
        min_samples_split=max(2, row_count(settled.min_samples_split, n_rows)),
        min_impurity_decrease=float(settled.min_impurity_decrease),
        monotonic_cst=_constraints(settled.monotonic_cst, schema, candidates),
        category_penalty=penalty,
        design_effect=design_effect(sample) if penalty else 1.0,
        seed=settled.seed,
        **_leaf_limit(
            settled.algorithm, row_count(settled.min_samples_leaf, n_rows), share, sample
        ),
    )


def scoring_rules(model: Model, sample: Sample) -> Rules:
    """The rules by which the model's splits were scored, with its `min_samples_leaf`."""
    limit = _leaf_limit(model.algorithm, model.min_samples_leaf, 0.0, sample)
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


@singledispatch
def design_effect(sample: Any) -> float:
    """The mean squared weight over the squared mean. A cluster registers its own samples."""
    if sample.weights is None:
        return 1.0
    return float(np.mean(np.square(sample.weights / sample.weights.mean())))


def _leaf_limit(algorithm: str, least: int, share: float, sample: Sample) -> dict[str, Any]:
    """C4.5 has one limit, M, which is a weight."""
    if algorithm == "c45":
        return {"c45_min_weight": max(float(least), share * sample.weight)}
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
