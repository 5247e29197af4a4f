"""Cuts a delimited file into parts of whole records, and parses a part."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.read._records import (
    LongRowError,
    RaggedRowError,
    UnclosedQuoteError,
    byte_facts,
    first_records,
    rewrite,
    scan_records,
)
from fasttree.read._shapes import Shape, shape_of
from fasttree.read.files import Read
from fasttree.read.inference import ColumnType
from fasttree.read.layout import Layout, row_too_long
from fasttree.read.limits import MAX_ROW_BYTES
from fasttree.read.names import folded
from fasttree.read.options import ReadOptions, option
from fasttree.read.text import undecodable

PART_BYTES = 1 << 21  # small enough to stay in cache while it is parsed and converted
PART_BYTES_PER_COLUMN = 1 << 13  # Each column of each part costs some Python calls.
MOST_PART_BYTES = 1 << 25
FIRST_PART_SHARE = 64  # The first part is parsed twice, once to guess the types, so it is short.
# The parser builds a table of these for each column of each part. Rarer ones go the slower way.
COMMON_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "?", "-"]
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|合计|总计|合計", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TextPart:
    layout: Layout
    options: ReadOptions
    data: bytes | memoryview
    first_line: int
    n_lines: int
    regular: bool  # A strict parser reads it rightly, or else refuses it.
    keep_empty_rows: bool
    share: float  # of the file, up to this part's end

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        """The columns at the given positions, the number of rows, and how many were ragged.

        Cells come as strings, except that plain numbers may come converted.
        """
        is_ascii, has_codes = byte_facts(self.data, self.layout.separator)
        decimal = next((t.decimal for t in types.values() if t.plain and t.details), ".")
        strings = dict.fromkeys(map(str, types), pa.string())
        numbers = strings | {
            str(j): pa.float64() if t.details else pa.int64()
            for j, t in types.items()
            if t.plain and (t.decimal == decimal if t.details else not has_codes)
        }
        if self.regular:
            with suppress(pa.ArrowInvalid):
                return *self.parse_strictly(self.data, numbers, decimal, is_ascii), 0
        data, lines, n_ragged = self.rewritten
        if len(lines) == 0:
            return [], 0, n_ragged
        for attempt in [strings] if numbers == strings else [numbers, strings]:
            try:
                return *self.parse_strictly(data, attempt, decimal, is_ascii), n_ragged
            except pa.ArrowInvalid as error:
                refusal = error
        try:
            str(self.data, "utf-8")
        except UnicodeDecodeError as error:
            line = self.first_line + len(bytes(self.data[: error.start + 1]).splitlines()) - 1
            raise undecodable(self.layout.name, line, self.layout.encoding) from None
        raise InputError(f"{self.layout.name}, after line {self.first_line}: {refusal}")

    def parse_strictly(
        self, data: object, types: dict[str, pa.DataType], decimal: str, is_ascii: bool
    ) -> tuple[list[pa.Array], int]:
        buffer = pa.py_buffer(data)
        # With no columns named pyarrow converts them all, so one is taken as bytes for the count.
        wanted = types or {"0": pa.binary()}
        table = arrow_csv.read_csv(
            pa.BufferReader(buffer),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=buffer.size + 1,
                column_names=[str(j) for j in range(len(self.layout.columns))],
            ),
            arrow_csv.ParseOptions(
                delimiter=self.layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                check_utf8=not is_ascii,
                column_types=wanted,
                include_columns=list(wanted),
                null_values=COMMON_MISSING,
                strings_can_be_null=False,
                decimal_point=decimal,
            ),
        )
        arrays = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        return arrays[: len(types)], table.num_rows

    @cached_property
    def rewritten(self) -> tuple[NDArray[np.uint8], NDArray[np.int64], int]:
        layout, options = self.layout, self.options
        lines = np.arange(self.first_line, self.first_line + self.n_lines)
        skipped = np.isin(lines, options.skip_lines).view(np.uint8)
        widths = (layout.fewest_cells, len(layout.columns), layout.most_cells)
        try:
            return rewrite(
                self.data,
                layout.separator,
                self.n_lines,
                layout.header,
                widths,
                options.ragged_rows,
                skipped,
                self.keep_empty_rows,
            )
        except RaggedRowError as error:
            raise self.ragged(self.first_line + error.args[0], error.args[1]) from None

    def ragged(self, line: int, n_cells: int) -> InputError:
        width = self.layout.fewest_cells
        if n_cells < width:
            remedy = f"complete it, fill it with {option('ragged_rows', 'pad')}"
        else:
            remedy = f"quote any cell that holds {self.layout.separator!r}, add names with --names"
        skip = f"--skip-lines {line}" if self.keep_empty_rows else option("ragged_rows", "skip")
        return InputError(
            f"{self.layout.name}, line {line} has {n_cells} cell{'s' * (n_cells != 1)} for "
            f"{width} column{'s' * (width != 1)}; {remedy}, or leave it out with {skip}"
        )

    def place(self, row: int, n_rows: int) -> str:
        # Only with line breaks in cells, or lines left out, do rows and lines differ.
        line = row if n_rows == self.n_lines else self.rewritten[1][row]
        return f"{self.layout.name}, line {self.first_line + line}"


def text_parts(
    layout: Layout,
    options: ReadOptions,
    read: Read,
    share_read: Callable[[], float],
    keep_empty_rows: bool,
) -> Iterator[TextPart]:
    """Each part ends with a row that holds something, so empty rows at the file's end are lost."""
    size = min(max(PART_BYTES, PART_BYTES_PER_COLUMN * len(layout.columns)), MOST_PART_BYTES)
    to_skip, line, rest = layout.start, layout.first_line, b""
    while to_skip and (skipped := read(to_skip)):
        to_skip, rest = max(to_skip - len(skipped), 0), bytes(skipped[to_skip:])
    new_part = partial(TextPart, layout, options)
    last_row: tuple[memoryview, int] | None = None
    final = False
    while not final:
        data = read(max(size if last_row else size // FIRST_PART_SHARE, len(rest), 1), rest)
        final = len(data) == len(rest)
        try:
            end, n_lines, last, regular = scan_records(
                data, layout.separator, final, layout.header, MAX_ROW_BYTES
            )
        except LongRowError as error:
            raise row_too_long(layout.name, line + error.args[0]) from None
        except UnclosedQuoteError as error:
            raise InputError(
                f"{layout.name}, line {line + error.args[0]} opens a quote that is never closed; "
                'close it, or write the quote twice inside a quoted cell, as in """a"'
            ) from None
        rest = bytes(data[end:])
        if end:
            regular &= not any(line <= skip < line + n_lines for skip in options.skip_lines)
            yield new_part(data[:end], line, n_lines, regular, keep_empty_rows, share_read())
            line += n_lines
            last_row = data[last:end], line - 1
    if last_row:
        refuse_totals(layout, options, *last_row)


def refuse_totals(layout: Layout, options: ReadOptions, row: memoryview, line: int) -> None:
    """A last row of one word such as "Total", and otherwise numbers, is no case to learn from."""
    cells = first_records(row, layout.separator, True, 1)[0][3]
    filled = [(name, text) for name, text in zip(layout.columns, cells, strict=False) if text]
    if line in options.skip_lines or len(filled) < 2 or not TOTAL.fullmatch(filled[0][1]):
        return
    name, word = filled[0]
    typed = folded(name) in map(folded, options.types)
    if not typed and all(shape_of(text) & Shape.NUMBER for _, text in filled[1:]):
        raise InputError(
            f"{layout.name}, line {line} looks like a row of totals ({word!r}); leave it out with "
            f"{option('skip_lines', [line])}, or keep it with {option('types', {name: 'text'})}"
        )
