"""What the commands say about a table and a tree."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fasttree.encode.arrow import arrow_values
from fasttree.encode.identifiers import reason_to_leave_out
from fasttree.encode.infer import FeatureOptions
from fasttree.encode.roles import ROLES
from fasttree.encode.values import CellTypeError
from fasttree.model.schema import Kind
from fasttree.prune.summary import summary_lines
from fasttree.read.convert import is_text
from fasttree.read.names import Names
from fasttree.read.table import Reading
from fasttree.tree import Tree
from fasttree.use.report import Scores, aligned
from fasttree.use.wording import counted, label_text, number_text

if TYPE_CHECKING:
    from fasttree.training.fit import Fit

READABLE_LINES = 64
COLUMNS_LISTED = 30
# Counting every value of a large table would take as long as the fit.
DISTINCT_COUNTED, DISTINCT_SAMPLE = 2000, 10_000
ALGORITHM_NAMES = {"cart": "CART", "c45": "C4.5", "id3": "ID3"}


def readable_text(tree: Tree) -> str:
    """The tree down to the last depth that fits a screen or two."""
    nodes = tree.nodes
    lines_to_depth = accumulate(np.bincount(nodes.depth)[1:].tolist())
    return tree.to_text(max(sum(lines <= READABLE_LINES for lines in lines_to_depth), 1))


def type_name(stored: pa.DataType) -> str:
    types = pa.types
    tests = {
        "text": is_text,
        "category": types.is_dictionary,
        "boolean": types.is_boolean,
        "number": lambda t: types.is_integer(t) or types.is_floating(t) or types.is_decimal(t),
        "date": lambda t: types.is_timestamp(t) or types.is_date(t),
        "time": types.is_time,
        "duration": types.is_duration,
    }
    return next((name for name, test in tests.items() if test(stored)), str(stored))


def column_facts(column: pa.ChunkedArray, exact: bool) -> list[str]:
    """Its type, and how many distinct and missing values it has."""
    if len(column) == 0:  # A cluster holds the rows.
        return [type_name(column.type), "", ""]
    n_nans = pc.sum(pc.is_nan(column)).as_py() or 0 if pa.types.is_floating(column.type) else 0
    n_missing = column.null_count + n_nans
    try:
        if not exact and len(column[:DISTINCT_SAMPLE].unique()) > DISTINCT_COUNTED + 2:
            distinct = f">{DISTINCT_COUNTED:,}"
        else:
            distinct = f"{len(column.unique()) - bool(column.null_count) - bool(n_nans):,}"
    except pa.ArrowNotImplementedError:
        distinct = ""
    kind = "empty" if n_missing == len(column) else type_name(column.type)
    return [kind, distinct, f"{n_missing:,}"]


def column_table(reading: Reading, uses: Mapping[str, str], exact: bool) -> list[str]:
    """`uses` has a remark for each column that is not an ordinary feature."""
    columns = dict(zip(reading.table.column_names, reading.table.columns, strict=True))
    listed = list(reading.names)
    if not exact:
        special = [name for name in listed[COLUMNS_LISTED:] if name in uses and name in columns]
        listed = listed[:COLUMNS_LISTED] + special
    rows = [["column", "type", "distinct", "missing", ""]]
    for name in listed:
        facts = column_facts(columns[name], exact) if name in columns else ["", "", ""]
        rows.append([label_text(name), *facts, uses.get(name, "")])
    lines = aligned(rows, left=(0, 1, 4)).split("\n")
    if rest := len(reading.names) - len(listed):
        lines.append(f"and {counted(rest, 'more column')}; fasttree-cli inspect lists them all")
    return lines


def table_lines(reading: Reading, uses: Mapping[str, str], exact: bool) -> list[str]:
    size = f"{counted(reading.n_rows, 'row')}, {counted(len(reading.names), 'column')}."
    notes = [f"{note[0].upper()}{note[1:]}." for note in reading.notes]
    return [size, *notes, "", *column_table(reading, uses, exact)]


def inspection(reading: Reading) -> str:
    uses = dict.fromkeys(reading.names, "left out: ignored")
    names = tuple(reading.table.column_names)
    options = FeatureOptions(names, range(len(names)))
    for position, (name, column) in enumerate(zip(names, reading.table.columns, strict=True)):
        try:
            statistics = options.statistics(position, arrow_values(column), None)
            reason = reason_to_leave_out(name, statistics)
            uses[name] = f"left out: {reason}" if reason else ""
        except CellTypeError:
            uses[name] = "a tree cannot use it; train with --ignore"
    return "\n".join(table_lines(reading, uses, exact=True))


def training_summary(fit: "Fit", flags: Mapping[str, Any]) -> str:
    """Of a fit on a file. `flags` are those of the command, which name the columns with a role."""
    schema, reading = fit.model.schema, fit.reading
    assert reading is not None
    uses = dict.fromkeys(reading.names, "left out: as asked")
    uses |= {name: f"left out: {reason}" for name, reason in fit.left_out.items()}
    types = dict(zip(reading.table.column_names, reading.table.schema.types, strict=True))
    for feature in schema.features:
        del uses[feature.name]
        if feature.kind is Kind.CATEGORY and type_name(types[feature.name]) in ("number", "date"):
            uses[feature.name] = "as categories"
    uses[schema.target.name] = "target"
    for key in ROLES.keys() & flags.keys() - {"target"}:
        name = reading.names[Names(reading.names).position(flags[key])]
        use = "weights" if key == "sample_weight" else key
        uses[name] = f"{use}, and a feature" if name in schema.feature_names else use
    lines = [*table_lines(reading, uses, exact=False), ""]
    if merged := fit.merged_spellings():
        lines += [*merged, "To keep every spelling apart, pass --no-merge-spellings."]
    lines += fit.lookalike_labels()
    if fit.left_out:
        lines.append("To keep a column that was left out, name it in --features.")
    n_used, n_unlabelled = len(fit.rows), fit.target.n_missing
    if n_unlabelled:
        lines.append(f"Left out {counted(n_unlabelled, 'row')} with no target.")
    if n_weightless := reading.n_rows - n_used - n_unlabelled:
        lines.append(f"Left out {counted(n_weightless, 'row')} with no weight.")
    score, *plain = map(training_score, fit.training_scores())
    if plain:
        score = f"weighted {score}, unweighted {plain[0]}"
    pruning, *held_out = tree_lines(Tree(fit.model))
    lines += [
        pruning,
        f"Training score: {score} (on the {counted(n_used, 'row')} it learned from).",
    ]
    return "\n".join(lines + (held_out or ["Held-out estimate: none, as no rows were held out."]))


def training_score(scores: Scores) -> str:
    if "accuracy" in scores:
        cost = f", cost {scores['cost']:.4g} per row" if "cost" in scores else ""
        return f"accuracy {scores['accuracy']:.1%}{cost}"
    rmse = scores["rmse"]
    return f"RMSE {number_text(rmse)} (mean squared error {rmse**2:.4g}), R2 {scores['r2']:.4f}"


def tree_lines(tree: Tree) -> Sequence[str]:
    """The tree's kind, size and pruning, and then its held-out estimate if it has one."""
    schema = tree.model.schema
    task = "regression" if schema.is_regression else f"{len(schema.classes):,}-class"
    size = f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth}"
    pruning, *held_out = summary_lines(tree.model)
    return [f"{ALGORITHM_NAMES[tree.model.algorithm]} {task} tree: {size}. {pruning}", *held_out]
