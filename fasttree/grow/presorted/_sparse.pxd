cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode, SortedList
from fasttree.grow.presorted._search cimport PresortedSearch
from fasttree.grow.splitting._splitter cimport Scan, Splitter

cdef struct Entry:
    double value
    uint32_t item


@cython.final
cdef class SparseIndex:
    cdef PresortedSearch presorted
    cdef Splitter splitter
    cdef PresortedIndex index
    cdef Entry* entries
    cdef Entry* spare
    cdef double* values  # by item, of the column in hand
    cdef uint32_t* order
    cdef double* negatives  # statistics
    cdef double* up_to_zero
    cdef Buffer entry_memory, item_memory, row_memory

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil
    cdef int load(self, PresortedNode* root) except -1 nogil
    cdef const SortedList* list_of(self, const PresortedNode* node, int32_t feature) noexcept nogil
    cdef void search_list(self, SortedList column, Py_ssize_t n) noexcept nogil
    cdef void offer(
        self, const Scan* scan, const double* known, double below, double above
    ) noexcept nogil
    cdef const double* values_of(self, const PresortedNode* node, int32_t feature) noexcept nogil
    cdef int partition_lists(self, PresortedNode* kept, PresortedNode* moved) except -1 nogil
