"""Finds a node's best cut from its sorted lists. This works at any size, for every criterion."""

cimport cython
from libc.math cimport isnan

from fasttree.grow.blocks._block cimport summarise
from fasttree.grow.lists._lists cimport CONSTANT, List
from fasttree.grow.search._categories cimport add_group
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._search cimport BY_C45, Cut, Scan
from fasttree.grow.search._signals cimport check_cancelled
from fasttree.grow.search._sums cimport (
    AMOUNT,
    CLASSES,
    ESTIMATE,
    PAIR_WIDTH,
    ROWS,
    SQUARES,
    WEIGHT,
    classifies,
    sums_clear,
    sums_copy,
)
from fasttree.grow.search._sweep cimport run_add, sweep, sweep_at_a_price
from fasttree.model._impurity cimport ABSOLUTE_ERROR, POISSON

cdef enum:
    COPIED_TOGETHER = 16  # columns


@cython.final
cdef class ListSearch:
    def __cinit__(self, Search search, Lists lists, Signals signals):
        cdef Py_ssize_t width = search.summary_width
        self.search, self.lists, self.signals = search, lists, signals
        self.groups, self.sieve, self.memory = Groups(search), Sieve(search), Buffer()
        self.medians = Medians(search) if search.criterion == ABSOLUTE_ERROR else None
        self.sort_memory = Buffer()
        self.missing = <double*>search.allocate(4 * width * sizeof(double))
        self.left, self.scratch = self.missing + width, self.missing + 2 * width
        self.local_class = <int32_t*>(self.missing + 3 * width)

    cdef int summarise_items(self, const Listed* node, double* summary) except -1 nogil:
        cdef RowSet items = self.lists.items_of(node)
        if self.medians is None:
            summarise(&self.lists.targets, items, True, summary)
            return 0
        return self.medians.open(
            items.rows, items.n, self.lists.n_items, self.lists.targets.values, items.weights,
            summary,
        )

    cdef int search_lists(
        self, const Listed* node, const double* summary, int first, int end, bint unsorted
    ) except -1 nogil:
        """Offers the cuts of some of the open node's lists, and marks the constant ones."""
        cdef List* columns = self.lists.lists + node.first_list + first
        cdef const Cut* best = self.search.cuts
        cdef Py_ssize_t i
        if unsorted:
            self.sort_lists(first, end)
        self.prepare(node, summary)
        for i in range(end - first):
            if columns[i].feature == CONSTANT:
                continue
            if not self.search_column(columns[i].feature, columns[i].start, node.n):
                columns[i].feature = CONSTANT
            elif not self.search.each_column and best.split.feature >= 0:
                if best.gain >= self.search.cost - 0.5 * self.search.margin:
                    break  # No later column can do better than perfectly.
        return 0

    cdef int sort_lists(self, int first, int end) except -1 nogil:
        cdef int feature
        for feature in range(first, end):
            check_cancelled(self.signals)
            if (feature - first) % COPIED_TOGETHER == 0:
                self.lists.copy_cells(feature, min(feature + COPIED_TOGETHER, end))
            self.lists.sort_all(self.lists.lists[feature], self.sort_memory)
        return 0

    cdef int search_drawn(self, Listed* node, const double* summary) except -1 nogil:
        """Offers the cuts of `max_features` columns."""
        cdef Listed borrower = node[0]
        cdef List column = List(0, 0, 0)
        # Sorting a column costs about as much as keeping eight in order.
        cdef bint sorts_anew = 8 * self.search.max_features < self.search.n_features
        if sorts_anew:
            column.start = self.lists.add_lists(&borrower, 1, node.n)
        elif self.lists.add_root_lists(node):
            self.sort_lists(0, node.n_lists)
        self.prepare(node, summary)
        while True:
            column.feature = self.search.draw_column()
            if column.feature < 0:
                return 0
            if sorts_anew:
                self.lists.sort_some(node, column, self.sort_memory)
            else:
                column = self.lists.lists[node.first_list + column.feature]
            self.search_column(column.feature, column.start, node.n)

    cdef int prepare(self, const Listed* node, const double* summary) except -1 nogil:
        self.tally_items(self.lists.items_of(node), summary)
        return self.sieve.open(self.lists.items_of(node), self.lists.n_items)

    cdef int tally_items(self, RowSet items, const double* summary) except -1 nogil:
        """Works out what each item adds to a side. Only the classes of this node are counted."""
        cdef Py_ssize_t i, k, n_classes = 0, n_items = self.lists.n_items
        cdef double* amounts = <double*>reserve(self.memory, n_items * sizeof(double))
        cdef int32_t* local_labels = <int32_t*>amounts
        cdef const int32_t* labels = self.lists.targets.labels
        cdef const double* targets = self.lists.targets.values
        cdef const double* weights = self.lists.weights
        cdef double* total = self.left
        cdef double center = 0, amount = 0, squares = 0
        cdef Py_ssize_t item
        self.run.weights, self.run.amounts, self.run.labels = items.weights, amounts, local_labels
        total[ROWS], total[WEIGHT] = summary[ROWS], summary[WEIGHT]
        if not classifies(self.search.criterion):
            center = 0 if self.search.criterion == POISSON else summary[ESTIMATE]
            for i in range(items.n):
                item = items.rows[i]
                amounts[item] = weights[item] * (targets[item] - center)
                amount += amounts[item]
                squares += amounts[item] * (targets[item] - center)
            total[SQUARES], total[AMOUNT] = squares, amount
            self.search.set_total(total, PAIR_WIDTH, center, 0)
            return 0
        for k in range(self.search.n_classes):
            self.local_class[k], total[CLASSES + n_classes] = n_classes, summary[CLASSES + k]
            n_classes += summary[CLASSES + k] > 0
        for i in range(items.n):
            item = items.rows[i]
            if n_classes == 2:
                amounts[item] = weights[item] * self.local_class[labels[item]]
            else:
                local_labels[item] = self.local_class[labels[item]]
        self.search.set_total(total, CLASSES + n_classes, 0, 0)
        return 0

    cdef int search_column(self, int32_t feature, Py_ssize_t start, Py_ssize_t n) except -1 nogil:
        """False if the column cannot split this node or any below it."""
        cdef Run* run = &self.run
        cdef Py_ssize_t n_known = n, width = self.search.width
        cdef Scan scans[2]
        cdef int i, n_scans
        check_cancelled(self.signals)
        run.order = self.lists.store + start
        run.values = self.lists.values + feature * self.lists.n_items
        while n_known > 0 and isnan(run.values[run.order[n_known - 1]]):
            n_known -= 1
        if n_known == 0:
            return False
        if run.values[run.order[0]] == run.values[run.order[n_known - 1]]:
            if n_known == n or self.search.fractional:
                return False
        run.n = n_known
        if n_known == n and self.search.n_categories[feature] == 0:
            if self.sieve.rules_out(feature, run):
                return True
        sums_clear(self.missing, width)
        if n_known < n:
            run_add(run, n_known, n, self.missing, width)
        if self.search.n_categories[feature] > 0:
            self.search_categories(feature)
            return True
        n_scans = self.search.scans(feature, self.missing, scans)
        for i in range(n_scans):
            sums_copy(self.left, scans[i].start, width)
            if self.medians is not None:
                self.medians.sweep(&scans[i], run)
            elif self.search.choice == BY_C45:
                sweep_at_a_price(self.search, &scans[i], run, self.left, self.scratch)
            else:
                sweep(self.search, &scans[i], run, self.left, self.scratch)
        if n_scans == 2 and self.medians is None:
            self.search.offer_missing(scans, self.missing)
        return True

    cdef int search_categories(self, int32_t feature) except -1 nogil:
        cdef const Run* run = &self.run
        cdef Py_ssize_t start = 0, end, width = self.search.width
        cdef double code
        cdef double* sums
        self.groups.clear(min(run.n, self.search.n_categories[feature]))
        while start < run.n:
            code, end = run.values[run.order[start]], start + 1
            while end < run.n and run.values[run.order[end]] == code:
                end += 1
            sums = add_group(self.groups, <int32_t>code)
            sums_clear(sums, width)
            run_add(run, start, end, sums, width)
            start = end
        if not self.groups.close(feature, self.missing):
            return 0
        if self.medians is None:
            return self.groups.offer()
        return self.medians.offer_subsets(self.groups, run)
