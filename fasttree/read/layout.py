"""Finds a delimited file's dialect and header from its first records."""

import codecs
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling
from fasttree.read._shapes import shape_of
from fasttree.read.files import Read
from fasttree.read.limits import MAX_ROW_BYTES, check_width
from fasttree.read.options import ReadOptions, option
from fasttree.read.preview import COLUMNS_LOOKED_AT, VALUE, WORD, Dialect, Preview

SEPARATORS = "\t;|,"  # Cells hold the later ones more often, so the earlier ones win a tie.
NO_SEPARATOR = "\x1f"  # for a file of one column
PREVIEW_BYTES = 1 << 16
FEWEST_RECORDS = 8
MOST_ROWS = 0.8  # the share of rows that must have one width for the others to be exceptions


@dataclass(frozen=True)
class Layout:
    """Everything needed to parse any part of a file."""

    name: str
    encoding: str
    dialect: Dialect
    columns: tuple[str, ...]  # "" where the header gives no name
    has_header: bool
    data_start: int  # in bytes of the UTF-8 text
    first_line: int  # of the data, from 1
    fewest_cells: int  # A row may lack the unnamed columns at the end.
    most_cells: int  # A row may have the empty cells that a trailing separator makes.
    header_text: bytes  # Repeats of it are dropped. It is empty if a data row could equal it.
    title_lines: int
    most_rows_fit: bool  # whether the first rows, with few exceptions, have an allowed width


def find_layout(
    name: str,
    encoding: str,
    read: Read,
    options: ReadOptions,
    trained: Spelling,
    known_names: Collection[str],
) -> Layout:
    """If training had no header, the first row is data unless it has one of the `known_names`."""
    text, final = preview_text(name, read, int(options.header or 1))
    bom = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    text = text[bom:]
    if final and not text.strip(f"{SEPARATORS} \r\n".encode()):
        raise InputError(f"{name} is empty")
    preview = best_preview(
        text, final, (trained.separator or "") + SEPARATORS, options, known_names
    )
    if not preview.records:
        if options.header or options.skip_lines:
            raise InputError(f"{name} has no rows left; check --header and --skip-lines")
        raise InputError(f"{name} begins with no row, or with a quote that is never closed")
    first = preview.header
    if options.header is not None:
        has_header = options.header is not False
    elif trained.headerless_columns:
        has_header = preview.has_known_name
    else:
        has_header = not (options.names and preview.lacks_header)
        if has_header:
            check_header(name, preview)
    if has_header:
        columns = first.cells[: max(first.extent, preview.width)]
        start = first.end + (2 if text[first.end : first.end + 2] == b"\r\n" else 1)
        line, fewest = first.line + first.n_lines, first.extent
        is_distinct = preview.names_the_values(first) and len(columns) > 1
        header_text = text[first.start : first.end] if is_distinct else b""
    else:
        columns = [""] * (preview.width if options.names is None else len(options.names))
        start, line, fewest, header_text = first.start, first.line, len(columns), b""
    if options.names is not None:
        if not fewest <= len(options.names) <= max(len(columns), preview.width):
            raise InputError(
                f"{name} has {fewest} columns, but {len(options.names)} names are given"
            )
        columns = list(options.names)
        fewest = len(columns)
    check_width(name, len(columns))
    most = max(len(columns), len(first.cells), preview.width)
    rows = preview.records[preview.header_index + has_header :]
    n_fitting = sum(fewest <= len(row.cells) and row.extent <= len(columns) for row in rows)
    return Layout(
        name=name,
        encoding=encoding,
        dialect=preview.dialect,
        columns=tuple(columns),
        has_header=has_header,
        data_start=bom + start,
        first_line=line,
        fewest_cells=fewest,
        most_cells=most,
        header_text=header_text,
        title_lines=first.line - 1 if preview.header_index else 0,
        most_rows_fit=n_fitting >= MOST_ROWS * len(rows),
    )


def preview_text(name: str, read: Read, header_line: int) -> tuple[bytes, bool]:
    """Enough lines to judge the layout by, and whether they are the whole file."""
    text = b""
    while more := read(max(PREVIEW_BYTES, len(text))):
        text += more
        line_end = b"\n" if b"\n" in text else b"\r"
        first_line = text.partition(line_end)[0]
        check_width(name, 1 + max(map(first_line.count, SEPARATORS.encode())))
        if len(first_line) > MAX_ROW_BYTES:
            raise row_too_long(name, 1)
        enough = len(text) >= PREVIEW_BYTES and text.count(line_end) > header_line + FEWEST_RECORDS
        if enough or len(text) > 2 * MAX_ROW_BYTES:
            return text, False
    return text, True


