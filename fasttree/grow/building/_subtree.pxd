cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter

cdef struct SplitRecord:
    double threshold, below, above, gain
    int64_t first_child, first_listed
    int32_t feature, n_children, missing_branch, other_branch, n_listed, n_seen_other
    uint8_t test, saw_missing


@cython.final
cdef class Subtree:
    cdef readonly object key
    cdef readonly list links
    cdef Py_ssize_t summary_width, width, n_nodes, n_splits, n_listed
    cdef Buffer split_of, summaries, splits, listed

    cdef int64_t add_nodes(self, Py_ssize_t n) except -1 nogil
    cdef void set_summary(self, const NodeContext* context, const double* summary) noexcept nogil
    cdef int64_t set_split(self, int64_t node, const SplitInfo* info) except -1 nogil


cdef Subtree new_subtree(key, Splitter splitter)
