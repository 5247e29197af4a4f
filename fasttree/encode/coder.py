"""Encodes one column: from its values to the numbers that a tree tests."""

import math
from collections.abc import Callable
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.text import are_texts, read_values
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
from fasttree.model.labels import LabelMatcher
from fasttree.model.schema import CODED_KINDS, PLAIN_SPELLING, Column, Kind, Label
from fasttree.model.spelling import Spelling
from fasttree.read.units import check_fractions

CONTENTS = {
    Kind.NUMBER: "numbers",
    Kind.DATETIME: "dates",
    Kind.TIME: "times of day",
    Kind.DURATION: "durations",
}
NUMPY_TIMES = (np.datetime64, np.timedelta64)


class Coder:
    def __init__(
        self,
        column: Column,
        spelling: Spelling = PLAIN_SPELLING,
        largest_cut: Callable[[str], float | None] = lambda name: None,
    ) -> None:
        """`largest_cut` gives the size of the tree's thresholds, which tells 10% from 0.1."""
        self.column, self.spelling, self.largest_cut = column, spelling, largest_cut
        self.is_coded = column.kind in CODED_KINDS
        unit = spelling.unit(column.name)
        self._is_percent = unit == "%"
        # Whether numbers can be tested as they are.
        self.takes_numbers = column.kind is Kind.NUMBER and not self._is_percent
        # Whether text means what it would to Python, if Python can read it.
        self._is_plain = not (unit or spelling.missing_values or spelling.decimal == ",")

    def encode(self, values: Values, unseen: dict[Label, int] | None = None) -> NDArray[Any]:
        """Codes with -1, or numbers with NaN, where a cell is missing or its label unseen.

        `unseen` is given the number of rows that have each unseen label.
        """
        if self.is_coded:
            values = as_labels(values)
            if tuple(values.labels) == self.column.categories:
                return values.codes
            codes = list(map(self._matcher.code, values.labels))
            if unseen is not None and -1 in codes:
                rows = zip(values.labels, codes, values.counts().tolist(), strict=True)
                unseen |= {
                    label: n for label, code, n in rows if code < 0 < n and not is_blank(label)
                }
            dtype = np.int8 if len(self.column.categories) < 128 else np.int32
            return np.array([*codes, -1], dtype).take(values.codes)
        if isinstance(values, Labels):
            return np.append(self._label_numbers(values.labels), math.nan).take(values.codes)
        if self._is_percent and (cut := self.largest_cut(self.column.name)) is not None:
            check_fractions(self.column.name, values.with_nan(), cut)
        return self._numbers(values)

    def _numbers(self, values: Numbers) -> NDArray[Any]:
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
        is_text = isinstance(cell, str)
        if self._is_plain or not is_text:
            try:
                if self.takes_numbers and not isinstance(cell, NUMPY_TIMES):
                    return float(cell)
                if self._is_percent:
                    return float(self.encode(Numbers(np.array([float(cell)])))[0])
                if not is_missing(cell):
                    return self._time(cell)
            except InputError:
                raise
            except (TypeError, ValueError, OverflowError):
                pass
        if is_blank(cell):
            return math.nan
        if is_text:
            try:
                return float(self._read([cell])[0])
            except InputError:
                if any(map(str.isdigit, cell)):
                    raise  # The reader can say more, such as that the unit is another.
        raise self._mismatch(f"{cell!r:.60}")

    def _label_numbers(self, labels: list[Label]) -> NDArray[Any]:
        if are_texts(labels):
            try:
                return self._read(labels)
            except InputError:
                if not self._is_plain:
                    raise
        return np.array(list(map(self.cell, labels)), np.float64)

    def _read(self, texts: list[Any]) -> NDArray[Any]:
        """As a file's reader would read the cells."""
        cut = self.largest_cut(self.column.name)
        return self._numbers(read_values(self.column, texts, self.spelling, cut))

    def code(self, cell: Any) -> int:
        """The index of the category that a cell stands for, or -1."""
        label = plain_label(cell)
        return -1 if label is None else self._matcher.code(label)

    @cached_property
    def _matcher(self) -> LabelMatcher:
        return LabelMatcher(self.column.categories)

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


def is_blank(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)
