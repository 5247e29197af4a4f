"""Cuts a delimited file into parts of whole records, and parses each part with pyarrow."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling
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
from fasttree.read.column_types import ColumnType
from fasttree.read.convert import string_array
from fasttree.read.layout import NO_SEPARATOR, Layout, find_layout, row_too_long
from fasttree.read.limits import MAX_ROW_BYTES
from fasttree.read.names import folded
from fasttree.read.options import ReadOptions, option
from fasttree.read.table_file import TableFile
from fasttree.read.text import TextSource, undecodable

PART_BYTES = 1 << 21  # small enough to stay in cache while it is parsed and converted
PART_BYTES_PER_COLUMN = 1 << 13  # Each column of each part costs some Python calls.
PART_BYTES_PER_SKIPPED = 1 << 7
MOST_PART_BYTES = 1 << 25
FIRST_PART_SHARE = 64  # The first part is parsed twice, once to guess the types, so it is short.
# pyarrow builds a trie of these for each column of each part, so the list is kept short. A part
# with a rarer missing word is parsed again as strings.
COMMON_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "?", "-"]
SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|合计|总计|合計", re.IGNORECASE)


@lru_cache(maxsize=2)
def column_numbers(width: int) -> list[str]:
    """The names by which pyarrow knows the columns, as a file's own may be absent or repeated."""
    return list(map(str, range(width)))


