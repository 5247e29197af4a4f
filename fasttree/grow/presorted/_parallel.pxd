cimport cython

from fasttree.grow.common._signals cimport Signals
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode
from fasttree.grow.presorted._search cimport PresortedSearch


@cython.final
cdef class FeatureParallelSearch:
    cdef PresortedSearch lead
    cdef PresortedIndex index
    cdef Signals signals
    cdef list searches
    cdef Py_ssize_t size
    # The step in hand, for the threads to read.
    cdef const PresortedNode* node
    cdef const PresortedNode* moved
    cdef const double* summary
    cdef Py_ssize_t n_parent
    cdef bint unsorted

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil
    cdef int partition_lists(
        self, Py_ssize_t n, PresortedNode* kept, PresortedNode* moved
    ) except -1 nogil
    cdef bint plan_threads(self, Py_ssize_t n_rows, Py_ssize_t n_lists) noexcept nogil
