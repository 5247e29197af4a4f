"""Converts one part of a column to a settled type, and gathers its stats on the way.

Arrays are built from buffers: pyarrow imports pandas when it is given a Python list or scalar.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fasttree.read._shapes import Shape, read_cells
from fasttree.read.inference import MARKS, ORDERS, VALUE_TYPES, CellType, ColumnType
from fasttree.read.stats import MOST_DISTINCT, ColumnStats, Example

CONTROLS = "".join(map(chr, range(33)))


def convert(
    cells: pa.Array, wanted: ColumnType, markers: Sequence[str], place: Callable[[int], str]
) -> tuple[pa.Array, ColumnStats]:
    """`cells` are strings without nulls, unless the parser has converted them."""
    if wanted.form is CellType.STORED:
        return without_markers(cells, markers, wanted.decimal), ColumnStats()
    if cells.type != pa.string():
        shape = Shape.NUMBER | (Shape.REAL | MARKS[wanted.decimal] if wanted.details else 0)
        return without_markers(cells, markers, wanted.decimal), ColumnStats(
            {shape: len(cells) - cells.null_count}
        )
    if markers:
        cells = blank_markers(cells, markers)
    real = bool(wanted.details & Shape.REAL)
    order = ORDERS[wanted.order] if wanted.order else 0
    values, validity, tallies, padded = read_cells(
        cells, wanted.form.value, real, wanted.decimal == ",", order
    )
    stats = ColumnStats()
    for shape, (count, row) in tallies.items():
        stats.counts[shape] = count
        stats.examples[shape] = Example(cells[row].as_py().strip(), place(row))
    if wanted.form is CellType.TEXT:
        if wanted.mixed:
            stats.distinct = distinct_by_shape(cells)
        buffers = [pa.py_buffer(validity), *cells.buffers()[1:]]
        strings = pa.Array.from_buffers(pa.string(), len(cells), buffers)
        return tidy_text(strings, padded, wanted.labels), stats
    stored = (
        np.packbits(values != 0, bitorder="little") if wanted.form is CellType.BOOLEAN else values
    )
    buffers = [pa.py_buffer(validity), pa.py_buffer(stored)]
    array = pa.Array.from_buffers(arrow_type(wanted), len(cells), buffers)
    return without_markers(array, markers, wanted.decimal), stats


def arrow_type(wanted: ColumnType) -> pa.DataType:
    if wanted.form is CellType.NUMBER:
        return pa.float64() if wanted.details else pa.int64()
    if wanted.form is CellType.DATE:
        return pa.timestamp("us", "UTC" if wanted.details else None)
    if wanted.form is CellType.TIME:
        return pa.duration("us") if wanted.details else pa.time64("us")
    return pa.bool_()


def distinct_by_shape(cells: pa.Array) -> dict[int, set[str]]:
    unique, distinct = cells.unique(), {}
    for shape in (Shape.WORD, *(form.value for form in VALUE_TYPES)):
        fitting = np.unpackbits(read_cells(unique, shape, False, False, 0)[1], bitorder="little")
        some = unique.take(number_array(np.flatnonzero(fitting)[:MOST_DISTINCT]))
        distinct[int(shape)] = {text.strip() for text in some.to_pylist()}
    return distinct


def tidied(text: str) -> str:
    """Without the differences that no one sees: outer spaces, kinds of space and line break."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n")
    return text.strip(CONTROLS).strip()


@lru_cache(maxsize=256)
def untidy_labels(labels: tuple[str, ...]) -> dict[str, str]:
    """A model trained on a data frame may have labels such as " Private"."""
    known = set(labels)
    return {tidy: label for label in labels if (tidy := tidied(label)) not in known}


def tidy_text(strings: pa.Array, padded: bool, labels: tuple[str, ...]) -> pa.Array:
    as_trained = untidy_labels(labels)
    if not padded and not as_trained:
        data = strings.buffers()[2]
        joined = str(data, "utf-8", "replace") if data else ""
        if "\r" not in joined and "\xa0" not in joined and unicodedata.is_normalized("NFC", joined):
            return strings
    exact = set(labels)
    coded = strings.dictionary_encode()
    texts = [
        text if text in exact else as_trained.get(tidy := tidied(text), tidy)
        for text in coded.dictionary.to_pylist()
    ]
    return string_array(texts).take(coded.indices)


def string_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def number_array(numbers: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def blank_markers(cells: pa.Array, markers: Sequence[str]) -> pa.Array:
    import pyarrow.compute as pc

    marked = pc.is_in(pc.utf8_trim_whitespace(cells), value_set=string_array(markers))
    return pc.if_else(marked, string_array([""])[0], cells)


def without_markers(array: pa.Array, markers: Sequence[str], decimal: str) -> pa.Array:
    """Makes the user's markers null in a typed array. The marker -999 also stands for -999.0."""
    if not markers:
        return array
    import pyarrow.compute as pc

    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        values, valid, _, _ = read_cells(
            string_array(markers), Shape.NUMBER, True, decimal == ",", 0
        )
        buffers = [pa.py_buffer(valid), pa.py_buffer(values)]
        among = pa.Array.from_buffers(pa.float64(), len(markers), buffers)
        marked = pc.is_in(array.cast(pa.float64(), safe=False), value_set=among)
    elif is_text(array.type):
        marked = pc.is_in(array.cast(pa.string()), value_set=string_array(markers))
    else:
        return array
    return pc.if_else(marked, pa.nulls(1, array.type)[0], array)


def is_text(stored: pa.DataType) -> bool:
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    return stored in (pa.string(), pa.large_string(), pa.string_view())
