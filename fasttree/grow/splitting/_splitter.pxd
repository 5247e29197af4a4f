# The splitter keeps the best split of one node. Every way of searching offers its candidates here,
# so the size limits, the constraints and the tie rule are applied in one place.
#
# For each node the builder calls `open`. A search then calls `set_total` once, and for each feature
# `scans` and many times `offer`. `choose` in _choose.pyx gives the result.
#
# A "cost" is an impurity times a weight, and a "gain" is the cost that a split takes off. The
# layout of "statistics" and of a "summary" is in _statistics.pxd.

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from fasttree.grow.common._memory cimport Arena
from fasttree.grow.splitting._statistics cimport ROWS, TARGET_SUM, StatsKind, stats_cost
from fasttree.model._branch cimport Split
from fasttree.model._criteria cimport Criterion

# How the winner is chosen among the features' best splits.
cdef enum Choice:
    BY_GAIN
    BY_GAIN_RATIO
    BY_C45  # the gain ratio with C4.5's corrections and limits

# How a categorical feature is split.
cdef enum Grouping:
    AS_SUBSETS
    AS_MULTIWAY
    AS_ONE_VS_REST

# The `Rules` of rules.py and the shape of the table, which stay the same for the whole tree.
cdef struct SplitRules:
    const Criterion* criterion
    Choice choice
    Grouping grouping
    bint fractional  # rows that lack the tested value go down every branch, in part
    bint per_feature  # the best split of each feature is kept, and not just the best of all
    bint constrained  # some feature has a monotonic constraint
    int8_t* monotonic  # by feature: 1 if the prediction may only rise, -1 if only fall, else 0
    int32_t* n_categories  # by feature; 0 if it is split by thresholds
    int32_t* split_first  # by depth: the only feature that a node there searches at first
    Py_ssize_t n_split_first  # the length of that array
    Py_ssize_t n_features
    Py_ssize_t n_classes  # 0 for regression
    Py_ssize_t summary_width  # the number of doubles in a node's summary
    Py_ssize_t max_features  # how many features are drawn at each node
    int64_t max_depth
    double min_rows_split  # a node with fewer rows is a leaf
    double min_rows_leaf  # the fewest rows that a branch may have
    double min_weight_leaf  # the least weight that a branch may have
    double min_gain  # a node whose best split gains less is a leaf
    double min_cost  # a node whose whole cost is less is a leaf
    double break_even_gain  # the least gain that pruning will ask of a split; or 0
    double c45_min_weight  # C4.5's M: the weight that two branches must reach
    double category_penalty  # standard deviations by which a categorical gain must beat chance
    double design_effect  # the factor by which uneven weights raise that chance gain
    double root_weight  # the weight of all training rows
    # The weight of a typical whole row, or 0 for no limit. Below a fractional split, a lighter node
    # is a leaf, and a branch needs a tenth of it.
    double row_weight

# What a node inherits from its parent.
cdef struct NodeContext:
    int64_t node_id  # its number in the `Subtree` that records it
    int64_t depth  # 0 at the root
    uint64_t seed  # for drawing features; it depends only on the path from the root
    double lower, upper  # the range that monotonic constraints allow its prediction
    bint has_fractions  # some split above it sent rows down every branch
    bint released  # its feature of `split_first` could not split it, so it searches as usual
    double path_gain  # the least gain above it, which bounds its turn under `max_leaf_nodes`
    double shortfall  # what the splits just above it lack of `break_even_gain`, in units of that

# The node that is being searched.
cdef struct NodeState:
    NodeContext context
    int32_t forced_feature  # the only feature to search, by `split_first`; or -1
    StatsKind kind  # what its statistics hold
    Py_ssize_t width  # their length; a presorted search leaves out the classes that the node lacks
    double* total  # the statistics of all its rows
    double cost  # its impurity times its weight
    # The cost that the criterion computes from `total`, from which gains are measured. For classes
    # it equals `cost`. For regression it lacks a term that no split changes, and may be negative.
    double total_cost
    double center  # the number that was subtracted from each regression target in the statistics
    double margin  # gains that differ by no more than this are tied
    double min_gain  # It stays a leaf if its best split gains less.
    double floor  # the gain that a threshold needs while no split has been found

