"""How a node's answer looks: its words, its colour and its bar."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.export.pictures.fonts import LABEL
from fasttree.export.pictures.palette import (
    BACKGROUND,
    FOREGROUND,
    OTHER_CLASSES,
    RAMP_STEPS,
    TINT,
    TRACK,
    class_colours,
    mix,
    ramp,
)
from fasttree.model.fitted import Model
from fasttree.use.outcomes import confidences
from fasttree.use.wording import counted, label_text, share_text

MARK = 0.03  # the width of an estimate's mark, as a share of the bar
OUTLYING = 0.02  # the share of rows that may lie beyond each end of the colours
CLASSES_IN_DETAIL = 12
KEY_ROOM = 220  # pixels for a class's name in the legend


class Segment(NamedTuple):
    """A piece of a bar. It starts where the one before it ends."""

    share: float
    colour: str


class LegendItem(NamedTuple):
    """An item of the legend: a swatch, or a strip of colours between two texts."""

    colours: tuple[str, ...]
    text: str
    before: str = ""


class ClassStyle:
    """`shown` are the nodes that the picture holds."""

    def __init__(self, model: Model, shown: Sequence[int]) -> None:
        assert model.nodes.class_weights is not None
        self.model, self.class_weights = model, model.nodes.class_weights
        self.names = [label_text(label) for label in model.schema.classes]
        self.confidences = confidences(model)
        answered = np.bincount(model.labels[shown], minlength=len(self.names)) > 0
        self.colours = class_colours(answered + model.answers[0])

    @property
    def legend(self) -> list[LegendItem]:
        pairs = zip(self.colours, self.names, strict=True)
        keys = [
            LegendItem((colour,), LABEL.shorten(name, KEY_ROOM))
            for colour, name in pairs
            if colour != OTHER_CLASSES
        ]
        if others := len(self.names) - len(keys):
            keys.append(
                LegendItem((OTHER_CLASSES,), counted(others, "other class", "other classes"))
            )
        return keys

    def answer(self, node: int) -> str:
        name = self.names[self.model.labels[node]]
        return f"class {name}" if name.lstrip("-").isdigit() else name  # or it reads as a figure

    def certainty(self, node: int) -> str:
        share = float(self.confidences[node])
        return f"{share:.0%}" if 0.01 <= share <= 0.99 else share_text(share)

    def summary(self, node: int) -> str:
        return f"{self.certainty(node)} {self.answer(node)}"

    def colour(self, node: int) -> str:
        return self.colours[self.model.labels[node]]

    def fill(self, node: int) -> str:
        """Pale where the node does little better than a guess."""
        guess = 1 / max(2, len(self.names))
        sureness = round(float(self.confidences[node] - guess) / (1 - guess), 1)
        return mix(BACKGROUND, self.colour(node), TINT * (0.3 + 0.7 * sureness))

    def bar(self, node: int) -> list[Segment]:
        return self.bar_of_shares(self.model.answers[node])

    def bar_of_all(self, nodes: Sequence[int]) -> list[Segment]:
        weights = self.class_weights[nodes].sum(axis=0)
        return self.bar_of_shares(weights / weights.sum())

    def bar_of_shares(self, shares: NDArray[np.float64]) -> list[Segment]:
        totals: dict[str, float] = {}
        for index in shares.nonzero()[0].tolist():
            colour = self.colours[index]
            totals[colour] = totals.get(colour, 0) + float(shares[index])
        bar = [Segment(share, colour) for colour, share in totals.items()]
        return sorted(bar, key=lambda segment: segment.colour == OTHER_CLASSES)

    def details(self, node: int) -> list[tuple[str, str]]:
        """The classes at the node, most likely first, with their probabilities."""
        shares = self.model.answers[node]
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        named, rest = order[:CLASSES_IN_DETAIL].tolist(), order[CLASSES_IN_DETAIL:]
        details = [(self.names[index], share_text(float(shares[index]))) for index in named]
        if len(rest):
            details.append((f"{len(rest):,} more", share_text(float(shares[rest].sum()))))
        return details


class NumberStyle:
    """Colours and bars run over the estimates at the leaves of the `shown` nodes."""

    def __init__(self, model: Model, shown: Sequence[int]) -> None:
        self.estimates = model.answers[:, 0]
        leaves = np.setdiff1d(shown, model.nodes.parent[shown])
        self.leaf_estimates = self.estimates[leaves]
        self.low, self.high = colour_range(self.leaf_estimates, model.nodes.weight[leaves])
        self.span = self.high - self.low
        self.colours = ramp()
        self.places = np.full(len(self.estimates), 0.5)
        if half_span := self.high / 2 - self.low / 2:  # Halves cannot overflow.
            self.places = (self.estimates.clip(self.low, self.high) / 2 - self.low / 2) / half_span
        self.centre = "median" if model.criterion == "absolute_error" else "mean"
        # A Poisson rate's spread depends on the exposure, so it has no place on the bar.
        names = {"squared_error": "standard deviation", "absolute_error": "mean absolute deviation"}
        self.spread_name = names.get(model.criterion, "")
        self.spreads = model.spreads if self.spread_name else np.zeros(len(model.nodes))

    @property
    def legend(self) -> list[LegendItem]:
        low = "≤ " * bool(self.leaf_estimates.min() < self.low) + self.number(self.low)
        high = "≥ " * bool(self.leaf_estimates.max() > self.high) + self.number(self.high)
        keys = [LegendItem(tuple(self.colours), high, low)]
        spread = [LegendItem((), f"{self.centre} ± {self.spread_name}")] if self.spread_name else []
        return (keys if self.span else []) + spread

    def number(self, value: float) -> str:
        """Three significant digits of the value, or of the range shown if that needs more."""
        scale = min(abs(value), self.span) or abs(value)
        if not 0 < scale < math.inf:
            return f"{value:g}"
        decimals = 2 - math.floor(math.log10(scale))
        if 1e-4 <= abs(value) < 1e15 and decimals < 16:
            return f"{value:,.{0 if value.is_integer() else max(0, decimals)}f}"
        return f"{value:.{min(17, decimals + 1 + math.floor(math.log10(abs(value))))}g}"

    def answer(self, node: int) -> str:
        return self.number(float(self.estimates[node]))

    def certainty(self, node: int) -> str:
        return f"± {self.number(float(self.spreads[node]))}" if self.spread_name else ""

    def summary(self, node: int) -> str:
        return f"{self.centre} {self.answer(node)}"

    def colour(self, node: int) -> str:
        return self.colours[round(float(self.places[node]) * (RAMP_STEPS - 1))]

    def fill(self, node: int) -> str:
        return mix(BACKGROUND, self.colour(node), TINT)

    def bar(self, node: int) -> list[Segment]:
        """A mark at the estimate, on a band as wide as the spread."""
        start = float(self.places[node]) * (1 - MARK)
        end = 1 - MARK - start
        reach = float(self.spreads[node]) / self.span * (1 - MARK) if self.span else 0
        left, right = min(start, reach), min(end, reach)
        band = mix(BACKGROUND, self.colour(node), 0.8)
        shares = (start - left, left, MARK, right, end - right)
        pieces = zip(shares, (TRACK, band, FOREGROUND, band, TRACK), strict=True)
        return [Segment(share, colour) for share, colour in pieces if share > 0]

    def bar_of_all(self, nodes: Sequence[int]) -> list[Segment]:
        return []

    def details(self, node: int) -> list[tuple[str, str]]:
        details = [(self.centre, self.answer(node))]
        if self.spread_name:
            details.append((self.spread_name, self.number(float(self.spreads[node]))))
        return details


def colour_range(
    estimates: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[float, float]:
    """From the least to the greatest, unless a few rows far out would make the rest look alike."""
    least, greatest = float(estimates.min()), float(estimates.max())
    shares = (OUTLYING, 1 - OUTLYING)
    low, high = np.quantile(estimates, shares, weights=weights, method="inverted_cdf").tolist()
    return (low, high) if 0 < high - low < (greatest - least) / 2 else (least, greatest)


Style = ClassStyle | NumberStyle


def style_for(model: Model, shown: Sequence[int]) -> Style:
    return (NumberStyle if model.schema.is_regression else ClassStyle)(model, shown)
