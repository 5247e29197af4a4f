"""Loops over the answers of nodes or rows that NumPy would do slowly."""

from libc.stdint cimport int32_t

import numpy as np


def blend_downward(const int32_t[::1] parent, const double[::1] own, const double[::1] own_share):
    """Top-down: each node's own value, with the rest of the share from its parent's result."""
    result = np.array(own)
    cdef double[::1] blend = result
    cdef Py_ssize_t node
    for node in range(1, parent.shape[0]):
        blend[node] += (1 - own_share[node]) * (blend[parent[node]] - own[node])
    return result


def first_largest(const double[:, ::1] scores, const Py_ssize_t[::1] order, double tolerance):
    """For each row, the first column in `order` that is within a share of the row's largest."""
    result = np.empty(scores.shape[0], np.intp)
    cdef Py_ssize_t[::1] chosen = result
    cdef Py_ssize_t row, k, n_columns = order.shape[0]
    cdef double enough
    with nogil:
        for row in range(scores.shape[0]):
            enough = scores[row, 0]
            for k in range(1, n_columns):
                enough = max(enough, scores[row, k])
            enough *= 1 - tolerance
            k = 0
            while k < n_columns - 1 and scores[row, order[k]] < enough:
                k += 1
            chosen[row] = order[k]
    return result
