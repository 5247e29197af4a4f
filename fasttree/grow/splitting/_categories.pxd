cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport Scan, SplitInfo, Splitter
from fasttree.model._criteria cimport Criterion


@cython.final
cdef class CategorySplitter:
    cdef Splitter splitter
    cdef Py_ssize_t n_known  # how many categories the node has
    cdef Py_ssize_t n  # how many groups: those, and one more for learned missing values
    cdef int32_t* codes  # by group: its category
    cdef double* stats  # by group: its statistics
    cdef double* keys  # by group: its mean or class share, for ordering
    cdef uint32_t* order  # the groups by ascending key
    cdef uint8_t* on_left  # by group: its side in the best subset
    cdef double* left  # the statistics of the current candidate's left side
    cdef double* further  # the same, a stretch of groups later
    cdef Scan scan  # of the current feature
    cdef int32_t* listed  # the splitter's room for that feature's categories
    cdef const Criterion* chance_criterion  # Gini or squared error, whose gain on noise is known
    cdef Buffer memory, scratch  # of those arrays, and for sorting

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
    """Adds a category that the node has, and returns the room for its statistics."""
    groups.codes[groups.n_known] = code
    groups.n_known += 1
    return groups.stats + (groups.n_known - 1) * groups.splitter.node.width
