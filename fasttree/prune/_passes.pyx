"""Passes over a tree's arrays. Parents come before their children, so a loop from the last node
to the first is bottom-up."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

import numpy as np


def subtree_maxima(const int32_t[::1] parent, const double[::1] values):
    """The largest value at or below each node."""
    result = np.array(values)
    cdef double[::1] largest = result
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            largest[parent[node]] = max(largest[parent[node]], largest[node])
    return result


def children_sums(const int32_t[::1] parent, const double[:, ::1] values):
    """The sum of the rows of each node's children."""
    result = np.zeros((values.shape[0], values.shape[1]))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t node, k
    with nogil:
        for node in range(1, parent.shape[0]):
            for k in range(sums.shape[1]):
                sums[parent[node], k] += values[node, k]
    return result


def subtree_sums(const int32_t[::1] parent, const double[:, :] values):
    """The sum of the rows of each node and of all the nodes below it."""
    result = np.array(values, order="C")
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t node, k
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            for k in range(sums.shape[1]):
                sums[parent[node], k] += sums[node, k]
    return result


def shrink_steps(
    const int32_t[::1] parent,
    const double[::1] n_rows,
    const double[:, ::1] plain,
    const double[::1] smoothings,
):
    """Top-down: the answers that `smoothing.py` describes, by node, smoothing and class."""
    result = np.empty((plain.shape[0], smoothings.shape[0], plain.shape[1]))
    cdef double[:, :, ::1] answers = result
    cdef Py_ssize_t node, above, v, k
    cdef double share, step
    result[0] = plain[0]
    with nogil:
        for node in range(1, plain.shape[0]):
            above = parent[node]
            for v in range(smoothings.shape[0]):
                share = 1 / (1 + smoothings[v] * (1 / n_rows[above] + 0.2 / n_rows[node]))
                for k in range(plain.shape[1]):
                    step = plain[node, k] - plain[above, k]
                    answers[node, v, k] = answers[above, v, k] + share * step
    return result


def outvoted(const double[:, ::1] class_weights, const double[::1] extra=None):
    """The weight outside each node's largest class, after `extra` is added to the classes."""
    result = np.empty(class_weights.shape[0])
    cdef double[::1] errors = result
    cdef Py_ssize_t node, k
    cdef double weight, largest, rest
    cdef bint adds = extra is not None
    with nogil:
        for node in range(class_weights.shape[0]):
            largest = rest = 0
            for k in range(class_weights.shape[1]):
                weight = class_weights[node, k] + (extra[k] if adds else 0)
                rest += min(weight, largest)
                largest = max(weight, largest)
            errors[node] = rest
    return result


def cheaper_as_leaf(
    const int32_t[::1] parent,
    const double[::1] as_leaf,
    const double[::1] as_split=None,
    double factor=1,
    double slack=0,
):
    """Bottom-up: marks the nodes whose cost as a leaf is at most `slack` plus `factor` times the
    cost of their pruned subtree. `as_split` is what a node itself adds to its subtree's cost."""
    cdef Py_ssize_t node, n = parent.shape[0]
    result = np.zeros(n, np.bool_)
    cdef uint8_t[::1] marked = result, has_children = np.zeros(n, np.bool_)
    cdef double[::1] subtree = np.zeros(n) if as_split is None else np.array(as_split)
    with nogil:
        for node in range(n - 1, -1, -1):
            marked[node] = (as_leaf[node] <= factor * subtree[node] + slack) | (
                not has_children[node]
            )
            if node > 0:
                subtree[parent[node]] += as_leaf[node] if marked[node] else subtree[node]
                has_children[parent[node]] = True
    return result


def sums_above(const double[::1] levels, const double[:, ::1] values, const double[::1] cutoffs):
    """For each of the falling cutoffs, the sum of the rows whose level is above it."""
    result = np.zeros((cutoffs.shape[0], values.shape[1]))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t node, k, at, span, half, n = cutoffs.shape[0]
    with nogil:
        for node in range(levels.shape[0]):
            if not levels[node] > cutoffs[n - 1]:
                continue
            at, span = n - 1, n
            while span > 1:
                half = span >> 1
                at -= half if levels[node] > cutoffs[at - half] else 0
                span -= half
            for k in range(sums.shape[1]):
                sums[at, k] += values[node, k]
        for at in range(1, n):
            for k in range(sums.shape[1]):
                sums[at, k] += sums[at - 1, k]
    return result


# Splits that cost-complexity pruning removes in one step, as an entry of a skew heap.
cdef struct Link:
    double alpha
    double gain
    int32_t leaves
    int32_t left
    int32_t right
    int32_t heap  # the links below this node, strongest first


def weakest_links(
    const int32_t[::1] parent, const int32_t[::1] n_children, const double[::1] gain
):
    """The least alpha at which each split is pruned, given the risk that it alone saves.

    A split's gain per added leaf is its alpha only if all the splits below it have gone by then.
    Those that would outlast it are merged into it, strongest first, which takes n log n in all
    where finding the weakest link again and again takes n².
    """
    cdef Py_ssize_t node, n = parent.shape[0]
    result = np.full(n, -INFINITY)
    cdef double[::1] alpha = result
    cdef uint8_t[::1] memory = np.full(n * sizeof(Link), 0xFF, np.uint8)  # every index is -1
    cdef Link* links = <Link*>&memory[0]
    cdef Link* link
    cdef Link* strongest
    with nogil:
        for node in range(n - 1, -1, -1):
            if n_children[node] == 0:
                continue
            link = &links[node]
            link.gain, link.leaves = gain[node], max(n_children[node] - 1, 1)
            while link.heap >= 0 and links[link.heap].alpha * link.leaves >= link.gain:
                strongest = &links[link.heap]
                link.gain += strongest.gain
                link.leaves += strongest.leaves
                link.heap = merge_heaps(links, strongest.left, strongest.right)
            alpha[node] = link.alpha = link.gain / link.leaves
            link.left = link.heap
            if node > 0:
                links[parent[node]].heap = merge_heaps(links, links[parent[node]].heap, node)
        for node in range(1, n):
            alpha[node] = min(alpha[node], alpha[parent[node]])
    return result


cdef inline int32_t merge_heaps(Link* links, int32_t first, int32_t second) noexcept nogil:
    cdef int32_t root = -1, rest
    cdef int32_t* hook = &root
    while first >= 0 and second >= 0:
        if links[first].alpha < links[second].alpha:
            first, second = second, first
        hook[0], rest = first, links[first].right
        links[first].right = links[first].left
        hook, first = &links[first].left, rest
    hook[0] = max(first, second)
    return root
