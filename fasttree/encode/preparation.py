"""From a user's table to what a tree is grown on: infers the schema, then encodes by it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder
from fasttree.encode.encoder import check_length, map_columns, matrix_column
from fasttree.encode.frames import Frame, find_column
from fasttree.encode.identifiers import may_hold_identifier
from fasttree.encode.infer import FeatureOptions, InferredFeatures, infer_features
from fasttree.encode.statistics import LabelStatistics, NumberStatistics, Statistics
from fasttree.encode.summary import CellSummary, cell_counts
from fasttree.encode.table import Sample
from fasttree.encode.targets import (
    InferredTarget,
    check_counts,
    class_labels,
    counted_rows,
    encode_classes,
    encode_quantities,
    few_numbers,
    infer_classes,
    task_of_numbers,
)
from fasttree.encode.text import TargetText
from fasttree.encode.values import Labels, Numbers, Values, as_labels, same_values
from fasttree.errors import InputError
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Schema
from fasttree.model.spelling import Spelling
from fasttree.read.names import Names


@dataclass(frozen=True, slots=True)
class TargetOptions:
    """What the user said about the target."""

    name: str
    task: str  # "auto" if the target's values must decide
    allow_fractions: bool = False  # whether numbers such as 0.5 may be classes
    class_weight: Any = None
    criterion: str | None = None
    merge_spellings: bool = True
    as_given: bool = False  # whether every label is a class just as it is written

    def text_reading(self, statistics: LabelStatistics) -> TargetText:
        if self.as_given:
            return TargetText()
        return TargetText.infer(self.name, statistics, self.task == "auto")


@dataclass(slots=True)
class Target:
    """What the rows say about the target."""

    inferred: InferredTarget
    n_missing: int  # rows that have no target
    labels: LabelStatistics | None = None  # the classes in all rows, spelt as they were given

    @property
    def factors(self) -> tuple[float, ...]:
        return self.inferred.factors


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
    options: TargetOptions, values: Values, weights: NDArray[np.float64] | None
) -> tuple[Target, NDArray[Any], Sample]:
    """The target, and its encoded values as `Table` holds them."""
    name, task = options.name, options.task
    labels = given = None
    if task == "auto" and isinstance(values, Numbers):
        labels = few_numbers(values)
        given = None if labels is None else LabelStatistics.of(labels)
        task = task_of_numbers(name, given)
    if task == "regression":
        numbers = encode_quantities(name, values)
        has_target = numbers == numbers
        sample = counted_rows(name, has_target, weights)
        if options.criterion == "poisson":
            check_counts(name, numbers[sample.rows])
        return Target(InferredTarget(Column(name)), _n_false(has_target)), numbers, sample

    if labels is None or given is None or not all(type(label) is int for label in labels.labels):
        labels = class_labels(name, values, options.allow_fractions)  # It checks other numbers.
        given = LabelStatistics.of(labels)
    has_target = labels.codes >= 0
    sample = counted_rows(name, has_target, weights)
    weighed = given if len(sample) == len(labels) else LabelStatistics.of(labels, sample.rows)
    inferred = infer_classes(name, weighed, options.class_weight, options.merge_spellings)
    codes = encode_classes(inferred.column, labels)
    if inferred.factors:
        by_class = np.array(inferred.factors)[codes]
        sample = counted_rows(name, has_target, by_class if weights is None else by_class * weights)
    return Target(inferred, _n_false(has_target), given), codes, sample


class EncodedFeatures(NamedTuple):
    cells: Cells
    positions: Sequence[int]  # of the features, in the frame
    spelling: Spelling
    left_out: dict[str, str]  # the reason, by column name
    summary: CellSummary


def encode_features(
    frame: Frame,
    options: FeatureOptions,
    rows: NDArray[np.uint32] | None,
    n_jobs: int | None,
    target_beside: Values | None = None,
) -> EncodedFeatures:
    """Infers what each column is from the `rows` that are learned from, and encodes all rows.

    `target_beside` is a target that was given as an array. No feature may repeat it.
    """
    arrays: Any
    if target_beside is None and _is_ready(frame, options, rows):
        features, arrays, left_out = _number_columns(frame.names), frame.matrix, {}
        positions, spelling = options.candidates, options.spelling
    else:
        inferred, arrays = _encode_columns(frame, options, rows, n_jobs, target_beside)
        features, left_out = tuple(inferred.columns.values()), inferred.left_out
        positions, spelling = list(inferred.columns), inferred.spelling
    cells = Cells(arrays, features, frame.n_rows)
    counts, n_rows = cell_counts(cells, rows, n_jobs), len(cells if rows is None else rows)
    summary = CellSummary.of(features, counts, n_rows)
    return EncodedFeatures(cells, positions, spelling, left_out, summary)


def new_schema(
    options: FeatureOptions,
    features: tuple[Column, ...],
    target: InferredTarget,
    spelling: Spelling,
    summary: CellSummary = CellSummary(),  # noqa: B008 (it is immutable)
) -> Schema:
    names, kept = options.names, tuple([column.name for column in features])
    if options.named and len(set(names)) < len(names):
        Names(names).positions(kept)  # Refuses a name that two columns have.
    layout = () if kept == names else names, options.named, spelling
    return Schema(features, target.column, target.tie_order, *layout, *summary, options.exposure)


def _is_ready(frame: Frame, options: FeatureOptions, rows: NDArray[np.uint32] | None) -> bool:
    """Whether the frame is a matrix of numbers whose columns are all features as they stand."""
    matrix, names = frame.matrix, frame.names
    return (
        isinstance(matrix, np.ndarray)
        and options.candidates == range(len(names))
        and not options.categorical
        and not (frame.named and may_hold_identifier(names, matrix, rows))
    )


@lru_cache(maxsize=8)
def _number_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    """Cached, as ensembles and searches fit on the same columns again and again."""
    return tuple(map(Column, names))


def _encode_columns(
    frame: Frame,
    options: FeatureOptions,
    rows: NDArray[np.uint32] | None,
    n_jobs: int | None,
    target_beside: Values | None,
) -> tuple[InferredFeatures, list[Any]]:
    matrix, held, repeats = frame.matrix, {}, set()
    n_jobs = n_jobs if matrix is None else 1

    def examine(position: int) -> Statistics:
        is_categorical = position in options.categorical
        if matrix is not None and not frame.named and not is_categorical:
            # There is nothing to find out, and reading a sparse column would make it dense.
            return NumberStatistics(frame.n_rows if rows is None else len(rows))
        values = frame.values(position)
        if is_categorical:
            values = as_labels(values)
        elif target_beside is not None and same_values(values, target_beside):
            repeats.add(position)
        statistics = options.statistics(position, values, rows)
        held[position] = _compact(values)
        return statistics

    def encode(position: int) -> Any:
        if position not in held:
            return matrix_column(matrix, position)
        return Coder(inferred.columns[position], inferred.spelling).encode(held.pop(position))

    found = map_columns(examine, options.candidates, frame.n_rows, n_jobs)
    inferred = infer_features(options, dict(zip(options.candidates, found, strict=True)), repeats)
    return inferred, map_columns(encode, inferred.columns, frame.n_rows, n_jobs)


def _compact(values: Values) -> Values:
    """With one byte for each code if that is enough, as all columns are held at once."""
    if isinstance(values, Labels) and len(values.labels) < 128:
        return replace(values, codes=values.codes.astype(np.int8, copy=False))
    return values


def _n_false(truths: NDArray[np.bool_]) -> int:
    return len(truths) - int(np.count_nonzero(truths))
