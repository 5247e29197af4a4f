"""A tree's `Decision`, in the form that exported programs apply to blended probabilities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model


class ClassChoice(NamedTuple):
    """Predict `positive` if its probability reaches `cutoff`, and else the best candidate.

    Scores are linear in the probabilities. So the scores of a row that is shared among leaves are
    the weighted mean of those leaves' scores.

    Attributes
    ----------
    candidates : list of int
        Classes, in the order in which they win ties. Scores within `CLASS_TIE` of the highest tie.
    weights : ndarray of shape (classes, candidates), or None
        The scores are ``probabilities @ weights``. None if they are the candidates' probabilities.
    positive : int or None
        None if there is no cutoff to test first.
    cutoff : float
        Already lowered by the tolerance for rounding.
    """

    candidates: list[int]
    weights: NDArray[np.float64] | None
    positive: int | None = None
    cutoff: float = 0.0

    def scores(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.weights is None:
            return probabilities[:, self.candidates]
        return probabilities @ self.weights


def class_choice(model: Model) -> ClassChoice:
    decision = model.decision
    order = list(decision.tie_order)
    if decision.cutoff is not None and decision.cuts_off_first and len(order) > 1:
        others = [k for k in order if k != decision.positive]
        return ClassChoice(others, None, decision.positive, decision.cutoff * (1 - CLASS_TIE))
    return ClassChoice(order, None if decision.scores is None else decision.scores[:, order])
