"""How a node's answer looks: its words, its colour and its bar.

There are three styles. A tree with a positive class shows that class's rate, any other
classifier shows each node's class, and a regression tree shows its estimate.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.export.pictures.fonts import LABEL
from fasttree.export.pictures.palette import (
    BACKGROUND,
    FOREGROUND,
    OTHER_CLASSES,
    TINT,
    TRACK,
    class_colours,
    darker,
    mix,
)
from fasttree.export.pictures.scale import RateScale, Scale
from fasttree.model.fitted import Model
from fasttree.use.outcomes import (
    amount_text,
    confidences,
    event_counts,
    events_text,
    unweighted_sizes,
)
from fasttree.use.wording import counted, label_text, share_text

MARK = 0.03  # the width of an estimate's mark, as a share of the bar
CLASSES_IN_DETAIL = 12
LEGEND_ROOM = 220  # pixels for a name in the legend
MAX_PERCENT_DECIMALS = 4
ROWS_FOR_A_SPREAD = 3
ROUNDING = 1e-6  # A spread this small, relative to its parent's, comes from rounding alone.


class Segment(NamedTuple):
    """A piece of a bar. It starts where the one before it ends."""

    share: float
    colour: str


class LegendItem(NamedTuple):
    """A swatch and its text, a strip of colours between two texts, or a note with no colour."""

    colours: tuple[str, ...]
    text: str
    before: str = ""


class Style(ABC):
    """What the three styles share.

    Attributes
    ----------
    subject : str
        What the colours stand for. It heads the legend.
    measure : str
        What the table of leaves calls their headlines.
    """

    subject: str
    measure: str

    def __init__(self, model: Model) -> None:
        self.model, self.nodes = model, model.nodes
        self.subject = label_text(model.schema.target.name)
        self.sizes = unweighted_sizes(model)

    @abstractmethod
    def headline(self, node: int) -> str:
        """The bold text of a leaf's box."""

    def figure(self, node: int) -> str:
        """The smaller text after the headline."""
        return ""

    def notes(self, node: int) -> list[str]:
        """The lines below the headline."""
        return []

    def prediction(self, node: int) -> str:
        """The node's class or estimate."""
        return self.headline(node)

    @abstractmethod
    def summary(self, node: int) -> list[str]:
        """The answer in short, for a box whose bold text is the column that it tests."""

    @abstractmethod
    def details(self, node: int) -> list[tuple[str, str]]:
        """Names and values, for a tooltip or the viewer's panel."""

    @abstractmethod
    def fill(self, node: int) -> str:
        """The colour of a leaf's box."""

    def colour(self, node: int) -> str:
        """The colour of its border."""
        return darker(self.fill(node))

    @abstractmethod
    def bar(self, node: int) -> list[Segment]:
        """The bar at the foot of the box."""

    @abstractmethod
    def legend(self) -> list[LegendItem]:
        """What follows the subject in the legend."""

    def ranked(self, leaves: NDArray[np.intp]) -> NDArray[np.intp]:
        """The leaves in the order of the table of leaves: highest answer first."""
        answers = self.model.answers[leaves, self.model.decision.positive or 0]
        return leaves[np.argsort(-answers, kind="stable")]

    def share(self, node: int) -> float:
        """The node's share of the training rows, by their weight."""
        return float(self.sizes[node] / self.sizes[0])

    def support(self, node: int) -> list[str]:
        """Lines on the training rows that reached the node, with their share of all rows."""
        n_rows, size = int(self.nodes.n_rows[node]), float(self.sizes[node])
        lines = [counted(n_rows, "row")]
        if not n_rows:  # After `refit`, a node that no row reached keeps a vanishing weight.
            return lines
        if not math.isclose(size, n_rows):
            name = "exposure" if self.model.schema.exposure else "weight"
            lines.append(f"{name} {amount_text(size)}")
        lines[-1] += f" ({percent_text(self.share(node))})"
        return lines

    def scale_legend(self, scale: Scale, number: Callable[[float], str]) -> list[LegendItem]:
        low = "≤ " * scale.has_lower + number(scale.low)
        high = "≥ " * scale.has_higher + number(scale.high)
        return [LegendItem(scale.colours(), high, low)] if scale.span else []


