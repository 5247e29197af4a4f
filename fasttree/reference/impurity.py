"""A cost is an impurity times the weight of the rows, so that the costs of branches add up."""

from math import fsum, log, log2

from fasttree.reference.tree import Row, class_weights, weight_of


def cost(rows: list[Row], criterion: str, n_classes: int) -> float:
    """How mixed the targets of these rows are. It is 0 if they are all the same."""
    if criterion == "gini":
        weights = class_weights(rows, n_classes)
        total = sum(weights)
        return sum(weight * (1 - weight / total) for weight in weights if weight > 0)
    if criterion == "gini_and_errors":
        errors = weight_of(rows) - max(class_weights(rows, n_classes))
        return (cost(rows, "gini", n_classes) + errors) / 2
    if criterion in ("entropy", "gain_ratio"):
        return information(class_weights(rows, n_classes))
    centre = estimate(rows, criterion) if rows else 0.0
    if criterion == "squared_error":
        return fsum(row.weight * (row.y - centre) ** 2 for row in rows)
    if criterion == "absolute_error":
        return fsum(row.weight * abs(row.y - centre) for row in rows)
    assert criterion == "poisson"
    return fsum(row.weight * row.y * log(row.y / centre) for row in rows if row.y > 0)


def information(weights: list[float]) -> float:
    """The entropy of the weights in bits, times their sum."""
    total = sum(weights)
    return sum(weight * log2(total / weight) for weight in weights if weight > 0)


def estimate(rows: list[Row], criterion: str) -> float:
    """The one number that predicts these rows at the least cost."""
    if criterion == "absolute_error":
        return median(rows)
    return fsum(row.weight * row.y for row in rows) / fsum(row.weight for row in rows)


def median(rows: list[Row]) -> float:
    """Where exactly half the weight lies on each side of a gap, the middle of that gap."""
    rows = sorted(rows, key=lambda row: row.y)
    half, passed = weight_of(rows) / 2, 0.0
    for i, row in enumerate(rows):
        passed += row.weight
        if passed >= half * (1 - 1e-12):
            return (row.y + rows[i + 1].y) / 2 if passed <= half * (1 + 1e-12) else row.y
    raise AssertionError("no rows")
