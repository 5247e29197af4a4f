cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.lists._list_search cimport ListSearch
from fasttree.grow.lists._lists cimport List, Listed, Lists
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Scan, Search

cdef struct Entry:
    double value
    uint32_t item


@cython.final
cdef class SparseLists:
    cdef ListSearch list_search
    cdef Search search
    cdef Lists lists
    cdef Entry* entries
    cdef Entry* spare
    cdef double* values  # by item, of the column in hand
    cdef uint32_t* order
    cdef double* negatives  # sums
    cdef double* up_to_zero
    cdef Buffer entry_memory, item_memory, row_memory

    cdef int find(self, Listed* node, const double* summary) except -1 nogil
    cdef int load(self, Listed* root) except -1 nogil
    cdef const List* list_of(self, const Listed* node, int32_t feature) noexcept nogil
    cdef void search_list(self, List column, Py_ssize_t n) noexcept nogil
    cdef void offer(
        self, const Scan* scan, const double* known, double below, double above
    ) noexcept nogil
    cdef const double* values_of(self, const Listed* node, int32_t feature) noexcept nogil
    cdef int divide_lists(self, Listed* kept, Listed* moved) except -1 nogil
