"""Bounds the gain of each column of a node with two classes and no weights, in one vector pass.

The bound is the screen's, at the cut where it peaks. For Gini that is the cut's very gain, so the
highest peak tells the search, before it starts, roughly what it will find.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, uint32_t

from fasttree._hints cimport vectorised
from fasttree.grow.lists._avx512 cimport can_find_peak, find_peak
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._screen cimport bar_for
from fasttree.grow.search._search cimport gain_needed
from fasttree.grow.search._sums cimport AMOUNT
from fasttree.model._impurity cimport GINI

cdef extern from "<math.h>":
    float sqrtf(float x) noexcept nogil

cdef enum:
    LEAST_ROWS = 8  # With fewer, some early column mostly splits the node perfectly.


@cython.final
cdef class Peaks:
    def __cinit__(self, Search search, Lists lists):
        self.search, self.lists, self.memory = search, lists, Buffer()
        self.gains = <double*>search.allocate(search.n_features * sizeof(double))

    cdef int find(self, const Listed* node, const List* columns, int n_columns) except -1 nogil:
        """For the node whose total the search has. Says whether they are now `known`."""
        self.known = (
            self.search.n_classes == 2 and not node.weighted and not self.search.each_column
            and node.n >= LEAST_ROWS and self.lists.n_items < INT32_MAX - 16 and can_find_peak()
        )
        if not self.known:
            return False
        cdef float* scales = <float*>reserve(self.memory, node.n * sizeof(float))
        cdef double peak, mean = self.search.total[AMOUNT] / node.n
        cdef double gain_per_bar = 1 / bar_for(self.search.criterion, 1, node.n, mean)
        cdef Py_ssize_t i
        fill_scales(scales, node.n)
        for i in range(n_columns):
            peak = find_peak(
                self.lists.store + columns[i].start, node.n - 1,
                self.lists.label_bits, self.lists.n_items, mean, scales,
            )
            peak = peak * (1 + 1e-6) + 4e-6 * scales[0]  # more than the floats can have lost
            self.gains[columns[i].feature] = peak * peak * gain_per_bar
        return True

    cdef double likely_gain(self, const List* columns, int n_columns, Py_ssize_t n) noexcept nogil:
        """A little less than the best cut will gain, unless ties or rules forbid it; or 0."""
        cdef List best = columns[0]
        cdef Py_ssize_t i
        for i in range(1, n_columns):
            if self.gains[columns[i].feature] > self.gains[best.feature]:
                best = columns[i]
        cdef const double* values = self.lists.values_of(best.feature)
        cdef const uint32_t* order = self.lists.store + best.start
        cdef bint is_plain = (
            values[order[n // 2 - 1]] < values[order[n // 2]] and not isnan(values[order[n - 1]])
        )
        if is_plain and self.search.criterion == GINI and self.search.min_rows_leaf <= 1:
            return 0.999 * self.gains[best.feature]
        return 0

    cdef bint rule_out(self, int32_t feature) noexcept nogil:
        return self.known and self.gains[feature] < gain_needed(self.search, feature)


cdef vectorised fill_scales(float* scales, int n) noexcept nogil:
    cdef int i
    for i in range(n - 1):
        scales[i] = 1 / sqrtf(<float>(i + 1) * <float>(n - 1 - i))
