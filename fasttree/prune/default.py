"""The rule of ``pruning="auto"`` for CART: the size and the smoothing, chosen together.

Held-out rows score each tree of the cost-complexity sequence under each smoothing, by a proper
score. The error rate would be a flat and noisy guide, and blind to a rare class. The rule takes
the smallest tree that trails the best pair by no more than chance.

Chance is judged from the *difference* between two trees on the same rows, which varies far less
than either score. The rows are summed in blocks that keep groups and copies together, and the
spread of the blocks gives the standard error, so rows that depend on each other do not fool it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune._held_out import losses_by_tree
from fasttree.prune.measures import Arrivals, Curve, Curves, Measure, Scoring
from fasttree.prune.outliers import NO_LIMITS, Excess, Limits, excess_by_node, with_true_counts
from fasttree.prune.rows import Part, Rows
from fasttree.prune.sequence import Sequence, cost_complexity
from fasttree.prune.shuffle import positions
from fasttree.prune.smoothing import smoothed, smoothed_answers, with_answers
from fasttree.threads import thread_map

# Probabilities are always smoothed a little, as no number of rows proves a class impossible.
CLASS_SMOOTHINGS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0)
REGRESSION_SMOOTHINGS = (0.0, 1.0, 3.0, 8.0, 16.0, 32.0, 64.0, 128.0)
# In standard errors. A regression tree gains a little from every leaf for a long way, so it needs
# the firmer hand.
CLASS_SE_RULE, REGRESSION_SE_RULE = 0.9, 1.4
# Among many pairs, one will beat the single leaf by luck. So a tree must beat it by this much.
EVIDENCE_FOR_A_SPLIT = 1.0
# On many rows even a trifling gain is beyond chance, and would be bought with hundreds of leaves.
# So the standard error is taken to be at least this share of the best score, times the share of the
# single leaf's score that the best tree saves.
NEGLIGIBLE = 0.02
# With smoothing, the score of a large table keeps creeping up for tens of thousands of leaves. So
# its tree may have only this many times the leaves of the best tree without smoothing. That limit
# does most of the work of NEGLIGIBLE, which is then smaller.
LARGE_TABLE_ROWS = 100_000
CLASS_HEADROOM, REGRESSION_HEADROOM = 1.3, 1.0
LARGE_CLASS_NEGLIGIBLE, LARGE_REGRESSION_NEGLIGIBLE = 0.0, 0.005
THREADED_ROWS = 10_000  # Fewer held-out rows are scored before threads would help.
N_BLOCKS = 53  # a prime, so that each fold has rows of every block
MOST_ANSWERS_AT_ONCE = 1 << 21  # With many classes, the smoothings are scored a few at a time.


class Trial(NamedTuple):
    """A grown tree, ready to be scored and pruned at any alpha and smoothing."""

    model: Model  # of the capped targets, if there are outliers
    sequence: Sequence
    excess: Excess | None  # what the outliers have beyond the cap

    @classmethod
    def of(cls, model: Model, rows: Rows, limits: Limits, smoothing: float | str) -> "Trial":
        """`rows` are those that the model was grown on."""
        excess = None
        if limits != NO_LIMITS:
            # Whoever turns smoothing off wants plain means, with every outlier in them.
            excess = excess_by_node(model, rows, limits, count_all=smoothing == 0)
        return cls(model, cost_complexity(model, "impurity"), excess)

    @property
    def true_sequence(self) -> Sequence:
        if self.excess is None:
            return self.sequence
        return Sequence(with_true_counts(self.model.nodes, self.excess), self.sequence.levels)

    def pruned(self, alpha: float, smoothing: float) -> Model:
        if self.excess is None:
            nodes = smoothed(self.sequence.tree(alpha), smoothing)
        else:
            nodes = self.with_answers(smoothing).collapse(self.sequence.levels <= alpha)
        return replace(self.model, nodes=nodes, smoothing=smoothing)

    def with_answers(self, smoothing: float) -> Nodes:
        """The whole tree of a table with outliers, with its true counts."""
        assert self.excess is not None
        answers = smoothed_answers(self.model.nodes, [smoothing])[:, 0]
        return with_answers(self.true_sequence.nodes, answers + self.excess.shift[:, None])


class Choice(NamedTuple):
    tree: int  # among the candidates
    smoothing: float
    curves: Curves  # of each candidate under its own best smoothing


@dataclass(frozen=True, eq=False)
class BlockScores:
    """Held-out sums, which add up over folds and partitions."""

    sums: NDArray[np.float64]  # by measure, block, candidate and smoothing
    sizes: NDArray[np.float64]  # each block's weight, and each block's rows

    def __add__(self, other: "BlockScores") -> "BlockScores":
        return BlockScores(self.sums + other.sums, self.sizes + other.sizes)

    @cached_property
    def n_rows(self) -> int:
        return round(self.sizes[1].sum())


@dataclass(frozen=True, eq=False)
class Candidates:
    """The pairs of a size and a smoothing that are tried."""

    scoring: Scoring
    alphas: NDArray[np.float64]  # falling, so that the trees grow
    smoothings: tuple[float, ...]
    regression: bool

    @classmethod
    def of(
        cls, scoring: Scoring, alphas: NDArray[np.float64], smoothing: float | str, regression: bool
    ) -> "Candidates":
        tried = REGRESSION_SMOOTHINGS if regression else CLASS_SMOOTHINGS
        smoothings = tried if smoothing == "auto" else (float(smoothing),)
        return cls(scoring, alphas, smoothings, regression)

    @property
    def n_trees(self) -> int:
        return len(self.alphas)

    def score(self, part: Part, trial: Trial) -> BlockScores:
        model, scoring = trial.model, self.scoring
        found = Arrivals.of(part, model)
        blocks = (positions(part) % N_BLOCKS)[found.position]
        first_tree = (-self.alphas).searchsorted(-trial.sequence.levels, "right")
        sums = np.empty((len(scoring.measures), N_BLOCKS, self.n_trees, len(self.smoothings)))
        step = max(1, MOST_ANSWERS_AT_ONCE // (len(model.nodes) * len(model.schema.classes) + 1))
        n_threads = part.n_threads if len(found.ends) >= THREADED_ROWS else 1
        step = min(step, ceil(len(self.smoothings) * len(scoring.measures) / n_threads))

        def add_up(some: slice, answers: NDArray[np.float64], k: int) -> None:
            measure = scoring.measures[k]
            # The proper score is of the capped targets, without their excess.
            excess = None if measure is Measure.LOSS else trial.excess
            sums[k, :, :, some] = losses_by_tree(
                scoring.losses(measure, model, _finished(model, answers, excess)),
                model.nodes.parent,
                first_tree,
                self.n_trees,
                found.ends,
                *scoring.targets_and_weights(measure, found),
                blocks,
                N_BLOCKS,
            )

        def score_smoothings(start: int) -> None:
            some = slice(start, start + step)
            answers = smoothed_answers(model.nodes, self.smoothings[some])
            thread_map(partial(add_up, some, answers), range(len(scoring.measures)), n_threads)

        starts = range(0, len(self.smoothings), step)
        thread_map(score_smoothings, starts, max(1, n_threads // len(scoring.measures)))
        sizes = [np.bincount(blocks, each, N_BLOCKS) for each in (found.weights, found.shares)]
        return BlockScores(sums, np.array(sizes))

    def n_allowed(self, scores: BlockScores, n_leaves: NDArray[np.int64], n_rows: int) -> int:
        """How many of the trees, which have these sizes, are small enough for this many rows.

        The limit fades out below a large table's rows, so that one row more never costs much.
        """
        best_unsmoothed = scores.sums[..., 0].sum(axis=1).argmin(axis=1).max()  # by any measure
        headroom = REGRESSION_HEADROOM if self.regression else CLASS_HEADROOM
        headroom *= max(LARGE_TABLE_ROWS / n_rows, 1) ** 2
        return int(n_leaves.searchsorted(headroom * n_leaves[best_unsmoothed], "right"))

    def choose(
        self, scores: BlockScores, se_rule: float, negligible: float = 0.0, end: int | None = None
    ) -> Choice:
        """Among the trees before `end`."""
        measures, (weights, n_rows) = self.scoring.measures, scores.sizes
        proper = Measure.LOSS if Measure.LOSS in measures else Measure.ERROR
        totals = scores.sums[measures.index(proper)].sum(axis=0)
        # Of smoothings that only rounding tells apart, the least is taken.
        is_best = totals <= totals.min(axis=1, keepdims=True) + 1e-12 * totals.max()
        smoothings = is_best.argmax(axis=1)
        at_best = scores.sums[:, :, np.arange(self.n_trees), smoothings]
        by_block = dict(zip(measures, at_best, strict=True))
        tree = _smallest_near_best(by_block[proper][:, :end], weights, se_rule, negligible)
        if Measure.COST in measures:
            # Leaves on either side of the break-even probability may differ too little to move
            # the proper score. The cost is noisier, so it may not go past that score's best tree.
            costs = by_block[Measure.COST][:, : totals[:end].min(axis=1).argmin() + 1]
            tree = max(tree, _smallest_near_best(costs, weights, se_rule, negligible))
        curves = {}
        for measure, sums in by_block.items():
            mean, se = _curve(sums, n_rows if measure is Measure.PLAIN_ERROR else weights)
            if not self.regression and measure in (Measure.ERROR, Measure.PLAIN_ERROR):
                # The blocks all have the same mix of classes, so they would hide how much an error
                # rate varies with the mix that a new sample happens to have.
                se = np.maximum(se, np.sqrt((mean * (1 - mean)).clip(0) / scores.n_rows))
            curves[measure] = Curve(self.scoring.unit * mean.clip(0), self.scoring.unit * se)
        return Choice(tree, self.smoothings[smoothings[tree]], curves)


def default_se_rule(regression: bool) -> float:
    return REGRESSION_SE_RULE if regression else CLASS_SE_RULE


def negligible_share(n_rows: int, regression: bool) -> float:
    if n_rows < LARGE_TABLE_ROWS:
        return NEGLIGIBLE
    return LARGE_REGRESSION_NEGLIGIBLE if regression else LARGE_CLASS_NEGLIGIBLE


def is_exact(nodes: Nodes) -> bool:
    """Whether a regression's leaves fit their rows exactly. Smoothing would only blur that."""
    if nodes.loss is None:
        return False
    return bool(nodes.loss[nodes.n_children == 0].sum() <= 1e-12 * nodes.loss[0])


