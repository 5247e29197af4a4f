"""Grows subtrees on one thread, depth first: by buckets while nodes are large, then by lists."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcpy

from fasttree.grow.blocks._block cimport Block, RowSet, row_set, summarise
from fasttree.grow.blocks._divide cimport spreads
from fasttree.grow.bounding._bucket_search cimport BucketSearch
from fasttree.grow.bounding._histogram cimport (
    basis_for,
    basis_serves,
    count_rows,
    subtract_histogram,
)
from fasttree.grow.bounding._pick cimport Parcel, open_parcel, pick_rows
from fasttree.grow.driving._pending cimport Pending, Waiting
from fasttree.grow.driving._piece cimport Piece, new_piece
from fasttree.grow.lists._list_search cimport ListSearch
from fasttree.grow.lists._lists cimport Listed, Lists
from fasttree.grow.lists._shared cimport Family
from fasttree.grow.lists._sparse cimport SparseLists
from fasttree.grow.lists._team cimport Team
from fasttree.grow.search._choose cimport choose
from fasttree.grow.search._memory cimport Buffer, reserve
from fasttree.grow.search._search cimport Cut, Place, Search
from fasttree.grow.search._signals cimport Signals, check_cancelled
from fasttree.grow.search._sums cimport WEIGHT, classifies

import numpy as np

from fasttree.grow.driving.task import Task

cdef enum:
    SPARE_ROWS = 1024  # a smaller node is not worth handing to another thread
    APART_ROWS = 8192  # a child this large leaves the lists, so that it can be handed over
    SHALLOW = 4  # levels; with fewer to go, sorting every column pays off later
    CELLS_PER_CALL = 1 << 22


@cython.final
cdef class Builder:
    """`start` a task, then `advance` until it is done. All tasks go into the one `piece`.

    Nodes of more than `sorted_rows` rows use the block's buckets, if it has any.
    """

    cdef readonly Piece piece
    cdef readonly double weight_done  # that has reached a leaf
    cdef public int64_t listed_rows  # the most for which buckets may give way to lists
    cdef Block block
    cdef Search search
    cdef Signals signals
    cdef Pending pending
    cdef BucketSearch bucket_search
    cdef Lists lists
    cdef ListSearch list_search
    cdef Team team
    cdef SparseLists sparse  # None unless the block is sparse
    cdef Py_ssize_t sorted_rows, histogram_size, n_listed
    cdef double* summary
    cdef Buffer histograms, listed, picked, scratch

    def __cinit__(self, key, Block block, Search search, Py_ssize_t sorted_rows, Signals signals):
        self.search, self.signals = search, signals
        self.block = block = block.another()
        self.piece, self.pending = new_piece(key, search), Pending(block, search)
        self.lists = Lists(block)
        self.list_search = ListSearch(search, self.lists, signals)
        self.team = Team(self.list_search)
        self.sparse = SparseLists(self.list_search) if block.sparse else None
        self.sorted_rows, self.listed_rows = sorted_rows, INT64_MAX
        if block.buckets is not None:
            self.bucket_search = BucketSearch(search, block.buckets)
            self.histogram_size = block.buckets.n_slots * search.summary_width
        self.summary = <double*>search.allocate(search.summary_width * sizeof(double))
        self.histograms, self.listed = Buffer(), Buffer()
        self.picked, self.scratch = Buffer(), Buffer()

    def start(self, task):
        cdef RowSet given = row_set(task.rows, task.weights)
        cdef Place place = task.place
        cdef const double[::1] histogram = task.histogram
        root = self.piece.add_nodes(1)
        self.piece.grafts.append((task.piece, place.index, root))
        place.index = root
        self.pending.top = self.pending.histogram = 0
        self.pending.excerpt = self.block.whole
        self.block.make_room(given.n)
        cdef Waiting node
        self.pending.add_rows(&node, place, given.n, given.weights != NULL)
        cdef RowSet items = self.pending.rows_of(&node)
        with nogil:
            memcpy(items.rows, given.rows, given.n * sizeof(uint32_t))
            if node.weighted:
                memcpy(items.weights, given.weights, given.n * sizeof(double))
        if histogram is not None:
            node.counted, node.basis = True, task.basis
            memcpy(self.histogram(0), &histogram[0], self.histogram_size * sizeof(double))
        self.pending.push(&node)

    def advance(self):
        """Works for a moment, or until an idle thread could take a node. False when done."""
        cdef Py_ssize_t n_rows = 0
        with nogil:
            while self.pending.n + self.n_listed > 0:
                check_cancelled(self.signals)
                n_rows += self.grow_listed() if self.n_listed > 0 else self.grow_waiting()
                if n_rows * self.block.n_features > CELLS_PER_CALL:
                    break
                if self.signals.n_idle > 0 and self.find_spare() >= 0:
                    break
        return self.pending.n + self.n_listed > 0

    def spare(self):
        """Gives up a waiting node as a task for another thread, or returns None."""
        cdef Py_ssize_t position = self.find_spare()
        if position < 0:
            return None
        cdef Waiting node = self.pending.nodes[position]
        self.pending.remove(position)
        rows = np.empty(node.n + node.n_spread, np.uint32)
        weights = np.empty(len(rows)) if node.weighted or node.n_spread > 0 else None
        cdef RowSet items = row_set(rows, weights)
        self.pending.write_rows(&node, items.rows, items.weights)
        if node.excerpt.origins != NULL:
            for position in range(items.n):
                items.rows[position] = node.excerpt.origins[items.rows[position]]
        histogram = None
        if node.counted:
            histogram = np.array(<double[:self.histogram_size]>self.histogram(node.histogram))
        return Task(rows, weights, self.piece.key, node.place, histogram, node.basis)

    cdef Py_ssize_t find_spare(self) noexcept nogil:
        return self.pending.find_spare(SPARE_ROWS) if self.pending.n + self.n_listed > 1 else -1

    cdef double* histogram(self, Py_ssize_t place) except NULL nogil:
        cdef Py_ssize_t size = self.histogram_size
        return <double*>reserve(self.histograms, (place + 1) * size * sizeof(double)) + place * size

    cdef bint uses_buckets(self, const Place* place, Py_ssize_t n) noexcept nogil:
        if self.bucket_search is None or not self.search.may_split(place, n):
            return False
        return n * (4 if self.search.max_depth - place.depth < SHALLOW else 1) > self.sorted_rows

    cdef bint open(self, const Place* place) noexcept nogil:
        """Records the summary just made. False if the node is a leaf."""
        self.piece.set_summary(place, self.summary)
        if self.search.open(place, self.summary):
            return True
        self.weight_done += self.summary[WEIGHT]
        return False

    cdef const Cut* best_cut(self) noexcept nogil:
        cdef const Cut* cut = choose(self.search)
        if cut == NULL:
            self.weight_done += self.summary[WEIGHT]
        return cut

    cdef Py_ssize_t grow_waiting(self) except -1 nogil:
        """Takes one step with the next waiting node. Returns its count of rows."""
        cdef Waiting node
        self.pending.pop(&node)
        cdef bint by_buckets = self.uses_buckets(&node.place, node.n)
        self.pending.turn_to(&node, by_buckets)
        cdef RowSet items = self.pending.rows_of(&node)
        if self.list_search.medians is None:  # Only the lists can summarise by medians.
            summarise(&self.block.targets, items, False, self.summary)
            if not self.open(&node.place):
                return node.n
        if by_buckets:
            self.split_by_buckets(&node, items)
        else:
            self.enter_lists(&node, items)
        return node.n

    cdef int split_by_buckets(self, Waiting* node, RowSet items) except -1 nogil:
        cdef double* histogram = self.histogram(node.histogram)
        cdef Py_ssize_t n_batch
        cdef Parcel parcel
        if not (node.counted and basis_serves(node.basis, self.search.criterion, self.summary)):
            node.basis = basis_for(self.search.criterion, self.summary)
            count_rows(self.block, items, node.basis.center, histogram, self.scratch)
        self.bucket_search.survey(histogram, node.basis, self.summary)
        if items.n <= self.listed_rows and self.bucket_search.lists_are_quicker():
            return self.enter_lists(node, items)
        while True:
            check_cancelled(self.signals)
            n_batch = self.bucket_search.next_batch()
            if n_batch == 0:
                break
            pick_rows(
                self.block, items, self.bucket_search.batch, n_batch, self.picked, self.scratch
            )
            open_parcel(self.picked.data, n_batch, &parcel)
            self.bucket_search.refine(n_batch, &parcel, 1)
        cdef const Cut* cut = self.best_cut()
        if cut == NULL:
            return 0
        self.pending.push_children(node, cut, self.piece.set_split(node.place.index, cut))
        if cut.split.n_children == 2 and not spreads(cut):
            self.count_smaller_child()
        return 0

    cdef int count_smaller_child(self) except -1 nogil:
        """The larger child's histogram is then its parent's less the smaller's."""
        cdef Waiting* smaller = &self.pending.nodes[self.pending.n - 1]
        cdef Waiting* larger = smaller - 1
        if not self.uses_buckets(&larger.place, larger.n):
            return 0
        smaller.histogram += 1
        smaller.counted = larger.counted = True
        cdef double* histogram = self.histogram(smaller.histogram)
        count_rows(
            self.block, self.pending.rows_of(smaller), smaller.basis.center, histogram, self.scratch
        )
        subtract_histogram(self.histogram(larger.histogram), histogram, self.histogram_size)
        return 0

    cdef int enter_lists(self, const Waiting* node, RowSet items) except -1 nogil:
        cdef Listed root
        self.lists.load(items, &node.place, &root)
        self.lists.expect_siblings(Family(node.parent, node.place.depth, node.n_spread, 0))
        return self.push_listed(&root)

    cdef int push_listed(self, const Listed* node) except -1 nogil:
        self.n_listed += 1
        (<Listed*>reserve(self.listed, self.n_listed * sizeof(Listed)))[self.n_listed - 1] = node[0]
        return 0

    cdef Py_ssize_t grow_listed(self) except -1 nogil:
        """Splits the next node of the sorted subtree. Returns its count of rows."""
        self.n_listed -= 1
        cdef Listed node = (<Listed*>self.listed.data)[self.n_listed]
        cdef Waiting parent
        self.lists.enter(&node)
        self.list_search.summarise_items(&node, self.summary)
        if not self.open(&node.place):
            return node.n
        if self.sparse is None:
            self.team.find(&node, self.summary)
        else:
            self.sparse.find(&node, self.summary)
        cdef const Cut* cut = self.best_cut()
        if cut == NULL:
            return node.n
        cdef int64_t first = self.piece.set_split(node.place.index, cut)
        if cut.split.n_children == 2:
            self.split_lists(&node, cut, first)
        else:
            self.leave_lists(&node, &parent)
            self.pending.push_children(&parent, cut, first)
        return node.n

    cdef int split_lists(self, Listed* node, const Cut* cut, int64_t first) except -1 nogil:
        cdef Listed children[2]
        cdef Waiting apart
        cdef const double* values
        if self.sparse is None:
            values = self.lists.values_of(cut.split.feature)
        else:
            values = self.sparse.values_of(node, cut.split.feature)
        cdef int branch, larger = self.lists.divide(node, cut, values, children)
        cdef Listed* kept = &children[larger]
        cdef Listed* moved = &children[1 - larger]
        for branch in range(2):
            children[branch].place = self.search.child_place(cut, first, branch)
        cdef bint both_pure = (
            classifies(self.search.criterion) and not kept.weighted
            and cut.gain > self.search.cost - 0.5
        )
        if not both_pure and self.search.may_split(&kept.place, kept.n):
            if self.sparse is None:
                self.team.divide_lists(node.n, kept, moved)
            else:
                self.sparse.divide_lists(kept, moved)
        self.push_listed(kept)
        if moved.n < APART_ROWS or not self.search.may_split(&moved.place, moved.n):
            return self.push_listed(moved)
        self.leave_lists(moved, &apart)
        return self.pending.push(&apart)

    cdef int leave_lists(self, Listed* node, Waiting* waiting) except -1 nogil:
        """Turns a node of the sorted subtree back into a plain set of rows."""
        self.lists.enter(node)
        cdef RowSet items = self.lists.items_of(node)
        self.pending.add_rows(waiting, node.place, node.n, node.weighted)
        cdef RowSet rows = self.pending.rows_of(waiting)
        cdef Py_ssize_t i
        for i in range(items.n):
            rows.rows[i] = self.lists.rows[items.rows[i]]
            if node.weighted:
                rows.weights[i] = items.weights[items.rows[i]]
        return 0
