cimport cython
from libc.stdint cimport int32_t, int64_t

from fasttree.grow.binning._data cimport RowSet
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport Splitter
from fasttree.grow.splitting._sweep cimport SortedRun


@cython.final
cdef class FeatureScreen:
    cdef Splitter splitter
    cdef bint usable, is_large
    cdef double needed  # the gain that the limits stand for
    cdef double unit  # steps in an amount of 1
    cdef int32_t* steps  # by item
    cdef float* widths  # by cut
    cdef int64_t* limits
    cdef Buffer memory

    cdef int open(self, RowSet items, Py_ssize_t n_items) except -1 nogil
    cdef void set_steps(self, const SortedRun* run) noexcept nogil
    cdef bint rules_out(self, int32_t feature, const SortedRun* run) noexcept nogil
    cdef void set_limits(self, int32_t feature, Py_ssize_t n) noexcept nogil
