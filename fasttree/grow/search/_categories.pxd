cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Cut, Scan, Search


@cython.final
cdef class Groups:
    cdef Search search
    cdef Py_ssize_t n_known, n  # the groups, without and with that of the missing rows
    cdef int32_t* codes
    cdef double* sums
    cdef double* keys
    cdef uint32_t* order
    cdef uint8_t* on_left
    cdef double* left
    cdef double* further  # `left`, a stretch of groups later
    cdef Scan scan
    cdef Buffer memory, scratch

    cdef int clear(self, Py_ssize_t capacity) except -1 nogil
    cdef bint close(self, int32_t feature, const double* missing) noexcept nogil
    cdef double credit(self) noexcept nogil
    cdef int offer(self) except -1 nogil
    cdef void offer_multiway(self) noexcept nogil
    cdef bint is_unfit(self, const double* branch) noexcept nogil
    cdef void offer_each(self) noexcept nogil
    cdef void offer_all_subsets(self) noexcept nogil
    cdef int offer_prefixes(self, Py_ssize_t by, Py_ssize_t ordering) except -1 nogil
    cdef bint passes_over(self, Py_ssize_t start) noexcept nogil
    cdef void describe_prefix(self, Cut* cut, Py_ssize_t length) noexcept nogil
    cdef void describe(self, Cut* cut) noexcept nogil


cdef inline double* add_group(Groups groups, int32_t code) noexcept nogil:
    """Room for the sums of the next category that the node has."""
    groups.codes[groups.n_known] = code
    groups.n_known += 1
    return groups.sums + (groups.n_known - 1) * groups.search.width