@dataclass(frozen=True, eq=False)
class TextPart:
    """Whole records of a delimited file, as UTF-8."""

    layout: Layout
    options: ReadOptions
    data: bytes | memoryview
    first_line: int
    n_lines: int
    regular: bool  # A strict parser will either read it rightly or refuse it, but not misread it.
    keep_empty_rows: bool
    share: float  # of the file that lies before this part's end

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        """The columns at the given positions, the number of rows, and how many were ragged.

        Cells come as strings, except that plain numbers may come converted.
        """
        is_ascii, has_codes = byte_facts(self.data, self.layout.dialect.separator)
        decimal = next((t.decimal for t in types.values() if t.plain and t.wide), ".")
        strings = dict.fromkeys(map(str, types), pa.string())
        numbers = strings | {
            str(j): pa.float64() if t.wide else pa.int64()
            for j, t in types.items()
            if t.plain and (t.decimal == decimal if t.wide else not has_codes)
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

    def all_cells(self) -> pa.Array:
        """Every cell as one array of strings, row after row. The text is not checked for UTF-8."""
        data = self.rewritten[0].tobytes()
        if not data:
            return string_array([])
        one_to_a_line = data.replace(self.layout.dialect.separator.encode(), b"\n")
        return self.parse_strictly(one_to_a_line, {"0": pa.string()}, ".", True, width=1)[0][0]

    def parse_strictly(
        self,
        data: object,
        types: dict[str, pa.DataType],
        decimal: str,
        is_ascii: bool,
        width: int | None = None,
    ) -> tuple[list[pa.Array], int]:
        buffer = pa.py_buffer(data)
        # With no columns named pyarrow converts them all, so one is taken as bytes for the count.
        wanted = types or {"0": pa.binary()}
        table = arrow_csv.read_csv(
            pa.BufferReader(buffer),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=buffer.size + 1,
                column_names=column_numbers(width or len(self.layout.columns)),
            ),
            arrow_csv.ParseOptions(
                delimiter=self.layout.dialect.separator,
                quote_char=self.layout.dialect.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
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
        """The part as strict CSV, each row's line within it, and the number of ragged rows."""
        layout, options = self.layout, self.options
        lines = np.arange(self.first_line, self.first_line + self.n_lines)
        skipped = np.isin(lines, options.skip_lines).view(np.uint8)
        widths = (layout.fewest_cells, len(layout.columns), layout.most_cells)
        try:
            return rewrite(
                self.data,
                layout.dialect,
                self.n_lines,
                layout.header_text,
                widths,
                options.ragged_rows,
                skipped,
                self.keep_empty_rows,
            )
        except RaggedRowError as error:
            raise self.ragged(self.first_line + error.args[0], error.args[1]) from None

    def ragged(self, line: int, n_cells: int) -> InputError:
        layout, width = self.layout, self.layout.fewest_cells
        separator, is_short = layout.dialect.separator, n_cells < width
        if n_cells == 1 and width > 2 and layout.most_rows_fit:
            remedy = "complete it"  # It is probably a footnote, which padding would make a row.
        elif not is_short:
            remedy = f"quote any cell that holds {separator!r}, or add names with --names"
        elif layout.dialect.aligned:  # Any cell could be the absent one, so padding may shift them.
            remedy = "write each missing cell as NA"
        else:
            remedy = f"complete it, or fill its end with {option('ragged_rows', 'pad')}"
        if self.keep_empty_rows:
            remedy += f", or leave it out with --skip-lines {line}"
        elif layout.most_rows_fit:  # Otherwise, skipping would lose much of the table.
            remedy += f", or leave it out with {option('ragged_rows', 'skip')}"
        return InputError(
            f"{layout.name}, line {line} has {n_cells} cell{'s' * (n_cells != 1)} for "
            f"{width} column{'s' * (width != 1)}; {remedy}"
        )

    def place(self, row: int, n_rows: int) -> str:
        # Rows and lines differ only if cells hold line breaks, or some lines were left out.
        line = row if n_rows == self.n_lines else self.rewritten[1][row]
        return f"{self.layout.name}, line {self.first_line + line}"


class TextFile(TableFile):
    """A delimited file, or a workbook's sheet that has been turned into one."""

    text: TextSource
    keeps_text = False

    def __init__(
        self,
        text: TextSource,
        options: ReadOptions,
        trained: Spelling,
        known_names: Collection[str],
    ) -> None:
        self.text, self.name, self.size = text, text.name, text.size
        self.stores_numbers = text.sheet_notes is not None
        self.options = replace(options, separator=",") if self.stores_numbers else options
        with text.open() as (read, _):
            self.layout = layout = find_layout(
                text.name, text.encoding, read, self.options, trained, known_names
            )
        self.columns, self.has_header = layout.columns, layout.has_header
        self.separator = "" if self.stores_numbers else layout.dialect.separator
        marks = SEPARATOR_WORDS.get(self.separator, repr(self.separator))
        cut = "in one column" if self.separator == NO_SEPARATOR else f"separated by {marks}"
        notes = text.sheet_notes if self.stores_numbers else [f"read as {text.encoding} text {cut}"]
        self.notes = list(notes or ())
        if layout.title_lines:
            first_row = "header" if layout.has_header else "first row"
            self.notes.append(f"took line {layout.title_lines + 1} as the {first_row}")

    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[TextPart]:
        size = min(max(PART_BYTES, PART_BYTES_PER_COLUMN * len(positions)), MOST_PART_BYTES)
        # pyarrow also spends a little time on each column that it is not asked for.
        return self.parts_of_size(
            max(size, PART_BYTES_PER_SKIPPED * len(self.columns)), keep_empty_rows
        )

    def parts_of_size(self, size: int, keep_empty_rows: bool) -> Iterator[TextPart]:
        """Each part ends with a row that is not empty, so empty rows at the end are dropped."""
        layout, options = self.layout, self.options
        to_skip, line, rest = layout.data_start, layout.first_line, b""
        new_part = partial(TextPart, layout, options)
        last_row: tuple[memoryview, int] | None = None
        final = False
        with self.text.open() as (read, file):
            while to_skip and (skipped := read(to_skip)):
                to_skip, rest = max(to_skip - len(skipped), 0), bytes(skipped[to_skip:])
            while not final:
                data = read(max(size if last_row else size // FIRST_PART_SHARE, len(rest), 1), rest)
                final = len(data) == len(rest)
                end, n_lines, last, regular = self.scan(data, final, line)
                rest = bytes(data[end:])
                if end:
                    regular &= not any(line <= skip < line + n_lines for skip in options.skip_lines)
                    share = file.share_read
                    yield new_part(data[:end], line, n_lines, regular, keep_empty_rows, share)
                    line += n_lines
                    last_row = data[last:end], line - 1
        if last_row:
            self.refuse_totals(*last_row)

    def scan(self, data: memoryview, final: bool, line: int) -> tuple[int, int, int, bool]:
        """Calls `scan_records` on data that starts at `line`, and words its errors."""
        layout = self.layout
        try:
            return scan_records(data, layout.dialect, final, layout.header_text, MAX_ROW_BYTES)
        except LongRowError as error:
            raise row_too_long(layout.name, line + error.args[0]) from None
        except UnclosedQuoteError as error:
            quote = layout.dialect.quote
            raise InputError(
                f"{layout.name}, line {line + error.args[0]} opens a quote that is never closed; "
                f"close it, or double the quote inside a quoted cell, as in {3 * quote}a{quote}"
            ) from None

    def refuse_totals(self, row: memoryview, line: int) -> None:
        """Refuses a last row that has a word such as "Total" and then only numbers."""
        layout, options = self.layout, self.options
        cells = first_records(row, layout.dialect, True, 1)[0][-1]
        filled = [(name, text) for name, text in zip(layout.columns, cells, strict=False) if text]
        if line in options.skip_lines or len(filled) < 2 or not TOTAL.fullmatch(filled[0][1]):
            return
        name, word = filled[0]
        typed = folded(name) in map(folded, options.types)
        if not typed and all(shape_of(text) & Shape.NUMBER for _, text in filled[1:]):
            raise InputError(
                f"{layout.name}, line {line} looks like a row of totals ({word!r}); leave it out "
                f"with {option('skip_lines', [line])}, or keep it with "
                f"{option('types', {name: 'text'})}"
            )