class ClassStyle(Style):
    """Each class has a colour. `shown` are the nodes that the picture holds."""

    def __init__(self, model: Model, shown: Sequence[int]) -> None:
        super().__init__(model)
        self.measure = "class"
        self.names = [label_text(label) for label in model.schema.classes]
        self.confidences = confidences(model)
        answered = np.bincount(model.labels[shown], minlength=len(self.names)) > 0
        self.colours = class_colours(answered + model.answers[0])
        self.weighted = " weighted" if model.class_factors else ""

    def class_name(self, index: int) -> str:
        """A number gets the word "class", or it would read as one of the box's figures."""
        name = self.names[index]
        return f"class {name}" if name.lstrip("-").replace(".", "", 1).isdigit() else name

    def prediction(self, node: int) -> str:
        return self.class_name(self.model.labels[node])

    def headline(self, node: int) -> str:
        return self.prediction(node)

    def figure(self, node: int) -> str:
        return percent_text(float(self.confidences[node])) + self.weighted

    def notes(self, node: int) -> list[str]:
        return self.unweighted_note(node, self.model.labels[node])

    def unweighted_note(self, node: int, index: int) -> list[str]:
        if not self.weighted:
            return []
        plain = self.model.without_class_weights(self.model.answers[node])[index]
        return [f"{percent_text(float(plain))} unweighted"]

    def summary(self, node: int) -> list[str]:
        probability = percent_text(float(self.confidences[node]))
        return [f"{probability} {self.prediction(node)}{self.weighted}", *self.notes(node)]

    def details(self, node: int) -> list[tuple[str, str]]:
        """The classes at the node, most likely first, with their probabilities."""
        shares = self.model.answers[node]
        plain = self.model.without_class_weights(shares) if self.weighted else None

        def probability(classes: list[int]) -> str:
            text = share_text(sum(map(shares.item, classes)))
            if plain is None:
                return text
            return f"{text} weighted, {share_text(sum(map(plain.item, classes)))} unweighted"

        order = sorted(shares.nonzero()[0].tolist(), key=shares.item, reverse=True)
        named, rest = order[:CLASSES_IN_DETAIL], order[CLASSES_IN_DETAIL:]
        details = [(self.names[index], probability([index])) for index in named]
        if rest:
            details.append((f"{len(rest):,} more", probability(rest)))
        return details

    def colour(self, node: int) -> str:
        return self.colours[self.model.labels[node]]

    def fill(self, node: int) -> str:
        """Pale where the node does little better than a guess."""
        guess = 1 / max(2, len(self.names))
        sureness = max(0, round(float(self.confidences[node] - guess) / (1 - guess), 1))
        return mix(BACKGROUND, self.colour(node), TINT * (0.3 + 0.7 * sureness))

    def bar(self, node: int) -> list[Segment]:
        shares = self.model.answers[node]
        totals: dict[str, float] = {}
        for index in shares.nonzero()[0].tolist():
            colour = self.colours[index]
            totals[colour] = totals.get(colour, 0) + float(shares[index])
        bar = [Segment(share, colour) for colour, share in totals.items()]
        return sorted(bar, key=lambda segment: segment.colour == OTHER_CLASSES)

    def legend(self) -> list[LegendItem]:
        items = [
            LegendItem((colour,), LABEL.shorten(name, LEGEND_ROOM))
            for colour, name in zip(self.colours, self.names, strict=True)
            if colour != OTHER_CLASSES
        ]
        if others := len(self.names) - len(items):
            text = counted(others, "other class", "other classes")
            items.append(LegendItem((OTHER_CLASSES,), text))
        return items + self.legend_notes()

    def legend_notes(self) -> list[LegendItem]:
        """Says what readers could not guess: that figures are weighted, or how classes follow."""
        decision, notes = self.model.decision, []
        if self.weighted:
            notes.append("colours and bars are weighted by class")
        if decision.cutoff is not None and decision.positive is not None:
            name = LABEL.shorten(self.class_name(decision.positive), LEGEND_ROOM)
            notes.append(f"predicts {name} from {100 * decision.cutoff:.4g}%")
        elif decision.error_costs is not None:
            notes.append("predicts the class of least expected cost")
        return [LegendItem((), note) for note in notes]

    def ranked(self, leaves: NDArray[np.intp]) -> NDArray[np.intp]:
        """By class, and within a class the surest first."""
        if self.model.decision.positive is not None:
            return super().ranked(leaves)
        return leaves[np.lexsort((-self.confidences[leaves], self.model.labels[leaves]))]


