"""Columns with a role in training: the target, the weights, the groups, the time and the exposure.

Each is given as one of the table's columns, which is then no feature, or as an array beside the
table. To add a role, add it to `ROLES` and give `Table` a field for it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder, is_blank
from fasttree.encode.exposure import exposure_amounts
from fasttree.encode.frames import Frame
from fasttree.encode.targets import given_values, is_column_key, target_position
from fasttree.encode.values import Numbers, Values, missing_cells
from fasttree.errors import InputError
from fasttree.model.schema import Column, Kind, Label


@dataclass(frozen=True)
class Role:
    noun: str  # what messages call the column
    field: str | None = None  # the field of `Table` that holds it, if every row must have a value
    encode: Callable[[Values], NDArray[Any]] | None = None  # makes that field's array
    may_be_feature: bool = False  # whether `features` may name the same column
    may_be_constant: bool = False  # whether a number is every row's value, not a column's number

    def names_column(self, given: Any) -> bool:
        return is_column_key(given) and not self.is_constant(given)

    def is_constant(self, given: Any) -> bool:
        return self.may_be_constant and isinstance(given, Real)


def group_hashes(values: Values) -> NDArray[np.uint64]:
    """A hash of each cell's value alone, so 7, 7.0 and "7" agree in any table or partition."""
    if isinstance(values, Numbers):
        return _number_hashes(values.array)
    return np.array([*map(_label_hash, values.labels), 0], np.uint64)[values.codes]


def _number_hashes(numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """A whole number is its own hash, and any other number's is its bits."""
    if numbers.dtype.kind != "f":
        return numbers.astype(np.uint64)
    numbers = numbers.astype(np.float64)
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**63)
    as_integers = np.where(whole, numbers, 0).astype(np.int64)
    return np.where(whole, as_integers.view(np.uint64), numbers.view(np.uint64))


def _label_hash(label: Label) -> int:
    if isinstance(label, float):
        return int(_number_hashes(np.array([label]))[0])
    text = str(int(label) if isinstance(label, bool) else label)
    if len(text) <= 20 and text.removeprefix("-").isdecimal() and str(int(text)) == text:
        return int(text) % 2**64
    import hashlib  # It loads OpenSSL, which predicting should not wait for.

    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def time_order(values: Values) -> NDArray[np.float64]:
    """Numbers that put the rows in order of time."""
    if isinstance(values, Numbers):
        return values.array.astype(np.float64)
    if values.ordered:
        return values.codes.astype(np.float64)
    for kind in (Kind.NUMBER, Kind.DATETIME, Kind.TIME):
        with suppress(InputError):
            return Coder(Column("time", kind)).encode(values).astype(np.float64)
    raise InputError(
        "time must hold numbers, dates or ordered categories, but it has labels with no order, "
        f"such as {values.labels[0]!r:.60}. Write dates as 2024-01-31, or convert them first."
    )


# By the keyword of `train` that gives the column.
ROLES = {
    "target": Role("The target"),
    "sample_weight": Role("sample_weight", may_be_constant=True),
    "groups": Role("groups", "groups", group_hashes),
    "time": Role("time", "times", time_order, may_be_feature=True),
    "exposure": Role(
        "exposure", "exposures", exposure_amounts, may_be_feature=True, may_be_constant=True
    ),
}


def given_roles(target: Any, **others: Any) -> dict[str, Any]:
    """What the user gave for each role, without the optional roles that they left out."""
    return {"target": target} | {key: given for key, given in others.items() if given is not None}


def role_positions(frame: Frame, given: Mapping[str, Any]) -> dict[str, int]:
    """The position of each role's column, for the roles that name one of the frame's."""
    named = {key: column for key, column in given.items() if ROLES[key].names_column(column)}
    return {key: target_position(frame, column) for key, column in named.items()}


def role_values(frame: Frame, key: str, given: Any) -> Values:
    if ROLES[key].names_column(given):
        return frame.values(target_position(frame, given))
    if ROLES[key].is_constant(given):
        return Numbers(np.full(frame.n_rows, float(given)))
    return given_values(given, frame.n_rows, ROLES[key].noun)


def row_arrays(
    frame: Frame, given: Mapping[str, Any], has_target: NDArray[np.bool_]
) -> dict[str, Any]:
    """The optional fields of `Table`. Only a row that has no target may lack a value."""
    arrays = {}
    for key, column in given.items():
        role = ROLES[key]
        if role.field is not None and role.encode is not None:
            values = role_values(frame, key, column)
            arrays[role.field] = array = role.encode(values)
            _refuse_gaps(role, (_blank_cells(values) | (array != array)) & has_target, frame)
    return arrays


def _blank_cells(values: Values) -> NDArray[np.bool_]:
    if isinstance(values, Numbers):
        return missing_cells(values)
    return np.array([*map(is_blank, values.labels), True])[values.codes]


def _refuse_gaps(role: Role, gaps: NDArray[np.bool_], frame: Frame) -> None:
    if gaps.any():
        raise InputError(
            f"{role.noun} must have a value in every row, but it is missing at row "
            f"{frame.first_row + gaps.argmax():,}, counted from 0. Fill it in, or leave it out."
        )
