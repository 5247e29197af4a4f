# The most that any cut inside a bucket can gain, whatever the order of the bucket's rows.
# Each bound is a proof, which is why skipping a bucket leaves the search exact.
# `left` is the sums of everything before the bucket.

from libc.math cimport INFINITY, fabs, sqrt

from fasttree.grow.search._screen cimport Screen, passes
from fasttree.grow.search._search cimport Scan, Search, gain_of_sides
from fasttree.grow.search._sums cimport (
    AMOUNT,
    CLASSES,
    PAIR_WIDTH,
    SQUARES,
    WEIGHT,
    classifies,
    pair_cost,
    sums_combine,
)
from fasttree.model._impurity cimport GINI, POISSON, Criterion, portable_log2


cdef inline bint is_screened_out(
    Search search, Screen screen, double weight, double amount, const double* bucket
) noexcept nogil:
    """For pairs, a quick first test of the bucket and its two boundaries: the screen stops the
    largest deviation that they allow, even with the most uneven sides that they allow.
    """
    cdef double first = amount - screen.mean * weight, after = weight + bucket[WEIGHT], largest
    if classifies(search.criterion):
        largest = max(
            fabs(first - screen.mean * bucket[CLASSES]),
            fabs(first + (1 - screen.mean) * bucket[AMOUNT]),
        )
    else:
        largest = max(fabs(first), fabs(amount + bucket[AMOUNT] - screen.mean * after))
        largest += most_stray(search, bucket[SQUARES], bucket[WEIGHT] + hair() * screen.total)
    return largest * largest < screen.bar * min(
        weight * (screen.total - weight), after * (screen.total - after)
    ) and screen.bar > 0


cdef inline double most_stray(Search search, double error, double weight) noexcept nogil:
    """By Cauchy-Schwarz, how far the amount of any part of a bucket can be from its share."""
    return 0.5 * sqrt((error + hair() * search.total[SQUARES]) * weight)


cdef inline double hair() noexcept nogil:
    """Covers rounding in sums that came from subtraction."""
    return 1e-10


cdef inline double gain_bound(
    Search search, const Scan* scan, Screen screen, const double* left, const double* bucket
) noexcept nogil:
    """Or minus infinity, where the screen shows at once that no cut can win."""
    if search.width > PAIR_WIDTH:
        return many_class_bound(search, scan, left, bucket)
    if classifies(search.criterion):
        return two_class_bound(search.criterion, scan, screen, left, bucket)
    return regression_bound(search, scan, screen, left, bucket)


cdef inline double corner_gain(
    Criterion criterion, const Scan* scan, Screen screen, double weight, double amount
) noexcept nogil:
    if screen.bar >= 0 and not passes(screen, weight, amount):
        return -INFINITY
    return (
        scan.cost
        - pair_cost(criterion, weight, amount)
        - pair_cost(criterion, scan.total[WEIGHT] - weight, scan.total[AMOUNT] - amount)
    )


cdef inline double two_class_bound(
    Criterion criterion, const Scan* scan, Screen screen, const double* left, const double* bucket
) noexcept nogil:
    """The gain is convex in the left class weights, which lie in a box: a corner is best."""
    cdef double weight = left[WEIGHT], amount = left[AMOUNT]
    return max(
        corner_gain(criterion, scan, screen, weight, amount),
        corner_gain(criterion, scan, screen, weight + bucket[CLASSES], amount),
        corner_gain(criterion, scan, screen, weight + bucket[AMOUNT], amount + bucket[AMOUNT]),
        corner_gain(criterion, scan, screen, weight + bucket[WEIGHT], amount + bucket[AMOUNT]),
    )


cdef inline double regression_bound(
    Search search, const Scan* scan, Screen screen, const double* left, const double* bucket
) noexcept nogil:
    """The lesser of two bounds.

    No cut gains more than cutting on both sides of the bucket and fitting its rows perfectly.
    And `most_stray` gives a parallelogram, whose best corner bounds the convex gain.
    """
    cdef Criterion criterion = search.criterion
    cdef double weight = left[WEIGHT], amount = left[AMOUNT]
    cdef double weight_after = weight + bucket[WEIGHT], amount_after = amount + bucket[AMOUNT]
    cdef double weight_right = scan.total[WEIGHT] - weight_after
    cdef double amount_right = scan.total[AMOUNT] - amount_after
    if bucket[WEIGHT] <= hair() * scan.total[WEIGHT]:
        return INFINITY
    cdef double mean = bucket[AMOUNT] / bucket[WEIGHT]
    cdef double error = max(bucket[SQUARES] - mean * bucket[AMOUNT], 0)
    cdef double stray = most_stray(search, error, bucket[WEIGHT])
    cdef double within = error + hair() * search.total[SQUARES]
    cdef double tight = INFINITY
    if min(weight, weight_right) > hair() * scan.total[WEIGHT]:
        if criterion != POISSON or min(amount, amount_right) > stray:
            tight = max(
                corner_gain(criterion, scan, screen, weight, amount - stray),
                corner_gain(criterion, scan, screen, weight, amount + stray),
                corner_gain(criterion, scan, screen, weight_after, amount_after - stray),
                corner_gain(criterion, scan, screen, weight_after, amount_after + stray),
            )
    if tight == -INFINITY:
        return tight
    if criterion == POISSON:  # half the deviance is at most Pearson's chi-squared
        within = within / mean if mean > 0 else INFINITY
    return min(
        tight,
        scan.cost
        + within
        - pair_cost(criterion, weight, amount)
        - pair_cost(criterion, bucket[WEIGHT], bucket[AMOUNT])
        - pair_cost(criterion, weight_right, amount_right),
    )


cdef inline double many_class_bound(
    Search search, const Scan* scan, const double* left, const double* bucket
) noexcept nogil:
    """A side's cost is its rows' loss (Brier or logarithmic) under its own class shares.

    The rows outside the bucket lose at least what they do on their own. A row inside loses at
    least what it would on the kinder side, with its class's share as high as it can get there.
    """
    cdef double* right = search.right
    cdef double squares_left = 0, squares_right = 0, inside = 0, moved, loss
    cdef Py_ssize_t k, width = search.width
    sums_combine(right, scan.total, -1, left, width)
    sums_combine(right, right, -1, bucket, width)
    cdef double weight_left = max(left[WEIGHT], 0), weight_right = max(right[WEIGHT], 0)
    cdef double per_left = 1 / (weight_left + bucket[WEIGHT]) ** 2
    cdef double per_right = 1 / (weight_right + bucket[WEIGHT]) ** 2
    cdef double lack_left, lack_right
    for k in range(CLASSES, width):
        squares_left += left[k] * left[k]
        squares_right += right[k] * right[k]
    for k in range(CLASSES, width):
        moved = bucket[k]
        if moved <= 0:
            continue
        # The least share that the other classes can have on each side.
        lack_left = max(weight_left - left[k], 0) / (weight_left + moved)
        lack_right = max(weight_right - right[k], 0) / (weight_right + moved)
        if search.criterion == GINI:
            loss = min(
                lack_left * lack_left + (squares_left - left[k] * left[k]) * per_left,
                lack_right * lack_right + (squares_right - right[k] * right[k]) * per_right,
            )
        else:
            loss = -portable_log2(max(1 - min(lack_left, lack_right), 1e-15))
        inside += moved * loss
    return gain_of_sides(search, scan, left, right) - inside
