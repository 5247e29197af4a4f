cimport cython
from libc.stdint cimport int64_t, uint32_t

from fasttree.grow.blocks._block cimport Block, Excerpt, RowSet
from fasttree.grow.bounding._histogram cimport Basis
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Cut, Place, Search

# A node that is waiting to be grown. Its rows are spans of the shared store.
cdef struct Waiting:
    Place place
    Py_ssize_t start, n  # its own rows
    Py_ssize_t spread_start, n_spread  # rows that it shares with its siblings
    double share
    int64_t parent  # its record
    Py_ssize_t home  # the last sibling may write its rows over its parent's, here; else -1
    Py_ssize_t top  # of the store; what lies above is free once this node's turn comes
    bint weighted
    Excerpt excerpt  # that its rows are numbered in
    Py_ssize_t histogram  # its place on the stack of histograms
    bint counted  # the histogram is filled in, on this basis
    Basis basis


@cython.final
cdef class Pending:
    cdef Block block
    cdef Search search
    cdef Waiting* nodes
    cdef Py_ssize_t n, top
    cdef Py_ssize_t histogram  # the lowest place that no waiting node needs
    cdef Excerpt excerpt  # of the node whose turn it is
    cdef Buffer node_memory, rows, weights, scratch, shares

    cdef int add_rows(self, Waiting* node, Place place, Py_ssize_t n, bint weighted) except -1 nogil
    cdef RowSet rows_of(self, const Waiting* node) noexcept nogil
    cdef int push(self, const Waiting* node) except -1 nogil
    cdef int push_children(
        self, const Waiting* parent, const Cut* cut, int64_t first
    ) except -1 nogil
    cdef void write_rows(self, const Waiting* node, uint32_t* rows, double* weights) noexcept nogil
    cdef int pop(self, Waiting* node) except -1 nogil
    cdef int add_spread_rows(self, Waiting* node) except -1 nogil
    cdef void turn_to(self, Waiting* node, bint by_buckets) noexcept nogil
    cdef Py_ssize_t find_spare(self, Py_ssize_t least_rows) noexcept nogil
    cdef void remove(self, Py_ssize_t position) noexcept nogil
