"""Gives every cell a one-byte code, its bin, that keeps the order of its column.

_grid.pyx maps values to a few thousand points. A sample of rows then decides how to join those
points into bins of about equal size. A poor sample costs time, never exactness.
"""

cimport cython
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memset

from fasttree._hints cimport rarely
from fasttree.grow.binning._grid cimport GRID, HALF_GRID, MISSING_POINT, fit_scale, grid_points
from fasttree.grow.common._memory cimport Buffer, reserve
from fasttree.model._cells cimport Cells, column_gather, column_slice

import numpy as np

cdef enum:
    CHUNK = 1024
    TAPER = 10  # Bins narrow over the outer tenth of the rows at each end.


@cython.final
cdef class BinMapper:
    """The bins of every feature. `fit_bins` makes its arrays."""

    def __cinit__(self, scales, grids, n_bins, only_value=None, is_exact=None):
        first_slot = np.concatenate([[0], np.cumsum(n_bins + 1, dtype=np.int64)])
        if only_value is None:
            only_value = np.full(first_slot[len(n_bins)], NAN)
            is_exact = np.zeros(len(n_bins), np.bool_)
        self.arrays = scales, grids, n_bins, only_value, is_exact, first_slot
        self.n_features, self.n_slots = len(n_bins), len(only_value)
        self.scales, self.grids = <Scale*>address(scales), <uint8_t*>address(grids)
        self.n_bins = <int32_t*>address(n_bins)
        self.first_slot = <int64_t*>address(first_slot)
        self.only_value, self.is_exact = <double*>address(only_value), <uint8_t*>address(is_exact)

    def __reduce__(self):
        return BinMapper, self.arrays[:5]

    def with_ranges(self, ranges):
        """A copy that knows which bins hold one value only, from all the results of `encode`."""
        lows, highs = np.min(ranges, axis=0)[:, 0], np.max(ranges, axis=0)[:, 1]
        starts = self.arrays[5][:self.n_features]
        is_exact = np.logical_and.reduceat(lows >= highs, starts)
        is_exact &= self.arrays[2] <= MAX_BINS  # The codes of an unbinned feature say nothing.
        return BinMapper(*self.arrays[:3], np.where(lows == highs, lows, NAN), is_exact)

    def encode(self, Cells cells, uint8_t[:, ::1] codes, Py_ssize_t start, Py_ssize_t end):
        """Fills rows `start` to `end` of `codes`. Returns each slot's lowest and highest value."""
        result = np.tile([INFINITY, -INFINITY], (self.n_slots, 1))
        cdef double[:, ::1] ranges = result
        cdef double values[CHUNK]
        cdef Py_ssize_t feature, n
        with nogil:
            for feature in range(self.n_features):
                start_ranges(
                    self, feature, cells.views[feature].n_categories > 0,
                    &ranges[self.first_slot[feature], 0],
                )
            while start < end:
                n = min(end - start, CHUNK)
                for feature in range(self.n_features):
                    column_slice(&cells.views[feature], start, n, values)
                    if cells.views[feature].n_categories > 0:
                        encode_categories(self, feature, values, n, &codes[start, feature])
                    else:
                        encode_numbers(
                            self, feature, values, n, &codes[start, feature], &ranges[0, 0]
                        )
                start += n
        return result

    cdef int32_t bin_of(self, Py_ssize_t feature, double value) noexcept nogil:
        cdef int32_t point
        grid_points(&self.scales[feature], &value, 1, &point)
        return self.grids[feature * GRID + point]


cdef const void* address(array) except NULL:
    cdef const uint8_t[::1] view = array.reshape(-1).view(np.uint8)
    return &view[0]


cdef void start_ranges(
    BinMapper bins, Py_ssize_t feature, bint is_categorical, double* ranges
) noexcept nogil:
    """Sets the ranges of a feature whose values `encode_numbers` will not track. A category's range
    is its code. A numeric bin may hold anything, unless it is the centre alone.
    """
    cdef const Scale* scale = &bins.scales[feature]
    cdef const uint8_t* center = bins.grids + feature * GRID + HALF_GRID
    cdef Py_ssize_t code
    if not is_categorical and scale.repeats:
        return
    for code in range(bins.n_bins[feature]):
        ranges[2 * code] = code if is_categorical else -INFINITY
        ranges[2 * code + 1] = code if is_categorical else INFINITY
    if not (is_categorical or scale.by_edges) and (center - 1)[0] < center[0] < center[1]:
        ranges[2 * center[0]] = ranges[2 * center[0] + 1] = scale.center


cdef void encode_numbers(
    BinMapper bins, Py_ssize_t feature, const double* values, Py_ssize_t n, uint8_t* codes,
    double* ranges,
) noexcept nogil:
    cdef const uint8_t* grid = bins.grids + feature * GRID
    cdef Py_ssize_t i, code, stride = bins.n_features
    cdef int32_t points[CHUNK]
    ranges += 2 * bins.first_slot[feature]
    grid_points(&bins.scales[feature], values, n, points)
    if not bins.scales[feature].repeats:
        for i in range(n):
            codes[i * stride] = grid[points[i]]
        return
    for i in range(n):
        codes[i * stride] = code = grid[points[i]]
        if rarely(values[i] < ranges[2 * code]):
            ranges[2 * code] = values[i]
        if rarely(values[i] > ranges[2 * code + 1]):
            ranges[2 * code + 1] = values[i]


