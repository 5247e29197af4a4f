"""Finds the distinct values among small whole numbers, such as classes, without sorting."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from fasttree.model._cells cimport Cells, ColumnView, column_slice

import numpy as np

from fasttree.model.schema import Column

cdef enum:
    CHUNK = 1024
    REACH = 4096  # how far a number may lie from the first

cdef tuple ONE_COLUMN = (Column("numbers"),)


def close_whole_numbers(array):
    """The sorted distinct numbers and each cell's index among them, as `np.unique` gives them.

    None if some cell is missing, is not whole, or is far from the others.
    """
    cdef Cells cells = Cells([array], ONE_COLUMN, len(array))
    cdef const ColumnView* view = &cells.views[0]
    cdef double values[CHUNK]
    cdef int32_t rank[2 * REACH]  # by offset from `base`; at first, whether the number occurs
    cdef Py_ssize_t i, start = 0, n, n_rows = cells.n_rows
    cdef int32_t offset, least = REACH, greatest = REACH
    if n_rows == 0:
        return None
    column_slice(view, 0, 1, values)
    if not (abs(values[0]) < 2.0 ** 31 and values[0] == <int32_t>values[0]):
        return None
    cdef double base = values[0] - REACH
    result = np.empty(n_rows, np.int32)
    cdef int32_t[::1] codes = result
    memset(rank, 0, sizeof(rank))
    with nogil:
        while start < n_rows:
            n = min(n_rows - start, CHUNK)
            column_slice(view, start, n, values)
            if not write_offsets(values, n, base, &codes[start]):
                break
            for i in range(start, start + n):
                offset = codes[i]
                rank[offset], least, greatest = 1, min(least, offset), max(greatest, offset)
            start += n
    if start < n_rows:
        return None
    distinct = []
    for offset in range(least, greatest + 1):
        if rank[offset]:
            rank[offset] = len(distinct)
            distinct.append(int(base + offset))
    with nogil:
        for i in range(n_rows):
            codes[i] = rank[codes[i]]
    return distinct, result


cdef inline bint write_offsets(
    const double* values, Py_ssize_t n, double base, int32_t* offsets
) noexcept nogil:
    """Whether every value is `base` plus its offset. Without branches, the loop is vectorised."""
    cdef Py_ssize_t i
    cdef double offset, fits = 1
    for i in range(n):
        offset = values[i] - base
        offset = offset if offset >= 0 else 0
        offset = offset if offset <= 2 * REACH - 1 else 0
        offsets[i] = <int32_t>offset
        fits = fits if base + offsets[i] == values[i] else 0
    return fits != 0
