"""The steps of growing a node whose rows lie in several shards, for Python to drive.

The functions work on one shard's rows, wherever those are. A `ShardedNode` decides from what they
return, and sees no row but the few that it asks for.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fasttree.grow.binning._bins cimport BinMapper
from fasttree.grow.binning._data cimport RowSet, TrainingData, merge_summary, row_set, summarise
from fasttree.grow.binning._partition cimport (
    branch_shares, is_fractional, least_weight, partition_rows,
)
from fasttree.grow.building._packed cimport pack_split, unpack_split
from fasttree.grow.building._subtree cimport Subtree
from fasttree.grow.common._memory cimport Buffer, reserve
from fasttree.grow.histogram._fetch cimport BinRequest, BinRows, fetch_rows, unpack_rows
from fasttree.grow.histogram._histogram cimport Basis, basis_for, basis_serves, count_rows
from fasttree.grow.histogram._search cimport HistogramSearch
from fasttree.grow.splitting._choose cimport choose
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo, Splitter, n_best_splits
from fasttree.grow.splitting._statistics cimport ROWS
from fasttree.model._criteria cimport Criterion, criterion_named

import numpy as np

from fasttree.encode.table import Sample


def summarise_shard(TrainingData data, sample):
    cdef RowSet view = row_set(sample.rows, sample.weights)
    result = np.empty(data.targets.width)
    cdef double[::1] summary = result
    with nogil:
        summarise(&data.targets, view, False, &summary[0])
    return result


def merge_summaries(str criterion, double[:, ::1] summaries, const double[:, ::1] more):
    """Makes each of `summaries` that of its own rows and those of its match in `more`."""
    cdef const Criterion* named = criterion_named(criterion)
    cdef Py_ssize_t i
    for i in range(summaries.shape[0]):
        merge_summary(named, &summaries[i, 0], &more[i, 0], summaries.shape[1])


def count_shard(TrainingData data, sample, double center):
    cdef RowSet view = row_set(sample.rows, sample.weights)
    cdef Buffer memory = Buffer(), scratch = Buffer()
    cdef Py_ssize_t size = data.bins.n_slots * data.targets.width
    cdef double* histogram = <double*>reserve(memory, size * sizeof(double))
    with nogil:
        count_rows(data, view, center, histogram, scratch)
    return np.frombuffer(memory, np.float64, size)


def fetch_shard(TrainingData data, sample, const uint8_t[::1] batch):
    cdef RowSet view = row_set(sample.rows, sample.weights)
    cdef Buffer fetched = Buffer(), scratch = Buffer()
    cdef Py_ssize_t n, n_wanted = batch.shape[0] // sizeof(BinRequest)
    with nogil:
        n = fetch_rows(data, view, <const BinRequest*>&batch[0], n_wanted, fetched, scratch)
    return np.frombuffer(fetched, np.int64, n // 8)


def partition_shard(TrainingData data, sample, split):
    """The shard's rows of each child."""
    cdef SplitInfo info
    cdef Buffer scratch = Buffer()
    cdef Py_ssize_t* starts
    cdef Py_ssize_t branch
    unpack_split(split.raw, &info)
    cdef double[::1] shares = np.empty(info.split.n_children)
    branch_shares(&info, &shares[0])
    if len(sample) == 0:
        return [sample] * info.split.n_children
    rows = sample.rows.copy()
    weights = None if sample.weights is None else sample.weights.copy()
    cdef RowSet view = row_set(rows, weights)
    with nogil:
        starts = partition_rows(data, &info, view, scratch)
    fractional = slice(starts[info.split.n_children], None)
    if is_fractional(&info) and weights is None:
        weights = np.ones(len(rows))
    children = []
    for branch in range(info.split.n_children):
        own = slice(starts[branch], starts[branch + 1])
        child = Sample(rows[own], None if weights is None else weights[own])
        if is_fractional(&info):
            parts = np.maximum(weights[fractional] * shares[branch], least_weight())
            child = Sample(np.r_[child.rows, rows[fractional]], np.r_[child.weights, parts])
        children.append(child)
    return children


