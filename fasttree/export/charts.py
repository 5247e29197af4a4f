"""Charts of gains, ROC and calibration. Importing this module imports matplotlib."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.export.pictures.canvas import families_for, new_figure
from fasttree.export.pictures.palette import CLASS_COLOURS, FOREGROUND, MUTED, OUTLINE, TRACK
from fasttree.use.leaves import wilson_interval
from fasttree.use.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SCORED, TRAINING = CLASS_COLOURS[:2]
INCHES = (5.6, 5.2)
DOTS_UP_TO = 40  # points of a curve
CALIBRATION_POINTS = 12

# The rows of a chart by their name in its legend: the scored rows first, or just the training rows.
Rankings = dict[str, Ranking]


def plot_gains(rankings: Rankings, subject: str, ax: "Axes | None") -> "Axes":
    """`subject` is what is gained: the rows of a class, or a quantity."""
    if next(iter(rankings.values())).hits.sum() <= 0:
        raise InputError(f"A chart of gains needs rows whose total of {subject} is above 0.")
    ax = _axes(ax)
    for colour, (name, ranking) in zip(_colours(rankings), rankings.items(), strict=True):
        if ranking.hits.sum() > 0:
            _curve(ax, *ranking.gains(), colour, name)
    labels = "share of rows, from the highest prediction down", f"share of all {subject}"
    return _finished(ax, "Cumulative gains", *labels, "at random")


def plot_roc(
    rankings: Rankings, subject: str, decided: tuple[float, float] | None, ax: "Axes | None"
) -> "Axes":
    """`decided` is the false and the true positive rate of the tree's own predictions."""
    if not next(iter(rankings.values())).has_both:
        raise InputError(f"A ROC curve needs rows with {subject} and rows without.")
    ax = _axes(ax)
    for colour, (rows, ranking) in zip(_colours(rankings), rankings.items(), strict=True):
        if ranking.has_both:
            _curve(ax, *ranking.roc(), colour, f"{rows}: AUC {ranking.auc:.3f}")
    if decided is not None:
        style: dict[str, Any] = {"color": FOREGROUND, "markerfacecolor": "none", "markersize": 10}
        ax.plot(*decided, "o", label="as the tree decides", clip_on=False, zorder=4, **style)
    labels = "false positive rate", f"true positive rate, for {subject}"
    return _finished(ax, "ROC curve", *labels, "at random")


def plot_calibration(
    ranking: Ranking, rows: str, n_rows: int, subject: str, is_share: bool, ax: "Axes | None"
) -> "Axes":
    """The observed rate against the predicted one: by leaf, or if there are many by groups."""
    ax, weights = _axes(ax), ranking.hits + ranking.misses
    groups = np.arange(len(weights))
    if len(weights) > CALIBRATION_POINTS:
        middles = (weights.cumsum() - weights / 2) / weights.sum()
        groups = np.unique((middles * CALIBRATION_POINTS).astype(int), return_inverse=True)[1]
    totals = np.bincount(groups, weights)
    predicted = np.bincount(groups, weights * ranking.predictions) / totals
    observed = np.bincount(groups, ranking.hits) / totals
    shown, bars = [predicted, observed], None
    if is_share:
        low, high = wilson_interval(observed, totals * (n_rows / totals.sum()))
        bars, rows = [observed - low, high - observed], f"{rows}, with 95% intervals"
        shown += [high, np.zeros(1)]
    ax.errorbar(predicted, observed, bars, fmt="o", color=SCORED, markersize=5, lw=1, label=rows)
    least, most = min(map(np.min, shown)), max(map(np.max, shown))
    words = ("probability of", "share of") if is_share else ("", "mean of")
    labels = f"predicted {words[0]} {subject}".replace("  ", " "), f"observed {words[1]} {subject}"
    return _finished(ax, "Calibration", *labels, "as predicted", (least, most), is_share)


def offscreen_axes() -> "Axes":
    """For a chart that is only saved, which needs no window and no backend."""
    from matplotlib.figure import Figure

    return Figure(INCHES, layout="constrained").add_subplot()


def _axes(ax: "Axes | None") -> "Axes":
    return new_figure(INCHES, "constrained").add_subplot() if ax is None else ax


def _colours(rankings: Rankings) -> tuple[str, ...]:
    return (SCORED, TRAINING)[: len(rankings)]


def _curve(ax: "Axes", x: NDArray[Any], y: NDArray[Any], colour: str, label: str) -> None:
    marker, layer = "o" if len(x) <= DOTS_UP_TO else "", 3 if colour == SCORED else 2
    ax.plot(x, y, color=colour, marker=marker, markersize=3.5, label=label, zorder=layer)


def _finished(
    ax: "Axes",
    title: str,
    x_label: str,
    y_label: str,
    diagonal: str,
    span: tuple[float, float] = (0, 1),
    in_percent: bool = True,
) -> "Axes":
    from matplotlib.ticker import PercentFormatter

    ax.plot(span, span, color=OUTLINE, lw=1, ls="--", label=diagonal, zorder=1)
    # Two dollar signs in a name are not a formula.
    font: dict[str, Any] = {"family": families_for([x_label, y_label]), "parse_math": False}
    ax.set_xlabel(x_label, color=MUTED, **font)
    ax.set_ylabel(y_label, color=MUTED, **font)
    ax.set_title(title, loc="left", color=FOREGROUND, weight="bold")
    if in_percent:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(0.02)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=TRACK)
    ax.set_axisbelow(True)
    ax.legend(loc="lower right", fontsize="small", frameon=False)
    return ax
