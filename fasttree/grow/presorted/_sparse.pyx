"""Sorted lists of a sparse table's stored cells alone, so that its zeros cost nothing.

A feature's zeros lie together between its negative and positive values. Their statistics are the
node's less those of the other rows.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._signals cimport check_cancelled
from fasttree.grow.common._sort cimport order_by_value
from fasttree.grow.presorted._index cimport KEPT
from fasttree.grow.splitting._splitter cimport SplitInfo, threshold_position
from fasttree.grow.splitting._statistics cimport ROWS, stats_clear, stats_combine, stats_copy
from fasttree.grow.splitting._sweep cimport SortedRun, run_add, sweep
from fasttree.model._cells cimport ColumnView


@cython.final
cdef class SparseIndex:
    """Replaces the sorted lists of a `PresortedIndex`, which still keeps the items."""

    def __cinit__(self, PresortedSearch presorted):
        self.presorted = presorted
        self.splitter, self.index = presorted.splitter, presorted.index
        self.negatives, self.up_to_zero = self.splitter.new_stats(), self.splitter.new_stats()
        self.entry_memory, self.item_memory, self.row_memory = Buffer(), Buffer(), Buffer()

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil:
        """Searches the node that the splitter has open."""
        cdef const SortedList* column
        cdef Py_ssize_t i
        cdef int32_t feature
        if node.list_top == 0:
            self.load(node)
        self.presorted.prepare_targets(self.index.items_of(node), summary)
        if (
            self.splitter.rules.max_features == self.splitter.rules.n_features
            and self.splitter.node.forced_feature < 0
        ):
            for i in range(node.n_lists):
                self.search_list(self.index.lists[node.first_list + i], node.n)
            return 0
        while True:
            feature = self.splitter.draw_feature()
            if feature < 0:
                return 0
            column = self.list_of(node, feature)
            if column != NULL:
                self.search_list(column[0], node.n)

    cdef int load(self, PresortedNode* root) except -1 nogil:
        cdef Py_ssize_t i, n, start = 0, n_items = root.n, n_rows = 0
        cdef const ColumnView* view
        cdef const double* stored
        cdef int32_t feature
        for i in range(n_items):
            n_rows = max(n_rows, self.index.rows[i] + 1)
        cdef int32_t* item_of = <int32_t*>reserve(self.row_memory, n_rows * sizeof(int32_t))
        memset(item_of, -1, n_rows * sizeof(int32_t))
        for i in range(n_items):
            item_of[self.index.rows[i]] = i
        self.spare = <Entry*>reserve(self.item_memory, n_items * (sizeof(Entry) + 12))
        self.values = <double*>(self.spare + n_items)
        self.order = <uint32_t*>(self.values + n_items)
        self.index.add_lists(root, self.splitter.rules.n_features, 0)
        root.n_lists = 0
        for feature in range(self.splitter.rules.n_features):
            check_cancelled(self.presorted.signals)
            view, n = &self.index.data.columns[feature], 0
            stored = <const double*>view.data
            for i in range(view.n_stored):
                if view.stored_rows[i] < n_rows and item_of[view.stored_rows[i]] >= 0:
                    self.spare[n] = Entry(stored[i], item_of[view.stored_rows[i]])
                    self.values[n] = stored[i]
                    n += stored[i] != 0
            if n == 0:
                continue
            order_by_value(self.values, n, self.order, self.index.sort_memory)
            self.entries = <Entry*>reserve(self.entry_memory, (start + n) * sizeof(Entry))
            for i in range(n):
                self.entries[start + i] = self.spare[self.order[i]]
            self.index.lists[root.n_lists] = SortedList(start, feature, n)
            root.n_lists, start = root.n_lists + 1, start + n
        return 0

    cdef const SortedList* list_of(self, const PresortedNode* node, int32_t feature) noexcept nogil:
        """The node's list of this feature, or NULL if it has only zeros there."""
        cdef const SortedList* lists = self.index.lists + node.first_list
        cdef Py_ssize_t low = 0, high = node.n_lists, middle
        while low < high:
            middle = (low + high) // 2
            if lists[middle].feature < feature:
                low = middle + 1
            else:
                high = middle
        return lists + low if low < node.n_lists and lists[low].feature == feature else NULL

    cdef void search_list(self, SortedList column, Py_ssize_t n) noexcept nogil:
        cdef const Entry* entries = self.entries + column.start
        cdef Py_ssize_t i, n_negative = 0, n_known = 0, width = self.splitter.node.width
        cdef double* missing = self.presorted.missing
        cdef double* left = self.presorted.left
        cdef SortedRun lower = self.presorted.run, upper
        cdef Scan scans[2]
        for i in range(column.n):
            self.order[i], self.values[entries[i].item] = entries[i].item, entries[i].value
            n_negative += entries[i].value < 0
            n_known += not isnan(entries[i].value)
        lower.order, lower.values, lower.n = self.order, self.values, n_negative
        upper = lower
        upper.order, upper.n = self.order + n_negative, n_known - n_negative
        stats_clear(missing, width)
        run_add(&lower, n_known, column.n, missing, self.splitter.node.kind)
        stats_clear(self.negatives, width)
        run_add(&lower, 0, n_negative, self.negatives, self.splitter.node.kind)
        stats_copy(self.up_to_zero, missing, width)
        run_add(&upper, 0, upper.n, self.up_to_zero, self.splitter.node.kind)
        stats_combine(self.up_to_zero, self.splitter.node.total, -1, self.up_to_zero, width)

        cdef int scan, n_scans = self.splitter.scans(column.feature, missing, scans)
        cdef bint has_zeros = column.n < n
        cdef double least_positive = entries[n_negative].value if upper.n > 0 else 0
        for scan in range(n_scans):
            if lower.n > 1:
                stats_copy(left, scans[scan].start, width)
                sweep(self.splitter, &scans[scan], &lower, left, self.presorted.scratch)
            if lower.n > 0 and (has_zeros or upper.n > 0):
                self.offer(
                    &scans[scan], self.negatives,
                    entries[n_negative - 1].value, 0 if has_zeros else least_positive,
                )
            if has_zeros and upper.n > 0:
                self.offer(&scans[scan], self.up_to_zero, 0, least_positive)
            if upper.n > 1:
                stats_combine(left, scans[scan].start, 1, self.up_to_zero, width)
                sweep(self.splitter, &scans[scan], &upper, left, self.presorted.scratch)
        if n_scans == 2:
            self.splitter.offer_missing(scans, missing)

    cdef inline void offer(
        self, const Scan* scan, const double* known, double below, double above
    ) noexcept nogil:
        cdef double* left = self.presorted.left
        stats_combine(left, scan.start, 1, known, self.splitter.node.width)
        cdef SplitInfo* info = self.splitter.offer(scan, left, threshold_position(scan, left[ROWS]))
        if info != NULL:
            info.below, info.above = below, above

    cdef const double* values_of(self, const PresortedNode* node, int32_t feature) noexcept nogil:
        """The node's cells in one column, by item."""
        cdef const SortedList* column = self.list_of(node, feature)
        cdef Py_ssize_t i
        for i in range(node.n):
            self.values[self.index.store[node.start + i]] = 0
        for i in range(column.start, column.start + column.n):
            self.values[self.entries[i].item] = self.entries[i].value
        return self.values

    cdef int partition_lists(self, PresortedNode* kept, PresortedNode* moved) except -1 nogil:
        """Follows `PresortedIndex.partition`. Each list is split in place, and empty ones dropped.
        """
        cdef Py_ssize_t i, j, n_moved, n_lists = kept.n_lists
        cdef const uint8_t* sides = self.index.sides
        cdef Entry* spare = self.spare
        cdef Entry* entries
        cdef SortedList column
        cdef bint moves
        self.index.add_lists(moved, n_lists, 0)
        kept.n_lists = moved.n_lists = 0
        for i in range(n_lists):
            column, n_moved = self.index.lists[kept.first_list + i], 0
            entries = self.entries + column.start
            for j in range(column.n):
                moves = sides[entries[j].item] != KEPT
                spare[n_moved] = entries[j]
                entries[j - n_moved] = entries[j]
                n_moved += moves
            column.n -= n_moved
            if column.n > 0:
                self.index.lists[kept.first_list + kept.n_lists] = column
                kept.n_lists += 1
            if n_moved > 0:
                memcpy(entries + column.n, spare, n_moved * sizeof(Entry))
                column.start, column.n = column.start + column.n, n_moved
                self.index.lists[moved.first_list + moved.n_lists] = column
                moved.n_lists += 1
        return 0
