cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo

# One split, with the fields that `Nodes` documents.
cdef struct SplitRecord:
    double threshold, below, above, gain
    int64_t first_child  # the children are consecutive nodes of the same subtree
    int64_t first_listed  # where its listed categories start; the other seen ones follow them
    int32_t feature, n_children, missing_branch, other_branch, n_listed, n_seen_other
    uint8_t test, saw_missing


@cython.final
cdef class Subtree:
    cdef readonly object key  # the name by which other subtrees refer to it
    # For each task grown here: the key and node that it continues, and its root in this subtree.
    cdef readonly list links
    cdef Py_ssize_t summary_width  # the doubles in a node's summary
    cdef Py_ssize_t width  # the doubles stored for a node: its summary, and any monotonic bounds
    cdef Py_ssize_t n_nodes, n_splits, n_listed  # the entries in use in the buffers
    cdef Buffer split_of  # by node: the number of its `SplitRecord`, or a negative mark
    cdef Buffer summaries, splits, listed  # `width` doubles a node; the records; the categories

    cdef int64_t add_nodes(self, Py_ssize_t n) except -1 nogil
    cdef void set_summary(self, const NodeContext* context, const double* summary) noexcept nogil
    cdef int64_t set_split(self, int64_t node, const SplitInfo* info) except -1 nogil
