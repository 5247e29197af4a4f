"""A subtree's rows as one sorted list per column, kept in order as the subtree is split.

The rows are numbered from 0 as "items", and their cells copied, so that all of it stays in
cache. A split leaves the larger child in its parent's place and moves the smaller to the top of
the store. With items c a d b sorted by some column, and a and b going to the smaller child:

    before   c a d b
    after    c d . .   a b

An item that is spread goes to both.
"""

cimport cython
from libc.string cimport memset

from fasttree.encode._cells cimport INT64, UINT8, ColumnView
from fasttree.grow._block cimport gather_cells
from fasttree.grow._compress cimport can_compress, compress
from fasttree.grow._divide cimport branch_shares, group_of, spread_weight
from fasttree.grow._memory cimport reserve
from fasttree.grow._sort cimport order_by_value
from fasttree.grow._sums cimport classifies
from fasttree.model._branch cimport branch_of
from fasttree.model._impurity cimport ABSOLUTE_ERROR

cdef enum:
    KEPT = 1
    MOVED = 2
    COMPRESSED_ITEMS = 1024
    OVERRUN = 16  # a list may be written this far past its end


@cython.final
cdef class Lists:
    def __cinit__(self, Block block):
        self.block = block
        self.item_memory, self.value_memory, self.store_memory = Buffer(), Buffer(), Buffer()
        self.list_memory, self.former_memory = Buffer(), Buffer()
        self.sort_memory, self.gather_memory = Buffer(), Buffer()

    cdef int load(self, RowSet rows, const Place* place, Listed* root) except -1 nogil:
        """Starts a subtree. Its root has no sorted lists yet."""
        cdef Py_ssize_t i, source, row, n = rows.n
        cdef const Targets* given = &self.block.targets
        self.n_items = n
        self.weights = <double*>reserve(self.item_memory, 21 * n + 64)
        cdef double* values = self.weights + n
        cdef int32_t* labels = <int32_t*>values
        self.rows = <uint32_t*>(values + n)
        self.sides = <uint8_t*>(self.rows + n)
        self.targets = Targets(given.criterion, given.width, labels, values)
        self.store = <uint32_t*>reserve(self.store_memory, (n + OVERRUN) * sizeof(uint32_t))
        cdef bint by_target = given.criterion == ABSOLUTE_ERROR  # as medians need
        if by_target:
            for i in range(n):
                values[i] = given.values[rows.rows[i]]
            order_by_value(values, n, False, self.store, self.sort_memory)
        for i in range(n):
            source = self.store[i] if by_target else i
            row = rows.rows[source]
            self.store[i], self.rows[i] = i, row
            self.weights[i] = 1 if rows.weights == NULL else rows.weights[source]
            if classifies(given.criterion):
                labels[i] = given.labels[row]
            else:
                values[i] = given.values[row]
        memset(root, 0, sizeof(Listed))
        root.place, root.n, root.store_top, root.weighted = place[0], n, n, rows.weights != NULL
        return 0

    cdef RowSet enter(self, Listed* node) noexcept nogil:
        """The node's items, and their weights by item, with its share of the spread ones."""
        cdef const Former* formers = <Former*>self.former_memory.data + node.first_former
        cdef Py_ssize_t i
        for i in range(node.n_former):
            self.weights[formers[i].item] = spread_weight(formers[i].weight, node.share)
        node.n_former = 0
        cdef double* weights = self.weights if node.weighted else NULL
        return RowSet(self.store + node.start, weights, node.n)

    cdef Py_ssize_t add_lists(self, Listed* node, Py_ssize_t n_lists) except -1 nogil:
        """Gives the node room for its lists, for the caller to fill. Returns the first's start."""
        cdef Py_ssize_t start = node.store_top
        node.first_list, node.n_lists = node.list_top, n_lists
        node.list_top, node.store_top = node.list_top + n_lists, start + n_lists * node.n
        self.lists = <List*>reserve(self.list_memory, node.list_top * sizeof(List))
        self.store = <uint32_t*>reserve(
            self.store_memory, (node.store_top + OVERRUN) * sizeof(uint32_t)
        )
        return start

    cdef int sort_column(self, const Listed* node, int feature, Py_ssize_t start) except -1 nogil:
        """Copies the node's cells of a column, and writes its sorted list at `start`."""
        cdef const ColumnView* column = &self.block.columns[feature]
        cdef bint whole = column.coded or INT64 <= column.storage <= UINT8
        cdef Py_ssize_t i, n = node.n
        cdef const uint32_t* items = self.store + node.start
        cdef uint32_t* order = self.store + start
        self.values = <double*>reserve(
            self.value_memory, self.block.n_features * self.n_items * sizeof(double)
        )
        cdef double* values = self.values + feature * self.n_items
        if n == self.n_items:
            gather_cells(self.block, feature, self.rows, n, values)
            return order_by_value(values, n, whole, order, self.sort_memory)
        cdef double* gathered = <double*>reserve(self.gather_memory, n * sizeof(double))
        for i in range(n):
            order[i] = self.rows[items[i]]
        gather_cells(self.block, feature, order, n, gathered)
        order_by_value(gathered, n, whole, order, self.sort_memory)
        for i in range(n):
            values[items[i]], order[i] = gathered[i], items[order[i]]
        return 0

    cdef int divide(self, const Listed* node, const Cut* cut, Listed* children) except -1 nogil:
        """Divides the items by a binary cut, but not yet the lists. Returns the larger branch."""
        cdef const double* values = self.values + cut.split.feature * self.n_items
        cdef const uint32_t* items = self.store + node.start
        cdef uint8_t* sides = self.sides
        cdef Py_ssize_t i, group, n = node.n, n_second = 0, n_spread = 0
        cdef Cut own = cut[0]  # a copy cannot be changed by the stores below
        cdef double shares[2]
        for i in range(n):
            group = group_of(&own, branch_of(&own.split, values[items[i]]))
            sides[items[i]] = group + 1
            n_second, n_spread = n_second + (group & 1), n_spread + (group >> 1)
        cdef int larger = 2 * n_second > n - n_spread
        if larger == 1:
            for i in range(n):
                group = sides[items[i]]
                sides[items[i]] = (group >> 1) | (group & 1) << 1
        branch_shares(cut, shares)
        for i in range(2):
            children[i] = node[0]
            children[i].n = n_second + n_spread if i == 1 else n - n_second
            children[i].n_former, children[i].share = n_spread, shares[i]
            children[i].weighted |= n_spread > 0

        cdef Former* formers = <Former*>reserve(
            self.former_memory, (node.first_former + 2 * n_spread + 1) * sizeof(Former)
        ) + node.first_former
        cdef Listed* moved = &children[1 - larger]
        moved.first_former += n_spread
        if n_spread > 0:
            group = 0
            for i in range(n):
                if sides[items[i]] == KEPT | MOVED:
                    formers[group] = Former(self.weights[items[i]], items[i])
                    formers[n_spread + group] = formers[group]
                    group += 1
        moved.start, moved.store_top = node.store_top, node.store_top + moved.n
        self.store = <uint32_t*>reserve(
            self.store_memory, (moved.store_top + OVERRUN) * sizeof(uint32_t)
        )
        divide_list(self.store + node.start, n, sides, self.store + moved.start)
        return larger

    cdef int divide_lists(self, Py_ssize_t n, Listed* kept, Listed* moved) except -1 nogil:
        """Follows `divide`. `n` is the parent's count of items."""
        cdef Py_ssize_t i, start = self.add_lists(moved, kept.n_lists)
        cdef List source
        cdef uint32_t bits[COMPRESSED_ITEMS >> 5]
        cdef uint32_t item
        cdef bint by_bits = (
            self.n_items <= COMPRESSED_ITEMS and kept.n + moved.n == n and can_compress()
        )
        if by_bits:
            memset(bits, 0, sizeof(bits))
            for i in range(moved.n):
                item = self.store[moved.start + i]
                bits[item >> 5] |= 1U << (item & 31)
        for i in range(kept.n_lists):
            source = self.lists[kept.first_list + i]
            self.lists[moved.first_list + i] = List(start, source.feature)
            if by_bits:
                compress(self.store + source.start, n, bits, self.store + start)
            else:
                divide_list(self.store + source.start, n, self.sides, self.store + start)
            start += moved.n
        return 0


cdef inline void divide_list(
    uint32_t* items, Py_ssize_t n, const uint8_t* sides, uint32_t* moved
) noexcept nogil:
    """Each item is written to both sides and counted on its own, so nothing is mispredicted."""
    cdef uint32_t* kept = items
    cdef uint32_t item
    cdef Py_ssize_t i, side
    for i in range(n):
        item = items[i]
        side = sides[item]
        kept[0] = moved[0] = item
        kept += side & KEPT
        moved += side >> 1
