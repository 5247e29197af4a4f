"""Exact path-dependent TreeSHAP, in one walk of the tree for each row.

On the path to a leaf, let z_j be the share of the training weight that the tests on column j let
through, and o_j the share of the row that they let through (0 or 1, unless it is fractional).
Shapley's weights are Beta integrals, so a leaf with answer v gives column i

    v (o_i - z_i) * integral from 0 to 1 of  prod over j != i of (z_j + (o_j - z_j) t)  dt.

The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly. So the walk
carries the product over all columns at each quadrature point down the tree, and sums v times that
product back up. Each edge then credits its column for all the leaves below it, and takes back
what the last edge above it on the same column credited for them.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from fasttree.model._cells cimport Cells, column_cell
from fasttree.model._branch cimport EMPTY, LEAF, FRACTIONAL, Split, branch_of

import numpy as np


# An edge of the current path, and the node that it leads to.
cdef struct Level:
    double row_share  # o
    double weight_share  # z
    int32_t feature
    int32_t earlier  # the last level above on the same column, or 0
    int32_t node
    int32_t taken  # the row's branch out of the node
    int32_t next_branch
    int32_t n_branches  # with one for the empty branch, if the row takes it
    double* product
    double* inverse  # 1 / (z + (o - z) t)
    double* sums  # for each output, of answer times product over the leaves below


@cython.final
cdef class Walk:
    """The tree, and room for one path through it. Each thread needs its own."""

    cdef Level* levels
    cdef const uint8_t[::1] test
    cdef const int32_t[::1] feature, first_child, n_children, missing_branch, other_branch
    cdef const int32_t[::1] listed, n_listed
    cdef const int64_t[::1] first_listed
    cdef const double[::1] threshold, shares, points
    cdef const double[:, ::1] answers
    cdef int32_t[::1] last_level
    cdef double[:, ::1] room
    cdef double[::1] values, credit

    def __cinit__(self, nodes, shares, answers, points, weights, Py_ssize_t n_columns):
        self.test, self.feature, self.threshold = nodes.test, nodes.feature, nodes.threshold
        self.first_child, self.n_children = nodes.first_child, nodes.n_children
        self.missing_branch, self.other_branch = nodes.missing_branch, nodes.other_branch
        self.listed, self.n_listed = nodes.listed, nodes.n_listed
        self.first_listed = nodes.first_listed
        self.shares, self.answers, self.points = shares, answers, points
        self.last_level = np.zeros(n_columns, np.int32)
        self.values = np.empty(n_columns)

        cdef Py_ssize_t level, n_points = len(points), n_levels = nodes.depth.max() + 1
        self.credit = np.empty(n_points)
        room = np.ones((n_levels, (2 + answers.shape[1]) * n_points))
        room[0, :n_points] = weights
        self.room = room
        self.levels = <Level*>PyMem_Calloc(n_levels, sizeof(Level))
        if self.levels == NULL:
            raise MemoryError()
        for level in range(n_levels):
            self.levels[level].product = &self.room[level, 0]
            self.levels[level].inverse = &self.room[level, n_points]
            self.levels[level].sums = &self.room[level, 2 * n_points]
        self.levels[0].row_share = self.levels[0].weight_share = 1

    def __dealloc__(self):
        PyMem_Free(self.levels)

    def add_values(self, Cells cells not None, uint32_t start, uint32_t stop, double[:, :, :] out):
        """Adds the values of those rows to `out`, which is indexed by row, column and output."""
        cdef uint32_t row
        cdef Py_ssize_t j
        with nogil:
            for row in range(start, stop):
                for j in range(self.values.shape[0]):
                    self.values[j] = column_cell(&cells.views[j], row)
                self.walk(out, row)

    cdef void walk(self, double[:, :, :] out, Py_ssize_t row) noexcept nogil:
        cdef Level* level = self.levels
        cdef int32_t branch, child
        cdef double followed
        self.arrive(level, 0, self.test[0] == LEAF)
        while True:
            branch = level.next_branch
            if branch == level.n_branches:
                if level == self.levels:
                    return
                self.leave(level, out, row)
                level -= 1
                continue
            level.next_branch += 1
            if branch == self.n_children[level.node]:
                if self.descend(level, 1, 0):
                    self.arrive(level + 1, level.node, True)
                    level += 1
                continue
            child = self.first_child[level.node] + branch
            followed = self.shares[child] if level.taken == FRACTIONAL else level.taken == branch
            if self.descend(level, followed, self.shares[child]):
                level += 1
                self.arrive(level, child, self.test[child] == LEAF)

    cdef inline bint descend(self, Level* above, double followed, double share) noexcept nogil:
        """Fills in the next level's edge, unless nothing can pass along it."""
        cdef Level* level = above + 1
        cdef int32_t feature = self.feature[above.node]
        cdef const Level* earlier = self.levels + self.last_level[feature]
        cdef double o = earlier.row_share * followed, z = earlier.weight_share * share, factor
        cdef const double* points = &self.points[0]
        cdef Py_ssize_t q
        if o + z < 1e-280:
            return False
        level.row_share, level.weight_share = o, z
        level.feature, level.earlier = feature, self.last_level[feature]
        self.last_level[feature] = level - self.levels
        for q in range(self.points.shape[0]):
            factor = z + (o - z) * points[q]
            level.product[q] = above.product[q] * earlier.inverse[q] * factor
            level.inverse[q] = 1 / factor
        return True

    cdef inline void arrive(self, Level* level, int32_t node, bint answers) noexcept nogil:
        cdef Py_ssize_t k, q, n_points = self.points.shape[0]
        cdef double answer
        cdef Split split
        level.node, level.next_branch, level.n_branches = node, 0, 0
        for k in range(self.answers.shape[1]):
            answer = self.answers[node, k] if answers else 0
            for q in range(n_points):
                level.sums[k * n_points + q] = answer * level.product[q]
        if not answers:
            split.test, split.feature = self.test[node], self.feature[node]
            split.threshold, split.n_listed = self.threshold[node], self.n_listed[node]
            split.listed = &self.listed[self.first_listed[node]] if split.n_listed else NULL
            split.missing_branch = self.missing_branch[node]
            split.other_branch = self.other_branch[node]
            level.taken = branch_of(&split, self.values[split.feature])
            level.n_branches = self.n_children[node] + (level.taken == EMPTY)

    cdef inline void leave(self, Level* level, double[:, :, :] out, Py_ssize_t row) noexcept nogil:
        cdef const Level* earlier = self.levels + level.earlier
        cdef double gap = level.row_share - level.weight_share
        cdef double earlier_gap = earlier.row_share - earlier.weight_share
        cdef double* credit = &self.credit[0]
        cdef double* sums_above = (level - 1).sums
        cdef Py_ssize_t k, q, n_points = self.points.shape[0]
        cdef double total
        for q in range(n_points):
            credit[q] = gap * level.inverse[q] - earlier_gap * earlier.inverse[q]
        for k in range(self.answers.shape[1]):
            total = 0
            for q in range(n_points):
                total += level.sums[k * n_points + q] * credit[q]
            out[row, level.feature, k] += total
        for q in range(self.answers.shape[1] * n_points):
            sums_above[q] += level.sums[q]
        self.last_level[level.feature] = level.earlier
