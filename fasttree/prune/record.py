"""Makes a model's record of its pruning, and checks one that comes from a file."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.nodes import Nodes
from fasttree.model.record import HeldOutRecord, PruningRecord, PruningTable
from fasttree.parameters import ACCEPTS, FLAG, NOT_NEGATIVE, PRUNING_METHODS, one_of, whole
from fasttree.prune.measures import Curves, Measure, Scoring
from fasttree.prune.risk import training_errors
from fasttree.prune.sequence import Sequence

# A stored table has every tree of up to 100 leaves, and then one for each 5% more.
ALL_SIZES_UP_TO, SIZE_STEP = 100, 1.05
SCORE_COLUMNS = ("cv_error", "cv_error_se", "cv_loss", "cv_loss_se")
TABLE_COLUMNS = ("n_leaves", "alpha", "train_error", *SCORE_COLUMNS, "chosen")


def count_stored_leaves(nodes: Nodes) -> int:
    """Without empty branches, which no pruning method counts."""
    return len(nodes) - int(np.count_nonzero(nodes.n_children))


def estimate(curves: Curves, chosen: int, n_rows: int, n_folds: int) -> HeldOutRecord:
    error = curves[Measure.ERROR]
    record = HeldOutRecord(
        rows=n_rows,
        folds=n_folds,
        error=float(error.mean[chosen]),
        standard_error=float(error.standard_error[chosen]),
    )
    if Measure.PLAIN_ERROR in curves:
        record["plain_error"] = float(curves[Measure.PLAIN_ERROR].mean[chosen])
    if Measure.COST in curves:
        record["cost"] = float(curves[Measure.COST].mean[chosen])
    return record


def training_columns(sequence: Sequence) -> dict[str, NDArray[Any]]:
    return {
        "n_leaves": sequence.n_leaves(),
        "alpha": sequence.cutoffs,
        "train_error": sequence.mean_risks(training_errors(sequence.nodes)),
    }


def sizes_to_list(n_leaves: NDArray[np.int64]) -> NDArray[np.intp]:
    """Which trees of a sequence, given their rising sizes, are worth a row of the table."""
    if n_leaves[-1] <= ALL_SIZES_UP_TO:
        return np.arange(len(n_leaves))
    steps = ALL_SIZES_UP_TO * np.cumprod(np.full(400, SIZE_STEP))
    kept = n_leaves <= ALL_SIZES_UP_TO
    kept[n_leaves.searchsorted(steps[steps < n_leaves[-1]])] = kept[-1] = True
    return np.flatnonzero(kept)


def sequence_record(
    sequence: Sequence,
    scoring: Scoring,
    curves: Curves,
    chosen: int,
    n_rows: int,
    n_folds: int,
    listed: NDArray[np.intp] | None = None,
) -> PruningRecord:
    """Of an alpha that held-out rows chose. `curves` are of the `listed` trees, or else of all."""
    error = curves[Measure.ERROR]
    loss = curves.get(Measure.LOSS, error)
    columns = training_columns(sequence)
    if listed is None:
        notable = np.array([chosen, error.mean.argmin(), loss.mean.argmin()])
        listed = shown = np.union1d(sizes_to_list(columns["n_leaves"]), notable)
    else:
        shown = np.arange(len(listed))
    columns = {name: column[listed] for name, column in columns.items()}
    columns |= zip(SCORE_COLUMNS, (column[shown] for column in (*error, *loss)), strict=True)
    columns["chosen"] = shown == chosen
    record = PruningRecord(
        method="cost_complexity",
        grown_leaves=count_stored_leaves(sequence.nodes),
        ccp_alpha=float(columns["alpha"][columns["chosen"]][0]),
        held_out=estimate(curves, chosen, n_rows, n_folds),
        table=cast(PruningTable, {name: column.tolist() for name, column in columns.items()}),
    )
    if sequence.nodes.class_weights is not None:
        record["loss"] = "log_loss" if scoring.uses_log_loss else "brier"
    return record


def checked_record(record: Mapping[str, Any]) -> PruningRecord:
    """Refuses a record from a file unless the functions here can read it."""
    method = record.get("method", "none")
    if not isinstance(method, str) or method not in PRUNING_METHODS:
        raise InputError("its pruning method is unknown")
    tests = {name: ACCEPTS[name].test for name in PRUNING_METHODS[method]} | {
        "method": lambda _: True,
        "reason": lambda reason: isinstance(reason, str) and reason.isprintable(),
        "search": one_of("lookahead").test,
        "divided_by": lambda names: names in (["groups"], ["time"], ["groups", "time"]),
        "edited": FLAG.test,
        "grown_leaves": whole(1).test,
        "held_out": _is_estimate,
        "table": _is_table,
        "loss": one_of("brier", "log_loss", "balanced_error").test,
        "chosen_by": one_of("cv_loss", "cv_error").test,
    }
    for name, value in record.items():
        is_huge = isinstance(value, int) and not _are_sizes([int(value)])
        if name not in tests or not tests[name](value) or is_huge:
            raise InputError(f"its pruning record has an invalid {name!r:.40}")
    if method != "none" and "grown_leaves" not in record:
        raise InputError("its pruning record lacks 'grown_leaves'")
    return cast(PruningRecord, record)


def _is_estimate(held_out: Any) -> bool:
    required, known = HeldOutRecord.__required_keys__, HeldOutRecord.__annotations__.keys()
    is_whole = isinstance(held_out, dict) and required <= held_out.keys() <= known
    return is_whole and _are_sizes(held_out.values())


def _is_table(table: Any) -> bool:
    return (
        isinstance(table, dict)
        and table.keys() == set(TABLE_COLUMNS)
        and all(isinstance(column, list) for column in table.values())
        and len(set(map(len, table.values()))) == 1
        and all(_are_sizes(table[name]) for name in TABLE_COLUMNS[:-1])
        and all(map(whole(1).test, table["n_leaves"]))
        and all(isinstance(flag, bool) for flag in table["chosen"])
        and sum(table["chosen"]) == 1
    )


def _are_sizes(numbers: Iterable[Any]) -> bool:
    return all(NOT_NEGATIVE.test(number) and number <= sys.float_info.max for number in numbers)
