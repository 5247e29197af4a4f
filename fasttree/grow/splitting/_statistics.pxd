# Statistics over a set of rows: all that a criterion needs to know about them. They add up.
#
#     classification   ROWS  WEIGHT  weight of class 0   weight of class 1  ...
#     regression       ROWS  WEIGHT  SQUARES: sum w y^2  AMOUNT: sum w y
#
# For squared error, y is measured from a centre near the mean, so that little cancels.
# Two classes have the width of regression, and their AMOUNT is the weight of class 1. Such
# statistics
# are a "pair": WEIGHT and AMOUNT settle their cost.
#
# A node's summary has the same layout, with LOSS and ESTIMATE in regression's last two places.

from fasttree.model._impurity cimport ENTROPY, SQUARED_ERROR, Criterion, class_cost, portable_log2

cdef enum:
    ROWS = 0
    WEIGHT = 1
    CLASSES = 2
    SQUARE_SUM = 2
    TARGET_SUM = 3
    LOSS = 2
    ESTIMATE = 3
    MIN_WIDTH = 4


cdef inline bint classifies(Criterion criterion) noexcept nogil:
    return criterion <= ENTROPY


cdef inline double natural_log(double x) noexcept nogil:
    return 0.6931471805599453 * portable_log2(x)


cdef inline double binary_cost(
    Criterion criterion, double weight, double target_sum
) noexcept nogil:
    """For regression, less a term for each row that no split can change."""
    cdef double classes[2]
    if classifies(criterion):
        classes[0], classes[1] = weight - target_sum, target_sum
        return class_cost(criterion, classes, 2, weight)
    if weight <= 0:
        return 0
    if criterion == SQUARED_ERROR:
        return -target_sum * (target_sum / weight)
    return -target_sum * natural_log(target_sum / weight) if target_sum > 0 else 0.0


cdef inline double stats_cost(
    Criterion criterion, const double* stats, Py_ssize_t width
) noexcept nogil:
    if width == MIN_WIDTH:
        return binary_cost(criterion, stats[WEIGHT], stats[TARGET_SUM])
    return class_cost(criterion, stats + CLASSES, width - CLASSES, stats[WEIGHT])


# Pairs get a loop of known length, which the compiler unrolls.

cdef inline void stats_combine(
    double* out, const double* first, double sign, const double* second, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double pair[MIN_WIDTH]
    if width == MIN_WIDTH:
        for k in range(MIN_WIDTH):
            pair[k] = first[k] + sign * second[k]
        for k in range(MIN_WIDTH):
            out[k] = pair[k]
    else:
        for k in range(width):
            out[k] = first[k] + sign * second[k]


cdef inline void stats_add(double* stats, const double* more, Py_ssize_t width) noexcept nogil:
    stats_combine(stats, stats, 1, more, width)


cdef inline void stats_copy(double* out, const double* stats, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    if width == MIN_WIDTH:
        out[0], out[1], out[2], out[3] = stats[0], stats[1], stats[2], stats[3]
    else:
        for k in range(width):
            out[k] = stats[k]


cdef inline void stats_clear(double* stats, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    stats[0] = stats[1] = stats[2] = stats[3] = 0
    for k in range(MIN_WIDTH, width):
        stats[k] = 0


cdef inline void stats_total(
    double* out, const double* parts, Py_ssize_t n_parts, Py_ssize_t width
) noexcept nogil:
    cdef double pair[MIN_WIDTH]
    cdef Py_ssize_t i
    if width == MIN_WIDTH:
        stats_clear(pair, MIN_WIDTH)
        for i in range(n_parts):
            stats_add(pair, parts + i * MIN_WIDTH, MIN_WIDTH)
        stats_copy(out, pair, MIN_WIDTH)
    else:
        stats_clear(out, width)
        for i in range(n_parts):
            stats_add(out, parts + i * width, width)
