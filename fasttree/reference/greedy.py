"""ID3 and CART: take the best split of the node, and do the same in each branch."""

from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple, TypeVar

from fasttree.reference import splits
from fasttree.reference.impurity import cost, estimate, information
from fasttree.reference.tree import Data, Node, Row, Split, class_weights, partition, weight_of

T = TypeVar("T")

TIE = 1e-12  # Gains this close, as a share of the node's cost, differ by rounding alone.
SLIVER = 0.1  # The least part of a typical row that is worth a branch.


class Recipe(NamedTuple):
    """The parameters of the same names. ID3 and CART differ only in the first three."""

    criterion: str = "gini"
    categorical_split: str = "subset"
    missing: str = "learned"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0


CART = Recipe()
ID3 = Recipe("entropy", "multiway", "fractional")


class Scored(NamedTuple):
    split: Split
    gain: float  # the cost that the split takes off
    ratio: float  # the gain over the information in the weights of the branches


def grow(
    data: Data, recipe: Recipe, rows: list[Row] | None = None, depth: int = 0, one_row: float = 0.0
) -> Node:
    """The tree of these rows, by default all of them.

    A row with a missing value may be shared among branches, and its parts could be divided without
    end. Below such a split, `one_row` is a typical row's weight, and lighter nodes are leaves.
    """
    rows = data.rows if rows is None else rows
    if not rows:
        return Node(0.0, [], 0)
    if data.n_classes:
        node = Node(weight_of(rows), class_weights(rows, data.n_classes), len(rows))
    else:
        node = Node(weight_of(rows), [estimate(rows, recipe.criterion)], len(rows))
    pure = len({row.y for row in rows}) == 1
    if pure or depth == recipe.max_depth or len(rows) < recipe.min_samples_split:
        return node
    if node.weight < one_row:
        return node
    node.split = choose_split(data, recipe, rows, SLIVER * one_row)
    if node.split is not None:
        parts = partition(rows, node.split)
        if recipe.missing == "learned" and node.split.missing is None:
            node.split = node.split._replace(missing=splits.heaviest(parts))
        if not one_row and sum(map(len, parts)) > len(rows):
            one_row = row_weight(data.rows) * (1 - 1e-9)
        node.children = [grow(data, recipe, part, depth + 1, one_row) for part in parts]
    return node


def row_weight(rows: list[Row]) -> float:
    """The lightest row's weight, unless that is far below the typical one."""
    weights = [row.weight for row in rows]
    return min(weights) if geometric_mean(weights) < 3 * min(weights) else geometric_mean(weights)


def choose_split(data: Data, recipe: Recipe, rows: list[Row], sliver: float) -> Split | None:
    """The best of the columns' best splits, or None if the node is to be a leaf."""
    margin = TIE * cost(rows, recipe.criterion, data.n_classes)
    candidates = column_scores(data, recipe, rows, sliver)
    if not candidates:
        return None
    if recipe.criterion == "gain_ratio":
        mean = sum(candidate.gain for candidate in candidates) / len(candidates)
        good = [candidate for candidate in candidates if candidate.gain >= mean - margin]
        best = first_best(good, lambda candidate: candidate.ratio, TIE)
    else:
        best = first_best(candidates, lambda candidate: candidate.gain, margin)
    enough = best.gain + margin >= recipe.min_impurity_decrease * weight_of(data.rows)
    return best.split if enough else None


def column_scores(data: Data, recipe: Recipe, rows: list[Row], sliver: float = 0.0) -> list[Scored]:
    """The split of highest gain in each column that can be split."""
    margin = TIE * cost(rows, recipe.criterion, data.n_classes)
    least_weight = recipe.min_weight_fraction_leaf * weight_of(data.rows) * (1 - TIE)
    best_by_column = []
    for column in range(len(data.n_categories)):
        known = [row for row in rows if row.x[column] is not None]
        missing = [row for row in rows if row.x[column] is None and recipe.missing == "learned"]
        before = cost(known + missing, recipe.criterion, data.n_classes)
        gains = []
        for split, parts in column_splits(data, recipe, column, rows, known, missing):
            parts = [part for part in parts if part]
            n_heavy = sum(weight_of(part) >= sliver for part in parts)
            if n_heavy > 1 and all(can_be_leaf(part, recipe, least_weight) for part in parts):
                after = sum(cost(part, recipe.criterion, data.n_classes) for part in parts)
                gains.append((before - after, split, parts))
        if gains:
            gain, split, parts = first_best(gains, lambda scored: scored[0], margin)
            ratio = gain / weight_of(rows) * weight_of(known + missing)
            ratio /= information([weight_of(part) for part in parts])
            best_by_column.append(Scored(split, gain, ratio))
    return best_by_column


def column_splits(
    data: Data, recipe: Recipe, column: int, rows: list[Row], known: list[Row], missing: list[Row]
) -> splits.Candidates:
    n_categories = data.n_categories[column]
    if n_categories == 0:
        return splits.threshold_splits(column, known, missing)
    if recipe.categorical_split == "multiway":
        return splits.multiway_splits(column, known, missing, n_categories)
    if recipe.categorical_split == "one_vs_rest":
        return splits.one_vs_rest_splits(column, known, missing, n_categories)
    totals = class_weights(rows, data.n_classes) if data.n_classes else []
    return splits.subset_splits(column, known, missing, n_categories, totals, recipe.criterion)


def can_be_leaf(rows: list[Row], recipe: Recipe, least_weight: float) -> bool:
    if recipe.criterion == "poisson" and not any(row.y > 0 for row in rows):
        return False  # It would predict a rate of 0.
    heavy_enough = least_weight == 0 or weight_of(rows) >= least_weight
    return heavy_enough and len(rows) >= recipe.min_samples_leaf


def first_best(candidates: list[T], score: Callable[[T], float], margin: float) -> T:
    """The first candidate whose score is within the margin of the highest."""
    best = max(map(score, candidates))
    return next(candidate for candidate in candidates if score(candidate) >= best - margin)
