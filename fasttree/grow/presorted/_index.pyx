"""A subtree's rows as one sorted list per feature, kept in order as the subtree is split.

The rows are renumbered from 0 as "items", and their cells are copied, so that all stays in cache. A
split leaves the larger child in its parent's memory and moves the smaller to the top of the store.
With items c a d b sorted by some feature, and a and b going to the smaller child:

    before   c a d b
    after    c d . .   a b

A fractional item, which lacks the tested value, goes to both children.
"""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from fasttree.grow.binning._data cimport gather_cells
from fasttree.grow.binning._partition cimport branch_shares, fractional_weight
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._sort cimport order_by_value
from fasttree.grow.presorted._avx512 cimport has_avx512, partition_by_bits
from fasttree.grow.splitting._statistics cimport TWO_CLASSES
from fasttree.model._branch cimport FRACTIONAL, Split, branch_of
from fasttree.model._criteria cimport MEDIAN, classifies

cdef enum:
    CHUNK = 1024
    OVERRUN = 1  # `partition_list` writes this far past a list's end


@cython.final
cdef class PresortedIndex:
    def __cinit__(self, TrainingData data):
        self.data, self.shared = data, SharedRows()
        self.item_memory, self.value_memory, self.store_memory = Buffer(), Buffer(), Buffer()
        self.list_memory, self.saved_memory = Buffer(), Buffer()
        self.sort_memory, self.gather_memory, self.bit_memory = Buffer(), Buffer(), Buffer()

    cdef int load(
        self, RowSet rows, const NodeContext* context, PresortedNode* root
    ) except -1 nogil:
        """Starts a subtree. Its root has no sorted lists yet."""
        cdef Py_ssize_t i, source, row, n = rows.n
        cdef const Targets* given = &self.data.targets
        self.n_items, self.shared_group.n = n, 0
        self.weights = <double*>reserve(self.item_memory, 21 * n)
        cdef double* values = self.weights + n
        cdef int32_t* labels = <int32_t*>values
        self.rows = <uint32_t*>(values + n)
        self.sides = <uint8_t*>(self.rows + n)
        self.targets = Targets(given.criterion, given.kind, given.width, labels, values)
        if not self.data.sparse:
            self.values = <double*>reserve(self.value_memory, self.data.n_features * n * 8)
        self.store = <uint32_t*>reserve(self.store_memory, (n + OVERRUN) * sizeof(uint32_t))
        cdef bint by_target = given.criterion.needs == MEDIAN  # as medians need
        if by_target:
            for i in range(n):
                values[i] = given.values[rows.rows[i]]
            order_by_value(values, n, self.store, self.sort_memory)
        for i in range(n):
            source = self.store[i] if by_target else i
            row = rows.rows[source]
            self.store[i], self.rows[i] = i, row
            self.weights[i] = 1 if rows.weights == NULL else rows.weights[source]
            if classifies(given.criterion):
                labels[i] = given.labels[row]
            else:
                values[i] = given.values[row]
        memset(root, 0, sizeof(PresortedNode))
        root.context, root.n, root.store_top, root.weighted = context[0], n, n, rows.weights != NULL
        return self.load_bits()

    cdef int load_bits(self) except -1 nogil:
        cdef Py_ssize_t i, n_words = self.n_items // 32 + 32
        self.moved_bits = self.label_bits = NULL
        if not has_avx512() or self.n_items > INT32_MAX - 16:
            return 0
        self.moved_bits = <uint32_t*>reserve(self.bit_memory, 2 * n_words * sizeof(uint32_t))
        memset(self.moved_bits, 0, 2 * n_words * sizeof(uint32_t))
        if self.targets.kind == TWO_CLASSES:
            self.label_bits = self.moved_bits + n_words
            for i in range(self.n_items):
                self.label_bits[i >> 5] |= <uint32_t>self.targets.labels[i] << (i & 31)
        return 0

    cdef void expect_siblings(self, SharedGroup shared_group) noexcept nogil:
        """Says, after `load`, that the last items are fractional rows which the root's siblings
        have too, so that they need sorting only once.
        """
        if 3 * shared_group.n > self.n_items:  # With fewer, merging is no quicker than sorting.
            self.shared_group = shared_group

    cdef Py_ssize_t n_unknown(self) noexcept nogil:
        """How many items have to be read and sorted, because no sibling has stored them."""
        return self.n_items - (self.shared_group.n if self.shared.known else 0)

    cdef void enter(self, PresortedNode* node) noexcept nogil:
        """Gives the fractional items their weights in this node."""
        cdef const SavedWeight* saved = <SavedWeight*>self.saved_memory.data + node.first_saved
        cdef Py_ssize_t i
        for i in range(node.n_saved):
            self.weights[saved[i].item] = fractional_weight(saved[i].weight, node.share)
        node.n_saved = 0

    cdef RowSet items_of(self, const PresortedNode* node) noexcept nogil:
        """The node's items, with weights that are indexed by item. Valid until lists are next
        added.
        """
        cdef double* weights = self.weights if node.weighted else NULL
        return RowSet(self.store + node.start, weights, node.n)

    cdef Py_ssize_t add_lists(
        self, PresortedNode* node, Py_ssize_t n_lists, Py_ssize_t n
    ) except -1 nogil:
        """Gives the node room for lists of `n` items, to be filled. Returns the first's start."""
        cdef Py_ssize_t start = node.store_top
        node.first_list, node.n_lists = node.list_top, n_lists
        node.list_top += n_lists
        node.store_top += n_lists * (n + OVERRUN)
        self.lists = <SortedList*>reserve(self.list_memory, node.list_top * sizeof(SortedList))
        self.store = <uint32_t*>reserve(
            self.store_memory, (node.store_top + OVERRUN) * sizeof(uint32_t)
        )
        return start

    cdef int add_root_lists(self, PresortedNode* node) except -1 nogil:
        """Makes room for a list of each feature, if the node has none. Returns whether it did."""
        cdef Py_ssize_t feature, start
        if node.list_top > 0:
            return False
        if self.shared_group.n > 0:
            self.shared.open(self.shared_group, self.data.n_features)
        start = self.add_lists(node, self.data.n_features, node.n)
        for feature in range(node.n_lists):
            self.lists[feature] = SortedList(start + feature * node.n, feature, 0)
        return True

    cdef int add_lists_like(
        self, PresortedNode* node, const PresortedNode* sibling
    ) except -1 nogil:
        cdef Py_ssize_t i, start = self.add_lists(node, sibling.n_lists, node.n)
        for i in range(node.n_lists):
            self.lists[node.first_list + i] = SortedList(
                start + i * (node.n + OVERRUN), self.lists[sibling.first_list + i].feature, 0
            )
        return 0

    cdef void drop_constant(self, PresortedNode* node) noexcept nogil:
        cdef SortedList* lists = self.lists + node.first_list
        cdef Py_ssize_t i, n_kept = 0
        for i in range(node.n_lists):
            if lists[i].feature != CONSTANT:
                lists[n_kept] = lists[i]
                n_kept += 1
        node.n_lists = n_kept

    cdef void copy_cells(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Copies all items' cells of the features from `first` to `end`. It works in chunks, so
        that a table which is stored by rows is read only once.
        """
        cdef Py_ssize_t feature, start = 0, n = self.n_unknown()
        while start < n:
            for feature in range(first, end):
                gather_cells(
                    self.data, feature, self.rows + start, min(n - start, CHUNK),
                    self.values_of(feature) + start,
                )
            start += CHUNK

    cdef int sort_all(self, SortedList column, Buffer scratch) except -1 nogil:
        """Fills a list with all the items, whose cells have been copied."""
        cdef double* values = self.values_of(column.feature)
        cdef uint32_t* order = self.store + column.start
        order_by_value(values, self.n_unknown(), order, scratch)
        if self.shared_group.n > 0 and self.shared.known:
            self.shared.merge(column.feature, values, order, self.n_items - self.shared_group.n)
        elif self.shared_group.n > 0:
            self.shared.store(column.feature, values, order, self.n_items - self.shared_group.n)
        return 0

    cdef int sort_some(
        self, const PresortedNode* node, SortedList column, Buffer scratch
    ) except -1 nogil:
        """Copies the cells of the node's items alone, and fills a list with them."""
        cdef Py_ssize_t i, n = node.n
        cdef const uint32_t* items = self.store + node.start
        cdef uint32_t* order = self.store + column.start
        cdef double* values = self.values_of(column.feature)
        cdef double* gathered = <double*>reserve(self.gather_memory, n * sizeof(double))
        for i in range(n):
            order[i] = self.rows[items[i]]
        gather_cells(self.data, column.feature, order, n, gathered)
        order_by_value(gathered, n, order, scratch)
        for i in range(n):
            values[items[i]], order[i] = gathered[i], items[order[i]]
        return 0

    cdef double* values_of(self, int32_t feature) noexcept nogil:
        return self.values + feature * self.n_items

    cdef int partition(
        self, const PresortedNode* node, const SplitInfo* info, const double* values,
        PresortedNode* children,
    ) except -1 nogil:
        """Partitions the items by a binary split and fills in both children, except for their
        sorted lists. Returns the branch of the larger child.
        """
        cdef const uint32_t* items = self.store + node.start
        cdef uint8_t* sides = self.sides
        cdef Py_ssize_t i, branch, n = node.n, n_second = 0, n_fractional = 0, n_saved = 0
        # A local copy can stay in registers while `sides` is written.
        cdef Split split = info.split
        cdef double shares[2]
        branch_shares(info, shares)
        # The heavier branch nearly always has more rows too, so one pass marks the sides.
        cdef int heavier = shares[1] > shares[0]
        for i in range(n):
            branch = branch_of(&split, values[items[i]])
            if branch == FRACTIONAL:
                sides[items[i]] = BOTH
                n_fractional += 1
            else:
                sides[items[i]] = KEPT + (branch != heavier)  # MOVED is KEPT + 1
                n_second += branch
        cdef int larger = 2 * n_second > n - n_fractional
        if larger != heavier:
            for i in range(n):
                if sides[items[i]] != BOTH:
                    sides[items[i]] = MOVED if sides[items[i]] == KEPT else KEPT
        for i in range(2):
            children[i] = node[0]
            children[i].n = n_second + n_fractional if i == 1 else n - n_second
            children[i].n_saved, children[i].share = n_fractional, shares[i]
            children[i].weighted |= n_fractional > 0

        cdef SavedWeight* saved = <SavedWeight*>reserve(
            self.saved_memory, (node.first_saved + 2 * n_fractional + 1) * sizeof(SavedWeight)
        ) + node.first_saved
        cdef PresortedNode* moved = &children[1 - larger]
        moved.first_saved += n_fractional
        if n_fractional > 0:
            for i in range(n):
                if sides[items[i]] == BOTH:
                    saved[n_saved] = SavedWeight(self.weights[items[i]], items[i])
                    saved[n_fractional + n_saved] = saved[n_saved]
                    n_saved += 1
        moved.start, moved.store_top = node.store_top, node.store_top + moved.n
        self.store = <uint32_t*>reserve(
            self.store_memory, (moved.store_top + OVERRUN) * sizeof(uint32_t)
        )
        partition_list(self.store + node.start, n, sides, self.store + moved.start)
        return larger

    cdef void mark_moved(
        self, const PresortedNode* kept, const PresortedNode* moved
    ) noexcept nogil:
        """Comes between `partition` and `partition_lists`."""
        cdef Py_ssize_t i
        cdef uint32_t item
        if self.moved_bits == NULL:
            return
        if self.n_items < 512 * kept.n:
            memset(self.moved_bits, 0, (self.n_items // 32 + 1) * sizeof(uint32_t))
        else:  # A small node of a large index clears only the words that it will read.
            for i in range(kept.n):
                self.moved_bits[self.store[kept.start + i] >> 5] = 0
        for i in range(moved.n):
            item = self.store[moved.start + i]
            self.moved_bits[item >> 5] |= 1U << (item & 31)

    cdef void partition_lists(
        self, Py_ssize_t n, const PresortedNode* kept, const PresortedNode* moved, int first,
        int end,
    ) noexcept nogil:
        """Partitions the lists from `first` to `end` as `partition` did the parent's `n` items."""
        cdef Py_ssize_t i
        cdef uint32_t* source
        cdef uint32_t* target
        # One bit cannot send a fractional item to both children.
        cdef bint by_bits = self.moved_bits != NULL and kept.n + moved.n == n
        for i in range(first, end):
            source = self.store + self.lists[kept.first_list + i].start
            target = self.store + self.lists[moved.first_list + i].start
            if by_bits:
                partition_by_bits(source, n, self.moved_bits, self.n_items, target)
            else:
                partition_list(source, n, self.sides, target)


cdef inline void partition_list(
    uint32_t* items, Py_ssize_t n, const uint8_t* sides, uint32_t* moved
) noexcept nogil:
    """Each item is written to both sides, and only its own side's pointer advances. That is quicker
    than a jump that cannot be predicted.
    """
    cdef uint32_t* kept = items
    cdef uint32_t item
    cdef Py_ssize_t i, side
    for i in range(n):
        item = items[i]
        side = sides[item]
        kept[0] = moved[0] = item
        kept += side & KEPT
        moved += side >> 1
