from cython cimport final
from libc.stdint cimport int32_t, uint32_t

from fasttree.model._branch cimport Split, branch_of

# All that a row without missing values needs at a threshold. A leaf leads to itself.
cdef struct Step:
    double threshold  # infinity at a leaf and at a test of categories
    uint32_t feature  # the column to read
    uint32_t first_child  # the next node, or the one before it if the value is above the threshold

# A table for any test and value. The next node is `table[min(|x|, last)]`, plus 1 if x is above the
# threshold, or `table[-1]` if x is missing. A row that stops at the node finds the node itself.
cdef struct Lookup:
    double last  # the last index, which stands for all higher category codes
    const uint32_t* table  # NULL if it would be too large


@final
cdef class Router:
    cdef Step* steps  # by node
    cdef Lookup* lookups  # by node
    cdef Split* splits  # by node, for what the first two cannot decide
    cdef uint32_t* tables  # the memory of all the lookups' tables
    cdef const double[::1] weight  # by node: its training weight, by which rows are shared out
    cdef const int32_t[::1] listed  # the categories that `splits` point to
    cdef const int32_t[::1] used  # a view of `features`
    cdef Py_ssize_t n_nodes, depth
    cdef Py_ssize_t n_columns  # how many columns a table needs: the last tested one, plus 1
    cdef bint only_thresholds  # whether no node tests categories
    cdef readonly object features  # the columns that are tested, ascending
    cdef readonly bint is_fractional  # whether any node can send a row down all its branches

    cdef read_splits(self, nodes)
    cdef tabulate(self)


cdef inline uint32_t node_after(Router router, uint32_t node, double value) noexcept nogil:
    """The next node, or the same one if the row stops there."""
    cdef int32_t branch = branch_of(&router.splits[node], value)
    return node if branch < 0 else router.steps[node].first_child + branch


cdef void* allocate(size_t count, size_t size) except NULL
