from libc.stdint cimport uint32_t

from fasttree.grow.common._memory cimport Buffer

# The range of some values.
cdef struct Ends:
    double low, high  # the least and the greatest; NaN if there are only NaNs
    bint whole  # whether all are whole numbers


cdef Ends ends_of(const double* values, Py_ssize_t n) noexcept nogil
cdef int order_by_value(
    const double* values, Py_ssize_t n, uint32_t* order, Buffer scratch
) except -1 nogil
