"""The table of leaves, with each one's rate, its confidence interval, the lift and the gain."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.use.leaf_sums import LeafFigures, training_figures
from fasttree.use.rules import leaf_conditions

if TYPE_CHECKING:
    import pandas as pd

UPPER_LEVEL = 0.975  # of a 95% interval
Z = 1.959963984540054  # the normal distribution's quantile at that level
Interval = tuple[NDArray[np.float64], NDArray[np.float64]]


def node_rules(model: Model) -> NDArray[Any]:
    """The conditions for ending at each node. At a split, those of its empty branches."""
    rules = np.full(len(model.nodes), "", object)
    for node, text in zip(*leaf_conditions(model), strict=True):
        before = rules[node]
        rules[node] = f"{before} or {text}" if before else text
    return rules


def listed_nodes(model: Model, rows: NDArray[np.float64]) -> NDArray[np.intp]:
    """Every leaf, and each split at which rows end because they take an empty branch."""
    return np.flatnonzero((model.nodes.n_children == 0) | (rows > 0))


def leaf_table(
    model: Model, rules: NDArray[Any], positive: int, scored: LeafFigures | None = None
) -> "pd.DataFrame":
    """Of the `scored` rows if there are any, and otherwise of the training rows."""
    import pandas as pd

    trained = training_figures(model, positive)
    figures = scored or trained
    at = listed_nodes(model, figures.rows)
    at = at[np.lexsort((-figures.weight[at], -figures.rate[at]))]  # NaN comes last.
    rows, weight, rate = figures.rows[at], figures.weight[at], figures.rate[at]
    amounts = np.where(weight > 0, weight * rate, 0)
    table: dict[str, Any] = {"node": at, "rule": rules[at], "rows": whole_if_possible(rows)}
    if model.schema.exposure is not None:
        table |= {"events": whole_if_possible(amounts), "exposure": weight}
    elif not np.allclose(weight, rows, rtol=1e-9, atol=0):
        table["weight"] = weight
    low, high = _interval(model, figures, at)
    table |= {"share": weight / weight.sum(), "rate": rate, "low": low, "high": high}
    running = amounts.cumsum()
    total = running[-1] or np.nan
    table |= {"lift": rate / (total / weight.sum()), "gain": running / total}
    if figures.weighted_rate is not None:
        table["weighted_rate"] = figures.weighted_rate[at]
    if scored is not None:
        table["train_share"] = trained.weight[at] / trained.weight.sum()
        table["train_rate"] = trained.rate[at]
    return pd.DataFrame(table, copy=False)


def whole_if_possible(counts: NDArray[np.float64]) -> NDArray[Any]:
    whole = counts.round()
    are_whole = np.allclose(counts, whole, rtol=1e-11, atol=1e-9) and whole.max() < 2**53
    return whole.astype(np.int64) if are_whole else counts


def _interval(model: Model, figures: LeafFigures, at: NDArray[np.intp]) -> Interval:
    rate, n, variance = figures.rate[at], figures.evidence[at], figures.variance[at]
    with np.errstate(divide="ignore", invalid="ignore"):
        if not model.schema.is_regression:
            return wilson_interval(rate, n)
        mean_variance = np.where(n > 1 + 1e-9, variance / (n - 1), np.nan)
        if model.criterion == "poisson":
            units = n if model.schema.exposure is None else figures.weight[at]
            if model.schema.exposure is not None:
                # A row's rate varies inversely with its exposure, which evens out the weights.
                rows = figures.rows[at]
                mean_variance = np.where(rows > 1, variance / (rows - 1), np.nan)
            return _poisson_interval(rate, units, mean_variance)
        return _student_interval(rate, n, mean_variance)


def wilson_interval(share: NDArray[np.float64], n: NDArray[np.float64]) -> Interval:
    pull = Z**2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)


def _poisson_interval(
    rate: NDArray[np.float64], units: NDArray[np.float64], mean_variance: NDArray[np.float64]
) -> Interval:
    """The score interval, widened where the counts scatter more than Poisson counts would."""
    pull = Z**2 * np.fmax(1 / units, np.where(rate > 0, mean_variance / rate, 0))
    half = np.sqrt(pull * rate + pull**2 / 4)
    return (rate + pull / 2 - half).clip(0, rate), rate + pull / 2 + half


def _student_interval(
    mean: NDArray[np.float64], n: NDArray[np.float64], mean_variance: NDArray[np.float64]
) -> Interval:
    from scipy.special import stdtrit

    # The quantile is slow to compute, and hardly changes within a hundredth of a row.
    degrees, which = np.unique((n - 1).round(2), return_inverse=True)
    half = stdtrit(degrees, UPPER_LEVEL)[which] * np.sqrt(mean_variance)
    return mean - half, mean + half
