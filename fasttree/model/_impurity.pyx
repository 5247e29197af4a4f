"""The impurities of `_impurity.pxd`, for whole arrays."""

import numpy as np

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "gain_ratio": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}

cdef double tabulated[N_TABULATED]
cdef int count
for count in range(1, N_TABULATED):
    tabulated[count] = count * portable_log2(count)
X_LOG2_X = tabulated


def class_costs(const double[:, ::1] class_weights, str criterion):
    """For each row of weights, their sum times their Gini impurity or their entropy in bits."""
    cdef Criterion measure = CRITERIA[criterion]
    cdef Py_ssize_t row, k, n_classes = class_weights.shape[1]
    cdef double weight
    result = np.empty(class_weights.shape[0])
    cdef double[::1] costs = result
    with nogil:
        for row in range(class_weights.shape[0]):
            weight = 0
            for k in range(n_classes):
                weight += class_weights[row, k]
            costs[row] = class_cost(measure, &class_weights[row, 0], n_classes, weight)
    return result
