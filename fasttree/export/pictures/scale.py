"""One colour scale for all the rates, or all the estimates, in a picture."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fasttree.export.pictures.palette import RAMP_STEPS, ramp
from fasttree.model.nodes import Nodes

OUTLYING = 0.02  # the share of the rows that may lie beyond each end of the scale


class Scale:
    """Runs from the lowest to the highest value among the leaves of the `shown` nodes.

    Attributes
    ----------
    low, high : float
        The ends of the scale.
    has_lower, has_higher : bool
        Whether a few outlying leaves lie beyond that end.
    places : ndarray
        Each node's place on the scale, from 0 to 1.
    """

    def __init__(self, nodes: Nodes, values: NDArray[np.float64], shown: Sequence[int]) -> None:
        leaves = np.setdiff1d(shown, nodes.parent[shown])
        self.low, self.high = usual_range(values[leaves], nodes.weight[leaves])
        self.span = self.high - self.low
        self.has_lower = bool(values[leaves].min() < self.low)
        self.has_higher = bool(values[leaves].max() > self.high)
        self.places = np.full(len(values), 0.5)
        self._colour_by_place: dict[float, str] = {}
        if half_span := self.high / 2 - self.low / 2:  # The difference of halves cannot overflow.
            self.places = (values.clip(self.low, self.high) / 2 - self.low / 2) / half_span

    def colour(self, node: int) -> str:
        place = self.places.item(node)
        if place not in self._colour_by_place:
            self._colour_by_place[place] = self.colour_at(place)
        return self._colour_by_place[place]

    def colour_at(self, place: float) -> str:
        return ramp()[round(place * (RAMP_STEPS - 1))]

    def colours(self) -> tuple[str, ...]:
        """The colours of evenly spaced values, for the legend."""
        return tuple(map(self.colour_at, np.linspace(0, 1, RAMP_STEPS).tolist()))


class RateScale(Scale):
    """Gives more of its colours to rates near 0 and 1, by the arcsine transformation.

    Going from 3% to 11% nearly quadruples a risk, so it should look like a larger step than going
    from 45% to 53%.
    """

    def colour_at(self, place: float) -> str:
        rates = self.low, self.low + place * self.span, self.high
        low, angle, high = (math.asin(math.sqrt(min(rate, 1))) for rate in rates)
        return super().colour_at((angle - low) / (high - low) if high > low else place)


def usual_range(values: NDArray[np.float64], weights: NDArray[np.float64]) -> tuple[float, float]:
    """The least and greatest value, unless a few outlying rows would make the rest look alike."""
    least, greatest = float(values.min()), float(values.max())
    shares = (OUTLYING, 1 - OUTLYING)
    low, high = np.quantile(values, shares, weights=weights, method="inverted_cdf").tolist()
    return (low, high) if 0 < high - low < (greatest - least) / 2 else (least, greatest)
