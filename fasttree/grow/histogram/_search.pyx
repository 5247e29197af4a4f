"""Finds a large node's exact best split from its histogram and a few of its rows.

1. Score the boundaries between bands, which are runs of 16 bins.
2. Bound the gain inside each band. Where it could win, score the boundaries between its bins
   and bound the gain inside each bin.
3. Request the rows of the bins that could still win, and bound narrow slices of each.
4. Where a slice could win, sort its bin and sweep it.

The caller fetches the rows, so they may be on other machines.
"""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint32_t

from fasttree.grow.binning._bins cimport MAX_BINS
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._sort cimport order_by_value
from fasttree.grow.histogram._bounds cimport gain_bound, is_screened_out
from fasttree.grow.histogram._slices cimport count_slices
from fasttree.grow.splitting._categories cimport add_group
from fasttree.grow.splitting._screen cimport passes, screen_for
from fasttree.grow.splitting._splitter cimport (
    best_so_far, gain_needed, n_best_splits, threshold_position,
)
from fasttree.grow.splitting._statistics cimport (
    MANY_CLASSES, MIN_WIDTH, ROWS, TARGET_SUM, WEIGHT, stats_add, stats_clear, stats_combine,
    stats_copy, stats_total,
)
from fasttree.grow.splitting._sweep cimport sweep
from fasttree.model._criteria cimport classifies

cdef enum:
    BAND = 16
    BANDS = MAX_BINS // BAND + 1
    BATCH_ROWS = 1 << 16  # A batch has about this many rows, or half the node's, to bound memory.
    MAX_PRESORTED_CELLS = 350_000_000  # at about 14 bytes each
    LEAST_SLICES = 4
    MOST_SLICES = 128


