"""Partitions a list of rows among the branches of a split, in place.

With rows abcdef, of which b and e go left, a and f go right, and c and d lack the value:

    abcdef  ->  be af dc        the two branches' ranges, then the fractional rows

A child uses its range where it lies. Only if there are fractional rows is it copied, together with
the child's share of them.
"""

from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.string cimport memcpy

from fasttree.model._cells cimport column_gather
from fasttree.model._branch cimport EMPTY, MULTIWAY, FRACTIONAL, branch_of

import numpy as np

cdef enum:
    BLOCK = 128


cdef class Partitioner:
    """Starts with the given rows as its first entries. For one thread."""

    def __cinit__(
        self,
        Cells cells not None,
        const uint32_t[::1] rows,
        const int32_t[::1] labels,
        const double[::1] weights,
    ):
        cdef Py_ssize_t i, spare_capacity = 0, n = rows.shape[0]
        self.cells, self.n_entries = cells, n
        reserve(<void**>&self.entries, &self.entry_capacity, n, sizeof(Entry))
        reserve(<void**>&self.spare, &spare_capacity, n, sizeof(Entry))
        self.branches = np.empty(n, np.int32)
        n_codes = max([len(column.categories) for column in cells.features])
        self.range_of_code = np.zeros(n_codes, np.int32)
        with nogil:
            for i in range(n):
                self.entries[i] = Entry(weights[i], rows[i], labels[rows[i]])

    def __dealloc__(self):
        PyMem_RawFree(self.entries)
        PyMem_RawFree(self.ranges)
        PyMem_RawFree(self.spare)

    cdef int partition(
        self, const Split* split, RowRange rows, Partition* partition
    ) except -1 nogil:
        partition.first_range = self.n_ranges
        if split.test == MULTIWAY:
            self.partition_multiway(split[0], rows, partition)
        else:
            self.partition_binary(split[0], rows, partition)
        partition.n_ranges = self.n_ranges - partition.first_range
        return 0

    cdef int partition_binary(
        self, Split split, RowRange rows, Partition* partition
    ) except -1 nogil:
        cdef double values[BLOCK]
        cdef Entry* entries = self.entries + rows.start
        cdef Entry* spare = self.spare
        cdef Entry entry
        cdef Py_ssize_t i, size, at = 0, n_left = 0, n_right = 0, fractional = rows.size
        cdef int32_t branch
        cdef bint saw_missing = False
        while at < rows.size:
            size = self.read(split.feature, rows, at, values)
            for i in range(size):
                entry, branch = entries[at + i], branch_of(&split, values[i])
                if values[i] != values[i]:
                    saw_missing = True
                    if branch == FRACTIONAL:
                        fractional -= 1
                        spare[fractional] = entry
                        continue
                # Writing to both sides costs less than a jump that cannot be predicted.
                entries[n_left] = entry
                spare[n_right] = entry
                n_left += branch == 0
                n_right += branch != 0
            at += size
        memcpy(entries + n_left, spare, n_right * sizeof(Entry))
        memcpy(entries + fractional, spare + fractional, (rows.size - fractional) * sizeof(Entry))
        partition.fractional, partition.saw_missing = (
            RowRange(rows.start + fractional, rows.size - fractional), saw_missing
        )
        self.push_range(RowRange(rows.start, n_left), -1)
        return self.push_range(RowRange(rows.start + n_left, n_right), -1)

    cdef int partition_multiway(
        self, Split split, RowRange rows, Partition* partition
    ) except -1 nogil:
        """A counting sort."""
        cdef double values[BLOCK]
        cdef Py_ssize_t _, i, size, at = 0, first = partition.first_range
        cdef int32_t branch, code
        cdef RowRange* span
        partition.fractional.size, partition.saw_missing = 0, False
        for _ in range(split.n_children):
            self.push_range(RowRange(0, 0), -1)
        while at < rows.size:
            size = self.read(split.feature, rows, at, values)
            for i in range(size):
                branch = branch_of(&split, values[i])
                partition.saw_missing |= values[i] != values[i]
                if branch == EMPTY:
                    code = <int32_t>values[i]
                    if self.range_of_code[code] == 0:
                        self.range_of_code[code] = self.n_ranges - first
                        self.push_range(RowRange(0, 0), code)
                    branch = self.range_of_code[code]
                self.branches[at + i] = branch
                span = (
                    &partition.fractional
                    if branch == FRACTIONAL else &self.ranges[first + branch].known
                )
                span.size += 1
            at += size
        at = rows.start
        for i in range(first, self.n_ranges):
            if self.ranges[i].code >= 0:
                self.range_of_code[self.ranges[i].code] = 0
            size = self.ranges[i].known.size
            self.ranges[i].known = RowRange(at, 0)
            at += size
        partition.fractional = RowRange(at, 0)
        memcpy(self.spare, self.entries + rows.start, rows.size * sizeof(Entry))
        for i in range(rows.size):
            branch = self.branches[i]
            span = (
                &partition.fractional
                if branch == FRACTIONAL else &self.ranges[first + branch].known
            )
            self.entries[span.start + span.size] = self.spare[i]
            span.size += 1
        return 0

    cdef Py_ssize_t read(
        self, int32_t feature, RowRange rows, Py_ssize_t at, double* values
    ) noexcept nogil:
        """The column's values for the block of rows from `at` on. Returns how many."""
        cdef uint32_t numbers[BLOCK]
        cdef Py_ssize_t i, size = min(rows.size - at, BLOCK)
        for i in range(size):
            numbers[i] = self.entries[rows.start + at + i].row
        column_gather(&self.cells.views[feature], numbers, size, values)
        return size

    cdef int push_range(self, RowRange known, int32_t code) except -1 nogil:
        reserve(<void**>&self.ranges, &self.range_capacity, self.n_ranges + 1, sizeof(ChildRange))
        self.ranges[self.n_ranges] = ChildRange(known, 0, code)
        self.n_ranges += 1
        return 0

    cdef int push_rows(self, RowRange rows, double share) except -1 nogil:
        """Copies a share of these rows to the top of the stack."""
        reserve(
            <void**>&self.entries, &self.entry_capacity, self.n_entries + rows.size, sizeof(Entry)
        )
        cdef Entry* copies = self.entries + self.n_entries
        cdef Py_ssize_t i
        for i in range(rows.size):
            copies[i] = self.entries[rows.start + i]
            copies[i].weight *= share
        self.n_entries += rows.size
        return 0

    cdef double weight(self, RowRange rows) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(rows.start, rows.start + rows.size):
            total += self.entries[i].weight
        return total

    cdef void add_classes(self, RowRange rows, double share, double* class_weights) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(rows.start, rows.start + rows.size):
            class_weights[self.entries[i].label] += share * self.entries[i].weight

    cdef void narrow(
        self, const Split* split, RowRange rows, double* below, double* above
    ) noexcept nogil:
        """Moves the two ends of a threshold's gap in to the nearest values of these rows."""
        cdef double values[BLOCK]
        cdef Py_ssize_t i, size, at = 0
        while at < rows.size:
            size = self.read(split.feature, rows, at, values)
            for i in range(size):
                if (values[i] > below[0]) & (values[i] < above[0]):
                    (below if values[i] <= split.threshold else above)[0] = values[i]
            at += size


cdef inline int reserve(
    void** items, Py_ssize_t* capacity, Py_ssize_t needed, Py_ssize_t item_size
) except -1 nogil:
    if needed <= capacity[0]:
        return 0
    needed = max(needed, 2 * capacity[0])
    cdef void* moved = PyMem_RawRealloc(items[0], needed * item_size)
    if moved == NULL:
        raise MemoryError()
    items[0], capacity[0] = moved, needed
    return 0
