"""Reads a table's cells once, for the facts about each column that the schema records."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t

from fasttree._hints cimport vectorised
from fasttree.model._cells cimport (
    FLOAT32,
    FLOAT64,
    SPARSE,
    Cells,
    ColumnView,
    Storage,
    column_gather,
    column_slice,
)

import numpy as np

cdef enum:
    CHUNK = 128  # rows; a matrix's rows stay in the cache while each of its columns is read
    LANES = 8

# Adding this and taking it away again rounds a number that is not negative to a whole one.
cdef double ROUNDER = 2.0 ** 52

# One row of the result. The last two fields only tell none from some, as reading stops early.
cdef struct Counts:
    int64_t missing
    int64_t not_whole
    int64_t not_flag  # cells other than 0 and 1


def count_cells(Cells cells, const uint32_t[::1] rows, Py_ssize_t start, Py_ssize_t end):
    """The `Counts` of each feature, for entries `start` to `end` of `rows`, or of all the rows.

    Sparse columns are counted whole, by the call that starts at 0.
    """
    result = np.zeros((cells.n_columns + 1, 3), np.int64)
    cdef int64_t[:, ::1] memory = result
    cdef Counts* counts = <Counts*>&memory[0, 0]
    cdef const uint32_t* chosen = NULL if rows is None else &rows[0]
    cdef Py_ssize_t j, n, first, last, n_rows = cells.n_rows if rows is None else rows.shape[0]
    cdef const ColumnView* view
    cdef bint is_one_block = is_row_major(cells), may_have_nan = True
    with nogil:
        for j in range(cells.n_columns if start == 0 else 0):
            if cells.views[j].storage == SPARSE:
                count_sparse(&cells.views[j], chosen, n_rows, &counts[j])
        while start < end:
            n = min(end - start, CHUNK)
            if is_one_block:  # It is read much faster in the order of its memory than by column.
                first = start if chosen == NULL else chosen[start]
                last = start + n - 1 if chosen == NULL else chosen[start + n - 1]
                may_have_nan = rows_may_have_nan(cells, first, last + 1 - first)
            for j in range(cells.n_columns):
                view = &cells.views[j]
                if view.storage != SPARSE and has_more_to_tell(view, &counts[j], may_have_nan):
                    count_chunk(view, chosen, start, n, &counts[j])
            start += n
    return result[:cells.n_columns]


def may_lack_values(Cells cells, Py_ssize_t step):
    """False if the cells are a matrix in which none of every `step`-th row has NaN."""
    cdef Py_ssize_t j, row = 0
    cdef const char* cell
    cdef double total = 0
    if cells.n_columns == 0 or type(cells.arrays) is list:
        return True
    cdef Storage storage = cells.views[0].storage
    while row < cells.n_rows and (storage == FLOAT64 or storage == FLOAT32):
        for j in range(cells.n_columns):
            cell = cells.views[j].data + row * cells.views[j].stride
            total += (<const double*>cell)[0] if storage == FLOAT64 else (<const float*>cell)[0]
        row += step
    return total != total


cdef bint is_row_major(Cells cells):
    """Whether the cells are floats that follow each other in memory, row after row."""
    if cells.n_columns == 0 or type(cells.arrays) is list:
        return False
    cdef const ColumnView* view = &cells.views[0]
    return (view.storage == FLOAT64 or view.storage == FLOAT32) and cells.arrays.flags.c_contiguous


cdef inline bint rows_may_have_nan(Cells cells, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef const char* first = cells.views[0].data + start * cells.views[0].stride
    if cells.views[0].storage == FLOAT64:
        return sum_is_nan(<const double*>first, n * cells.n_columns)
    return sum_is_nan(<const float*>first, n * cells.n_columns)


cdef inline bint sum_is_nan(const floating* values, Py_ssize_t n) noexcept nogil:
    """True if any value is NaN, and also for opposite infinities. Separate sums vectorise."""
    cdef floating sums[LANES]
    cdef floating total = 0
    cdef Py_ssize_t i, lane, n_rounds = n // LANES
    for lane in range(LANES):
        sums[lane] = 0
    for i in range(n_rounds):
        for lane in range(LANES):
            sums[lane] += values[i * LANES + lane]
    for i in range(n_rounds * LANES, n):
        total += values[i]
    for lane in range(LANES):
        total += sums[lane]
    return total != total


cdef inline bint has_more_to_tell(
    const ColumnView* view, const Counts* counts, bint may_have_nan
) noexcept nogil:
    if view.storage == FLOAT64 or view.storage == FLOAT32:
        return may_have_nan or view.coded or counts.not_whole == 0
    return view.coded or counts.not_flag == 0


cdef void count_sparse(
    const ColumnView* view, const uint32_t* rows, Py_ssize_t n_rows, Counts* counts
) noexcept nogil:
    """Reads only the stored cells, unless some are missing and only some rows count."""
    cdef Py_ssize_t start = 0
    count_values(<const double*>view.data, view.n_stored, counts)
    if rows != NULL and counts.missing:
        counts.missing = 0
        while start < n_rows:
            count_chunk(view, rows, start, min(n_rows - start, CHUNK), counts)
            start += CHUNK


cdef void count_chunk(
    const ColumnView* view, const uint32_t* rows, Py_ssize_t start, Py_ssize_t n, Counts* counts
) noexcept nogil:
    cdef double values[CHUNK]
    if rows == NULL:
        column_slice(view, start, n, values)
    else:
        column_gather(view, rows + start, n, values)
    count_values(values, n, counts)


cdef vectorised count_values(const double* values, Py_ssize_t n, Counts* counts) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t missing = 0, fractions = 0, others = 0
    cdef double size
    for i in range(n if sum_is_nan(values, n) else 0):
        missing += values[i] != values[i]
    counts.missing += missing
    # NaN fails both of the comparisons below, so a missing cell rules nothing out.
    for i in range(0 if counts.not_whole else n):
        size = fabs(values[i])
        fractions += fabs(size + ROUNDER - ROUNDER - size) > 0
        others += fabs(values[i] - 0.5) > 0.5
    counts.not_whole |= fractions > 0
    counts.not_flag |= fractions + others > 0
