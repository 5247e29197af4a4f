"""Rows, splits and nodes, and how a row goes down a tree."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    x: list  # numbers and category codes; None where missing
    y: float  # a class index, or the number to predict
    weight: float


class Data(NamedTuple):
    rows: list[Row]
    n_categories: list[int]  # for each column; 0 if it is cut by thresholds
    n_classes: int  # 0 for regression


class Split(NamedTuple):
    column: int
    threshold: float | None = None
    categories: tuple[frozenset, ...] | None = None  # those of each branch
    missing: int | None = None  # the branch of a missing value; None for all, by their weights

    @property
    def n_branches(self):
        return 2 if self.categories is None else len(self.categories)

    def branch(self, value):
        if value is None:
            return self.missing
        if self.categories is None:
            return 0 if value <= self.threshold else 1
        return next(b for b, codes in enumerate(self.categories) if value in codes)


@dataclass
class Node:
    weight: float
    value: list[float]  # the weight of each class, or the estimate alone
    n_rows: int | None = None
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)  # an empty branch has weight 0

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def weight_of(rows):
    return sum(row.weight for row in rows)


def class_weights(rows, n_classes):
    weights = [0.0] * n_classes
    for row in rows:
        weights[row.y] += row.weight
    return weights


def whole_rows(rows, split):
    """The rows of each branch, without those that the split spreads over all."""
    parts = [[] for _ in range(split.n_branches)]
    for row in rows:
        branch = split.branch(row.x[split.column])
        if branch is not None:
            parts[branch].append(row)
    return parts


def partition(rows, split):
    """The rows of each branch. A spread row enters each with a part of its weight."""
    parts = whole_rows(rows, split)
    if split.missing is None:
        spread = [row for row in rows if row.x[split.column] is None]
        weights = [weight_of(part) for part in parts] if any(parts) else [1] * len(parts)
        for part, weight in zip(parts, weights, strict=True):
            if weight > 0:
                part += [row._replace(weight=row.weight * weight / sum(weights)) for row in spread]
    return parts


def predict(node, x):
    """The probability of each class."""
    if node.split is not None:
        branch = node.split.branch(x[node.split.column])
        if branch is None:
            answers = [
                [p * child.weight / node.weight for p in predict(child, x)]
                for child in node.children
                if child.weight > 0
            ]
            return [sum(shares) for shares in zip(*answers, strict=True)]
        if node.children[branch].weight > 0:
            return predict(node.children[branch], x)
    return [weight / node.weight for weight in node.value]
