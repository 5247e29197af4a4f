"""A model from JSON. The kernels trust a `Model`, so everything they rely on is checked here."""

import json
import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.export.json_fields import entry, number_list, number_matrix, one_number, require
from fasttree.export.saving import FORMAT, SPLIT_ARRAYS, THRESHOLD_ARRAYS, VERSION
from fasttree.export.schema_json import schema_from_json
from fasttree.limits import LARGEST_WEIGHT_RANGE, MAX_ROWS, MAX_TARGET
from fasttree.model.fitted import RESIDUAL_LEVELS, Model
from fasttree.model.nodes import AT_LEAF, EMPTY, FRACTIONAL, RAGGED, Nodes, Test
from fasttree.model.schema import Kind, Schema
from fasttree.parameters import Parameters
from fasttree.prune.record import checked_record

MAX_WEIGHT = MAX_ROWS * LARGEST_WEIGHT_RANGE[1]


def from_json(saved: bytes, source: str) -> Model:
    """`source` names the file in messages."""
    try:
        document = json.loads(saved, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not a fasttree model, or is cut short: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a fasttree model. Use a file that training saved.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{source} has format version {version}, which is newer than the {VERSION} that this "
            "fasttree reads. Upgrade fasttree."
        )
    try:
        require(type(version) is int and version >= 1, "its format version is unknown")
        return _model(_from_version_1(document) if version == 1 else document)
    except InputError as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{source} is damaged: {reason}. Save or train it again.") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 answered with the plain shares or means, and chose the most probable class."""
    training = entry(document, "training", dict) | {"smoothing": 0, "caps_outliers": False}
    training |= {"monotonic_cst": [], "threshold_steps": []}
    pruning = entry(document, "pruning", dict)
    if "table" in pruning and "class_weights" in entry(document, "nodes", dict):
        pruning = pruning | {"loss": "balanced_error"}
    added = {"training": training, "pruning": pruning, "decision": {}, "residual_quantiles": []}
    return document | added


