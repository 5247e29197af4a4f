cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.presorted._index cimport PresortedIndex, SortedList
from fasttree.grow.splitting._splitter cimport Splitter


@cython.final
cdef class FeatureBounds:
    cdef Splitter splitter
    cdef PresortedIndex index
    cdef bint known  # whether `gains` describes the open node
    cdef double* gains  # by feature: the most that a threshold can gain, if no value is missing
    cdef Buffer memory

    cdef Py_ssize_t compute(self, const SortedList* lists, Py_ssize_t n_lists) except -2 nogil
    cdef bint rules_out(self, int32_t feature) noexcept nogil
