"""Reads the fields of a saved model, and refuses any of the wrong type or range."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError


def require(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise InputError(fault)


def entry(section: Any, key: str, kind: Any, item_kinds: tuple[type, ...] = ()) -> Any:
    value: Any = section.get(key) if isinstance(section, dict) else None
    if type(value) is not kind or (item_kinds and not set(map(type, value)) <= set(item_kinds)):
        raise InputError(f"{key!r} is absent or of the wrong type")
    return value


def number_list(
    saved: Any, key: str, dtype: Any, length: int | None, low: float, high: float
) -> NDArray[Any]:
    """A list of numbers from `low` to `high`."""
    numbers = entry(saved, key, list)
    require(length in (None, len(numbers)), f"{key!r} has the wrong length")
    kinds = set(map(type, numbers))
    if str in kinds:
        kinds = {float if number in ("inf", "-inf") else type(number) for number in numbers}
    require(kinds <= ({int, float} if dtype is np.float64 else {int}), f"{key!r} has a wrong type")
    try:
        array = np.array(numbers, np.float64 if dtype is np.float64 else np.int64)
    except OverflowError:
        raise InputError(f"{key!r} is out of range") from None
    require((low <= array) & (array <= high), f"{key!r} is out of range")
    return array.astype(dtype, copy=False)


def one_number(saved: Any, key: str, low: float, high: float) -> float:
    return float(number_list({key: [saved.get(key)]}, key, np.float64, 1, low, high)[0])


def number_matrix(
    saved: Any, key: str, shape: tuple[int, int], low: float, high: float
) -> NDArray[Any]:
    """Saved column by column."""
    columns = entry(saved, key, list)
    require(len(columns) == shape[1], f"{key!r} has the wrong length")
    arrays = [
        number_list({key: column}, key, np.float64, shape[0], low, high) for column in columns
    ]
    return np.column_stack(arrays)
