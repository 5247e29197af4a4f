"""Counts one bucket's rows into a finer histogram: slices of equal width between its ends."""

from libc.math cimport INFINITY
from libc.string cimport memset

from fasttree.grow.search._sort cimport Ends, ends_of
from fasttree.grow.search._sums cimport AMOUNT, CLASSES, PAIR_WIDTH, SQUARES, WEIGHT, classifies

cdef struct Ruler:
    double low, scale, last


cdef bint count_slices(
    Search search,
    const Parcel* parcels,
    Py_ssize_t n_parcels,
    Py_ssize_t wanted,
    Py_ssize_t n_slices,
    double* slices,
) noexcept nogil:
    """Fills in all of their sums but ROWS. False if the values' span cannot be divided."""
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t part, start, end, i, k, width = search.width
    cdef Ends ends
    for part in range(n_parcels):
        start, end = parcels[part].starts[wanted], parcels[part].starts[wanted + 1]
        if start < end:
            ends = ends_of(parcels[part].values + start, end - start)
            low, high = min(low, ends.low), max(high, ends.high)
    if not 1e-290 < high - low < INFINITY:
        return False
    memset(slices, 0, n_slices * width * sizeof(double))
    cdef Ruler ruler = Ruler(low, n_slices / (high - low), n_slices - 1)
    for part in range(n_parcels):
        add_to_slices(search, parcels[part], wanted, ruler, slices)
    for i in range(n_slices if classifies(search.criterion) else 0):
        for k in range(CLASSES, width):
            slices[i * width + WEIGHT] += slices[i * width + k]
    return True


cdef void add_to_slices(
    Search search, Parcel parcel, Py_ssize_t wanted, Ruler ruler, double* slices
) noexcept nogil:
    cdef Py_ssize_t i, start = parcel.starts[wanted], end = parcel.starts[wanted + 1]
    cdef Py_ssize_t width = search.width
    cdef double weight, offset, center = search.center
    cdef double* sums
    if classifies(search.criterion):
        for i in range(start, end):
            sums = slices + slice_of(ruler, parcel.values[i]) * width
            sums[CLASSES + parcel.labels[i]] += 1 if parcel.weights == NULL else parcel.weights[i]
        return
    for i in range(start, end):
        sums = slices + slice_of(ruler, parcel.values[i]) * PAIR_WIDTH
        weight = 1 if parcel.weights == NULL else parcel.weights[i]
        offset = parcel.targets[i] - center
        sums[WEIGHT] += weight
        sums[SQUARES] += weight * offset * offset
        sums[AMOUNT] += weight * offset


cdef inline Py_ssize_t slice_of(Ruler ruler, double value) noexcept nogil:
    cdef double place = (value - ruler.low) * ruler.scale
    return <Py_ssize_t>(place if place < ruler.last else ruler.last)
