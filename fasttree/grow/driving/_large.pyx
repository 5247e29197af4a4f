"""The steps of growing a node whose rows lie in several shards, for Python to drive.

The functions work on one shard's rows, wherever those are. A `LargeNode` decides from what they
return, and sees no row but the few that it asks for.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from fasttree.grow.blocks._block cimport Block, RowSet, Targets, merge_summary, row_set, summarise
from fasttree.grow.blocks._buckets cimport Buckets
from fasttree.grow.blocks._divide cimport branch_shares, divide_rows, spread_weight, spreads
from fasttree.grow.bounding._bucket_search cimport BucketSearch
from fasttree.grow.bounding._histogram cimport (
    Basis,
    basis_for,
    basis_serves,
    count_rows,
    counts_from_mean,
)
from fasttree.grow.bounding._pick cimport Parcel, Wanted, open_parcel, pick_rows
from fasttree.grow.driving._piece cimport Piece, new_piece
from fasttree.grow.search._choose cimport choose
from fasttree.grow.search._memory cimport Buffer, reserve
from fasttree.grow.search._search cimport Cut, Place, Scan, Search, rival_of
from fasttree.grow.search._sums cimport ROWS

import numpy as np

from fasttree.encode.table import Sample
from fasttree.model._impurity import CRITERIA


def summarise_shard(Block block, sample):
    cdef RowSet items = row_set(sample.rows, sample.weights)
    result = np.empty(block.targets.width)
    cdef double[::1] summary = result
    with nogil:
        summarise(&block.targets, items, False, &summary[0])
    return result


def merge_summaries(str criterion, double[:, ::1] summaries, const double[:, ::1] more):
    """Makes each of `summaries` that of its own rows and those of its match in `more`."""
    cdef Targets targets = Targets(CRITERIA[criterion], summaries.shape[1], NULL, NULL)
    cdef Py_ssize_t i
    for i in range(summaries.shape[0]):
        merge_summary(&targets, &summaries[i, 0], &more[i, 0])


def count_shard(Block block, sample, double center):
    cdef RowSet items = row_set(sample.rows, sample.weights)
    cdef Buffer memory = Buffer(), scratch = Buffer()
    cdef Py_ssize_t size = block.buckets.n_slots * block.targets.width
    cdef double* histogram = <double*>reserve(memory, size * sizeof(double))
    with nogil:
        count_rows(block, items, center, histogram, scratch)
    return np.frombuffer(memory, np.float64, size)


def pick_shard(Block block, sample, const uint8_t[::1] batch):
    cdef RowSet items = row_set(sample.rows, sample.weights)
    cdef Buffer picked = Buffer(), scratch = Buffer()
    cdef Py_ssize_t n, n_wanted = batch.shape[0] // sizeof(Wanted)
    with nogil:
        n = pick_rows(block, items, <const Wanted*>&batch[0], n_wanted, picked, scratch)
    return np.frombuffer(picked, np.int64, n // 8)


def divide_shard(Block block, sample, decision):
    """The shard's rows of each child."""
    cdef bytes cut_bytes, listed
    cdef Cut cut
    cdef Buffer scratch = Buffer()
    cdef Py_ssize_t* starts
    cdef Py_ssize_t branch, i
    cdef double[::1] shared
    cut_bytes, listed, shares = decision
    memcpy(&cut, <char*>cut_bytes, sizeof(Cut))
    cut.split.listed = <const int32_t*><char*>listed
    if len(sample) == 0:
        return [sample] * cut.split.n_children
    rows = sample.rows.copy()
    weights = None if sample.weights is None else sample.weights.copy()
    cdef RowSet items = row_set(rows, weights)
    with nogil:
        starts = divide_rows(block, &cut, items, scratch)
    spread = slice(starts[cut.split.n_children], None)
    if spreads(&cut) and weights is None:
        weights = np.ones(len(rows))
    children = []
    for branch in range(cut.split.n_children):
        own = slice(starts[branch], starts[branch + 1])
        child = Sample(rows[own], None if weights is None else weights[own])
        if spreads(&cut):
            child = Sample(np.r_[child.rows, rows[spread]], np.r_[child.weights, weights[spread]])
            shared = child.weights[own.stop - own.start:]
            for i in range(shared.shape[0]):
                shared[i] = spread_weight(shared[i], shares[branch])
        children.append(child)
    return children


def start_piece(key, Search search):
    """A piece that holds the root of the tree, as node 0."""
    cdef Piece piece = new_piece(key, search)
    piece.grafts.append((None, 0, piece.add_nodes(1)))
    return piece


