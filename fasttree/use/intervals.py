"""Prediction intervals for regression; `prune/intervals.py` says how they are calibrated."""

from dataclasses import replace
from numbers import Real

import numpy as np

from fasttree.errors import InputError
from fasttree.model.fitted import RESIDUAL_LEVELS, Model


def interval_model(model: Model, level: float) -> Model:
    """A model whose two answers at each node are the ends of the interval."""
    if not model.schema.is_regression:
        raise InputError("Intervals are for regression. A classifier has predict_proba.")
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be a share between 0 and 1, such as 0.9; got {level!r:.40}.")
    if not model.residual_quantiles:
        raise InputError(
            "Intervals need rows that did not grow the tree, and this tree has seen none. Train it "
            "with the default pruning, cv or validation_data, or give it new rows with "
            "tree.with_intervals (fasttree-cli intervals)."
        )
    ratios = np.interp(
        [0.5 - level / 2, 0.5 + level / 2], RESIDUAL_LEVELS, model.residual_quantiles
    )
    ends = model.nodes.value[:, None] + model.spreads[:, None] * ratios
    if model.criterion == "poisson":
        ends = ends.clip(0)
    return replace(model, nodes=replace(model.nodes, stored_value=ends))
