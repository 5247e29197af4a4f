"""Runs the folds of the default tree, and applies the rule of `default.py` to their scores."""

from dataclasses import replace
from functools import cache, partial
from math import ceil, inf

import numpy as np

from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.prune.cross_validation import (
    ENOUGH_HELD_OUT_ROWS,
    Growth,
    deciding_as,
    folds_holding,
    for_each_fold,
    total,
)
from fasttree.prune.default import (
    BlockScores,
    Candidates,
    Trial,
    default_se_rule,
    is_exact,
    negligible_share,
)
from fasttree.prune.folds import Fold
from fasttree.prune.intervals import with_residuals
from fasttree.prune.measures import Scoring
from fasttree.prune.outliers import Limits
from fasttree.prune.pilot import stopping_early, thinned
from fasttree.prune.plan import Plan
from fasttree.prune.record import sequence_record, sizes_to_list
from fasttree.prune.rows import Rows
from fasttree.prune.sequence import cost_complexity

# A rare class needs this many held-out rows too, before a large table skips any folds.
ENOUGH_OUTSIDE_COMMONEST = 5_000
MOST_SCORED = 2  # times the held-out rows that are enough; a fold's further rows are not scored


def size_by_score(
    rows: Rows, folds: list[Fold], held_out: Rows | None, limits: Limits, plan: Plan
) -> Model:
    """The default rule, on folds or else on one set of held-out rows."""
    parameters, regression = plan.parameters, rows.schema.is_regression
    folds = [*map(cache, folds[:1]), *folds[1:]]  # The pilot needs the first fold's rows too.
    growth = _growth(rows, folds, limits, plan)
    grown = Trial.of(growth.grow(rows), rows, limits, parameters.smoothing)
    if len(grown.model.nodes) == 1:  # The folds have only the single leaf to score.
        growth.rules = replace(plan.rules, max_depth=0)
    sequence = grown.sequence
    n_leaves = sequence.n_leaves()
    listed = sizes_to_list(n_leaves)
    is_weighted = (rows if held_out is None else held_out).is_weighted
    scoring = Scoring.for_model(grown.model, is_weighted, with_loss=True, limits=limits)
    alphas = (sequence.middles if folds else sequence.cutoffs)[listed]
    candidates = Candidates.of(scoring, alphas, parameters.smoothing, regression)
    most_scored = inf
    if folds and parameters.cv is None and plan.division.is_plain:
        n_needed = _held_out_rows_needed(grown.model.nodes)
        folds = folds[: folds_holding(ceil(n_needed), len(rows), len(folds))]
        growth.n_trees, most_scored = len(folds) + 1, MOST_SCORED * n_needed

    def run(fold: Fold, n_threads: int) -> tuple[BlockScores, tuple[Trial, Rows] | None]:
        train, test = fold()
        test = thinned(most_scored, test)
        model = deciding_as(grown.model, growth.grow(train, n_threads))
        trial = Trial.of(model, train, limits, parameters.smoothing)
        return test.add_up(candidates.score, trial), (trial, test) if regression else None

    if held_out is None:
        results = for_each_fold(rows, folds, run)
    else:
        results = [(held_out.add_up(candidates.score, grown), (grown, held_out))]
    scores, trials = zip(*results, strict=True)
    summed = total(scores)
    se_rule = default_se_rule(regression) if parameters.se_rule is None else parameters.se_rule
    negligible = negligible_share(len(rows), regression)
    end = candidates.n_allowed(summed, n_leaves[listed], len(rows))
    chosen, smoothing, curves = candidates.choose(summed, float(se_rule), negligible, end)
    pruned = grown.pruned(sequence.cutoffs[listed[chosen]], smoothing)
    if parameters.smoothing == "auto" and is_exact(pruned.nodes):
        pruned, smoothing = grown.pruned(sequence.cutoffs[listed[chosen]], 0.0), 0.0
    record = sequence_record(
        grown.true_sequence, scoring, curves, chosen, summed.n_rows, len(folds), listed=listed
    )
    record.update({"ccp_risk": "impurity", "se_rule": float(se_rule), "chosen_by": "cv_loss"})
    plan.division.note_in(record)
    tested = (
        (trial.pruned(alphas[chosen], smoothing), test) for trial, test in filter(None, trials)
    )
    caps_outliers = parameters.criterion == "squared_error" and parameters.smoothing != 0
    pruned = with_residuals(replace(pruned, pruning=record, caps_outliers=caps_outliers), tested)
    if parameters.search == "greedy":
        return pruned
    # The search needs the counts of the capped targets, and puts the true ones back itself.
    on_capped = replace(pruned, nodes=sequence.tree(sequence.cutoffs[listed[chosen]]))
    return plan.searched(on_capped, rows, limits)


def _growth(rows: Rows, folds: list[Fold], limits: Limits, plan: Plan) -> Growth:
    growth = Growth(plan.plain_model, 1, None, plan.rules)
    if not folds:
        return growth
    rules = stopping_early(plan.rules, rows, folds[0], growth.grow, limits)
    as_model = partial(_paying_splits, plan, rules.break_even_gain)
    return Growth(as_model, len(folds) + 1, plan.progress, rules)


def _paying_splits(plan: Plan, least_gain: float, nodes: Nodes) -> Model:
    """A tree that stopped early is complete only down to the alpha of that gain."""
    model = plan.plain_model(nodes)
    if least_gain == 0:
        return model
    sequence = cost_complexity(model, "impurity")
    return replace(model, nodes=sequence.tree(least_gain / float(nodes.weight[0])))


def _held_out_rows_needed(nodes: Nodes) -> float:
    if nodes.class_weights is None:
        return ENOUGH_HELD_OUT_ROWS
    outside_commonest = 1 - float(np.max(nodes.class_weights[0]) / nodes.weight[0])
    return max(ENOUGH_HELD_OUT_ROWS, ENOUGH_OUTSIDE_COMMONEST / max(outside_commonest, 1e-12))
