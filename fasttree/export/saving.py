"""A model as JSON. docs/model-format.md specifies the format, and loading.py reads it."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.export.schema_json import schema_to_json
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes, Test

FORMAT = "fasttree"
VERSION = 2

# The arrays of `Nodes` that are saved for the splits alone, and for the threshold tests alone.
SPLIT_ARRAYS = (
    "feature",
    "n_children",
    "missing_branch",
    "other_branch",
    "saw_missing",
    "n_listed",
    "n_seen_other",
)
THRESHOLD_ARRAYS = ("threshold", "below", "above")


def to_json(model: Model) -> bytes:
    """UTF-8, with one line for each entry of the first two levels."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "training": {
            "algorithm": model.algorithm,
            "criterion": model.criterion,
            "categorical_split": model.categorical_split,
            "missing": model.missing,
            "min_samples_leaf": model.min_samples_leaf,
            "class_factors": model.class_factors,
            "smoothing": model.smoothing,
            "caps_outliers": model.caps_outliers,
            "monotonic_cst": model.monotonic_cst,
            "threshold_steps": model.threshold_steps,
        },
        "decision": {
            "positive": model.positive if model.cutoff is None else model.decision.positive,
            "costs": None if model.error_costs is None else model.error_costs.tolist(),
            "cutoff": model.cutoff,
        },
        "schema": schema_to_json(model.schema),
        "residual_quantiles": model.residual_quantiles,
        "pruning": dict(model.pruning),
        "nodes": _nodes(model.nodes),
    }
    text = _lines({key: _section(value) for key, value in document.items()}, "")
    return f"{text}\n".encode(errors="backslashreplace")  # A lone surrogate gets JSON's escape.


def _section(value: Any) -> str:
    if isinstance(value, dict) and value:
        return _lines({key: _compact(item) for key, item in value.items()}, "  ")
    return _compact(value)


def _lines(entries: dict[str, str], indent: str) -> str:
    body = ",\n".join(f"{indent}  {_compact(key)}: {text}" for key, text in entries.items())
    return f"{{\n{body}\n{indent}}}"


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _nodes(nodes: Nodes) -> dict[str, Any]:
    splits, thresholds = nodes.test != Test.LEAF, nodes.test == Test.THRESHOLD
    saved = {}
    for name, array in nodes.arrays().items():
        name = name.removeprefix("stored_")
        if array.ndim == 2:
            saved[name] = [_numbers(column) for column in array.T]
        elif name in SPLIT_ARRAYS or name in THRESHOLD_ARRAYS:
            saved[name] = _numbers(array[splits if name in SPLIT_ARRAYS else thresholds])
        else:
            saved[name] = _numbers(array)
    return saved


def _numbers(array: NDArray[Any]) -> list[Any]:
    """JSON has no infinity, so that is text. Whole numbers are shorter and quicker without .0."""
    if array.dtype.kind != "f" or ((np.abs(array) < 2**53) & (array == np.trunc(array))).all():
        return array.astype(np.int64).tolist()
    numbers = (array + 0.0).tolist()  # Adding 0 turns -0 into 0.
    for position in np.isinf(array).nonzero()[0].tolist():
        numbers[position] = str(numbers[position])
    return numbers
