"""Every split criterion, each in one block. `_criteria.pxd` says what the fields mean."""

from libc.math cimport fabs
from libc.stdlib cimport calloc

from fasttree.model._logarithm cimport natural_log, portable_log2, x_log2_x

import numpy as np

cdef dict addresses = {}  # of each criterion's struct, by name
cdef Criterion* new_criterion


cdef Criterion* define(Needs needs, tuple names) except NULL:
    """Registers a criterion whose other fields are all still empty."""
    cdef Criterion* criterion = <Criterion*>calloc(1, sizeof(Criterion))
    if criterion == NULL:
        raise MemoryError()
    criterion.needs = needs
    addresses.update(dict.fromkeys(names, <size_t>criterion))
    return criterion


cdef const Criterion* criterion_named(str name) except NULL:
    cdef const Criterion* criterion = <Criterion*><size_t>addresses[name]
    if classifies(criterion) and criterion.class_cost == NULL:
        raise NotImplementedError(f"criterion {name!r} has no class_cost")
    if not classifies(criterion) and criterion.row_loss == NULL:
        raise NotImplementedError(f"criterion {name!r} has no row_loss")
    if criterion.needs == MEAN and criterion.mean_cost == NULL:
        raise NotImplementedError(f"criterion {name!r} has no mean_cost")
    return criterion


def is_concave(str name):
    """Whether the gain inside a bin of a histogram can be bounded."""
    return criterion_named(name).concave


def class_costs(const double[:, ::1] class_weights, str name):
    """The cost of each row of class weights, under a classification criterion."""
    cdef const Criterion* criterion = criterion_named(name)
    cdef Py_ssize_t row, k, n_classes = class_weights.shape[1]
    cdef double weight
    if not classifies(criterion):
        raise ValueError(f"criterion {name!r} is not for classification")
    result = np.zeros(class_weights.shape[0])
    cdef double[::1] costs = result
    with nogil:
        for row in range(class_weights.shape[0]):
            weight = 0
            for k in range(n_classes):
                weight += class_weights[row, k]
            if weight > 0:
                costs[row] = criterion.class_cost(&class_weights[row, 0], n_classes, weight)
    return result


# Gini impurity.

cdef double gini_cost(const double* weights, Py_ssize_t n_classes, double weight) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n_classes):
        total += weights[k] * (weight - weights[k])
    return total / weight


cdef double gini_largest_term(double weight, double estimate) noexcept nogil:
    return weight


cdef double gini_variance(double mean) noexcept nogil:
    """With two classes, the Gini cost is exactly twice the squared error."""
    return 0.5


new_criterion = define(CLASS_WEIGHTS, ("gini",))
new_criterion.class_cost = gini_cost
new_criterion.largest_term = gini_largest_term
new_criterion.concave = True
new_criterion.screen_variance = gini_variance
new_criterion.formula = SUM_OF_SQUARES


# Half Gini impurity and half the weight that a leaf misclassifies. Errors are too flat a guide for
# greedy growth, so only lookahead uses this.

cdef double ERROR_SHARE = 0.5


cdef double gini_and_errors_cost(
    const double* weights, Py_ssize_t n_classes, double weight
) noexcept nogil:
    cdef double most = 0
    cdef Py_ssize_t k
    for k in range(n_classes):
        most = max(most, weights[k])
    return (1 - ERROR_SHARE) * gini_cost(weights, n_classes, weight) + ERROR_SHARE * (weight - most)


new_criterion = define(CLASS_WEIGHTS, ("gini_and_errors",))
new_criterion.class_cost = gini_and_errors_cost
new_criterion.largest_term = gini_largest_term
new_criterion.concave = True
new_criterion.formula, new_criterion.error_share = SUM_OF_SQUARES, ERROR_SHARE


# Entropy in bits. The gain ratio has the same cost, and differs in how a feature is chosen.

cdef double entropy_cost(const double* weights, Py_ssize_t n_classes, double weight) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(n_classes):
        total += x_log2_x(weights[k])
    return x_log2_x(weight) - total


cdef double entropy_largest_term(double weight, double estimate) noexcept nogil:
    return weight * (1 + fabs(portable_log2(weight)))


cdef double entropy_variance(double mean) noexcept nogil:
    """The gain in nats is at most Pearson's chi-squared times -ln(1 - m) (1 - m) / m, where m is
    the rarer class's share. That ratio is reached by a side that lacks the class. The first
    terms of its series are a little larger, and 0.693 is just under ln 2.
    """
    cdef double m = min(mean, 1 - mean)
    return 0.693 * mean * (1 - mean) / (1 - m / 2 - m * m / 6)


new_criterion = define(CLASS_WEIGHTS, ("entropy", "gain_ratio"))
new_criterion.class_cost = entropy_cost
new_criterion.largest_term = entropy_largest_term
new_criterion.concave = True
new_criterion.screen_variance = entropy_variance
new_criterion.formula = SUM_OF_X_LOG_X


# Squared error.

cdef double squared_loss(double target, double estimate) noexcept nogil:
    return (target - estimate) * (target - estimate)


cdef double squared_cost(double weight, double target_sum) noexcept nogil:
    """Leaves out the sum of the squared targets."""
    return -target_sum * (target_sum / weight)


cdef double squared_variance(double mean) noexcept nogil:
    return 1


new_criterion = define(MEAN, ("squared_error",))
new_criterion.row_loss = squared_loss
new_criterion.mean_cost = squared_cost
new_criterion.shift_invariant = True
new_criterion.concave = True
new_criterion.screen_variance = squared_variance
new_criterion.formula = SUM_OF_SQUARES


# Half the Poisson deviance.

cdef double poisson_loss(double target, double estimate) noexcept nogil:
    if target <= 0:
        return estimate
    # An estimate of 0 would make the loss, and every sum that holds it, infinite.
    return target * natural_log(min(target / estimate, 1e16)) - target + estimate


cdef double poisson_training_loss(double target, double mean) noexcept nogil:
    """Leaves out (mean - target)."""
    return target * natural_log(target / mean) if target > 0 else 0.0


cdef double poisson_cost(double weight, double target_sum) noexcept nogil:
    """Leaves out the sum of target * ln(target)."""
    return -target_sum * natural_log(target_sum / weight) if target_sum > 0 else 0.0


cdef double poisson_largest_term(double weight, double estimate) noexcept nogil:
    return weight * estimate * (1 + fabs(portable_log2(estimate)))


cdef double poisson_variance(double mean) noexcept nogil:
    """Half the deviance is at most Pearson's chi-squared."""
    return mean


new_criterion = define(MEAN, ("poisson",))
new_criterion.row_loss = poisson_loss
new_criterion.mean_cost = poisson_cost
new_criterion.needs_positive_mean = True
new_criterion.training_loss = poisson_training_loss
new_criterion.largest_term = poisson_largest_term
new_criterion.concave = True
new_criterion.screen_variance = poisson_variance


# Absolute error.

cdef double absolute_loss(double target, double estimate) noexcept nogil:
    return fabs(target - estimate)


new_criterion = define(MEDIAN, ("absolute_error",))
new_criterion.row_loss = absolute_loss
new_criterion.shift_invariant = True
