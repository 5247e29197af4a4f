"""The stack of nodes that wait to be grown, each as a set of rows with their weights.

Children divide their parent's range of one shared array. Fractional rows, which go down every
branch, are kept once and copied to a child only when its turn comes. The largest child is grown
last, so the stack stays shallow however lopsided the tree is.
"""

cimport cython
from libc.string cimport memmove, memset

from fasttree.grow.binning._partition cimport branch_shares, fractional_weight, partition_rows
from fasttree.grow.common._memory cimport reserve


@cython.final
cdef class NodeStack:
    def __cinit__(self, TrainingData data, Splitter splitter):
        self.data, self.splitter = data, splitter
        self.node_memory, self.rows, self.weights = Buffer(), Buffer(), Buffer()
        self.scratch, self.shares = Buffer(), Buffer()

    cdef int add_rows(
        self, PendingNode* node, NodeContext context, Py_ssize_t n, bint weighted
    ) except -1 nogil:
        """Makes a node with room for its rows, which the caller fills in."""
        self.top += n
        reserve(self.rows, self.top * sizeof(uint32_t))
        if weighted:
            reserve(self.weights, self.top * sizeof(double))
        memset(node, 0, sizeof(PendingNode))
        node.context, node.start, node.n, node.weighted = context, self.top - n, n, weighted
        node.top, node.histogram, node.compact = self.top, self.histogram, self.compact
        return 0

    cdef RowSet rows_of(self, const PendingNode* node) noexcept nogil:
        """Valid until rows are next added."""
        cdef double* weights = <double*>self.weights.data + node.start if node.weighted else NULL
        return RowSet(<uint32_t*>self.rows.data + node.start, weights, node.n)

    cdef int push(self, const PendingNode* node) except -1 nogil:
        self.nodes = <PendingNode*>reserve(self.node_memory, (self.n + 1) * sizeof(PendingNode))
        self.nodes[self.n] = node[0]
        self.n += 1
        return 0

    cdef int push_children(
        self, const PendingNode* parent, const SplitInfo* info, int64_t first
    ) except -1 nogil:
        """Partitions the parent's rows and pushes its children. `first` is the first child's
        `node_id`.
        """
        cdef Py_ssize_t* starts = partition_rows(
            self.data, info, self.rows_of(parent), self.scratch
        )
        cdef Py_ssize_t i, branch, largest = 0, n_children = info.split.n_children
        cdef double* shares = <double*>reserve(self.shares, n_children * sizeof(double))
        cdef PendingNode child = parent[0]
        branch_shares(info, shares)
        for branch in range(1, n_children):
            if starts[branch + 1] - starts[branch] > starts[largest + 1] - starts[largest]:
                largest = branch
        child.counted, child.parent = False, parent.context.node_id
        child.fractional_start = parent.start + starts[n_children]
        child.n_fractional = parent.n - starts[n_children]
        for i in range(n_children):
            branch = (largest + i) % n_children
            child.context = self.splitter.child_context(info, first, branch)
            child.start = parent.start + starts[branch]
            child.n, child.share = starts[branch + 1] - starts[branch], shares[branch]
            child.home = parent.start if i == 0 else -1
            self.push(&child)
        return 0

    cdef void write_rows(
        self, const PendingNode* node, uint32_t* rows, double* weights
    ) noexcept nogil:
        """Writes the node's own rows and then its fractional ones. The destination may overlap
        them.
        """
        cdef const uint32_t* all_rows = <uint32_t*>self.rows.data
        cdef const double* all_weights = <double*>self.weights.data
        cdef Py_ssize_t i
        memmove(rows, all_rows + node.start, node.n * sizeof(uint32_t))
        memmove(
            rows + node.n, all_rows + node.fractional_start, node.n_fractional * sizeof(uint32_t)
        )
        if weights == NULL:
            return
        for i in range(node.n):
            weights[i] = all_weights[node.start + i] if node.weighted else 1
        for i in range(node.n_fractional):
            weights[node.n + i] = fractional_weight(
                all_weights[node.fractional_start + i] if node.weighted else 1, node.share
            )

    cdef int pop(self, PendingNode* node) except -1 nogil:
        """Takes the next node, with all its rows in one range and the fractional ones last."""
        self.n -= 1
        node[0] = self.nodes[self.n]
        self.top, self.histogram, self.compact = node.top, node.histogram, node.compact
        if node.n_fractional > 0:
            self.add_fractional_rows(node)
        return 0

    cdef int add_fractional_rows(self, PendingNode* node) except -1 nogil:
        cdef PendingNode waiting = node[0]
        cdef Py_ssize_t n = waiting.n + waiting.n_fractional
        self.add_rows(node, waiting.context, n if waiting.home < 0 else 0, True)
        if waiting.home >= 0:
            node.start, node.n = waiting.home, n
        node.parent, node.n_fractional = waiting.parent, waiting.n_fractional
        cdef RowSet sample = self.rows_of(node)
        self.write_rows(&waiting, sample.rows, sample.weights)
        return 0

    cdef void select_rows(self, PendingNode* node, bint by_bins) noexcept nogil:
        """Points the training data at the copy to which this node's row numbers refer. A node that
        will be searched by histogram may first get a compact copy of its own.
        """
        if by_bins:
            self.data.compact_if_scattered(&node.compact, self.rows_of(node))
        self.compact = node.compact
        self.data.select_rows(&node.compact)

    cdef Py_ssize_t find_shareable(self, Py_ssize_t least_rows) noexcept nogil:
        """The position of the oldest node that has at least this many rows, or -1."""
        cdef Py_ssize_t i
        for i in range(min(self.n, 256)):
            if self.nodes[i].n + self.nodes[i].n_fractional >= least_rows:
                return i
        return -1

    cdef void remove(self, Py_ssize_t position) noexcept nogil:
        self.n -= 1
        memmove(
            self.nodes + position, self.nodes + position + 1,
            (self.n - position) * sizeof(PendingNode),
        )
