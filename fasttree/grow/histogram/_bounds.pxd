# Upper bounds on the gain of any threshold inside a bin, whatever the order of the bin's rows.
# They hold for every concave criterion, which is why skipping a bin leaves the search exact.
# `left` is the statistics of everything before the bin, and `bin` those of the bin itself.

from libc.math cimport INFINITY, fabs, sqrt

from fasttree.grow.splitting._screen cimport Screen, passes
from fasttree.grow.splitting._splitter cimport Scan, Splitter, gain_of_sides
from fasttree.grow.splitting._statistics cimport (
    CLASSES, MANY_CLASSES, SQUARE_SUM, TARGET_SUM, TWO_CLASSES, WEIGHT, binary_cost, stats_combine,
)
from fasttree.model._criteria cimport SUM_OF_SQUARES, SUM_OF_X_LOG_X, Criterion, Formula
from fasttree.model._logarithm cimport portable_log2


cdef inline bint is_screened_out(
    Splitter splitter, Screen screen, double weight, double target_sum, const double* bin
) noexcept nogil:
    """A quick test, for two classes or regression, that no threshold inside the bin or on its edges
    can win. It applies the screen to the largest deviation and the most uneven sides that any of
    them could have. `weight` and `target_sum` are those before the bin.
    """
    cdef double first = target_sum - screen.mean * weight, after = weight + bin[WEIGHT], largest
    if splitter.node.kind == TWO_CLASSES:
        largest = max(
            fabs(first - screen.mean * bin[CLASSES]),
            fabs(first + (1 - screen.mean) * bin[TARGET_SUM]),
        )
    else:
        largest = max(fabs(first), fabs(target_sum + bin[TARGET_SUM] - screen.mean * after))
        largest += max_deviation(splitter, bin[SQUARE_SUM], bin[WEIGHT] + epsilon() * screen.total)
    return largest * largest < screen.bar * min(
        weight * (screen.total - weight), after * (screen.total - after)
    ) and screen.bar > 0


cdef inline double max_deviation(Splitter splitter, double error, double weight) noexcept nogil:
    """How far the target sum of any part of a bin can be from the part's weight times the bin's
    mean, by the Cauchy-Schwarz inequality. `error` is the bin's sum of squares.
    """
    return 0.5 * sqrt((error + epsilon() * splitter.node.total[SQUARE_SUM]) * weight)


cdef inline double epsilon() noexcept nogil:
    """A relative allowance for rounding in statistics that came from subtraction."""
    return 1e-10


cdef inline double gain_bound(
    Splitter splitter, const Scan* scan, Screen screen, const double* left, const double* bin
) noexcept nogil:
    """The most that a threshold inside the bin can gain. It may be minus infinity if the screen
    shows that none can win.
    """
    if splitter.node.kind == MANY_CLASSES:
        return many_class_bound(splitter, scan, left, bin)
    if splitter.node.kind == TWO_CLASSES:
        return two_class_bound(splitter.rules.criterion, scan, screen, left, bin)
    return regression_bound(splitter, scan, screen, left, bin)


cdef inline double corner_gain(
    const Criterion* criterion, const Scan* scan, Screen screen, double weight, double target_sum
) noexcept nogil:
    """The gain with this weight and target sum on the left, or minus infinity if screened out."""
    if screen.bar >= 0 and not passes(screen, weight, target_sum):
        return -INFINITY
    return (
        scan.cost
        - binary_cost(criterion, weight, target_sum)
        - binary_cost(criterion, scan.total[WEIGHT] - weight, scan.total[TARGET_SUM] - target_sum)
    )


cdef inline double two_class_bound(
    const Criterion* criterion, const Scan* scan, Screen screen, const double* left,
    const double* bin,
) noexcept nogil:
    """The gain is convex in the left side's two class weights. Inside the bin those stay within a
    rectangle, so no split gains more than the best of its corners.
    """
    cdef double weight = left[WEIGHT], target_sum = left[TARGET_SUM]
    return max(
        corner_gain(criterion, scan, screen, weight, target_sum),
        corner_gain(criterion, scan, screen, weight + bin[CLASSES], target_sum),
        corner_gain(
            criterion, scan, screen, weight + bin[TARGET_SUM], target_sum + bin[TARGET_SUM]
        ),
        corner_gain(criterion, scan, screen, weight + bin[WEIGHT], target_sum + bin[TARGET_SUM]),
    )


