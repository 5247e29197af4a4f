# A quick test, without division or logarithm, that rejects most thresholds unscored. It serves two
# classes and regression.
#
# Let d be the left side's target sum, less what the mean would give it. The split then removes a
# squared error of d^2 W / (W_left W_right), and it gains at most that divided by the criterion's
# `screen_variance`. If that is less than the best gain so far, the split cannot win.

from fasttree._hints cimport rarely
from fasttree.grow.splitting._splitter cimport Scan, Splitter, gain_needed
from fasttree.grow.splitting._statistics cimport TARGET_SUM, WEIGHT
from fasttree.model._criteria cimport Criterion

cdef struct Screen:
    double total, mean  # the weight of both sides together, and their mean target
    double bar  # what d^2 / (W_left W_right) must exceed; negative to let every split pass
    double direction  # of the feature's monotonic constraint, or 0


cdef inline Screen screen_for(Splitter splitter, const Scan* scan) noexcept nogil:
    """The test for beating the best split so far. Without a `screen_variance`, all pass."""
    cdef const Criterion* criterion = splitter.rules.criterion
    cdef double needed = gain_needed(splitter, scan.feature), total = scan.total[WEIGHT]
    cdef Screen screen = Screen(total, scan.total[TARGET_SUM] / total, -1, 0)
    if needed > 0 and criterion.screen_variance != NULL:
        screen.bar = needed / total * criterion.screen_variance(screen.mean)
        screen.direction = splitter.rules.monotonic[scan.feature]
    return screen


cdef inline bint passes(Screen screen, double weight, double target_sum) noexcept nogil:
    """Whether the split with this weight and target sum on its left might win."""
    cdef double deviation = target_sum - screen.mean * weight
    return (
        rarely(deviation * deviation > screen.bar * weight * (screen.total - weight))
        and deviation * screen.direction <= 0
    )
