"""Partitions a node's rows among the branches of its split, in place and keeping their order."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fasttree._hints cimport prefetch, rarely
from fasttree.grow.binning._bins cimport is_unbinned
from fasttree.grow.binning._data cimport gather_cells
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._splitter cimport branch_weights_of
from fasttree.model._branch cimport THRESHOLD, branch_of

cdef enum:
    CHUNK = 1024
    AHEAD = 32
    UNDECIDED = -1  # the threshold runs through the bin

ctypedef fused moved:
    uint32_t
    double


cdef Py_ssize_t* partition_rows(
    TrainingData data, const SplitInfo* info, RowSet sample, Buffer scratch
) except NULL nogil:
    """Orders the rows by branch, with the fractional ones last. Returns where each group starts,
    and then where the last ends, in an array that lies in `scratch`.
    """
    cdef Py_ssize_t i, n = sample.n, n_groups = info.split.n_children + 1
    cdef Py_ssize_t spare_size = (4 if sample.weights == NULL else 8) * (n + 1)
    cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(
        scratch, 2 * (n_groups + 1) * sizeof(Py_ssize_t) + spare_size + n * sizeof(int32_t)
    )
    cdef Py_ssize_t* cursors = starts + n_groups + 1
    cdef char* spare = <char*>(cursors + n_groups + 1)
    cdef int32_t* groups = <int32_t*>(spare + spare_size)
    if data.codes == NULL or is_unbinned(data.bins, info.split.feature):
        group_by_value(data, info, sample, groups)
    else:
        group_by_bin(data, info, sample, groups)
    if n_groups == 3 and not is_fractional(info):
        starts[0], starts[2], starts[3] = 0, n, n
        starts[1] = move_two_ways(sample.rows, groups, n, <uint32_t*>spare)
        if sample.weights != NULL:
            move_two_ways(sample.weights, groups, n, <double*>spare)
        return starts
    memset(starts, 0, (n_groups + 1) * sizeof(Py_ssize_t))
    for i in range(n):
        starts[groups[i] + 1] += 1
    for i in range(n_groups):
        starts[i + 1] += starts[i]
    memcpy(cursors, starts, n_groups * sizeof(Py_ssize_t))
    move_many_ways(sample.rows, groups, n, cursors, <uint32_t*>spare)
    if sample.weights != NULL:
        memcpy(cursors, starts, n_groups * sizeof(Py_ssize_t))
        move_many_ways(sample.weights, groups, n, cursors, <double*>spare)
    return starts


cdef void branch_shares(const SplitInfo* info, double* shares) noexcept nogil:
    """Each branch's share of the known weight, which is its share of a fractional row."""
    cdef const double* weights = branch_weights_of(info)
    cdef double total = 0
    cdef Py_ssize_t branch
    for branch in range(info.split.n_children):
        total += weights[branch]
    for branch in range(info.split.n_children):
        shares[branch] = weights[branch] / total


cdef void group_by_value(
    TrainingData data, const SplitInfo* info, RowSet sample, int32_t* groups
) noexcept nogil:
    cdef double values[CHUNK]
    cdef Py_ssize_t i, n, start = 0
    while start < sample.n:
        n = min(sample.n - start, CHUNK)
        gather_cells(data, info.split.feature, sample.rows + start, n, values)
        for i in range(n):
            groups[start + i] = group_of(info, branch_of(&info.split, values[i]))
        start += n


cdef void group_by_bin(
    TrainingData data, const SplitInfo* info, RowSet sample, int32_t* groups
) noexcept nogil:
    """Finds each row's group from its bin. Only the bin that holds the threshold needs cells."""
    cdef Py_ssize_t feature = info.split.feature, stride = data.n_features, i, n = 0
    cdef int32_t code, last, n_bins = data.bins.n_bins[feature]
    cdef const uint8_t* codes = data.codes + feature
    cdef int32_t by_code[256]
    cdef uint32_t rows[CHUNK]
    cdef uint32_t positions[CHUNK]
    if info.split.test == THRESHOLD:
        last = data.bins.bin_of(feature, info.below)
        for code in range(n_bins):
            by_code[code] = code > last
        if info.below < info.above and data.bins.bin_of(feature, info.above) == last:
            by_code[last] = UNDECIDED
    else:
        for code in range(n_bins):
            by_code[code] = group_of(info, branch_of(&info.split, code))
    by_code[n_bins] = group_of(info, branch_of(&info.split, NAN))
    for i in range(sample.n):
        if i + AHEAD < sample.n:
            prefetch(codes + sample.rows[i + AHEAD] * stride)
        groups[i] = by_code[codes[sample.rows[i] * stride]]
        if rarely(groups[i] == UNDECIDED):
            positions[n], rows[n] = i, sample.rows[i]
            n += 1
            if n == CHUNK:
                decide(data, info, rows, positions, n, groups)
                n = 0
    if n > 0:
        decide(data, info, rows, positions, n, groups)


cdef void decide(
    TrainingData data, const SplitInfo* info, const uint32_t* rows, const uint32_t* positions,
    Py_ssize_t n, int32_t* groups,
) noexcept nogil:
    """Reads the cells of rows that their bins leave undecided, many at once."""
    cdef double values[CHUNK]
    cdef Py_ssize_t i
    gather_cells(data, info.split.feature, rows, n, values)
    for i in range(n):
        groups[positions[i]] = branch_of(&info.split, values[i])


cdef inline Py_ssize_t move_two_ways(
    moved* array, const int32_t* groups, Py_ssize_t n, moved* spare
) noexcept nogil:
    """Puts group 0 before group 1, and returns its size. Each entry is written to both sides, which
    is quicker than a jump that cannot be predicted.
    """
    cdef Py_ssize_t i, n_second = 0
    cdef moved item
    for i in range(n):
        item = array[i]
        array[i - n_second] = spare[n_second] = item
        n_second += groups[i]
    memcpy(array + n - n_second, spare, n_second * sizeof(moved))
    return n - n_second


cdef inline void move_many_ways(
    moved* array, const int32_t* groups, Py_ssize_t n, Py_ssize_t* cursors, moved* spare
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        spare[cursors[groups[i]]] = array[i]
        cursors[groups[i]] += 1
    memcpy(array, spare, n * sizeof(moved))
