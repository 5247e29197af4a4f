"""Loops over held-out rows: the losses that they bring to each node, and their folds."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fasttree.model._cells cimport Cells, column_gather
from fasttree.model._impurity cimport ABSOLUTE_ERROR, POISSON, Criterion, portable_log2

import numpy as np

from fasttree.model._impurity import CRITERIA

cdef enum:
    BLOCK = 256

# The columns of a node's sums, as tally.py names them.
cdef enum:
    ERROR
    ERROR_SQUARED
    LOSS
    LOSS_SQUARED
    N_SUMS

cdef double LN_2 = 0.6931471805599453


def class_losses(
    const int32_t[::1] parent,
    const double[:, ::1] answers,
    const Py_ssize_t[::1] labels,
    const Py_ssize_t[::1] ends,
    const int32_t[::1] targets,
    const double[::1] weights,
):
    """The sums of the rows that pass through each node, and of those that end there.

    The loss is the balanced error: the error if training had given all classes the same weight.
    """
    cdef Py_ssize_t i, k, node, n = parent.shape[0], n_classes = answers.shape[1]
    # Column 0 is for the classes that training did not see.
    cdef double[:, ::1] counts = np.zeros((n, n_classes + 1))
    cdef double[::1] factors = np.zeros(n_classes)
    cdef Py_ssize_t[::1] favoured = np.zeros(n, np.intp)
    cdef double lift, most, n_seen = 0
    result = np.zeros((2, n, N_SUMS))
    cdef double[:, :, ::1] sums = result
    with nogil:
        for k in range(n_classes):
            n_seen += answers[0, k] > 0
        for k in range(n_classes):
            if answers[0, k] > 0:
                factors[k] = 1 / (n_seen * max(answers[0, k], 1e-100))  # Its square stays finite.
        for i in range(ends.shape[0]):
            counts[ends[i], targets[i] + 1] += weights[i]
        for node in range(n):
            most = 0
            for k in range(n_classes):
                lift = answers[node, k] * factors[k]
                if lift > most * (1 + 1e-9):
                    most, favoured[node] = lift, k
            add_classes(&sums[1, node, 0], &counts[node, 0], labels[node], favoured[node], factors)
        for node in range(n - 1, -1, -1):
            add_classes(&sums[0, node, 0], &counts[node, 0], labels[node], favoured[node], factors)
            if node > 0:
                for k in range(n_classes + 1):
                    counts[parent[node], k] += counts[node, k]
    return result


cdef inline void add_classes(
    double* sums, const double* counts, Py_ssize_t label, Py_ssize_t favoured, double[::1] factors
) noexcept nogil:
    cdef Py_ssize_t k
    add_row(sums, counts[0], 1, 0)
    for k in range(factors.shape[0]):
        add_row(sums, counts[k + 1], k != label, factors[k] * (k != favoured))


def regression_losses(
    const int32_t[::1] parent,
    const double[:, ::1] answers,
    str criterion,
    const Py_ssize_t[::1] ends,
    const double[::1] targets,
    const double[::1] weights,
):
    """As `class_losses`. The error and the loss are both the criterion's."""
    cdef Criterion measure = CRITERIA[criterion]
    cdef Py_ssize_t i, node
    cdef double loss
    result = np.zeros((2, parent.shape[0], N_SUMS))
    cdef double[:, :, ::1] sums = result
    with nogil:
        for i in range(ends.shape[0]):
            node = ends[i]
            loss = row_loss(measure, targets[i], answers[node, 0])
            add_row(&sums[1, node, 0], weights[i], loss, loss)
            while node >= 0:
                loss = row_loss(measure, targets[i], answers[node, 0])
                add_row(&sums[0, node, 0], weights[i], loss, loss)
                node = parent[node]
    return result


cdef inline double row_loss(Criterion criterion, double target, double estimate) noexcept nogil:
    if criterion == ABSOLUTE_ERROR:
        return fabs(target - estimate)
    if criterion != POISSON:
        return (target - estimate) * (target - estimate)
    if target <= 0:
        return estimate
    # An estimate of 0 would make the loss, and every sum that holds it, infinite.
    return target * LN_2 * portable_log2(min(target / estimate, 1e16)) - target + estimate


cdef inline void add_row(double* sums, double weight, double error, double loss) noexcept nogil:
    sums[ERROR] += weight * error
    sums[ERROR_SQUARED] += weight * error * error
    sums[LOSS] += weight * loss
    sums[LOSS_SQUARED] += weight * loss * loss


def row_hashes(
    Cells cells not None, const uint32_t[::1] rows, const double[::1] targets, uint64_t seed
):
    """A random number for each row that depends on its values alone, not on where it stands."""
    result = np.empty(rows.shape[0], np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef double values[BLOCK]
    cdef Py_ssize_t i, j, size, start = 0
    with nogil:
        while start < rows.shape[0]:
            size = min(rows.shape[0] - start, BLOCK)
            for i in range(start, start + size):
                hashes[i] = stir(stir(seed, 1), targets[i])
            for j in range(cells.n_columns):
                column_gather(&cells.views[j], &rows[start], size, values)
                for i in range(size):
                    hashes[start + i] = stir(hashes[start + i], values[i])
            start += size
    return result


cdef inline uint64_t stir(uint64_t state, double value) noexcept nogil:
    """One round of the SplitMix64 mixer. Both zeros count as one value, and so do all NaNs."""
    cdef uint64_t bits = 1
    if value == value:
        value += 0.0
        memcpy(&bits, &value, 8)
    state = (state ^ bits) + 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)
