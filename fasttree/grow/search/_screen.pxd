# A quick test, without division or logarithm, that most cuts of a pair cannot win.
#
# Let d be the left amount less its share of the total. Squared error gains
# d^2 W / (W_left W_right), and Gini twice that. Entropy and Poisson gain no more than Pearson's
# chi-squared, which is the same over the variance.

from fasttree._hints cimport rarely
from fasttree.grow.search._search cimport Scan, Search, gain_needed
from fasttree.grow.search._sums cimport AMOUNT, WEIGHT
from fasttree.model._impurity cimport ENTROPY, GINI, POISSON

cdef struct Screen:
    double total, mean
    double bar  # for d^2 / (W_left W_right); negative if any cut would win
    double direction  # of the column's monotonic constraint


cdef inline Screen screen_for(Search search, const Scan* scan) noexcept nogil:
    cdef Screen screen
    cdef double needed = gain_needed(search, scan.feature)
    screen.total = scan.total[WEIGHT]
    screen.mean, screen.bar = scan.total[AMOUNT] / screen.total, needed / screen.total
    screen.direction = search.monotonic[scan.feature]
    if needed <= 0:
        screen.bar, screen.direction = -1, 0
    elif search.criterion == GINI:
        screen.bar *= 0.5
    elif search.criterion == ENTROPY:
        screen.bar *= 0.693 * screen.mean * (1 - screen.mean)
    elif search.criterion == POISSON:
        screen.bar *= screen.mean
    return screen


cdef inline bint passes(Screen screen, double weight, double amount) noexcept nogil:
    cdef double deviation = amount - screen.mean * weight
    return (
        rarely(deviation * deviation > screen.bar * weight * (screen.total - weight))
        and deviation * screen.direction <= 0
    )
