"""The target and the weights: the task, the classes, and which rows count."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._distinct import close_whole_numbers
from fasttree.encode.categories import categorical_column, sorted_labels
from fasttree.encode.coder import Coder
from fasttree.encode.frames import Frame, as_frame, column_values, find_column
from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.table import Sample
from fasttree.encode.values import Labels, Numbers, Values, as_labels
from fasttree.encode.warn import warn_caller
from fasttree.errors import InputError
from fasttree.limits import LARGEST_WEIGHT_RANGE, MAX_CLASSES, MAX_TARGET
from fasttree.model.labels import caseless_label
from fasttree.model.schema import Column, Kind, Label

TASKS = ("auto", "classification", "regression")
LAST_CLASS_CODE = 30  # Consecutive whole numbers up to this may be codes of classes.
LAST_RATING, MOST_DIGITS = 5, 11  # A scale may run from 0 to 10.
FEW_ROWS = 15  # A value that is expected in no more rows than this may be absent by chance.
TELLING_ROWS = 30  # Fewer rows do not show how a target's values are distributed.
TELLING_TAIL = 10  # Fewer rows of the greatest value do not show how steeply the values fall.
POISSON_DISTANCE = 0.04  # Shares are Poisson's if moving this share of the rows would make them so.
MOST_UNCLEAR_NUMBERS = 100  # A target with more distinct numbers is a quantity.
CLASSES_OF_ONE_ROW = 1000  # More than this, over most rows, means the target is an identifier.


@dataclass(slots=True)
class InferredTarget:
    column: Column
    tie_order: tuple[int, ...] = ()
    factors: tuple[float, ...] = ()  # the weight of each class, if `class_weight` was given


def is_column_key(given: object) -> bool:
    return isinstance(given, str | int | np.integer)


def target_position(frame: Frame, key: object) -> int:
    """The position of a column. If columns are labelled with numbers, a number means the label."""
    return find_column(frame.index, str(key) if str(key) in frame.names else key)


def given_values(given: Any, n_rows: int, role: str) -> Values:
    """The values of an array that was passed beside the table, such as a target or weights."""
    if given is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if not hasattr(given, "shape") and not hasattr(given, "type"):
        nested = isinstance(given, list | tuple) and len(given) and np.ndim(given[0])
        given = given if isinstance(given, list | tuple) and not nested else np.asarray(given)
    shape = getattr(given, "shape", None)
    shape = (len(given),) if shape is None else shape
    if len(shape) == 0 or shape[1:] not in ((), (1,)):
        advice = " Multi-output targets are not supported: fit a tree for each output."
        advice *= role == "The target"
        raise InputError(f"{role} must be one column, but its shape is {shape}.{advice}")
    if shape[0] != n_rows:
        raise InputError(f"{role} has {shape[0]:,} values, but the data has {n_rows:,} rows.")
    return column_values(given) if len(shape) == 1 else as_frame(given).values(0)


def few_numbers(values: Numbers) -> Labels | None:
    """The numbers as labels, unless the first cells show too many to be classes."""
    if len(values) > MOST_UNCLEAR_NUMBERS:
        head = values.with_nan()[: 10 * MOST_UNCLEAR_NUMBERS]
        close = close_whole_numbers(head)
        if len(close[0] if close else np.unique(head[head == head])) > MOST_UNCLEAR_NUMBERS:
            return None
    return as_labels(values)


def task_of_numbers(name: str, statistics: LabelStatistics | None) -> str:
    """The task for a target of numbers. `statistics` is None if it has very many."""
    counts = {} if statistics is None else statistics.present()
    if statistics is None or len(counts) > MOST_UNCLEAR_NUMBERS:
        return "regression"
    if len(counts) in (0, 2):
        return "classification"
    if not all(isinstance(value, int) for value in counts):
        return "regression"
    values = sorted(map(int, counts))
    is_run = values[0] in (0, 1) and values[-1] - values[0] + 1 == len(values)
    if is_run and values[-1] <= LAST_CLASS_CODE:
        is_rating = values[0] == 1 and values[-1] <= LAST_RATING
        if is_rating or not _look_like_counts(values[0], [counts[value] for value in values]):
            return "classification"
    raise InputError(
        f"The target {name!r} has {len(values)} distinct whole numbers, which could be classes or "
        "quantities such as counts. Say which: task='classification' or task='regression' (--task)."
    )


def _look_like_counts(first: int, rows: list[int]) -> bool:
    """Whether the rows that each value from `first` on has look more like counts than classes.

    Counts peter out: the greatest value is rare, and is the greatest only because the next one
    did not happen to occur. Counts that were capped, or that have few values, show by their shape.
    Long runs of codes are classes only if they are fairly balanced.
    """
    if len(rows) > MOST_DIGITS:
        return 3 * min(rows) < max(rows)
    if len(rows) < 3 or sum(rows) < TELLING_ROWS:
        return False
    before_last, last = rows[-2:]
    if len(rows) == 3 and last >= TELLING_TAIL and last * rows[0] >= before_last**2:
        return False  # Poisson counts fall ever more steeply, so these are unequal classes.
    if 4 * min(rows) <= max(rows) and _distance_from_poisson(first, rows) <= POISSON_DISTANCE:
        return True
    expected_next = last * min(last / before_last, 1)
    if len(rows) == 3:  # Three classes are often unequal, so the tail must fall steeply throughout.
        return 3 * last <= before_last and 3 * before_last <= rows[0] and expected_next <= FEW_ROWS
    return 4 * last <= max(rows) and expected_next <= FEW_ROWS


def _distance_from_poisson(first: int, rows: list[int]) -> float:
    """The total variation distance from a Poisson distribution that is capped at the last value."""
    shares = np.array([0] * first + rows) / sum(rows)
    mean = float(shares @ np.arange(len(shares)))
    below_cap = [math.exp(-mean) * mean**k / math.factorial(k) for k in range(len(shares) - 1)]
    return float(np.abs(shares - [*below_cap, 1 - sum(below_cap)]).sum() / 2)


def class_labels(name: str, values: Values, allow_fractions: bool) -> Labels:
    if isinstance(values, Labels):
        return values
    if values.array.dtype.kind != "f":
        return as_labels(values)
    numbers = values.with_nan()
    if np.isinf(numbers).any():
        raise InputError(f"The target {name!r} holds infinity. Correct it or make it missing.")
    labels = as_labels(values)
    if not allow_fractions and len(labels.labels) > 2 and (numbers % 1 > 0).any():
        raise InputError(
            f"Unknown label type: the target {name!r} is continuous, so it has no classes. Use "
            "CART regression, or make the values text or categorical."
        )
    return labels


def infer_classes(
    name: str, statistics: LabelStatistics, class_weight: Any, merge_spellings: bool
) -> InferredTarget:
    """From the target's labels in the rows that have a weight."""
    found = categorical_column(name, statistics, merge_spellings)
    preferred = found.categories
    many = len(preferred) > CLASSES_OF_ONE_ROW and not statistics.declared
    if many and 2 * statistics.n_single > statistics.n_rows:
        raise InputError(
            f"Most rows have a class of their own in the target {name!r}, so there is nothing to "
            "learn. Choose another target, or regression."
        )
    if len(preferred) > MAX_CLASSES:
        raise InputError(
            f"The target {name!r} has {len(preferred):,} classes, and the limit is "
            f"{MAX_CLASSES:,}. Group them, or use regression."
        )
    target = InferredTarget(found, tuple(range(len(preferred))))
    if statistics.declared:  # The classes are sorted, but their declared order settles ties.
        classes = tuple(sorted_labels(preferred))
        index = {label: k for k, label in enumerate(classes)}
        tie_order = tuple(index[label] for label in preferred)
        target = InferredTarget(Column(name, Kind.CATEGORY, classes), tie_order)
    if class_weight is not None:
        coder, counts = Coder(target.column), np.zeros(len(preferred), np.intp)
        for label, count in statistics.present().items():
            counts[coder.code(label)] += count
        target.factors = tuple(class_factors(class_weight, target.column, counts).tolist())
    return target


