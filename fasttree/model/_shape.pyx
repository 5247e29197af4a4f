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


def breadth_first(
    const int32_t[::1] first_child, const int32_t[::1] n_children, const int32_t[::1] stand_in
):
    """The nodes of the tree at node 0, in breadth-first order. Wherever the walk meets a node,
    it takes `stand_in[node]` instead, and goes on with that one's children.
    """
    result = np.empty(first_child.shape[0], np.int32)
    cdef int32_t[::1] order = result
    cdef Py_ssize_t k, done = 0, n = 1
    order[0] = stand_in[0]
    while done < n:
        for k in range(n_children[order[done]]):
            order[n] = stand_in[first_child[order[done]] + k]
            n += 1
        done += 1
    return result[:n]
