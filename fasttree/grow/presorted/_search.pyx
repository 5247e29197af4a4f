"""Finds a node's best split from its sorted lists. This works at any size, for every criterion."""

cimport cython
from libc.math cimport isnan

from fasttree.grow.binning._data cimport summarise
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._signals cimport check_cancelled
from fasttree.grow.presorted._entropy cimport sweep_in_blocks, sweep_with_mdl
from fasttree.grow.presorted._index cimport CONSTANT
from fasttree.grow.splitting._categories cimport add_group
from fasttree.grow.splitting._splitter cimport BY_C45, Scan, SplitInfo, is_searched
from fasttree.grow.splitting._statistics cimport (
    CLASSES, ESTIMATE, MIN_WIDTH, ROWS, SQUARE_SUM, TARGET_SUM, TWO_CLASSES, WEIGHT, stats_clear,
    stats_copy,
)
from fasttree.grow.splitting._sweep cimport run_add, sweep
from fasttree.model._criteria cimport MEDIAN, SUM_OF_SQUARES, SUM_OF_X_LOG_X, classifies

cdef enum:
    COPIED_TOGETHER = 16  # columns


@cython.final
cdef class PresortedSearch:
    def __cinit__(self, Splitter splitter, PresortedIndex index, Signals signals):
        self.splitter, self.index, self.signals = splitter, index, signals
        self.groups, self.feature_screen = CategorySplitter(splitter), FeatureScreen(splitter)
        self.feature_bounds = FeatureBounds(splitter, index)
        self.medians = Medians(splitter) if splitter.rules.criterion.needs == MEDIAN else None
        self.memory, self.sort_memory = Buffer(), Buffer()
        self.missing, self.left = splitter.new_stats(), splitter.new_stats()
        self.scratch = splitter.new_stats()
        self.local_class = <int32_t*>splitter.arena.zeros(
            splitter.rules.n_classes * sizeof(int32_t)
        )

    cdef int summarise_items(self, const PresortedNode* node, double* summary) except -1 nogil:
        cdef RowSet items = self.index.items_of(node)
        if self.medians is None:
            summarise(&self.index.targets, items, True, summary)
            return 0
        return self.medians.open(
            items.rows, items.n, self.index.n_items, self.index.targets.values, items.weights,
            summary,
        )

    cdef int search_lists(
        self, const PresortedNode* node, const double* summary, int first, int end, bint unsorted
    ) except -1 nogil:
        """Searches the open node's lists from `first` to `end`, and marks the constant ones. If
        `unsorted`, it fills them first.
        """
        cdef SortedList* columns = self.index.lists + node.first_list + first
        cdef const SplitInfo* best = self.splitter.best_splits
        cdef Py_ssize_t i, leading = -1
        if unsorted:
            self.sort_lists(first, end)
        self.prepare(node, summary)
        if self.feature_screen.usable:
            leading = self.feature_bounds.compute(columns, end - first)
        if leading >= 0 and not self.search_leading(&columns[leading], node.n):
            leading = -1
        for i in range(end - first):
            if not self.splitter.rules.per_feature and 0 <= best.split.feature < columns[i].feature:
                if best.gain >= self.splitter.node.cost - 0.5 * self.splitter.node.margin:
                    break  # This split is perfect, so no later feature can beat it.
            if i != leading:
                self.search_list(&columns[i], node.n)
        return 0

    cdef int search_leading(self, SortedList* column, Py_ssize_t n) except -1 nogil:
        """Searches the list with the highest bound. Under Gini only thresholds near that bound are
        scored. If none of them is allowed, this returns False, and the list needs a full search.
        """
        cdef SplitInfo* best = self.splitter.best_splits
        cdef double floor = self.splitter.node.floor
        cdef double likely = 0.999 * self.feature_bounds.gains[column.feature]
        if self.splitter.rules.criterion.formula != SUM_OF_SQUARES or likely <= floor:
            self.search_list(column, n)
            return True
        self.splitter.node.floor = likely
        self.search_list(column, n)
        self.splitter.node.floor = floor
        if best.split.feature >= 0 and best.gain > likely + 16 * self.splitter.node.margin:
            return True  # No threshold that was passed over is near enough to tie with this one.
        best.split.feature = -1
        return False

    cdef int search_list(self, SortedList* column, Py_ssize_t n) except -1 nogil:
        if column.feature != CONSTANT and is_searched(self.splitter, column.feature):
            if not self.search_column(column.feature, column.start, n):
                column.feature = CONSTANT
        return 0

    cdef int sort_lists(self, int first, int end) except -1 nogil:
        cdef int feature
        for feature in range(first, end):
            check_cancelled(self.signals)
            if (feature - first) % COPIED_TOGETHER == 0:
                self.index.copy_cells(feature, min(feature + COPIED_TOGETHER, end))
            self.index.sort_all(self.index.lists[feature], self.sort_memory)
        return 0

    cdef int search_drawn(self, PresortedNode* node, const double* summary) except -1 nogil:
        """Searches `max_features` features that are drawn at random."""
        cdef PresortedNode borrower = node[0]
        cdef SortedList column = SortedList(0, 0, 0)
        # Sorting a column costs about as much as keeping eight in order.
        cdef bint sorts_anew = 8 * self.splitter.rules.max_features < self.splitter.rules.n_features
        if sorts_anew:
            column.start = self.index.add_lists(&borrower, 1, node.n)
        elif self.index.add_root_lists(node):
            self.sort_lists(0, node.n_lists)
        self.prepare(node, summary)
        while True:
            column.feature = self.splitter.draw_feature()
            if column.feature < 0:
                return 0
            if sorts_anew:
                self.index.sort_some(node, column, self.sort_memory)
            else:
                column = self.index.lists[node.first_list + column.feature]
            self.search_column(column.feature, column.start, node.n)

    cdef int prepare(self, const PresortedNode* node, const double* summary) except -1 nogil:
        self.prepare_targets(self.index.items_of(node), summary)
        self.feature_bounds.known = False
        return self.feature_screen.open(self.index.items_of(node), self.index.n_items)

    cdef int prepare_targets(self, RowSet items, const double* summary) except -1 nogil:
        """Computes what each item adds to a side's statistics, and gives the splitter their total.
        The node's classes are renumbered without gaps, which keeps the statistics short.
        """
        cdef Py_ssize_t i, k, n_classes = 0, n_items = self.index.n_items
        cdef double* weighted_targets = <double*>reserve(self.memory, n_items * sizeof(double))
        cdef int32_t* local_labels = <int32_t*>weighted_targets
        cdef const int32_t* labels = self.index.targets.labels
        cdef const double* targets = self.index.targets.values
        cdef const double* weights = self.index.weights
        cdef double* total = self.left
        cdef double center = 0, target_sum = 0, squares = 0
        cdef Py_ssize_t item
        self.run.weights, self.run.weighted_targets, self.run.labels = (
            items.weights, weighted_targets, local_labels
        )
        total[ROWS], total[WEIGHT] = summary[ROWS], summary[WEIGHT]
        if not classifies(self.splitter.rules.criterion):
            center = summary[ESTIMATE] if self.splitter.rules.criterion.shift_invariant else 0
            for i in range(items.n):
                item = items.rows[i]
                weighted_targets[item] = weights[item] * (targets[item] - center)
                target_sum += weighted_targets[item]
                squares += weighted_targets[item] * (targets[item] - center)
            total[SQUARE_SUM], total[TARGET_SUM] = squares, target_sum
            self.splitter.set_total(total, MIN_WIDTH, center, 0)
            return 0
        for k in range(self.splitter.rules.n_classes):
            self.local_class[k], total[CLASSES + n_classes] = n_classes, summary[CLASSES + k]
            n_classes += summary[CLASSES + k] > 0
        self.splitter.set_total(total, CLASSES + n_classes, 0, 0)
        cdef bint two_classes = self.splitter.node.kind == TWO_CLASSES
        for i in range(items.n):
            item = items.rows[i]
            if two_classes:
                weighted_targets[item] = weights[item] * self.local_class[labels[item]]
            else:
                local_labels[item] = self.local_class[labels[item]]
        return 0

    cdef int search_column(self, int32_t feature, Py_ssize_t start, Py_ssize_t n) except -1 nogil:
        """Offers one feature's splits. False if it cannot split this node or any node below it."""
        cdef SortedRun* run = &self.run
        cdef Py_ssize_t n_known = n, width = self.splitter.node.width
        cdef Scan scans[2]
        cdef int i, n_scans
        check_cancelled(self.signals)
        run.order = self.index.store + start
        run.values = self.index.values + feature * self.index.n_items
        while n_known > 0 and isnan(run.values[run.order[n_known - 1]]):
            n_known -= 1
        if n_known == 0:
            return False
        if run.values[run.order[0]] == run.values[run.order[n_known - 1]]:
            if n_known == n or self.splitter.rules.fractional:
                return False
        run.n = n_known
        if n_known == n and self.splitter.rules.n_categories[feature] == 0:
            if self.feature_bounds.rules_out(feature):
                return True
            if self.feature_screen.rules_out(feature, run):
                self.feature_screen.n_ruled_out += 1
                return True
        stats_clear(self.missing, width)
        if n_known < n:
            run_add(run, n_known, n, self.missing, self.splitter.node.kind)
        if self.splitter.rules.n_categories[feature] > 0:
            self.search_categories(feature)
            return True
        n_scans = self.splitter.scans(feature, self.missing, scans)
        for i in range(n_scans):
            stats_copy(self.left, scans[i].start, width)
            if self.medians is not None:
                self.medians.sweep(&scans[i], run)
            elif self.splitter.rules.choice == BY_C45 and self.splitter.node.forced_feature < 0:
                sweep_with_mdl(
                    self.splitter, &scans[i], run, self.left, self.scratch, self.sort_memory
                )
            elif self.splitter.rules.criterion.formula == SUM_OF_X_LOG_X:
                sweep_in_blocks(
                    self.splitter, &scans[i], run, self.left, self.scratch, self.sort_memory
                )
            else:
                sweep(self.splitter, &scans[i], run, self.left, self.scratch)
        if n_scans == 2 and self.medians is None:
            self.splitter.offer_missing(scans, self.missing)
        return True

    cdef int search_categories(self, int32_t feature) except -1 nogil:
        cdef const SortedRun* run = &self.run
        cdef Py_ssize_t start = 0, end, width = self.splitter.node.width
        cdef double code
        cdef double* stats
        self.groups.clear(min(run.n, self.splitter.rules.n_categories[feature]))
        while start < run.n:
            code, end = run.values[run.order[start]], start + 1
            while end < run.n and run.values[run.order[end]] == code:
                end += 1
            stats = add_group(self.groups, <int32_t>code)
            stats_clear(stats, width)
            run_add(run, start, end, stats, self.splitter.node.kind)
            start = end
        if not self.groups.close(feature, self.missing):
            return 0
        if self.medians is None:
            return self.groups.offer()
        return self.medians.offer_subsets(self.groups, run)