cdef void encode_categories(
    BinMapper bins, Py_ssize_t feature, const double* values, Py_ssize_t n, uint8_t* codes
) noexcept nogil:
    cdef double missing = 0 if is_unbinned(bins, feature) else bins.n_bins[feature]
    cdef Py_ssize_t i, stride = bins.n_features
    for i in range(n):
        codes[i * stride] = <int32_t>(values[i] if values[i] < missing else missing)


def fit_bins(Cells cells, const uint32_t[::1] rows, int32_t most, features):
    """The first three arguments of `BinMapper` for a range of features, from a sample of rows, with
    at most `most` bins for each.
    """
    cdef Py_ssize_t j, first = features.start, n_features = len(features), n = rows.shape[0]
    result = (
        np.zeros((n_features, sizeof(Scale)), np.uint8),
        np.zeros((n_features, GRID), np.uint8),
        np.zeros(n_features, np.int32),
    )
    cdef uint8_t[:, ::1] scales = result[0], grids = result[1]
    cdef int32_t[::1] n_bins = result[2]
    cdef Buffer memory = Buffer(), scratch = Buffer()
    cdef double* values = <double*>reserve(memory, n * (sizeof(double) + sizeof(int32_t)))
    cdef int32_t* points = <int32_t*>(values + n)
    cdef Scale* scale
    with nogil:
        for j in range(n_features):
            n_bins[j] = cells.views[first + j].n_categories
            if n_bins[j] == 0:
                scale = <Scale*>&scales[j, 0]
                column_gather(&cells.views[first + j], &rows[0], n, values)
                fit_scale(values, n, scale, points, scratch)
                n_bins[j] = fill_grid(points, n, most, &grids[j, 0], scale)
    return result


cdef int32_t fill_grid(
    const int32_t* points, Py_ssize_t n, int32_t most, uint8_t* grid, Scale* scale
) noexcept nogil:
    """Joins the sample's points into at most `most` bins, as small as possible, and writes each
    point's bin to `grid`. Returns the number of bins.
    """
    cdef uint32_t counts[GRID]
    cdef uint16_t taken[GRID]
    cdef uint16_t starts[2 * GRID]
    cdef Py_ssize_t i, n_taken = 0, n_starts, size = 1, point = 0, largest = 0, n_capped = 0
    cdef Py_ssize_t n_unsure = 0
    memset(counts, 0, sizeof(counts))
    for i in range(n):
        counts[points[i]] += 1
    for i in range(MISSING_POINT):
        taken[n_taken] = i
        n_taken += counts[i] > 0
    for i in range(n_taken):
        if scale.by_edges or taken[i] != HALF_GRID:  # The centre's point holds just one value.
            largest, n_unsure = max(largest, counts[taken[i]]), n_unsure + counts[taken[i]]
        n_capped += min(counts[taken[i]], n // most)
    scale.repeats = 4 * n_taken < n_unsure or largest > n // 32
    if n_taken > most:
        size = max(1, n_capped // most)
    while True:
        n_starts = bin_starts(counts, taken, n_taken, size, max(size, n // 32), starts)
        if n_starts < most:
            break
        size += 1 + size // 8
    for i in range(n_starts):
        memset(grid + point, i, starts[i] - point)
        point = starts[i]
    memset(grid + point, n_starts, MISSING_POINT - point)
    grid[MISSING_POINT] = n_starts + 1
    return n_starts + 1


cdef Py_ssize_t bin_starts(
    const uint32_t* counts, const uint16_t* taken, Py_ssize_t n_taken, Py_ssize_t size,
    Py_ssize_t common, uint16_t* starts,
) noexcept nogil:
    """Writes the first point of every bin after the first, and returns how many it wrote.

    A point with more than `common` rows gets a bin to itself. Otherwise one rare value that the
    sample lacks could land in that bin, and all those rows would have to be sorted to find it.

    Bins are narrower towards the ends. A cut there needs only a few odd rows to win, so the bounds
    could never rule out a bin of the usual size.
    """
    cdef Py_ssize_t i, point, count, room, n_starts = 0, filled = 0, start = 0, before = 0, n = 0
    for i in range(n_taken):
        n += counts[taken[i]]
    for i in range(n_taken):
        point, count = taken[i], counts[taken[i]]
        room = min(size, 1 + <Py_ssize_t>(size * sqrt(TAPER * min(before, n - before) / <double>n)))
        before += count
        if point > start and (count > common or (filled > 0 and filled + count > room)):
            starts[n_starts] = start = point
            n_starts, filled = n_starts + 1, 0
        filled += count
        if count > common:
            starts[n_starts] = start = point + 1
            n_starts, filled = n_starts + 1, 0
    return n_starts
