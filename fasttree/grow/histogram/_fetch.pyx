"""Fetches the few rows that lie in the bins that a histogram search requests."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from fasttree._hints cimport lowest_bit, prefetch
from fasttree.grow.binning._data cimport Targets, gather_cells, prefetch_cell
from fasttree.grow.common._memory cimport reserve

cdef enum:
    CHUNK = 1024  # rows whose codes stay in cache while each column looks at them
    WORD = 64  # rows that are marked together

cdef struct FeatureRequest:
    Py_ssize_t feature
    uint8_t is_wanted[256]
    int32_t wanted[256]

cdef struct Found:
    double value
    uint32_t position, wanted


cdef void unpack_rows(const void* packed, Py_ssize_t n_wanted, BinRows* part) noexcept nogil:
    """Points `part` into a packed block, whose first two words are its number of rows and whether
    they have weights.
    """
    cdef int64_t* head = <int64_t*>packed
    cdef Py_ssize_t n = head[0]
    part.starts = head + 2
    part.values = <double*>(part.starts + n_wanted + 1)
    part.targets, part.labels = part.values + n, <int32_t*>(part.values + n)
    part.weights = part.targets + n if head[1] else NULL


cdef Py_ssize_t fetch_rows(
    TrainingData data, RowSet sample, const BinRequest* wanted, Py_ssize_t n_wanted, Buffer out,
    Buffer scratch,
) except -1 nogil:
    """Packs the rows as `BinRows` in `out`, and returns the size in bytes. The requests for one
    feature must be adjacent.
    """
    cdef Py_ssize_t i, start = 0, n = 0, n_requests = make_requests(wanted, n_wanted, scratch)
    cdef Py_ssize_t head = n_requests * sizeof(FeatureRequest) + n_wanted * sizeof(int64_t)
    cdef FeatureRequest* requests = <FeatureRequest*>reserve(scratch, head)
    cdef int64_t* counts = <int64_t*>(requests + n_requests)
    cdef Found* found = NULL
    memset(counts, 0, n_wanted * sizeof(int64_t))
    while start < sample.n:
        for i in range(n_requests):
            requests = <FeatureRequest*>reserve(scratch, head + (n + CHUNK) * sizeof(Found))
            counts = <int64_t*>(requests + n_requests)
            found = <Found*>(counts + n_wanted)
            n += find_rows(data, sample, start, &requests[i], i == 0, found + n, counts)
        start += CHUNK
    return pack(data, sample, found, n, counts, n_wanted, out)


cdef Py_ssize_t pack(
    TrainingData data, RowSet sample, const Found* found, Py_ssize_t n, int64_t* counts,
    Py_ssize_t n_wanted, Buffer out,
) except -1 nogil:
    """Orders the rows that were found by their bins, and adds their targets and weights. It
    overwrites `counts`.
    """
    cdef Py_ssize_t i, at, ahead, size = 8 * (3 + n_wanted + (2 + (sample.weights != NULL)) * n)
    cdef int64_t* packed = <int64_t*>reserve(out, size)
    cdef int64_t* cursors = counts
    cdef Targets targets = data.targets
    cdef BinRows part
    packed[0], packed[1] = n, sample.weights != NULL
    unpack_rows(packed, n_wanted, &part)
    part.starts[0] = 0
    for i in range(n_wanted):
        part.starts[i + 1], cursors[i] = part.starts[i] + counts[i], part.starts[i]
    for i in range(n):
        ahead = sample.rows[found[min(i + WORD, n - 1)].position]
        at = cursors[found[i].wanted]
        cursors[found[i].wanted], part.values[at] = at + 1, found[i].value
        if targets.labels != NULL:
            prefetch(targets.labels + ahead)
            part.labels[at] = targets.labels[sample.rows[found[i].position]]
        else:
            prefetch(targets.values + ahead)
            part.targets[at] = targets.values[sample.rows[found[i].position]]
        if sample.weights != NULL:
            part.weights[at] = sample.weights[found[i].position]
    return size


cdef Py_ssize_t make_requests(
    const BinRequest* wanted, Py_ssize_t n_wanted, Buffer out
) except -1 nogil:
    """Merges the requests for bins into one for each feature. Returns how many those are."""
    cdef FeatureRequest* request = NULL
    cdef Py_ssize_t i, n = 0
    for i in range(n_wanted):
        if i == 0 or wanted[i].feature != wanted[i - 1].feature:
            n += 1
            request = <FeatureRequest*>reserve(out, n * sizeof(FeatureRequest)) + n - 1
            request.feature = wanted[i].feature
            memset(request.is_wanted, 0, 256)
        request.is_wanted[wanted[i].bin], request.wanted[wanted[i].bin] = True, i
    return n


cdef Py_ssize_t find_rows(
    TrainingData data, RowSet sample, Py_ssize_t start, const FeatureRequest* request, bint cold,
    Found* found, int64_t* counts,
) noexcept nogil:
    """Finds one feature's requested rows in one chunk, and returns how many. Their cells are read
    at once, while those of other features may still be in cache. `cold` says that the chunk's codes
    are not in cache yet.
    """
    cdef const uint8_t* codes = data.codes + request.feature
    cdef Py_ssize_t i, n = 0, stride = data.n_features, end = min(start + CHUNK, sample.n)
    cdef uint32_t rows[CHUNK]
    cdef double values[CHUNK]
    cdef uint64_t marks
    cdef int32_t wanted
    while start < end:
        if cold and start + 2 * WORD <= sample.n:
            marks = mark_rows(codes, stride, sample.rows + start, WORD, request, WORD)
        else:
            marks = mark_rows(
                codes, stride, sample.rows + start, min(end - start, WORD), request, 0
            )
        while marks:
            i = start + lowest_bit(marks)
            marks &= marks - 1
            rows[n], wanted = sample.rows[i], request.wanted[codes[sample.rows[i] * stride]]
            found[n].position, found[n].wanted = i, wanted
            prefetch_cell(data, request.feature, rows[n])
            counts[wanted] += 1
            n += 1
        start += WORD
    if n > 0:
        gather_cells(data, request.feature, rows, n, values)
    for i in range(n):
        found[i].value = values[i]
    return n


cdef inline uint64_t mark_rows(
    const uint8_t* codes, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n,
    const FeatureRequest* request, Py_ssize_t ahead,
) noexcept nogil:
    """A bit for each row, set if its bin is wanted."""
    cdef uint64_t marks = 0
    cdef Py_ssize_t i
    for i in range(n):
        if ahead > 0:
            prefetch(codes + rows[i + ahead] * stride)
        marks |= <uint64_t>request.is_wanted[codes[rows[i] * stride]] << i
    return marks
