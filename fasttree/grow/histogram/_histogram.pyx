"""Builds a node's histogram. Histograms add up, over rows and over machines."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from fasttree._hints cimport add_four, prefetch, vectorised
from fasttree.grow.binning._bins cimport is_unbinned
from fasttree.grow.binning._data cimport Targets, gather_cells
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._statistics cimport (
    CLASSES, ESTIMATE, LOSS, MANY_CLASSES, MIN_WIDTH, ROWS, SQUARE_SUM, TARGET_SUM, WEIGHT,
)
from fasttree.model._criteria cimport classifies

cdef enum:
    TILE = 64  # columns counted together: a cache line of codes
    AHEAD = 16  # rows
    MAX_COUNT = 65535
    CHUNK = 1024
    STRIDE = 256  # counters for each feature: one for every code
    FEW_ROWS = 64  # So few rows are added sooner than the 16-bit counters are cleared.


cdef Basis basis_for(const Criterion* criterion, const double* summary) noexcept nogil:
    """The basis on which a node with this summary would be counted afresh."""
    if criterion.shift_invariant:
        return Basis(summary[ESTIMATE], summary[LOSS])
    return Basis(0, summary[WEIGHT] * (1 if classifies(criterion) else fabs(summary[ESTIMATE])))


cdef bint basis_serves(
    Basis basis, const Criterion* criterion, const double* summary
) noexcept nogil:
    """False once the node's sums are so much smaller than those it was subtracted from that it
    should be counted afresh.
    """
    return 1024 * basis_for(criterion, summary).scale >= basis.scale


cdef void subtract_histogram(double* whole, const double* part, Py_ssize_t size) noexcept nogil:
    subtract(whole, part, size)


cdef vectorised subtract(double* whole, const double* part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        whole[i] -= part[i]


cdef int count_rows(
    TrainingData data, RowSet sample, double center, double* histogram, Buffer scratch
) except -1 nogil:
    """Fills the histogram with the statistics of these rows. Regression targets are measured from
    `center`.
    """
    cdef Py_ssize_t tile, feature, first, end, width = data.targets.width
    cdef const int64_t* first_slot = data.bins.first_slot
    for tile in range((data.n_features + TILE - 1) // TILE):
        first = tile * TILE
        end = min(first + TILE, data.n_features)
        clear_slots(histogram, first_slot[first], first_slot[end], width)
        if classifies(data.targets.criterion) and sample.weights == NULL and sample.n > FEW_ROWS:
            count_unweighted(data, sample, first, end, histogram, scratch)
        else:
            add_rows(
                &data.targets, sample, center,
                data.codes + first, data.n_features, first_slot + first, end - first, histogram,
            )
    for feature in range(data.n_features):
        if is_unbinned(data.bins, feature):
            clear_slots(histogram, first_slot[feature], first_slot[feature] + 1, width)
            count_unbinned(data, sample, center, feature, histogram + first_slot[feature] * width)
    return 0


cdef inline void clear_slots(
    double* histogram, Py_ssize_t first, Py_ssize_t end, Py_ssize_t width
) noexcept nogil:
    memset(histogram + first * width, 0, (end - first) * width * sizeof(double))


cdef int count_unweighted(
    TrainingData data, RowSet sample, Py_ssize_t first, Py_ssize_t end, double* histogram,
    Buffer scratch,
) except -1 nogil:
    """Counts classes of unweighted rows, for the features from `first` to `end`. The counters have
    16 bits, so that they all fit in the nearest cache.
    """
    cdef Py_ssize_t width = data.targets.width, n_classes = width - CLASSES
    # The padding keeps the classes' counters from competing for the same cache sets.
    cdef Py_ssize_t per_class = (end - first) * STRIDE + 32, start = 0, feature
    cdef uint16_t* counts = <uint16_t*>reserve(scratch, n_classes * per_class * sizeof(uint16_t))
    while start < sample.n:
        memset(counts, 0, n_classes * per_class * sizeof(uint16_t))
        count_labels(
            data, sample.rows + start, min(sample.n - start, MAX_COUNT),
            first, end - first, counts, per_class,
        )
        for feature in range(first, end):
            if not is_unbinned(data.bins, feature):
                add_counts(
                    counts + (feature - first) * STRIDE, per_class, n_classes,
                    data.bins.n_bins[feature] + 1,
                    histogram + data.bins.first_slot[feature] * width,
                )
        start += MAX_COUNT
    return 0


cdef void count_labels(
    TrainingData data, const uint32_t* rows, Py_ssize_t n, Py_ssize_t first, Py_ssize_t n_columns,
    uint16_t* counts, Py_ssize_t per_class,
) noexcept nogil:
    cdef const uint8_t* codes = data.codes + first
    cdef const uint8_t* row
    cdef const uint8_t* end
    cdef uint16_t* counters
    cdef Py_ssize_t i, j, soon, stride = data.n_features
    cdef Targets targets = data.targets
    for i in range(n):
        soon = rows[min(i + AHEAD, n - 1)]
        prefetch(codes + soon * stride)
        prefetch(codes + soon * stride + n_columns - 1)
        prefetch(targets.labels + soon)
        row, counters = codes + rows[i] * stride, counts + targets.labels[rows[i]] * per_class
        end = row + n_columns
        while row + 4 <= end:
            for j in range(4):
                counters[j * STRIDE + row[j]] += 1
            row, counters = row + 4, counters + 4 * STRIDE
        while row < end:
            counters[row[0]] += 1
            row, counters = row + 1, counters + STRIDE


cdef vectorised add_counts(
    const uint16_t* counts, Py_ssize_t per_class, Py_ssize_t n_classes, Py_ssize_t n_slots,
    double* stats,
) noexcept nogil:
    cdef Py_ssize_t slot, k, width = CLASSES + n_classes
    cdef int first, second, total
    if n_classes == 2:
        for slot in range(n_slots):
            first, second = counts[slot], counts[per_class + slot]
            stats[MIN_WIDTH * slot + ROWS] += first + second
            stats[MIN_WIDTH * slot + WEIGHT] += first + second
            stats[MIN_WIDTH * slot + CLASSES] += first
            stats[MIN_WIDTH * slot + TARGET_SUM] += second
        return
    for slot in range(n_slots):
        total = 0
        for k in range(n_classes):
            total += counts[k * per_class + slot]
            stats[width * slot + CLASSES + k] += counts[k * per_class + slot]
        stats[width * slot + ROWS] += total
        stats[width * slot + WEIGHT] += total


# What one row adds to a slot: the first entries of its statistics, and perhaps a later class.
cdef struct Addend:
    double head[MIN_WIDTH]
    Py_ssize_t far_class  # the position of that class, or 0 if there is none


cdef inline Addend addend_of(
    const Targets* targets, RowSet sample, Py_ssize_t i, double center
) noexcept nogil:
    cdef Addend addend
    cdef double weight = 1 if sample.weights == NULL else sample.weights[i], offset
    cdef int label
    addend.head[ROWS], addend.head[WEIGHT], addend.far_class = 1, weight, 0
    if classifies(targets.criterion):
        label = targets.labels[sample.rows[i]]
        addend.head[CLASSES], addend.head[TARGET_SUM] = weight * (label == 0), weight * (label == 1)
        addend.far_class = CLASSES + label if label > 1 else 0
    else:
        offset = targets.values[sample.rows[i]] - center
        addend.head[SQUARE_SUM], addend.head[TARGET_SUM] = weight * offset * offset, weight * offset
    return addend


cdef inline void add_head(double* stats, const Addend* addend) noexcept nogil:
    add_four(stats, addend.head[0], addend.head[1], addend.head[2], addend.head[3])


cdef inline void add_row(double* stats, const Addend* addend) noexcept nogil:
    add_head(stats, addend)
    if addend.far_class:
        stats[addend.far_class] += addend.head[WEIGHT]


cdef vectorised add_rows(
    const Targets* targets, RowSet sample, double center, const uint8_t* codes, Py_ssize_t stride,
    const int64_t* first_slot, Py_ssize_t n_columns, double* histogram,
) noexcept nogil:
    """The general loop, for any weights and targets, over `n_columns` features."""
    cdef double* columns[TILE]
    cdef const uint8_t* row
    cdef Py_ssize_t i, j, soon, width = targets.width
    cdef Addend addend
    for j in range(n_columns):
        columns[j] = histogram + first_slot[j] * width
    for i in range(sample.n):
        soon = sample.rows[min(i + AHEAD, sample.n - 1)]
        prefetch(codes + soon * stride)
        prefetch(codes + soon * stride + n_columns - 1)
        if targets.values != NULL:
            prefetch(targets.values + soon)
        row, addend = codes + sample.rows[i] * stride, addend_of(targets, sample, i, center)
        if targets.kind != MANY_CLASSES:
            for j in range(n_columns):
                add_head(columns[j] + <Py_ssize_t>row[j] * MIN_WIDTH, &addend)
        else:
            for j in range(n_columns):
                add_row(columns[j] + row[j] * width, &addend)


cdef void count_unbinned(
    TrainingData data, RowSet sample, double center, Py_ssize_t feature, double* stats
) noexcept nogil:
    """For a feature with too many categories for a byte, which is read from the table itself."""
    cdef double values[CHUNK]
    cdef double missing = data.bins.n_bins[feature]
    cdef Py_ssize_t i, n, code, start = 0
    cdef Addend addend
    while start < sample.n:
        n = min(sample.n - start, CHUNK)
        gather_cells(data, feature, sample.rows + start, n, values)
        for i in range(n):
            code = <Py_ssize_t>(values[i] if values[i] < missing else missing)
            addend = addend_of(&data.targets, sample, start + i, center)
            add_row(stats + code * data.targets.width, &addend)
        start += n
