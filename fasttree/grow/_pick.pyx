"""Picks out the few rows that lie in the buckets a search wants to look into."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from fasttree._hints cimport prefetch
from fasttree.grow._block cimport gather_cells
from fasttree.grow._memory cimport reserve

cdef enum:
    CHUNK = 256  # rows whose codes stay in cache while each column looks at them
    AHEAD = 32

cdef struct Request:
    Py_ssize_t feature, n_found
    uint8_t is_wanted[256]
    int32_t wanted[256]
    uint32_t found[2 * CHUNK]  # positions of rows that wait to be fetched


cdef Py_ssize_t pick_rows(
    Block block, RowSet items, const Wanted* wanted, Py_ssize_t n_wanted, Buffer out, Buffer scratch
) except -1 nogil:
    """Fills `out` with Picked, and says how many. `wanted` has each column's buckets together."""
    cdef Request* requests = NULL
    cdef Request* request = NULL
    cdef Py_ssize_t i, n_requests = 0, n_picked = 0, start = 0, end
    cdef Picked* picked
    for i in range(n_wanted):
        if i == 0 or wanted[i].feature != wanted[i - 1].feature:
            n_requests += 1
            requests = <Request*>reserve(scratch, n_requests * sizeof(Request))
            request = &requests[n_requests - 1]
            request.feature, request.n_found = wanted[i].feature, 0
            memset(request.is_wanted, 0, 256)
        request.is_wanted[wanted[i].bucket], request.wanted[wanted[i].bucket] = True, i
    while start < items.n:
        end = min(start + CHUNK, items.n)
        for i in range(n_requests):
            request = &requests[i]
            find_rows(block, items, start, end, request, i == 0)
            if request.n_found >= CHUNK or end == items.n:
                picked = <Picked*>reserve(out, (n_picked + request.n_found) * sizeof(Picked))
                n_picked += fetch_rows(block, items, request, picked + n_picked)
        start = end
    return n_picked


cdef void find_rows(
    Block block, RowSet items, Py_ssize_t start, Py_ssize_t end, Request* request, bint cold
) noexcept nogil:
    cdef const uint8_t* codes = block.codes + request.feature
    cdef Py_ssize_t i, n = request.n_found, stride = block.n_features
    cdef bint look_ahead = cold and end + AHEAD <= items.n
    for i in range(start, end):
        if look_ahead:
            prefetch(codes + items.rows[i + AHEAD] * stride)
        request.found[n] = i
        n += request.is_wanted[codes[items.rows[i] * stride]]
    request.n_found = n


cdef Py_ssize_t fetch_rows(
    Block block, RowSet items, Request* request, Picked* picked
) noexcept nogil:
    """Many rows at a time, so that their trips to memory overlap."""
    cdef const uint8_t* codes = block.codes + request.feature
    cdef Py_ssize_t i, n = request.n_found, stride = block.n_features
    cdef uint32_t rows[2 * CHUNK]
    cdef double values[2 * CHUNK]
    if n <= 0:
        return 0
    for i in range(n):
        rows[i] = items.rows[request.found[i]]
        picked[i].wanted = request.wanted[codes[rows[i] * stride]]
        picked[i].weight = 1 if items.weights == NULL else items.weights[request.found[i]]
        if block.targets.labels != NULL:
            picked[i].target = block.targets.labels[rows[i]]
        else:
            picked[i].target = block.targets.values[rows[i]]
    gather_cells(block, request.feature, rows, n, values)
    for i in range(n):
        picked[i].value = values[i]
    request.n_found = 0
    return n
