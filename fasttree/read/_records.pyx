"""Finds the records of delimited UTF-8 text, and rewrites as strict CSV those that pyarrow's
parser would refuse or misread. A record is one line, or several if a quoted cell has line breaks.
"""

from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np

cdef enum:
    APOSTROPHE = 39
    LF = 10
    CR = 13
    SPACE = 32
    TAB = 9

# What `closing_quote` and `next_record` return in place of a position.
cdef enum:
    LITERAL = -1  # the quote is part of the text, as in `"Big" Joe`
    UNCLOSED = -2
    UNFINISHED = -3  # the answer lies past the end of the data

cdef struct Buffer:
    const char* data
    Py_ssize_t size
    char separator, quote
    bint aligned  # any run of spaces and tabs is one separator
    bint final  # nothing follows the data
    # The next position of each character, cached so that no byte is searched twice.
    Py_ssize_t next_lf, next_cr, next_quote

cdef struct Record:
    Py_ssize_t start, end, after  # `end` leaves the line break out, and `after` takes it in
    Py_ssize_t n_lines
    bint oddly_quoted  # has spaces before a quoted cell, or a cell such as `"Big" Joe`

cdef struct Cell:
    Py_ssize_t start, end  # inside its quotes
    Py_ssize_t after  # the separator that follows, or the record's end
    bint quoted


class UnclosedQuoteError(Exception):
    """Its argument is the record's line, counted from 0."""


class LongRowError(Exception):
    """Its argument is the record's line, counted from 0."""


class RaggedRowError(Exception):
    """Its arguments are the record's line, counted from 0, and its number of cells."""


cdef Buffer buffer_of(const unsigned char[::1] data, dialect, bint final):
    cdef const char* start = <const char*>&data[0] if data.shape[0] else NULL
    cdef char separator = ord(dialect.separator), quote = ord(dialect.quote)
    return Buffer(start, data.shape[0], separator, quote, dialect.aligned, final, -1, -1, -1)


cdef inline Py_ssize_t find(const Buffer* text, char wanted, Py_ssize_t start) noexcept nogil:
    cdef const char* found = <const char*>memchr(text.data + start, wanted, text.size - start)
    return text.size if found == NULL else found - text.data


cdef inline bint is_separator(const Buffer* text, Py_ssize_t i) noexcept nogil:
    return text.data[i] == text.separator or (text.aligned and text.data[i] == TAB)


cdef inline bint is_space(const Buffer* text, Py_ssize_t i) noexcept nogil:
    return text.data[i] == SPACE or text.data[i] == TAB


cdef inline bint is_padding(const Buffer* text, Py_ssize_t i) noexcept nogil:
    return is_space(text, i) and not is_separator(text, i)


