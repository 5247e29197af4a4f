# A quick test, without division or logarithm, that most cuts of a pair cannot win.
#
# Let d be the left amount less its share of the total. Squared error gains
# d^2 W / (W_left W_right), and Gini twice that. Entropy and Poisson gain no more than Pearson's
# chi-squared, which is the same over the variance.

from fasttree._hints cimport rarely
from fasttree.grow.splitting._splitter cimport Scan, Splitter, gain_needed
from fasttree.grow.splitting._statistics cimport TARGET_SUM, WEIGHT
from fasttree.model._criteria cimport Criterion

cdef struct Screen:
    double total, mean
    double bar  # for d^2 / (W_left W_right); negative if any cut would win
    double direction  # of the column's monotonic constraint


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
    cdef double deviation = target_sum - screen.mean * weight
    return (
        rarely(deviation * deviation > screen.bar * weight * (screen.total - weight))
        and deviation * screen.direction <= 0
    )
