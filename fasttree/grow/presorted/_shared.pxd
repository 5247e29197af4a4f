cimport cython
from libc.stdint cimport int64_t, uint32_t

from fasttree.grow.common._memory cimport Buffer

# The rows that one split sends down all its branches.
cdef struct SharedGroup:
    int64_t parent, depth  # the `node_id` of the node that was split, and its children's depth
    Py_ssize_t n  # how many rows
    Py_ssize_t end  # where their data ends in `SharedRows.memory`


@cython.final
cdef class SharedRows:
    cdef Py_ssize_t n  # the rows of the current group
    cdef Py_ssize_t n_groups  # the height of the stack of groups
    cdef bint known  # whether the current group is stored; if not, the caller is to `store` it
    cdef double* values  # by feature and row: its cells
    cdef uint32_t* orders  # by feature: its rows in ascending order
    cdef Buffer memory, groups  # the data of all groups, and the stack of `SharedGroup`

    cdef int open(self, SharedGroup group, Py_ssize_t n_features) except -1 nogil
    cdef void store(
        self, int feature, const double* values, const uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil
    cdef void merge(
        self, int feature, double* values, uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil
