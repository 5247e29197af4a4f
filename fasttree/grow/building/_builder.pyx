"""Grows subtrees on one thread, depth first: by histogram while nodes are large, then presorted."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcpy

from fasttree.grow.binning._data cimport RowSet, TrainingData, row_set, summarise
from fasttree.grow.binning._partition cimport is_fractional
from fasttree.grow.building._leaf_budget cimport LeafBudget
from fasttree.grow.building._packed cimport pack_split, unpack_split
from fasttree.grow.building._stack cimport NodeStack, PendingNode
from fasttree.grow.building._subtree cimport Subtree
from fasttree.grow.common._memory cimport Buffer, reserve
from fasttree.grow.common._signals cimport Signals, check_cancelled
from fasttree.grow.histogram._histogram cimport (
    basis_for, basis_serves, count_rows, subtract_histogram,
)
from fasttree.grow.histogram._refine cimport Refiner
from fasttree.grow.histogram._search cimport HistogramSearch
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode
from fasttree.grow.presorted._parallel cimport FeatureParallelSearch
from fasttree.grow.presorted._search cimport PresortedSearch
from fasttree.grow.presorted._shared cimport SharedGroup
from fasttree.grow.presorted._sparse cimport SparseIndex
from fasttree.grow.splitting._choose cimport choose, place_threshold
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter
from fasttree.grow.splitting._statistics cimport WEIGHT
from fasttree.model._criteria cimport classifies

import numpy as np

from fasttree.grow.building._subtree import new_subtree
from fasttree.grow.building.task import Task

cdef enum:
    SHAREABLE_ROWS = 1024  # A smaller node is not worth handing to another thread.
    HANDOVER_ROWS = 8192  # A child this large leaves the index, so that it can be handed over.
    SHALLOW = 4  # With fewer levels to go, sorting every feature pays only for smaller nodes.
    CELLS_PER_CALL = 1 << 22  # `advance` returns to Python after about this much work.


@cython.final
cdef class Builder:
    """`start` a task, then `advance` until it is done.

    Nodes of more than `presorted_rows` rows are searched by histogram, if the data has bins. A
    smaller node is loaded into the presorted index, and its whole subtree is grown there.
    """

    cdef readonly Subtree subtree  # records the nodes of all tasks
    cdef readonly double weight_done  # the weight of the rows that have reached a leaf
    cdef public int64_t fallback_rows  # a larger node never falls back from bins to presorting
    cdef TrainingData data
    cdef Splitter splitter
    cdef Signals signals
    cdef LeafBudget budget
    cdef NodeStack stack  # the pending nodes that are not in the presorted index
    cdef HistogramSearch histogram_search  # None if the data has no bins
    cdef Refiner refiner  # fetches the rows that it requests, with the help of any idle threads
    cdef PresortedIndex index
    cdef PresortedSearch presorted
    cdef FeatureParallelSearch parallel  # runs `presorted`, with the help of any idle threads
    cdef SparseIndex sparse  # None unless the data is sparse
    cdef Py_ssize_t presorted_rows, histogram_size  # the latter in doubles
    cdef Py_ssize_t n_presorted  # the pending nodes of the index, which are in `presorted_stack`
    cdef double* summary  # of the open node
    cdef list collected  # the result of `best_splits` while that runs; else None
    cdef Buffer histograms, presorted_stack, scratch
    cdef Py_ssize_t n_binned, n_compact, n_fallbacks, n_merged  # for `path_counts`

    def __cinit__(
        self, key, TrainingData data, Splitter splitter, Py_ssize_t presorted_rows, Signals signals
    ):
        self.splitter, self.signals, self.budget = splitter, signals, LeafBudget(splitter)
        self.data = data = data.another()
        self.subtree, self.stack = new_subtree(key, splitter), NodeStack(data, splitter)
        self.index = PresortedIndex(data)
        self.presorted = PresortedSearch(splitter, self.index, signals)
        self.parallel = FeatureParallelSearch(self.presorted)
        self.sparse = SparseIndex(self.presorted) if data.sparse else None
        self.presorted_rows, self.fallback_rows = presorted_rows, INT64_MAX
        if data.bins is not None:
            self.histogram_search = HistogramSearch(splitter, data.bins)
            self.refiner = Refiner(self.histogram_search, data, signals)
            self.histogram_size = data.bins.n_slots * splitter.rules.summary_width
        self.summary = splitter.new_stats()
        self.histograms, self.presorted_stack, self.scratch = Buffer(), Buffer(), Buffer()

    def start(self, task):
        cdef RowSet given = row_set(task.rows, task.weights)
        cdef NodeContext context = task.context
        cdef const double[::1] histogram = task.histogram
        root = self.subtree.add_nodes(1)
        self.subtree.links.append((task.subtree, context.node_id, root))
        context.node_id = root
        self.stack.top = self.stack.histogram = 0
        self.stack.compact = self.data.whole
        self.data.make_room(given.n)
        cdef PendingNode node
        cdef SplitInfo forced
        self.stack.add_rows(&node, context, given.n, given.weights != NULL)
        cdef RowSet sample = self.stack.rows_of(&node)
        with nogil:
            memcpy(sample.rows, given.rows, given.n * sizeof(uint32_t))
            if node.weighted:
                memcpy(sample.weights, given.weights, given.n * sizeof(double))
        if histogram is not None:
            node.counted, node.basis = True, task.basis
            memcpy(self.histogram(0), &histogram[0], self.histogram_size * sizeof(double))
        self.stack.push(&node)
        if task.split is not None:
            unpack_split(task.split.raw, &forced)
            with nogil:
                self.force_split(&forced)

    def best_splits(self, task):
        """The best split of each feature that has one, in order. Needs a `per_feature` splitter."""
        self.collected = found = []
        self.start(task)
        while self.advance():
            pass
        self.collected = None
        return found

    def advance(self):
        """Works for a moment, or until an idle thread could take a node. False when done."""
        cdef Py_ssize_t n_rows = 0
        with nogil:
            while self.stack.n + self.n_presorted > 0:
                check_cancelled(self.signals)
                n_rows += self.grow_presorted() if self.n_presorted > 0 else self.grow_pending()
                if n_rows * self.data.n_features > CELLS_PER_CALL:
                    break
                if self.signals.n_idle > 0 and self.find_shareable() >= 0:
                    break
        return self.stack.n + self.n_presorted > 0

    def give_away(self):
        """Removes a pending node and returns it as a task for another thread, or returns None."""
        cdef Py_ssize_t position = self.find_shareable()
        if position < 0:
            return None
        cdef PendingNode node = self.stack.nodes[position]
        self.stack.remove(position)
        rows = np.empty(node.n + node.n_fractional, np.uint32)
        weights = np.empty(len(rows)) if node.weighted or node.n_fractional > 0 else None
        cdef RowSet sample = row_set(rows, weights)
        self.stack.write_rows(&node, sample.rows, sample.weights)
        if node.compact.origins != NULL:
            for position in range(sample.n):
                sample.rows[position] = node.compact.origins[sample.rows[position]]
        histogram = None
        if node.counted:
            histogram = np.array(<double[:self.histogram_size]>self.histogram(node.histogram))
        return Task(rows, weights, self.subtree.key, node.context, histogram, node.basis)

    def path_counts(self):
        """How often each way of searching has run, so that tests can tell that it did."""
        return {
            "histogram": self.n_binned,
            "compact copy": self.n_compact,
            "fallback": self.n_fallbacks,
            "slices": self.histogram_search.n_unsorted if self.n_binned else 0,
            "feature screen": self.presorted.feature_screen.n_ruled_out,
            "shared rows": self.n_merged,
            "feature parallel": len(self.parallel.searches) - 1,
            "shared bins": len(self.refiner.helpers) if self.n_binned else 0,
        }

    cdef Py_ssize_t find_shareable(self) noexcept nogil:
        cdef bint has_more_work = self.stack.n + self.n_presorted > 1
        return self.stack.find_shareable(SHAREABLE_ROWS) if has_more_work else -1

    cdef double* histogram(self, Py_ssize_t at) except NULL nogil:
        cdef Py_ssize_t size = self.histogram_size
        return <double*>reserve(self.histograms, (at + 1) * size * sizeof(double)) + at * size

    cdef bint uses_bins(self, const NodeContext* context, Py_ssize_t n) noexcept nogil:
        if self.histogram_search is None or not self.splitter.may_split(context, n):
            return False
        cdef int64_t levels_left = self.splitter.rules.max_depth - context.depth
        return n * (4 if levels_left < SHALLOW else 1) > self.presorted_rows

    cdef bint open(self, const NodeContext* context) noexcept nogil:
        """Records `summary` as this node's and starts its search. Returns False if it is a leaf."""
        self.subtree.set_summary(context, self.summary)
        if self.splitter.open(context, self.summary) and not self.budget.rules_out(context):
            return True
        self.weight_done += self.summary[WEIGHT]
        return False

    cdef const SplitInfo* chosen_split(self) except? NULL nogil:
        """Ends the search of a node. NULL if it stays a leaf."""
        cdef const SplitInfo* info = NULL
        if self.collected is None:
            info = choose(self.splitter)
        else:
            self.collect_splits()
        if info == NULL:
            self.weight_done += self.summary[WEIGHT]
        else:
            self.budget.count(info)
        return info

    cdef int collect_splits(self) except -1 with gil:
        for feature in range(self.data.n_features):
            if self.splitter.best_splits[feature].split.feature >= 0:
                place_threshold(&self.splitter.best_splits[feature])
                self.collected.append(pack_split(&self.splitter.best_splits[feature]))
        return 0

    cdef int force_split(self, const SplitInfo* info) except -1 nogil:
        """Gives the next pending node this split, which was found on the same rows."""
        cdef PendingNode node
        cdef PresortedNode root
        self.stack.pop(&node)
        self.stack.select_rows(&node, False)
        if self.presorted.medians is None:
            summarise(&self.data.targets, self.stack.rows_of(&node), False, self.summary)
        else:
            self.index.load(self.stack.rows_of(&node), &node.context, &root)
            self.presorted.summarise_items(&root, self.summary)
        self.open(&node.context)
        cdef int64_t first = self.subtree.set_split(node.context.node_id, info)
        return self.stack.push_children(&node, info, first)

    cdef Py_ssize_t grow_pending(self) except -1 nogil:
        """Splits the next node of the stack, or loads it into the index. Returns its row count."""
        cdef PendingNode node
        self.stack.pop(&node)
        cdef bint by_bins = self.uses_bins(&node.context, node.n)
        self.stack.select_rows(&node, by_bins)
        cdef RowSet sample = self.stack.rows_of(&node)
        if self.presorted.medians is None:  # Medians are summarised later, in the index.
            summarise(&self.data.targets, sample, False, self.summary)
            if not self.open(&node.context):
                return node.n
        if by_bins:
            self.split_by_bins(&node, sample)
        else:
            self.start_presorted(&node, sample)
        return node.n

    cdef int split_by_bins(self, PendingNode* node, RowSet sample) except -1 nogil:
        cdef double* histogram = self.histogram(node.histogram)
        self.n_binned += 1
        self.n_compact += node.compact.origins != NULL
        if (
            not (
                node.counted
                and basis_serves(node.basis, self.splitter.rules.criterion, self.summary)
            )
        ):
            node.basis = basis_for(self.splitter.rules.criterion, self.summary)
            count_rows(self.data, sample, node.basis.center, histogram, self.scratch)
        self.histogram_search.scan_histogram(histogram, node.basis, self.summary)
        if (
            sample.n <= self.fallback_rows
            and self.budget.leaves_room_to_presort(self.summary[WEIGHT])
            and self.histogram_search.presorting_is_quicker()
        ):
            self.n_fallbacks += 1
            return self.start_presorted(node, sample)
        self.refiner.finish(sample, node.basis, self.summary)
        if self.splitter.release(&node.context, self.summary):
            node.counted = True
            return self.split_by_bins(node, sample)
        cdef const SplitInfo* info = self.chosen_split()
        if info == NULL:
            return 0
        self.stack.push_children(node, info, self.subtree.set_split(node.context.node_id, info))
        if info.split.n_children == 2 and not is_fractional(info):
            self.count_smaller_child()
        return 0

    cdef int count_smaller_child(self) except -1 nogil:
        """Builds the histogram of the smaller of the two children just pushed. The larger child's
        is then its parent's less that.
        """
        cdef PendingNode* smaller = &self.stack.nodes[self.stack.n - 1]
        cdef PendingNode* larger = smaller - 1
        if not self.uses_bins(&larger.context, larger.n):
            return 0
        smaller.histogram += 1
        smaller.counted = larger.counted = True
        cdef double* histogram = self.histogram(smaller.histogram)
        count_rows(
            self.data, self.stack.rows_of(smaller), smaller.basis.center, histogram, self.scratch
        )
        subtract_histogram(self.histogram(larger.histogram), histogram, self.histogram_size)
        return 0

    cdef int start_presorted(self, const PendingNode* node, RowSet sample) except -1 nogil:
        cdef PresortedNode root
        self.index.load(sample, &node.context, &root)
        self.index.expect_siblings(
            SharedGroup(node.parent, node.context.depth, node.n_fractional, 0)
        )
        return self.push_presorted(&root)

    cdef int push_presorted(self, const PresortedNode* node) except -1 nogil:
        self.n_presorted += 1
        reserve(self.presorted_stack, self.n_presorted * sizeof(PresortedNode))
        (<PresortedNode*>self.presorted_stack.data)[self.n_presorted - 1] = node[0]
        return 0

    cdef Py_ssize_t grow_presorted(self) except -1 nogil:
        """Splits the next node of the presorted index. Returns its row count."""
        self.n_presorted -= 1
        cdef PresortedNode node = (<PresortedNode*>self.presorted_stack.data)[self.n_presorted]
        cdef PendingNode parent
        self.index.enter(&node)
        self.presorted.summarise_items(&node, self.summary)
        if not self.open(&node.context):
            return node.n
        self.search_presorted(&node)
        if self.splitter.release(&node.context, self.summary):
            self.search_presorted(&node)
        cdef const SplitInfo* info = self.chosen_split()
        if info == NULL:
            return node.n
        cdef int64_t first = self.subtree.set_split(node.context.node_id, info)
        if info.split.n_children == 2:
            self.split_presorted(&node, info, first)
        else:
            self.leave_presorted(&node, &parent)
            self.stack.push_children(&parent, info, first)
        return node.n

    cdef int search_presorted(self, PresortedNode* node) except -1 nogil:
        if self.sparse is not None:
            return self.sparse.find(node, self.summary)
        self.parallel.find(node, self.summary)
        self.n_merged += self.index.n_unknown() < self.index.n_items
        return 0

    cdef int split_presorted(
        self, PresortedNode* node, const SplitInfo* info, int64_t first
    ) except -1 nogil:
        cdef PresortedNode children[2]
        cdef PendingNode pending
        cdef const double* values
        if self.sparse is None:
            values = self.index.values_of(info.split.feature)
        else:
            values = self.sparse.values_of(node, info.split.feature)
        cdef int branch, larger = self.index.partition(node, info, values, children)
        cdef PresortedNode* kept = &children[larger]
        cdef PresortedNode* moved = &children[1 - larger]
        for branch in range(2):
            children[branch].context = self.splitter.child_context(info, first, branch)
        # Pure children are leaves, so their sorted lists would never be read.
        cdef bint both_pure = (
            classifies(self.splitter.rules.criterion) and not kept.weighted
            and info.gain > self.splitter.node.cost - self.splitter.node.margin
        )
        if not both_pure and self.splitter.may_split(&kept.context, kept.n):
            if self.sparse is None:
                self.parallel.partition_lists(node.n, kept, moved)
            else:
                self.sparse.partition_lists(kept, moved)
        self.push_presorted(kept)
        if moved.n < HANDOVER_ROWS or not self.splitter.may_split(&moved.context, moved.n):
            return self.push_presorted(moved)
        self.leave_presorted(moved, &pending)
        return self.stack.push(&pending)

    cdef int leave_presorted(self, PresortedNode* node, PendingNode* waiting) except -1 nogil:
        """Turns a node of the presorted index into a pending node with a plain set of rows."""
        self.index.enter(node)
        cdef RowSet sample = self.index.items_of(node)
        self.stack.add_rows(waiting, node.context, node.n, node.weighted)
        cdef RowSet rows = self.stack.rows_of(waiting)
        cdef Py_ssize_t i
        for i in range(sample.n):
            rows.rows[i] = self.index.rows[sample.rows[i]]
            if node.weighted:
                rows.weights[i] = sample.weights[sample.rows[i]]
        return 0
