"""What one row weighs, as a yardstick for the parts into which missing values divide rows."""

from collections.abc import Iterable
from math import exp, inf

import numpy as np

from fasttree.encode.table import Sample

EVEN_ENOUGH = 3.0  # the largest ratio of the typical weight to the lightest

WeightTotals = tuple[int, float, float]  # the rows, the least weight, and the sum of logarithms


def weight_totals(sample: Sample) -> WeightTotals:
    """What `row_weight` needs from one part of the training rows."""
    if sample.weights is None:
        return len(sample), 1.0 if len(sample) else inf, 0.0
    return len(sample), float(sample.weights.min(initial=inf)), float(np.log(sample.weights).sum())


def row_weight(parts: Iterable[WeightTotals]) -> float:
    """The lightest row's weight, so that small whole weights act as repeated rows. If that row is
    far lighter than most, the geometric mean of the weights, which a few extremes hardly move.
    """
    counts, least, logarithms = zip(*parts, strict=True)
    typical = exp(sum(logarithms) / max(sum(counts), 1))
    return min(least) if typical < EVEN_ENOUGH * min(least) else typical
