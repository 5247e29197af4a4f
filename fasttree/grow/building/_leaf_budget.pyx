"""Stops a depth-first growth where `max_leaf_nodes` is sure to leave the splits out.

Best-first growth reaches a split only after those above it, so it takes splits in order of their
"path gain": the least gain of the split and its ancestors. Once enough splits are known, the path
gain of the last one that fits is a floor for all the others. The floor only rises, and whatever
the order of the nodes it stays at or below that of the final tree.
"""

cimport cython

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._splitter cimport path_gain_below

cdef double SLACK = 1e-8  # more than best_first.py rounds off a gain
cdef double SPLITS_THAT_REPAY_SORTING = 100


@cython.final
cdef class LeafBudget:
    def __cinit__(self, Splitter splitter):
        rules, schema = splitter.arguments[:2]
        self.splitter, self.heap = splitter, Buffer()
        # A multiway split may be passed over for its size, and then lesser gains still count.
        is_binary = rules.categorical_split != "multiway" or all(
            len(column.categories) <= 2 or column.kind != "category" for column in schema.features
        )
        if rules.max_leaf_nodes is not None and is_binary:
            self.most_splits = rules.max_leaf_nodes - 1

    cdef int count(self, const SplitInfo* info) except -1 nogil:
        """Takes note of the open node's split, and raises the splitter's limits if it can."""
        if self.most_splits == 0:
            return 0
        cdef double gain = path_gain_below(self.splitter, info)
        cdef double* heap = <double*>reserve(self.heap, (self.n + 1) * sizeof(double))
        if self.n < self.most_splits:
            push(heap, self.n, gain)
            self.n += 1
        elif gain > heap[0]:
            replace_least(heap, self.n, gain)
        if self.n == self.most_splits:
            self.least_gain = heap[0] * (1 - SLACK)
            self.splitter.rules.min_gain = max(self.splitter.rules.min_gain, self.least_gain)
            self.splitter.rules.min_cost = max(self.splitter.rules.min_cost, self.least_gain)
        return 0

    cdef bint leaves_room_to_presort(self, double weight) noexcept nogil:
        """Whether a node of this weight is likely to get enough splits to repay sorting its rows.
        """
        cdef double share = weight / self.splitter.rules.root_weight
        return self.most_splits == 0 or self.most_splits * share > SPLITS_THAT_REPAY_SORTING

    cdef bint rules_out(self, const NodeContext* context) noexcept nogil:
        return self.least_gain > 0 and context.path_gain < self.least_gain


cdef inline void push(double* heap, Py_ssize_t at, double gain) noexcept nogil:
    while at > 0 and heap[(at - 1) // 2] > gain:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = gain


cdef inline void replace_least(double* heap, Py_ssize_t n, double gain) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < n:
        child += child + 1 < n and heap[child + 1] < heap[child]
        if heap[child] >= gain:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = gain
