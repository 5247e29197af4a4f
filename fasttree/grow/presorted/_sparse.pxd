cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode, SortedList
from fasttree.grow.presorted._search cimport PresortedSearch
from fasttree.grow.splitting._splitter cimport Scan, Splitter

# One stored cell.
cdef struct Entry:
    double value
    uint32_t item


@cython.final
cdef class SparseIndex:
    cdef PresortedSearch presorted  # lends its targets and its scratch statistics
    cdef Splitter splitter
    cdef PresortedIndex index  # keeps the items, and the list of each feature that has entries
    cdef Entry* entries  # of all lists; each list is in ascending order
    cdef Entry* spare  # room for one list
    cdef double* values  # by item: the cells of the current feature
    cdef uint32_t* order  # the items of the current list
    cdef double* negatives  # the statistics of the rows below zero
    cdef double* up_to_zero  # the statistics of the rows at or below zero
    cdef Buffer entry_memory, item_memory, row_memory  # of those arrays, and of each row's item

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil
    cdef int load(self, PresortedNode* root) except -1 nogil
    cdef const SortedList* list_of(self, const PresortedNode* node, int32_t feature) noexcept nogil
    cdef void search_list(self, SortedList column, Py_ssize_t n) noexcept nogil
    cdef void offer(
        self, const Scan* scan, const double* known, double below, double above
    ) noexcept nogil
    cdef const double* values_of(self, const PresortedNode* node, int32_t feature) noexcept nogil
    cdef int partition_lists(self, PresortedNode* kept, PresortedNode* moved) except -1 nogil
