"""The stack of nodes that wait to be grown, each as a set of rows with their weights.

Children divide their parent's span of one store. Rows that are spread over every branch are
kept once, and copied to a child only when its turn comes. The largest child comes last, so the
stack stays shallow however lopsided the tree.
"""

cimport cython
from libc.string cimport memmove, memset

from fasttree.grow.blocks._divide cimport branch_shares, divide_rows, spread_weight
from fasttree.grow.search._memory cimport reserve


@cython.final
cdef class Pending:
    def __cinit__(self, Block block, Search search):
        self.block, self.search = block, search
        self.node_memory, self.rows, self.weights = Buffer(), Buffer(), Buffer()
        self.scratch, self.shares = Buffer(), Buffer()

    cdef int add_rows(
        self, Waiting* node, Place place, Py_ssize_t n, bint weighted
    ) except -1 nogil:
        """Makes a node with room for its rows, which the caller fills in."""
        self.top += n
        reserve(self.rows, self.top * sizeof(uint32_t))
        if weighted:
            reserve(self.weights, self.top * sizeof(double))
        memset(node, 0, sizeof(Waiting))
        node.place, node.start, node.n, node.weighted = place, self.top - n, n, weighted
        node.top, node.histogram, node.excerpt = self.top, self.histogram, self.excerpt
        return 0

    cdef RowSet rows_of(self, const Waiting* node) noexcept nogil:
        """Valid until rows are next added."""
        cdef double* weights = <double*>self.weights.data + node.start if node.weighted else NULL
        return RowSet(<uint32_t*>self.rows.data + node.start, weights, node.n)

    cdef int push(self, const Waiting* node) except -1 nogil:
        self.nodes = <Waiting*>reserve(self.node_memory, (self.n + 1) * sizeof(Waiting))
        self.nodes[self.n] = node[0]
        self.n += 1
        return 0

    cdef int push_children(
        self, const Waiting* parent, const Cut* cut, int64_t first
    ) except -1 nogil:
        """`first` is the first child's record."""
        cdef Py_ssize_t* starts = divide_rows(self.block, cut, self.rows_of(parent), self.scratch)
        cdef Py_ssize_t i, branch, largest = 0, n_children = cut.split.n_children
        cdef double* shares = <double*>reserve(self.shares, n_children * sizeof(double))
        cdef Waiting child = parent[0]
        branch_shares(cut, shares)
        for branch in range(1, n_children):
            if starts[branch + 1] - starts[branch] > starts[largest + 1] - starts[largest]:
                largest = branch
        child.counted, child.parent = False, parent.place.index
        child.spread_start = parent.start + starts[n_children]
        child.n_spread = parent.n - starts[n_children]
        for i in range(n_children):
            branch = (largest + i) % n_children
            child.place = self.search.child_place(cut, first, branch)
            child.start = parent.start + starts[branch]
            child.n, child.share = starts[branch + 1] - starts[branch], shares[branch]
            child.home = parent.start if i == 0 else -1
            self.push(&child)
        return 0

    cdef void write_rows(self, const Waiting* node, uint32_t* rows, double* weights) noexcept nogil:
        """Its own rows and then its spread ones. The place may be its parent's span."""
        cdef const uint32_t* all_rows = <uint32_t*>self.rows.data
        cdef const double* all_weights = <double*>self.weights.data
        cdef Py_ssize_t i
        memmove(rows, all_rows + node.start, node.n * sizeof(uint32_t))
        memmove(rows + node.n, all_rows + node.spread_start, node.n_spread * sizeof(uint32_t))
        if weights == NULL:
            return
        for i in range(node.n):
            weights[i] = all_weights[node.start + i] if node.weighted else 1
        for i in range(node.n_spread):
            weights[node.n + i] = spread_weight(
                all_weights[node.spread_start + i] if node.weighted else 1, node.share
            )

    cdef int pop(self, Waiting* node) except -1 nogil:
        """Takes the next node, with all its rows in one span and the spread ones last."""
        self.n -= 1
        node[0] = self.nodes[self.n]
        self.top, self.histogram, self.excerpt = node.top, node.histogram, node.excerpt
        if node.n_spread > 0:
            self.add_spread_rows(node)
        return 0

    cdef int add_spread_rows(self, Waiting* node) except -1 nogil:
        cdef Waiting waiting = node[0]
        cdef Py_ssize_t n = waiting.n + waiting.n_spread
        self.add_rows(node, waiting.place, n if waiting.home < 0 else 0, True)
        if waiting.home >= 0:
            node.start, node.n = waiting.home, n
        node.parent, node.n_spread = waiting.parent, waiting.n_spread
        cdef RowSet items = self.rows_of(node)
        self.write_rows(&waiting, items.rows, items.weights)
        return 0

    cdef void turn_to(self, Waiting* node, bint by_buckets) noexcept nogil:
        """Has the block show the rows of the node just taken."""
        if by_buckets:
            self.block.gather_if_thin(&node.excerpt, self.rows_of(node))
        self.excerpt = node.excerpt
        self.block.turn_to(&node.excerpt)

    cdef Py_ssize_t find_spare(self, Py_ssize_t least_rows) noexcept nogil:
        """The position of the earliest large node, or -1."""
        cdef Py_ssize_t i
        for i in range(min(self.n, 256)):
            if self.nodes[i].n + self.nodes[i].n_spread >= least_rows:
                return i
        return -1

    cdef void remove(self, Py_ssize_t position) noexcept nogil:
        self.n -= 1
        memmove(
            self.nodes + position, self.nodes + position + 1, (self.n - position) * sizeof(Waiting)
        )
