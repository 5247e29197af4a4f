"""Passes down a tree whose parents come before their children."""

from libc.stdint cimport int32_t, uint8_t

import numpy as np


def depths(const int32_t[::1] parent):
    result = np.zeros(parent.shape[0], np.int32)
    cdef int32_t[::1] depth = result
    cdef Py_ssize_t node
    for node in range(1, parent.shape[0]):
        depth[node] = depth[parent[node]] + 1
    return result


def reachable(const int32_t[::1] parent, const uint8_t[::1] to_leaf):
    """Which nodes have no marked ancestor."""
    result = np.ones(parent.shape[0], np.bool_)
    cdef uint8_t[::1] kept = result
    cdef Py_ssize_t node
    for node in range(1, parent.shape[0]):
        kept[node] = kept[parent[node]] and not to_leaf[parent[node]]
    return result


def leaf_sums(const int32_t[::1] parent, const double[::1] values):
    """For each node, the sum of `values` over the leaves under it, or its own if it is one."""
    result = np.zeros(parent.shape[0])
    cdef double[::1] sums = result
    cdef uint8_t[::1] has_children = np.zeros(parent.shape[0], np.uint8)
    cdef Py_ssize_t node
    for node in range(parent.shape[0] - 1, -1, -1):
        if not has_children[node]:
            sums[node] = values[node]
        if node > 0:
            sums[parent[node]] += sums[node]
            has_children[parent[node]] = True
    return result
