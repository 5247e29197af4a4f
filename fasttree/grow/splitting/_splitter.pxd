# The search for one node's split. Sweeps, bins and categories all offer their cuts here.

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._statistics cimport TARGET_SUM, ROWS, stats_cost
from fasttree.model._branch cimport Split
from fasttree.model._impurity cimport POISSON, Criterion

cdef enum Choice:
    BY_GAIN
    BY_GAIN_RATIO
    BY_C45

cdef enum Grouping:
    AS_SUBSETS
    AS_MULTIWAY
    AS_ONE_VS_REST

# What a node inherits from its parent.
cdef struct NodeContext:
    int64_t node_id  # of its record
    int64_t depth
    uint64_t seed
    double lower, upper  # monotonic bounds on its answer
    bint has_fractions  # some split above it sent rows down every branch

# One way through one column: a column with missing values is scanned with them on each side.
cdef struct Scan:
    int32_t feature
    bint has_missing
    bint missing_left
    const double* start  # statistics that are on the left before any known value is
    const double* total  # statistics of all the rows that take part
    double cost  # of `total`
    double min_weight  # of a side
    double credit  # the share of a gain that counts

# A split with its gain: the fall in cost that it brings.
cdef struct SplitInfo:
    Split split  # its feature is -1 until a cut is found
    double gain
    int64_t position  # the lowest wins a tie within a column
    double below, above
    double sides[2]  # the weights on the left and right
    double* branch_weights  # the same for a multiway split
    double middle  # between the two sides' answers
    bint saw_missing
    int32_t bin  # the one it follows, or -1 if it was found among rows


@cython.final
cdef class Splitter:
    # The rules.
    cdef Criterion criterion
    cdef Choice choice
    cdef Grouping grouping
    cdef bint fractional, per_feature, constrained
    cdef Py_ssize_t n_features, n_classes, summary_width, max_features
    cdef int64_t max_depth
    cdef double min_rows_split, min_rows_leaf, min_weight_leaf, min_gain, min_cost
    cdef double c45_min_weight, category_penalty, design_effect, root_weight, row_weight
    cdef int8_t* monotonic
    cdef int32_t* n_categories

    # The node.
    cdef NodeContext context
    cdef Py_ssize_t width  # of its statistics, which may leave out the classes it lacks
    cdef double* total
    cdef double cost, total_cost, center
    cdef double margin  # gains this close are tied
    cdef double floor  # the gain that a first cut needs
    cdef SplitInfo* best_splits  # the best so far; one per column if `per_feature`

    cdef double* empty_stats  # statistics of no rows
    cdef double* known
    cdef double* right
    cdef int32_t* shuffled
    cdef int32_t* swapped
    cdef Py_ssize_t n_drawn
    cdef uint64_t random_state
    cdef Py_ssize_t* first_category  # each column's place in the next two
    cdef int32_t* listed
    cdef double* branch_weights
    cdef list buffers
    cdef tuple arguments

    cdef void* allocate(self, Py_ssize_t size) except NULL
    cdef bint may_split(self, const NodeContext* context, double n_rows) noexcept nogil
    cdef bint open(self, const NodeContext* context, const double* summary) noexcept nogil
    cdef void set_total(
        self, const double* total, Py_ssize_t width, double center, double scale
    ) noexcept nogil
    cdef int32_t draw_feature(self) noexcept nogil
    cdef int scans(self, int32_t feature, const double* missing, Scan* scans) noexcept nogil
    cdef SplitInfo* offer(
        self, const Scan* scan, const double* left, int64_t position
    ) noexcept nogil
    cdef SplitInfo* consider(
        self,
        const Scan* scan,
        double gain,
        int64_t position,
        const double* left,
        double left_value,
        double right_value,
    ) noexcept nogil
    cdef SplitInfo* claim(self, const Scan* scan, double gain, int64_t position) noexcept nogil
    cdef void adopt(self, Splitter other) noexcept nogil
    cdef void offer_missing(self, const Scan* scan, const double* missing) noexcept nogil
    cdef NodeContext child_context(
        self, const SplitInfo* info, int64_t first, int32_t branch
    ) noexcept nogil


cdef inline SplitInfo* best_so_far(Splitter splitter, int32_t feature) noexcept nogil:
    return &splitter.best_splits[feature if splitter.per_feature else 0]


cdef inline double gain_needed(Splitter splitter, int32_t feature) noexcept nogil:
    """No cut of this column with less gain can win. It errs low, by more than rounding."""
    cdef const SplitInfo* best = best_so_far(splitter, feature)
    if best.split.feature < 0:
        return splitter.floor - 0.5 * splitter.margin
    return best.gain + (0.5 if feature > best.split.feature else -1.5) * splitter.margin


cdef inline int64_t threshold_position(const Scan* scan, double left_rows) noexcept nogil:
    """Lower thresholds first, and at each the missing values right before left."""
    return 2 * <int64_t>(left_rows - scan.start[ROWS]) + scan.missing_left


cdef inline bint has_no_counts(
    Splitter splitter, const Scan* scan, const double* side
) noexcept nogil:
    """A Poisson branch of zeros alone would predict 0, whose deviance can be infinite."""
    return splitter.criterion == POISSON and side[TARGET_SUM] <= 1e-12 * scan.total[TARGET_SUM]


cdef inline double gain_of_sides(
    Splitter splitter, const Scan* scan, const double* left, const double* right
) noexcept nogil:
    """Rows on neither side cost nothing, so with some left out this bounds any cut among them."""
    return (
        scan.cost
        - stats_cost(splitter.criterion, left, splitter.width)
        - stats_cost(splitter.criterion, right, splitter.width)
    )


cdef inline double rounding() noexcept nogil:
    """The share of the largest term that a cost or an answer may be off by."""
    return 2.0 ** -46


cdef inline bint breaks_constraint(
    Splitter splitter, int direction, double left_value, double right_value
) noexcept nogil:
    """For a column that is constrained in this direction."""
    cdef double slack = rounding() * (fabs(left_value) + fabs(right_value))
    return (
        direction * (left_value - right_value) > slack
        or min(left_value, right_value) < splitter.context.lower - slack
        or max(left_value, right_value) > splitter.context.upper + slack
    )


cdef inline const double* branch_weights_of(const SplitInfo* info) noexcept nogil:
    if info.branch_weights == NULL:
        return info.sides
    return info.branch_weights


cdef inline double c45_epsilon() noexcept nogil:
    """J48 takes weights and scores this close to be equal."""
    return 1e-6


cdef int32_t heaviest(const double* weights, Py_ssize_t n) noexcept nogil
cdef uint64_t split_mix(uint64_t state) noexcept nogil
