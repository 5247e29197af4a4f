cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport Scan, SplitInfo, Splitter
from fasttree.model._criteria cimport Criterion


@cython.final
cdef class CategorySplitter:
    cdef Splitter splitter
    cdef Py_ssize_t n_known, n  # the groups, without and with that of the missing rows
    cdef int32_t* codes
    cdef double* stats
    cdef double* keys
    cdef uint32_t* order
    cdef uint8_t* on_left
    cdef double* left
    cdef double* further  # `left`, a stretch of groups later
    cdef Scan scan
    cdef const Criterion* chance_criterion
    cdef Buffer memory, scratch

    cdef int clear(self, Py_ssize_t capacity) except -1 nogil
    cdef bint close(self, int32_t feature, const double* missing) noexcept nogil
    cdef double credit(self) noexcept nogil
    cdef int offer(self) except -1 nogil
    cdef void offer_multiway(self) noexcept nogil
    cdef bint is_too_small(self, const double* branch) noexcept nogil
    cdef void offer_each(self) noexcept nogil
    cdef void offer_all_subsets(self) noexcept nogil
    cdef int offer_prefixes(self, Py_ssize_t by, Py_ssize_t ordering) except -1 nogil
    cdef bint try_skip(self, Py_ssize_t start) noexcept nogil
    cdef void describe_prefix(self, SplitInfo* info, Py_ssize_t length) noexcept nogil
    cdef void describe(self, SplitInfo* info) noexcept nogil


cdef inline double* add_group(CategorySplitter groups, int32_t code) noexcept nogil:
    """Room for the statistics of the next category that the node has."""
    groups.codes[groups.n_known] = code
    groups.n_known += 1
    return groups.stats + (groups.n_known - 1) * groups.splitter.node.width
