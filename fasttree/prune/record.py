"""What a model remembers of its pruning, as JSON values, and the same in words.

method          the name that `pruning=` takes, beside the parameters it used or chose
grown_leaves    the leaves before pruning
held_out        {rows, folds, error, standard_error}; folds is 0 for one set of validation rows
table           the columns of `pruning_table`, if held-out rows chose an alpha
"""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.parameters import ACCEPTS, NOT_NEGATIVE, PRUNING_METHODS, whole
from fasttree.prune.risk import training_errors
from fasttree.prune.sequence import Sequence
from fasttree.prune.tally import ERROR, LOSS, HeldOutScores

Record = dict[str, Any]

# A stored table has every tree of up to 100 leaves, and then one for each 5% more.
ALL_SIZES_UP_TO, SIZE_STEP = 100, 1.05
SCORE_COLUMNS = ("cv_error", "cv_error_se", "cv_loss", "cv_loss_se")
TABLE_COLUMNS = ("n_leaves", "alpha", "train_error", *SCORE_COLUMNS, "chosen")
REGRESSION_ERRORS = {
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "poisson": "half the mean Poisson deviance",
}


def count_stored_leaves(nodes: Nodes) -> int:
    """Without empty branches, which no pruning method counts."""
    return len(nodes) - int(np.count_nonzero(nodes.n_children))


def estimate(scores: HeldOutScores, chosen: int, n_folds: int = 0) -> Record:
    return {
        "rows": scores.n_rows,
        "folds": n_folds,
        "error": float(scores.mean(ERROR)[chosen]),
        "standard_error": float(scores.standard_error(ERROR)[chosen]),
    }


def training_columns(sequence: Sequence) -> dict[str, NDArray[Any]]:
    return {
        "n_leaves": sequence.n_leaves(),
        "alpha": sequence.cutoffs,
        "train_error": sequence.mean_risks(training_errors(sequence.nodes)),
    }


def stored_table(sequence: Sequence, scores: HeldOutScores, chosen: int) -> Record:
    columns = training_columns(sequence) | {
        "cv_error": scores.mean(ERROR),
        "cv_error_se": scores.standard_error(ERROR),
        "cv_loss": scores.mean(LOSS),
        "cv_loss_se": scores.standard_error(LOSS),
        "chosen": np.arange(len(scores.sums)) == chosen,
    }
    sizes = columns["n_leaves"]
    if sizes[-1] > ALL_SIZES_UP_TO:
        marks = ALL_SIZES_UP_TO * np.cumprod(np.full(400, SIZE_STEP))
        kept = sizes <= ALL_SIZES_UP_TO
        kept[np.searchsorted(sizes, marks[marks < sizes[-1]])] = True
        for row in (chosen, columns["cv_error"].argmin(), columns["cv_loss"].argmin(), -1):
            kept[row] = True
        columns = {name: column[kept] for name, column in columns.items()}
    return {name: column.tolist() for name, column in columns.items()}


def measure_names(model: Model) -> tuple[str, str]:
    """What the table's errors are, and its losses."""
    if model.schema.is_regression:
        return REGRESSION_ERRORS[model.criterion], REGRESSION_ERRORS[model.criterion]
    return "error rate", "balanced error"


def check_record(record: Record) -> None:
    """Refuses a record from a file unless the functions here can read it."""
    method = record.get("method", "none")
    if not isinstance(method, str) or method not in PRUNING_METHODS:
        raise InputError("its pruning method is unknown")
    tests = {name: ACCEPTS[name].test for name in PRUNING_METHODS[method]} | {
        "method": lambda _: True,
        "reason": lambda reason: isinstance(reason, str) and reason.isprintable(),
        "grown_leaves": whole(1).test,
        "held_out": _is_estimate,
        "table": _is_table,
    }
    for name, value in record.items():
        is_huge = isinstance(value, int) and not _are_sizes([int(value)])
        if name not in tests or not tests[name](value) or is_huge:
            raise InputError(f"its pruning record has an invalid {name!r:.40}")
    if method != "none" and "grown_leaves" not in record:
        raise InputError("its pruning record lacks 'grown_leaves'")


def _is_estimate(held_out: Any) -> bool:
    names = {"rows", "folds", "error", "standard_error"}
    return isinstance(held_out, dict) and held_out.keys() == names and _are_sizes(held_out.values())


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


def summary_lines(model: Model) -> list[str]:
    """How the tree was pruned and, if rows were held out, how it did on them."""
    record = model.pruning
    method = record.get("method", "none")
    if method == "none":
        return [f"Not pruned: {record['reason']}." if "reason" in record else "Not pruned."]
    settings = ", ".join(
        f"{name}={record[name]:.4g}" if name != "n_leaves" else f"{name}={record[name]}"
        for name in ("ccp_alpha", "confidence", "m", "critical_value", "n_leaves")
        if name in record
    )
    lines = [
        f"Pruned by {method}{f' ({settings})' if settings else ''} "
        f"from {record['grown_leaves']:,} to {count_stored_leaves(model.nodes):,} non-empty leaves."
    ]
    if held_out := record.get("held_out"):
        error, spread = held_out["error"], held_out["standard_error"]
        score = f"accuracy {1 - error:.1%} ± {spread:.1%}"
        if model.schema.is_regression:
            score = f"{measure_names(model)[0]} {error:.4g} ± {spread:.2g}"
        source = f"{held_out['folds']}-fold cross-validation"
        if not held_out["folds"]:
            source = f"{held_out['rows']:,} validation rows; optimistic, as they guided the pruning"
        lines.append(f"Held-out estimate: {score} ({source}).")
    return lines
