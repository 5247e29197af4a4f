"""Counts a node's rows into buckets. Histograms add up, over rows and over machines."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from fasttree._hints cimport add_four, prefetch, vectorised
from fasttree.grow.blocks._block cimport Targets, gather_cells
from fasttree.grow.blocks._buckets cimport is_wide
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._sums cimport (
    AMOUNT,
    CLASSES,
    ESTIMATE,
    LOSS,
    PAIR_WIDTH,
    ROWS,
    SQUARES,
    WEIGHT,
    classifies,
)
from fasttree.model._impurity cimport POISSON

cdef enum:
    TILE = 64  # columns counted together: a cache line of codes
    AHEAD = 16  # rows
    MAX_TALLY = 65535
    CHUNK = 1024
    STRIDE = 256  # codes
    FEW_ROWS = 64  # are added sooner than the tallies are cleared


cdef Basis basis_for(Criterion criterion, const double* summary) noexcept nogil:
    if counts_from_mean(criterion):
        return Basis(summary[ESTIMATE], summary[LOSS])
    return Basis(0, summary[WEIGHT] * (summary[ESTIMATE] if criterion == POISSON else 1))


cdef bint basis_serves(Basis basis, Criterion criterion, const double* summary) noexcept nogil:
    """False once subtraction has cancelled so much that the node should be counted afresh."""
    return 1024 * basis_for(criterion, summary).scale >= basis.scale


cdef void subtract_histogram(double* whole, const double* part, Py_ssize_t size) noexcept nogil:
    subtract(whole, part, size)


cdef vectorised subtract(double* whole, const double* part, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        whole[i] -= part[i]


cdef int count_rows(
    Block block, RowSet items, double center, double* histogram, Buffer scratch
) except -1 nogil:
    cdef Py_ssize_t tile, feature, first, end, width = block.targets.width
    cdef const int64_t* first_slot = block.buckets.first_slot
    for tile in range((block.n_features + TILE - 1) // TILE):
        first = tile * TILE
        end = min(first + TILE, block.n_features)
        clear_slots(histogram, first_slot[first], first_slot[end], width)
        if classifies(block.targets.criterion) and items.weights == NULL and items.n > FEW_ROWS:
            count_plain(block, items, first, end, histogram, scratch)
        else:
            add_rows(
                &block.targets, items, center,
                block.codes + first, block.n_features, first_slot + first, end - first, histogram,
            )
    for feature in range(block.n_features):
        if is_wide(block.buckets, feature):
            clear_slots(histogram, first_slot[feature], first_slot[feature] + 1, width)
            count_wide(block, items, center, feature, histogram + first_slot[feature] * width)
    return 0


cdef inline void clear_slots(
    double* histogram, Py_ssize_t first, Py_ssize_t end, Py_ssize_t width
) noexcept nogil:
    memset(histogram + first * width, 0, (end - first) * width * sizeof(double))


cdef int count_plain(
    Block block, RowSet items, Py_ssize_t first, Py_ssize_t end, double* histogram, Buffer scratch
) except -1 nogil:
    """Rows of weight 1 are tallied in 16 bits, which keeps the counters in the nearest cache."""
    cdef Py_ssize_t width = block.targets.width, n_classes = width - CLASSES
    # The padding keeps the classes' counters from competing for the same cache sets.
    cdef Py_ssize_t per_class = (end - first) * STRIDE + 32, start = 0, feature
    cdef uint16_t* tallies = <uint16_t*>reserve(scratch, n_classes * per_class * sizeof(uint16_t))
    while start < items.n:
        memset(tallies, 0, n_classes * per_class * sizeof(uint16_t))
        tally(
            block, items.rows + start, min(items.n - start, MAX_TALLY),
            first, end - first, tallies, per_class,
        )
        for feature in range(first, end):
            if not is_wide(block.buckets, feature):
                add_tallies(
                    tallies + (feature - first) * STRIDE, per_class, n_classes,
                    block.buckets.n_buckets[feature] + 1,
                    histogram + block.buckets.first_slot[feature] * width,
                )
        start += MAX_TALLY
    return 0


cdef void tally(
    Block block,
    const uint32_t* rows,
    Py_ssize_t n,
    Py_ssize_t first,
    Py_ssize_t n_columns,
    uint16_t* tallies,
    Py_ssize_t per_class,
) noexcept nogil:
    cdef const uint8_t* codes = block.codes + first
    cdef const uint8_t* row
    cdef const uint8_t* end
    cdef uint16_t* counters
    cdef Py_ssize_t i, j, soon, stride = block.n_features
    cdef Targets targets = block.targets
    for i in range(n):
        soon = rows[min(i + AHEAD, n - 1)]
        prefetch(codes + soon * stride)
        prefetch(codes + soon * stride + n_columns - 1)
        prefetch(targets.labels + soon)
        row, counters = codes + rows[i] * stride, tallies + targets.labels[rows[i]] * per_class
        end = row + n_columns
        while row + 4 <= end:
            for j in range(4):
                counters[j * STRIDE + row[j]] += 1
            row, counters = row + 4, counters + 4 * STRIDE
        while row < end:
            counters[row[0]] += 1
            row, counters = row + 1, counters + STRIDE


cdef vectorised add_tallies(
    const uint16_t* tallies,
    Py_ssize_t per_class,
    Py_ssize_t n_classes,
    Py_ssize_t n_slots,
    double* sums,
) noexcept nogil:
    cdef Py_ssize_t slot, k, width = CLASSES + n_classes
    cdef int first, second, total
    if width == PAIR_WIDTH:
        for slot in range(n_slots):
            first, second = tallies[slot], tallies[per_class + slot]
            sums[PAIR_WIDTH * slot + ROWS] += first + second
            sums[PAIR_WIDTH * slot + WEIGHT] += first + second
            sums[PAIR_WIDTH * slot + CLASSES] += first
            sums[PAIR_WIDTH * slot + AMOUNT] += second
        return
    for slot in range(n_slots):
        total = 0
        for k in range(n_classes):
            total += tallies[k * per_class + slot]
            sums[width * slot + CLASSES + k] += tallies[k * per_class + slot]
        sums[width * slot + ROWS] += total
        sums[width * slot + WEIGHT] += total


# What one row adds to a slot: the first places of its sums, and one class beyond them.
cdef struct Addend:
    double head[PAIR_WIDTH]
    Py_ssize_t far_class  # its place, or 0


cdef inline Addend addend_of(
    const Targets* targets, RowSet items, Py_ssize_t i, double center
) noexcept nogil:
    cdef Addend addend
    cdef double weight = 1 if items.weights == NULL else items.weights[i], offset
    cdef int label
    addend.head[ROWS], addend.head[WEIGHT], addend.far_class = 1, weight, 0
    if classifies(targets.criterion):
        label = targets.labels[items.rows[i]]
        addend.head[CLASSES], addend.head[AMOUNT] = weight * (label == 0), weight * (label == 1)
        addend.far_class = CLASSES + label if label > 1 else 0
    else:
        offset = targets.values[items.rows[i]] - center
        addend.head[SQUARES], addend.head[AMOUNT] = weight * offset * offset, weight * offset
    return addend


cdef inline void add_head(double* sums, const Addend* addend) noexcept nogil:
    add_four(sums, addend.head[0], addend.head[1], addend.head[2], addend.head[3])


cdef inline void add_row(double* sums, const Addend* addend) noexcept nogil:
    add_head(sums, addend)
    if addend.far_class:
        sums[addend.far_class] += addend.head[WEIGHT]


cdef vectorised add_rows(
    const Targets* targets,
    RowSet items,
    double center,
    const uint8_t* codes,
    Py_ssize_t stride,
    const int64_t* first_slot,
    Py_ssize_t n_columns,
    double* histogram,
) noexcept nogil:
    cdef double* columns[TILE]
    cdef const uint8_t* row
    cdef Py_ssize_t i, j, soon, width = targets.width
    cdef Addend addend
    for j in range(n_columns):
        columns[j] = histogram + first_slot[j] * width
    for i in range(items.n):
        soon = items.rows[min(i + AHEAD, items.n - 1)]
        prefetch(codes + soon * stride)
        prefetch(codes + soon * stride + n_columns - 1)
        if targets.values != NULL:
            prefetch(targets.values + soon)
        row, addend = codes + items.rows[i] * stride, addend_of(targets, items, i, center)
        if width == PAIR_WIDTH:
            for j in range(n_columns):
                add_head(columns[j] + <Py_ssize_t>row[j] * PAIR_WIDTH, &addend)
        else:
            for j in range(n_columns):
                add_row(columns[j] + row[j] * width, &addend)


cdef void count_wide(
    Block block, RowSet items, double center, Py_ssize_t feature, double* sums
) noexcept nogil:
    cdef double values[CHUNK]
    cdef double missing = block.buckets.n_buckets[feature]
    cdef Py_ssize_t i, n, code, start = 0
    cdef Addend addend
    while start < items.n:
        n = min(items.n - start, CHUNK)
        gather_cells(block, feature, items.rows + start, n, values)
        for i in range(n):
            code = <Py_ssize_t>(values[i] if values[i] < missing else missing)
            addend = addend_of(&block.targets, items, start + i, center)
            add_row(sums + code * block.targets.width, &addend)
        start += n