@cython.final
cdef class HistogramSearch:
    """Call `scan_histogram`, then `refine` each `next_batch` until there is none."""

    def __cinit__(self, Splitter splitter, BinMapper bins):
        cdef Py_ssize_t size = splitter.rules.summary_width * sizeof(double)
        self.splitter, self.bins, self.groups = splitter, bins, CategorySplitter(splitter)
        self.bands = <double*>splitter.arena.zeros(splitter.rules.n_features * BANDS * size)
        self.before = splitter.new_stats()
        self.left = splitter.new_stats()
        self.scratch = splitter.new_stats()
        self.drawn = <int32_t*>splitter.arena.zeros(splitter.rules.n_features * sizeof(int32_t))
        self.wanted_memory, self.slice_memory = Buffer(), Buffer()
        self.row_memory, self.sort_memory = Buffer(), Buffer()

    cdef int scan_histogram(
        self, const double* histogram, Basis basis, const double* summary
    ) except -1 nogil:
        """Steps 1 and 2, for the node that the splitter has open."""
        cdef Py_ssize_t i, n_drawn = 0, width = self.splitter.rules.summary_width
        cdef int32_t feature
        self.histogram, self.n_wanted, self.n_asked = histogram, 0, 0
        if not classifies(self.splitter.rules.criterion):
            stats_total(self.left, histogram, self.bins.first_slot[1], width)
            summary = self.left
        self.splitter.set_total(summary, width, basis.center, basis.scale)
        while True:
            feature = self.splitter.draw_feature()
            if feature < 0:
                break
            if self.splitter.rules.n_categories[feature] > 0:
                self.offer_categories(feature)
            else:
                self.offer_bands(feature)
                self.drawn[n_drawn] = feature
                n_drawn += 1
        for i in range(n_drawn):
            self.open_bands(self.drawn[i])
        for i in range(n_drawn):
            self.request_neighbours(self.drawn[i])
        return 0

    cdef inline const double* slot(self, int32_t feature, Py_ssize_t bin) noexcept nogil:
        return self.histogram + (self.bins.first_slot[feature] + bin) * self.splitter.node.width

    cdef inline double* band(self, int32_t feature, Py_ssize_t band) noexcept nogil:
        return self.bands + (feature * BANDS + band) * self.splitter.node.width

    cdef int offer_categories(self, int32_t feature) except -1 nogil:
        cdef int32_t code, n = self.bins.n_bins[feature]
        self.groups.clear(min(n, <Py_ssize_t>self.splitter.node.total[ROWS]))
        for code in range(n):
            if self.slot(feature, code)[ROWS] > 0:
                stats_copy(
                    add_group(self.groups, code), self.slot(feature, code), self.splitter.node.width
                )
        return self.groups.offer() if self.groups.close(feature, self.slot(feature, n)) else 0

    cdef void start_feature(self, int32_t feature) noexcept nogil:
        """Makes this the current feature, with no bins on the left yet."""
        cdef const double* missing = self.slot(feature, self.bins.n_bins[feature])
        self.n_scans = self.splitter.scans(feature, missing, self.scans)
        self.screen = screen_for(self.splitter, self.scans)
        self.n_known = self.splitter.node.total[ROWS] - missing[ROWS]
        stats_clear(self.before, self.splitter.node.width)

    cdef inline const double* left_of(self, int scan) noexcept nogil:
        """The statistics of the left side in one of the scans, up to the current bin."""
        if scan == 0:
            return self.before
        stats_combine(self.left, self.before, 1, self.scans[scan].start, self.splitter.node.width)
        return self.left

    cdef inline void offer_boundary(self, int32_t bin) noexcept nogil:
        """Offers the threshold after this bin, whose rows are already in `before`."""
        cdef const double* left
        cdef SplitInfo* info
        cdef int i
        if self.before[ROWS] < self.n_known:
            for i in range(self.n_scans):
                left = self.left_of(i)
                if self.splitter.node.kind != MANY_CLASSES:
                    if not passes(self.screen, left[WEIGHT], left[TARGET_SUM]):
                        continue
                info = self.splitter.offer(
                    &self.scans[i], left, threshold_position(&self.scans[i], left[ROWS])
                )
                if info != NULL:
                    info.bin, self.screen = bin, screen_for(self.splitter, self.scans)

    cdef inline bint try_skip(self, const double* stats) noexcept nogil:
        """Adds the next band, bin or slice to `before`, if the screen shows that no threshold
        inside it or on its edges can win. Returns whether it did.
        """
        cdef const double* start
        cdef int i
        if self.splitter.node.kind == MANY_CLASSES:
            return False
        for i in range(self.n_scans):
            start = self.scans[i].start
            if not is_screened_out(
                self.splitter, self.screen,
                start[WEIGHT] + self.before[WEIGHT], start[TARGET_SUM] + self.before[TARGET_SUM],
                stats,
            ):
                return False
        stats_add(self.before, stats, MIN_WIDTH)
        return True

    cdef inline double bound(self, const double* stats) noexcept nogil:
        """The most that a threshold inside the next band, bin or slice can gain, in either scan."""
        cdef double bound = -INFINITY
        cdef int i
        for i in range(self.n_scans):
            bound = max(
                bound,
                gain_bound(self.splitter, &self.scans[i], self.screen, self.left_of(i), stats),
            )
        return bound

    cdef void offer_bands(self, int32_t feature) noexcept nogil:
        """Step 1 for one feature."""
        cdef int32_t band, end, n = self.bins.n_bins[feature]
        cdef Py_ssize_t width = self.splitter.node.width
        cdef const double* slots = self.slot(feature, 0)
        cdef double* stats
        self.start_feature(feature)
        for band in range((n + BAND - 1) // BAND):
            stats, end = self.band(feature, band), min(band * BAND + BAND, n)
            stats_total(stats, slots + band * BAND * width, end - band * BAND, width)
            if stats[ROWS] > 0:
                stats_add(self.before, stats, width)
                self.offer_boundary(end - 1)
        if self.n_scans == 2:
            self.splitter.offer_missing(self.scans, self.slot(feature, n))

    cdef int open_bands(self, int32_t feature) except -1 nogil:
        """Step 2 for one feature."""
        cdef const double* only_value = self.bins.only_value + self.bins.first_slot[feature]
        cdef int32_t band, bin, n = self.bins.n_bins[feature]
        cdef Py_ssize_t width = self.splitter.node.width
        cdef const double* stats
        self.start_feature(feature)
        for band in range((n + BAND - 1) // BAND):
            stats = self.band(feature, band)
            if stats[ROWS] == 0 or self.try_skip(stats):
                continue
            if self.bound(stats) < gain_needed(self.splitter, feature):
                stats_add(self.before, stats, width)
                continue
            for bin in range(band * BAND, min(band * BAND + BAND, n)):
                stats = self.slot(feature, bin)
                if stats[ROWS] == 0 or self.try_skip(stats):
                    continue
                if stats[ROWS] > 1 and only_value[bin] != only_value[bin]:
                    self.request_bin(feature, bin, self.bound(stats))
                stats_add(self.before, stats, width)
                self.offer_boundary(bin)
        return 0

    cdef int request_bin(self, int32_t feature, int32_t bin, double bound) except -1 nogil:
        if not bound < gain_needed(self.splitter, feature):
            self.wanted = <BinRequest*>reserve(
                self.wanted_memory, (self.n_wanted + 1) * sizeof(BinRequest)
            )
            self.wanted[self.n_wanted] = BinRequest(feature, bin, bound)
            self.n_wanted += 1
        return 0

    cdef int32_t next_filled(self, int32_t feature, int32_t bin, int step) noexcept nogil:
        """The first bin with any rows, from this one on in direction `step`."""
        while self.slot(feature, bin)[ROWS] == 0:
            bin += step
        return bin

    cdef int request_neighbours(self, int32_t feature) except -1 nogil:
        """If the best split lies between two bins, requests them both, because its threshold
        depends on the highest value of one and the lowest of the other.
        """
        cdef const double* only_value = self.bins.only_value + self.bins.first_slot[feature]
        cdef SplitInfo* info = best_so_far(self.splitter, feature)
        cdef Py_ssize_t i, side
        cdef int32_t bin
        if info.split.feature != feature or info.bin < 0:
            return 0
        info.bin = self.next_filled(feature, info.bin, -1)
        for side in range(2):
            bin = self.next_filled(feature, info.bin + side, 1)
            (&info.above if side else &info.below)[0] = only_value[bin]
            if only_value[bin] == only_value[bin]:
                continue
            for i in range(self.n_wanted):
                if self.wanted[i].feature == feature and self.wanted[i].bin == bin:
                    self.wanted[i].bound = INFINITY
                    break
            else:
                self.request_bin(feature, bin, INFINITY)
        return 0

    cdef double n_requested_cells(self) noexcept nogil:
        """After `scan_histogram`: the most cells that step 3 would fetch."""
        cdef const BinRequest* wanted
        cdef double n = 0
        cdef Py_ssize_t i
        for i in range(self.n_wanted):
            wanted = &self.wanted[i]
            if not wanted.bound < gain_needed(self.splitter, wanted.feature):
                n += self.slot(wanted.feature, wanted.bin)[ROWS]
        return n

    cdef bint presorting_is_quicker(self) noexcept nogil:
        """After `scan_histogram`: whether the bounds ruled out so little, as on pure noise, that
        sorting every feature once beats fetching this much at every level.
        """
        cdef double n_cells = self.splitter.node.total[ROWS] * (self.splitter.rules.n_features + 4)
        cdef double share = 0.08 + 0.3 / (
            self.splitter.rules.max_depth - self.splitter.node.context.depth
        )
        return n_cells < MAX_PRESORTED_CELLS and self.n_requested_cells() > share * n_cells

    cdef void keep_share(self, Py_ssize_t share, Py_ssize_t n_shares) noexcept nogil:
        """Leaves all but one share of the requested bins to copies that scanned the same histogram.
        """
        self.n_asked = self.n_wanted * share // n_shares
        self.n_wanted = self.n_wanted * (share + 1) // n_shares

    cdef void adopt(self, const SplitInfo* best_splits) noexcept nogil:
        """Takes what such a copy found, where it is better or more complete."""
        cdef const SplitInfo* info
        cdef SplitInfo* own
        cdef Scan scan
        cdef Py_ssize_t i
        for i in range(n_best_splits(self.splitter)):
            info = &best_splits[i]
            scan.feature, scan.has_missing, scan.missing_left = info.split.feature, False, False
            if scan.feature < 0 or self.splitter.rules.n_categories[scan.feature] > 0:
                continue
            own = best_so_far(self.splitter, scan.feature)
            if info.bin < 0:
                if self.splitter.claim(&scan, info.gain, info.position) != NULL:
                    own[0] = info[0]
            elif own.split.feature == scan.feature and own.position == info.position:
                # A split between two bins, whose values different copies may have seen.
                own.below = own.below if isnan(info.below) else info.below
                own.above = own.above if isnan(info.above) else info.above

    cdef Py_ssize_t next_batch(self) noexcept nogil:
        """Points `batch` at the next bins that could still win, and returns how many they are."""
        cdef Py_ssize_t n = 0
        cdef double n_rows = 0, most = max(BATCH_ROWS, self.splitter.node.total[ROWS] / 2)
        cdef BinRequest wanted
        self.batch = self.wanted + self.n_asked
        while self.n_asked < self.n_wanted and n_rows < most:
            wanted = self.wanted[self.n_asked]
            self.n_asked += 1
            if not wanted.bound < gain_needed(self.splitter, wanted.feature):
                self.batch[n] = wanted
                n, n_rows = n + 1, n_rows + self.slot(wanted.feature, wanted.bin)[ROWS]
        return n

    cdef int refine(
        self, Py_ssize_t n_batch, const BinRows* fetched, Py_ssize_t n_shards
    ) except -1 nogil:
        """Steps 3 and 4, given each shard's rows of the batch."""
        cdef Py_ssize_t i
        cdef SortedRun run
        for i in range(n_batch):
            if self.batch[i].bound < gain_needed(self.splitter, self.batch[i].feature):
                continue
            if self.batch[i].bound == INFINITY or self.slices_could_win(fetched, n_shards, i):
                self.unpack(fetched, n_shards, i, &run)
                self.sweep_bin(&self.batch[i], &run)
        return 0

    cdef void move_before(self, const BinRequest* wanted) noexcept nogil:
        """Makes the bin's feature current, with all its earlier bins on the left."""
        cdef Py_ssize_t i, width = self.splitter.node.width
        self.start_feature(wanted.feature)
        for i in range(wanted.bin // BAND):
            stats_add(self.before, self.band(wanted.feature, i), width)
        for i in range(wanted.bin // BAND * BAND, wanted.bin):
            stats_add(self.before, self.slot(wanted.feature, i), width)

    cdef int slices_could_win(
        self, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted
    ) except -1 nogil:
        """Bounds narrow slices of a bin of the batch, which costs far less than sorting it."""
        cdef const BinRequest* bin = &self.batch[wanted]
        cdef Py_ssize_t i, width = self.splitter.node.width
        cdef Py_ssize_t n_rows = <Py_ssize_t>self.slot(bin.feature, bin.bin)[ROWS]
        cdef Py_ssize_t n_slices = min(n_rows // (2 * width), MOST_SLICES)
        if n_slices < LEAST_SLICES:
            return True
        cdef double* slices = <double*>reserve(self.slice_memory, n_slices * width * sizeof(double))
        cdef const double* stats
        if not count_slices(self.splitter, fetched, n_shards, wanted, n_slices, slices):
            return True
        self.move_before(bin)
        for i in range(n_slices):
            stats = slices + i * width
            if stats[WEIGHT] == 0 or self.try_skip(stats):
                continue
            if not self.bound(stats) < gain_needed(self.splitter, bin.feature):
                return True
            stats_add(self.before, stats, width)
        self.n_unsorted += 1
        return False

    cdef int unpack(
        self, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted, SortedRun* run
    ) except -1 nogil:
        """Gathers all shards' rows of one bin of the batch into a sorted run."""
        cdef Py_ssize_t i, shard, n = 0
        cdef bint labelled = classifies(self.splitter.rules.criterion), weighted = False
        cdef double center = self.splitter.node.center
        cdef BinRows part
        for shard in range(n_shards):
            n += fetched[shard].starts[wanted + 1] - fetched[shard].starts[wanted]
        if n != self.slot(self.batch[wanted].feature, self.batch[wanted].bin)[ROWS]:
            with gil:
                raise RuntimeError("the table changed while a tree was growing on it")
        cdef double* values = <double*>reserve(self.row_memory, 32 * n)
        cdef double* weights = values + n
        cdef double* weighted_targets = weights + n
        cdef int32_t* labels = <int32_t*>(weighted_targets + n)
        cdef uint32_t* order = <uint32_t*>(labels + n)
        n = 0
        for shard in range(n_shards):
            part = fetched[shard]
            weighted |= part.weights != NULL
            for i in range(part.starts[wanted], part.starts[wanted + 1]):
                values[n] = part.values[i]
                weights[n] = 1 if part.weights == NULL else part.weights[i]
                if labelled:
                    labels[n], weighted_targets[n] = part.labels[i], weights[n] * part.labels[i]
                else:
                    weighted_targets[n] = weights[n] * (part.targets[i] - center)
                n += 1
        run[0] = SortedRun(order, n, values, weights, weighted_targets, labels)
        if not weighted:
            run.weights = NULL
        return order_by_value(values, n, order, self.sort_memory)

    cdef void sweep_bin(self, const BinRequest* wanted, const SortedRun* run) noexcept nogil:
        """Step 4. It also notes the values beside a best split that lies on an edge of this bin."""
        cdef int32_t feature = wanted.feature
        cdef Py_ssize_t i, width = self.splitter.node.width
        cdef SplitInfo* info = best_so_far(self.splitter, feature)
        if info.split.feature == feature and info.bin >= 0:
            if wanted.bin == info.bin:
                info.below = run.values[run.order[run.n - 1]]
            elif wanted.bin == self.next_filled(feature, info.bin + 1, 1):
                info.above = run.values[run.order[0]]
        self.move_before(wanted)
        for i in range(self.n_scans):
            stats_combine(self.left, self.before, 1, self.scans[i].start, width)
            sweep(self.splitter, &self.scans[i], run, self.left, self.scratch)
