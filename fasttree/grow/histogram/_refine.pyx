"""Completes a histogram search on rows in memory, with the help of any idle threads.

Where the signal is weak the bounds rule out few bins, and the tree is a chain of large nodes that
leaves the other threads nothing to grow. Each of them then takes a share of the requested bins.
"""

cimport cython

from fasttree.grow.common._signals cimport check_cancelled
from fasttree.grow.histogram._fetch cimport BinRows, fetch_rows, unpack_rows
from fasttree.grow.splitting._splitter cimport Splitter

from fasttree.threads import thread_map

cdef enum:
    CELLS_PER_THREAD = 1 << 14  # the fewest fetched cells that pay for starting a thread


@cython.final
cdef class Refiner:
    def __cinit__(self, HistogramSearch search, TrainingData data, Signals signals):
        self.search, self.data, self.signals = search, data, signals
        self.fetched, self.scratch, self.helpers = Buffer(), Buffer(), []

    cdef int finish(self, RowSet sample, Basis basis, const double* summary) except -1 nogil:
        """Follows `scan_histogram`, whose arguments the other threads need to repeat it."""
        cdef Py_ssize_t n_cells = <Py_ssize_t>self.search.n_requested_cells()
        cdef Py_ssize_t n_threads = min(1 + self.signals.n_idle, n_cells // CELLS_PER_THREAD)
        if n_threads <= 1:
            return self.refine_requested(sample)
        self.sample, self.basis, self.summary = sample, basis, summary
        with gil:
            return self.finish_together(n_threads)

    cdef int finish_together(self, Py_ssize_t n_threads) except -1:
        cdef Refiner helper
        while len(self.helpers) < n_threads - 1:
            search = HistogramSearch(self.search.splitter.another(), self.search.bins)
            self.helpers.append(Refiner(search, self.data, self.signals))
        thread_map(lambda member: self.refine_share(member, n_threads), range(n_threads), n_threads)
        for helper in self.helpers[:n_threads - 1]:
            self.search.adopt(helper.search.splitter.best_splits)
        return 0

    def refine_share(self, Py_ssize_t member, Py_ssize_t n_threads):
        cdef Refiner own = self.helpers[member - 1] if member > 0 else self
        cdef Splitter lead = self.search.splitter, splitter = own.search.splitter
        with nogil:
            if member > 0:
                splitter.rules.min_gain = lead.rules.min_gain  # A budget of leaves raises it.
                splitter.open(&lead.node.context, self.summary)
                own.search.scan_histogram(self.search.histogram, self.basis, self.summary)
            own.search.keep_share(member, n_threads)
            own.refine_requested(self.sample)

    cdef int refine_requested(self, RowSet sample) except -1 nogil:
        cdef Py_ssize_t n_batch
        cdef BinRows part
        while True:
            check_cancelled(self.signals)
            n_batch = self.search.next_batch()
            if n_batch == 0:
                return 0
            fetch_rows(self.data, sample, self.search.batch, n_batch, self.fetched, self.scratch)
            unpack_rows(self.fetched.data, n_batch, &part)
            self.search.refine(n_batch, &part, 1)
