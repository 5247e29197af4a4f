cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Cut, Place, Search

cdef struct SplitRecord:
    double threshold, below, above, gain
    int64_t first_child, first_listed
    int32_t feature, n_children, missing_branch, other_branch, n_listed
    uint8_t test, saw_missing


@cython.final
cdef class Piece:
    cdef readonly object key
    cdef readonly list grafts
    cdef Py_ssize_t summary_width, width, n_nodes, n_splits, n_listed
    cdef Buffer split_of, summaries, splits, listed

    cdef int64_t add_nodes(self, Py_ssize_t n) except -1 nogil
    cdef void set_summary(self, const Place* place, const double* summary) noexcept nogil
    cdef int64_t set_split(self, int64_t node, const Cut* cut) except -1 nogil


cdef Piece new_piece(key, Search search)
