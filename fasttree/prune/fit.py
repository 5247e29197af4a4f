"""Grows a tree and prunes it, holding rows out or cross-validating where the method asks."""

import operator
from collections.abc import Callable
from functools import reduce
from numbers import Integral
from threading import Lock
from typing import NamedTuple

from fasttree.encode.table import Sample, Table
from fasttree.grow.grower import Grower
from fasttree.model.fitted import Model
from fasttree.parameters import Parameters
from fasttree.progress import Progress
from fasttree.prune import folds, methods
from fasttree.prune.methods import Pruned, Rows
from fasttree.prune.sequence import cost_complexity
from fasttree.prune.tally import HeldOutScores, Tally, tally_rows
from fasttree.threads import thread_map

DEFAULT_VALIDATION_FRACTION = 0.3
DEFAULT_CATEGORY_PENALTY = 2.0
# With fewer rows than this, cross-validation is chance, and mostly leaves a single leaf.
FEWEST_ROWS_FOR_FOLDS = 20
# Large tables need fewer folds: a fifth less data hardly moves the best alpha.
MANY_ROWS = 20_000
THREADED_CELLS = 5_000  # the folds of a smaller table are over before threads would help


class RowSteps(NamedTuple):
    """All that reads rows, besides the grower. A cluster has its own."""

    dealer: folds.Dealer = folds.local_dealer
    tally: Callable[[Model, Table, Sample], Tally] = tally_rows


IN_MEMORY = RowSteps()


def grow_and_prune(
    grower: Grower,
    sample: Sample,
    parameters: Parameters,
    held_out: Rows | None = None,
    n_threads: int = 1,
    progress: Progress | None = None,
    steps: RowSteps = IN_MEMORY,
) -> Pruned:
    """The nodes, and the record of their pruning. `progress` gets the share of the folds done."""
    table = grower.table
    methods.check_task(parameters.pruning, table.schema.is_regression)
    if parameters.pruning == "none":
        return grower.grow(sample), {"method": "none"}
    if held_out is None and cross_validates(parameters):
        return _cross_validate(grower, sample, parameters, n_threads, progress, steps)
    data = held_out
    if methods.raises_subtrees(parameters):
        data = table, sample
    elif held_out is None and methods.needs_held_out(parameters):
        fraction = parameters.validation_fraction or DEFAULT_VALIDATION_FRACTION
        sample, held = folds.hold_out(table, sample, fraction, grower.rules.seed, steps.dealer)
        data = table, held
    model = _grow(grower, sample, parameters)
    return methods.prune_nodes(model, parameters, data, n_threads, steps.tally)


def cross_validates(parameters: Parameters) -> bool:
    sizes = parameters.ccp_alpha, parameters.validation_data, parameters.validation_fraction
    return parameters.pruning == "cost_complexity" and all(size is None for size in sizes)


def category_penalty(parameters: Parameters, n_rows: int) -> float:
    """For pruning="auto": many categories can memorise the rows at the root, beyond pruning."""
    guarded = parameters.algorithm == "cart" and parameters.categorical_split != "one_vs_rest"
    in_folds = cross_validates(parameters) and not _too_few_for_folds(parameters, n_rows)
    return DEFAULT_CATEGORY_PENALTY if guarded and in_folds else 0.0


def _too_few_for_folds(parameters: Parameters, n_rows: int) -> bool:
    return parameters.cv is None and n_rows < FEWEST_ROWS_FOR_FOLDS


def default_folds(n_rows: int) -> int:
    return 10 if n_rows < MANY_ROWS else 5


def _grow(
    grower: Grower, sample: Sample, parameters: Parameters, n_threads: int | None = None
) -> Model:
    nodes = grower.grow(sample, n_threads)
    return Model(grower.table.schema, nodes, parameters.algorithm, grower.rules.criterion)


def _cross_validate(
    grower: Grower,
    sample: Sample,
    parameters: Parameters,
    n_threads: int,
    progress: Progress | None,
    steps: RowSteps,
) -> Pruned:
    table, cv = grower.table, parameters.cv
    if _too_few_for_folds(parameters, len(sample)):
        reason = f"fewer than {FEWEST_ROWS_FOR_FOLDS} rows are too few to cross-validate"
        return grower.grow(sample), {"method": "none", "reason": reason}
    if cv is None or isinstance(cv, Integral):
        n_folds = default_folds(len(sample)) if cv is None else int(cv)
        chosen = folds.dealt_folds(table, sample, n_folds, grower.rules.seed, steps.dealer)
    else:
        chosen = folds.given_folds(table, sample, cv)
    n_done, lock = 0, Lock()

    def grow(rows: Sample, n_threads: int) -> Model:
        nonlocal n_done
        model = _grow(grower, rows, parameters, n_threads)
        if progress is not None:
            with lock:
                n_done += 1
                progress(n_done / (len(chosen) + 1))
        return model

    sequence = cost_complexity(grow(sample, n_threads), parameters.ccp_risk)
    alphas = sequence.middles

    def score(fold: folds.Fold, n_threads: int) -> HeldOutScores:
        train, test = fold()
        model = grow(train, n_threads)
        tally = steps.tally(model, table, test)
        return cost_complexity(model, parameters.ccp_risk).scores(tally, alphas)

    if len(sample) * len(table.schema.features) < THREADED_CELLS:
        n_threads = 1
    scores = _side_by_side(score, chosen, n_threads, grower.cancel)
    nodes, record = methods.choose_alpha(
        sequence, reduce(operator.add, scores), parameters, len(chosen)
    )
    return nodes, methods.headed(record, parameters.pruning, sequence.nodes)


def _side_by_side(
    score: Callable[[folds.Fold, int], HeldOutScores],
    chosen: list[folds.Fold],
    n_threads: int,
    cancel: Callable[[], None],
) -> list[HeldOutScores]:
    """One thread for each fold while there are enough folds; the last few share all the threads."""
    n_last = len(chosen) % n_threads
    threads = [1] * (len(chosen) - n_last) + [n_threads // max(n_last, 1)] * n_last
    return thread_map(lambda job: score(*job), zip(chosen, threads, strict=True), n_threads, cancel)