class RateStyle(ClassStyle):
    """Every box gives the positive class's probability, and is coloured by it."""

    def __init__(self, model: Model, shown: Sequence[int], positive: int) -> None:
        super().__init__(model, shown)
        self.positive, self.rates = positive, model.answers[:, positive]
        self.scale = RateScale(model.nodes, self.rates, shown)
        self.subject += f" = {self.names[positive]}"
        self.measure = "rate"

    def percent(self, rate: float) -> str:
        return percent_text(rate, self.scale.span)

    def headline(self, node: int) -> str:
        return f"{self.percent(float(self.rates[node]))} {self.class_name(self.positive)}"

    def figure(self, node: int) -> str:
        return self.weighted.strip()

    def notes(self, node: int) -> list[str]:
        return [*self.unweighted_note(node, self.positive), f"predicts {self.prediction(node)}"]

    def summary(self, node: int) -> list[str]:
        return [self.headline(node) + self.weighted, *self.unweighted_note(node, self.positive)]

    def details(self, node: int) -> list[tuple[str, str]]:
        details = super().details(node)
        if self.model.smoothing and self.nodes.n_rows[node]:
            assert self.nodes.class_weights is not None
            seen = self.model.without_class_weights(self.nodes.class_weights[node])[self.positive]
            name = f"{self.names[self.positive]} among its training rows"
            details.append((name, share_text(float(seen))))
        return details

    def fill(self, node: int) -> str:
        return self.scale.colour(node)

    def colour(self, node: int) -> str:
        return darker(self.fill(node))

    def bar(self, node: int) -> list[Segment]:
        rate = float(self.rates[node])
        bar = Segment(rate, self.colour(node)), Segment(1 - rate, TRACK)
        return [segment for segment in bar if segment.share > 0]

    def legend(self) -> list[LegendItem]:
        return self.scale_legend(self.scale, self.percent) + self.legend_notes()


