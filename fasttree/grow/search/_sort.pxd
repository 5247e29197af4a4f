from libc.stdint cimport uint32_t

from fasttree.grow.search._memory cimport Buffer


cdef int order_by_value(
    const double* values, Py_ssize_t n, uint32_t* order, Buffer scratch
) except -1 nogil
