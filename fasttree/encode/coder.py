"""Values to the numbers that a tree tests, as one column of a schema lays down."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.values import (
    Labels,
    Numbers,
    Values,
    as_labels,
    is_missing,
    plain_label,
    time_of,
)
from fasttree.errors import InputError
from fasttree.model.schema import CODED_KINDS, Column, Kind, Label

CONTENTS = {
    Kind.NUMBER: "numbers",
    Kind.DATETIME: "dates",
    Kind.TIME: "times of day",
    Kind.DURATION: "durations",
}
NUMPY_TIMES = (np.datetime64, np.timedelta64)
TRUTHS = {"true": True, "false": False}
TELLING_ROWS = 20  # In fewer rows, it may be chance that every label is unseen.


class Coder:
    def __init__(self, column: Column, warns: bool = False) -> None:
        """If it `warns`, a long column with no known label is pointed out."""
        self.column = column
        self.warns = warns
        self.is_number = column.kind is Kind.NUMBER
        self.is_coded = column.kind in CODED_KINDS

    def encode(self, values: Values) -> NDArray[Any]:
        """Codes with -1, or numbers with NaN, where a cell is missing or its label unknown."""
        if self.is_coded:
            values = as_labels(values)
            if tuple(values.labels) == self.column.categories:
                return values.codes
            dtype = np.int8 if len(self.column.categories) < 128 else np.int32
            codes = np.array([*map(self.code, values.labels), -1], dtype)
            if self.warns and len(values) >= TELLING_ROWS and codes.max() < 0:
                self._warn_of_unseen(values)
            return codes.take(values.codes)
        if isinstance(values, Labels):
            return np.array([*map(self.cell, values.labels), math.nan]).take(values.codes)
        if values.kind is not self.column.kind:
            numbers = values.with_nan()
            if not np.isnan(numbers).all():
                raise self._mismatch(CONTENTS[values.kind])
            return numbers
        if (values.timezone is None) != (self.column.timezone is None):
            from fasttree.encode.arrow import change_zone

            values = change_zone(values, self.column.timezone)
        return values.with_nan()

    def cell(self, cell: Any) -> float:
        """One Python object, encoded as it would be in a column."""
        if self.is_coded:
            code = self.code(cell)
            return math.nan if code < 0 else code
        try:
            if self.is_number and not isinstance(cell, NUMPY_TIMES):
                return float(cell)
            if not is_missing(cell):
                return self._time(cell)
        except (TypeError, ValueError, OverflowError):
            pass
        if is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
            return math.nan
        raise self._mismatch(f"{cell!r:.60}")

    def code(self, cell: Any) -> int:
        """The index of a category, whatever type spells it; -1 if there is none."""
        label, codes = plain_label(cell), self._codes
        if label in codes:
            return codes[label]
        if label is None or (isinstance(label, str) and self._is_text):
            return -1
        padded = self._zero_padded.get(label, -1)
        return next((codes[other] for other in _spellings(label) if other in codes), padded)

    def _warn_of_unseen(self, values: Labels) -> None:
        name, known = self.column.name, self.column.categories
        if known and (counts := values.counts()).sum() >= TELLING_ROWS:
            warnings.warn(
                f"Column {name!r} holds no label that training saw: it has "
                f"{values.labels[counts.argmax()]!r:.60} where training had {known[0]!r:.60}.",
                stacklevel=2,
            )

    @cached_property
    def _zero_padded(self) -> dict[Label, int]:
        """Other readers make the number 1234 of "01234". It matches if no other label is 1234."""
        digits = [
            (int(label), code)
            for code, label in enumerate(self.column.categories)
            if isinstance(label, str) and label.isdecimal() and len(label) < 20
        ]
        counts = Counter(number for number, _ in digits)
        return {number: code for number, code in digits if counts[number] == 1}

    @cached_property
    def _codes(self) -> dict[Label | None, int]:
        return {label: code for code, label in enumerate(self.column.categories)}

    @cached_property
    def _is_text(self) -> bool:
        return all(isinstance(label, str) for label in self.column.categories)

    def _time(self, cell: Any) -> float:
        column = self.column
        if isinstance(cell, str):
            cell = (time if column.kind is Kind.TIME else datetime).fromisoformat(cell.strip())
        aware = isinstance(cell, datetime) and cell.tzinfo is not None
        if aware and column.timezone is None:
            cell = cell.replace(tzinfo=None)
        moment = time_of(cell)
        if moment is None or moment[0] is not column.kind:
            raise TypeError
        if aware or column.timezone is None:
            return moment[1]
        return float(self.encode(Numbers(np.array([moment[1]]), kind=column.kind))[0])

    def _mismatch(self, found: str) -> InputError:
        return InputError(
            f"Column {self.column.name!r} must hold {CONTENTS[self.column.kind]}, but has {found}. "
            "Correct it, or make it a missing value."
        )


def _spellings(label: Label) -> Iterator[Label]:
    """What the label would be if its column had been read as another type."""
    if isinstance(label, bool):
        yield from (str(label), str(label).lower(), str(label).upper())
    elif not isinstance(label, str):
        yield from (str(label), f"{label}.0")
    elif label.lower() in TRUTHS:
        yield TRUTHS[label.lower()]
    else:
        for parse in (int, float):
            with suppress(ValueError):
                yield parse(label)
