# Lists of weighted rows, dealt to the branches of one split after another, depth first.

from libc.stdint cimport int32_t, uint32_t

from fasttree.model._cells cimport Cells
from fasttree.model._branch cimport Split

cdef struct Entry:
    double weight
    uint32_t row
    int32_t label

cdef struct RowRange:
    Py_ssize_t start
    Py_ssize_t size

# The rows of one branch.
cdef struct ChildRange:
    RowRange known
    double share  # of each spread row; set only if there are any
    int32_t code  # the category, if the split has no child for it

# The hands of a split's children come first, then one for each empty branch that got rows.
cdef struct Partition:
    Py_ssize_t first_range
    Py_ssize_t n_ranges
    RowRange fractional
    bint saw_missing


cdef class Partitioner:
    cdef Cells cells
    # Two stacks. The caller frees what it no longer needs by lowering their counts.
    cdef Entry* entries
    cdef ChildRange* ranges
    cdef Py_ssize_t n_entries, n_ranges, entry_capacity, range_capacity
    cdef Entry* spare
    cdef int32_t[::1] branches, range_of_code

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
