"""Counts one bin's rows into a finer histogram, whose slices have equal widths."""

from libc.math cimport INFINITY
from libc.string cimport memset

from fasttree.grow.common._sort cimport Ends, ends_of
from fasttree.grow.splitting._statistics cimport CLASSES, MIN_WIDTH, SQUARE_SUM, TARGET_SUM, WEIGHT
from fasttree.model._criteria cimport classifies

cdef struct Ruler:
    double low, scale, last


cdef bint count_slices(
    Splitter splitter, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted,
    Py_ssize_t n_slices, double* slices,
) noexcept nogil:
    """Fills in the slices' statistics, except for ROWS. Returns False if the range of the values is
    too small or too large to divide.
    """
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t shard, start, end, i, k, width = splitter.node.width
    cdef Ends ends
    for shard in range(n_shards):
        start, end = fetched[shard].starts[wanted], fetched[shard].starts[wanted + 1]
        if start < end:
            ends = ends_of(fetched[shard].values + start, end - start)
            low, high = min(low, ends.low), max(high, ends.high)
    if not 1e-290 < high - low < INFINITY:
        return False
    memset(slices, 0, n_slices * width * sizeof(double))
    cdef Ruler ruler = Ruler(low, n_slices / (high - low), n_slices - 1)
    for shard in range(n_shards):
        add_to_slices(splitter, fetched[shard], wanted, ruler, slices)
    for i in range(n_slices if classifies(splitter.rules.criterion) else 0):
        for k in range(CLASSES, width):
            slices[i * width + WEIGHT] += slices[i * width + k]
    return True


cdef void add_to_slices(
    Splitter splitter, BinRows part, Py_ssize_t wanted, Ruler ruler, double* slices
) noexcept nogil:
    cdef Py_ssize_t i, start = part.starts[wanted], end = part.starts[wanted + 1]
    cdef Py_ssize_t width = splitter.node.width
    cdef double weight, offset, center = splitter.node.center
    cdef double* stats
    if classifies(splitter.rules.criterion):
        for i in range(start, end):
            stats = slices + slice_of(ruler, part.values[i]) * width
            stats[CLASSES + part.labels[i]] += 1 if part.weights == NULL else part.weights[i]
        return
    for i in range(start, end):
        stats = slices + slice_of(ruler, part.values[i]) * MIN_WIDTH
        weight = 1 if part.weights == NULL else part.weights[i]
        offset = part.targets[i] - center
        stats[WEIGHT] += weight
        stats[SQUARE_SUM] += weight * offset * offset
        stats[TARGET_SUM] += weight * offset


cdef inline Py_ssize_t slice_of(Ruler ruler, double value) noexcept nogil:
    cdef double position = (value - ruler.low) * ruler.scale
    return <Py_ssize_t>(position if position < ruler.last else ruler.last)
