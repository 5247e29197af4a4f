"""One column of any library, as numbers or as labels, before a schema gives it a meaning."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Number, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._distinct import close_whole_numbers
from fasttree.errors import InputError
from fasttree.model.schema import Kind, Label
from fasttree.model.time_labels import EPOCH, MICROSECOND, time_label

GLIMPSE = 32  # How many first cells a quick test reads. Most columns that fail do so in these.
FEW_LABELS = 3  # Up to this many, comparing the codes with each is quicker than `np.bincount`.


class CellTypeError(InputError, TypeError):
    """A cell holds something that is neither a number, a time nor a label."""


@dataclass(slots=True)
class Numbers:
    """Numbers, or times as microseconds."""

    array: NDArray[Any]
    absent: NDArray[np.bool_] | None = None  # cells that are missing, besides those with NaN
    kind: Kind = Kind.NUMBER
    timezone: str | None = None

    def __len__(self) -> int:
        return len(self.array)

    def with_nan(self) -> NDArray[Any]:
        """The array itself, unless missing cells have to be marked in a copy."""
        return self.array if self.absent is None else np.where(self.absent, np.nan, self.array)


@dataclass(slots=True)
class Labels:
    """Each cell as an index into `labels`, or -1 if it is missing."""

    codes: NDArray[Any]
    labels: list[Label]  # distinct; each is in some cell, unless they were declared
    declared: bool = False
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self, rows: NDArray[np.uint32] | None = None) -> NDArray[np.intp]:
        codes = self.codes if rows is None else self.codes[rows]
        if len(self.labels) <= FEW_LABELS:
            return np.array(
                [np.count_nonzero(codes == k) for k in range(len(self.labels))], np.intp
            )
        return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(self.labels) + 1)[1:]


Values = Numbers | Labels


def missing_cells(values: Values) -> NDArray[np.bool_]:
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values.with_nan())


def array_values(array: NDArray[Any]) -> Values:
    """From a 1-D array of booleans, numbers or times."""
    letter = array.dtype.kind
    if letter == "b":
        return boolean_labels(array)
    if letter in "iuf":
        return Numbers(array)
    if letter in "Mm":
        ticks = array.astype(f"{letter}8[us]", copy=False).view(np.int64)
        return Numbers(ticks, np.isnat(array), Kind.DATETIME if letter == "M" else Kind.DURATION)
    raise InputError("Complex data not supported. Pass the real and imaginary parts as columns.")


def boolean_labels(truths: NDArray[np.bool_], absent: NDArray[np.bool_] | None = None) -> Labels:
    known = truths if absent is None else truths[~absent]
    n_true = np.count_nonzero(known)
    labels: list[Label] = [False] if n_true < len(known) else []
    codes = truths.astype(np.int8) if labels else np.zeros(len(truths), np.int8)
    if absent is not None:
        codes[absent] = -1
    return Labels(codes, [*labels, True] if n_true else labels)


def object_values(cells: NDArray[Any]) -> Values:
    """From Python objects of several types: numbers or times if all are that, or else labels."""
    absent = np.array([is_missing(cell) for cell in cells], bool)
    known = [cell for cell, gone in zip(cells, absent, strict=True) if not gone]
    moments = [moment for moment in map(time_of, known) if moment is not None]
    kinds = {kind for kind, _ in moments}
    if len(moments) == len(known) and len(kinds) == 1:
        ticks = np.zeros(len(cells), np.int64)
        ticks[~absent] = [microseconds for _, microseconds in moments]
        return Numbers(ticks, absent, kinds.pop())
    if not moments and all(isinstance(cell, Real | Decimal) for cell in known):
        numbers = np.full(len(cells), np.nan)
        with suppress(OverflowError):
            numbers[~absent] = known
            return Numbers(numbers)
    return object_labels(cells)


def object_labels(cells: Iterable[Any], codes: NDArray[Any] | None = None) -> Labels:
    """Labels from Python objects. Objects that are equal as labels, such as 1 and 1.0, are merged.

    The objects are the cells themselves or, if `codes` are given, the values that those index.
    """
    if codes is not None and isinstance(cells, list) and are_distinct_texts(cells):
        return Labels(codes, cells)
    found: dict[Label, int] = {}
    merged = [
        -1 if label is None else found.setdefault(label, len(found))
        for label in map(plain_label, cells)
    ]
    if codes is None:
        codes = np.array(merged, np.int32)
    elif len(found) < len(merged):
        codes = np.array([*merged, -1], np.int32)[codes]
    return Labels(codes, list(found))


def are_distinct_texts(cells: list[Any]) -> bool:
    return set(map(type, cells)) == {str} and len(set(cells)) == len(cells)


def as_labels(values: Values) -> Labels:
    """The column as labels: each distinct number or time becomes one."""
    if isinstance(values, Labels):
        return values
    array, absent = values.array, values.absent
    if array.dtype.kind == "f":
        absent = np.isnan(array) if absent is None else absent | np.isnan(array)
    if absent is not None and absent.any():
        distinct, known_codes = _distinct(array[~absent])
        codes = np.full(len(array), -1, np.int32)
        codes[~absent] = known_codes
    else:
        distinct, codes = _distinct(array)
    if values.kind is not Kind.NUMBER:
        return Labels(codes, [time_label(values.kind, ticks) for ticks in distinct])
    return object_labels(distinct, codes) if array.dtype.kind == "f" else Labels(codes, distinct)


def _distinct(array: NDArray[Any]) -> tuple[list[Any], NDArray[Any]]:
    """The sorted distinct numbers, and each cell's index among them."""
    if close := close_whole_numbers(array):
        return close
    distinct, codes = np.unique(array, return_inverse=True)
    return distinct.tolist(), codes