cdef inline double regression_bound(
    Splitter splitter, const Scan* scan, Screen screen, const double* left, const double* bin
) noexcept nogil:
    """The lesser of two bounds.

    First, `max_deviation` keeps the left side's weight and target sum within a parallelogram, and
    the gain is convex, so its best corner is a bound. Second, no split gains more than splitting on
    both edges of the bin and then fitting the bin's rows perfectly.
    """
    cdef const Criterion* criterion = splitter.rules.criterion
    cdef double weight = left[WEIGHT], target_sum = left[TARGET_SUM]
    cdef double weight_after = weight + bin[WEIGHT], sum_after = target_sum + bin[TARGET_SUM]
    cdef double weight_right = scan.total[WEIGHT] - weight_after
    cdef double sum_right = scan.total[TARGET_SUM] - sum_after
    if bin[WEIGHT] <= epsilon() * scan.total[WEIGHT]:
        return INFINITY
    cdef double mean = bin[TARGET_SUM] / bin[WEIGHT]
    cdef double error = max(bin[SQUARE_SUM] - mean * bin[TARGET_SUM], 0)
    cdef double deviation = max_deviation(splitter, error, bin[WEIGHT])
    cdef double within = error + epsilon() * splitter.node.total[SQUARE_SUM]
    cdef double tight = INFINITY
    if min(weight, weight_right) > epsilon() * scan.total[WEIGHT]:
        if not criterion.needs_positive_mean or min(target_sum, sum_right) > deviation:
            tight = max(
                corner_gain(criterion, scan, screen, weight, target_sum - deviation),
                corner_gain(criterion, scan, screen, weight, target_sum + deviation),
                corner_gain(criterion, scan, screen, weight_after, sum_after - deviation),
                corner_gain(criterion, scan, screen, weight_after, sum_after + deviation),
            )
    if tight == -INFINITY or criterion.screen_variance == NULL:
        return tight
    cdef double variance = criterion.screen_variance(mean)
    within = within / variance if variance > 0 else INFINITY
    return min(
        tight,
        scan.cost
        + within
        - binary_cost(criterion, weight, target_sum)
        - binary_cost(criterion, bin[WEIGHT], bin[TARGET_SUM])
        - binary_cost(criterion, weight_right, sum_right),
    )


cdef inline double many_class_bound(
    Splitter splitter, const Scan* scan, const double* left, const double* bin
) noexcept nogil:
    """The rows outside the bin cost at least what they do on their own.

    For Gini and entropy the rows inside add to that. A side's cost is then its rows' Brier or
    logarithmic loss under its own class shares, and a row loses at least what it would on the
    better side, with its class's share as high as it can get there.
    """
    cdef double* right = splitter.right
    cdef double squares_left = 0, squares_right = 0, inside = 0, moved, loss = 0
    cdef Formula formula = splitter.rules.criterion.formula
    cdef Py_ssize_t k, width = splitter.node.width
    stats_combine(right, scan.total, -1, left, width)
    stats_combine(right, right, -1, bin, width)
    cdef double weight_left = max(left[WEIGHT], 0), weight_right = max(right[WEIGHT], 0)
    cdef double per_left = 1 / (weight_left + bin[WEIGHT]) ** 2
    cdef double per_right = 1 / (weight_right + bin[WEIGHT]) ** 2
    cdef double lack_left, lack_right, error_share = splitter.rules.criterion.error_share
    for k in range(CLASSES, width):
        squares_left += left[k] * left[k]
        squares_right += right[k] * right[k]
    for k in range(CLASSES, width):
        moved = bin[k]
        if moved <= 0:
            continue
        # The least share that the other classes can have on each side.
        lack_left = max(weight_left - left[k], 0) / (weight_left + moved)
        lack_right = max(weight_right - right[k], 0) / (weight_right + moved)
        if formula == SUM_OF_SQUARES:
            loss = min(
                lack_left * lack_left + (squares_left - left[k] * left[k]) * per_left,
                lack_right * lack_right + (squares_right - right[k] * right[k]) * per_right,
            )
        elif formula == SUM_OF_X_LOG_X:
            loss = -portable_log2(max(1 - min(lack_left, lack_right), 1e-15))
        inside += moved * loss
    if error_share > 0:
        inside += error_share * (least_errors(bin, width) - inside)
    return gain_of_sides(splitter, scan, left, right) - inside


cdef inline double least_errors(const double* bin, Py_ssize_t width) noexcept nogil:
    """Two sides can get only two of the bin's classes right."""
    cdef double heaviest = 0, second = 0
    cdef Py_ssize_t k
    for k in range(CLASSES, width):
        heaviest, second = max(heaviest, bin[k]), max(second, min(heaviest, bin[k]))
    return bin[WEIGHT] - heaviest - second
