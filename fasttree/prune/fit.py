"""Grows a tree and prunes it, holding rows out or cross-validating where the method asks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from fasttree.encode.table import Table
from fasttree.grow.rules import Rules
from fasttree.grow.steps import Steps, in_steps, on_multiples
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.parameters import Parameters
from fasttree.progress import Progress
from fasttree.prune import methods, outliers
from fasttree.prune.cross_validation import Growth, for_each_fold, total
from fasttree.prune.default import BlockScores, Candidates, Trial, default_se_rule, is_exact
from fasttree.prune.folds import FEWEST_ROWS_FOR_FOLDS, Division, Fold
from fasttree.prune.intervals import with_residuals
from fasttree.prune.lookahead import with_lookahead
from fasttree.prune.measures import Scoring
from fasttree.prune.outliers import NO_LIMITS, Limits
from fasttree.prune.record import sequence_record, sizes_to_list
from fasttree.prune.rows import Rows
from fasttree.prune.sequence import Sequence, cost_complexity
from fasttree.prune.smoothing import smoothed
from fasttree.prune.tally import HeldOutScores, tally_rows

DEFAULT_VALIDATION_FRACTION = 0.3
# The default runs only as many of a large table's folds as it takes to hold out this many rows,
# and this many outside the commonest class. More would hardly sharpen the choice.
ENOUGH_HELD_OUT_ROWS, ENOUGH_OUTSIDE_COMMONEST = 40_000, 5_000


@dataclass(frozen=True)
class Plan:
    """How one tree is to be grown and pruned."""

    parameters: Parameters  # settled
    rules: Rules
    as_model: Callable[[Nodes], Model]  # adds the schema, the recipe and the decision
    division: Division
    progress: Progress | None = None
    steps: Steps = ()  # of thresholds
    search_progress: Progress | None = None  # of the lookahead

    def preparation(self, limits: Limits) -> Callable[[Table], Table] | None:
        """What is to be done to a table before a grower sees it."""
        return partial(_prepared, self.steps, limits) if self.steps or limits != NO_LIMITS else None

    def plain_model(self, grown: Nodes) -> Model:
        return self.as_model(on_multiples(self.steps, grown) if self.steps else grown)

    def smoothed_model(self, nodes: Nodes) -> Model:
        """With the smoothing that the user set, if any."""
        smoothing = 0.0 if self.parameters.smoothing == "auto" else float(self.parameters.smoothing)
        if smoothing == 0:
            return self.plain_model(nodes)
        return replace(self.plain_model(smoothed(nodes, smoothing)), smoothing=smoothing)

    def searched(self, model: Model, rows: Rows, limits: Limits = NO_LIMITS) -> Model:
        """The tree of the search that was asked for, given the pruned greedy tree of these rows."""
        if self.parameters.search == "greedy":
            return model
        return with_lookahead(
            model, rows, self.parameters, self.search_progress, self.steps, limits
        )


def _prepared(steps: Steps, limits: Limits, table: Table) -> Table:
    table = in_steps(steps, table) if steps else table
    return table if limits == NO_LIMITS else outliers.capped(limits, table)


def cross_validates(parameters: Parameters) -> bool:
    sizes = parameters.ccp_alpha, parameters.validation_data, parameters.validation_fraction
    return parameters.pruning == "cost_complexity" and all(size is None for size in sizes)


def has_rows_for_folds(parameters: Parameters, n_rows: int) -> bool:
    return parameters.cv is not None or n_rows >= FEWEST_ROWS_FOR_FOLDS


def grow_and_prune(rows: Rows, held_out: Rows | None, plan: Plan) -> Model:
    parameters, division = plan.parameters, plan.division
    methods.check_task(parameters.pruning, rows.schema.is_regression)
    limits = NO_LIMITS
    if parameters.sizes_by_score and parameters.criterion == "squared_error":
        limits = outliers.target_limits(rows)

    if cross_validates(parameters):
        growing = rows.with_grower(plan.rules, None, plan.preparation(limits))
        if folds := division.folds(growing, parameters.cv):
            if parameters.sizes_by_score:
                return _size_by_score(growing, folds, None, limits, plan)
            return _size_by_error(growing, folds, plan)
        growing = rows.with_grower(plan.rules, plan.progress, plan.preparation(NO_LIMITS))
        reason = f"fewer than {FEWEST_ROWS_FOR_FOLDS} rows are too few to cross-validate"
        model = plan.smoothed_model(growing.grow())
        return plan.searched(replace(model, pruning={"method": "none", "reason": reason}), growing)

    rows = rows.with_grower(plan.rules, plan.progress, plan.preparation(limits))
    if held_out is None and methods.needs_held_out(parameters):
        fraction = parameters.validation_fraction or DEFAULT_VALIDATION_FRACTION
        rows, held_out = division.hold_out(rows, fraction)
    elif not division.is_plain:
        plan = replace(plan, division=Division())  # The user chose the held-out rows, if any.
    if parameters.sizes_by_score:
        return _size_by_score(rows, [], held_out, limits, plan)
    data = rows if methods.raises_subtrees(parameters) else held_out
    model = plan.smoothed_model(rows.grow())
    model = methods.prune_grown(model, parameters, data, rows.n_threads)
    plan.division.note_in(model.pruning)
    return plan.searched(model, rows)


def _size_by_error(rows: Rows, folds: list[Fold], plan: Plan) -> Model:
    """Breiman's cost-complexity pruning, with alpha chosen by the cross-validated error."""
    growth = Growth(plan.smoothed_model, len(folds) + 1, plan.progress)
    model, risk = growth.grow(rows), plan.parameters.ccp_risk
    sequence = cost_complexity(model, risk)
    scoring, alphas = Scoring.for_model(model, rows.is_weighted, with_loss=True), sequence.middles
    # Residuals need the trial trees once more, and a few rows are enough for them.
    kept = folds[: _folds_for(ENOUGH_HELD_OUT_ROWS, len(rows), len(folds))]

    def run(fold: Fold, n_threads: int) -> tuple[HeldOutScores, tuple[Sequence, Rows] | None]:
        train, test = fold()
        trial = _deciding_as(model, growth.grow(train, n_threads))
        own = cost_complexity(trial, risk)
        scores = own.scores(tally_rows(trial, test, scoring), alphas)
        return scores, (own, test) if model.schema.is_regression and fold in kept else None

    scores, trials = zip(*for_each_fold(rows, folds, run), strict=True)
    summed = total(scores)
    se_rule = plan.parameters.se_rule
    # The tree has more rows behind it than the trials had, so by default ties go to the largest.
    chosen = int(summed.minimised.near_best(float(se_rule or 0))[-1 if se_rule is None else 0])
    record = sequence_record(sequence, scoring, summed.curves, chosen, summed.n_rows, len(folds))
    record.update({"ccp_risk": risk, "se_rule": float(se_rule or 0), "chosen_by": "cv_error"})
    plan.division.note_in(record)
    pruned = replace(model, nodes=sequence.tree(sequence.cutoffs[chosen]), pruning=record)
    tested = (
        (replace(model, nodes=own.tree(alphas[chosen])), test) for own, test in filter(None, trials)
    )
    return plan.searched(with_residuals(pruned, tested), rows)