def row_too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line} starts a row of more than {MAX_ROW_BYTES >> 20} MB, which is the "
        "limit; a quote may have been left open"
    )


def best_preview(
    text: bytes, final: bool, separators: str, options: ReadOptions, known_names: Collection[str]
) -> Preview:
    """The preview in the dialect that gives the most rows one width, under a header."""

    def preview_of(separator: str, aligned: bool = False) -> Preview:
        dialect = Dialect(separator, quote_of(text, separator), aligned)
        return Preview(text, final, dialect, options, known_names)

    if options.separator == " ":
        return spaced_preview(preview_of)
    if options.separator is not None:
        return preview_of(options.separator)
    previews = [preview_of(mark) for mark in separators if mark.encode() in text]
    if wide := [each for each in previews if each.width > 1]:
        best = max(wide, key=Preview.fitness)
        if best.dialect.separator == "," and is_one_column_of_decimals(best, text, options):
            best = preview_of(NO_SEPARATOR)
    else:  # Even if most rows are cut short, the first row shows the separator.
        split = (each for each in previews if each.records and len(each.records[0].cells) > 1)
        best = next(split, None) or preview_of(NO_SEPARATOR)
    if b" " in text or b"\t\t" in text:
        spaced = spaced_preview(preview_of)
        if spaced.width > 1 and (not best.records or spaces_fit_better(spaced, best)):
            return spaced
    return best


def quote_of(text: bytes, separator: str) -> str:
    """A single quote, if half the lines have a cell in single quotes and none is in double ones."""
    if b"'" not in text:
        return '"'
    mark = re.escape(separator.encode())
    single = re.compile(rb"(?:^|%b) ?'[^']*' ?(?:$|%b)" % (mark, mark))
    double = re.compile(rb'(?:^|%b) ?"' % mark)
    lines = text[:PREVIEW_BYTES].splitlines()
    is_single = 2 * sum(bool(single.search(line)) for line in lines) >= len(lines)
    return "'" if is_single and not any(map(double.search, lines)) else '"'


def spaced_preview(preview_of: Callable[[str, bool], Preview]) -> Preview:
    """Two spaces in a row may line up columns, or may have an empty cell between them."""
    single, aligned = preview_of(" ", False), preview_of(" ", True)
    are_same = [r.cells for r in single.records] == [r.cells for r in aligned.records]
    return single if are_same or single.n_alike > aligned.n_alike else aligned


def spaces_fit_better(spaced: Preview, other: Preview) -> bool:
    """Spaces are common inside cells, so they separate cells only if that is clearly better."""
    separator = other.dialect.separator
    if other.has_known_name or spaced.share_alike < 0.5:
        return False
    # R leaves out the name above its row names. That is refused later, with the right advice.
    if len(spaced.header.cells) not in (spaced.width, max(spaced.width - 1, 2)):
        return False
    if other.width == 1:
        if other.value_columns:
            return False  # Its cells are like 2024-03-15 10:00, and are values as they stand.
        return bool(spaced.value_columns) or (spaced.share_alike == 1 and bool(spaced.body))
    cells = (cell for record in spaced.body for cell in record.cells[:COLUMNS_LOOKED_AT])
    if any(separator in cell and " " not in cell and shape_of(cell) & WORD for cell in cells):
        return False  # The other separator stands outside quotes, and is no decimal mark.
    n_values = [len(each.value_columns) for each in (spaced, other)]
    if separator != "\t":
        return n_values[0] > n_values[1]
    if spaced.width == other.width:
        return spaced.n_alike > other.n_alike  # Some cells have two tabs between them.
    return n_values[0] > n_values[1] and len(spaced.columns_of(WORD)) < len(other.columns_of(WORD))


def is_one_column_of_decimals(preview: Preview, text: bytes, options: ReadOptions) -> bool:
    """Whether the commas are decimal marks: there is one name, above lines that are numbers."""
    first, *rest = preview.records
    if options.header is False or len(first.cells) > 1:
        return False
    return not any(shape_of(text[r.start : r.end].decode(errors="replace")) & WORD for r in rest)


def check_header(name: str, preview: Preview) -> None:
    """Refuses a first row that looks like data, or a second row that looks like units."""
    header, *rest = preview.records[preview.header_index :]
    if preview.lacks_header:
        raise InputError(
            f"{name}, line {header.line} looks like data, not column names; pass "
            f"{option('header', 'none')}, or {option('header', header.line)} if it is the header"
        )
    if len(rest) < 3:
        return
    shapes, later = preview.shapes(rest[0]), list(map(preview.shapes, rest[1:6]))
    columns = [j for j in preview.value_columns if not any(row[j] & WORD for row in later)]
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
