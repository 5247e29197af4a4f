"""Rows, splits and nodes, and how a row goes down a tree."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Row(NamedTuple):
    x: list[Any]  # numbers and category codes; None where missing
    y: Any  # a class index, or the number to predict
    weight: float


Parts = list[list[Row]]  # the rows of each branch


class Data(NamedTuple):
    rows: list[Row]
    n_categories: list[int]  # for each column; 0 if it is cut by thresholds
    n_classes: int  # 0 for regression


class Split(NamedTuple):
    column: int
    threshold: float | None = None
    categories: tuple[frozenset[int], ...] | None = None  # those of each branch
    missing: int | None = None  # the branch of a missing value; None for all, by their weights

    @property
    def n_branches(self) -> int:
        return 2 if self.categories is None else len(self.categories)

    def branch(self, value: float | None) -> int | None:
        """The branch that a value takes, or None if it takes all of them."""
        if value is None:
            return self.missing
        if self.categories is None:
            assert self.threshold is not None
            return 0 if value <= self.threshold else 1
        return next(b for b, codes in enumerate(self.categories) if value in codes)


@dataclass
class Node:
    weight: float
    value: list[float]  # the weight of each class, or the estimate alone
    n_rows: int | None = None
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)  # an empty branch has weight 0

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def weight_of(rows: list[Row]) -> float:
    return sum(row.weight for row in rows)


def class_weights(rows: list[Row], n_classes: int) -> list[float]:
    weights = [0.0] * n_classes
    for row in rows:
        weights[row.y] += row.weight
    return weights


def whole_rows(rows: list[Row], split: Split) -> Parts:
    """The rows of each branch, without those that go down all of them."""
    parts: Parts = [[] for _ in range(split.n_branches)]
    for row in rows:
        branch = split.branch(row.x[split.column])
        if branch is not None:
            parts[branch].append(row)
    return parts


def partition(rows: list[Row], split: Split) -> Parts:
    """The rows of each branch. A row that takes every branch shares its weight among them."""
    parts = whole_rows(rows, split)
    if split.missing is None:
        missing = [row for row in rows if row.x[split.column] is None]
        weights = [weight_of(part) for part in parts] if any(parts) else [1.0] * len(parts)
        for part, weight in zip(parts, weights, strict=True):
            if weight > 0:
                total = sum(weights)
                part += [row._replace(weight=row.weight * weight / total) for row in missing]
    return parts


def predict(node: Node, x: list[Any], regression: bool = False) -> list[float]:
    """The probability of each class or, for regression, the estimate alone."""
    if node.split is not None:
        branch = node.split.branch(x[node.split.column])
        if branch is None:
            answers = [
                [p * child.weight / node.weight for p in predict(child, x, regression)]
                for child in node.children
                if child.weight > 0
            ]
            return [sum(shares) for shares in zip(*answers, strict=True)]
        if node.children[branch].weight > 0:
            return predict(node.children[branch], x, regression)
    return node.value if regression else [weight / node.weight for weight in node.value]