def _size_by_score(
    rows: Rows, folds: list[Fold], held_out: Rows | None, limits: Limits, plan: Plan
) -> Model:
    """The default rule, on folds or else on one set of held-out rows; see `default.py`."""
    parameters, regression = plan.parameters, rows.schema.is_regression
    growth = Growth(plan.plain_model, len(folds) + 1, plan.progress if folds else None)
    grown = Trial.of(growth.grow(rows), rows, limits, parameters.smoothing)
    sequence = grown.sequence
    listed = sizes_to_list(sequence.n_leaves())
    is_weighted = (rows if held_out is None else held_out).is_weighted
    scoring = Scoring.for_model(grown.model, is_weighted, with_loss=True, limits=limits)
    alphas = (sequence.middles if folds else sequence.cutoffs)[listed]
    candidates = Candidates.of(scoring, alphas, parameters.smoothing, regression)
    if parameters.cv is None and plan.division.is_plain:
        folds = folds[: _folds_that_suffice(grown.model.nodes, len(folds))]
        growth.n_trees = len(folds) + 1

    def run(fold: Fold, n_threads: int) -> tuple[BlockScores, tuple[Trial, Rows] | None]:
        train, test = fold()
        model = _deciding_as(grown.model, growth.grow(train, n_threads))
        trial = Trial.of(model, train, limits, parameters.smoothing)
        return test.add_up(candidates.score, trial), (trial, test) if regression else None

    if held_out is None:
        results = for_each_fold(rows, folds, run)
    else:
        results = [(held_out.add_up(candidates.score, grown), (grown, held_out))]
    scores, trials = zip(*results, strict=True)
    summed = total(scores)
    se_rule = default_se_rule(regression) if parameters.se_rule is None else parameters.se_rule
    chosen, smoothing, curves = candidates.choose(summed, float(se_rule))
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


def _deciding_as(model: Model, trial: Model) -> Model:
    """A cutoff's class defaults to the rarer, which could differ from fold to fold."""
    return trial if model.cutoff is None else replace(trial, positive=model.decision.positive)


def _folds_that_suffice(nodes: Nodes, n_folds: int) -> int:
    n_rows = int(nodes.n_rows[0])
    needed = _folds_for(ENOUGH_HELD_OUT_ROWS, n_rows, n_folds)
    if nodes.class_weights is None:
        return needed
    outside_commonest = n_rows * (1 - np.max(nodes.class_weights[0]) / nodes.weight[0])
    return max(needed, _folds_for(ENOUGH_OUTSIDE_COMMONEST, max(outside_commonest, 1), n_folds))


def _folds_for(n_wanted: int, n_rows: float, n_folds: int) -> int:
    """How many of the folds hold `n_wanted` of the `n_rows` rows."""
    return min(ceil(n_wanted * n_folds / n_rows), n_folds)
