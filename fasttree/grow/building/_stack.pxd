cimport cython
from libc.stdint cimport int64_t, uint32_t

from fasttree.grow.binning._data cimport CompactRows, RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.histogram._histogram cimport Basis
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter

# A node that is waiting to be grown. Its rows lie in the stack's `rows` and `weights`.
cdef struct PendingNode:
    NodeContext context
    Py_ssize_t start, n  # the range of the rows that took its branch
    Py_ssize_t fractional_start, n_fractional  # the range of those that take every branch
    double share  # the part of each fractional row's weight that it gets
    int64_t parent  # its parent's `node_id`
    Py_ssize_t home  # for the last sibling, the start of its parent's range, to reuse; else -1
    Py_ssize_t top  # the end of the rows that are still needed when its turn comes
    bint weighted  # whether its rows have weights
    CompactRows compact  # the table, or the copy, to which its row numbers refer
    Py_ssize_t histogram  # the position of its histogram in `Builder.histograms`
    bint counted  # whether that histogram is already filled in
    Basis basis  # if so, what the histogram's sums are relative to


@cython.final
cdef class NodeStack:
    cdef TrainingData data
    cdef Splitter splitter
    cdef PendingNode* nodes  # the next to be grown is last
    cdef Py_ssize_t n  # how many there are
    cdef Py_ssize_t top  # the end of the rows in use
    cdef Py_ssize_t histogram  # the lowest histogram position that no pending node needs
    cdef CompactRows compact  # that of the node being grown
    cdef Buffer rows, weights  # of all pending nodes
    cdef Buffer node_memory, scratch, shares  # for `nodes`, for partitioning, for branch shares

    cdef int add_rows(
        self, PendingNode* node, NodeContext context, Py_ssize_t n, bint weighted
    ) except -1 nogil
    cdef RowSet rows_of(self, const PendingNode* node) noexcept nogil
    cdef int push(self, const PendingNode* node) except -1 nogil
    cdef int push_children(
        self, const PendingNode* parent, const SplitInfo* info, int64_t first
    ) except -1 nogil
    cdef void write_rows(
        self, const PendingNode* node, uint32_t* rows, double* weights
    ) noexcept nogil
    cdef int pop(self, PendingNode* node) except -1 nogil
    cdef int add_fractional_rows(self, PendingNode* node) except -1 nogil
    cdef void select_rows(self, PendingNode* node, bint by_bins) noexcept nogil
    cdef Py_ssize_t find_shareable(self, Py_ssize_t least_rows) noexcept nogil
    cdef void remove(self, Py_ssize_t position) noexcept nogil