def _model(document: dict[str, Any]) -> Model:
    schema = schema_from_json(entry(document, "schema", dict))
    training = entry(document, "training", dict)
    names = ("algorithm", "criterion", "categorical_split", "missing")
    chosen = {name: entry(training, name, str) for name in names}
    chosen["min_samples_leaf"] = entry(training, "min_samples_leaf", int)
    settled = Parameters(**chosen).settled(schema.is_regression)
    require(settled.criterion == chosen["criterion"], "the criterion is unknown")
    require(chosen["min_samples_leaf"] <= MAX_ROWS // 2, "min_samples_leaf is out of range")
    factors = number_list(training, "class_factors", np.float64, None, 0, MAX_WEIGHT)
    require(len(factors) in (0, len(schema.classes)), "'class_factors' has the wrong length")
    nodes = _nodes(entry(document, "nodes", dict), schema)
    signs = _by_feature(training, "monotonic_cst", np.int64, schema, -1, 1)
    unordered = [column.kind is Kind.CATEGORY for column in schema.features]
    require(not np.dot(np.abs(signs), unordered[: len(signs)]), "categories are constrained")
    return Model(
        schema,
        nodes,
        pruning=checked_record(entry(document, "pruning", dict)),
        residual_quantiles=_residual_quantiles(document, schema),
        class_factors=tuple(factors.tolist()),
        smoothing=one_number(training, "smoothing", 0, sys.float_info.max),
        caps_outliers=entry(training, "caps_outliers", bool) and schema.is_regression,
        monotonic_cst=signs or _directions_in(nodes, len(schema.features)),
        threshold_steps=_by_feature(training, "threshold_steps", np.float64, schema, 0, 1e100),
        **_decision(entry(document, "decision", dict), len(schema.classes)),
        **chosen,
    )


def _directions_in(nodes: Nodes, n_features: int) -> tuple[int, ...]:
    """Version 1 kept the bounds of monotonic constraints, but not which way each feature goes."""
    if nodes.bounds is None:
        return ()
    cuts = np.flatnonzero(nodes.test == Test.THRESHOLD)
    first, second = (nodes.bounds[nodes.first_child[cuts] + branch] for branch in (0, 1))
    signs = (second > first).any(axis=1).astype(int) - (second < first).any(axis=1)
    return tuple(np.sign(np.bincount(nodes.feature[cuts], signs, n_features)).astype(int).tolist())


def _by_feature(
    training: dict[str, Any], key: str, dtype: Any, schema: Schema, low: float, high: float
) -> tuple[Any, ...]:
    numbers = number_list(training, key, dtype, None, low, high)
    require(len(numbers) in (0, len(schema.features)), f"{key!r} has the wrong length")
    return tuple(numbers.tolist())


def _residual_quantiles(document: dict[str, Any], schema: Schema) -> tuple[float, ...]:
    quantiles = number_list(document, "residual_quantiles", np.float64, None, -1e9, 1e9)
    lengths = (0, len(RESIDUAL_LEVELS)) if schema.is_regression else (0,)
    require(len(quantiles) in lengths, "'residual_quantiles' has the wrong length")
    require(np.diff(quantiles) >= 0, "'residual_quantiles' is not ascending")
    return tuple(quantiles.tolist())


def _decision(saved: dict[str, Any], n_classes: int) -> dict[str, Any]:
    """The fields of `Model` that say how probabilities become a class."""
    found: dict[str, Any] = {}
    if saved.get("positive") is not None:
        found["positive"] = entry(saved, "positive", int)
        require(0 <= found["positive"] < n_classes, "'positive' is not a class")
    if saved.get("costs") is not None:
        require(n_classes > 0, "a regression tree has 'costs'")
        found["error_costs"] = number_matrix(saved, "costs", (n_classes,) * 2, 0, MAX_TARGET).T
    if saved.get("cutoff") is not None:
        require("positive" in found, "'cutoff' needs a positive class")
        found["cutoff"] = one_number(saved, "cutoff", 0, 1)
    return found


def _nodes(saved: dict[str, Any], schema: Schema) -> Nodes:
    test = number_list(saved, "test", np.uint8, None, Test.LEAF, Test.MULTIWAY)
    n = len(test)
    require(n > 0, "there are no nodes")
    layout = {
        "feature": (np.int32, 0, len(schema.features) - 1),
        "n_children": (np.int32, 1, n),
        "missing_branch": (np.int32, FRACTIONAL, n),
        "other_branch": (np.int32, EMPTY, n),
        "saw_missing": (np.bool_, 0, 1),
        "n_listed": (np.int32, 0, MAX_ROWS),
        **dict.fromkeys(THRESHOLD_ARRAYS, (np.float64, -math.inf, math.inf)),
    }
    if "seen_other" in saved:
        layout["n_seen_other"] = layout["n_listed"]
    arrays: dict[str, Any] = {}
    for name, (dtype, low, high) in layout.items():
        holders = test != Test.LEAF if name in SPLIT_ARRAYS else test == Test.THRESHOLD
        arrays[name] = np.full(n, AT_LEAF.get(name, 0), dtype)
        arrays[name][holders] = number_list(saved, name, dtype, int(holders.sum()), low, high)
    for name, counts in RAGGED.items():
        if counts in arrays:
            length = int(arrays[counts].sum(dtype=np.int64))
            arrays[name] = number_list(saved, name, np.int32, length, 0, MAX_ROWS)
    arrays["n_rows"] = number_list(saved, "n_rows", np.int64, n, 0, MAX_ROWS)
    arrays["weight"] = number_list(saved, "weight", np.float64, n, math.ulp(0), MAX_WEIGHT)
    if schema.is_regression:
        arrays["estimate"] = number_list(
            saved, "estimate", np.float64, n, -2 * MAX_TARGET, 2 * MAX_TARGET
        )
        arrays["loss"] = number_list(
            saved, "loss", np.float64, n, 0, 4 * MAX_WEIGHT * MAX_TARGET**2
        )
    else:
        shape = (n, len(schema.classes))
        arrays["class_weights"] = number_matrix(saved, "class_weights", shape, 0, MAX_WEIGHT)
    if "forced" in saved:
        arrays["forced"] = number_list(saved, "forced", np.bool_, n, 0, 1)
    if "value" in saved:
        arrays["stored_value"] = _values(saved, n, schema)
    if "bounds" in saved:
        require(len(schema.classes) in (0, 2), "'bounds' needs regression or two classes")
        arrays["bounds"] = number_matrix(saved, "bounds", (n, 2), -math.inf, math.inf)
    nodes = Nodes(test=test, **arrays)
    _check_shape(nodes)
    _check_tests(nodes, schema)
    _check_totals(nodes)
    return nodes


def _values(saved: dict[str, Any], n_nodes: int, schema: Schema) -> NDArray[np.float64]:
    if schema.is_regression:
        return number_list(saved, "value", np.float64, n_nodes, -2 * MAX_TARGET, 2 * MAX_TARGET)
    values = number_matrix(saved, "value", (n_nodes, len(schema.classes)), 0, 1)
    require(np.abs(values.sum(axis=1) - 1) <= 1e-6, "probabilities do not add up")
    return values


def _check_shape(nodes: Nodes) -> None:
    """Every node but the root has one parent, which comes before it. So there is no cycle."""
    n = len(nodes)
    require(nodes.n_children.sum(dtype=np.int64) == n - 1, "the nodes do not form a tree")
    require(nodes.parent < np.arange(n), "the nodes do not form a tree")


def _check_tests(nodes: Nodes, schema: Schema) -> None:
    sizes = np.array([len(column.categories) for column in schema.features])[nodes.feature]
    unordered = np.array([column.kind is Kind.CATEGORY for column in schema.features])
    ordered = np.array([column.kind is Kind.ORDERED for column in schema.features])
    cut, subset, multiway = (nodes.test == t for t in (Test.THRESHOLD, Test.SUBSET, Test.MULTIWAY))
    children, other, n_listed = nodes.n_children, nodes.other_branch, nodes.n_listed

    by_category = unordered[nodes.feature]
    require(~by_category[cut], "a threshold tests a column that has no order")
    require(by_category[subset | multiway], "categories are tested in a column that has none")
    require(children[cut | subset] == 2, "a binary split lacks two branches")
    require(nodes.missing_branch < np.maximum(children, 1), "'missing_branch' is out of range")
    require((n_listed[cut] == 0) & (other[cut] < 2), "a threshold test lists categories")
    require((other[subset] == 0) | (other[subset] == 1), "'other_branch' is out of range")
    require((other[multiway] == EMPTY), "'other_branch' is out of range")
    require(n_listed[multiway] == children[multiway], "a multiway split lacks a branch")

    arrays = nodes.arrays()
    for name in sorted(RAGGED.keys() & arrays.keys()):
        codes, owner = arrays[name], np.repeat(np.arange(len(nodes)), arrays[RAGGED[name]])
        require(codes < sizes[owner], "a listed category is out of range")
        require((np.diff(codes) > 0) | (np.diff(owner) > 0), f"{name!r} is not ascending")

    threshold, below, above = nodes.threshold[cut], nodes.below[cut], nodes.above[cut]
    between = (below <= threshold) & ((threshold < above) | (threshold == math.inf))
    require(between, "a threshold lies outside 'below' and 'above'")
    ranked = ordered[nodes.feature][cut] & (threshold < math.inf)
    inside = (threshold >= 0) & (threshold < sizes[cut] - 1)
    require(inside[ranked], "a threshold lies outside its ordered categories")


def _check_totals(nodes: Nodes) -> None:
    if nodes.class_weights is not None:
        totals = nodes.class_weights.sum(axis=1)
        require(np.abs(totals - nodes.weight) <= 1e-6 * totals, "class weights do not add up")
    require(nodes.n_rows[0] > 0, "the root has no rows")
    splits = nodes.n_children > 0
    beneath = np.bincount(nodes.parent[1:], nodes.weight[1:], len(nodes))[splits]
    require(np.abs(beneath - nodes.weight[splits]) <= 1e-6 * beneath, "weights do not add up")
    if nodes.bounds is not None:
        low, high = nodes.bounds.T
        most = 2 * MAX_TARGET if nodes.class_weights is None else 1
        least = -most if nodes.class_weights is None else 0
        require((low <= high) & (low <= most) & (high >= least), "'bounds' is out of range")