def same_values(a: Values, b: Values) -> bool:
    """Whether the columns are equal cell by cell, in whatever order each lists its labels."""
    if isinstance(a, Labels) and isinstance(b, Labels):
        if _first_labels(a) != _first_labels(b):
            return False
        code_in_b = {label: code for code, label in enumerate(b.labels)}
        recoded = np.array([*(code_in_b.get(label, -2) for label in a.labels), -1])
        return np.array_equal(recoded[a.codes], b.codes)
    if isinstance(a, Numbers) and isinstance(b, Numbers):
        if not np.array_equal(first_numbers(a), first_numbers(b), equal_nan=True):
            return False
        return np.array_equal(a.with_nan(), b.with_nan(), equal_nan=True)
    return False


def first_numbers(values: Numbers) -> NDArray[Any]:
    """The first few cells, with NaN where they are missing."""
    absent = None if values.absent is None else values.absent[:GLIMPSE]
    return Numbers(values.array[:GLIMPSE], absent).with_nan()


def _first_labels(values: Labels) -> list[Label | None]:
    return [None if code < 0 else values.labels[code] for code in values.codes[:GLIMPSE].tolist()]


def is_missing(cell: object) -> bool:
    """Whether the cell is None, NaN, NaT or pandas' NA."""
    if isinstance(cell, Number | np.generic | datetime):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ == "NAType"


def plain_label(cell: Any) -> Label | None:
    """A cell as a label that JSON can hold, the same for 1 and 1.0. None if it is missing."""
    if type(cell) in (str, int, bool):
        return cell
    if is_missing(cell):
        return None
    if (moment := time_of(cell)) is not None:
        return time_label(*moment)
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, int):
        return cell if isinstance(cell, bool) else int(cell)
    if type(cell).__name__ == "Interval":  # pandas writes (0, 2] as (0.0, 2.0] if any is NaN.
        text = str(cell)
        return f"{text[0]}{plain_label(cell.left)}, {plain_label(cell.right)}{text[-1]}"
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, complex | dict | list | set | tuple | np.ndarray):
        raise CellTypeError(
            f"Each cell of an argument must be a string, a time or a real number, not {cell!r:.60}."
        )
    if isinstance(cell, Number):
        number = float(cell)  # type: ignore[arg-type]
        if math.isfinite(number):
            return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return str(cell)


def time_of(cell: Any) -> tuple[Kind, int] | None:
    """The kind and the microseconds of a date, time or duration; UTC's, if it has a zone."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        numbers = array_values(np.array([cell]))
        assert isinstance(numbers, Numbers)
        return numbers.kind, int(numbers.array[0])
    if type(cell).__name__ == "Period":
        cell = cell.start_time
    if isinstance(cell, datetime):
        epoch = EPOCH if cell.tzinfo is None else EPOCH.replace(tzinfo=UTC)
        return Kind.DATETIME, (cell - epoch) // MICROSECOND
    if isinstance(cell, date):
        return Kind.DATETIME, (cell - EPOCH.date()) // MICROSECOND
    if isinstance(cell, time):
        return Kind.TIME, (datetime.combine(EPOCH, cell, None) - EPOCH) // MICROSECOND
    return (Kind.DURATION, cell // MICROSECOND) if isinstance(cell, timedelta) else None
