"""Picks out the few rows that lie in the buckets a search wants to look into."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from fasttree.encode._cells cimport column_gather
from fasttree.grow._memory cimport prefetch, reserve

cdef enum:
    CHUNK = 256  # rows whose codes stay in cache while each column looks at them
    AHEAD = 32

cdef struct Request:
    Py_ssize_t feature
    uint8_t is_wanted[256]
    int32_t wanted[256]


cdef Py_ssize_t pick_rows(
    Block block, RowSet items, const Wanted* wanted, Py_ssize_t n_wanted, Buffer out, Buffer scratch
) except -1 nogil:
    """Fills `out` with Picked, and says how many. `wanted` has each column's buckets together."""
    cdef Request* requests = NULL
    cdef Request* request = NULL
    cdef Py_ssize_t i, n_requests = 0, n_picked = 0, start = 0
    cdef Picked* picked
    for i in range(n_wanted):
        if i == 0 or wanted[i].feature != wanted[i - 1].feature:
            n_requests += 1
            requests = <Request*>reserve(scratch, n_requests * sizeof(Request))
            request = &requests[n_requests - 1]
            request.feature = wanted[i].feature
            memset(request.is_wanted, 0, 256)
        request.is_wanted[wanted[i].bucket], request.wanted[wanted[i].bucket] = True, i
    while start < items.n:
        for i in range(n_requests):
            picked = <Picked*>reserve(out, (n_picked + CHUNK) * sizeof(Picked))
            n_picked += pick_chunk(block, items, start, &requests[i], i == 0, picked + n_picked)
        start += CHUNK
    return n_picked


cdef Py_ssize_t pick_chunk(
    Block block, RowSet items, Py_ssize_t start, const Request* request, bint cold, Picked* picked
) noexcept nogil:
    cdef const uint8_t* codes = block.codes + request.feature
    cdef Py_ssize_t i, n = 0, stride = block.n_features, end = min(start + CHUNK, items.n)
    cdef uint32_t positions[CHUNK]
    cdef uint32_t rows[CHUNK]
    cdef double values[CHUNK]
    cdef bint look_ahead = cold and end + AHEAD <= items.n
    for i in range(start, end):
        if look_ahead:
            prefetch(codes + items.rows[i + AHEAD] * stride)
        positions[n] = i
        n += request.is_wanted[codes[items.rows[i] * stride]]
    if n <= 0:
        return 0
    for i in range(n):
        rows[i] = items.rows[positions[i]]
    column_gather(&block.columns[request.feature], rows, n, values)
    for i in range(n):
        picked[i].value, picked[i].wanted = values[i], request.wanted[codes[rows[i] * stride]]
        picked[i].weight = 1 if items.weights == NULL else items.weights[positions[i]]
        if block.targets.labels != NULL:
            picked[i].target = block.targets.labels[rows[i]]
        else:
            picked[i].target = block.targets.values[rows[i]]
    return n
