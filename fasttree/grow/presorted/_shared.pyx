"""Reads and sorts only once the fractional rows that a multiway split gives to all its branches.

With a hundred branches and a tenth of the values missing, those rows are nine tenths of the work.
In each branch they are the last items, after its own.
"""

cimport cython
from libc.string cimport memcpy

from fasttree.grow.common._memory cimport reserve


@cython.final
cdef class SharedRows:
    def __cinit__(self):
        self.memory, self.groups = Buffer(), Buffer()

    cdef int open(self, SharedGroup group, Py_ssize_t n_features) except -1 nogil:
        """Makes this the current group. Groups of shallower splits are kept, because their later
        branches are still to come.
        """
        cdef SharedGroup* stack = <SharedGroup*>reserve(
            self.groups, (self.n_groups + 1) * sizeof(SharedGroup)
        )
        cdef Py_ssize_t top = self.n_groups
        while top > 0 and stack[top - 1].depth >= group.depth:
            top -= 1
        cdef Py_ssize_t start = stack[top - 1].end if top > 0 else 0
        self.known = top < self.n_groups and stack[top].parent == group.parent
        group.end = start + 2 * (group.n + 1) * n_features
        stack[top], self.n_groups, self.n = group, top + 1, group.n
        self.values = <double*>reserve(self.memory, group.end * sizeof(double)) + start
        self.orders = <uint32_t*>(self.values + group.n * n_features)
        return 0

    cdef void store(
        self, int feature, const double* values, const uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil:
        """Keeps the shared rows' cells and order of one feature, from the first branch that sorted
        it.
        """
        cdef uint32_t* shared = self.orders + feature * (self.n + 1)
        cdef Py_ssize_t i
        memcpy(self.values + feature * self.n, values + n_own, self.n * sizeof(double))
        for i in range(n_own + self.n):
            shared[0] = order[i] - n_own
            shared += order[i] >= n_own

    cdef void merge(
        self, int feature, double* values, uint32_t* order, Py_ssize_t n_own
    ) noexcept nogil:
        """Merges the shared rows into a branch's own sorted items, just as sorting them all would.
        """
        cdef const uint32_t* shared = self.orders + feature * (self.n + 1)
        cdef const double* theirs = self.values + feature * self.n
        cdef Py_ssize_t own, left = self.n
        cdef double value
        cdef uint32_t item
        memcpy(values + n_own, theirs, self.n * sizeof(double))
        for own in range(n_own - 1, -1, -1):
            item = order[own]
            value = values[item]
            while left > 0 and not comes_before(theirs[shared[left - 1]], value):
                order[own + left] = n_own + shared[left - 1]
                left -= 1
            order[own + left] = item
        for own in range(left):
            order[own] = n_own + shared[own]


cdef inline bint comes_before(double value, double other) noexcept nogil:
    return not value >= other and value == value
