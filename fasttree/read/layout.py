"""Finds a delimited file's separator and header from its first records."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.read._records import first_records
from fasttree.read._shapes import Shape, shape_of
from fasttree.read.files import Read
from fasttree.read.limits import MAX_ROW_BYTES, check_width
from fasttree.read.options import ReadOptions, option

SEPARATORS = "\t;|,"  # Cells hold the later ones more often, so the earlier win a tie.
NO_SEPARATOR = "\x1f"  # for a file of one column
HEAD_BYTES = 1 << 16
HEAD_RECORDS = 100
FEWEST_RECORDS = 8
COLUMNS_LOOKED_AT = 40
OTHER_FORMAT = re.compile(
    rb'\s*+((\[\s*+)?\{\s*+"|<\?xml|<!doctype|<html|(%.*+\s*+)*+@relation)', re.IGNORECASE
)
VALUE = Shape.NUMBER | Shape.DATE | Shape.TIME | Shape.BOOLEAN
WORD = Shape.WORD


@dataclass(frozen=True)
class Layout:
    """All that it takes to parse any part of a file."""

    name: str
    encoding: str
    separator: str
    columns: tuple[str, ...]  # "" where the header gives no name
    start: int  # of the data, in the UTF-8 text
    first_line: int  # of the data, from 1
    fewest_cells: int  # A row may lack the unnamed columns at the end,
    most_cells: int  # and may have the empty cells that a trailing separator makes.
    header: bytes  # to be dropped where it comes again; empty if a data row could equal it
    title_lines: int


class Record(NamedTuple):
    line: int
    start: int
    end: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The number of cells up to the last that holds something."""
        size = len(self.cells)
        while size and not self.cells[size - 1]:
            size -= 1
        return size


