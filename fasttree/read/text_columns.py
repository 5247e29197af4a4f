"""Types text that is already in memory, such as a data frame's, by the rules for files.

Cells are given as an Arrow array of strings, or as a sequence of str and None. Passing only a
column's distinct cells is quicker, and gives the same values.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.model.schema import Column
from fasttree.model.spelling import Spelling
from fasttree.read._shapes import Shape
from fasttree.read.column_types import CellType, ColumnType, trained_type
from fasttree.read.convert import as_cells, convert, string_array
from fasttree.read.inference import NO_SPELLING, TypeInference
from fasttree.read.stats import ColumnStats

Cells: TypeAlias = pa.Array | pa.ChunkedArray | Sequence[str | None]


def infer_text_columns(
    columns: Mapping[str, Cells], spelling: Spelling = NO_SPELLING, target: str | None = None
) -> tuple[dict[str, pa.Array], Spelling]:
    """Converts the columns that a file would give as numbers, dates or times, and omits the rest.

    Text of whole numbers stays text, because someone stored it as text. A column that a file's
    reader would refuse stays text with a warning. Also returns `spelling`, completed with the
    decimal mark, date order and units that were found.
    """
    cells = {name: _strings(column) for name, column in columns.items()}
    stats = {name: _stats(strings, spelling) for name, strings in cells.items()}
    inference = TypeInference(target=target, keeps_text=True)
    types = {}
    for name, found in inference.types(stats, spelling).items():
        if found.problem:
            message = found.problem.message(for_file=False)
            warnings.warn(f"{message}. Until then, the column is read as categories.", stacklevel=2)
        elif found.cell_type is not CellType.TEXT:
            types[name] = found
    arrays = {name: _convert(cells[name], found, spelling)[0] for name, found in types.items()}
    shown = inference.spelling_to_keep({name: stats[name] for name in types}, types)
    return arrays, replace(
        spelling,
        decimal=spelling.decimal or shown.decimal,
        date_order=spelling.date_order or shown.date_order,
        units=(*(spelling.units or ()), *(shown.units or ())),
    )


def read_as_trained(
    column: Column, cells: Cells, spelling: Spelling, cut: float | None = None
) -> pa.Array:
    """Reads text as a model's column of numbers, dates or times, or raises `InputError`.

    `cut` is the largest magnitude among the tree's thresholds on the column.
    """
    name, strings = column.name, _strings(cells)
    inference = TypeInference({name: trained_type(column, spelling, cut)})
    found = inference.types({name: _stats(strings, spelling)}, spelling)[name]
    if found.problem:
        raise InputError(found.problem.message(for_file=False))
    return _convert(strings, found, spelling)[0]


def _strings(cells: Cells) -> pa.Array:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return as_cells(cells)
    return string_array([cell or "" for cell in cells])


def _stats(strings: pa.Array, spelling: Spelling) -> ColumnStats:
    stats = _convert(strings, ColumnType(CellType.NUMBER), spelling)[1]
    if 0 < stats.count(Shape.WORD) < sum(stats.counts.values()):
        stats = _convert(strings, ColumnType(CellType.NUMBER, mixed=True), spelling)[1]
    return stats


def _convert(
    strings: pa.Array, wanted: ColumnType, spelling: Spelling
) -> tuple[pa.Array, ColumnStats]:
    return convert(strings, wanted, spelling.missing_values, lambda row: "")
