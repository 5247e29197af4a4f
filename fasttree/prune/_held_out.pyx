"""Loops over held-out rows: the losses that they bring to each node of a tree."""

from libc.stdint cimport int32_t, uint32_t

from fasttree.model._criteria cimport Criterion, criterion_named
from fasttree.model._logarithm cimport natural_log

import numpy as np

from fasttree.prune._passes import subtree_sums

cdef enum:
    MOST_VARIANTS = 16

cdef double LARGEST_LOSS = 1e100  # Sums of weighted squares of this stay finite.
cdef double LEAST_PROBABILITY = 1e-9  # Unsmoothed answers can be 0, whose log loss is infinite.
WORST_LOG_LOSS = -natural_log(LEAST_PROBABILITY)


def log_losses(const double[::1] probabilities):
    """Unlike NumPy's logarithm, this gives the same digits on every processor."""
    result = np.empty(probabilities.shape[0])
    cdef double[::1] losses = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(losses.shape[0]):
            losses[i] = -natural_log(max(probabilities[i], LEAST_PROBABILITY))
    return result


cdef class Losses:
    """What a row loses if a node answers it, under each of a few variants of the answers."""

    cdef readonly Py_ssize_t n_variants

    cdef void at(self, Py_ssize_t node, double target, double* losses) noexcept nogil:
        """Writes the loss under each variant. The subclasses say how."""
        pass


cdef class ClassLosses(Losses):
    """From a table by node, variant and class. A class that training did not see is -1."""

    cdef const double[:, :, ::1] table
    cdef double of_unseen_class

    def __init__(self, table, double of_unseen_class):
        self.table, self.of_unseen_class = table, of_unseen_class
        self.n_variants = table.shape[1]

    cdef void at(self, Py_ssize_t node, double target, double* losses) noexcept nogil:
        cdef Py_ssize_t variant, k = <Py_ssize_t>target
        for variant in range(self.n_variants):
            losses[variant] = self.table[node, variant, k] if k >= 0 else self.of_unseen_class


cdef class RegressionLosses(Losses):
    """The criterion's loss, in multiples of `unit`, from estimates by node and variant."""

    cdef const double[:, ::1] estimates
    cdef const Criterion* criterion
    cdef double per_unit

    def __init__(self, estimates, str criterion, double unit):
        self.estimates, self.per_unit = estimates, 1 / unit
        self.criterion = criterion_named(criterion)
        self.n_variants = estimates.shape[1]

    cdef void at(self, Py_ssize_t node, double target, double* losses) noexcept nogil:
        cdef Py_ssize_t variant
        cdef double loss
        for variant in range(self.n_variants):
            loss = self.criterion.row_loss(target, self.estimates[node, variant])
            losses[variant] = min(loss * self.per_unit, LARGEST_LOSS)


def losses_by_node(
    Losses losses not None,
    const int32_t[::1] parent,
    const Py_ssize_t[::1] ends,
    const double[::1] targets,
    const double[::1] weights,
):
    """The sums of the loss and of its square at each node, under the first variant.

    The first array is of the rows that pass through the node, the second of those that end there.
    """
    result = np.zeros((2, parent.shape[0], 2))
    cdef double[:, :, ::1] sums = result
    cdef double loss[MOST_VARIANTS]
    cdef Py_ssize_t i, node
    check_variants(losses)
    if isinstance(losses, ClassLosses):
        add_up_by_class(losses, parent, ends, targets, weights, sums)
        return result
    with nogil:
        for i in range(ends.shape[0]):
            node = ends[i]
            while node >= 0:
                losses.at(node, targets[i], loss)
                sums[0, node, 0] += weights[i] * loss[0]
                sums[0, node, 1] += weights[i] * loss[0] * loss[0]
                if node == ends[i]:
                    sums[1, node, 0] += weights[i] * loss[0]
                    sums[1, node, 1] += weights[i] * loss[0] * loss[0]
                node = parent[node]
    return result


cdef int add_up_by_class(
    ClassLosses losses, const int32_t[::1] parent, const Py_ssize_t[::1] ends,
    const double[::1] targets, const double[::1] weights, double[:, :, ::1] sums,
) except -1:
    """Rows of one class all lose the same at a node. So their weights are added up the tree, which
    is much quicker than walking up from each row.
    """
    cdef Py_ssize_t i, n_classes = losses.table.shape[2]
    # The first column is for the class -1, so each class is one column further on.
    cdef double[:, ::1] ended = np.zeros((parent.shape[0], n_classes + 1))
    with nogil:
        for i in range(ends.shape[0]):
            ended[ends[i], <Py_ssize_t>targets[i] + 1] += weights[i]
    add_class_losses(losses, subtree_sums(parent, ended), sums[0])
    add_class_losses(losses, ended, sums[1])
    return 0


cdef void add_class_losses(
    ClassLosses losses, const double[:, ::1] weights, double[:, ::1] sums
) noexcept:
    """Adds each node's losses and their squares, given its weight of each class from -1 on."""
    cdef double loss[MOST_VARIANTS]
    cdef Py_ssize_t node, k
    with nogil:
        for node in range(weights.shape[0]):
            for k in range(weights.shape[1]):
                if weights[node, k] != 0:
                    losses.at(node, k - 1, loss)
                    sums[node, 0] += weights[node, k] * loss[0]
                    sums[node, 1] += weights[node, k] * loss[0] * loss[0]


def losses_by_tree(
    Losses losses not None,
    const int32_t[::1] parent,
    const Py_ssize_t[::1] first_tree,
    Py_ssize_t n_trees,
    const Py_ssize_t[::1] ends,
    const double[::1] targets,
    const double[::1] weights,
    const uint32_t[::1] blocks,
    Py_ssize_t n_blocks,
):
    """The sums of the losses of nested trees, by block of rows, tree and variant.

    The trees are listed from small to large, and `first_tree` is the first in which each node is
    split. A row's loss changes only from one such tree to the next along its path. So one walk up
    the path records those changes, and a running total over the trees gives all their sums.
    """
    cdef Py_ssize_t i, v, node, tree, n_variants = losses.n_variants
    result = np.zeros((n_blocks, n_trees, n_variants))
    cdef double[:, :, ::1] sums = result
    cdef double below[MOST_VARIANTS]
    cdef double above[MOST_VARIANTS]
    cdef double* changes
    check_variants(losses)
    with nogil:
        for i in range(ends.shape[0]):
            node, changes = ends[i], &sums[blocks[i], 0, 0]
            while node > 0 and first_tree[parent[node]] >= n_trees:
                node = parent[node]
            losses.at(node, targets[i], below)
            while node > 0:
                tree = first_tree[parent[node]]
                while node > 0 and first_tree[parent[node]] == tree:
                    node = parent[node]
                losses.at(node, targets[i], above)
                for v in range(n_variants):
                    changes[tree * n_variants + v] += weights[i] * (below[v] - above[v])
                    below[v] = above[v]
            for v in range(n_variants):
                changes[v] += weights[i] * below[v]
        for i in range(n_blocks):
            changes = &sums[i, 0, 0]
            for v in range(n_variants, n_trees * n_variants):
                changes[v] += changes[v - n_variants]
    return result


cdef int check_variants(Losses losses) except -1:
    if not 1 <= losses.n_variants <= MOST_VARIANTS:
        raise ValueError(f"expected 1 to {MOST_VARIANTS} variants, got {losses.n_variants}")
    return 0
