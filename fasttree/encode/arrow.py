"""Arrow columns as values.

They are read through their buffers: `to_numpy` imports pandas, which the command line avoids.
"""

from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fasttree.encode.values import (
    CellTypeError,
    Labels,
    Numbers,
    Values,
    boolean_labels,
    object_labels,
    object_values,
)
from fasttree.errors import InputError
from fasttree.model.schema import Kind

MICROSECONDS_PER = {"s": 1_000_000, "ms": 1000, "us": 1}
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


def arrow_values(column: pa.Array | pa.ChunkedArray, declared: bool = True) -> Values:
    """`declared` says whether a dictionary's labels and their order were the user's choice."""
    kind, types = column.type, pa.types
    if types.is_dictionary(kind) and not declared:
        column = _one_chunk(column)
        return arrow_values(column.dictionary.cast(pa.large_string()).take(column.indices))
    if kind in TEXT_TYPES:
        encoded = _one_chunk(column.dictionary_encode())
        return Labels(_codes(encoded), encoded.dictionary.to_pylist())
    if kind in BINARY_TYPES or types.is_fixed_size_binary(kind):
        encoded = _one_chunk(column.dictionary_encode())
        return object_labels(encoded.dictionary.to_pylist(), _codes(encoded))
    array = _one_chunk(column)
    if types.is_dictionary(kind):
        labels = object_labels(array.dictionary.to_pylist(), _codes(array))
        return Labels(labels.codes, labels.labels, declared=True, ordered=kind.ordered)
    if types.is_null(kind):
        return Numbers(np.full(len(array), np.nan))
    if types.is_boolean(kind):
        return boolean_labels(_bits(array, 1), _nulls(array))
    if types.is_integer(kind) or types.is_floating(kind):
        return Numbers(_numbers(array), _nulls(array))
    if types.is_decimal(kind):
        # Through text, 0.1 becomes the same float as in any other column; a direct cast may not.
        return arrow_values(array.cast(pa.string()).cast(pa.float64()))
    if types.is_date(kind):
        return _times(array.cast(pa.timestamp("ms")), Kind.DATETIME)
    if types.is_timestamp(kind):
        return _times(array, Kind.DATETIME, kind.tz)
    if types.is_time(kind) or types.is_duration(kind):
        return _times(array, Kind.TIME if types.is_time(kind) else Kind.DURATION)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":  # as text, the way a file spells it
            return object_labels(array.to_pylist())
        return arrow_values(array.storage)
    raise CellTypeError(f"Each cell of an argument must be a string, a time or a number: {kind}.")


def python_values(cells: NDArray[Any]) -> Values:
    """From an array of strings or Python objects."""
    cells = cells.astype(object, copy=False)  # Arrow is ten times slower on fixed-width text.
    try:
        array = pa.array(cells, from_pandas=True)
        # Arrow infers the type from the first cell, so a date there would cut the time off others.
        if not (pa.types.is_date(array.type) and any(isinstance(c, datetime) for c in cells)):
            return arrow_values(array)
    except (pa.ArrowException, CellTypeError, OverflowError, TypeError, ValueError):
        pass  # No one Arrow type holds them all.
    return object_values(cells)


def change_zone(values: Numbers, timezone: str | None) -> Numbers:
    """Takes times without a zone as local times in `timezone`.

    If `timezone` is None, it instead turns times with a zone into what their clocks showed.
    """
    known = values.array if values.absent is None else np.where(values.absent, 0, values.array)
    ticks = pa.py_buffer(np.ascontiguousarray(known))
    times = pa.Array.from_buffers(pa.timestamp("us", values.timezone), len(values), [None, ticks])
    try:
        if timezone is None:
            times = pc.local_timestamp(times)
        else:
            times = pc.assume_timezone(times, timezone, ambiguous="earliest", nonexistent="latest")
    except pa.ArrowInvalid as error:
        raise InputError(f"Times cannot be moved between zones: {error}") from None
    return Numbers(_numbers(times), values.absent, Kind.DATETIME, timezone)


def _one_chunk(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(array: pa.Array) -> NDArray[Any]:
    kind = array.type
    letter = "f" if pa.types.is_floating(kind) else "i"
    dtype = np.dtype(f"{'u' if pa.types.is_unsigned_integer(kind) else letter}{kind.byte_width}")
    if len(array) == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    if len(array) == 0:
        return np.empty(0, np.bool_)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    skipped = array.offset % 8
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _nulls(array: pa.Array) -> NDArray[np.bool_] | None:
    return ~_bits(array, 0) if array.null_count else None


def _codes(array: pa.DictionaryArray) -> NDArray[np.int32]:
    codes, nulls = _numbers(array.indices).astype(np.int32, copy=False), _nulls(array.indices)
    return codes if nulls is None else np.where(nulls, np.int32(-1), codes)


def _times(array: pa.Array, kind: Kind, timezone: str | None = None) -> Numbers:
    ticks, unit = _numbers(array).astype(np.int64, copy=False), array.type.unit
    if unit != "us":
        ticks = ticks // 1000 if unit == "ns" else ticks * MICROSECONDS_PER[unit]
    return Numbers(ticks, _nulls(array), kind, timezone)