class RegressionStyle(Style):
    """Every box gives its estimate, and is coloured by it."""

    def __init__(self, model: Model, shown: Sequence[int]) -> None:
        super().__init__(model)
        self.estimates = model.answers[:, 0]
        self.scale = Scale(model.nodes, self.estimates, shown)
        self.measure = "median" if model.criterion == "absolute_error" else "mean"
        self.events = None
        if model.schema.exposure:
            self.subject += f" per unit of {label_text(model.schema.exposure)}"
            self.measure, self.events = "rate", event_counts(model)
        # The spread of Poisson counts follows from their mean, so it would add nothing.
        names = {"squared_error": "standard deviation", "absolute_error": "mean absolute deviation"}
        self.spread_name = names.get(model.criterion, "")
        self.spreads = own_spreads(model) if self.spread_name else np.zeros(len(model.nodes))

    def number(self, value: float) -> str:
        """Three significant digits of the value, or of the range shown if that needs more."""
        scale = min(abs(value), self.scale.span) or abs(value)
        if not 0 < scale < math.inf:
            return f"{value:g}"
        decimals = 2 - math.floor(math.log10(scale))
        if 1e-4 <= abs(value) < 1e15 and decimals < 16:
            return f"{value:,.{0 if value.is_integer() else max(0, decimals)}f}"
        return f"{value:.{min(17, decimals + 1 + math.floor(math.log10(abs(value))))}g}"

    def headline(self, node: int) -> str:
        return self.number(float(self.estimates[node]))

    def figure(self, node: int) -> str:
        return f"± {self.number(float(self.spreads[node]))}" if self.spreads[node] else ""

    def notes(self, node: int) -> list[str]:
        return [] if self.events is None else [events_text(float(self.events[node]))]

    def summary(self, node: int) -> list[str]:
        return [f"{self.measure} {self.headline(node)}", *self.notes(node)]

    def details(self, node: int) -> list[tuple[str, str]]:
        details = [(self.measure, self.headline(node))]
        if self.model.smoothing and self.nodes.n_rows[node]:
            assert self.nodes.estimate is not None
            own = self.number(float(self.nodes.estimate[node]))
            details.append((f"{self.measure} before smoothing", own))
        if self.spreads[node]:
            details.append((self.spread_name, self.number(float(self.spreads[node]))))
        return details

    def fill(self, node: int) -> str:
        return self.scale.colour(node)

    def bar(self, node: int) -> list[Segment]:
        """A mark at the estimate, on a band as wide as the spread."""
        start = float(self.scale.places[node]) * (1 - MARK)
        end = 1 - MARK - start
        span = self.scale.span
        reach = float(self.spreads[node]) / span * (1 - MARK) if span else 0
        left, right = min(start, reach), min(end, reach)
        band = self.colour(node)
        shares = (start - left, left, MARK, right, end - right)
        pieces = zip(shares, (TRACK, band, FOREGROUND, band, TRACK), strict=True)
        return [Segment(share, colour) for share, colour in pieces if share > 0]

    def legend(self) -> list[LegendItem]:
        items = self.scale_legend(self.scale, self.number)
        if self.spread_name:
            items.append(LegendItem((), f"{self.measure} ± {self.spread_name}"))
        return items


def style_for(model: Model, shown: Sequence[int]) -> Style:
    if model.schema.is_regression:
        return RegressionStyle(model, shown)
    positive = model.decision.positive
    return ClassStyle(model, shown) if positive is None else RateStyle(model, shown, positive)


def own_spreads(model: Model) -> NDArray[np.float64]:
    """How far each node's own rows lie from their centre, or 0 where that would mislead.

    One or two rows, or rows that are all equal, would suggest a certainty that new rows will not
    bear out, so such a node shows no spread at all.
    """
    spreads = np.maximum(model.costs, 0) / model.nodes.weight
    if model.criterion == "squared_error":
        spreads = np.sqrt(spreads)
    # Sums of equal numbers are not exact, so their spread need not come out as exactly 0.
    noise = np.maximum(
        ROUNDING * spreads[model.nodes.parent.clip(0)], 4 * np.spacing(np.abs(model.answers[:, 0]))
    )
    return np.where((model.nodes.n_rows >= ROWS_FOR_A_SPREAD) & (spreads > noise), spreads, 0)


@lru_cache(maxsize=1 << 14)
def percent_text(share: float, span: float = 0) -> str:
    """A percentage that reads 0% or 100% only if it is.

    It has two significant digits of the distance from 0% or 100%, or of `span` if that is less.
    """
    if not 0 < share < 1:
        return "100%" if share >= 1 else "0%"
    least = 10.0**-MAX_PERCENT_DECIMALS
    if 100 * min(share, 1 - share) < least:
        return f"<{least:g}%" if share < 0.5 else f">{100 - least:g}%"
    distance = float(f"{100 * min(share, 1 - share, span or 1):.2g}")
    decimals = min(1 - math.floor(math.log10(distance)), MAX_PERCENT_DECIMALS)
    text = f"{100 * share:.{decimals}f}"
    return f"{text.rstrip('0').rstrip('.') if decimals else text}%"
