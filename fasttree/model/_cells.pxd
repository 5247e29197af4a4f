# The encoded cells of a table, read where they lie, whatever their dtype and memory order.

from libc.stdint cimport int32_t, uint32_t

cdef enum Storage:
    FLOAT64
    FLOAT32
    INT64
    INT32
    INT16
    INT8
    UINT64
    UINT32
    UINT16
    UINT8
    SPARSE  # float64 for the rows in `stored_rows`, and 0 for the others

# Where and how one column is stored.
cdef struct ColumnView:
    const char* data  # the first cell
    Py_ssize_t stride  # the bytes from one cell to the next
    Storage storage  # the type of the cells
    bint coded  # whether they are category codes, so that a negative cell is missing
    int32_t n_categories  # 0 for a column that is split by thresholds
    const int32_t* stored_rows  # for SPARSE: the rows that have a cell, ascending
    Py_ssize_t n_stored  # how many those are


cdef class Cells:
    cdef ColumnView* views  # by column
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef readonly object arrays, features  # the arrays that own the memory; the schema's columns


# Each gives float64 values, with NaN for a missing cell.
cdef void column_gather(
    const ColumnView* column, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil
cdef void column_slice(
    const ColumnView* column, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil


cdef inline double column_cell(const ColumnView* column, uint32_t row) noexcept nogil:
    cdef double value
    column_gather(column, &row, 1, &value)
    return value