cdef inline Py_ssize_t line_breaks(
    const Buffer* text, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(start, end):
        count += text.data[i] == CR or (text.data[i] == LF and text.data[i - 1] != CR)
    return count


cdef inline Py_ssize_t closing_quote(const Buffer* text, Py_ssize_t opening) noexcept nogil:
    cdef Py_ssize_t after, closing = find(text, text.quote, opening + 1)
    while closing + 1 < text.size and text.data[closing + 1] == text.quote:
        closing = find(text, text.quote, closing + 2)
    if closing == text.size:
        return UNCLOSED if text.final else UNFINISHED
    after = closing + 1
    while after < text.size and is_padding(text, after):
        after += 1
    if after == text.size:
        return closing if text.final else UNFINISHED
    if is_separator(text, after) or text.data[after] == LF or text.data[after] == CR:
        return closing
    return UNCLOSED if line_breaks(text, opening + 1, closing) else LITERAL


cdef inline int next_record(Buffer* text, Record* record) noexcept nogil:
    """Advances `record` to the next one. Returns 0, UNCLOSED or UNFINISHED."""
    cdef Py_ssize_t before, closing, end, at = record.after
    record.start, record.n_lines, record.oddly_quoted = at, 1, False
    while True:
        if text.next_lf < at:
            text.next_lf = find(text, LF, at)
        if text.next_cr < at:
            text.next_cr = find(text, CR, at)
        if text.next_quote < at:
            text.next_quote = find(text, text.quote, at)
        end = min(text.next_lf, text.next_cr)
        if text.next_quote >= end:
            break
        before, at = text.next_quote, text.next_quote + 1
        while before > record.start and is_padding(text, before - 1):
            before -= 1
        if before > record.start and not is_separator(text, before - 1):
            continue  # A quote inside a cell, as in 9", is text.
        closing = closing_quote(text, text.next_quote)
        if closing < LITERAL:
            return closing
        record.oddly_quoted |= closing == LITERAL or before < text.next_quote
        if closing > end:
            record.n_lines += line_breaks(text, end, closing)
        at = max(at, closing + 1)
    if end + (end == text.next_cr) >= text.size and not text.final:  # An LF may follow a CR.
        return UNFINISHED
    record.end = end
    record.after = min(end + 1 + (end == text.next_cr and text.next_lf == end + 1), text.size)
    return 0


cdef inline Cell cell_at(const Buffer* text, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t after, closing = LITERAL
    while start < end and is_space(text, start) and (text.aligned or is_padding(text, start)):
        start += 1
    if start < end and text.data[start] == text.quote:
        closing = closing_quote(text, start)
    after = max(start, closing)
    while after < end and not is_separator(text, after):
        after += 1
    cdef Cell cell = Cell(start, after, after, False)
    if closing >= 0:
        cell = Cell(start + 1, closing, after, True)
    if text.aligned:  # Spaces at the end of a line start no further cell.
        while after < end and is_space(text, after):
            after += 1
        cell.after = end if after == end else after - 1
    return cell


cdef inline bint is_blank(const Buffer* text, const Record* record) noexcept nogil:
    """Whether no cell holds anything. A lone `""` is how writers spell a missing value."""
    cdef Cell cell
    cdef Py_ssize_t at = record.start
    if at < record.end and text.data[at] > APOSTROPHE and text.data[at] != text.separator:
        return False
    while at <= record.end:
        cell = cell_at(text, at, record.end)
        if cell.end > cell.start:
            return False
        if cell.quoted and at == record.start and cell.after == record.end:
            return False
        at = cell.after + 1
    return True


cdef inline bint equals(
    const Buffer* text, const Record* record, const char* other, Py_ssize_t size
) noexcept nogil:
    if size == 0 or record.end - record.start != size or text.data[record.start] != other[0]:
        return False
    return memcmp(text.data + record.start, other, size) == 0


def scan_records(
    const unsigned char[::1] data, dialect, bint final, bytes header, Py_ssize_t most_bytes
):
    """Finds the end of the last whole record that is not blank.

    Returns that end, the number of lines before it, the start of that record, and whether a strict
    parser can read the data up to there without `rewrite`.
    """
    cdef Buffer text = buffer_of(data, dialect, final)
    cdef Record record
    cdef const char* header_text = header
    cdef Py_ssize_t end = 0, last = 0, line = 0, n_lines = 0, header_size = len(header)
    cdef bint regular = not text.aligned
    cdef int status = 0
    record.after = 0
    with nogil:
        while record.after < text.size:
            status = next_record(&text, &record)
            if (text.size if status else record.end) - record.start > most_bytes:
                raise LongRowError(line)
            if status != 0:
                break
            line += record.n_lines
            if is_blank(&text, &record):
                continue
            if record.start > end or record.oddly_quoted:
                regular = False
            elif equals(&text, &record, header_text, header_size):
                regular = False
            last, end, n_lines = record.start, record.after, line
    if status == UNCLOSED:
        raise UnclosedQuoteError(line)
    return end, n_lines, last, regular


def first_records(const unsigned char[::1] data, dialect, bint final, Py_ssize_t count):
    """Returns up to `count` records that are not blank, stopping at a quote that does not close.

    Each is a tuple of its line (from 0), its number of lines, its start, its end and its cells.
    """
    cdef Buffer text = buffer_of(data, dialect, final)
    cdef Record record
    cdef Cell cell
    cdef Py_ssize_t line = 0
    cdef list cells, records = []
    record.after = 0
    while record.after < text.size and len(records) < count and next_record(&text, &record) == 0:
        if not is_blank(&text, &record):
            cells, cell.after = [], record.start - 1
            while cell.after < record.end:
                cell = cell_at(&text, cell.after + 1, record.end)
                content = text.data[cell.start:cell.end].decode("utf-8", "replace")
                if cell.quoted:
                    content = content.replace(2 * dialect.quote, dialect.quote)
                cells.append(content.strip())
            records.append((line, record.n_lines, record.start, record.end, cells))
        line += record.n_lines
    return records


cdef inline Py_ssize_t write_cell(const Buffer* text, const Cell* cell, char* out) noexcept nogil:
    cdef Py_ssize_t i, size = cell.end - cell.start
    if cell.quoted:
        memcpy(out, text.data + cell.start - 1, size + 2)
        return size + 2
    if size == 0 or text.data[cell.start] != text.quote:
        memcpy(out, text.data + cell.start, size)
        return size
    out[0], size = text.quote, 1
    for i in range(cell.start, cell.end):
        out[size] = out[size + 1] = text.data[i]
        size += 1 + (text.data[i] == text.quote)
    out[size] = text.quote
    return size + 1


def rewrite(
    const unsigned char[::1] data,
    dialect,
    Py_ssize_t n_lines,
    bytes header,
    tuple widths,
    str ragged_rows,
    const unsigned char[::1] skipped,
    bint keep_empty_rows,
):
    """Rewrites whole records as strict CSV, without blank rows, repeated headers or skipped lines.

    `widths` holds the fewest cells that a row may have, the number of cells to write, and the most
    that a row may have. Cells past the number to write must be empty. `skipped` has a flag for each
    line. Returns the text, each row's line (from 0), and the number of ragged rows that were
    padded or skipped.
    """
    cdef Buffer text = buffer_of(data, dialect, True)
    cdef Record record
    cdef Cell cell
    cdef const char* header_text = header
    cdef Py_ssize_t fewest = widths[0], width = widths[1], most = widths[2]
    cdef Py_ssize_t header_size = len(header), line = 0, size = 0, n_rows = 0, n_ragged = 0
    cdef Py_ssize_t row_start, n_cells, room
    cdef bint pad = ragged_rows == "pad", skip = ragged_rows == "skip", blank, has_extra
    lines, written = np.empty(n_lines, np.int64), np.empty(text.size + 1, np.uint8)
    cdef int64_t[::1] row_lines = lines
    cdef unsigned char[::1] out = written
    record.after = record.n_lines = 0
    with nogil:
        while record.after < text.size:
            line += record.n_lines
            if next_record(&text, &record) != 0 or line >= n_lines:
                raise ValueError("the data must be whole records, of the given number of lines")
            blank = is_blank(&text, &record)
            if skipped[line] or equals(&text, &record, header_text, header_size):
                continue
            if blank and not keep_empty_rows:
                continue
            room = size + 3 * (record.end - record.start) + width + 3
            if room > out.shape[0]:
                with gil:
                    out = written = np.concatenate([written[:size], np.empty(room, np.uint8)])
            row_start, n_cells, has_extra, cell.after = size, 0, False, record.start - 1
            while cell.after < record.end:
                cell = cell_at(&text, cell.after + 1, record.end)
                if n_cells < width:
                    size += write_cell(&text, &cell, <char*>&out[size])
                    out[size] = text.separator
                    size += 1
                else:
                    has_extra |= cell.end > cell.start
                n_cells += 1
            if blank and n_cells == 1 and width > 1:  # An empty line is not a row of empty cells.
                size = row_start
                continue
            if not blank and (has_extra or not fewest <= n_cells <= most):
                n_ragged += 1
                if skip:
                    size = row_start
                    continue
                if has_extra or not pad:
                    raise RaggedRowError(line, n_cells)
            for _ in range(n_cells, width):
                out[size] = text.separator
                size += 1
            out[size - 1] = LF
            row_lines[n_rows] = line
            n_rows += 1
    return written[:size], lines[:n_rows], n_ragged


def byte_facts(const unsigned char[::1] data, str separator):
    """Returns whether the data is all ASCII, and whether any cell may start like 007 or 0x1F.

    pyarrow would read such codes as whole numbers, and lose their spelling.
    """
    cdef Py_ssize_t i, size = data.shape[0]
    cdef const unsigned char* text = &data[0]
    cdef unsigned char mark = ord(separator), bits = text[0] | text[size - 1]
    cdef unsigned char padded = size > 1 and text[0] == c"0" and continues_code(text[1])
    with nogil:
        for i in range(1, size - 1):  # without branches, so that it vectorises
            bits |= text[i]
            padded |= (
                (text[i] == c"0") & continues_code(text[i + 1])
                & ((text[i - 1] == mark) | (text[i - 1] <= APOSTROPHE))
            )
    return bits < 128, padded != 0


cdef inline unsigned char continues_code(unsigned char letter) noexcept nogil:
    return (<unsigned char>(letter - c"0") <= 9) | (<unsigned char>(letter | 32) == c"x")
