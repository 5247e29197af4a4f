"""Rules out whole features of a node with integer arithmetic, at about a cycle a row.

This is the test of splitting/_screen.pxd in its simplest case. With no weights and no missing
values, the i-th threshold of every feature has the same side weights, so one table of limits serves
them all. Only the few features that pass are swept.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport uint32_t, uint64_t

from fasttree._hints cimport prefetch, rarely, vectorised
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._screen cimport screen_for
from fasttree.grow.splitting._splitter cimport Scan, gain_needed
from fasttree.grow.splitting._statistics cimport MANY_CLASSES, TARGET_SUM
from fasttree.grow.splitting._sweep cimport threshold_fits
from fasttree.model._criteria cimport classifies

cdef extern from "<math.h>":
    float sqrtf(float x) noexcept nogil

cdef enum:
    CACHED_ITEMS = 1 << 17
    AHEAD = 48  # items
    STEPS = 1 << 30  # the integer that stands for the largest deviation of a target
    COARSER = 16  # Limits are computed in units of 2^16 steps, so that they fit in 32 bits.


@cython.final
cdef class FeatureScreen:
    def __cinit__(self, Splitter splitter):
        self.splitter, self.memory = splitter, Buffer()

    cdef int open(self, RowSet items, Py_ssize_t n_items) except -1 nogil:
        """Prepares for the node whose total the splitter has."""
        cdef Py_ssize_t n = items.n
        self.usable = (
            items.weights == NULL
            and self.splitter.rules.n_features > 2 and not self.splitter.rules.per_feature
            and self.splitter.rules.criterion.screen_variance != NULL
            and self.splitter.node.kind != MANY_CLASSES
        )
        if not self.usable:
            return 0
        self.needed, self.is_large = 0, n_items > CACHED_ITEMS
        self.limits = <int64_t*>reserve(self.memory, 12 * n + 4 * n_items)
        self.widths = <float*>(self.limits + n)
        self.steps = <int32_t*>(self.widths + n)
        return 0

    cdef void set_steps(self, const SortedRun* run) noexcept nogil:
        cdef Py_ssize_t i, n = run.n
        cdef double mean = self.splitter.node.total[TARGET_SUM] / n, largest = 1
        if not classifies(self.splitter.rules.criterion):
            largest = 1e-290
            for i in range(n):
                largest = max(largest, fabs(run.weighted_targets[run.order[i]] - mean))
        self.unit = STEPS / largest
        for i in range(n):
            self.steps[run.order[i]] = <int32_t>(
                (run.weighted_targets[run.order[i]] - mean) * self.unit
            )
        fill_widths(self.widths, n)

    cdef bint rules_out(self, int32_t feature, const SortedRun* run) noexcept nogil:
        """True if no threshold of this feature can win. The run holds all the node's rows."""
        cdef double bar, needed = gain_needed(self.splitter, feature)
        cdef Scan scan
        if not self.usable or needed <= 0:
            return False
        if self.needed == 0:  # This is the node's first feature to be screened.
            self.set_steps(run)
        if not self.needed <= needed <= 1.01 * self.needed:
            self.needed, scan.feature, scan.total = needed, feature, self.splitter.node.total
            bar = screen_for(self.splitter, &scan).bar
            fill_limits(self.limits, self.widths, run.n, sqrt(bar) * self.unit)
        return stays_within(run, self.steps, self.limits, self.is_large)


cdef vectorised fill_widths(float* widths, int n) noexcept nogil:
    cdef int i
    for i in range(n):
        widths[i] = sqrtf(<float>(i + 1) * <float>(n - 1 - i))


cdef vectorised fill_limits(
    int64_t* limits, const float* widths, int n, double factor
) noexcept nogil:
    """Each limit errs low by more than the rounding of the floats and of the n steps."""
    cdef float low = min(factor * (1 - 1e-6) / (1 << COARSER), STEPS), most = STEPS
    cdef int i, slack = (n >> COARSER) + 1
    for i in range(n):
        limits[i] = <int64_t>max(<int32_t>min(low * widths[i], most) - slack, 0) << COARSER


cdef inline bint stays_within(
    const SortedRun* run, const int32_t* steps, const int64_t* limits, bint is_large
) noexcept nogil:
    """Whether the running sum of steps is within its limit wherever a threshold fits."""
    cdef const uint32_t* order = run.order
    cdef int64_t deviation = 0
    cdef Py_ssize_t i
    for i in range(run.n - 1):
        if is_large:
            prefetch(steps + order[min(i + AHEAD, run.n - 1)])
        deviation += steps[order[i]]
        if rarely(<uint64_t>(deviation + limits[i]) >= <uint64_t>(2 * limits[i])):
            if threshold_fits(run, i):
                return False
    return True
