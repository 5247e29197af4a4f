# What the engine knows about a split criterion. `_criteria.pyx` defines each one.
#
# A "cost" is an impurity times the weight of the rows, so that the costs of branches add up.
# A split's "gain" is the node's cost less the costs of its branches.

# What a criterion must know about a set of rows to give their cost.
cdef enum Needs:
    CLASS_WEIGHTS  # classification: the total weight of each class
    MEAN  # regression: the total weight, and the weighted sum of the targets
    MEDIAN  # regression: every target, because no sum will do; see grow/presorted/_median.pyx

# Formulas that the engine can update row by row, and bound more tightly than others.
cdef enum Formula:
    OTHER_FORMULA
    SUM_OF_SQUARES  # exactly Gini impurity, or exactly squared error
    SUM_OF_X_LOG_X  # exactly entropy in bits

cdef struct Criterion:
    Needs needs

    # Required for CLASS_WEIGHTS: the cost of rows with these class weights, whose sum `weight` is
    # positive. It is 0 for a single class. Rounding may leave a class weight just below 0.
    double (*class_cost)(const double* weights, Py_ssize_t n_classes, double weight) noexcept nogil
    # Required for regression: the loss of predicting `estimate` for one row of weight 1.
    # Pruning scores held-out rows with it.
    double (*row_loss)(double target, double estimate) noexcept nogil
    # Required for MEAN: the total loss of rows around their mean. It may leave out any term that
    # depends on each row alone, because no split changes the sum of those.
    double (*mean_cost)(double weight, double target_sum) noexcept nogil

    # All other fields are optional, and start as NULL, False or 0.

    # Whether a branch needs a positive mean, so that a branch of zeros alone is refused.
    bint needs_positive_mean
    # Whether adding a constant to all targets leaves the gains as they are. If so, targets are
    # measured from the node's estimate, which loses fewer digits.
    bint shift_invariant
    # Replaces `row_loss` on a node's own rows, and may leave out terms that add up to 0 there.
    double (*training_loss)(double target, double mean) noexcept nogil
    # The size of the largest term in the cost of a node, if that can far exceed the cost. Gains
    # within its rounding error count as tied.
    double (*largest_term)(double weight, double estimate) noexcept nogil

    # The others only save time. Each is a mathematical claim, and a false one loses splits.

    # The cost is concave in the class weights, or in the weight and target sum. Large nodes can
    # then be searched by histogram. Otherwise every threshold is scored.
    bint concave
    # For two classes (as targets 0 and 1) or regression: a number v such that no way of dividing
    # rows with this mean gains more than the squared error that it removes, divided by v.
    # grow/splitting/_screen.pxd then rejects most thresholds without scoring them.
    double (*screen_variance)(double mean) noexcept nogil
    Formula formula
    # With Gini's formula: this share of the cost is instead the weight outside the heaviest class.
    double error_share


cdef const Criterion* criterion_named(str name) except NULL


cdef inline bint classifies(const Criterion* criterion) noexcept nogil:
    return criterion.needs == CLASS_WEIGHTS
