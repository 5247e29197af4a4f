"""How class probabilities become a class: by the largest, by least expected cost or by a cutoff."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.model._nodewise import first_largest

# Scores this close, relative to the larger, differ by rounding alone and count as a tie.
CLASS_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Decision:
    """The one rule that predictions, pruning and every export follow. Classes are indices.

    Attributes
    ----------
    class_order : tuple of int
        The classes in the order in which they win ties.
    positive : int or None
        The class of interest, if there is one.
    error_costs : ndarray of shape (classes, classes), or None
        The cost of predicting the column's class for a row that is of the row's class.
    cutoff : float or None
        The probability from which `positive` is predicted. It takes precedence over the costs,
        which then serve only to score the tree.
    """

    class_order: tuple[int, ...]
    positive: int | None = None
    error_costs: NDArray[np.float64] | None = None
    cutoff: float | None = None

    @cached_property
    def tie_order(self) -> tuple[int, ...]:
        """As `class_order`, except that a probability right on the cutoff is positive."""
        if self.cutoff is None:
            return self.class_order
        return tuple(sorted(self.class_order, key=lambda k: k != self.positive))

    @cached_property
    def scores(self) -> NDArray[np.float64] | None:
        """A matrix such that the class is the largest entry of ``probabilities @ scores``.

        None if the probabilities themselves are compared. No entry is negative, so that ties can
        be judged relative to the largest score. A cutoff among three or more classes has no such
        matrix, and `cuts_off_first` says so.
        """
        if self.cutoff is None:
            return None if self.error_costs is None else self.error_costs.max() - self.error_costs
        if self.cuts_off_first:
            return None
        # p >= cutoff is the same as p * (1 - cutoff) >= (1 - p) * cutoff.
        return np.diag(np.where(np.arange(2) == self.positive, 1 - self.cutoff, self.cutoff))

    @property
    def cuts_off_first(self) -> bool:
        """Whether the cutoff is tested first, and below it the most probable other class wins."""
        return self.cutoff is not None and len(self.class_order) != 2

    def classes(self, probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
        """The class for each row of probabilities."""
        scores = probabilities if self.scores is None else probabilities @ self.scores
        if self.cutoff is not None and self.cuts_off_first:
            reached = probabilities[:, self.positive] >= self.cutoff * (1 - CLASS_TIE)
            scores = scores.copy()
            scores[:, self.positive] = np.where(reached, 2, -1)
        order = np.array(self.tie_order, np.intp)
        return first_largest(np.ascontiguousarray(scores), order, CLASS_TIE)
