cimport cython
from libc.stdint cimport int64_t, uint32_t

from fasttree.grow.binning._data cimport CompactRows, RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.histogram._histogram cimport Basis
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter

# A node that is waiting to be grown. Its rows are spans of the shared store.
cdef struct PendingNode:
    NodeContext context
    Py_ssize_t start, n  # its own rows
    Py_ssize_t fractional_start, n_fractional  # rows that it shares with its siblings
    double share
    int64_t parent  # its record
    Py_ssize_t home  # the last sibling may write its rows over its parent's, here; else -1
    Py_ssize_t top  # of the store; what lies above is free once this node's turn comes
    bint weighted
    CompactRows compact  # that its rows are numbered in
    Py_ssize_t histogram  # its place on the stack of histograms
    bint counted  # the histogram is filled in, on this basis
    Basis basis


@cython.final
cdef class NodeStack:
    cdef TrainingData data
    cdef Splitter splitter
    cdef PendingNode* nodes
    cdef Py_ssize_t n, top
    cdef Py_ssize_t histogram  # the lowest place that no waiting node needs
    cdef CompactRows compact  # of the node whose turn it is
    cdef Buffer node_memory, rows, weights, scratch, shares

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
