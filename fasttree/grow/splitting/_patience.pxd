# Stops a branch after a run of weak splits, which are those whose gain chance could explain.
#
# Pruning removes nearly all that grows below such a run. A weak split can still uncover an
# interaction, so the run may be longer in a large node, where more is at stake. The rule reads only
# a node and its path, so it does not depend on the order in which nodes are grown.

from libc.math cimport sqrt

from fasttree.grow.splitting._statistics cimport CLASSES, ROWS, WEIGHT
from fasttree.grow.splitting._splitter cimport SplitRules
from fasttree.model._criteria cimport SUM_OF_X_LOG_X
from fasttree.model._logarithm cimport portable_log2


cdef inline bint is_out_of_patience(double patience, int n_weak, double n_rows) noexcept nogil:
    """One weak split ends a branch of 128 rows, and each doubling allows `patience` more."""
    return n_weak > 0 and n_weak >= 1 + patience * portable_log2(max(n_rows / 128, 1))


cdef inline double chance_gain(
    const SplitRules* rules, const double* summary, double cost
) noexcept nogil:
    """A gain that the best split of this node would seldom pass if its targets were noise.

    One split of noise gains `unit` times a chi-squared variable. The root of that variable exceeds
    its usual size by z with a chance of about exp(-z^2 / 2), and the search has a number of
    independent tries that grows with the features and with the logarithm of the rows.
    """
    cdef double ln_2 = 0.6931471805599453, n_rows = summary[ROWS], n_present = 0
    cdef Py_ssize_t k
    for k in range(rules.n_classes):
        n_present += summary[CLASSES + k] > 0
    cdef double freedom = max(n_present - 1, 1), unit = cost / n_rows / freedom
    if rules.criterion.formula == SUM_OF_X_LOG_X:
        unit = min(unit, summary[WEIGHT] / n_rows / (2 * ln_2))
    cdef double n_tries = 16 * rules.max_features * portable_log2(n_rows)
    cdef double root = sqrt(freedom) - 1 + sqrt(2 * ln_2 * portable_log2(n_tries))
    # No split of a few rows can beat chance. One that removes much of the cost still counts, so
    # that data without noise is fitted to the end.
    return min(unit * root * root, 0.31 * cost)
