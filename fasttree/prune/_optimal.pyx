"""The least cost of a pruned tree for each number of leaves: a knapsack on the tree.

Sizes are counted as leaves beyond the fewest possible, so that every table starts at 0.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    STEPS_BETWEEN_SIGNALS = 1 << 26

cdef struct TableRange:
    int64_t start
    int64_t size


cdef class OptimalTrees:
    """The best pruned trees of up to `most_leaves` leaves, given each node's cost as a leaf."""

    cdef const int32_t[::1] first_child, n_children
    cdef TableRange[::1] own  # for each node, its table
    cdef TableRange[::1] joint  # and the table of the node together with its elder siblings
    cdef double[::1] tables

    def __cinit__(self, nodes, const double[::1] as_leaf, int64_t most_leaves):
        self.first_child, self.n_children = nodes.first_child, nodes.n_children
        span = np.dtype([("start", np.int64), ("size", np.int64)])
        self.own, self.joint = np.zeros(len(nodes), span), np.zeros(len(nodes), span)
        self.tables = np.full(self.lay_out(nodes.parent, most_leaves), INFINITY)
        with nogil:
            self.fill(as_leaf)

    @property
    def costs(self):
        """The least cost with 1, 2, ... leaves. Infinity where no tree has that many."""
        return np.array(self.tables[self.own[0].start : self.own[0].start + self.own[0].size])

    cdef int64_t lay_out(self, const int32_t[::1] parent, int64_t most_leaves) except -1:
        """Gives each table the room that its subtree and the budget can use. Returns the total."""
        cdef Py_ssize_t node, child, first, n = parent.shape[0]
        cdef int64_t[::1] spare = np.empty(n, np.int64)  # the leaves that a node may add
        cdef int64_t size, total = 0
        spare[0] = most_leaves - 1
        for node in range(1, n):
            spare[node] = spare[parent[node]] - (self.n_children[parent[node]] - 1)
        for node in range(n - 1, -1, -1):
            first, size = self.first_child[node], 1
            if spare[node] < 0:
                continue
            if self.n_children[node] > 1 and spare[first] >= 0:
                self.joint[first] = self.own[first]
                size = self.own[first].size
                for child in range(first + 1, first + self.n_children[node]):
                    size = min(size + self.own[child].size - 1, spare[child] + 1)
                    self.joint[child] = TableRange(total, size)
                    total += size
                size += self.n_children[node] - 1
            self.own[node] = TableRange(total, size)
            total += size
        return total

    cdef int fill(self, const double[::1] as_leaf) except -1 nogil:
        cdef Py_ssize_t node, child, first, last, j
        cdef double* tables = &self.tables[0]
        cdef int64_t steps = 0
        for node in range(as_leaf.shape[0] - 1, -1, -1):
            if self.own[node].size > 0:
                tables[self.own[node].start] = as_leaf[node]
            if self.own[node].size <= 1:
                continue
            first = self.first_child[node]
            last = first + self.n_children[node] - 1
            for child in range(first + 1, last + 1):
                combine(tables, self.joint[child - 1], self.own[child], self.joint[child])
                steps += self.joint[child - 1].size * self.own[child].size
            for j in range(self.joint[last].size):
                tables[self.own[node].start + last - first + j] = tables[self.joint[last].start + j]
            if steps > STEPS_BETWEEN_SIGNALS:
                steps = 0
                with gil:
                    PyErr_CheckSignals()
        return 0

    def splits(self, int64_t n_leaves):
        """The nodes that stay split in the best tree with exactly so many leaves."""
        cdef const double* tables = &self.tables[0]
        if not 1 <= n_leaves <= self.own[0].size or (
            tables[self.own[0].start + n_leaves - 1] == INFINITY
        ):
            raise ValueError(f"no pruned tree has {n_leaves} leaves")
        result = np.zeros(n_leaves, np.intp)
        cdef Py_ssize_t[::1] queue = result
        cdef int64_t[::1] added = np.full(n_leaves, n_leaves - 1, np.int64)
        cdef Py_ssize_t at = 0, count = n_leaves > 1, child, first
        cdef int64_t left, taken
        with nogil:
            while at < count:
                first = self.first_child[queue[at]]
                left = added[at] - (self.n_children[queue[at]] - 1)
                for child in range(first + self.n_children[queue[at]] - 1, first - 1, -1):
                    taken = left
                    if child > first:
                        taken = best_share(tables, self.joint[child - 1], self.own[child], left)
                    if taken > 0:
                        queue[count], added[count] = child, taken
                        count += 1
                    left -= taken
                at += 1
        return result[:count]


cdef inline void combine(
    double* tables, TableRange first, TableRange second, TableRange both
) noexcept nogil:
    """both[s] = the least first[i] + second[s - i]."""
    if first.size > second.size:  # The longer table goes in the loop that vectorises.
        first, second = second, first
    cdef const double* costs = tables + second.start
    cdef double* least
    cdef double cost, total
    cdef int64_t i, j
    for i in range(min(first.size, both.size)):
        cost, least = tables[first.start + i], tables + both.start + i
        for j in range(min(second.size, both.size - i)):
            total = cost + costs[j]
            least[j] = total if total < least[j] else least[j]


cdef inline int64_t best_share(
    const double* tables, TableRange first, TableRange second, int64_t size
) noexcept nogil:
    """How much of `size` goes to the second table in the cheapest combination."""
    cdef int64_t j, best = max(0, size - first.size + 1)
    cdef double total, least = INFINITY
    for j in range(best, min(size + 1, second.size)):
        total = tables[first.start + size - j] + tables[second.start + j]
        if total < least:
            least, best = total, j
    return best