# The features drawn so far at this node: a Fisher-Yates shuffle that is undone for the next node.
cdef struct FeatureDraw:
    int32_t* shuffled  # all features; the first `n` have been drawn
    int32_t* swapped  # for each draw, the position that it was swapped with
    Py_ssize_t n
    uint64_t random_state

# One pass over one feature's thresholds. If missing values are learned and the node has some, the
# feature gets two scans: one with those rows on the right, and one with them on the left.
cdef struct Scan:
    int32_t feature
    bint has_missing  # some of the node's rows lack this feature
    bint missing_left  # this scan puts them on the left
    const double* start  # the statistics of the left side before any known value joins it
    const double* total  # those of both sides together; fractional rows are on neither
    double cost  # the cost of `total`
    double min_weight  # the least weight that a side may have
    double credit  # the share of a gain that counts, which `category_penalty` lowers from 1

# A candidate split, and all that is needed to compare it, record it and apply it.
cdef struct SplitInfo:
    Split split  # the test itself; its feature is -1 until a split is found
    double gain  # the fall in cost that it brings
    int64_t position  # its rank among the feature's candidates; the lowest wins a tie
    double below, above  # the node's two neighbouring values that the threshold lies between
    double sides[2]  # the weights of the left and the right branch
    double* branch_weights  # the weights of a multiway split's branches; NULL for other splits
    double middle  # under monotonic constraints: the bound between the two children's predictions
    bint saw_missing  # some of the node's rows lack the tested value
    int32_t bin  # for a threshold on a boundary between bins, the bin before it; else -1
    int32_t n_seen_other  # the node's categories that a subset split does not list; they follow
    # the listed ones in memory


@cython.final
cdef class Splitter:
    cdef SplitRules rules
    cdef NodeState node
    cdef FeatureDraw drawn
    cdef SplitInfo* best_splits  # the best so far: one, or one for each feature if `per_feature`

    # Scratch memory.
    cdef Arena arena  # owns the arrays of this splitter and of the searches that use it
    cdef double* empty_stats  # the statistics of no rows, all zeros
    cdef double* known  # the statistics of the rows that have the current feature
    cdef double* right  # the statistics of the current candidate's right side
    cdef int32_t* listed  # room for the categories of each feature's best split
    cdef double* branch_weights  # room for the weights of each feature's multiway branches
    cdef Py_ssize_t* first_category  # by feature, where its part of those two arrays starts
    cdef tuple arguments  # of the constructor, for making a copy

    cdef void read_rules(self, rules, schema, double root_weight) except *
    cdef double* new_stats(self) except NULL
    cdef bint may_split(self, const NodeContext* context, double n_rows) noexcept nogil
    cdef bint open(self, const NodeContext* context, const double* summary) noexcept nogil
    cdef bint release(self, NodeContext* context, const double* summary) noexcept nogil
    cdef void set_total(
        self, const double* total, Py_ssize_t width, double center, double scale
    ) noexcept nogil
    cdef int32_t draw_feature(self) noexcept nogil
    cdef int scans(self, int32_t feature, const double* missing, Scan* scans) noexcept nogil
    cdef SplitInfo* offer(
        self, const Scan* scan, const double* left, int64_t position
    ) noexcept nogil
    cdef SplitInfo* consider(
        self, const Scan* scan, double gain, int64_t position, const double* left,
        double left_value, double right_value,
    ) noexcept nogil
    cdef SplitInfo* claim(self, const Scan* scan, double gain, int64_t position) noexcept nogil
    cdef void begin_penalty(self, double penalty) noexcept nogil
    cdef void end_penalty(self, int32_t feature, double penalty) noexcept nogil
    cdef void adopt(self, Splitter other) noexcept nogil
    cdef void offer_missing(self, const Scan* scan, const double* missing) noexcept nogil
    cdef NodeContext child_context(
        self, const SplitInfo* info, int64_t first, int32_t branch
    ) noexcept nogil


