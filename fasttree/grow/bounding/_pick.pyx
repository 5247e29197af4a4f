"""Picks out the few rows that lie in the buckets a search wants to look into."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fasttree._hints cimport prefetch
from fasttree.grow.blocks._block cimport gather_cells
from fasttree.grow.search._memory cimport reserve

cdef enum:
    CHUNK = 512  # rows whose codes stay in cache while each column looks at them
    AHEAD = 64

cdef struct Request:
    Py_ssize_t feature, first, end  # its buckets among the wanted
    uint8_t is_wanted[256]
    int32_t wanted[256]

cdef struct Found:
    uint32_t position, wanted


cdef Py_ssize_t open_parcel(const void* packed, Py_ssize_t n_wanted, Parcel* parcel) noexcept nogil:
    """Returns its size in bytes. It starts with its count of rows and whether they have weights."""
    cdef int64_t* head = <int64_t*>packed
    cdef Py_ssize_t n = head[0]
    parcel.starts = head + 2
    parcel.values = <double*>(parcel.starts + n_wanted + 1)
    parcel.targets, parcel.labels = parcel.values + n, <int32_t*>(parcel.values + n)
    parcel.weights = parcel.targets + n if head[1] else NULL
    return parcel_size(n_wanted, n, head[1])


cdef inline Py_ssize_t parcel_size(Py_ssize_t n_wanted, Py_ssize_t n, bint weighted) noexcept nogil:
    return 8 * (3 + n_wanted + (2 + weighted) * n)


cdef Py_ssize_t pick_rows(
    Block block, RowSet items, const Wanted* wanted, Py_ssize_t n_wanted, Buffer out, Buffer scratch
) except -1 nogil:
    """Packs a parcel in `out` and returns its size. A column's wanted buckets come together."""
    cdef Py_ssize_t i, start = 0, n = 0, n_requests = make_requests(wanted, n_wanted, scratch)
    cdef Py_ssize_t head = n_requests * sizeof(Request) + n_wanted * sizeof(int64_t)
    cdef char* memory = NULL
    cdef Parcel parcel
    while start < items.n:
        for i in range(n_requests):
            memory = <char*>reserve(scratch, head + (n + CHUNK) * sizeof(Found))
            n += find_rows(
                block, items, start, <Request*>memory + i, i == 0, <Found*>(memory + head) + n
            )
        start += CHUNK
    memory = <char*>reserve(scratch, head + n * (sizeof(Found) + sizeof(uint32_t)))
    cdef const Request* requests = <Request*>memory
    cdef const Found* found = <Found*>(memory + head)
    cdef int64_t* cursors = <int64_t*>(requests + n_requests)
    cdef uint32_t* rows = <uint32_t*>(found + n)

    cdef int64_t* packed = <int64_t*>reserve(out, parcel_size(n_wanted, n, items.weights != NULL))
    packed[0], packed[1] = n, items.weights != NULL
    cdef Py_ssize_t at, size = open_parcel(packed, n_wanted, &parcel)
    memset(parcel.starts, 0, (n_wanted + 1) * sizeof(int64_t))
    for i in range(n):
        parcel.starts[found[i].wanted + 1] += 1
    for i in range(n_wanted):
        parcel.starts[i + 1] += parcel.starts[i]
    memcpy(cursors, parcel.starts, n_wanted * sizeof(int64_t))
    for i in range(n):
        at = cursors[found[i].wanted]
        cursors[found[i].wanted], rows[at] = at + 1, items.rows[found[i].position]
        if items.weights != NULL:
            parcel.weights[at] = items.weights[found[i].position]

    for i in range(n_requests):
        start, at = parcel.starts[requests[i].first], parcel.starts[requests[i].end]
        gather_cells(block, requests[i].feature, rows + start, at - start, parcel.values + start)
    if block.targets.labels != NULL:
        for i in range(n):
            parcel.labels[i] = block.targets.labels[rows[i]]
    else:
        for i in range(n):
            parcel.targets[i] = block.targets.values[rows[i]]
    return size


cdef Py_ssize_t make_requests(
    const Wanted* wanted, Py_ssize_t n_wanted, Buffer out
) except -1 nogil:
    """One for each column. Says how many."""
    cdef Request* request = NULL
    cdef Py_ssize_t i, n = 0
    for i in range(n_wanted):
        if i == 0 or wanted[i].feature != wanted[i - 1].feature:
            n += 1
            request = <Request*>reserve(out, n * sizeof(Request)) + n - 1
            request.feature, request.first = wanted[i].feature, i
            memset(request.is_wanted, 0, 256)
        request.is_wanted[wanted[i].bucket], request.wanted[wanted[i].bucket] = True, i
        request.end = i + 1
    return n


cdef Py_ssize_t find_rows(
    Block block, RowSet items, Py_ssize_t start, const Request* request, bint cold, Found* found
) noexcept nogil:
    cdef const uint8_t* codes = block.codes + request.feature
    cdef Py_ssize_t i, n = 0, stride = block.n_features, end = min(start + CHUNK, items.n)
    cdef bint look_ahead = cold and end + AHEAD <= items.n
    for i in range(start, end):
        if look_ahead:
            prefetch(codes + items.rows[i + AHEAD] * stride)
        found[n].position = i
        n += request.is_wanted[codes[items.rows[i] * stride]]
    for i in range(n):
        found[i].wanted = request.wanted[codes[items.rows[found[i].position] * stride]]
    return n
