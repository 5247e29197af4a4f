"""The encoded cells of a table, read where they lie, whatever their dtype and memory order."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int64_t, uint8_t, uint16_t, uint64_t

from fasttree._hints cimport prefetch

import numpy as np

from fasttree.model.schema import Kind

cdef enum:
    AHEAD = 32  # rows

STORAGES = {
    np.dtype(np.float64): FLOAT64,
    np.dtype(np.float32): FLOAT32,
    np.dtype(np.int64): INT64,
    np.dtype(np.int32): INT32,
    np.dtype(np.int16): INT16,
    np.dtype(np.int8): INT8,
    np.dtype(np.uint64): UINT64,
    np.dtype(np.uint32): UINT32,
    np.dtype(np.uint16): UINT16,
    np.dtype(np.uint8): UINT8,
    np.dtype(np.bool_): UINT8,
}

ctypedef fused stored:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t
    uint64_t
    uint32_t
    uint16_t
    uint8_t


cdef class Cells:
    """Borrows one 2-D array, or a list of 1-D arrays, with one schema column for each.

    Categories are codes below their count, negative or NaN where missing; the caller sees to
    that. A column that will not be read may be None. A sparse column is a pair: its rows that
    are stored, ascending, and their values.
    """

    def __cinit__(self, arrays, features, Py_ssize_t n_rows):
        cdef Py_ssize_t j, step
        cdef ColumnView* view
        self.features = features
        self.n_rows = n_rows
        self.n_columns = len(features)
        self.views = <ColumnView*>PyMem_Calloc(self.n_columns + 1, sizeof(ColumnView))
        if self.views == NULL:
            raise MemoryError()
        if isinstance(arrays, np.ndarray):
            self.arrays = borrow(arrays, (n_rows, self.n_columns), self.views)
            step = self.arrays.strides[1]
            for j in range(1, self.n_columns):
                self.views[j] = self.views[0]
                self.views[j].data += j * step
        else:
            if len(arrays) != self.n_columns:
                raise ValueError(f"expected {self.n_columns} arrays, got {len(arrays)}")
            self.arrays = [
                borrow(arrays[j], (n_rows,), &self.views[j]) for j in range(self.n_columns)
            ]
        category, ordered = Kind.CATEGORY, Kind.ORDERED
        for j in range(self.n_columns):
            view, kind = &self.views[j], features[j].kind
            view.coded = kind is category or kind is ordered
            view.n_categories = len(features[j].categories) if kind is category else 0

    def __dealloc__(self):
        PyMem_Free(self.views)

    def __reduce__(self):
        return Cells, (self.arrays, self.features, self.n_rows)

    def __len__(self):
        return self.n_rows

    def column(self, Py_ssize_t feature, const uint32_t[::1] rows=None):
        """One column, or the given rows of it, as float64 with NaN where missing."""
        if not 0 <= feature < self.n_columns:
            raise IndexError(feature)
        result = np.empty(self.n_rows if rows is None else rows.shape[0])
        cdef double[::1] out = result
        if out.shape[0] > 0:
            with nogil:
                if rows is None:
                    column_slice(&self.views[feature], 0, out.shape[0], &out[0])
                else:
                    column_gather(&self.views[feature], &rows[0], out.shape[0], &out[0])
        return result


cdef double NOTHING = NAN


cdef object borrow(array, tuple shape, ColumnView* view):
    """Points `view` at the array, or at a float64 copy of one that C cannot read. Returns it."""
    cdef Py_buffer buffer
    if array is None:
        view.data, view.stride, view.storage = <const char*>&NOTHING, 0, FLOAT64
        return None
    if isinstance(array, tuple):
        return borrow_sparse(array[0], array[1], view)
    if array.shape != shape:
        raise ValueError(f"expected an array of shape {shape}, got {array.shape}")
    if array.dtype not in STORAGES:
        array = array.astype(np.float64)
    elif not array.flags.aligned:
        array = array.copy()
    view.storage = STORAGES[array.dtype]
    PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO)
    view.data, view.stride = <const char*>buffer.buf, buffer.strides[0]
    PyBuffer_Release(&buffer)
    return array


cdef tuple borrow_sparse(rows, values, ColumnView* view):
    rows, values = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(values, np.float64)
    cdef const int32_t[::1] stored_rows = rows
    borrow(values, rows.shape, view)
    view.storage, view.n_stored = SPARSE, stored_rows.shape[0]
    if view.n_stored:
        view.stored_rows = &stored_rows[0]
    return rows, values


cdef void read_sparse(
    const ColumnView* column, Py_ssize_t start, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    """Searches anew only on passing a stored row or going back, so ascending rows are quick."""
    cdef Py_ssize_t i, row, span, half, at = 0, n_stored = column.n_stored
    cdef Py_ssize_t last = -1, next_stored = -1
    for i in range(n):
        row = start + i if rows == NULL else rows[i]
        if row > next_stored or row < last:
            at = 0 if row < last else at
            span = 1
            while at + span < n_stored and column.stored_rows[at + span] < row:
                span *= 2
            span = min(span, n_stored - at)
            while span > 0:
                half = span >> 1
                if column.stored_rows[at + half] < row:
                    at, span = at + half + 1, span - half - 1
                else:
                    span = half
            next_stored = column.stored_rows[at] if at < n_stored else INT32_MAX
        out[i] = (<const double*>column.data)[at] if row == next_stored else 0.0
        last = row


cdef inline void read_as(
    const stored* data, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    if rows != NULL:
        for i in range(min(n, AHEAD)):
            prefetch(<const char*>data + rows[i] * stride)
        for i in range(n):
            if i + AHEAD < n:
                prefetch(<const char*>data + rows[i + AHEAD] * stride)
            out[i] = (<const stored*>(<const char*>data + rows[i] * stride))[0]
    elif stride == sizeof(stored):
        for i in range(n):
            out[i] = data[i]
    else:
        for i in range(n):
            out[i] = (<const stored*>(<const char*>data + i * stride))[0]


cdef inline void read(
    const ColumnView* column, Py_ssize_t start, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i, stride = column.stride
    if column.storage == SPARSE:
        read_sparse(column, start, rows, n, out)
        return
    cdef const char* data = column.data + start * stride
    if column.storage == FLOAT64:
        read_as(<const double*>data, stride, rows, n, out)
    elif column.storage == FLOAT32:
        read_as(<const float*>data, stride, rows, n, out)
    elif column.storage == INT64:
        read_as(<const int64_t*>data, stride, rows, n, out)
    elif column.storage == INT32:
        read_as(<const int32_t*>data, stride, rows, n, out)
    elif column.storage == INT16:
        read_as(<const int16_t*>data, stride, rows, n, out)
    elif column.storage == INT8:
        read_as(<const int8_t*>data, stride, rows, n, out)
    elif column.storage == UINT64:
        read_as(<const uint64_t*>data, stride, rows, n, out)
    elif column.storage == UINT32:
        read_as(<const uint32_t*>data, stride, rows, n, out)
    elif column.storage == UINT16:
        read_as(<const uint16_t*>data, stride, rows, n, out)
    else:
        read_as(<const uint8_t*>data, stride, rows, n, out)
    if column.coded:
        for i in range(n):
            out[i] = NAN if out[i] < 0 else out[i]


cdef void column_gather(
    const ColumnView* column, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    read(column, 0, rows, n, out)


cdef void column_slice(
    const ColumnView* column, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil:
    read(column, start, NULL, n, out)
