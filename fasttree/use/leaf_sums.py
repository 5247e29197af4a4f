"""The rows that end at each node, as sums that add up over batches and partitions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model._fractional import follow_fractions
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL
from fasttree.prune.rows import Part
from fasttree.use._sums import add_moments
from fasttree.use.class_counts import shared_rows
from fasttree.use.predict import Predictor


@dataclass(frozen=True)
class LeafFigures:
    """One entry for each node, which is 0 or NaN unless rows end there."""

    rows: NDArray[np.float64]  # A row that is shared among leaves counts in part at each.
    weight: NDArray[np.float64]  # without class weights; with exposure, the exposure
    rate: NDArray[np.float64]  # the share of the positive class, or the mean target
    variance: NDArray[np.float64]  # of a quantity, with the weight as divisor
    evidence: NDArray[np.float64]  # the number of equal rows that would be as informative
    weighted_rate: NDArray[np.float64] | None = None  # under `class_weight`


def sum_leaves(part: Part, predictor: Predictor, positive: int) -> NDArray[np.float64]:
    """The sums of `add_moments`: (1, nodes, 5), or with class weights a second layer under them."""
    model, cells, weights = predictor.model, part.table.cells, part.sample.weights
    stops, targets = part.at_rows(predictor.stops(cells, part.n_threads)), part.targets
    weighings = [weights]
    if model.class_factors:  # The last factor is that of class -1, which training did not see.
        weighings.append(np.append(model.class_factors, 1.0)[targets] * part.weights)
    sums, centres = np.zeros((len(weighings), len(model.nodes), 5)), _centres(model)
    for each, layer in zip(weighings, sums, strict=True):
        add_moments(stops, targets, each, None, centres, positive, layer)
    if predictor.router.is_fractional:
        sums[:, model.nodes.missing_branch == FRACTIONAL] = 0
        for at, ends, shares in _parts_of_shared_rows(predictor, cells, part.sample.rows, stops):
            for each, layer in zip(weighings, sums, strict=True):
                own = None if each is None else each[at]
                add_moments(ends, targets[at], own, shares, centres, positive, layer)
    return sums


def count_rows(cells: Cells, predictor: Predictor, n_jobs: int | None) -> NDArray[np.float64]:
    """`LeafFigures.rows`, for rows that need no target."""
    nodes, stops = predictor.model.nodes, predictor.stops(cells, n_jobs)
    counts = np.bincount(stops, minlength=len(nodes)).astype(np.float64)
    if predictor.router.is_fractional:
        counts[nodes.missing_branch == FRACTIONAL] = 0
        rows = np.arange(len(cells), dtype=np.uint32)
        for _, ends, shares in _parts_of_shared_rows(predictor, cells, rows, stops):
            counts += np.bincount(ends, shares, len(nodes))
    return counts


def _parts_of_shared_rows(
    predictor: Predictor, cells: Cells, rows: NDArray[np.uint32], stops: NDArray[np.intp]
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]]:
    """Yields pieces of (position in `rows`, node, share). A row may have a part at every node."""
    for shared in shared_rows(predictor.model, stops, 8 * len(predictor.model.nodes)):
        at, ends, shares = follow_fractions(predictor.router, cells, rows[shared], stops[shared])
        yield shared[at], ends, shares


def _centres(model: Model) -> NDArray[np.float64]:
    """What each node's targets are measured from, so that a large mean costs no digits."""
    estimate = model.nodes.estimate
    return np.zeros(len(model.nodes)) if estimate is None else estimate


def figures_of_sums(model: Model, sums: NDArray[np.float64]) -> LeafFigures:
    rows, first, second, weight, squares = sums[0].T
    with np.errstate(divide="ignore", invalid="ignore"):
        offset = first / weight
        variance = np.maximum(second / weight - offset**2, 0)
        evidence = weight / squares * weight  # Kish's effective sample size
        weighted = sums[1, :, 1] / sums[1, :, 3] if len(sums) > 1 else None
    rate = _centres(model) + offset
    if model.criterion == "poisson":  # Rounding must not take a leaf without events below 0.
        rate = np.where(np.abs(rate) < 1e-12 * _centres(model), 0.0, rate)
    return LeafFigures(rows, weight, rate, variance, evidence, weighted)


def training_figures(model: Model, positive: int) -> LeafFigures:
    nodes, weighted = model.nodes, None
    weight = nodes.weight
    if nodes.class_weights is None:
        assert nodes.estimate is not None
        rate, variance = nodes.estimate, _training_variance(model)
    else:
        plain = _plain_class_weights(model)
        weight = plain.sum(axis=1)
        rate, variance = plain[:, positive] / weight, np.zeros(len(nodes))
        if model.class_factors:
            weighted = nodes.class_weights[:, positive] / nodes.weight
    rows = training_rows(model)
    # The squares of the weights are not stored. A leaf of light rows counts for less than its rows.
    evidence = np.minimum(rows, weight * (nodes.n_rows[0] / weight[0]))
    rate = np.where(rows > 0, rate, np.nan)
    return LeafFigures(rows, weight * (rows > 0), rate, variance, evidence, weighted)


def training_rows(model: Model) -> NDArray[np.float64]:
    """`LeafFigures.rows` in training. The model counts a shared row whole at each of its leaves."""
    nodes = model.nodes
    rows, n_rows = nodes.n_rows * (nodes.n_children == 0), nodes.n_rows[0]
    if rows.sum() == n_rows:
        return rows.astype(np.float64)
    weight = nodes.weight if not model.class_factors else _plain_class_weights(model).sum(axis=1)
    # Without sample weights, the weights are exactly the parts of the rows.
    return weight * (rows > 0) if np.isclose(weight[0], n_rows) else rows * (n_rows / rows.sum())


def _plain_class_weights(model: Model) -> NDArray[np.float64]:
    assert model.nodes.class_weights is not None
    factors = np.array(model.class_factors or 1.0)
    return model.nodes.class_weights / np.where(factors > 0, factors, 1)


def _training_variance(model: Model) -> NDArray[np.float64]:
    """Exact for squared error. Under other criteria it is estimated from their own loss."""
    mean_loss = model.costs / model.nodes.weight
    if model.criterion == "poisson":  # Half the deviance is about half the variance over the mean.
        return 2 * mean_loss * model.nodes.plain_value()
    if model.criterion == "absolute_error":
        # For normal targets the variance is π/2 times the squared mean absolute error, and a
        # median varies π/2 times as much as a mean.
        return (np.pi / 2 * mean_loss) ** 2
    return mean_loss