def _finished(
    model: Model, answers: NDArray[np.float64], excess: Excess | None
) -> NDArray[np.float64]:
    """Smoothed answers as the tree would give them: with outliers, and held to constraints."""
    if excess is not None:
        answers = answers + excess.shift[:, None, None]
    if model.nodes.bounds is None:
        return answers
    variants = answers[..., 0] if model.schema.is_regression else answers
    held = [model.nodes.within_bounds(variants[:, v]) for v in range(answers.shape[1])]
    return np.stack(held, axis=1).reshape(answers.shape)


def _curve(sums: NDArray[np.float64], weights: NDArray[np.float64]) -> Curve:
    """The mean of each column of sums by block, with the standard error of such a ratio."""
    n_blocks, total = np.count_nonzero(weights), weights.sum()
    mean = sums.sum(axis=0) / total
    deviations = (sums - weights[:, None] * mean) / total
    return Curve(mean, np.sqrt((deviations**2).sum(axis=0) * n_blocks / max(n_blocks - 1, 1)))


def _smallest_near_best(
    sums: NDArray[np.float64], weights: NDArray[np.float64], se_rule: float, share: float
) -> int:
    totals = sums.sum(axis=0)
    behind = _curve(sums - sums[:, totals.argmin(), None], weights)
    best, root = totals.min() / weights.sum(), totals[0] / weights.sum()
    negligible = share * best * (1 - best / root) if root > 0 else 0.0
    allowed = se_rule * np.maximum(behind.standard_error, negligible)
    allowed[0] = max(se_rule, EVIDENCE_FOR_A_SPLIT) * behind.standard_error[0]
    rounding = 1e-13 * totals.max() / weights.sum()
    return int(np.argmax(behind.mean <= allowed + rounding))
