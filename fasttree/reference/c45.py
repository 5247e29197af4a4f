"""C4.5 by the rules of Weka's J48, without its absolute tolerances on feature values.

Where J48 counts rows this takes their weight, so that whole weights act as repeated rows.
"""

from ctypes import c_float
from math import inf, log2, sqrt, ulp
from statistics import NormalDist
from typing import NamedTuple

from fasttree.reference.impurity import information
from fasttree.reference.splits import midpoint, multiway_splits, threshold_splits
from fasttree.reference.tree import (
    Data,
    Node,
    Parts,
    Row,
    Split,
    class_weights,
    partition,
    weight_of,
)

EPSILON = 1e-6  # J48 takes weights and scores this close as equal.


class Scored(NamedTuple):
    split: Split
    gain: float
    ratio: float


def c45(
    data: Data,
    min_weight: float = 2,
    confidence: float = 0.25,
    subtree_raising: bool = True,
    pruned: bool = True,
    twins: bool = True,
    max_depth: int | None = None,
) -> Node:
    """Grows a tree and prunes it.

    Each threshold is a training value. With `twins`, it is then raised just enough that rounding
    the value to float32 moves no row, which J48 does not do.
    """
    tree = grow(data, data.rows, min_weight, inf if max_depth is None else max_depth)
    collapse(tree)
    if pruned:
        prune(tree, data.rows, confidence, subtree_raising)
    if twins:
        cover_twins(tree, data)
    return tree


def grow(data: Data, rows: list[Row], min_weight: float, levels_left: float) -> Node:
    node = leaf(rows, data.n_classes)
    if levels_left == 0 or node.weight < 2 * min_weight - EPSILON or errors(node) < EPSILON:
        return node
    node.split = choose_split(data, rows, min_weight)
    if node.split is not None:
        parts = partition(rows, node.split)
        node.children = [grow(data, part, min_weight, levels_left - 1) for part in parts]
    return node


def leaf(rows: list[Row], n_classes: int) -> Node:
    return Node(weight_of(rows), class_weights(rows, n_classes), len(rows))


def errors(node: Node) -> float:
    """The weight of the rows that the node would get wrong as a leaf."""
    return node.weight - max(node.value)


def choose_split(data: Data, rows: list[Row], min_weight: float) -> Split | None:
    """The best ratio among the columns of at least average gain."""
    total = weight_of(data.rows)
    many_valued = [n > 0.3 * total - EPSILON for n in data.n_categories]
    by_column = [
        (score_categories if n_categories else score_thresholds)(data, rows, column, min_weight)
        for column, n_categories in enumerate(data.n_categories)
    ]
    candidates = [candidate for candidate in by_column if candidate is not None]
    gains = [c.gain for c in candidates if all(many_valued) or not many_valued[c.split.column]]
    if not gains:
        return None
    best_split, best_ratio = None, 0.0
    for candidate in candidates:
        gains_enough = candidate.gain >= sum(gains) / len(gains) - 1e-3
        if gains_enough and candidate.ratio > best_ratio + EPSILON:
            best_split, best_ratio = candidate.split, candidate.ratio
    return best_split


def score_categories(data: Data, rows: list[Row], column: int, min_weight: float) -> Scored | None:
    """The split by category, if at least two of its branches are heavy enough."""
    known = [row for row in rows if row.x[column] is not None]
    ((split, parts),) = multiway_splits(column, known, [], data.n_categories[column])
    if sum(weight_of(part) > min_weight - EPSILON for part in parts) < 2:
        return None
    return scored(split, gain_of(parts, weight_of(rows), data.n_classes), parts, rows)


def score_thresholds(data: Data, rows: list[Row], column: int, min_weight: float) -> Scored | None:
    """The cut of highest gain, among those that leave enough weight on each side."""
    known, weight = [row for row in rows if row.x[column] is not None], weight_of(rows)
    least = 0.1 * weight_of(known) / data.n_classes
    least = min_weight if least < min_weight + EPSILON else 25 if least > 25 + EPSILON else least
    n_cuts, best_gain, best_parts = 0, 0.0, None
    for _, parts in threshold_splits(column, known, []):
        if min(map(weight_of, parts)) > least - EPSILON:
            n_cuts += 1
            gain = gain_of(parts, weight, data.n_classes)
            if gain > best_gain + EPSILON:
                best_gain, best_parts = gain, parts
    if best_parts is None:
        return None
    best_gain -= log2(n_cuts) / weight  # The best of many cuts gains something by chance.
    if best_gain < EPSILON:
        return None
    low, high = best_parts[0][-1].x[column], best_parts[1][0].x[column]
    split = Split(column, observed_threshold(data, column, low, high))
    return scored(split, best_gain, best_parts, rows)


def observed_threshold(data: Data, column: int, low: float, high: float) -> float:
    """The largest training value up to the midpoint, which may have been rounded down."""
    middle = midpoint(low, high)
    values = (row.x[column] for row in data.rows if row.x[column] is not None)
    slack = 2 * ulp(max((abs(end) for end in (low, high) if abs(end) < inf), default=0))
    threshold = max(value for value in values if value <= middle + slack and value < high)
    return middle if threshold == -inf else threshold


def cover_twins(node: Node, data: Data) -> None:
    """Raises each threshold over its value's float32 and that float32's shortest decimal, but
    never up to another training value.
    """
    if node.split is not None and node.split.threshold is not None:
        column, value = node.split.column, node.split.threshold
        values = [row.x[column] for row in data.rows if row.x[column] is not None]
        limit, narrow = min(x for x in values if x > value), c_float(value).value
        decimals = (float(f"{narrow:.{digits}g}") for digits in range(1, 10))
        decimal = next(x for x in decimals if c_float(x).value == narrow)
        if value in values:
            highest = max(x for x in (value, narrow, decimal) if x < limit)
            node.split = node.split._replace(threshold=highest)
    for child in node.children:
        cover_twins(child, data)


def gain_of(parts: Parts, node_weight: float, n_classes: int) -> float:
    """The information that a split gains, in bits for each unit of the node's weight."""
    by_branch = [class_weights(part, n_classes) for part in parts]
    together = [sum(weights) for weights in zip(*by_branch, strict=True)]
    saved = information(together) - sum(map(information, by_branch))
    return 0.0 if abs(saved) < EPSILON else saved / node_weight


def scored(split: Split, gain: float, parts: Parts, rows: list[Row]) -> Scored:
    """Adds the gain ratio, for which the missing rows count as one more branch."""
    missing = [row for row in rows if row.x[split.column] is None]
    split_information = information([weight_of(part) for part in [*parts, missing]])
    ratio = 0.0 if split_information < EPSILON else gain * weight_of(rows) / split_information
    return Scored(split, gain, ratio)


def collapse(node: Node) -> None:
    """Removes the subtrees that get no more training rows right than a leaf would."""
    if sum(map(errors, node.leaves())) >= errors(node) - 1e-3:
        node.split, node.children = None, []
    for child in node.children:
        collapse(child)


def prune(node: Node, rows: list[Row], confidence: float, subtree_raising: bool) -> None:
    """Keeps the node, or makes it a leaf, or raises its heaviest child: whichever errs least."""
    if node.split is None:
        return
    for child, part in zip(node.children, partition(rows, node.split), strict=True):
        prune(child, part, confidence, subtree_raising)
    top = max(child.weight for child in node.children)
    heaviest = [child for child in node.children if child.weight > top - EPSILON][-1]
    raised = refilled(heaviest, rows)
    as_leaf = estimated_errors(node, confidence)
    as_it_is = sum(estimated_errors(end, confidence) for end in node.leaves())
    as_raised = sum(estimated_errors(end, confidence) for end in raised.leaves())
    if not subtree_raising:
        as_raised = inf
    if as_leaf < min(as_it_is, as_raised) + 0.1 + EPSILON:
        node.split, node.children = None, []
    elif as_raised < as_it_is + 0.1 + EPSILON:
        node.split, node.children = raised.split, raised.children
        prune(node, rows, confidence, subtree_raising)


def refilled(node: Node, rows: list[Row]) -> Node:
    """The same tests, counted on other rows."""
    copy = leaf(rows, len(node.value))
    if node.split is not None:
        copy.split = node.split
        copy.children = list(map(refilled, node.children, partition(rows, node.split)))
    return copy


def estimated_errors(node: Node, confidence: float) -> float:
    return upper_limit(node.weight, errors(node), confidence)


def upper_limit(n: float, e: float, confidence: float) -> float:
    """The upper confidence limit on the errors of a leaf that got e of n rows wrong."""
    if n < EPSILON:
        return 0.0
    if confidence > 0.5:
        return e
    if e < 1:
        at_zero = n * (1 - confidence ** (1 / n))
        return at_zero + e * (upper_limit(n, 1, confidence) - at_zero)
    if e + 0.5 >= n:
        return max(n, e)
    z, h = NormalDist().inv_cdf(1 - confidence), e + 0.5
    return n * (h + z * z / 2 + z * sqrt(h * (1 - h / n) + z * z / 4)) / (n + z * z)
