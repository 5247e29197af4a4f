# A quick test, without division or logarithm, that most cuts of a pair cannot win.
#
# Let d be the left amount less its share of the total. Squared error gains
# d^2 W / (W_left W_right), and Gini twice that. Entropy and Poisson gain no more than Pearson's
# chi-squared, which is the same over the variance.

from fasttree._hints cimport rarely
from fasttree.grow.splitting._splitter cimport Scan, Splitter, gain_needed
from fasttree.grow.splitting._statistics cimport TARGET_SUM, WEIGHT
from fasttree.model._impurity cimport ENTROPY, GINI, POISSON, Criterion

cdef struct Screen:
    double total, mean
    double bar  # for d^2 / (W_left W_right); negative if any cut would win
    double direction  # of the column's monotonic constraint


cdef inline double bar_for(
    Criterion criterion, double gain, double total, double mean
) noexcept nogil:
    cdef double bar = gain / total
    if criterion == GINI:
        return bar * 0.5
    if criterion == ENTROPY:
        return bar * (0.693 * mean * (1 - mean))
    return bar * mean if criterion == POISSON else bar


cdef inline Screen screen_for(Splitter splitter, const Scan* scan) noexcept nogil:
    cdef Screen screen
    cdef double needed = gain_needed(splitter, scan.feature)
    screen.total = scan.total[WEIGHT]
    screen.mean = scan.total[TARGET_SUM] / screen.total
    screen.bar = bar_for(splitter.criterion, needed, screen.total, screen.mean)
    screen.direction = splitter.monotonic[scan.feature]
    if needed <= 0:
        screen.bar, screen.direction = -1, 0
    return screen


cdef inline bint passes(Screen screen, double weight, double target_sum) noexcept nogil:
    cdef double deviation = target_sum - screen.mean * weight
    return (
        rarely(deviation * deviation > screen.bar * weight * (screen.total - weight))
        and deviation * screen.direction <= 0
    )
