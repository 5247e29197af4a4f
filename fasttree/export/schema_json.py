"""The `schema` section of a saved model, in both directions."""

import math
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.json_fields import entry, number_list, require
from fasttree.limits import MAX_CLASSES
from fasttree.model.schema import CODED_KINDS, Column, Kind, Schema
from fasttree.model.spelling import Spelling

CELL_FACTS = ("missing_shares", "whole_features", "flag_features")  # saved unless empty


def schema_to_json(schema: Schema) -> dict[str, Any]:
    saved = {
        "features": [_column_to_json(column) for column in schema.features],
        "target": _column_to_json(schema.target),
        "tie_order": schema.tie_order,
        "offered": schema.offered,
        "named": schema.named,
        "spelling": _spelling_to_json(schema.spelling),
    }
    saved |= {name: getattr(schema, name) for name in CELL_FACTS if getattr(schema, name)}
    return saved if schema.exposure is None else saved | {"exposure": schema.exposure}


def _spelling_to_json(spelling: Spelling) -> dict[str, Any]:
    """Without the optional keys that say nothing."""
    blank = {"encoding": None, "units": None, "headerless_columns": ()}
    return {
        key: value for key, value in asdict(spelling).items() if (key, value) not in blank.items()
    }


def _column_to_json(column: Column) -> dict[str, Any]:
    saved: dict[str, Any] = {"name": column.name, "kind": column.kind.value}
    if column.kind in CODED_KINDS:
        saved["categories"] = column.categories
    if column.aliases:
        saved["aliases"] = dict(column.aliases)
    if column.timezone is not None:
        saved["timezone"] = column.timezone
    return saved


def schema_from_json(saved: dict[str, Any]) -> Schema:
    features = tuple(map(_column_from_json, entry(saved, "features", list)))
    target = _column_from_json(entry(saved, "target", dict))
    names = {column.name for column in features}
    require(0 < len(features) == len(names), "there is no feature, or two have the same name")
    require(target.kind in (Kind.NUMBER, Kind.CATEGORY), "the target is of an unknown kind")
    n_classes = len(target.categories)
    require(target.kind is Kind.NUMBER or 0 < n_classes <= MAX_CLASSES, "there are no classes")
    tie_order = entry(saved, "tie_order", list, (int,))
    require(sorted(tie_order) == [*range(n_classes)], "'tie_order' does not list each class once")
    offered = entry(saved, "offered", list, (str,))
    require(not offered or names <= set(offered), "'offered' lacks a feature")
    spelt = {"units": None} | entry(saved, "spelling", dict)  # Format 1 did not record units.
    spelling = Spelling(**{f.name: spelt.get(f.name, f.default) for f in fields(Spelling)})
    named = entry(saved, "named", bool)
    shares = []
    if "missing_shares" in saved:
        shares = number_list(saved, "missing_shares", np.float64, len(features), 0, 1).tolist()
    exposure = entry(saved, "exposure", str) if "exposure" in saved else None
    require(exposure is None or target.kind is Kind.NUMBER, "only counts have an 'exposure'")
    whole, flags = (_number_features(saved, name, features) for name in CELL_FACTS[1:])
    layout = tuple(offered), named, spelling
    return Schema(
        features, target, tuple(tie_order), *layout, tuple(shares), whole, flags, exposure
    )


def _number_features(
    saved: dict[str, Any], name: str, features: tuple[Column, ...]
) -> tuple[int, ...]:
    listed = entry(saved, name, list, (int,)) if name in saved else []
    numeric = all(0 <= j < len(features) and features[j].kind is Kind.NUMBER for j in listed)
    require(numeric, f"{name!r} lists something that is no feature of numbers")
    return tuple(listed)


def _column_from_json(saved: Any) -> Column:
    name, kind = entry(saved, "name", str), entry(saved, "kind", str)
    if kind not in Kind.__members__.values():
        raise InputError(f"column {name!r} is of an unknown kind")
    if kind in CODED_KINDS:
        labels = entry(saved, "categories", list, (str, bool, int, float))
        distinct = set(labels) - {math.inf, -math.inf}
        require(len(distinct) == len(labels), f"column {name!r} repeats a category")
        aliases = entry(saved, "aliases", dict) if "aliases" in saved else {}
        fitting = all(type(code) is int and 0 <= code < len(labels) for code in aliases.values())
        require(fitting and distinct.isdisjoint(aliases), f"column {name!r} has a wrong alias")
        return Column(name, Kind(kind), tuple(labels), aliases=tuple(aliases.items()))
    zoned = kind == Kind.DATETIME and "timezone" in saved
    return Column(name, Kind(kind), timezone=entry(saved, "timezone", str) if zoned else None)
