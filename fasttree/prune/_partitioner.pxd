# Partitions weighted rows among the branches of one split after another, depth first.

from libc.stdint cimport int32_t, uint32_t

from fasttree.model._cells cimport Cells
from fasttree.model._branch cimport Split

# One row, or a fraction of one.
cdef struct Entry:
    double weight
    uint32_t row  # in the table
    int32_t label  # its class

# Consecutive entries.
cdef struct RowRange:
    Py_ssize_t start
    Py_ssize_t size

# The rows of one branch.
cdef struct ChildRange:
    RowRange known  # those that take this branch alone
    double share  # its part of each fractional row; set only if there are any
    int32_t code  # the category, if the split has no child for it; else -1

# How one split divided a node's rows.
cdef struct Partition:
    Py_ssize_t first_range  # in `Partitioner.ranges`
    Py_ssize_t n_ranges  # one for each child, then one for each empty branch that got rows
    RowRange fractional  # the rows that go down every branch
    bint saw_missing  # whether any row lacked the tested value


cdef class Partitioner:
    cdef Cells cells
    # Two stacks. The caller frees what it no longer needs by lowering their counts.
    cdef Entry* entries
    cdef ChildRange* ranges
    cdef Py_ssize_t n_entries, n_ranges, entry_capacity, range_capacity
    cdef Entry* spare  # room for one node's entries while they are reordered
    cdef int32_t[::1] branches  # by position: each row's branch of a multiway split
    cdef int32_t[::1] range_of_code  # by category without a child: its range, or 0

    cdef int partition(
        self, const Split* split, RowRange rows, Partition* partition
    ) except -1 nogil
    cdef int partition_binary(
        self, Split split, RowRange rows, Partition* partition
    ) except -1 nogil
    cdef int partition_multiway(
        self, Split split, RowRange rows, Partition* partition
    ) except -1 nogil
    cdef Py_ssize_t read(
        self, int32_t feature, RowRange rows, Py_ssize_t at, double* values
    ) noexcept nogil
    cdef int push_range(self, RowRange known, int32_t code) except -1 nogil
    cdef int push_rows(self, RowRange rows, double share) except -1 nogil
    cdef double weight(self, RowRange rows) noexcept nogil
    cdef void add_classes(self, RowRange rows, double share, double* class_weights) noexcept nogil
    cdef void narrow(
        self, const Split* split, RowRange rows, double* below, double* above
    ) noexcept nogil