@cython.final
cdef class ShardedNode:
    """The search of one node: `open`, `scan_histogram`, `refine` each `next_batch`, then `decide`.
    It needs a splitter of its own.

    The refining can also be shared out. Copies that have scanned the same histogram each run
    `refine_bins` on some of the `requested_bins`, and this one then has to `adopt` what they found.
    """

    cdef Splitter splitter
    cdef HistogramSearch histogram_search
    cdef Subtree subtree
    cdef const double[::1] summary
    cdef const double[::1] histogram
    cdef Py_ssize_t n_batch

    def __cinit__(self, Splitter splitter, BinMapper bins, Subtree subtree):
        self.splitter, self.subtree = splitter, subtree
        self.histogram_search = HistogramSearch(splitter, bins)

    def open(self, NodeContext context, const double[::1] summary):
        """Starts the search, and records the node unless this is a copy. False if it is a leaf."""
        self.summary = summary
        if self.subtree is not None:
            self.subtree.set_summary(&context, &summary[0])
        return self.splitter.open(&context, &self.summary[0])

    def counts_from_mean(self):
        return self.splitter.rules.criterion.shift_invariant

    def fresh_basis(self):
        return basis_for(self.splitter.rules.criterion, &self.summary[0])

    def can_use(self, Basis basis):
        return basis_serves(basis, self.splitter.rules.criterion, &self.summary[0])

    def scan_histogram(self, const double[::1] histogram, Basis basis):
        self.histogram = histogram
        with nogil:
            self.histogram_search.scan_histogram(&histogram[0], basis, &self.summary[0])

    def n_requested_cells(self):
        return self.histogram_search.n_requested_cells()

    def presorting_is_quicker(self):
        return self.histogram_search.presorting_is_quicker()

    def next_batch(self):
        """What to give `fetch_shard`; empty when the search is over."""
        self.n_batch = self.histogram_search.next_batch()
        return (<char*>self.histogram_search.batch)[:self.n_batch * sizeof(BinRequest)]

    def refine(self, fetched):
        """`fetched` has what `fetch_shard` gave for each shard."""
        cdef Buffer memory = Buffer()
        cdef Py_ssize_t i, n = len(fetched)
        cdef BinRows* parts = <BinRows*>reserve(memory, n * sizeof(BinRows))
        cdef const int64_t[::1] packed
        for i in range(n):
            packed = fetched[i]
            unpack_rows(&packed[0], self.n_batch, &parts[i])
        with nogil:
            self.histogram_search.refine(self.n_batch, parts, n)

    def requested_bins(self):
        """Every bin that could hold a better split, as a batch of one, with its row count."""
        cdef BinRequest* wanted
        cdef Py_ssize_t i
        found = []
        while self.next_batch():
            for i in range(self.n_batch):
                wanted = &self.histogram_search.batch[i]
                n_rows = <int64_t>self.histogram_search.slot(wanted.feature, wanted.bin)[ROWS]
                found.append(((<char*>wanted)[:sizeof(BinRequest)], n_rows))
        return found

    def refine_bins(self, bytes batch, fetched):
        """As `refine`, for some of `requested_bins` joined in order. Returns the best splits."""
        self.histogram_search.batch = <BinRequest*><char*>batch
        self.n_batch = len(batch) // sizeof(BinRequest)
        self.refine(fetched)
        return (<char*>self.splitter.best_splits)[:n_best_splits(self.splitter) * sizeof(SplitInfo)]

    def adopt(self, bytes best_splits):
        """Takes what a copy's `refine_bins` found, where it is better or more complete."""
        cdef Buffer aligned = Buffer()
        memcpy(reserve(aligned, len(best_splits)), <char*>best_splits, len(best_splits))
        self.histogram_search.adopt(<SplitInfo*>aligned.data)

    def release(self):
        """The context with which to search again, if the forced feature gave no split; or None."""
        cdef NodeContext context = self.splitter.node.context
        return context if self.splitter.release(&context, &self.summary[0]) else None

    def decide(self):
        """The node's split and each child's context, or None if it is a leaf."""
        cdef const SplitInfo* info = choose(self.splitter)
        if info == NULL:
            return None
        cdef int64_t first = self.subtree.set_split(self.splitter.node.context.node_id, info)
        return pack_split(info), [
            self.splitter.child_context(info, first, k) for k in range(info.split.n_children)
        ]
