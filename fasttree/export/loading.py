"""A model from JSON. The kernels trust a `Model`, so everything they rely on is checked here."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.export.saving import FORMAT, SPLIT_ARRAYS, THRESHOLD_ARRAYS, VERSION
from fasttree.limits import LARGEST_WEIGHT_RANGE, MAX_CLASSES, MAX_ROWS, MAX_TARGET
from fasttree.model.fitted import Model
from fasttree.model.nodes import AT_LEAF, EMPTY, SPREAD, Nodes, Test
from fasttree.model.schema import CODED_KINDS, Column, Kind, Schema
from fasttree.model.spelling import Spelling
from fasttree.parameters import Parameters
from fasttree.prune.record import check_record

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
        _require(type(version) is int and version == VERSION, "its format version is unknown")
        return _model(document)
    except InputError as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{source} is damaged: {reason}. Save or train it again.") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _require(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise InputError(fault)


def _entry(section: Any, key: str, kind: Any, item_kinds: tuple[type, ...] = ()) -> Any:
    value: Any = section.get(key) if isinstance(section, dict) else None
    if type(value) is not kind or (item_kinds and not set(map(type, value)) <= set(item_kinds)):
        raise InputError(f"{key!r} is absent or of the wrong type")
    return value


def _model(document: dict[str, Any]) -> Model:
    schema = _schema(_entry(document, "schema", dict))
    training = _entry(document, "training", dict)
    names = ("algorithm", "criterion", "categorical_split", "missing")
    chosen = {name: _entry(training, name, str) for name in names}
    chosen["min_samples_leaf"] = _entry(training, "min_samples_leaf", int)
    settled = Parameters(**chosen).settled(schema.is_regression)
    _require(settled.criterion == chosen["criterion"], "the criterion is unknown")
    _require(chosen["min_samples_leaf"] <= MAX_ROWS // 2, "min_samples_leaf is out of range")
    factors = _array(training, "class_factors", np.float64, None, 0, MAX_WEIGHT)
    _require(len(factors) in (0, len(schema.classes)), "'class_factors' has the wrong length")
    nodes = _nodes(_entry(document, "nodes", dict), schema)
    pruning = _entry(document, "pruning", dict)
    check_record(pruning)
    return Model(schema, nodes, pruning=pruning, class_factors=tuple(factors.tolist()), **chosen)


def _schema(saved: dict[str, Any]) -> Schema:
    features = tuple(map(_column, _entry(saved, "features", list)))
    target = _column(_entry(saved, "target", dict))
    names = {column.name for column in features}
    _require(0 < len(features) == len(names), "there is no feature, or two have the same name")
    _require(target.kind in (Kind.NUMBER, Kind.CATEGORY), "the target is of an unknown kind")
    n_classes = len(target.categories)
    _require(target.kind is Kind.NUMBER or 0 < n_classes <= MAX_CLASSES, "there are no classes")
    tie_order = _entry(saved, "tie_order", list, (int,))
    _require(sorted(tie_order) == [*range(n_classes)], "'tie_order' does not list each class once")
    offered = _entry(saved, "offered", list, (str,))
    _require(not offered or names <= set(offered), "'offered' lacks a feature")
    spelt = _entry(saved, "spelling", dict)
    spelling = Spelling(*map(spelt.get, ("decimal", "date_order", "missing_values")))
    named = _entry(saved, "named", bool)
    return Schema(features, target, tuple(tie_order), tuple(offered), named, spelling)


def _column(saved: Any) -> Column:
    name, kind = _entry(saved, "name", str), _entry(saved, "kind", str)
    if kind not in Kind.__members__.values():
        raise InputError(f"column {name!r} is of an unknown kind")
    if kind in CODED_KINDS:
        labels = _entry(saved, "categories", list, (str, bool, int, float))
        distinct = set(labels) - {math.inf, -math.inf}
        _require(len(distinct) == len(labels), f"column {name!r} repeats a category")
        return Column(name, Kind(kind), tuple(labels))
    zoned = kind == Kind.DATETIME and "timezone" in saved
    return Column(name, Kind(kind), timezone=_entry(saved, "timezone", str) if zoned else None)


def _array(
    saved: Any, key: str, dtype: Any, length: int | None, low: float, high: float
) -> NDArray[Any]:
    """A list of numbers from `low` to `high`."""
    numbers = _entry(saved, key, list)
    _require(length in (None, len(numbers)), f"{key!r} has the wrong length")
    kinds = set(map(type, numbers))
    if str in kinds:
        kinds = {float if number in ("inf", "-inf") else type(number) for number in numbers}
    _require(kinds <= ({int, float} if dtype is np.float64 else {int}), f"{key!r} has a wrong type")
    try:
        array = np.array(numbers, np.float64 if dtype is np.float64 else np.int64)
    except OverflowError:
        raise InputError(f"{key!r} is out of range") from None
    _require((low <= array) & (array <= high), f"{key!r} is out of range")
    return array.astype(dtype, copy=False)


def _matrix(saved: Any, key: str, shape: tuple[int, int], low: float, high: float) -> NDArray[Any]:
    """Saved column by column."""
    columns = _entry(saved, key, list)
    _require(len(columns) == shape[1], f"{key!r} has the wrong length")
    arrays = [_array({key: column}, key, np.float64, shape[0], low, high) for column in columns]
    return np.column_stack(arrays)


def _nodes(saved: dict[str, Any], schema: Schema) -> Nodes:
    test = _array(saved, "test", np.uint8, None, Test.LEAF, Test.MULTIWAY)
    n = len(test)
    _require(n > 0, "there are no nodes")
    layout = {
        "feature": (np.int32, 0, len(schema.features) - 1),
        "n_children": (np.int32, 1, n),
        "missing_branch": (np.int32, SPREAD, n),
        "other_branch": (np.int32, EMPTY, n),
        "saw_missing": (np.bool_, 0, 1),
        "n_listed": (np.int32, 0, MAX_ROWS),
        **dict.fromkeys(THRESHOLD_ARRAYS, (np.float64, -math.inf, math.inf)),
    }
    arrays: dict[str, Any] = {}
    for name, (dtype, low, high) in layout.items():
        holders = test != Test.LEAF if name in SPLIT_ARRAYS else test == Test.THRESHOLD
        arrays[name] = np.full(n, AT_LEAF[name], dtype)
        arrays[name][holders] = _array(saved, name, dtype, int(holders.sum()), low, high)
    n_listed = int(arrays["n_listed"].sum(dtype=np.int64))
    arrays["listed"] = _array(saved, "listed", np.int32, n_listed, 0, MAX_ROWS)
    arrays["n_rows"] = _array(saved, "n_rows", np.int64, n, 1, MAX_ROWS)
    arrays["weight"] = _array(saved, "weight", np.float64, n, math.ulp(0), MAX_WEIGHT)
    if schema.is_regression:
        arrays["estimate"] = _array(
            saved, "estimate", np.float64, n, -2 * MAX_TARGET, 2 * MAX_TARGET
        )
        arrays["loss"] = _array(saved, "loss", np.float64, n, 0, 4 * MAX_WEIGHT * MAX_TARGET**2)
    else:
        shape = (n, len(schema.classes))
        arrays["class_weights"] = _matrix(saved, "class_weights", shape, 0, MAX_WEIGHT)
    if "bounds" in saved:
        _require(len(schema.classes) in (0, 2), "'bounds' needs regression or two classes")
        arrays["bounds"] = _matrix(saved, "bounds", (n, 2), -math.inf, math.inf)
    nodes = Nodes(test=test, **arrays)
    _check_shape(nodes)
    _check_tests(nodes, schema)
    _check_totals(nodes)
    return nodes


def _check_shape(nodes: Nodes) -> None:
    """Every node but the root has one parent, which comes before it. So there is no cycle."""
    n = len(nodes)
    _require(nodes.n_children.sum(dtype=np.int64) == n - 1, "the nodes do not form a tree")
    _require(nodes.parent < np.arange(n), "the nodes do not form a tree")


def _check_tests(nodes: Nodes, schema: Schema) -> None:
    sizes = np.array([len(column.categories) for column in schema.features])[nodes.feature]
    unordered = np.array([column.kind is Kind.CATEGORY for column in schema.features])
    ordered = np.array([column.kind is Kind.ORDERED for column in schema.features])
    cut, subset, multiway = (nodes.test == t for t in (Test.THRESHOLD, Test.SUBSET, Test.MULTIWAY))
    children, other, n_listed = nodes.n_children, nodes.other_branch, nodes.n_listed

    by_category = unordered[nodes.feature]
    _require(~by_category[cut], "a threshold tests a column that has no order")
    _require(by_category[subset | multiway], "categories are tested in a column that has none")
    _require(children[cut | subset] == 2, "a binary split lacks two branches")
    _require(nodes.missing_branch < np.maximum(children, 1), "'missing_branch' is out of range")
    _require((n_listed[cut] == 0) & (other[cut] < 2), "a threshold test lists categories")
    _require((other[subset] == 0) | (other[subset] == 1), "'other_branch' is out of range")
    _require((other[multiway] == EMPTY), "'other_branch' is out of range")
    _require(n_listed[multiway] == children[multiway], "a multiway split lacks a branch")

    owner = np.repeat(np.arange(len(nodes)), n_listed)
    _require(nodes.listed < sizes[owner], "a listed category is out of range")
    _require((np.diff(nodes.listed) > 0) | (np.diff(owner) > 0), "'listed' is not ascending")

    threshold, below, above = nodes.threshold[cut], nodes.below[cut], nodes.above[cut]
    between = (below <= threshold) & ((threshold < above) | (threshold == math.inf))
    _require(between, "a threshold lies outside 'below' and 'above'")
    ranked = ordered[nodes.feature][cut] & (threshold < math.inf)
    inside = (threshold >= 0) & (threshold < sizes[cut] - 1)
    _require(inside[ranked], "a threshold lies outside its ordered categories")


def _check_totals(nodes: Nodes) -> None:
    if nodes.class_weights is not None:
        totals = nodes.class_weights.sum(axis=1)
        _require(np.abs(totals - nodes.weight) <= 1e-6 * totals, "class weights do not add up")
    splits = nodes.n_children > 0
    beneath = np.bincount(nodes.parent[1:], nodes.weight[1:], len(nodes))[splits]
    _require(np.abs(beneath - nodes.weight[splits]) <= 1e-6 * beneath, "weights do not add up")
    if nodes.bounds is not None:
        low, high = nodes.bounds.T
        most = 2 * MAX_TARGET if nodes.class_weights is None else 1
        least = -most if nodes.class_weights is None else 0
        _require((low <= high) & (low <= most) & (high >= least), "'bounds' is out of range")