def check_classes(column: Column, statistics: LabelStatistics) -> None:
    """Refuses further rows whose target is spelt otherwise than in training.

    A class that is really new is let through, and its rows count as wrong.
    """
    coder, counts = Coder(column), statistics.present()
    codes = {label: coder.code(label) for label in counts}
    unseen = sorted((label for label in counts if codes[label] < 0), key=lambda v: -counts[v])
    if not unseen:
        return
    if len(unseen) == len(counts):
        raise InputError(
            f"No row is of a class that the tree knows: the target has {unseen[:10]!s:.200} where "
            f"training had {list(column.categories[:10])!s:.200}. Spell it as in training."
        )
    by_letters = {_letters(label): k for k, label in enumerate(column.categories)}
    for label in unseen:
        if _letters(label) and (code := by_letters.get(_letters(label))) is not None:
            message = (
                f"The target has {label!r:.60} in {counts[label]:,} of its rows where training had "
                f"{column.categories[code]!r:.60}. Spell it as in training."
            )
            if code not in codes.values():
                raise InputError(message)
            warn_caller(f"{message} Until then those rows count as wrong.")
            return


def _letters(label: Label) -> str:
    """A text label without the punctuation around it, such as the full stop of "yes."."""
    return caseless_label(label).strip(".,;:!'\"` ") if isinstance(label, str) else ""


