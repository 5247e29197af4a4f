"""Bounds the gain of each feature at a node with two classes and no weights, using AVX-512.

The bound is that of splitting/_screen.pxd at the feature's best position. For Gini it is the gain
itself, unless equal values or a rule forbid that threshold. So when the feature with the highest
bound is searched first, hardly any other needs a search.
"""

cimport cython

from fasttree._hints cimport vectorised
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.presorted._avx512 cimport largest_deviation
from fasttree.grow.presorted._index cimport CONSTANT
from fasttree.grow.splitting._splitter cimport gain_needed
from fasttree.grow.splitting._statistics cimport ROWS, TARGET_SUM

cdef extern from "<math.h>":
    float sqrtf(float x) noexcept nogil

cdef enum:
    LEAST_ROWS = 8  # With fewer, one of the first features mostly splits the node perfectly.


@cython.final
cdef class FeatureBounds:
    def __cinit__(self, Splitter splitter, PresortedIndex index):
        self.splitter, self.index, self.memory = splitter, index, Buffer()
        self.gains = <double*>splitter.arena.zeros(splitter.rules.n_features * sizeof(double))

    cdef Py_ssize_t compute(self, const SortedList* lists, Py_ssize_t n_lists) except -2 nogil:
        """Bounds these lists of the open node, to which the feature screen must apply. Returns the
        position of the list with the highest bound, or -1 if there are no bounds.
        """
        cdef Py_ssize_t i, highest = -1, n = <Py_ssize_t>self.splitter.node.total[ROWS]
        self.known = self.index.label_bits != NULL and n >= LEAST_ROWS
        if not self.known:
            return -1
        cdef double peak, most = 0, mean = self.splitter.node.total[TARGET_SUM] / n
        cdef double gain_per_square = n / self.splitter.rules.criterion.screen_variance(mean)
        cdef float* scales = <float*>reserve(self.memory, n * sizeof(float))
        fill_scales(scales, n)
        for i in range(n_lists):
            if lists[i].feature == CONSTANT:
                continue
            peak = largest_deviation(
                self.index.store + lists[i].start, n - 1,
                self.index.label_bits, self.index.n_items, mean, scales,
            )
            peak = peak * (1 + 1e-6) + 4e-6 * scales[0]  # This covers the rounding of the floats.
            self.gains[lists[i].feature] = peak * peak * gain_per_square
            highest, most = i if peak > most else highest, max(peak, most)
        return highest

    cdef bint rules_out(self, int32_t feature) noexcept nogil:
        return self.known and self.gains[feature] < gain_needed(self.splitter, feature)


cdef vectorised fill_scales(float* scales, int n) noexcept nogil:
    cdef int i
    for i in range(n - 1):
        scales[i] = 1 / sqrtf(<float>(i + 1) * <float>(n - 1 - i))
