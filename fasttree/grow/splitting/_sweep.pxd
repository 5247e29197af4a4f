from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.splitting._splitter cimport Scan, Splitter
from fasttree.grow.splitting._statistics cimport StatsKind

# Rows in the order of one feature. `order` holds indices into the other arrays.
cdef struct SortedRun:
    const uint32_t* order  # by ascending value
    Py_ssize_t n  # how many rows
    const double* values  # of the feature
    const double* weights  # NULL if all are 1
    const double* weighted_targets  # weight times target, for two classes or regression
    const int32_t* labels  # for many classes


cdef inline double weight_at(const SortedRun* run, Py_ssize_t i) noexcept nogil:
    return 1 if run.weights == NULL else run.weights[run.order[i]]


cdef inline bint differ(const SortedRun* run, Py_ssize_t earlier, Py_ssize_t later) noexcept nogil:
    return run.values[run.order[earlier]] < run.values[run.order[later]]


cdef inline bint threshold_fits(const SortedRun* run, Py_ssize_t i) noexcept nogil:
    """Whether a threshold fits after the i-th row."""
    return differ(run, i, i + 1)


cdef void run_add(
    const SortedRun* run, Py_ssize_t start, Py_ssize_t end, double* stats, StatsKind kind
) noexcept nogil
cdef void sweep(
    Splitter splitter, const Scan* scan, const SortedRun* run, double* left, double* scratch
) noexcept nogil
