from libc.stdint cimport int32_t

from fasttree.grow.blocks._block cimport Block, RowSet
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Cut
from fasttree.model._branch cimport SPREAD


cdef Py_ssize_t* divide_rows(
    Block block, const Cut* cut, RowSet items, Buffer scratch
) except NULL nogil
cdef void branch_shares(const Cut* cut, double* shares) noexcept nogil


cdef inline bint spreads(const Cut* cut) noexcept nogil:
    """Whether some of the node's rows go down every branch."""
    return cut.saw_missing and cut.split.missing_branch == SPREAD


cdef inline double spread_weight(double weight, double share) noexcept nogil:
    """Never zero, however many times a row is spread."""
    return max(weight * share, 1e-300)


cdef inline int32_t group_of(const Cut* cut, int32_t branch) noexcept nogil:
    """Rows that are spread form one more group, after the branches."""
    return cut.split.n_children if branch < 0 else branch