class Preview:
    """The first records of a file, as one separator cuts them."""

    def __init__(self, text: bytes, final: bool, separator: str, options: ReadOptions) -> None:
        self.separator = separator
        first = int(options.header or 1)
        found = first_records(
            text, separator, final, HEAD_RECORDS + first + len(options.skip_lines)
        )
        self.records = [
            Record(line + 1, start, end, cells)
            for line, start, end, cells in found
            if line + 1 >= first and line + 1 not in options.skip_lines
        ]
        widths = Counter(len(record.cells) for record in self.records)
        self.n_alike, self.width = max(((n, w) for w, n in widths.items()), default=(0, 0))
        self.header_given = options.header is not None

    def fitness(self) -> tuple[bool, int, bool]:
        has_header = self.header_given or not self.lacks_header
        return has_header, self.n_alike, len(self.records[0].cells) == self.width

    def shapes(self, record: Record) -> list[int]:
        size = min(self.width, COLUMNS_LOOKED_AT)
        return [shape_of(cell) for cell in record.cells[:size]] + [0] * (size - len(record.cells))

    @cached_property
    def body(self) -> list[Record]:
        """Records late enough to be data."""
        return self.records[max(1, len(self.records) // 3) :][-20:]

    @cached_property
    def value_columns(self) -> list[int]:
        """The columns of numbers, dates or truth values, in which a name stands out."""
        columns = zip(*map(self.shapes, self.body), strict=True)
        return [
            j
            for j, shapes in enumerate(columns)
            if (n_values := sum(bool(shape & VALUE) for shape in shapes))
            and n_values >= sum(bool(shape & WORD) for shape in shapes)
        ]

    def names_the_values(self, record: Record) -> bool:
        shapes = self.shapes(record)
        over_values = [shapes[j] for j in self.value_columns if j > 0 or shapes[j]]
        return bool(over_values) and all(shape & WORD for shape in over_values)

    @cached_property
    def header_index(self) -> int:
        """Title rows fill few cells, or come before a row that names every column of values."""
        if self.header_given or not self.body:
            return 0
        n_used = min(max(record.n_filled for record in self.body), self.width)
        first_full = None
        for index, record in enumerate(self.records[:-1]):
            # Data frames are saved with no name over their index.
            n_filled = record.n_filled + (not record.cells[0] and len(record.cells) == n_used)
            if 2 * n_filled <= n_used:
                continue
            following = self.records[index + 1]
            if following.n_filled > n_filled and self.names_the_values(following):
                continue
            if self.names_the_values(record):
                return index
            if n_filled < n_used and following.line > record.line + 1:
                continue  # set apart by an empty line
            if first_full is None:
                first_full = index
            if not self.value_columns or self.holds_the_values(record):
                break
        return first_full or 0

    def holds_the_values(self, record: Record) -> bool:
        """Whether the record looks like a row of data, and not like "Exported:,2024-01-31"."""
        shapes = self.shapes(record)
        if len(record.cells) < self.width or record.cells[0].endswith(":"):
            return False
        typical = self.shapes(self.body[-1])
        return not any(shapes[j] & WORD and typical[j] & VALUE for j in self.value_columns[:1])

    @cached_property
    def lacks_header(self) -> bool:
        """Whether the first row holds values where the others do. 0, 1, 2 and years are names."""
        header = self.records[self.header_index]
        shapes = self.shapes(header)
        over_values = [(header.cells[j], shapes[j]) for j in self.value_columns if shapes[j]]
        if not over_values or any(shape & WORD for _, shape in over_values):
            return False
        if not all(cell.isdecimal() and len(cell) < 9 for cell, _ in over_values):
            return any(shape & VALUE for _, shape in over_values)
        numbers = [int(cell) for cell, _ in over_values]
        steps = {b - a for a, b in pairwise(numbers)}
        are_years = min(steps, default=0) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
        # as a data frame made from an array has them, with perhaps a named column after
        numbered = [cell for cell in header.cells[:-1] if cell]
        are_numbered = len(header.cells) > 1 and numbered == list(map(str, range(len(numbered))))
        are_numbered &= header.cells[-1] == str(len(numbered)) or len(numbered) > 1
        are_counted = steps == {1} and len(numbers) > 3 and numbers[0] <= 1
        return not (are_years or are_counted or are_numbered)


def find_layout(name: str, encoding: str, read: Read, options: ReadOptions) -> Layout:
    text, final = head_text(name, read, int(options.header or 1))
    bom = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    text = text[bom:]
    if final and not text.strip(f"{SEPARATORS} \r\n".encode()):
        raise InputError(f"{name} is empty")
    if options.separator is None and OTHER_FORMAT.match(text):
        raise InputError(f"{name} is JSON, XML, HTML or ARFF; save it as CSV, Parquet or Excel")
    head = best_head(text, final, options)
    if not head.records:
        if options.header or options.skip_lines:
            raise InputError(f"{name} has no rows left; check --header and --skip-lines")
        raise InputError(f"{name} begins with no row, or with a quote that is never closed")
    first = head.records[head.header_index]
    if options.header is False or (options.header is None and options.names and head.lacks_header):
        columns = [""] * (head.width if options.names is None else len(options.names))
        start, line, fewest, header = first.start, first.line, len(columns), b""
    else:
        if options.header is None:
            check_header(name, head)
        columns = first.cells[: max(first.extent, head.width)]
        row = text[first.start : first.end]
        start = first.end + (2 if text[first.end : first.end + 2] == b"\r\n" else 1)
        line, fewest = first.line + len(row.splitlines()), first.extent
        header = row if head.names_the_values(first) and len(columns) > 1 else b""
    if options.names is not None:
        if not fewest <= len(options.names) <= max(len(columns), head.width):
            raise InputError(
                f"{name} has {fewest} columns, but {len(options.names)} names are given"
            )
        columns = list(options.names)
        fewest = len(columns)
    check_width(name, len(columns))
    most = max(len(columns), len(first.cells), head.width)
    titles = first.line - 1 if head.header_index else 0
    return Layout(
        name,
        encoding,
        head.separator,
        tuple(columns),
        bom + start,
        line,
        fewest,
        most,
        header,
        titles,
    )


def head_text(name: str, read: Read, header_line: int) -> tuple[bytes, bool]:
    """Enough whole lines to judge by, and whether they are the whole file."""
    text = b""
    while more := read(max(HEAD_BYTES, len(text))):
        text += more
        line_ends = b"\n" if b"\n" in text else b"\r"
        first_line = text.partition(line_ends)[0]
        check_width(name, 1 + max(map(first_line.count, SEPARATORS.encode())))
        if len(first_line) > MAX_ROW_BYTES:
            raise row_too_long(name, 1)
        enough = len(text) >= HEAD_BYTES and text.count(line_ends) > header_line + FEWEST_RECORDS
        if enough or len(text) > 2 * MAX_ROW_BYTES:
            return text, False
    return text, True


def row_too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row of more than {MAX_ROW_BYTES >> 20} MB, which is the "
        "limit; a quote may have been left open"
    )


def best_head(text: bytes, final: bool, options: ReadOptions) -> Preview:
    """The separator that gives the most records one width, under a header."""
    if options.separator is not None:
        return Preview(text, final, options.separator, options)
    heads = [Preview(text, final, mark, options) for mark in SEPARATORS if mark.encode() in text]
    wide = [head for head in heads if head.width > 1]
    if not wide:  # With most rows cut short, the first still shows the separator.
        return next(
            (head for head in heads if head.records and len(head.records[0].cells) > 1),
            Preview(text, final, NO_SEPARATOR, options),
        )
    best = max(wide, key=Preview.fitness)
    if best.separator == "," and is_one_column_of_decimals(best.records, text, options):
        return Preview(text, final, NO_SEPARATOR, options)
    return best


def is_one_column_of_decimals(records: Sequence[Record], text: bytes, options: ReadOptions) -> bool:
    if options.header is False or len(records[0].cells) > 1:
        return False
    return not any(
        shape_of(text[r.start : r.end].decode(errors="replace")) & WORD for r in records[1:]
    )


def check_header(name: str, head: Preview) -> None:
    header, *rest = head.records[head.header_index :]
    if head.lacks_header:
        raise InputError(
            f"{name}, line {header.line} looks like data, not column names; pass "
            f"{option('header', 'none')}, or {option('header', header.line)} if it is the header"
        )
    if len(rest) < 3:
        return
    shapes = head.shapes(rest[0])
    columns = [
        j for j in head.value_columns if not any(head.shapes(r)[j] & WORD for r in rest[1:6])
    ]
    n_words = sum(bool(shapes[j] & WORD) for j in columns)
    has_gaps = rest[0].n_filled < rest[1].n_filled
    is_repeat = rest[0].cells == header.cells
    if n_words + has_gaps > 1 and not is_repeat and not any(shape & VALUE for shape in shapes):
        line = rest[0].line
        raise InputError(
            f"{name}, line {line} looks like units or a second header; leave it out with "
            f"{option('skip_lines', [line])}, name the columns by it with --header {line}, "
            f"or keep it as data with --header {header.line}"
        )
