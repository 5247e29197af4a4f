cimport cython

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter


@cython.final
cdef class LeafBudget:
    cdef Splitter splitter
    cdef Py_ssize_t most_splits  # 0 if there is no limit
    cdef Py_ssize_t n  # how many path gains the heap holds
    cdef Buffer heap  # the highest path gains so far; the least of them is first
    cdef double least_gain  # a split whose path gain is lower will not be in the tree

    cdef int count(self, const SplitInfo* info) except -1 nogil
    cdef bint leaves_room_to_presort(self, double weight) noexcept nogil
    cdef bint rules_out(self, const NodeContext* context) noexcept nogil
