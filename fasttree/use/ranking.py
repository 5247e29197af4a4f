"""How well the probabilities of one class put its rows ahead of the others."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Ranking:
    """For each distinct probability, from the highest, the weight of the rows that were given it.

    Attributes
    ----------
    hits : ndarray
        The weight of the rows that are of the class.
    misses : ndarray
        The weight of all other rows.

    For a quantity the predictions are estimates, `hits` is the weighted sum of the targets, and
    `misses` is what remains of the weight. Then only `gains` has a meaning.
    """

    predictions: NDArray[np.float64]
    hits: NDArray[np.float64]
    misses: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        predictions: NDArray[np.float64],
        hits: NDArray[np.float64],
        totals: NDArray[np.float64],
    ) -> "Ranking":
        """From groups of rows in any order. Groups with the same probability are tied."""
        order = np.argsort(predictions)[::-1]
        ranked = predictions[order]
        starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
        sums = (np.add.reduceat(weights[order], starts) for weights in (hits, totals - hits))
        return cls(ranked[starts], *sums)

    @property
    def has_both(self) -> bool:
        """Whether there are rows of the class and other rows, without which nothing is ranked."""
        return bool(self.hits.any() and self.misses.any())

    def roc(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The false and the true positive rate as the cutoff falls past each probability."""
        return _running_share(self.misses), _running_share(self.hits)

    def gains(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Likewise, the share of all rows that is taken, and the share of the class in them."""
        return _running_share(self.hits + self.misses), _running_share(self.hits)

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        if not self.has_both:
            return math.nan
        false, true = self.roc()
        return min(float(np.trapezoid(true, false)), 1.0)

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the two rates."""
        if not self.has_both:
            return math.nan
        false, true = self.roc()
        return float(np.abs(true - false).max())


def _running_share(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    running = np.append(0.0, weights.cumsum())
    return running / running[-1]
