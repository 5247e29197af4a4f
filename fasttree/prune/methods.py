"""Post-pruning: each method as a function from a tree to a new tree and a record."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model._shape import reachable
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.model.record import PruningRecord
from fasttree.parameters import Parameters
from fasttree.prune import error_based, marking, optimal
from fasttree.prune.intervals import with_residuals
from fasttree.prune.measures import Scoring
from fasttree.prune.record import count_stored_leaves, estimate, sequence_record
from fasttree.prune.rows import Rows
from fasttree.prune.sequence import SAME_LEVEL, cost_complexity
from fasttree.prune.smoothing import smoothed
from fasttree.prune.tally import HeldOutScores, Tally, tally_rows

Pruned = tuple[Nodes, PruningRecord]

CLASSES_ONLY = ("pessimistic", "error_based", "minimum_error")
# The parameter that sets a method's size. Without it, held-out rows choose.
SIZE_PARAMETERS = {
    "cost_complexity": "ccp_alpha",
    "minimum_error": "m",
    "critical_value": "critical_value",
    "optimal": "n_leaves",
}
M_CANDIDATES = (0.0, *(2.0**power for power in range(-1, 11)))


def prune(
    model: Model, parameters: Parameters, data: Rows | None = None, n_threads: int = 1
) -> Model:
    """`data` holds held-out rows, but for subtree raising the rows that the tree was grown on."""
    method = parameters.pruning
    check_task(method, model.schema.is_regression)
    _check_data(parameters, data)
    if method == "none":
        return model
    return prune_grown(model, parameters, data, n_threads)


def prune_grown(model: Model, parameters: Parameters, data: Rows | None, n_threads: int) -> Model:
    """As `prune`, for a caller that knows the data to be what the method needs."""
    method = parameters.pruning
    if method == "none":
        return model
    if needs_held_out(parameters):
        assert data is not None
        scoring = Scoring.for_model(model, data.is_weighted, with_loss=method == "cost_complexity")
        tally = tally_rows(model, data, scoring)
        nodes, record = BY_HELD_OUT_ROWS[method](model, parameters, tally)
    elif raises_subtrees(parameters):
        assert data is not None
        nodes, record = _with_raising(model, parameters, data, n_threads)
    else:
        nodes, record = BY_TRAINING_COUNTS[method](model, parameters)
    record = {"method": method, "grown_leaves": count_stored_leaves(model.nodes), **record}
    pruned = replace(model, nodes=nodes, pruning=record, residual_quantiles=())
    if data is not None and needs_held_out(parameters):
        return with_residuals(pruned, [(pruned, data)])
    return pruned


def needs_held_out(parameters: Parameters) -> bool:
    if parameters.pruning in SIZE_PARAMETERS:
        return getattr(parameters, SIZE_PARAMETERS[parameters.pruning]) is None
    return parameters.pruning in BY_HELD_OUT_ROWS


def raises_subtrees(parameters: Parameters) -> bool:
    return parameters.pruning == "error_based" and bool(parameters.subtree_raising)


def check_task(method: str, regression: bool) -> None:
    if regression and method in CLASSES_ONLY:
        raise InputError(
            f"pruning={method!r} counts misclassified rows, so it has no meaning for regression. "
            "Use 'cost_complexity' or 'reduced_error'."
        )


def _check_data(parameters: Parameters, data: Rows | None) -> None:
    method = f"pruning={parameters.pruning!r}"
    size = SIZE_PARAMETERS.get(parameters.pruning)
    for name in ("cv", "validation_fraction"):
        if getattr(parameters, name) is not None:
            raise InputError(f"{name} needs the tree to be grown again. Give it when training.")
    if data is not None and len(data) == 0:
        raise InputError("The data to prune by has no row with a target.")
    if data is not None and not (needs_held_out(parameters) or raises_subtrees(parameters)):
        raise InputError(f"{method}{f' with {size}' if size else ''} reads no data. Leave it out.")
    if data is None and raises_subtrees(parameters):
        raise InputError(f"{method} needs the training data, or else subtree_raising=False.")
    if data is None and needs_held_out(parameters):
        raise InputError(f"{method} needs held-out data{f', or else {size}' if size else ''}.")


def _pessimistic(model: Model, parameters: Parameters) -> Pruned:
    return model.nodes.collapse(marking.pessimistic(model.nodes)), {}


def _error_based(model: Model, parameters: Parameters) -> Pruned:
    nodes = error_based.without_raising(model.nodes, parameters.confidence)
    return nodes, {"confidence": float(parameters.confidence), "subtree_raising": False}


def _with_raising(model: Model, parameters: Parameters, rows: Rows, n_threads: int) -> Pruned:
    """Raising changes the counts, so the answers are smoothed anew."""
    if model.nodes.forced is not None and model.nodes.forced.any():
        return _error_based(model, parameters)  # A raised subtree would replace a forced split.
    table, sample, *_ = rows.in_memory()
    plain = smoothed(model.nodes, 0)
    nodes = error_based.with_raising(plain, parameters.confidence, table, sample, n_threads)
    record: PruningRecord = {"confidence": float(parameters.confidence), "subtree_raising": True}
    return smoothed(nodes, model.smoothing), record


def _at_m(model: Model, parameters: Parameters) -> Pruned:
    assert parameters.m is not None
    m = float(parameters.m)
    return model.nodes.collapse(marking.minimum_error(model.nodes, m)), {"m": m}


def _at_critical_value(model: Model, parameters: Parameters) -> Pruned:
    assert parameters.critical_value is not None
    value = float(parameters.critical_value)
    levels = marking.critical_values(model.nodes, marking.split_statistics(model.nodes)).levels
    return model.nodes.collapse(levels < value * (1 - SAME_LEVEL)), {"critical_value": value}


def _at_alpha(model: Model, parameters: Parameters) -> Pruned:
    assert parameters.ccp_alpha is not None
    alpha, nodes = float(parameters.ccp_alpha), model.nodes
    if alpha > 0:
        nodes = cost_complexity(model, parameters.ccp_risk).tree(alpha * (1 + SAME_LEVEL))
    return nodes, {"ccp_alpha": alpha, "ccp_risk": parameters.ccp_risk}


def _at_n_leaves(model: Model, parameters: Parameters) -> Pruned:
    assert parameters.n_leaves is not None
    n_leaves = min(int(parameters.n_leaves), count_stored_leaves(model.nodes))
    return optimal.within_budget(model, n_leaves), {"n_leaves": n_leaves}


def _validation(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    to_leaf = marking.validation(tally, parameters.min_improvement)
    return _best_marking(tally, [to_leaf], [{"min_improvement": float(parameters.min_improvement)}])


def _reduced_error(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    to_leaf = marking.reduced_error(tally, parameters.prune_on_tie)
    return _best_marking(tally, [to_leaf], [{"prune_on_tie": bool(parameters.prune_on_tie)}])


def _choose_m(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    markings = [marking.minimum_error(model.nodes, m) for m in M_CANDIDATES]
    return _best_marking(tally, markings, [{"m": m} for m in M_CANDIDATES])


def _best_marking(
    tally: Tally, markings: list[NDArray[np.bool_]], settings: list[PruningRecord]
) -> Pruned:
    """The smallest tree with the fewest held-out errors, and the settings that gave it."""
    nodes = tally.nodes
    if nodes.forced is not None:
        markings = [marks & ~nodes.forced for marks in markings]
    splits = [np.flatnonzero(reachable(nodes.parent, marks) & ~marks) for marks in markings]
    by_size = np.argsort([nodes.n_children[kept].sum() for kept in splits], kind="stable")
    scores = tally.scores(np.array([tally.changes.take(splits[i], 0).sum(axis=0) for i in by_size]))
    chosen = scores.minimised.choose()
    record = _with_estimate(settings[by_size[chosen]], scores, chosen)
    return nodes.collapse(markings[by_size[chosen]]), record


def _with_estimate(settings: PruningRecord, scores: HeldOutScores, chosen: int) -> PruningRecord:
    return {**settings, "held_out": estimate(scores.curves, chosen, scores.n_rows, n_folds=0)}


def _choose_critical_value(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    sequence = marking.critical_values(model.nodes, marking.split_statistics(model.nodes))
    cutoffs = sequence.cutoffs
    scores = sequence.scores(tally, cutoffs)
    chosen = scores.minimised.choose()
    value = (cutoffs[chosen] + (cutoffs[chosen - 1] if chosen else cutoffs[0] + 2)) / 2
    record = _with_estimate({"critical_value": float(value)}, scores, chosen)
    return sequence.tree(cutoffs[chosen]), record


def _choose_n_leaves(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    nodes, scores, chosen = optimal.chosen_by(model, tally)
    return nodes, _with_estimate({"n_leaves": count_stored_leaves(nodes)}, scores, chosen)


def _choose_alpha(model: Model, parameters: Parameters, tally: Tally) -> Pruned:
    sequence = cost_complexity(model, parameters.ccp_risk)
    scores, se_rule = sequence.scores(tally, sequence.cutoffs), float(parameters.se_rule or 0)
    chosen = scores.minimised.choose(se_rule)
    record = sequence_record(
        sequence, tally.scoring, scores.curves, chosen, scores.n_rows, n_folds=0
    )
    record.update({"ccp_risk": parameters.ccp_risk, "se_rule": se_rule, "chosen_by": "cv_error"})
    return sequence.tree(sequence.cutoffs[chosen]), record


BY_TRAINING_COUNTS: dict[str, Callable[[Model, Parameters], Pruned]] = {
    "pessimistic": _pessimistic,
    "error_based": _error_based,
    "minimum_error": _at_m,
    "critical_value": _at_critical_value,
    "cost_complexity": _at_alpha,
    "optimal": _at_n_leaves,
}
BY_HELD_OUT_ROWS: dict[str, Callable[[Model, Parameters, Tally], Pruned]] = {
    "validation": _validation,
    "reduced_error": _reduced_error,
    "minimum_error": _choose_m,
    "critical_value": _choose_critical_value,
    "cost_complexity": _choose_alpha,
    "optimal": _choose_n_leaves,
}
