"""The user's `positive`, `costs` and `cutoff`, in terms of a schema's class indices."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder
from fasttree.errors import InputError
from fasttree.limits import MAX_CLASSES_WITH_COSTS, MAX_COST
from fasttree.model.schema import Schema


def decision_fields(
    schema: Schema, positive: Any, costs: Mapping[Any, float] | None, cutoff: float | None
) -> dict[str, Any]:
    """The fields of `Model` that say how probabilities become a class."""
    if cutoff is not None and positive is None and len(schema.classes) != 2:
        raise InputError(
            f"cutoff is a probability of one class. Say which of {list(schema.classes)!s:.200} "
            "with positive."
        )
    return {
        "positive": None if positive is None else class_index(schema, positive, "positive"),
        "error_costs": None if costs is None else cost_matrix(schema, costs),
        "cutoff": None if cutoff is None else float(cutoff),
    }


def class_index(schema: Schema, label: Any, parameter: str) -> int:
    index = Coder(schema.target).code(label)
    if index < 0:
        raise InputError(
            f"{parameter} names {label!r:.60}, which is not a class. The classes are "
            f"{list(schema.classes)!s:.200}."
        )
    return index


def cost_matrix(schema: Schema, costs: Mapping[Any, float]) -> NDArray[np.float64]:
    """A row for each actual class and a column for each predicted one. Pairs override classes."""
    n_classes = len(schema.classes)
    if n_classes > MAX_CLASSES_WITH_COSTS:
        raise InputError(
            f"costs works with up to {MAX_CLASSES_WITH_COSTS:,} classes, not {n_classes:,}."
        )
    matrix = 1 - np.eye(n_classes)
    for key in sorted(costs, key=lambda key: isinstance(key, tuple)):
        if not isinstance(key, tuple):
            actual = class_index(schema, key, "costs")
            matrix[actual, np.arange(n_classes) != actual] = costs[key]
        elif len(key) == 2:
            matrix[tuple(class_index(schema, label, "costs") for label in key)] = costs[key]
        else:
            raise InputError(f"costs has the key {key!r:.60}. Give a class or (actual, predicted).")
    if matrix.max() > MAX_COST:
        raise InputError(f"A cost is above {MAX_COST:g}. Rescale the costs.")
    return matrix