cdef inline Py_ssize_t n_best_splits(Splitter splitter) noexcept nogil:
    return splitter.rules.n_features if splitter.rules.per_feature else 1


cdef inline SplitInfo* best_so_far(Splitter splitter, int32_t feature) noexcept nogil:
    """The split that a candidate of this feature has to beat."""
    return &splitter.best_splits[feature if splitter.rules.per_feature else 0]


cdef inline bint is_searched(Splitter splitter, int32_t feature) noexcept nogil:
    """False for the features that `split_first` rules out at the open node."""
    return splitter.node.forced_feature < 0 or splitter.node.forced_feature == feature


cdef inline double path_gain_below(Splitter splitter, const SplitInfo* info) noexcept nogil:
    """The `path_gain` of the open node's children. The root's split and the forced ones below it
    come first whatever they gain, so they do not count.
    """
    cdef const NodeContext* context = &splitter.node.context
    cdef bint comes_first = splitter.node.forced_feature >= 0 and context.path_gain == INFINITY
    if comes_first or context.depth == splitter.rules.n_split_first == 0:
        return INFINITY
    return min(context.path_gain, info.gain)


cdef inline double gain_needed(Splitter splitter, int32_t feature) noexcept nogil:
    """No split of this feature with less gain can win. A later feature must beat the best by the
    margin, while an earlier one wins a tie. The result errs low, by more than rounding.
    """
    cdef const SplitInfo* best = best_so_far(splitter, feature)
    if best.split.feature < 0:
        return splitter.node.floor - 0.5 * splitter.node.margin
    return best.gain + (0.5 if feature > best.split.feature else -1.5) * splitter.node.margin


cdef inline int64_t threshold_position(const Scan* scan, double left_rows) noexcept nogil:
    """A threshold's rank for ties: lower ones first, and at each the missing values on the right
    before the left.
    """
    return 2 * <int64_t>(left_rows - scan.start[ROWS]) + scan.missing_left


cdef inline bint has_no_counts(
    Splitter splitter, const Scan* scan, const double* side
) noexcept nogil:
    """Whether a side would predict 0, which a criterion such as Poisson cannot allow."""
    return (
        splitter.rules.criterion.needs_positive_mean
        and side[TARGET_SUM] <= 1e-12 * scan.total[TARGET_SUM]
    )


cdef inline double cost_of(Splitter splitter, const double* stats) noexcept nogil:
    return stats_cost(splitter.rules.criterion, splitter.node.kind, stats, splitter.node.width)


cdef inline double gain_of_sides(
    Splitter splitter, const Scan* scan, const double* left, const double* right
) noexcept nogil:
    """The gain of a split into these sides. Rows on neither side count as costing nothing, so with
    some rows left out this bounds the gain of any split among them.
    """
    return scan.cost - cost_of(splitter, left) - cost_of(splitter, right)


cdef inline double rounding() noexcept nogil:
    """The relative error that a cost or a prediction may have from rounding."""
    return 2.0 ** -46


cdef inline bint breaks_constraint(
    Splitter splitter, int direction, double left_value, double right_value
) noexcept nogil:
    """Whether these two predictions break a monotonic constraint of this direction."""
    cdef double slack = rounding() * (fabs(left_value) + fabs(right_value))
    return (
        direction * (left_value - right_value) > slack
        or min(left_value, right_value) < splitter.node.context.lower - slack
        or max(left_value, right_value) > splitter.node.context.upper + slack
    )


cdef inline const double* branch_weights_of(const SplitInfo* info) noexcept nogil:
    if info.branch_weights == NULL:
        return info.sides
    return info.branch_weights


cdef inline double c45_epsilon() noexcept nogil:
    """J48 takes weights and scores this close to be equal."""
    return 1e-6


cdef int32_t heaviest(const double* weights, Py_ssize_t n) noexcept nogil
