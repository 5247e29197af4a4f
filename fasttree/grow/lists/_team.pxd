cimport cython

from fasttree.grow.lists._list_search cimport ListSearch
from fasttree.grow.lists._lists cimport Listed, Lists
from fasttree.grow.search._signals cimport Signals


@cython.final
cdef class Team:
    cdef ListSearch lead
    cdef Lists lists
    cdef Signals signals
    cdef list searches
    cdef Py_ssize_t size
    # The step in hand, for the threads to read.
    cdef const Listed* node
    cdef const Listed* moved
    cdef const double* summary
    cdef Py_ssize_t n_parent
    cdef bint unsorted

    cdef int find(self, Listed* node, const double* summary) except -1 nogil
    cdef int divide_lists(self, Py_ssize_t n, Listed* kept, Listed* moved) except -1 nogil
    cdef bint gathers_for(self, Py_ssize_t n_rows, Py_ssize_t n_lists) noexcept nogil
