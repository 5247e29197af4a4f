# The statistics of a set of rows: a short array of sums, from which a criterion gives their cost.
# The statistics of two sets add up to those of their union.
#
#     classification   ROWS  WEIGHT  weight of class 0      weight of class 1    ...
#     regression       ROWS  WEIGHT  SQUARE_SUM: sum w y^2  TARGET_SUM: sum w y
#
# With two classes, the weight of class 1 is also the TARGET_SUM of labels 0 and 1. Two classes and
# regression therefore share their loops, which read only WEIGHT and TARGET_SUM.
#
# A node's "summary" is what the tree keeps of its rows. For classification it equals the
# statistics. For regression its last two entries are the LOSS and the ESTIMATE instead.

from fasttree.model._criteria cimport MEDIAN, Criterion, classifies

# What the entries after ROWS and WEIGHT mean.
cdef enum StatsKind:
    TWO_CLASSES
    MANY_CLASSES
    MOMENTS

# Positions in the array.
cdef enum:
    ROWS = 0
    WEIGHT = 1
    CLASSES = 2  # of the first class
    SQUARE_SUM = 2
    TARGET_SUM = 3
    LOSS = 2
    ESTIMATE = 3
    MIN_WIDTH = 4  # No statistics have fewer entries.


cdef inline StatsKind stats_kind(const Criterion* criterion, Py_ssize_t n_classes) noexcept nogil:
    if not classifies(criterion):
        return MOMENTS
    # Only the loops for many classes can count errors.
    return MANY_CLASSES if n_classes > 2 or criterion.error_share > 0 else TWO_CLASSES


cdef inline double binary_cost(
    const Criterion* criterion, double weight, double target_sum
) noexcept nogil:
    """The cost for TWO_CLASSES or MOMENTS. Sums say nothing about a median, so that gives 0."""
    cdef double classes[2]
    if weight <= 0 or criterion.needs == MEDIAN:
        return 0
    if not classifies(criterion):
        return criterion.mean_cost(weight, target_sum)
    classes[0], classes[1] = weight - target_sum, target_sum
    return criterion.class_cost(classes, 2, weight)


cdef inline double stats_cost(
    const Criterion* criterion, StatsKind kind, const double* stats, Py_ssize_t width
) noexcept nogil:
    if kind != MANY_CLASSES or stats[WEIGHT] <= 0:
        return binary_cost(criterion, stats[WEIGHT], stats[TARGET_SUM])
    return criterion.class_cost(stats + CLASSES, width - CLASSES, stats[WEIGHT])


# The arithmetic below is the same for every kind. The commonest width gets a loop of known
# length, which the compiler unrolls.

cdef inline void stats_combine(
    double* out, const double* first, double sign, const double* second, Py_ssize_t width
) noexcept nogil:
    """Sets `out` to first + sign * second. It may be one of the two."""
    cdef Py_ssize_t k
    cdef double local[MIN_WIDTH]
    if width == MIN_WIDTH:
        for k in range(MIN_WIDTH):
            local[k] = first[k] + sign * second[k]
        for k in range(MIN_WIDTH):
            out[k] = local[k]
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
    """Adds up `n_parts` statistics that lie one after another."""
    cdef double local[MIN_WIDTH]
    cdef Py_ssize_t i
    if width == MIN_WIDTH:
        stats_clear(local, MIN_WIDTH)
        for i in range(n_parts):
            stats_add(local, parts + i * MIN_WIDTH, MIN_WIDTH)
        stats_copy(out, local, MIN_WIDTH)
    else:
        stats_clear(out, width)
        for i in range(n_parts):
            stats_add(out, parts + i * width, width)
