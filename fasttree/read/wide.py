"""Reads a delimited file that has more columns than rows, without Python work for each column.

One pass reads every cell as a number, into one matrix. The columns that hold only plain numbers
are grouped by the shape flags that their cells have. Columns with the same flags get the same
type, so the ordinary reader is given just one of each group, along with all the other columns.
"""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fasttree.read._shapes import Shape, read_cells
from fasttree.read.column_types import DECIMAL_FLAGS, OPEN_FLAGS, CellType
from fasttree.read.convert import bitmap, blank_markers, without_markers
from fasttree.read.delimited import TextFile, TextPart
from fasttree.read.stats import ColumnStats
from fasttree.read.table_reader import TableReader
from fasttree.threads import thread_stream

FEWEST_COLUMNS = 1000
BYTES_IN_A_CELL = 8  # a typical size, from which the number of rows is estimated
PART_BYTES = 1 << 20
EXACT_WHOLES = 2**53  # A float cannot hold every larger whole number.


def is_wide(file: object, n_columns: int) -> bool:
    if not isinstance(file, TextFile) or n_columns < FEWEST_COLUMNS:
        return False
    return file.size / (BYTES_IN_A_CELL * len(file.columns)) < n_columns


class WideReader(TableReader):
    """Reads one file, for which `is_wide` holds."""

    def read(self) -> None:
        self.read_by_groups()
        pa.default_memory_pool().release_unused()  # The matrix's pages are of use to training.

    def read_by_groups(self) -> None:
        reader = self.readers[0]
        options = reader.options
        decimal = options.decimal or ("," if reader.file.separator == ";" else ".")
        blocks, flags = self.read_matrix(decimal)
        allowed = Shape.NUMBER | Shape.MISSING | Shape.REAL
        allowed |= DECIMAL_FLAGS[decimal] | OPEN_FLAGS[decimal]
        groups: dict[int, list[str]] = {}
        for name, position in reader.positions.items():
            own = flags[position]
            if own & Shape.NUMBER and not own & ~allowed and name not in reader.wanted:
                groups.setdefault(own, []).append(name)
        represented = {name for names in groups.values() for name in names[1:]}
        reader.stats = {name: ColumnStats() for name in reader.positions if name not in represented}
        super().read()
        for own, (first, *others) in groups.items():
            found = self.types[0][first]
            assert found.cell_type is CellType.NUMBER
            if found.decimal != decimal and own & OPEN_FLAGS[decimal]:
                # Other columns showed that a cell such as 1.234 has a thousands mark.
                reader.stats = {name: ColumnStats() for name in reader.positions}
                super().read()
                return
            positions = [reader.positions[name] for name in others]
            cells = joined_columns(blocks, positions, found.wide)
            cells, n_rows = without_markers(cells, options.missing_values, decimal), self.n_rows[0]
            for k, name in enumerate(others):
                self.chunks[0][name] = (cells.slice(k * n_rows, n_rows),)

    def read_matrix(self, decimal: str) -> tuple[list[NDArray[np.float64]], list[int]]:
        """Every cell as a number, in blocks of rows, and the flags seen in each column."""
        reader, blocks = self.readers[0], []
        assert isinstance(reader.file, TextFile)
        flags = np.zeros(len(reader.file.columns), np.uint32)
        parts = reader.file.parts_of_size(PART_BYTES, keep_empty_rows=False)
        read = partial(read_block, decimal=decimal)
        for block, block_flags, share in thread_stream(read, parts, reader.n_threads):
            blocks.append(block)
            flags |= block_flags
            self.record_progress(0, share, block.nbytes)
        # The next pass is quick, and its size is estimated apart from this one's.
        self.progress, self.bytes_held = None, 0
        return blocks, flags.tolist()


def read_block(
    part: TextPart, decimal: str
) -> tuple[NDArray[np.float64], NDArray[np.uint32], float]:
    """A part's numbers, with NaN for other cells; each column's flags; and the part's share."""
    cells, markers = part.all_cells(), part.options.missing_values
    if markers:
        cells = blank_markers(cells, markers)
    values, shapes, _, _ = read_cells(cells, real=True, decimal_comma=decimal == ",")
    numbers = values.view(np.float64)
    numbers[shapes & Shape.NUMBER == 0] = np.nan
    shapes[(np.abs(numbers) >= EXACT_WHOLES) & (shapes & Shape.REAL == 0)] |= np.uint32(Shape.LONG)
    width = len(part.layout.columns)
    flags = np.bitwise_or.reduce(shapes.reshape(-1, width))
    return numbers.reshape(-1, width), flags, part.share


def joined_columns(
    blocks: list[NDArray[np.float64]], positions: list[int], as_floats: bool
) -> pa.Array:
    """The chosen columns of the matrix, end to end in one array."""
    columns, start = np.empty((len(positions), sum(map(len, blocks)))), 0
    chosen = np.array(positions, np.intp)
    for block in blocks:
        columns[:, start : start + len(block)] = block.take(chosen, axis=1).T
        start += len(block)
    cells = columns.ravel()
    present = cells == cells
    validity = None if present.all() else bitmap(present)
    data = cells if as_floats else np.nan_to_num(cells, copy=False).astype(np.int64)
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(data.dtype), len(data), [validity, pa.py_buffer(data)]
    )
