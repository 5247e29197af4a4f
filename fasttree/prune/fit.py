"""Grows a tree and prunes it, holding rows out or cross-validating where the method asks."""

from dataclasses import replace

from fasttree.model.fitted import Model
from fasttree.prune import methods, outliers
from fasttree.prune.cross_validation import (
    ENOUGH_HELD_OUT_ROWS,
    Growth,
    deciding_as,
    folds_holding,
    for_each_fold,
    total,
)
from fasttree.prune.default_fit import size_by_score
from fasttree.prune.folds import FEWEST_ROWS_FOR_FOLDS, Division, Fold
from fasttree.prune.intervals import with_residuals
from fasttree.prune.measures import Scoring
from fasttree.prune.outliers import NO_LIMITS
from fasttree.prune.plan import Plan, cross_validates
from fasttree.prune.record import sequence_record
from fasttree.prune.rows import Rows
from fasttree.prune.sequence import Sequence, cost_complexity
from fasttree.prune.tally import HeldOutScores, tally_rows

DEFAULT_VALIDATION_FRACTION = 0.3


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
                return size_by_score(growing, folds, None, limits, plan)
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
        return size_by_score(rows, [], held_out, limits, plan)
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
    kept = folds[: folds_holding(ENOUGH_HELD_OUT_ROWS, len(rows), len(folds))]

    def run(fold: Fold, n_threads: int) -> tuple[HeldOutScores, tuple[Sequence, Rows] | None]:
        train, test = fold()
        trial = deciding_as(model, growth.grow(train, n_threads))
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
