"""A stable sort for the many short columns of small nodes.

Values are scaled to short integer keys, and a radix sort of two passes orders the keys. The few
values that share a key and are still out of order are then sorted among themselves.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from fasttree._hints cimport prefetch, rarely, vectorised
from fasttree.grow.common._memory cimport reserve

cdef enum:
    FEW = 16  # Up to this many values, insertion sort is quicker.
    MAX_DIGIT_BITS = 11
    AHEAD = 32
    FAR = 4096  # fewer values than this are in cache already


cdef struct Work:
    const double* values
    uint32_t* order
    uint32_t* keys  # by position in `values`
    uint32_t* spare


cdef int order_by_value(
    const double* values, Py_ssize_t n, uint32_t* order, Buffer scratch
) except -1 nogil:
    """Fills `order` with 0..n-1, by ascending value with NaN last."""
    cdef Work work
    cdef Py_ssize_t i
    if n <= FEW:
        for i in range(n):
            order[i] = i
        insertion_sort(values, order, n)
        return 0
    work.values, work.order = values, order
    work.keys = <uint32_t*>reserve(scratch, 2 * n * sizeof(uint32_t))
    work.spare = work.keys + n
    cdef Ends ends = ends_of(values, n)
    cdef int bits = digit_bits(n)
    cdef double span = ends.high - ends.low
    cdef int32_t n_keys = 1 << 2 * bits
    # A few whole numbers, or one value alone, can serve as their own keys.
    if (ends.whole or span == 0) and span < min(max(2 * n, 256), (1 << MAX_DIGIT_BITS) - 1):
        scale_keys(values, n, ends.low, 1, <int32_t>span + 1, work.keys)
        one_pass(work.keys, n, <int32_t>span + 2, order)
        return 0
    if 1e-290 < span < INFINITY:
        scale_keys(values, n, ends.low, (n_keys - 2) / span, n_keys - 1, work.keys)
    else:
        for i in range(n):
            work.keys[i] = values[i] != values[i]
    two_passes(work.keys, NULL, n, bits, work.spare, order)
    sort_equal_keys(&work, order, n)
    return 0


cdef inline int digit_bits(Py_ssize_t n) noexcept nogil:
    """The bits of one radix digit, such that two digits give at least 32 keys for each value."""
    cdef int bits = 5
    while bits < MAX_DIGIT_BITS and (<Py_ssize_t>1 << 2 * bits) < 32 * n:
        bits += 1
    return bits


cdef Ends ends_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Ends ends
    find_ends(values, n, &ends)
    return ends


cdef vectorised find_ends(const double* values, Py_ssize_t n, Ends* ends) noexcept nogil:
    """Compares the values' bits, because compilers vectorise the minimum of integers but not that
    of floats.
    """
    cdef int64_t low = INT64_MAX, high = -INT64_MAX, ordered, fractional = 0
    cdef double value, rounder = 6755399441055744.0  # Adding 1.5 * 2^52 drops any fraction.
    cdef Py_ssize_t i = 0
    while i < n - 1 and values[i] != values[i]:
        i += 1
    cdef double known = values[i]  # stands in for the NaNs
    for i in range(n):
        value = values[i]
        value = value if value == value else known
        ordered = ordered_bits(value)
        low, high = min(low, ordered), max(high, ordered)
        fractional |= ordered_bits(value + rounder - rounder) ^ ordered
    ends.low, ends.high, ends.whole = value_of(low), value_of(high), not fractional


cdef vectorised scale_keys(
    const double* values, Py_ssize_t n, double low, double scale, double for_nan, uint32_t* keys
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double key
    for i in range(n):
        key = (values[i] - low) * scale
        keys[i] = <int32_t>(key if key < for_nan else for_nan)


cdef inline void to_starts(uint32_t* counts, Py_ssize_t n) noexcept nogil:
    cdef uint32_t start = 0
    cdef Py_ssize_t i
    for i in range(n):
        start, counts[i] = start + counts[i], start


cdef void one_pass(
    const uint32_t* keys, Py_ssize_t n, Py_ssize_t n_keys, uint32_t* order
) noexcept nogil:
    cdef uint32_t starts[1 << MAX_DIGIT_BITS]
    cdef uint32_t key, at
    cdef Py_ssize_t i
    memset(starts, 0, n_keys * sizeof(uint32_t))
    for i in range(n):
        starts[keys[i]] += 1
    to_starts(starts, n_keys)
    for i in range(n):
        key = keys[i]
        at = starts[key]
        starts[key], order[at] = at + 1, i


cdef inline void two_passes(
    const uint32_t* keys, const uint32_t* items, Py_ssize_t n, int bits, uint32_t* spare,
    uint32_t* order,
) noexcept nogil:
    """A radix sort of `items`, or of 0..n-1 if that is NULL, by their two-digit keys."""
    cdef uint32_t low[1 << MAX_DIGIT_BITS]
    cdef uint32_t high[1 << MAX_DIGIT_BITS]
    cdef uint32_t item, key, at, mask = (1 << bits) - 1
    cdef Py_ssize_t i
    memset(low, 0, sizeof(uint32_t) << bits)
    memset(high, 0, sizeof(uint32_t) << bits)
    for i in range(n):
        key = keys[i if items == NULL else items[i]]
        low[key & mask] += 1
        high[key >> bits] += 1
    to_starts(low, 1 << bits)
    to_starts(high, 1 << bits)
    for i in range(n):
        item = i if items == NULL else items[i]
        key = keys[item] & mask
        at = low[key]
        low[key], spare[at] = at + 1, item
    for i in range(n):
        if i + FAR < n:
            prefetch(keys + spare[i + AHEAD])
        item = spare[i]
        key = keys[item] >> bits
        at = high[key]
        high[key], order[at] = at + 1, item


cdef void sort_equal_keys(Work* work, uint32_t* order, Py_ssize_t n) noexcept nogil:
    """Sorts by value each run of equal keys that is not in order yet."""
    cdef const double* values = work.values
    cdef const uint32_t* keys = work.keys
    cdef Py_ssize_t i = 1, start, done = 0
    cdef double value, previous = values[order[0]]
    cdef uint32_t key
    while i < n:
        if i + FAR < n:
            prefetch(values + order[i + AHEAD])
        value = values[order[i]]
        if rarely(value < previous):
            key, start = keys[order[i]], i - 1
            while start > done and keys[order[start - 1]] == key:
                start -= 1
            while i + 1 < n and keys[order[i + 1]] == key:
                i += 1
            done = i + 1
            if done - start <= FEW:
                insertion_sort(values, order + start, done - start)
            else:
                sort_by_bits(work, order + start, done - start)
            value = values[order[i]]
        previous = value
        i += 1


cdef inline int64_t ordered_bits(double value) noexcept nogil:
    """An integer that sorts as the value does."""
    cdef int64_t bits
    value += 0.0  # -0.0 becomes 0.0
    memcpy(&bits, &value, 8)
    return bits ^ ((bits >> 63) & INT64_MAX)


cdef inline double value_of(int64_t ordered) noexcept nogil:
    cdef double value
    ordered ^= (ordered >> 63) & INT64_MAX
    memcpy(&value, &ordered, 8)
    return value


cdef void sort_by_bits(Work* work, uint32_t* order, Py_ssize_t n) noexcept nogil:
    """For values that scaling crowds together. Each round settles at least ten of 64 bits."""
    cdef int64_t ordered, lowest = INT64_MAX, highest = -INT64_MAX
    cdef int bits = digit_bits(n), shift = 0
    cdef Py_ssize_t i
    for i in range(n):
        ordered = ordered_bits(work.values[order[i]])
        lowest, highest = min(lowest, ordered), max(highest, ordered)
    cdef uint64_t low = lowest
    while (<uint64_t>highest - low) >> shift >> 2 * bits:
        shift += 1
    for i in range(n):
        work.keys[order[i]] = (<uint64_t>ordered_bits(work.values[order[i]]) - low) >> shift
    two_passes(work.keys, order, n, bits, work.spare, order)
    sort_equal_keys(work, order, n)


cdef inline void insertion_sort(
    const double* values, uint32_t* order, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef uint32_t item
    cdef double value
    for i in range(1, n):
        item, at = order[i], i
        value = values[item]
        if value == value:
            while at > 0 and not values[order[at - 1]] <= value:
                order[at] = order[at - 1]
                at -= 1
            order[at] = item
