"""A table, its bins and its targets as the kernels read them, and the summary of any of its rows.
"""

cimport cython
from libc.string cimport memcpy

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._statistics cimport (
    CLASSES, ESTIMATE, LOSS, ROWS, TARGET_SUM, TWO_CLASSES, WEIGHT, stats_add, stats_clear,
    stats_copy, stats_kind,
)
from fasttree.model._cells cimport Cells, column_gather
from fasttree.model._criteria cimport SUM_OF_SQUARES, classifies, criterion_named

cdef enum:
    AHEAD = 16
    CHUNK = 1024
    SCATTERED = 3  # A node with at most a third of its copy's rows gets a copy of its own.
    LEAST_PARTS = 7  # To spare memory, no copy has more than a seventh of the table's rows.
    CACHED_CELLS = 1 << 19


@cython.final
cdef class TrainingData:
    def __cinit__(self, table, str criterion, BinMapper bins=None, codes=None, sparse=False):
        cdef Cells cells = table.cells
        cdef const int32_t[::1] labels
        cdef const double[::1] values
        cdef const uint8_t[:, ::1] code_view = codes
        self.table, self.criterion, self.bins, self.code_array = table, criterion, bins, codes
        self.memory, self.sparse = Buffer(), sparse
        self.columns, self.n_features = cells.views, cells.n_columns
        self.targets.criterion = criterion_named(criterion)
        self.targets.kind = stats_kind(self.targets.criterion, len(table.schema.classes))
        self.targets.width = CLASSES + max(len(table.schema.classes), 2)
        self.whole.targets = self.targets
        if len(table.targets) != cells.n_rows:
            raise ValueError(f"{len(table.targets):,} targets for {cells.n_rows:,} rows")
        if cells.n_rows == 0:
            return
        if classifies(self.targets.criterion):
            labels = table.targets
            self.targets.labels = &labels[0]
        else:
            values = table.targets
            self.targets.values = &values[0]
        if codes is not None:
            self.codes = &code_view[0, 0]
        self.whole = CompactRows(cells.n_rows, self.codes, self.targets, NULL, 0)

    def another(self):
        """The same data with memory of its own for compact copies, for one thread."""
        return TrainingData(self.table, self.criterion, self.bins, self.code_array, self.sparse)

    cdef int make_room(self, Py_ssize_t n_rows) except -1 nogil:
        """Reserves memory for all the compact copies of a subtree, and drops the earlier ones."""
        cdef Py_ssize_t size = 0
        n_rows = min(n_rows, self.whole.n_rows // LEAST_PARTS)
        while self.whole.codes != NULL and n_rows > 0:
            size += self.compact_size(n_rows)
            n_rows //= SCATTERED
        reserve(self.memory, size)
        return 0

    cdef inline Py_ssize_t compact_size(self, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t target_size = 4 if classifies(self.targets.criterion) else 8
        return (n_rows * (target_size + 4 + self.n_features) + 63) // 64 * 64

    cdef void select_rows(self, const CompactRows* compact) noexcept nogil:
        """Makes row numbers refer to this copy, or to the whole table."""
        self.codes, self.targets, self.origins = compact.codes, compact.targets, compact.origins

    cdef void compact_if_scattered(self, CompactRows* compact, RowSet sample) noexcept nogil:
        """If the sample is a small part of `compact`, replaces that by a copy of just the sample's
        rows, and renumbers the sample to match.

        Scattered rows each cost a trip to memory at every level, while adjacent ones stream and
        soon stay in cache. The original cells are seldom read, so they are not copied.
        """
        if SCATTERED * sample.n > compact.n_rows or LEAST_PARTS * sample.n > self.whole.n_rows:
            return
        if compact.n_rows * self.n_features < CACHED_CELLS:
            return
        cdef CompactRows source = compact[0]
        cdef Py_ssize_t i, row, n = sample.n, stride = self.n_features
        cdef double* values = <double*>(<char*>self.memory.data + source.end)
        cdef int32_t* labels = <int32_t*>values
        cdef bint labelled = classifies(source.targets.criterion)
        cdef uint32_t* origins = <uint32_t*>(labels + n) if labelled else <uint32_t*>(values + n)
        cdef uint8_t* codes = <uint8_t*>(origins + n)
        for i in range(n):
            row = sample.rows[min(i + AHEAD, n - 1)]
            prefetch(source.codes + row * stride)
            prefetch(source.codes + row * stride + stride - 1)
            row, sample.rows[i] = sample.rows[i], i
            memcpy(codes + i * stride, source.codes + row * stride, stride)
            origins[i] = row if source.origins == NULL else source.origins[row]
            if labelled:
                labels[i] = source.targets.labels[row]
            else:
                values[i] = source.targets.values[row]
        compact.n_rows, compact.codes, compact.origins = n, codes, origins
        compact.end += self.compact_size(n)
        if labelled:
            compact.targets.labels = labels
        else:
            compact.targets.values = values


cdef void gather_cells(
    TrainingData data, Py_ssize_t feature, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil:
    """Reads one feature's values of these rows into `out`."""
    cdef uint32_t origins[CHUNK]
    cdef Py_ssize_t i, size, start = 0
    cdef const double* values
    if data.codes != NULL and data.bins.is_exact[feature]:  # Codes are likelier in cache.
        values = data.bins.only_value + data.bins.first_slot[feature]
        for i in range(n):
            out[i] = values[data.codes[rows[i] * data.n_features + feature]]
        return
    if data.origins == NULL:
        column_gather(&data.columns[feature], rows, n, out)
        return
    while start < n:
        size = min(n - start, CHUNK)
        for i in range(size):
            origins[i] = data.origins[rows[start + i]]
        column_gather(&data.columns[feature], origins, size, out + start)
        start += size


cdef RowSet row_set(row_array, weight_array) except *:
    """A view of the arrays, which must outlive it. The weights may be None."""
    cdef const uint32_t[::1] rows = row_array
    cdef const double[::1] weights = weight_array
    cdef RowSet sample = RowSet(NULL, NULL, rows.shape[0])
    if sample.n > 0:
        sample.rows = <uint32_t*>&rows[0]
        if weights is not None:
            sample.weights = <double*>&weights[0]
    return sample


cdef inline double weight_at(RowSet sample, bint by_item, Py_ssize_t i) noexcept nogil:
    return 1 if sample.weights == NULL else sample.weights[sample.rows[i] if by_item else i]


cdef void summarise(
    const Targets* targets, RowSet sample, bint weights_by_item, double* summary
) noexcept nogil:
    """Writes the summary of these rows. With `weights_by_item`, the weights are indexed by row
    number, as the targets are, and not by position in the sample.
    """
    cdef Py_ssize_t i, n_second = 0
    cdef double weight, target_sum, first = 0, second = 0
    stats_clear(summary, targets.width)
    summary[ROWS] = sample.n
    if sample.n == 0:
        return
    if not classifies(targets.criterion):
        summarise_numbers(targets, sample, weights_by_item, summary)
        return
    if sample.weights == NULL and targets.kind == TWO_CLASSES:
        for i in range(sample.n):
            n_second += targets.labels[sample.rows[i]]
        summary[CLASSES], summary[TARGET_SUM] = sample.n - n_second, n_second
    elif targets.kind == TWO_CLASSES:
        for i in range(sample.n):
            weight = weight_at(sample, weights_by_item, i)
            target_sum = weight * targets.labels[sample.rows[i]]
            first, second = first + (weight - target_sum), second + target_sum
        summary[CLASSES], summary[TARGET_SUM] = first, second
    else:
        for i in range(sample.n):
            weight = weight_at(sample, weights_by_item, i)
            summary[CLASSES + targets.labels[sample.rows[i]]] += weight
    for i in range(CLASSES, targets.width):
        summary[WEIGHT] += summary[i]


cdef void summarise_numbers(
    const Targets* targets, RowSet sample, bint by_item, double* summary
) noexcept nogil:
    # Measuring from one of the targets gives equal targets a loss of exactly 0.
    cdef double mean = targets.values[sample.rows[0]]
    cdef double weight, offset, total, target_sum, squares, loss, value
    cdef Py_ssize_t i, _attempt
    for _attempt in range(2):
        total = target_sum = squares = 0
        for i in range(sample.n):
            weight, offset = weight_at(sample, by_item, i), targets.values[sample.rows[i]] - mean
            total += weight
            target_sum += weight * offset
            squares += weight * offset * offset
        mean += target_sum / total
        loss = max(squares - target_sum * (target_sum / total), 0)
        if 16 * loss >= squares:  # Few digits cancelled, so one pass is enough.
            break
    if targets.criterion.formula != SUM_OF_SQUARES and loss > 0:
        loss = 0
        for i in range(sample.n):
            value = targets.values[sample.rows[i]]
            loss += weight_at(sample, by_item, i) * training_loss(targets.criterion, value, mean)
    summary[WEIGHT], summary[LOSS], summary[ESTIMATE] = total, max(loss, 0), mean


cdef inline double training_loss(
    const Criterion* criterion, double target, double mean
) noexcept nogil:
    if criterion.training_loss == NULL:
        return criterion.row_loss(target, mean)
    return criterion.training_loss(target, mean)


cdef void merge_summary(
    const Criterion* criterion, double* summary, const double* more, Py_ssize_t width
) noexcept nogil:
    """Makes `summary` that of both sets of rows."""
    cdef double weight = summary[WEIGHT] + more[WEIGHT], apart, mean
    if classifies(criterion):
        stats_add(summary, more, width)
    elif summary[ROWS] == 0:
        stats_copy(summary, more, width)
    elif more[ROWS] > 0:
        apart = more[ESTIMATE] - summary[ESTIMATE]
        mean = summary[ESTIMATE] + apart * (more[WEIGHT] / weight)
        if criterion.formula != SUM_OF_SQUARES:
            summary[LOSS] += summary[WEIGHT] * training_loss(criterion, summary[ESTIMATE], mean)
            summary[LOSS] += more[WEIGHT] * training_loss(criterion, more[ESTIMATE], mean)
        else:
            summary[LOSS] += apart * apart * summary[WEIGHT] * (more[WEIGHT] / weight)
        summary[LOSS] = max(summary[LOSS] + more[LOSS], 0)
        summary[ROWS], summary[WEIGHT], summary[ESTIMATE] = summary[ROWS] + more[ROWS], weight, mean
