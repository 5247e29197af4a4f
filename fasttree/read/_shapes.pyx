"""Reads a column of text cells: the shape of each, and its value if it has the wanted shape."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp

from fasttree.read._dates cimport read_date, read_time
from fasttree.read._numbers cimport read_number

import numpy as np

# In any letter case. The last ones are a spreadsheet's errors.
MISSING_WORDS = (
    "NA", "N/A", "n.a.", "NaN", "-NaN", "NaT", "NULL", "(null)", "None", "nil", "<NA>", "\\N",
    "missing", "unknown", "?", "-", "--", "---", ".", "..", "...", "–", "—",
    "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!",
)

cdef enum:
    LONGEST_MISSING = 7
    MOST_SHAPES = 512  # more than the details can combine to

# The missing words by length, end to end, so that a cell is compared with few of them.
cdef list missing_by_size = [
    b"".join([word.lower().encode() for word in MISSING_WORDS if len(word.encode()) == size])
    for size in range(LONGEST_MISSING + 1)
]
cdef Letter[LONGEST_MISSING + 1] MISSING_OF_SIZE
for size, words in enumerate(missing_by_size):
    MISSING_OF_SIZE[size] = <bytes>words

cdef struct Tally:
    uint32_t shape
    Py_ssize_t count, first_row


cdef inline bint is_missing_word(Span span) noexcept nogil:
    cdef unsigned char[LONGEST_MISSING] lower
    cdef Py_ssize_t i, size = span.end - span.at
    if size > LONGEST_MISSING:
        return False
    for i in range(size):
        lower[i] = span.at[i] | (32 if c"A" <= span.at[i] <= c"Z" else 0)
    cdef Letter word = MISSING_OF_SIZE[size]
    while word[0]:
        if word[0] == lower[0] and memcmp(word, lower, size) == 0:
            return True
        word += size
    return False


cdef inline Span trimmed(Span span) noexcept nogil:
    while span.at < span.end:
        if span.at[0] <= 32:
            span.at += 1
        elif span.at[0] < 128 or not take_space(&span):
            break
    while span.at < span.end:
        if (span.end - 1)[0] <= 32:
            span.end -= 1
        elif (span.end - 1)[0] == 0xA0 and span.end - span.at > 1 and (span.end - 2)[0] == 0xC2:
            span.end -= 2
        else:
            break
    return span


cdef inline bint read_plain_whole(Span span, Value* value) noexcept nogil:
    """The commonest cell, without the general case's cost."""
    cdef bint negative = span.at[0] == c"-"
    cdef int64_t whole = 0
    span.at += negative
    if not 0 < span.end - span.at <= 18 or (span.at[0] == c"0" and span.end - span.at > 1):
        return False
    while at_digit(&span):
        whole = whole * 10 + (span.at[0] - c"0")
        span.at += 1
    value.whole = -whole if negative else whole
    value.real = value.whole
    return span.at == span.end


cdef inline uint32_t read_cell(Span span, bint comma, uint32_t order, Value* value) noexcept nogil:
    cdef uint32_t number = 0, shape
    cdef Span rest = span
    if span.at == span.end:
        return 0
    if read_plain_whole(span, value):
        return NUMBER
    if not at_letter(&span) or (span.at[0] | 32) == c"i":
        number = read_number(span, comma, value)
        if number & NUMBER:
            return number
    if is_missing_word(span):
        return MISSING
    if span.end - span.at >= 4:
        value.whole = take(&rest, b"true")
        if (value.whole or take(&rest, b"false")) and rest.at == rest.end:
            return BOOLEAN
        shape = read_date(span, order, value) or read_time(span, value)
        if shape:
            return shape
    return number or WORD


def shape_of(str text):
    cdef bytes encoded = text.encode()
    cdef Letter start = encoded
    cdef Value value
    return read_cell(trimmed(Span(start, start + len(encoded))), False, 0, &value)


def read_cells(strings, uint32_t wanted, bint real, bint decimal_comma, uint32_t order):
    """Reads a pyarrow string array that has no nulls.

    Returns 64-bit values (float if `real`; none if words are wanted), a bitmap of the cells
    whose shape is among `wanted`, each shape's count and first row, and whether any cell has
    spaces around it.
    """
    cdef Py_ssize_t i, found = 0, n_shapes = 1, n_cells = len(strings)
    _, offset_buffer, data_buffer = strings.buffers()
    cdef const int32_t[::1] offsets = np.frombuffer(
        offset_buffer, np.int32, n_cells + 1, 4 * strings.offset
    )
    cdef Letter data = <Letter><size_t>(data_buffer.address if data_buffer is not None else 0)
    cdef bint keep_values = not wanted & WORD, padded = False
    values = np.empty(n_cells if keep_values else 0, np.int64)
    validity = np.zeros((n_cells + 7) // 8, np.uint8)
    cdef int64_t[::1] wholes = values
    cdef double[::1] reals = values.view(np.float64)
    cdef uint8_t[::1] valid = validity
    cdef Tally[MOST_SHAPES] tallies
    cdef Value value = Value(0, 0)
    cdef Span span
    cdef uint32_t shape
    tallies[0] = Tally(0, 0, 0)
    with nogil:
        for i in range(n_cells):
            span = trimmed(Span(data + offsets[i], data + offsets[i + 1]))
            padded |= span.end - span.at != offsets[i + 1] - offsets[i]
            shape = read_cell(span, decimal_comma, order, &value)
            valid[i >> 3] |= (shape & wanted != 0) << (i & 7)
            if real:
                reals[i] = value.real
            elif keep_values:
                wholes[i] = value.whole
            if shape != tallies[found].shape:
                found = 0
                while found < n_shapes and tallies[found].shape != shape:
                    found += 1
                if found == n_shapes:
                    tallies[found] = Tally(shape, 0, i)
                    n_shapes += 1
            tallies[found].count += 1
    counts = {tallies[i].shape: (tallies[i].count, tallies[i].first_row) for i in range(1, n_shapes)}
    return values, validity, counts, padded
