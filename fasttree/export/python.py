"""A tree as Python source that needs only the standard library."""

import ast
import inspect
import keyword
import math
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from fasttree.export import standalone
from fasttree.export.binary import Binary, Missing, Split, lower, statements
from fasttree.export.choice import class_choice
from fasttree.model import labels as label_matching
from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model
from fasttree.model.schema import CODED_KINDS, Column, Kind, Label
from fasttree.use.outcomes import predictions

HEADER = '''"""A decision tree, exported by fasttree. predict(row) takes one row as a dict."""

import datetime
from typing import Any

_INF, _NAN = float("inf"), float("nan")'''

HELPERS = {
    Kind.NUMBER: ["_number"],
    Kind.CATEGORY: ["_category"],
    Kind.ORDERED: ["_category"],
    Kind.DATETIME: ["_timestamp", "_duration"],
    Kind.TIME: ["_time_of_day", "_timestamp", "_duration"],
    Kind.DURATION: ["_duration"],
}


def to_python(model: Model) -> str:
    """Source that defines ``predict(row: dict)``."""
    tree = lower(model)
    columns = {feature: model.schema.features[feature] for feature in tree.features}
    write = as_tables if tree.spreads else as_branches
    helpers = {"_is_blank", *(name for column in columns.values() for name in HELPERS[column.kind])}
    sources = [
        inspect.getsource(getattr(standalone, name)).rstrip()
        for name in sorted(helpers) + ["_spread"] * tree.spreads
    ]
    if coded := {j: column for j, column in columns.items() if column.kind in CODED_KINDS}:
        sources += [matcher_source(), "\n".join(known_labels(coded))]
    return "\n\n\n".join([HEADER, "\n".join(write(model, tree, columns)), *sources]) + "\n"


def matcher_source() -> str:
    """The module that `predict` matches labels with, less its docstring."""
    source = inspect.getsource(label_matching)
    return "\n".join(source.splitlines()[ast.parse(source).body[0].end_lineno :]).strip()


def literal(label: Label) -> str:
    if isinstance(label, float) and math.isinf(label):
        return "_INF" if label > 0 else "-_INF"
    return repr(label)


def literals(labels: Iterable[Label]) -> str:
    return ", ".join(map(literal, labels))


def variable(feature: int, column: Column) -> str:
    name = column.name
    # Python folds look-alike letters in names, so two columns could become one variable.
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    is_taken = keyword.iskeyword(name) or name in ("row", "range") or name.startswith("_")
    return name if is_plain and not is_taken else f"_column_{feature}"


def reading(feature: int, column: Column, as_code: bool) -> str:
    """An expression for the row's cell.

    A category gives its label, or None if it is unseen. With `as_code` it gives its code, or NaN.
    """
    arguments = f"row[{column.name!r}]"
    if column.kind is Kind.DATETIME:
        arguments += f", zoned={column.timezone is not None}"
    elif column.kind in CODED_KINDS:
        results = f"range({len(column.categories)}), _NAN" if as_code else f"_LABELS_{feature}"
        arguments += f", _MATCHER_{feature}, {results}"
    return f"{HELPERS[column.kind][0]}({arguments})"


def known_labels(columns: dict[int, Column]) -> Iterator[str]:
    for feature, column in columns.items():
        yield f"_LABELS_{feature} = [{literals(column.categories)}]"
        yield f"_MATCHER_{feature} = LabelMatcher(_LABELS_{feature})"


def as_branches(model: Model, tree: Binary, columns: dict[int, Column]) -> Iterator[str]:
    names = {feature: variable(feature, column) for feature, column in columns.items()}
    answers = predictions(model)
    yield "def predict(row):"
    for feature, column in columns.items():
        yield f"    {names[feature]} = {reading(feature, column, column.kind is Kind.ORDERED)}"
    for level, split, value in statements(tree):
        indent = "    " * (level + 1)
        if split is None:
            yield f"{indent}return {literal(answers[value])}"
        else:
            test = condition(split, value, names[split.feature], columns[split.feature])
            yield f"{indent}if {test}:"


def condition(split: Split, side: int, name: str, column: Column) -> str:
    takes_missing = split.missing.value == side
    if split.threshold is not None:  # Every comparison with NaN is false.
        operator = ("<=", ">")[side ^ takes_missing]
        return f"{'not ' * takes_missing}{name} {operator} {literal(split.threshold)}"
    labels = [literal(column.categories[code]) for code in split.members]
    if split.missing is not Missing.NEVER and split.missing.value == split.short_side:
        labels.append("None")
    members = f"{{{', '.join(labels)}}}" if labels else "()"
    return f"{name} {'in' if side == split.short_side else 'not in'} {members}"


def as_tables(model: Model, tree: Binary, columns: dict[int, Column]) -> Iterator[str]:
    """The tree as tables and a loop, since `if` statements cannot send a row down several paths."""
    schema, onward, n_splits = model.schema, tree.onward(), len(tree.splits)
    yield "def predict(row):"
    yield "    values = ["
    for feature, column in columns.items():
        yield f"        {reading(feature, column, as_code=True)},"
    yield "    ]"
    yield "    answer = _spread(values, _SPLITS, _ANSWERS)"
    answers = model.answers
    if schema.is_regression:
        yield "    return answer[0]\n\n"
    else:
        choice = class_choice(model)
        answers = choice.scores(answers)
        if choice.positive is not None:
            answers = np.column_stack([answers, model.answers[:, choice.positive]])
            yield f"    if answer.pop() >= {choice.cutoff}:  # the positive class's probability"
            yield f"        return {literal(schema.classes[choice.positive])}"
        yield f"    least = max(answer) * (1 - {CLASS_TIE})  # Closer than this is a tie."
        yield "    return next(label for label, s in zip(_CLASSES, answer) if s >= least)\n\n"
        yield f"_CLASSES = [{literals(schema.classes[k] for k in choice.candidates)}]"

    yield "# A value's position, its threshold or set of codes, the place to go if it passes and"
    yield "# if it fails, and how a row that lacks it is shared between the two."
    yield "_SPLITS = ["
    position = {feature: at for at, feature in enumerate(columns)}
    for split, (yes, no) in zip(tree.splits, onward, strict=True):
        test = repr(set(split.members)) if split.threshold is None else literal(split.threshold)
        shares = literals(map(split.missing_share, split.order))
        yield f"    ({position[split.feature]}, {test}, {yes}, {no}, ({shares})),"
    yield "]"
    yield "# For each place where a row can end: its estimate, or the score of each class."
    yield "_ANSWERS = {"
    for place in sorted(place for pair in onward for place in pair if place >= n_splits):
        yield f"    {place}: ({literals(answers[place - n_splits].tolist())},),"
    yield "}"
