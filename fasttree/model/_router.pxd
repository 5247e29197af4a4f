from cython cimport final
from libc.stdint cimport int32_t, uint32_t

from fasttree.model._branch cimport Split, branch_of

# All that a row without missing values needs at a threshold. A leaf leads to itself.
cdef struct Step:
    double threshold  # infinity at a leaf and at a test of categories
    uint32_t feature
    uint32_t first_child

# The rest. The next node is `table[min(|x|, last)]`, plus 1 if x is above the threshold, or
# `table[-1]` if x is missing. A row that stops at the node finds the node itself there.
cdef struct Lookup:
    double last
    const uint32_t* table  # NULL if it would be too large


@final
cdef class Router:
    cdef Step* steps
    cdef Lookup* lookups
    cdef Split* splits
    cdef uint32_t* tables
    cdef const double[::1] weight
    cdef const int32_t[::1] listed, used
    cdef Py_ssize_t n_nodes, n_columns, depth
    cdef bint only_thresholds
    cdef readonly object features  # the columns that are tested, ascending
    cdef readonly bint is_fractional  # whether any node can spread a row

    cdef read_splits(self, nodes)
    cdef tabulate(self)


cdef inline uint32_t node_after(Router router, uint32_t node, double value) noexcept nogil:
    """The next node, or the same one if the row stops there."""
    cdef int32_t branch = branch_of(&router.splits[node], value)
    return node if branch < 0 else router.steps[node].first_child + branch


cdef void* allocate(size_t count, size_t size) except NULL
