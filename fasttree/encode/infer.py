"""What each column of a training table is, and which columns are no features."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.values import Labels, Numbers, Values, as_labels
from fasttree.errors import InputError
from fasttree.limits import MAX_CATEGORIES
from fasttree.model.schema import Column, Kind, Label

IDENTIFIER_ROWS = 20
MIXED_NUMBERS = 20  # More distinct numbers than this, among fewer words, are measurements.

COUNTS_ROWS = "it only counts the rows"
IDENTIFIES_ROWS = "most rows hold a value of their own"
REPEATS_TARGET = "it repeats the target"
ROWS_BEYOND_CHANCE = 20


def reason_to_leave_out(
    values: Values, first_in_file: bool = False, rows: NDArray[np.uint32] | None = None
) -> str | None:
    """Why the column is an identifier, if it is one. `rows` are the training rows, if not all."""
    if isinstance(values, Numbers):
        return COUNTS_ROWS if first_in_file and _counts_rows(values) else None
    n_rows = len(values if rows is None else rows)
    if values.declared or n_rows < IDENTIFIER_ROWS or 2 * len(values.labels) <= n_rows:
        return None
    return IDENTIFIES_ROWS if 2 * np.count_nonzero(values.counts(rows) == 1) > n_rows else None


def refuse_stray_words(name: str, values: Values) -> None:
    """Numbers with a few words among them must not quietly become categories."""
    if isinstance(values, Numbers) or values.declared or len(values.labels) <= MIXED_NUMBERS:
        return
    words = [label for label in values.labels if isinstance(label, str)]
    if len(values.labels) - len(words) > max(MIXED_NUMBERS, len(words)) and words:
        raise InputError(
            f"Column {name!r} holds numbers, but also {words[0]!r:.60}. Make that a missing "
            "value, or name the column in categorical_features."
        )


def infer_column(name: str, values: Values, rows: NDArray[np.uint32] | None = None) -> Column:
    if isinstance(values, Numbers):
        return Column(name, values.kind, timezone=values.timezone)
    categories = categories_of(values, rows)
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(categories):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out, or group its values."
        )
    return Column(name, Kind.ORDERED if values.ordered else Kind.CATEGORY, tuple(categories))


@lru_cache(maxsize=8)
def number_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    """Cached, as ensembles and searches fit on the same columns again and again."""
    return tuple(map(Column, names))


def categories_of(values: Values, rows: NDArray[np.uint32] | None) -> list[Label]:
    """The declared labels in their order, or else those of the given rows, sorted."""
    values = as_labels(values)
    if values.declared:
        return values.labels
    return sorted_labels(values.labels if rows is None else labels_at(values, rows))


def labels_at(values: Labels, rows: NDArray[np.uint32] | None) -> list[Label]:
    return [values.labels[code] for code in values.counts(rows).nonzero()[0].tolist()]


def sorted_labels(labels: list[Label]) -> list[Label]:
    """Numbers come before text."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _counts_rows(values: Numbers) -> bool:
    if values.kind is not Kind.NUMBER or len(values) < 2 or values.array[0] not in (0, 1):
        return False
    return bool((np.diff(values.with_nan()) == 1).all())


def may_match_by_chance(target: Values, n_rows: int) -> bool:
    """Whether a column could equal the target without being its copy."""
    is_text = isinstance(target, Labels) and any(isinstance(label, str) for label in target.labels)
    return n_rows < ROWS_BEYOND_CHANCE and not is_text
