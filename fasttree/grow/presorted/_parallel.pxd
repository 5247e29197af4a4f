cimport cython

from fasttree.grow.common._signals cimport Signals
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode
from fasttree.grow.presorted._search cimport PresortedSearch


@cython.final
cdef class FeatureParallelSearch:
    cdef PresortedSearch lead  # the search of the calling thread, which ends with the result
    cdef PresortedIndex index
    cdef Signals signals  # tells how many threads are idle
    cdef list searches  # one for each thread, starting with `lead`
    cdef Py_ssize_t size  # how many threads share the current step
    # The arguments of the current step, for the threads to read.
    cdef const PresortedNode* node  # the node to search, or the child that stays in place
    cdef const PresortedNode* moved  # the other child
    cdef const double* summary  # of the node to search
    cdef Py_ssize_t n_parent  # the items of the node to partition
    cdef bint unsorted  # whether the node's lists must first be sorted

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil
    cdef int partition_lists(
        self, Py_ssize_t n, PresortedNode* kept, PresortedNode* moved
    ) except -1 nogil
    cdef bint plan_threads(self, Py_ssize_t n_rows, Py_ssize_t n_lists) noexcept nogil
