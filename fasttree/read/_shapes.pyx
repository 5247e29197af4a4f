"""Reads a column of text cells: the shape of each, and its value if it has the wanted shape."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fasttree.read._dates cimport read_date, read_time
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

cdef enum:
    LONGEST_MISSING = 7
    MOST_SHAPES = 512  # more than the details can combine to
    MEMO_BITS = 13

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
    """The commonest cell, without the general case's cost."""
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


cdef inline uint32_t read_cell(
    Cursor text, bint comma, uint32_t order, Value* value
) noexcept nogil:
    cdef uint32_t number = 0, shape
    cdef Cursor rest = text
    if text.at == text.end:
        return 0
    if read_plain_whole(text, value):
        return NUMBER
    if not at_letter(&text) or (text.at[0] | 32) == c"i":
        number = read_number(text, comma, value)
        if number & NUMBER:
            return number
    if is_missing_word(text):
        return MISSING
    if text.end - text.at >= 4:
        value.whole = take(&rest, b"true")
        if (value.whole or take(&rest, b"false")) and rest.at == rest.end:
            return BOOLEAN
        shape = read_date(text, order, value) or read_time(text, value)
        if shape:
            return shape
    return number or WORD


def shape_of(str text):
    cdef bytes encoded = text.encode()
    cdef Bytes start = encoded
    cdef Value value
    return read_cell(trimmed(Cursor(start, start + len(encoded))), False, 0, &value)


cdef struct CellParser:
    uint32_t wanted, order
    bint real, decimal_comma
    bint padded  # Some cell has spaces around it.
    int n_shapes
    ShapeCount[MOST_SHAPES] shapes


cdef struct ParsedCell:
    int64_t value  # the bits of a float, if the parser is `real`
    int shape_index
    bint valid


cdef ParsedCell parse_and_count(CellParser* parser, Cursor cell, Py_ssize_t row) noexcept nogil:
    cdef Value value = Value(0, 0)
    cdef Cursor text = trimmed(cell)
    cdef uint32_t shape = read_cell(text, parser.decimal_comma, parser.order, &value)
    cdef ParsedCell result = ParsedCell(value.whole, 0, shape & parser.wanted != 0)
    parser.padded |= text.at != cell.at or text.end != cell.end
    if parser.real:
        memcpy(&result.value, &value.real, sizeof(double))
    while result.shape_index < parser.n_shapes and parser.shapes[result.shape_index].shape != shape:
        result.shape_index += 1
    if result.shape_index == parser.n_shapes:
        parser.shapes[result.shape_index] = ShapeCount(shape, 0, row)
        parser.n_shapes += 1
    return result


def read_cells(strings, uint32_t wanted, bint real, bint decimal_comma, uint32_t order):
    """Reads a pyarrow string array that has no nulls.

    Returns 64-bit values (floats if `real`), a bitmap of the cells whose shape is among `wanted`,
    each shape's count and first row, and whether any cell has spaces around it.
    """
    cdef Py_ssize_t i, size, slot, n_cells = len(strings)
    _, offset_buffer, data_buffer = strings.buffers()
    cdef const int32_t[::1] offsets = np.frombuffer(
        offset_buffer, np.int32, n_cells + 1, 4 * strings.offset
    )
    cdef Bytes data = <Bytes><size_t>(data_buffer.address if data_buffer is not None else 0)
    cdef Py_ssize_t last_load = offsets[n_cells] - <Py_ssize_t>sizeof(uint64_t)
    # pyarrow's pool hands out used pages, where NumPy would fault in new ones.
    values = np.frombuffer(pa.allocate_buffer(8 * n_cells), np.int64)
    validity = np.empty(n_cells, np.uint8)
    cdef int64_t[::1] out = values
    cdef uint8_t[::1] valid = validity
    cdef CellParser parser
    parser.wanted, parser.order, parser.real = wanted, order, real
    parser.decimal_comma, parser.padded, parser.n_shapes = decimal_comma, False, 0
    # Short cells recur, so each result is remembered under the cell's bytes, padded with 0xFF,
    # which UTF-8 never holds. No key is 0, as none is without padding.
    cdef uint64_t[::1] keys = np.zeros(1 << MEMO_BITS, np.uint64)
    cdef ParsedCell* results = <ParsedCell*>PyMem_Malloc(sizeof(ParsedCell) << MEMO_BITS)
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
                slot = (key * GOLDEN_RATIO) >> (64 - MEMO_BITS)
                if keys[slot] != key:
                    keys[slot], results[slot] = key, parse_and_count(&parser, cell, i)
                result = results[slot]
            else:
                result = parse_and_count(&parser, cell, i)
            out[i], valid[i] = result.value, result.valid
            parser.shapes[result.shape_index].count += 1
    PyMem_Free(results)
    counts = {
        parser.shapes[i].shape: (parser.shapes[i].count, parser.shapes[i].first_row)
        for i in range(parser.n_shapes)
        if parser.shapes[i].shape
    }
    return values, np.packbits(validity, bitorder="little"), counts, parser.padded
