# Sums over a set of rows: all that a criterion needs to know about them. They add up.
#
#     classification   ROWS  WEIGHT  weight of class 0   weight of class 1  ...
#     regression       ROWS  WEIGHT  SQUARES: sum w y^2  AMOUNT: sum w y
#
# For squared error, y is measured from a centre near the mean, so that little cancels.
# Two classes have the width of regression, and their AMOUNT is the weight of class 1. Such sums
# are a "pair": WEIGHT and AMOUNT settle their cost.
#
# A node's summary has the same layout, with LOSS and ESTIMATE in regression's last two places.

from fasttree.model._impurity cimport ENTROPY, SQUARED_ERROR, Criterion, class_cost, portable_log2

cdef enum:
    ROWS = 0
    WEIGHT = 1
    CLASSES = 2
    SQUARES = 2
    AMOUNT = 3
    LOSS = 2
    ESTIMATE = 3
    PAIR_WIDTH = 4


cdef inline bint classifies(Criterion criterion) noexcept nogil:
    return criterion <= ENTROPY


cdef inline double natural_log(double x) noexcept nogil:
    return 0.6931471805599453 * portable_log2(x)


cdef inline double pair_cost(Criterion criterion, double weight, double amount) noexcept nogil:
    """For regression, less a term for each row that no split can change."""
    cdef double classes[2]
    if classifies(criterion):
        classes[0], classes[1] = weight - amount, amount
        return class_cost(criterion, classes, 2, weight)
    if weight <= 0:
        return 0
    if criterion == SQUARED_ERROR:
        return -amount * (amount / weight)
    return -amount * natural_log(amount / weight) if amount > 0 else 0.0


cdef inline double sums_cost(
    Criterion criterion, const double* sums, Py_ssize_t width
) noexcept nogil:
    if width == PAIR_WIDTH:
        return pair_cost(criterion, sums[WEIGHT], sums[AMOUNT])
    return class_cost(criterion, sums + CLASSES, width - CLASSES, sums[WEIGHT])


# Pairs get a loop of known length, which the compiler unrolls.

cdef inline void sums_combine(
    double* out, const double* first, double sign, const double* second, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double pair[PAIR_WIDTH]
    if width == PAIR_WIDTH:
        for k in range(PAIR_WIDTH):
            pair[k] = first[k] + sign * second[k]
        for k in range(PAIR_WIDTH):
            out[k] = pair[k]
    else:
        for k in range(width):
            out[k] = first[k] + sign * second[k]


cdef inline void sums_add(double* sums, const double* more, Py_ssize_t width) noexcept nogil:
    sums_combine(sums, sums, 1, more, width)


cdef inline void sums_copy(double* out, const double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    if width == PAIR_WIDTH:
        out[0], out[1], out[2], out[3] = sums[0], sums[1], sums[2], sums[3]
    else:
        for k in range(width):
            out[k] = sums[k]


cdef inline void sums_clear(double* sums, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    for k in range(PAIR_WIDTH, width):
        sums[k] = 0


cdef inline void sums_add_up(
    double* out, const double* parts, Py_ssize_t n_parts, Py_ssize_t width
) noexcept nogil:
    cdef double pair[PAIR_WIDTH]
    cdef Py_ssize_t i
    if width == PAIR_WIDTH:
        sums_clear(pair, PAIR_WIDTH)
        for i in range(n_parts):
            sums_add(pair, parts + i * PAIR_WIDTH, PAIR_WIDTH)
        sums_copy(out, pair, PAIR_WIDTH)
    else:
        sums_clear(out, width)
        for i in range(n_parts):
            sums_add(out, parts + i * width, width)
