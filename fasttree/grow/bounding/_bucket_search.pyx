"""Finds a large node's exact best cut from its histogram and a few of its rows.

1. Score the boundaries between bands of 16 buckets.
2. Bound the gain inside each band. Where it could win, score its buckets' boundaries and bound
   its buckets.
3. Ask for the rows of the buckets that could still win, and bound narrow slices of each.
4. Where a slice could win, sort its bucket and sweep it.

The caller fetches the rows, so they may be on other machines.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from fasttree.grow.blocks._buckets cimport MAX_BUCKETS
from fasttree.grow.bounding._bounds cimport gain_bound, is_screened_out
from fasttree.grow.bounding._slices cimport count_slices
from fasttree.grow.search._categories cimport add_group
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._screen cimport passes, screen_for
from fasttree.grow.search._search cimport Cut, gain_needed, rival_of, threshold_position
from fasttree.grow.search._sort cimport order_by_value
from fasttree.grow.search._sums cimport (
    AMOUNT,
    PAIR_WIDTH,
    ROWS,
    WEIGHT,
    classifies,
    sums_add,
    sums_add_up,
    sums_clear,
    sums_combine,
    sums_copy,
)
from fasttree.grow.search._sweep cimport sweep

cdef enum:
    BAND = 16
    BANDS = MAX_BUCKETS // BAND + 1
    BATCH_ROWS = 1 << 16  # or half the node's, which bounds the memory of step 3
    MAX_LISTED_CELLS = 350_000_000  # at about 14 bytes each
    LEAST_SLICES = 4
    MOST_SLICES = 128


@cython.final
cdef class BucketSearch:
    """`survey` a histogram, then `refine` each `next_batch` until there is none."""

    def __cinit__(self, Search search, Buckets buckets):
        cdef Py_ssize_t size = search.summary_width * sizeof(double)
        self.search, self.buckets, self.groups = search, buckets, Groups(search)
        self.bands = <double*>search.allocate(search.n_features * BANDS * size)
        self.before = <double*>search.allocate(size)
        self.left = <double*>search.allocate(size)
        self.scratch = <double*>search.allocate(size)
        self.drawn = <int32_t*>search.allocate(search.n_features * sizeof(int32_t))
        self.wanted_memory, self.slice_memory = Buffer(), Buffer()
        self.row_memory, self.sort_memory = Buffer(), Buffer()

    cdef int survey(
        self, const double* histogram, Basis basis, const double* summary
    ) except -1 nogil:
        """Steps 1 and 2, for the node that the search has open."""
        cdef Py_ssize_t i, n_drawn = 0, width = self.search.summary_width
        cdef int32_t feature
        self.histogram, self.n_wanted, self.n_asked = histogram, 0, 0
        if not classifies(self.search.criterion):
            sums_add_up(self.left, histogram, self.buckets.first_slot[1], width)
            summary = self.left
        self.search.set_total(summary, width, basis.center, basis.scale)
        while True:
            feature = self.search.draw_column()
            if feature < 0:
                break
            if self.search.n_categories[feature] > 0:
                self.offer_categories(feature)
            else:
                self.offer_bands(feature)
                self.drawn[n_drawn] = feature
                n_drawn += 1
        for i in range(n_drawn):
            self.open_bands(self.drawn[i])
        for i in range(n_drawn):
            self.want_neighbours(self.drawn[i])
        return 0

    cdef inline const double* slot(self, int32_t feature, Py_ssize_t bucket) noexcept nogil:
        return self.histogram + (self.buckets.first_slot[feature] + bucket) * self.search.width

    cdef inline double* band(self, int32_t feature, Py_ssize_t band) noexcept nogil:
        return self.bands + (feature * BANDS + band) * self.search.width

    cdef int offer_categories(self, int32_t feature) except -1 nogil:
        cdef int32_t code, n = self.buckets.n_buckets[feature]
        self.groups.clear(min(n, <Py_ssize_t>self.search.total[ROWS]))
        for code in range(n):
            if self.slot(feature, code)[ROWS] > 0:
                sums_copy(add_group(self.groups, code), self.slot(feature, code), self.search.width)
        return self.groups.offer() if self.groups.close(feature, self.slot(feature, n)) else 0

    cdef void turn_to(self, int32_t feature) noexcept nogil:
        """Stands before the column's first bucket."""
        cdef const double* missing = self.slot(feature, self.buckets.n_buckets[feature])
        self.n_scans = self.search.scans(feature, missing, self.scans)
        self.screen = screen_for(self.search, self.scans)
        self.n_known = self.search.total[ROWS] - missing[ROWS]
        sums_clear(self.before, self.search.width)

    cdef inline const double* left_of(self, int scan) noexcept nogil:
        if scan == 0:
            return self.before
        sums_combine(self.left, self.before, 1, self.scans[scan].start, self.search.width)
        return self.left

    cdef inline void offer_boundary(self, int32_t bucket) noexcept nogil:
        cdef const double* left
        cdef Cut* cut
        cdef int i
        if self.before[ROWS] < self.n_known:
            for i in range(self.n_scans):
                left = self.left_of(i)
                if self.search.width == PAIR_WIDTH:
                    if not passes(self.screen, left[WEIGHT], left[AMOUNT]):
                        continue
                cut = self.search.offer(
                    &self.scans[i], left, threshold_position(&self.scans[i], left[ROWS])
                )
                if cut != NULL:
                    cut.bucket, self.screen = bucket, screen_for(self.search, self.scans)

    cdef inline bint passes_over(self, const double* sums) noexcept nogil:
        """Steps past the next rows, if a glance shows that no cut in or beside them can win."""
        cdef const double* start
        cdef int i
        if self.search.width > PAIR_WIDTH:
            return False
        for i in range(self.n_scans):
            start = self.scans[i].start
            if not is_screened_out(
                self.search, self.screen,
                start[WEIGHT] + self.before[WEIGHT], start[AMOUNT] + self.before[AMOUNT], sums,
            ):
                return False
        sums_add(self.before, sums, PAIR_WIDTH)
        return True

    cdef inline double bound(self, const double* sums) noexcept nogil:
        cdef double bound = -INFINITY
        cdef int i
        for i in range(self.n_scans):
            bound = max(
                bound, gain_bound(self.search, &self.scans[i], self.screen, self.left_of(i), sums)
            )
        return bound

    cdef void offer_bands(self, int32_t feature) noexcept nogil:
        cdef int32_t band, end, n = self.buckets.n_buckets[feature]
        cdef Py_ssize_t width = self.search.width
        cdef const double* slots = self.slot(feature, 0)
        cdef double* sums
        self.turn_to(feature)
        for band in range((n + BAND - 1) // BAND):
            sums, end = self.band(feature, band), min(band * BAND + BAND, n)
            sums_add_up(sums, slots + band * BAND * width, end - band * BAND, width)
            if sums[ROWS] > 0:
                sums_add(self.before, sums, width)
                self.offer_boundary(end - 1)
        if self.n_scans == 2:
            self.search.offer_missing(self.scans, self.slot(feature, n))

    cdef int open_bands(self, int32_t feature) except -1 nogil:
        cdef const double* only_value = self.buckets.only_value + self.buckets.first_slot[feature]
        cdef int32_t band, bucket, n = self.buckets.n_buckets[feature]
        cdef Py_ssize_t width = self.search.width
        cdef const double* sums
        self.turn_to(feature)
        for band in range((n + BAND - 1) // BAND):
            sums = self.band(feature, band)
            if sums[ROWS] == 0 or self.passes_over(sums):
                continue
            if self.bound(sums) < gain_needed(self.search, feature):
                sums_add(self.before, sums, width)
                continue
            for bucket in range(band * BAND, min(band * BAND + BAND, n)):
                sums = self.slot(feature, bucket)
                if sums[ROWS] == 0 or self.passes_over(sums):
                    continue
                if sums[ROWS] > 1 and only_value[bucket] != only_value[bucket]:
                    self.want(feature, bucket, self.bound(sums))
                sums_add(self.before, sums, width)
                self.offer_boundary(bucket)
        return 0

    cdef int want(self, int32_t feature, int32_t bucket, double bound) except -1 nogil:
        if not bound < gain_needed(self.search, feature):
            self.wanted = <Wanted*>reserve(self.wanted_memory, (self.n_wanted + 1) * sizeof(Wanted))
            self.wanted[self.n_wanted] = Wanted(feature, bucket, bound)
            self.n_wanted += 1
        return 0

    cdef int32_t next_filled(self, int32_t feature, int32_t bucket, int step) noexcept nogil:
        while self.slot(feature, bucket)[ROWS] == 0:
            bucket += step
        return bucket

    cdef int want_neighbours(self, int32_t feature) except -1 nogil:
        """A cut on a boundary needs the values on each side of it."""
        cdef const double* only_value = self.buckets.only_value + self.buckets.first_slot[feature]
        cdef Cut* cut = rival_of(self.search, feature)
        cdef Py_ssize_t i, side
        cdef int32_t bucket
        if cut.split.feature != feature or cut.bucket < 0:
            return 0
        cut.bucket = self.next_filled(feature, cut.bucket, -1)
        for side in range(2):
            bucket = self.next_filled(feature, cut.bucket + side, 1)
            (&cut.above if side else &cut.below)[0] = only_value[bucket]
            if only_value[bucket] == only_value[bucket]:
                continue
            for i in range(self.n_wanted):
                if self.wanted[i].feature == feature and self.wanted[i].bucket == bucket:
                    self.wanted[i].bound = INFINITY
                    break
            else:
                self.want(feature, bucket, INFINITY)
        return 0

    cdef double n_wanted_cells(self) noexcept nogil:
        """After `survey`: how many step 3 would ask for, at most."""
        cdef const Wanted* wanted
        cdef double n = 0
        cdef Py_ssize_t i
        for i in range(self.n_wanted):
            wanted = &self.wanted[i]
            if not wanted.bound < gain_needed(self.search, wanted.feature):
                n += self.slot(wanted.feature, wanted.bucket)[ROWS]
        return n

    cdef bint lists_are_quicker(self) noexcept nogil:
        """After `survey`: whether the bounds ruled out so little, as on pure noise, that sorting
        everything once beats picking this much at every level.
        """
        cdef double n_cells = self.search.total[ROWS] * (self.search.n_features + 4)
        cdef double share = 0.08 + 0.3 / (self.search.max_depth - self.search.place.depth)
        return n_cells < MAX_LISTED_CELLS and self.n_wanted_cells() > share * n_cells

    cdef Py_ssize_t next_batch(self) noexcept nogil:
        """Points `batch` at buckets that could still win, and says how many."""
        cdef Py_ssize_t n = 0
        cdef double n_rows = 0, most = max(BATCH_ROWS, self.search.total[ROWS] / 2)
        cdef Wanted wanted
        self.batch = self.wanted + self.n_asked
        while self.n_asked < self.n_wanted and n_rows < most:
            wanted = self.wanted[self.n_asked]
            self.n_asked += 1
            if not wanted.bound < gain_needed(self.search, wanted.feature):
                self.batch[n] = wanted
                n, n_rows = n + 1, n_rows + self.slot(wanted.feature, wanted.bucket)[ROWS]
        return n

    cdef int refine(
        self, Py_ssize_t n_batch, const Parcel* parcels, Py_ssize_t n_parcels
    ) except -1 nogil:
        """Steps 3 and 4, given every shard's parcel for the batch."""
        cdef Py_ssize_t i
        cdef Run run
        for i in range(n_batch):
            if self.batch[i].bound < gain_needed(self.search, self.batch[i].feature):
                continue
            if self.batch[i].bound == INFINITY or self.slices_could_win(parcels, n_parcels, i):
                self.unpack(parcels, n_parcels, i, &run)
                self.sweep_bucket(&self.batch[i], &run)
        return 0

    cdef void stand_before(self, const Wanted* wanted) noexcept nogil:
        cdef Py_ssize_t i, width = self.search.width
        self.turn_to(wanted.feature)
        for i in range(wanted.bucket // BAND):
            sums_add(self.before, self.band(wanted.feature, i), width)
        for i in range(wanted.bucket // BAND * BAND, wanted.bucket):
            sums_add(self.before, self.slot(wanted.feature, i), width)

    cdef int slices_could_win(
        self, const Parcel* parcels, Py_ssize_t n_parcels, Py_ssize_t wanted
    ) except -1 nogil:
        """Bounds narrow slices of a bucket of the batch, which costs far less than sorting it."""
        cdef const Wanted* bucket = &self.batch[wanted]
        cdef Py_ssize_t i, width = self.search.width
        cdef Py_ssize_t n_rows = <Py_ssize_t>self.slot(bucket.feature, bucket.bucket)[ROWS]
        cdef Py_ssize_t n_slices = min(n_rows // (2 * width), MOST_SLICES)
        if n_slices < LEAST_SLICES:
            return True
        cdef double* slices = <double*>reserve(self.slice_memory, n_slices * width * sizeof(double))
        cdef const double* sums
        if not count_slices(self.search, parcels, n_parcels, wanted, n_slices, slices):
            return True
        self.stand_before(bucket)
        for i in range(n_slices):
            sums = slices + i * width
            if sums[WEIGHT] == 0 or self.passes_over(sums):
                continue
            if not self.bound(sums) < gain_needed(self.search, bucket.feature):
                return True
            sums_add(self.before, sums, width)
        return False

    cdef int unpack(
        self, const Parcel* parcels, Py_ssize_t n_parcels, Py_ssize_t wanted, Run* run
    ) except -1 nogil:
        """The rows of one bucket of the batch, as a sorted run."""
        cdef Py_ssize_t i, part, n = 0
        cdef bint labelled = classifies(self.search.criterion), weighted = False
        cdef double center = self.search.center
        cdef Parcel parcel
        for part in range(n_parcels):
            n += parcels[part].starts[wanted + 1] - parcels[part].starts[wanted]
        if n != self.slot(self.batch[wanted].feature, self.batch[wanted].bucket)[ROWS]:
            with gil:
                raise RuntimeError("the table changed while a tree was growing on it")
        cdef double* values = <double*>reserve(self.row_memory, 32 * n)
        cdef double* weights = values + n
        cdef double* amounts = weights + n
        cdef int32_t* labels = <int32_t*>(amounts + n)
        cdef uint32_t* order = <uint32_t*>(labels + n)
        n = 0
        for part in range(n_parcels):
            parcel = parcels[part]
            weighted |= parcel.weights != NULL
            for i in range(parcel.starts[wanted], parcel.starts[wanted + 1]):
                values[n] = parcel.values[i]
                weights[n] = 1 if parcel.weights == NULL else parcel.weights[i]
                if labelled:
                    labels[n], amounts[n] = parcel.labels[i], weights[n] * parcel.labels[i]
                else:
                    amounts[n] = weights[n] * (parcel.targets[i] - center)
                n += 1
        run[0] = Run(order, n, values, weights, amounts, labels)
        if not weighted:
            run.weights = NULL
        return order_by_value(values, n, order, self.sort_memory)

    cdef void sweep_bucket(self, const Wanted* wanted, const Run* run) noexcept nogil:
        cdef int32_t feature = wanted.feature
        cdef Py_ssize_t i, width = self.search.width
        cdef Cut* cut = rival_of(self.search, feature)
        if cut.split.feature == feature and cut.bucket >= 0:
            if wanted.bucket == cut.bucket:
                cut.below = run.values[run.order[run.n - 1]]
            elif wanted.bucket == self.next_filled(feature, cut.bucket + 1, 1):
                cut.above = run.values[run.order[0]]
        self.stand_before(wanted)
        for i in range(self.n_scans):
            sums_combine(self.left, self.before, 1, self.scans[i].start, width)
            sweep(self.search, &self.scans[i], run, self.left, self.scratch)
