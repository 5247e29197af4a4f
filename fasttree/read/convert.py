"""Converts one part of a column to a given type, and counts the shapes of its cells on the way.

Arrays are built from buffers, because pyarrow imports pandas, which is slow, when it is given a
Python list or scalar.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fasttree.read._shapes import Shape, read_cells
from fasttree.read.column_types import (
    DATE_ORDER_FLAGS,
    DECIMAL_FLAGS,
    FILLED,
    VALUE_TYPES,
    CellType,
    ColumnType,
)
from fasttree.read.stats import MOST_DISTINCT, ColumnStats, Example
from fasttree.read.units import unit_of

CONTROLS = "".join(map(chr, range(33)))


def convert(
    cells: pa.Array, wanted: ColumnType, markers: Sequence[str], place: Callable[[int], str]
) -> tuple[pa.Array, ColumnStats]:
    """Returns the converted column, in which a cell of another type is null, and its statistics.

    `cells` are strings without nulls, unless the file or its parser has already typed them.
    `markers` are the user's missing values, and `place` says where a row is in its file.
    """
    cell_type, stats = wanted.cell_type, ColumnStats()
    if cell_type is CellType.STORED:
        return without_markers(cells, markers, wanted.decimal), stats
    if cells.type != pa.string():
        shape = Shape.NUMBER | (Shape.REAL | DECIMAL_FLAGS[wanted.decimal] if wanted.wide else 0)
        stats.counts[shape] = len(cells) - cells.null_count
        return without_markers(cells, markers, wanted.decimal), stats
    if markers:
        cells = blank_markers(cells, markers)
    values, shapes, counts, padded = read_cells(
        cells,
        real=cell_type is CellType.NUMBER and wanted.wide,
        decimal_comma=wanted.decimal == ",",
        order=DATE_ORDER_FLAGS[wanted.date_order] if wanted.date_order else 0,
        wall_clock=wanted.wall_clock,
    )
    for shape, count, row in counts:
        example = Example(cells[row].as_py().strip(), place(row))
        stats.counts[shape] = stats.counts.get(shape, 0) + count
        stats.examples.setdefault(shape, example)
        if shape & Shape.UNIT:
            stats.add_unit(unit_of(example.text), count, example)
    if wanted.mixed or (stats.units and 2 * stats.count(Shape.MEASURE) > stats.count(FILLED)):
        stats.distinct = distinct_by_shape(cells)
    validity = bitmap(shapes & (cell_type.value | Shape.MEASURE * wanted.measured))
    if cell_type is CellType.TEXT:
        strings = pa.Array.from_buffers(pa.string(), len(cells), [validity, *cells.buffers()[1:]])
        return tidy_text(strings, padded, wanted.labels), stats
    data = bitmap(values) if cell_type is CellType.BOOLEAN else pa.py_buffer(values)
    array = pa.Array.from_buffers(arrow_type(wanted), len(cells), [validity, data])
    return without_markers(array, markers, wanted.decimal), stats


def bitmap(numbers: NDArray[Any]) -> pa.Buffer:
    """One bit for each number, which is set if the number is not 0."""
    return pa.py_buffer(np.packbits(numbers != 0, bitorder="little"))


def arrow_type(wanted: ColumnType) -> pa.DataType:
    if wanted.cell_type is CellType.NUMBER:
        return pa.float64() if wanted.wide else pa.int64()
    if wanted.cell_type is CellType.DATE:
        return pa.timestamp("us", "UTC" if wanted.wide else None)
    if wanted.cell_type is CellType.TIME:
        return pa.duration("us") if wanted.wide else pa.time64("us")
    return pa.bool_()


def distinct_by_shape(cells: pa.Array) -> dict[int, set[str]]:
    unique, distinct = cells.unique(), {}
    shapes = read_cells(unique)[1]
    for flag in map(int, (Shape.WORD, Shape.MEASURE, *(each.value for each in VALUE_TYPES))):
        some = unique.take(number_array(np.flatnonzero(shapes & flag)[:MOST_DISTINCT]))
        distinct[flag] = {text.strip() for text in some.to_pylist()}
    return distinct


def as_cells(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any array as one array of strings, with empty strings in place of nulls."""
    import pyarrow.compute as pc

    strings = pc.coalesce(array.cast(pa.string()), string_array([""])[0])
    chunks = strings.chunks if isinstance(strings, pa.ChunkedArray) else [strings]
    return pa.concat_arrays([string_array([]), *chunks])


def without_dictionary(array: pa.Array) -> pa.Array:
    return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array


def tidied(text: str) -> str:
    """Removes invisible differences: outer spaces, and kinds of space, accent and line break."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n")
    return text.strip(CONTROLS).strip()


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


@lru_cache(maxsize=256)
def untidy_labels(labels: tuple[str, ...]) -> dict[str, str]:
    """Maps tidy text to a model's label, such as " Private" from a data frame, or "'a'"."""
    known = set(labels)
    return {tidy: label for label in labels if (tidy := unquoted(tidied(label))) not in known}


def tidy_text(strings: pa.Array, padded: bool, labels: tuple[str, ...]) -> pa.Array:
    """Tidies each cell, and spells it as the model's `labels` do."""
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
        values, shapes, _, _ = read_cells(string_array(markers), True, decimal == ",")
        buffers = [bitmap(shapes & Shape.NUMBER), pa.py_buffer(values)]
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
