"""One pass over scored rows, to the few sums from which every score follows.

The arrays of a call have one entry for each row. `weights` is None if all rows weigh 1.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t

ctypedef fused target:
    int32_t
    double


def add_classes(
    const Py_ssize_t[::1] places,
    const int32_t[::1] classes,
    const double[::1] weights,
    double[:, ::1] out,
):
    """Adds each row's weight to ``out[place, class + 1]``, so that class -1 comes first."""
    cdef Py_ssize_t i
    cdef bint weighted = weights is not None
    with nogil:
        for i in range(places.shape[0]):
            out[places[i], classes[i] + 1] += weights[i] if weighted else 1


def add_moments(
    const Py_ssize_t[::1] nodes,
    const target[::1] targets,
    const double[::1] weights,
    const double[::1] shares,
    const double[::1] centres,
    int32_t positive,
    double[:, ::1] out,
):
    """Adds 1, w·d, w·d², w and w² to each row's node, times the share of the row that ends there.

    d is the target less the node's centre. A class counts as 1 if it is `positive`, else as 0,
    and w·d² is then left out. All the calls on one `out` must have weights, or none.
    """
    cdef Py_ssize_t i
    cdef bint weighted = weights is not None, shared = shares is not None
    cdef double weight, share, deviation
    cdef double* sums
    with nogil:
        for i in range(nodes.shape[0]):
            weight, share = weights[i] if weighted else 1, shares[i] if shared else 1
            sums = &out[nodes[i], 0]
            sums[0] += share
            if target is double:
                deviation = targets[i] - centres[nodes[i]]
                sums[2] += share * weight * deviation * deviation
            else:
                deviation = <int>(targets[i] == positive)
            sums[1] += share * weight * deviation
            if weighted:
                sums[3] += share * weight
                sums[4] += share * weight * weight
        if not weighted:
            for i in range(out.shape[0]):
                out[i, 3] = out[i, 4] = out[i, 0]


def mean_errors(
    const double[::1] actual, const double[::1] predicted, const double[::1] weights, double root
):
    """The target's mean and variance, the mean squared and absolute error, and the mean absolute
    error of always predicting `root`.
    """
    cdef Py_ssize_t i
    cdef bint weighted = weights is not None
    # Deviations from one of the targets lose no digits to a large mean, and are 0 if all are equal.
    cdef double centre = actual[0], weight, deviation, error
    cdef double total = 0, first = 0, second = 0, squared = 0, absolute = 0, from_root = 0
    with nogil:
        for i in range(actual.shape[0]):
            weight = weights[i] if weighted else 1
            deviation, error = actual[i] - centre, actual[i] - predicted[i]
            total += weight
            first += weight * deviation
            second += weight * deviation * deviation
            squared += weight * error * error
            absolute += weight * fabs(error)
            from_root += weight * fabs(actual[i] - root)
    first /= total
    variance = max(second / total - first * first, 0.0)
    return centre + first, variance, squared / total, absolute / total, from_root / total
