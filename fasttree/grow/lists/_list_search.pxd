cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.blocks._block cimport RowSet
from fasttree.grow.lists._lists cimport Listed, Lists
from fasttree.grow.lists._median cimport Medians
from fasttree.grow.lists._sieve cimport Sieve
from fasttree.grow.search._categories cimport Groups
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Search
from fasttree.grow.search._signals cimport Signals
from fasttree.grow.search._sweep cimport Run


@cython.final
cdef class ListSearch:
    cdef Search search
    cdef Lists lists
    cdef Signals signals
    cdef Groups groups
    cdef Sieve sieve
    cdef Medians medians  # None unless the criterion is absolute error
    cdef Run run
    cdef double* missing
    cdef double* left
    cdef double* scratch
    cdef int32_t* local_class
    cdef Buffer memory, sort_memory

    cdef int summarise_items(self, const Listed* node, double* summary) except -1 nogil
    cdef int search_lists(
        self, const Listed* node, const double* summary, int first, int end, bint unsorted
    ) except -1 nogil
    cdef int sort_lists(self, int first, int end) except -1 nogil
    cdef int search_drawn(self, Listed* node, const double* summary) except -1 nogil
    cdef int prepare(self, const Listed* node, const double* summary) except -1 nogil
    cdef int tally_items(self, RowSet items, const double* summary) except -1 nogil
    cdef int search_column(self, int32_t feature, Py_ssize_t start, Py_ssize_t n) except -1 nogil
    cdef int search_categories(self, int32_t feature) except -1 nogil
