"""Divides a node's rows among the branches of its split, in place and keeping their order."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fasttree._hints cimport prefetch, rarely
from fasttree.grow.blocks._block cimport gather_cells
from fasttree.grow.blocks._buckets cimport is_wide
from fasttree.grow.search._memory cimport reserve
from fasttree.grow.search._search cimport branch_weights_of
from fasttree.model._branch cimport THRESHOLD, branch_of

cdef enum:
    CHUNK = 1024
    AHEAD = 32
    UNDECIDED = -1  # the threshold runs through the bucket

ctypedef fused moved:
    uint32_t
    double


cdef Py_ssize_t* divide_rows(
    Block block, const Cut* cut, RowSet items, Buffer scratch
) except NULL nogil:
    """Returns where each group starts, and then where the last ends, in `scratch`."""
    cdef Py_ssize_t i, n = items.n, n_groups = cut.split.n_children + 1
    cdef Py_ssize_t spare_size = (4 if items.weights == NULL else 8) * (n + 1)
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(
        scratch, 2 * (n_groups + 1) * sizeof(Py_ssize_t) + spare_size + n * sizeof(int32_t)
    )
    cdef Py_ssize_t* cursors = starts + n_groups + 1
    cdef char* spare = <char*>(cursors + n_groups + 1)
    cdef int32_t* groups = <int32_t*>(spare + spare_size)
    if block.codes == NULL or is_wide(block.buckets, cut.split.feature):
        group_by_value(block, cut, items, groups)
    else:
        group_by_bucket(block, cut, items, groups)
    if n_groups == 3 and not spreads(cut):
        starts[0], starts[2], starts[3] = 0, n, n
        starts[1] = move_two_ways(items.rows, groups, n, <uint32_t*>spare)
        if items.weights != NULL:
            move_two_ways(items.weights, groups, n, <double*>spare)
        return starts
    memset(starts, 0, (n_groups + 1) * sizeof(Py_ssize_t))
    for i in range(n):
        starts[groups[i] + 1] += 1
    for i in range(n_groups):
        starts[i + 1] += starts[i]
    memcpy(cursors, starts, n_groups * sizeof(Py_ssize_t))
    move_many_ways(items.rows, groups, n, cursors, <uint32_t*>spare)
    if items.weights != NULL:
        memcpy(cursors, starts, n_groups * sizeof(Py_ssize_t))
        move_many_ways(items.weights, groups, n, cursors, <double*>spare)
    return starts


cdef void branch_shares(const Cut* cut, double* shares) noexcept nogil:
    """Each branch's share of the known weight, which is its share of a spread row."""
    cdef const double* weights = branch_weights_of(cut)
    cdef double total = 0
    cdef Py_ssize_t branch
    for branch in range(cut.split.n_children):
        total += weights[branch]
    for branch in range(cut.split.n_children):
        shares[branch] = weights[branch] / total


cdef void group_by_value(Block block, const Cut* cut, RowSet items, int32_t* groups) noexcept nogil:
    cdef double values[CHUNK]
    cdef Py_ssize_t i, n, start = 0
    while start < items.n:
        n = min(items.n - start, CHUNK)
        gather_cells(block, cut.split.feature, items.rows + start, n, values)
        for i in range(n):
            groups[start + i] = group_of(cut, branch_of(&cut.split, values[i]))
        start += n


cdef void group_by_bucket(
    Block block, const Cut* cut, RowSet items, int32_t* groups
) noexcept nogil:
    cdef Py_ssize_t feature = cut.split.feature, stride = block.n_features, i, n = 0
    cdef int32_t code, last, n_buckets = block.buckets.n_buckets[feature]
    cdef const uint8_t* codes = block.codes + feature
    cdef int32_t by_code[256]
    cdef uint32_t rows[CHUNK]
    cdef uint32_t positions[CHUNK]
    if cut.split.test == THRESHOLD:
        last = block.buckets.bucket_of(feature, cut.below)
        for code in range(n_buckets):
            by_code[code] = code > last
        if cut.below < cut.above and block.buckets.bucket_of(feature, cut.above) == last:
            by_code[last] = UNDECIDED
    else:
        for code in range(n_buckets):
            by_code[code] = group_of(cut, branch_of(&cut.split, code))
    by_code[n_buckets] = group_of(cut, branch_of(&cut.split, NAN))
    for i in range(items.n):
        if i + AHEAD < items.n:
            prefetch(codes + items.rows[i + AHEAD] * stride)
        groups[i] = by_code[codes[items.rows[i] * stride]]
        if rarely(groups[i] == UNDECIDED):
            positions[n], rows[n] = i, items.rows[i]
            n += 1
            if n == CHUNK:
                decide(block, cut, rows, positions, n, groups)
                n = 0
    if n > 0:
        decide(block, cut, rows, positions, n, groups)


cdef void decide(
    Block block,
    const Cut* cut,
    const uint32_t* rows,
    const uint32_t* positions,
    Py_ssize_t n,
    int32_t* groups,
) noexcept nogil:
    """Reads the cells of rows that their buckets leave undecided, many at once."""
    cdef double values[CHUNK]
    cdef Py_ssize_t i
    gather_cells(block, cut.split.feature, rows, n, values)
    for i in range(n):
        groups[positions[i]] = branch_of(&cut.split, values[i])


cdef inline Py_ssize_t move_two_ways(
    moved* items, const int32_t* groups, Py_ssize_t n, moved* spare
) noexcept nogil:
    cdef Py_ssize_t i, n_second = 0
    cdef moved item
    for i in range(n):
        item = items[i]
        items[i - n_second] = spare[n_second] = item
        n_second += groups[i]
    memcpy(items + n - n_second, spare, n_second * sizeof(moved))
    return n - n_second


cdef inline void move_many_ways(
    moved* items, const int32_t* groups, Py_ssize_t n, Py_ssize_t* cursors, moved* spare
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        spare[cursors[groups[i]]] = items[i]
        cursors[groups[i]] += 1
    memcpy(items, spare, n * sizeof(moved))
