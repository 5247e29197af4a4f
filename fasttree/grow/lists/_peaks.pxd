cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.lists._lists cimport List, Listed, Lists
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Search


@cython.final
cdef class Peaks:
    cdef Search search
    cdef Lists lists
    cdef bint known  # for the open node
    cdef double* gains  # by feature: no cut gains more, if no value is missing
    cdef Buffer memory

    cdef int find(self, const Listed* node, const List* columns, int n_columns) except -1 nogil
    cdef double likely_gain(self, const List* columns, int n_columns, Py_ssize_t n) noexcept nogil
    cdef bint rule_out(self, int32_t feature) noexcept nogil
