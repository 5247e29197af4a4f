from libc.stdint cimport int32_t

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport SplitInfo
from fasttree.model._branch cimport FRACTIONAL


cdef Py_ssize_t* partition_rows(
    TrainingData data, const SplitInfo* info, RowSet sample, Buffer scratch
) except NULL nogil
cdef void branch_shares(const SplitInfo* info, double* shares) noexcept nogil


cdef inline bint is_fractional(const SplitInfo* info) noexcept nogil:
    """Whether some of the node's rows go down every branch."""
    return info.saw_missing and info.split.missing_branch == FRACTIONAL


cdef inline double least_weight() noexcept nogil:
    return 1e-300


cdef inline double fractional_weight(double weight, double share) noexcept nogil:
    """A branch's part of a row's weight. It never reaches zero, however often a row is divided."""
    return max(weight * share, least_weight())


cdef inline int32_t group_of(const SplitInfo* info, int32_t branch) noexcept nogil:
    """The branch, except that fractional rows form one more group after all the branches."""
    return info.split.n_children if branch < 0 else branch
