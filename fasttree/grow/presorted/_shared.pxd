cimport cython
from libc.stdint cimport int64_t, uint32_t

from fasttree.grow.common._memory cimport Buffer

# The rows that one split spreads.
cdef struct SharedGroup:
    int64_t parent, depth
    Py_ssize_t n
    Py_ssize_t end  # of its place in the memory


@cython.final
cdef class SharedRows:
    cdef Py_ssize_t n, n_groups
    cdef bint known  # their columns are stored; else the caller is to `store` them
    cdef double* values
    cdef uint32_t* orders
    cdef Buffer memory, groups

    cdef int open(self, SharedGroup group, Py_ssize_t n_features) except -1 nogil
    cdef void store(
        self, int feature, const double* values, const uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil
    cdef void merge(
        self, int feature, double* values, uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil
