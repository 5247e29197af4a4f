"""Measures how far a regression tree's answers miss, on rows that did not grow it.

A leaf's own rows lie too close to its answer, as the splits were chosen to fit them. So each
held-out residual is divided by its leaf's spread, and the quantiles of those ratios are kept
(normalised conformal prediction). An interval is then a leaf's answer plus its spread times two
of the quantiles. The ratios are counted in a fine histogram, which adds up over folds and workers.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import RESIDUAL_LEVELS, Model
from fasttree.prune.measures import Arrivals
from fasttree.prune.rows import Part, Rows

# The edges of the histogram's bins lie 0.4% apart, on either side of a bin for ratios near zero.
_POSITIVE_EDGES = 1e-4 * np.cumprod(np.full(5000, 1 + 2.0**-8))
EDGES = np.concatenate([-_POSITIVE_EDGES[::-1], _POSITIVE_EDGES])
RATIOS = np.concatenate([EDGES[:1], (EDGES[1:] + EDGES[:-1]) / 2, EDGES[-1:]])  # of the bins


def with_residuals(model: Model, trials: Iterable[tuple[Model, Rows]]) -> Model:
    """Each trial is a tree that was made as `model` was, with rows that it has not seen."""
    if not model.schema.is_regression:
        return model
    counts, n_rows = np.zeros(len(RATIOS)), 0
    for trial, rows in trials:
        counts += rows.add_up(_count_ratios, replace(trial))
        n_rows += len(rows)
    # A new row is one more among the rows seen, which moves each quantile a little outward.
    levels = 0.5 + (RESIDUAL_LEVELS - 0.5) * (1 + 1 / n_rows)
    filled = np.flatnonzero(counts)
    shares = counts[filled].cumsum() / counts.sum()
    places = shares.searchsorted(levels).clip(0, len(filled) - 1)
    return replace(model, residual_quantiles=tuple(RATIOS[filled[places]].tolist()))


def _count_ratios(part: Part, model: Model) -> NDArray[np.float64]:
    found, n_rows = Arrivals.of(part, model), len(part.sample)
    answer, spread = (
        np.bincount(found.position, found.shares * by_node[found.ends], n_rows)
        for by_node in (model.nodes.value, model.spreads)
    )
    ratios = (part.targets - answer) / np.maximum(spread, 1e-150)
    return np.bincount(EDGES.searchsorted(ratios), part.sample.weights, len(RATIOS)).astype(float)
