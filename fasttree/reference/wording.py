"""A reference tree as nested dictionaries, with its branches worded as the engine's are."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isclose
from typing import Any

from fasttree.model.schema import Column, Label, Schema
from fasttree.reference.greedy import TIE
from fasttree.reference.tree import Node, Row, Split, partition
from fasttree.use.wording import label_text, threshold_text

FEW_CATEGORIES = 12  # Up to this many are named, even if it would be shorter to name the rest.
FLOAT32_PRECISION = 2.0**-23

Codes = frozenset[int]


def answer_of(value: list[float], schema: Schema) -> Label:
    """The estimate, or the heaviest class."""
    if schema.is_regression:
        return value[0]
    return next(schema.classes[k] for k in schema.tie_order if value[k] >= max(value) * (1 - TIE))


@dataclass(frozen=True)
class Wording:
    schema: Schema
    algorithm: str
    training_rows: list[Row]

    def subtree(self, node: Node, rows: list[Row], arriving: Mapping[int, Codes]) -> Any:
        """`arriving` has the categories that the tests above let through, by column."""
        split, answer = node.split, answer_of(node.value, self.schema)
        if split is None:
            return answer
        column = self.schema.features[split.column]
        possible = arriving.get(split.column, frozenset(range(len(column.categories))))
        names, branches = self.branch_names(split, rows, possible), {}
        for b, part in enumerate(partition(rows, split)):
            narrowed = {split.column: split.categories[b] & possible} if split.categories else {}
            below = {**arriving, **narrowed}
            branches[names[b]] = self.subtree(node.children[b], part, below) if part else answer
        return {column.name: branches}

    def branch_names(self, split: Split, rows: list[Row], possible: Codes) -> list[Any]:
        column, values = self.schema.features[split.column], known_values(rows, split.column)
        if split.threshold == inf:
            return ["is not missing", "is missing"]
        if split.categories is None:
            threshold = self.threshold(split, values)
            names = [f"<= {threshold}", f"> {threshold}"]
        elif self.algorithm == "cart":
            seen = frozenset(map(int, values))
            names = [subset(column, side & possible, possible, seen) for side in split.categories]
        else:
            return list(column.categories)
        had_missing = len(values) < len(rows)
        if had_missing and split.missing is not None and not names[split.missing].startswith("is"):
            names[split.missing] += " or missing"
        return names

    def threshold(self, split: Split, values: list[float]) -> str:
        """The threshold, rounded only so far that it still parts the node's values as it did."""
        threshold = split.threshold
        assert threshold is not None
        above = min(value for value in values if value > threshold)
        if self.algorithm == "c45":  # It cuts at a value from anywhere in the table.
            values = known_values(self.training_rows, split.column)
        below = max(value for value in values if value <= threshold) + 0.0
        if self.algorithm == "c45" and isclose(threshold, below, rel_tol=FLOAT32_PRECISION):
            threshold = below
        return threshold_text(self.schema.features[split.column], threshold + 0.0, below, above)


def known_values(rows: list[Row], column: int) -> list[float]:
    return [row.x[column] for row in rows if row.x[column] is not None]


def subset(column: Column, chosen: Codes, possible: Codes, seen: Codes) -> str:
    """Names the categories that the node had in this branch or, if they are many, the rest."""
    named, rest = chosen & seen, possible - chosen
    if not named:
        return "is missing or others" if chosen else "is missing"
    if not rest and len(chosen) > 1:
        return "is not missing"
    negated = len(named) > max(FEW_CATEGORIES, len(rest)) and rest <= seen
    codes = sorted(rest if negated else named)
    labels = ", ".join(label_text(column.categories[code], in_set=True) for code in codes)
    if negated:
        return f"not in {{{labels}}}"
    return f"in {{{labels}}}" + (" or others" if named != chosen else "")
