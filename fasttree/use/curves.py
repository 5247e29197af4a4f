"""What the charts of gains, ROC and calibration draw, from the sums of the scored rows."""

from dataclasses import dataclass

import numpy as np

from fasttree.model.fitted import Model
from fasttree.prune.rows import Part
from fasttree.use.class_counts import ClassCounts
from fasttree.use.leaf_sums import training_figures
from fasttree.use.predict import Predictor
from fasttree.use.ranking import Ranking


@dataclass(frozen=True)
class RankedAmounts:
    """Scored rows of a regression tree, summed by their estimate."""

    n_rows: int
    ranking: Ranking

    def __add__(self, other: "RankedAmounts") -> "RankedAmounts":
        pairs = ((r.predictions, r.hits, r.hits + r.misses) for r in (self.ranking, other.ranking))
        joined = map(np.concatenate, zip(*pairs, strict=True))
        return RankedAmounts(self.n_rows + other.n_rows, Ranking.of(*joined))


def rank_amounts(part: Part, predictor: Predictor) -> RankedAmounts:
    predicted = part.at_rows(predictor.predict(part.table.cells, part.n_threads))
    ranking = Ranking.of(predicted, part.targets * part.weights, part.weights)
    return RankedAmounts(len(part.sample), ranking)


def training_ranking(model: Model, positive: int) -> Ranking:
    figures = training_figures(model, positive)
    at = figures.weight > 0
    weight = figures.weight[at]
    return Ranking.of(model.answers[at, positive], weight * figures.rate[at], weight)


def decided_rates(model: Model, counts: ClassCounts, positive: int) -> tuple[float, float] | None:
    """The false and the true positive rate of the classes that the tree predicts."""
    groups = counts.groups(model)
    is_taken = model.decision.classes(groups.answers) == positive
    ranking = Ranking.of(is_taken * 1.0, groups.counts[:, positive + 1], groups.counts.sum(axis=1))
    if not ranking.has_both:
        return None
    false, true = ranking.roc()
    point = int(is_taken.any())
    return float(false[point]), float(true[point])