def encode_classes(column: Column, values: Labels) -> NDArray[np.int32]:
    return np.ascontiguousarray(Coder(column).encode(values), np.int32)


def encode_quantities(name: str, values: Values) -> NDArray[np.float64]:
    """A regression target, with NaN where it is missing."""
    try:
        numbers = np.ascontiguousarray(Coder(Column(name)).encode(values), np.float64)
    except InputError as error:
        raise InputError(f"Regression needs a numeric target. {error}") from None
    if (numbers > MAX_TARGET).any() or (numbers < -MAX_TARGET).any():
        raise InputError(
            f"The target {name!r} holds infinity or a number beyond {MAX_TARGET:g}. Correct it, "
            "rescale the target, or make it missing."
        )
    return numbers


def check_counts(name: str, targets: NDArray[np.float64]) -> None:
    if targets.min() < 0 or targets.sum() <= 0:
        raise InputError(
            f"criterion='poisson' needs a target with no negative value and a positive sum, and "
            f"{name!r} is not one. Use squared_error."
        )


def read_weights(given: Any, frame: Frame) -> NDArray[np.float64] | None:
    """Each row's weight, from a column's name, an array, or one number for all rows."""
    if given is None:
        return None
    if isinstance(given, str):
        values = frame.values(frame.index.position(given))
    elif isinstance(given, Real):
        values = Numbers(np.full(frame.n_rows, float(given)))
    elif len(getattr(given, "shape", (0,))) != 1:
        raise InputError(f"sample_weight must be one column, but its shape is {given.shape}.")
    else:
        values = given_values(given, frame.n_rows, "sample_weight")
    weights = np.ascontiguousarray(Coder(Column("sample_weight")).encode(values), np.float64)
    if len(weights) and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise InputError(
            f"sample_weight must be finite and not negative, but it is {weights[row]} at row "
            f"{frame.first_row + row}, counted from 0."
        )
    return weights


def class_factors(class_weight: Any, column: Column, counts: NDArray[np.intp]) -> NDArray[Any]:
    """Each class's weight. As in scikit-learn, "balanced" counts rows and not their weights."""
    if not isinstance(class_weight, Mapping):
        return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    coder, factors = Coder(column), np.full(len(counts) + 1, np.nan)
    for label, weight in class_weight.items():
        factors[coder.code(label)] = weight
    unweighted = np.isnan(factors[:-1])
    # A cross-validation fold may lack a class that `class_weight` names. So, as in scikit-learn,
    # an unknown name is an error only if some class that is present was given no weight.
    if not np.isnan(factors[-1]) and (unweighted & (counts > 0)).any():
        unknown = next(label for label in class_weight if coder.code(label) < 0)
        raise InputError(
            f"class_weight names {unknown!r}, which is not a class. The classes are "
            f"{list(column.categories)!s:.200}."
        )
    return np.where(unweighted, 1.0, factors[:-1])


def counted_rows(
    name: str, has_target: NDArray[np.bool_], weights: NDArray[np.float64] | None
) -> Sample:
    """The rows that have a target and a positive weight."""
    counted = has_target if weights is None else has_target & (weights > 0)
    n_counted = np.count_nonzero(counted)
    if n_counted == 0:
        if has_target.any():
            raise InputError("Every weight is zero. At least one row must weigh more.")
        raise InputError(f"No row has a value in the target {name!r}: all are missing or NaN.")
    if n_counted == len(counted):
        rows = np.arange(n_counted, dtype=np.uint32)
    else:
        rows = counted.nonzero()[0].astype(np.uint32)
        weights = None if weights is None else weights[rows]
    if weights is None:
        return Sample(rows)
    largest, (least, most) = weights.max(), LARGEST_WEIGHT_RANGE
    if not least <= largest <= most:
        raise InputError(
            f"The largest weight is {largest:g}, outside {least:g} to {most:g}. Rescale them."
        )
    return Sample(rows, None if largest == 1 == weights.min() else weights)
