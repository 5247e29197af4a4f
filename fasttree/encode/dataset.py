"""From a user's table to what a tree is grown on: infers the schema, then encodes by it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder
from fasttree.encode.encoder import check_length, map_columns, matrix_column
from fasttree.encode.frames import Frame, find_column
from fasttree.encode.infer import (
    REPEATS_TARGET,
    infer_column,
    number_columns,
    reason_to_leave_out,
    refuse_stray_words,
)
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    check_counts,
    choose_task,
    class_factors,
    class_labels,
    counted_rows,
    encode_classes,
    encode_quantities,
    infer_classes,
)
from fasttree.encode.values import Labels, Values, as_labels, same_values
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Schema
from fasttree.model.spelling import Spelling
from fasttree.parameters import Parameters
from fasttree.read.names import Names


@dataclass(slots=True)
class Roles:
    """What the user said about a frame's columns, by position."""

    candidates: Sequence[int]  # the features, before identifiers are left out
    categorical: frozenset[int] = frozenset()
    chosen: bool = False  # whether each candidate was asked for, so that none is left out
    first_in_file: int | None = None
    target_beside: Values | None = None  # a target from outside, which no feature may repeat


@dataclass(slots=True)
class Target:
    """The target, encoded, and the rows that count."""

    column: Column
    tie_order: tuple[int, ...]
    encoded: NDArray[Any]
    sample: Sample
    n_missing: int
    labels: Labels | None = None  # the classes as they were given
    class_factors: NDArray[np.float64] | None = None

    @property
    def factors(self) -> tuple[float, ...]:
        return () if self.class_factors is None else tuple(self.class_factors.tolist())


def find_columns(names: Names, keys: Any) -> list[int]:
    """The positions of one column or several: by name, by number, or as a mask."""
    if keys is None:
        return []
    keys = list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names.names):
            raise InputError(f"The mask has {len(keys)} entries for {len(names.names)} columns.")
        return np.flatnonzero(keys).tolist()
    return list(dict.fromkeys(find_column(names, key) for key in keys))


def check_shape(frame: Frame) -> None:
    if not (frame.n_rows and frame.names):
        raise empty_table(frame.n_rows, len(frame.names))
    check_length(frame)


def empty_table(n_rows: int, n_columns: int) -> InputError:
    what, shape = "feature" if n_rows else "sample", (n_rows, n_columns)
    return InputError(f"The data has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")


def prepare_target(
    name: str,
    values: Values,
    weights: NDArray[np.float64] | None,
    task: str,
    parameters: Parameters,
    allow_fractions: bool = False,
) -> Target:
    if (choose_task(name, values) if task == "auto" else task) == "regression":
        numbers = encode_quantities(name, values)
        has_target = numbers == numbers
        sample = counted_rows(name, has_target, weights)
        if parameters.criterion == "poisson":
            check_counts(name, numbers[sample.rows])
        return Target(Column(name), (), numbers, sample, _n_false(has_target))

    labels = class_labels(name, values, allow_fractions)
    has_target = labels.codes >= 0
    sample = counted_rows(name, has_target, weights)
    column, tie_order = infer_classes(name, labels, sample.rows_unless_all(len(labels)))
    codes, factors = encode_classes(column, labels), None
    if parameters.class_weight is not None:
        counts = np.bincount(codes[sample.rows], minlength=len(column.categories))
        factors = class_factors(parameters.class_weight, column, counts)
        by_class = factors[codes]
        sample = counted_rows(name, has_target, by_class if weights is None else by_class * weights)
    return Target(column, tie_order, codes, sample, _n_false(has_target), labels, factors)


def prepare_table(
    frame: Frame, roles: Roles, target: Target, n_jobs: int | None, spelling: Spelling
) -> tuple[Table, dict[str, str]]:
    """The encoded table, and the reason for each column that was left out."""
    names, matrix = frame.names, frame.matrix
    left_out = {}
    if (
        isinstance(matrix, np.ndarray)
        and roles.candidates == range(len(names))
        and not roles.categorical
        and roles.target_beside is None
    ):
        features, arrays = number_columns(names), matrix
    else:
        rows = target.sample.rows_unless_all(frame.n_rows)
        prepared = map_columns(
            lambda position: _prepare_column(frame, position, roles, rows),
            roles.candidates,
            frame.n_rows,
            n_jobs if matrix is None else 1,
        )
        left_out = {
            names[position]: reason
            for position, reason in zip(roles.candidates, prepared, strict=True)
            if isinstance(reason, str)
        }
        kept = [pair for pair in prepared if not isinstance(pair, str)]
        if not kept and set(left_out.values()) == {REPEATS_TARGET}:  # So it was meant.
            return prepare_table(
                frame, replace(roles, target_beside=None), target, n_jobs, spelling
            )
        if not kept:
            why = "".join(f" {name!r} is left out: {why}." for name, why in left_out.items())
            remedy = " Name it in features or categorical_features to keep it." if why else ""
            raise InputError(f"There is no column to learn from.{why:.500}{remedy}")
        features, arrays = zip(*kept, strict=True)
    kept_names = names if arrays is matrix else tuple([column.name for column in features])
    if frame.named and len(set(names)) < len(names):
        frame.index.positions(kept_names)  # Refuses a name that two columns have.
    offered = () if kept_names == names else names
    schema = Schema(features, target.column, target.tie_order, offered, frame.named, spelling)
    return Table(schema, Cells(arrays, features, frame.n_rows), target.encoded), left_out


def _prepare_column(
    frame: Frame, position: int, roles: Roles, rows: NDArray[np.uint32] | None
) -> tuple[Column, Any] | str:
    """The column and its encoded cells, or the reason to leave it out."""
    name, beside = frame.names[position], roles.target_beside
    if position in roles.categorical:
        values: Values = as_labels(frame.values(position))
    elif frame.matrix is not None:
        if beside is not None and same_values(frame.values(position), beside):
            return REPEATS_TARGET
        return Column(name), matrix_column(frame.matrix, position)
    else:
        values = frame.values(position)
        if beside is not None and same_values(values, beside):
            return REPEATS_TARGET
        refuse_stray_words(name, values)
        first = position == roles.first_in_file
        if not roles.chosen and (reason := reason_to_leave_out(values, first, rows)):
            return reason
    column = infer_column(name, values, rows)
    return column, Coder(column).encode(values)


def _n_false(truths: NDArray[np.bool_]) -> int:
    return len(truths) - int(np.count_nonzero(truths))
