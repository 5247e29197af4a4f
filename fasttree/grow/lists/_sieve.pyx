"""Rules out whole columns of a node, in integers, at about a cycle a row.

It applies the sweeps' own quick tests where they are simplest: with no weights and no missing
values, the i-th cut of every column has the same side weights, so one table of limits serves
them all. The few columns that get through are swept properly.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport uint32_t, uint64_t

from fasttree._hints cimport prefetch, rarely, vectorised
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._screen cimport screen_for
from fasttree.grow.search._search cimport Scan, gain_needed
from fasttree.grow.search._sums cimport AMOUNT, CLASSES, PAIR_WIDTH, classifies
from fasttree.grow.search._sweep cimport can_cut
from fasttree.model._impurity cimport ABSOLUTE_ERROR, GINI

cdef extern from "<math.h>":
    float sqrtf(float x) noexcept nogil

cdef enum:
    MAX_CLASS_ROWS = 1 << 17  # n^3 is exact in a double
    CACHED_ITEMS = 1 << 17
    AHEAD = 48  # items
    STEPS = 1 << 30  # in the largest amount
    COARSER = 16  # bits that the limits leave out, to be worked out in 32


@cython.final
cdef class Sieve:
    def __cinit__(self, Search search):
        self.search, self.memory = search, Buffer()
        self.counts = <int64_t*>search.allocate(2 * search.summary_width * sizeof(int64_t))
        self.pulls = self.counts + search.summary_width

    cdef int open(self, RowSet items, Py_ssize_t n_items) except -1 nogil:
        """Turns to the node whose total the search has."""
        cdef Py_ssize_t i, n = items.n, width = self.search.width
        self.usable = (
            items.weights == NULL
            and self.search.n_features > 2 and not self.search.each_column
            and self.search.criterion != ABSOLUTE_ERROR
            and (width == PAIR_WIDTH or (self.search.criterion == GINI and n <= MAX_CLASS_ROWS))
        )
        if not self.usable:
            return 0
        self.needed, self.is_large = 0, n_items > CACHED_ITEMS
        self.limits = <int64_t*>reserve(self.memory, 12 * n + 4 * n_items)
        self.widths = <float*>(self.limits + n)
        self.steps = <int32_t*>(self.widths + n)
        if width > PAIR_WIDTH:
            for i in range(width - CLASSES):
                self.pulls[i] = 2 * <int64_t>self.search.total[CLASSES + i]
        return 0

    cdef void set_steps(self, const Run* run) noexcept nogil:
        cdef Py_ssize_t i, n = run.n
        cdef double mean = self.search.total[AMOUNT] / n, largest = 1
        if not classifies(self.search.criterion):
            largest = 1e-290
            for i in range(n):
                largest = max(largest, fabs(run.amounts[run.order[i]] - mean))
        self.unit = STEPS / largest
        for i in range(n):
            self.steps[run.order[i]] = <int32_t>((run.amounts[run.order[i]] - mean) * self.unit)
        fill_widths(self.widths, n)

    cdef bint rules_out(self, int32_t feature, const Run* run) noexcept nogil:
        """True if no cut can win. The run holds all the node's rows."""
        cdef double needed = gain_needed(self.search, feature)
        if not self.usable or needed <= 0:
            return False
        if self.needed == 0 and self.search.width == PAIR_WIDTH:  # The first column to get here.
            self.set_steps(run)
        if not self.needed <= needed <= 1.01 * self.needed:
            self.set_limits(feature, run.n)
        if self.search.width == PAIR_WIDTH:
            if self.is_large:
                return stays_within(run, self.steps, self.limits, AHEAD)
            return stays_within(run, self.steps, self.limits, 0)
        return classes_stay_within(
            run, self.counts, self.pulls, self.search.width - CLASSES, self.limits
        )

    cdef void set_limits(self, int32_t feature, Py_ssize_t n) noexcept nogil:
        cdef double squares = 0
        cdef Py_ssize_t k
        cdef Scan scan
        self.needed = gain_needed(self.search, feature)
        if self.search.width == PAIR_WIDTH:
            scan.feature, scan.total = feature, self.search.total
            fill_limits(
                self.limits, self.widths, n, sqrt(screen_for(self.search, &scan).bar) * self.unit
            )
        else:
            for k in range(CLASSES, self.search.width):
                squares += self.search.total[k] * self.search.total[k]
            fill_class_limits(self.limits, n, self.needed, squares)


cdef vectorised fill_widths(float* widths, int n) noexcept nogil:
    cdef int i
    for i in range(n):
        widths[i] = sqrtf(<float>(i + 1) * <float>(n - 1 - i))


cdef vectorised fill_limits(
    int64_t* limits, const float* widths, int n, double factor
) noexcept nogil:
    """Each errs low by more than the rounding of the floats and of the n steps."""
    cdef float low = min(factor * (1 - 1e-6) / (1 << COARSER), STEPS), most = STEPS
    cdef int i, slack = (n >> COARSER) + 1
    for i in range(n):
        limits[i] = <int64_t>max(<int32_t>min(low * widths[i], most) - slack, 0) << COARSER


cdef inline bint stays_within(
    const Run* run, const int32_t* steps, const int64_t* limits, Py_ssize_t ahead
) noexcept nogil:
    cdef const uint32_t* order = run.order
    cdef int64_t deviation = 0
    cdef Py_ssize_t i
    for i in range(run.n - 1):
        if ahead > 0:
            prefetch(steps + order[min(i + ahead, run.n - 1)])
        deviation += steps[order[i]]
        if rarely(<uint64_t>(deviation + limits[i]) >= <uint64_t>(2 * limits[i])):
            if can_cut(run, i):
                return False
    return True


cdef vectorised fill_class_limits(
    int64_t* limits, int n, double needed, double squares
) noexcept nogil:
    """With i rows of class counts c on the right, and T in all, the Gini gain is
    (n sum c^2 - 2 i sum c T + i^2 sum T^2 / n) / (i (n - i)).
    """
    cdef double rows, share = squares / n
    cdef int i
    for i in range(n):
        rows = i
        limits[i] = <int64_t>(needed * rows * (n - rows) - rows * rows * share * (1 + 1e-15) - 1)


cdef inline bint classes_stay_within(
    const Run* run, int64_t* counts, const int64_t* pulls, Py_ssize_t n_classes,
    const int64_t* limits,
) noexcept nogil:
    """From the top down, so as to stop short of a long run of the lowest value, often zero."""
    cdef const uint32_t* order = run.order
    cdef const int32_t* labels = run.labels
    cdef int64_t squares = 0, pull = 0, count, n = run.n
    cdef Py_ssize_t i, k, lowest = 0, step = n >> 1
    while step >= 8:
        lowest += step if run.values[order[lowest + step]] == run.values[order[0]] else 0
        step >>= 1
    for k in range(n_classes):
        counts[k] = 0
    for i in range(1, n - lowest):
        k = labels[order[n - i]]
        count = counts[k]
        counts[k] = count + 1
        squares, pull = squares + 2 * count + 1, pull + pulls[k]
        if rarely(n * squares - i * pull >= limits[i]) and can_cut(run, n - i - 1):
            return False
    return True
