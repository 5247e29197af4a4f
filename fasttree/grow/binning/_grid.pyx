"""Places a column's values, in order, on a grid of a few thousand points.

A value's point comes from the leading bits of its distance from the median, which is linear
within each power of two. That takes no search, and suits bell curves, long tails and timestamps
alike. A column that this would crowd onto few points is measured from zero instead or, failing
that, searched among its quantiles.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from fasttree._hints cimport vectorised
from fasttree.grow.common._sort cimport order_by_value

cdef enum:
    FOR_MEDIAN = 127
    N_EXPONENTS = 2048


cdef void grid_points(
    const Scale* scale, const double* values, Py_ssize_t n, int32_t* points
) noexcept nogil:
    if scale.by_edges:
        points_by_edges(scale.edges, values, n, points)
    else:
        points_by_distance(scale, values, n, points)


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef vectorised points_by_distance(
    const Scale* scale, const double* values, Py_ssize_t n, int32_t* points
) noexcept nogil:
    cdef int64_t nearest = scale.nearest, farthest = scale.farthest, shift = scale.shift
    cdef int64_t steps, point
    cdef double offset, center = scale.center
    cdef Py_ssize_t i
    for i in range(n):
        offset = values[i] - center
        steps = ((min(max(bits_of(fabs(offset)), nearest), farthest) - nearest) >> shift) + 1
        point = HALF_GRID if offset == 0 else MISSING_POINT
        point = HALF_GRID + steps if offset > 0 else point
        points[i] = HALF_GRID - steps if offset < 0 else point


cdef void points_by_edges(
    const double* edges, const double* values, Py_ssize_t n, int32_t* points
) noexcept nogil:
    """A binary search. Each edge has a point, and so has each gap between edges."""
    cdef Py_ssize_t i
    cdef int32_t at, step = N_EDGES >> 1
    memset(points, 0, n * sizeof(int32_t))
    while step > 0:  # All values take each step together, so that none waits for a load.
        for i in range(n):
            points[i] += step & -<int32_t>(edges[points[i] + step - 1] < values[i])
        step >>= 1
    for i in range(n):
        at = points[i]
        points[i] = 2 * at + (edges[at] == values[i]) if values[i] == values[i] else MISSING_POINT


cdef int fit_scale(
    const double* sample, Py_ssize_t n, Scale* scale, int32_t* points, Buffer scratch
) except -1 nogil:
    """Chooses the scale for a column from a sample of it, and leaves the sample's points in
    `points`.
    """
    cdef int attempt
    for attempt in range(2):
        scale.center = 0
        if attempt == 0:
            center_on_median(sample, n, scale, scratch)
        fit_distances(sample, n, scale)
        grid_points(scale, sample, n, points)
        if not is_crowded(sample, points, n):
            return 0
    fit_edges(sample, n, scale, <uint32_t*>points, scratch)
    grid_points(scale, sample, n, points)
    return 0


cdef int center_on_median(
    const double* sample, Py_ssize_t n, Scale* scale, Buffer scratch
) except -1 nogil:
    cdef double few[FOR_MEDIAN]
    cdef uint32_t order[FOR_MEDIAN]
    cdef Py_ssize_t i, n_few = 0
    for i in range(min(n, FOR_MEDIAN)):
        few[n_few] = sample[i * n // min(n, FOR_MEDIAN)]
        n_few += fabs(few[n_few]) < INFINITY
    if n_few > 0:
        order_by_value(few, n_few, order, scratch)
        scale.center = few[order[n_few // 2]]
    return 0


cdef void fit_distances(const double* sample, Py_ssize_t n, Scale* scale) noexcept nogil:
    """Spreads the grid over the powers of two that all but the rarest distances fall in."""
    cdef uint32_t counts[N_EXPONENTS]
    cdef Py_ssize_t i, n_apart = 0, lowest = 0, highest = N_EXPONENTS - 1, passed
    cdef double distance
    memset(counts, 0, sizeof(counts))
    for i in range(n):
        distance = fabs(sample[i] - scale.center)
        if 0 < distance < INFINITY:
            counts[bits_of(distance) >> 52] += 1
            n_apart += 1
    if n_apart > 0:
        passed = counts[lowest]
        while passed <= n_apart // 512:
            lowest += 1
            passed += counts[lowest]
        passed = counts[highest]
        while passed <= n_apart // 2048:
            highest -= 1
            passed += counts[highest]
    scale.nearest, scale.shift = <int64_t>lowest << 52, 0
    scale.farthest = (<int64_t>highest << 52) + ((<int64_t>1 << 52) - 1)
    while (scale.farthest - scale.nearest) >> scale.shift >= HALF_GRID:
        scale.shift += 1


cdef bint is_crowded(const double* sample, const int32_t* points, Py_ssize_t n) noexcept nogil:
    """Whether some point holds unequal values, and far more rows than a bin should."""
    cdef uint32_t counts[GRID]
    cdef uint32_t last[GRID]
    cdef Py_ssize_t i, point
    memset(counts, 0, sizeof(counts))
    for i in range(n):
        point = points[i]
        if counts[point] > n // 64 and point != MISSING_POINT:
            if sample[i] != sample[last[point]]:
                return True
        counts[point], last[point] = counts[point] + 1, i
    return False


cdef int fit_edges(
    const double* sample, Py_ssize_t n, Scale* scale, uint32_t* order, Buffer scratch
) except -1 nogil:
    cdef Py_ssize_t i
    order_by_value(sample, n, order, scratch)
    while sample[order[n - 1]] != sample[order[n - 1]]:
        n -= 1
    for i in range(N_EDGES - 1):
        scale.edges[i] = sample[order[(i + 1) * n // N_EDGES]]
    scale.edges[N_EDGES - 1], scale.by_edges = INFINITY, True
    return 0