@cython.final
cdef class LargeNode:
    """`open`, `survey`, `refine` each `next_batch`, then `decide`. It owns its search meanwhile.

    The refining can also be shared out. Copies that have surveyed the same histogram each
    `refine_buckets` some of the `wanted_buckets`, and this one is to `adopt` what they find.
    """

    cdef Search search
    cdef BucketSearch bucket_search
    cdef Piece piece
    cdef const double[::1] summary
    cdef const double[::1] histogram
    cdef Py_ssize_t n_batch

    def __cinit__(self, Search search, Buckets buckets, Piece piece):
        self.search, self.piece = search, piece
        self.bucket_search = BucketSearch(search, buckets)

    def open(self, Place place, const double[::1] summary):
        """Records the node in the piece, which a copy lacks. False if it is a leaf."""
        self.summary = summary
        if self.piece is not None:
            self.piece.set_summary(&place, &summary[0])
        return self.search.open(&place, &self.summary[0])

    def counts_from_mean(self):
        return counts_from_mean(self.search.criterion)

    def fresh_basis(self):
        return basis_for(self.search.criterion, &self.summary[0])

    def can_use(self, Basis basis):
        return basis_serves(basis, self.search.criterion, &self.summary[0])

    def survey(self, const double[::1] histogram, Basis basis):
        self.histogram = histogram
        with nogil:
            self.bucket_search.survey(&histogram[0], basis, &self.summary[0])

    def n_wanted_cells(self):
        return self.bucket_search.n_wanted_cells()

    def lists_are_quicker(self):
        return self.bucket_search.lists_are_quicker()

    def next_batch(self):
        """What to give `pick_shard`; empty when the search is over."""
        self.n_batch = self.bucket_search.next_batch()
        return (<char*>self.bucket_search.batch)[:self.n_batch * sizeof(Wanted)]

    def refine(self, picked):
        """`picked` has what `pick_shard` gave for each shard."""
        cdef Buffer memory = Buffer()
        cdef Py_ssize_t i, n = len(picked)
        cdef Parcel* parcels = <Parcel*>reserve(memory, n * sizeof(Parcel))
        cdef const int64_t[::1] packed
        for i in range(n):
            packed = picked[i]
            open_parcel(&packed[0], self.n_batch, &parcels[i])
        with nogil:
            self.bucket_search.refine(self.n_batch, parcels, n)

    def wanted_buckets(self):
        """Every bucket that could hold a better cut, as a batch of one, with its count of rows."""
        cdef Wanted* wanted
        cdef Py_ssize_t i
        found = []
        while self.next_batch():
            for i in range(self.n_batch):
                wanted = &self.bucket_search.batch[i]
                n_rows = <int64_t>self.bucket_search.slot(wanted.feature, wanted.bucket)[ROWS]
                found.append(((<char*>wanted)[:sizeof(Wanted)], n_rows))
        return found

    def refine_buckets(self, bytes batch, picked):
        """As `refine`, for some of `wanted_buckets` joined in order. Returns the best cuts."""
        self.bucket_search.batch, self.n_batch = <Wanted*><char*>batch, len(batch) // sizeof(Wanted)
        self.refine(picked)
        n_cuts = self.search.n_features if self.search.each_column else 1
        return (<char*>self.search.cuts)[:n_cuts * sizeof(Cut)]

    def adopt(self, bytes cuts):
        """Takes what a copy's `refine_buckets` found, where it is better or more complete."""
        cdef Cut cut
        cdef Cut* own
        cdef Scan scan
        cdef size_t i
        for i in range(len(cuts) // sizeof(Cut)):
            memcpy(&cut, <char*>cuts + i * sizeof(Cut), sizeof(Cut))
            scan.feature, scan.has_missing, scan.missing_left = cut.split.feature, False, False
            if scan.feature < 0 or self.search.n_categories[scan.feature] > 0:
                continue
            own = rival_of(self.search, scan.feature)
            if cut.bucket < 0:
                if self.search.claim(&scan, cut.gain, cut.position) != NULL:
                    own[0] = cut
            elif own.split.feature == scan.feature and own.position == cut.position:
                # A cut between two buckets, which different copies may have looked into.
                own.below = own.below if isnan(cut.below) else cut.below
                own.above = own.above if isnan(cut.above) else cut.above

    def decide(self):
        """None for a leaf. Else what to give `divide_shard`, each child's place, and whether
        the children's histograms add up to this node's.
        """
        cdef const Cut* cut = choose(self.search)
        if cut == NULL:
            return None
        cdef int64_t first = self.piece.set_split(self.search.place.index, cut)
        shares = np.empty(cut.split.n_children)
        cdef double[::1] share_view = shares
        branch_shares(cut, &share_view[0])
        listed = (<char*>cut.split.listed)[:cut.split.n_listed * sizeof(int32_t)]
        places = [self.search.child_place(cut, first, branch) for branch in range(len(shares))]
        return ((<char*>cut)[:sizeof(Cut)], listed, shares), places, not spreads(cut)
