"""Reads a column of text cells: the shape of each, and its value if it has one."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fasttree.read._dates cimport read_date, read_period, read_time
from fasttree.read._numbers cimport read_number

import sys

import numpy as np
import pyarrow as pa

# In any letter case. The last ones are a spreadsheet's errors.
MISSING_WORDS = (
    "NA", "N/A", "n.a.", "NaN", "-NaN", "NaT", "NULL", "(null)", "None", "nil", "<NA>", "\\N",
    "missing", "unknown", "?", "-", "--", "---", ".", "..", "...", "–", "—",
    "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!",
)

# A workbook's cell starts with this control character if it is a stored number or duration.
STORED_MARK = "\x1e"

cdef enum:
    STORED_BYTE = 0x1E
    LONGEST_MISSING = 7
    LONGEST_FULL_WIDTH = 96  # in bytes; a longer cell is not a number or a date
    MOST_SHAPES = 1536  # more than the flags and the unit slots can combine to
    UNIT_SLOTS = 8  # Further units share the last slot, as such a column is text anyway.
    CACHE_BITS = 13
    MARKS = POINT | COMMA | OPEN_POINT | OPEN_COMMA

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15  # Knuth's multiplier for hashing
cdef uint64_t[8] PADDING = [
    int.from_bytes(bytes(size).ljust(8, b"\xff"), sys.byteorder) for size in range(8)
]

# The missing words by length, end to end, so that a cell is compared with few of them.
cdef list missing_by_size = [
    b"".join([word.lower().encode() for word in MISSING_WORDS if len(word.encode()) == size])
    for size in range(LONGEST_MISSING + 1)
]
cdef Bytes[LONGEST_MISSING + 1] MISSING_OF_SIZE
for size, words in enumerate(missing_by_size):
    MISSING_OF_SIZE[size] = <bytes>words

cdef struct ShapeCount:
    uint32_t shape
    int unit_slot
    Py_ssize_t count, first_row


cdef inline bint is_missing_word(Cursor text) noexcept nogil:
    cdef unsigned char[LONGEST_MISSING] lower
    cdef Py_ssize_t i, size = text.end - text.at
    if size > LONGEST_MISSING:
        return False
    for i in range(size):
        lower[i] = text.at[i] | (32 if c"A" <= text.at[i] <= c"Z" else 0)
    cdef Bytes word = MISSING_OF_SIZE[size]
    while word[0]:
        if word[0] == lower[0] and memcmp(word, lower, size) == 0:
            return True
        word += size
    return False


cdef inline Cursor trimmed(Cursor text) noexcept nogil:
    while text.at < text.end:
        if text.at[0] <= 32:
            text.at += 1
        elif text.at[0] < 128 or not take_space(&text):
            break
    while text.at < text.end:
        if (text.end - 1)[0] <= 32:
            text.end -= 1
        elif (text.end - 1)[0] == 0xA0 and text.end - text.at > 1 and (text.end - 2)[0] == 0xC2:
            text.end -= 2
        else:
            break
    return text


cdef inline bint read_plain_whole(Cursor text, Value* value) noexcept nogil:
    """Reads a short whole number, the commonest cell, more quickly than `read_number`."""
    cdef bint negative = text.at[0] == c"-"
    cdef int64_t whole = 0
    text.at += negative
    if not 0 < text.end - text.at <= 18 or (text.at[0] == c"0" and text.end - text.at > 1):
        return False
    while at_digit(&text):
        whole = whole * 10 + (text.at[0] - c"0")
        text.at += 1
    value.whole = -whole if negative else whole
    value.real = value.whole
    return text.at == text.end


cdef uint32_t read_full_width(
    Cursor text, const Conventions* conventions, Value* value
) noexcept nogil:
    """Reads a cell such as １２．５ as its ASCII twin. Returns 0 if it has no full-width form."""
    cdef unsigned char[LONGEST_FULL_WIDTH] narrow
    cdef Py_ssize_t size = 0, wide_size = text.end - text.at
    if wide_size > LONGEST_FULL_WIDTH:
        return 0
    while text.at < text.end:
        # U+FF01 to U+FF5E mirror ASCII's ! to ~, and are EF BC 81 to EF BD 9E in UTF-8.
        if text.at[0] == 0xEF and text.end - text.at >= 3 and (
            text.at[1] == 0xBC or (text.at[1] == 0xBD and text.at[2] <= 0x9E)
        ):
            narrow[size] = ((text.at[1] & 1) << 6) + (text.at[2] & 0x3F) + 0x20
            text.at += 3
        elif take(&text, b"\xe3\x80\x80"):  # the ideographic space
            narrow[size] = c" "
        else:
            narrow[size] = text.at[0]
            text.at += 1
        size += 1
    if size == wide_size:
        return 0
    text = trimmed(Cursor(&narrow[0], &narrow[0] + size))
    return read_cell(text, conventions, value) if text.at < text.end else MISSING


cdef uint32_t read_cell(Cursor text, const Conventions* conventions, Value* value) noexcept nogil:
    """Sets the value of a trimmed cell, and returns its shape."""
    cdef uint32_t number = 0, shape
    cdef Cursor rest = text
    cdef Value other = Value(0, 0, 0)
    if text.at == text.end:
        return 0
    if read_plain_whole(text, value):
        return NUMBER
    if not at_letter(&text) or (text.at[0] | 32) == c"i":
        number = read_number(text, conventions.decimal_comma, value)
        if number & NUMBER:
            return number
    if is_missing_word(text):
        return MISSING
    # A date such as 1Mar2024 also looks like a number with a unit, so dates are tried first.
    if text.end - text.at >= 4:
        other.whole = take(&rest, b"true")
        if (other.whole or take(&rest, b"false")) and rest.at == rest.end:
            shape = BOOLEAN
        else:
            shape = (
                read_date(text, conventions, &other)
                or read_period(text, &other) or read_time(text, &other)
            )
        if shape:
            value[0] = other
            return shape
    if not at_letter(&text):
        shape = read_full_width(text, conventions, value)
        if shape:
            return shape
    return number or WORD


def shape_of(str text):
    cdef bytes encoded = text.encode()
    cdef Bytes start = encoded
    cdef Conventions conventions = Conventions(False, 0, False)
    cdef Value value
    return read_cell(trimmed(Cursor(start, start + len(encoded))), &conventions, &value)


# The settings for reading one column, and what has been counted in it so far.
cdef struct CellParser:
    Conventions conventions
    bint real  # whether values are returned as floats
    bint padded  # whether some cell has spaces around it
    int n_shapes, n_units
    uint32_t[UNIT_SLOTS] units
    ShapeCount[MOST_SHAPES] shapes


cdef struct ParsedCell:
    int64_t value  # the bits of a float, if the parser is `real`
    uint32_t shape
    int shape_index  # in the parser's `shapes`


cdef inline int slot_of_unit(CellParser* parser, uint32_t unit) noexcept nogil:
    cdef int slot
    for slot in range(parser.n_units):
        if parser.units[slot] == unit:
            return slot
    if parser.n_units < UNIT_SLOTS:
        parser.units[parser.n_units] = unit
        parser.n_units += 1
    return parser.n_units - 1


cdef ParsedCell parse_cell(CellParser* parser, Cursor cell, Py_ssize_t row) noexcept nogil:
    """Reads a cell, and finds or adds the entry that counts cells of its shape and unit."""
    cdef Value value = Value(0, 0, 0)
    cdef Cursor text = trimmed(cell)
    cdef Conventions conventions = parser.conventions
    cdef bint stored = cell.at < cell.end and cell.at[0] == STORED_BYTE
    conventions.decimal_comma &= not stored
    cdef uint32_t shape = read_cell(text, &conventions, &value)
    if stored:  # It says nothing of how the column's text cells are written.
        shape = shape & ~MARKS | (LONG if shape & TIME else 0)
    cdef int index = 0, slot = slot_of_unit(parser, value.unit) if shape & UNIT else 0
    parser.padded |= text.at != cell.at or text.end != cell.end
    if parser.real:
        memcpy(&value.whole, &value.real, sizeof(double))
    while index < parser.n_shapes and (
        parser.shapes[index].shape != shape or parser.shapes[index].unit_slot != slot
    ):
        index += 1
    if index == parser.n_shapes:
        parser.shapes[index] = ShapeCount(shape, slot, 0, row)
        parser.n_shapes += 1
    return ParsedCell(value.whole, shape, index)


def read_cells(
    strings, bint real=False, bint decimal_comma=False, uint32_t order=0, bint wall_clock=False
):
    """Reads a pyarrow string array that has no nulls.

    Returns each cell's 64-bit value (a float if `real`); each cell's shape; a list of the shape,
    count and first row of each combination of shape and unit; and whether any cell has spaces
    around it.
    """
    cdef Py_ssize_t i, size, slot, n_cells = len(strings)
    _, offset_buffer, data_buffer = strings.buffers()
    cdef const int32_t[::1] offsets = np.frombuffer(
        offset_buffer, np.int32, n_cells + 1, 4 * strings.offset
    )
    cdef Bytes data = <Bytes><size_t>(data_buffer.address if data_buffer is not None else 0)
    cdef Py_ssize_t last_load = offsets[n_cells] - <Py_ssize_t>sizeof(uint64_t)
    # pyarrow's memory pool reuses its pages, while NumPy would fault in new ones.
    values = np.frombuffer(pa.allocate_buffer(8 * n_cells), np.int64)
    shapes = np.frombuffer(pa.allocate_buffer(4 * n_cells), np.uint32)
    cdef int64_t[::1] value_out = values
    cdef uint32_t[::1] shape_out = shapes
    cdef CellParser parser
    parser.conventions = Conventions(decimal_comma, order, wall_clock)
    parser.real, parser.padded, parser.n_shapes, parser.n_units = real, False, 0, 0
    # Cells of up to 7 bytes recur, so their results are cached. The key is the cell's bytes,
    # padded to 8 with 0xFF, which UTF-8 never holds. The padding also keeps a key from being 0,
    # which marks an empty slot.
    cdef uint64_t[::1] keys = np.zeros(1 << CACHE_BITS, np.uint64)
    cdef ParsedCell* results = <ParsedCell*>PyMem_Malloc(sizeof(ParsedCell) << CACHE_BITS)
    cdef ParsedCell result
    cdef uint64_t key
    cdef Cursor cell
    if results == NULL:
        raise MemoryError()
    with nogil:
        for i in range(n_cells):
            cell = Cursor(data + offsets[i], data + offsets[i + 1])
            size = offsets[i + 1] - offsets[i]
            if size < 8 and offsets[i] <= last_load:
                memcpy(&key, cell.at, sizeof(uint64_t))
                key |= PADDING[size]
                slot = (key * GOLDEN_RATIO) >> (64 - CACHE_BITS)
                if keys[slot] != key:
                    keys[slot], results[slot] = key, parse_cell(&parser, cell, i)
                result = results[slot]
            else:
                result = parse_cell(&parser, cell, i)
            value_out[i], shape_out[i] = result.value, result.shape
            parser.shapes[result.shape_index].count += 1
    PyMem_Free(results)
    counts = [
        (parser.shapes[i].shape, parser.shapes[i].count, parser.shapes[i].first_row)
        for i in range(parser.n_shapes)
        if parser.shapes[i].shape
    ]
    return values, shapes, counts, parser.padded
