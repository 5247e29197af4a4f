from libc.stdint cimport int32_t, int64_t

from fasttree.grow.common._memory cimport Buffer

cdef enum:
    HALF_GRID = 4096
    GRID = 2 * HALF_GRID + 4
    MISSING_POINT = GRID - 1
    N_EDGES = 256

# How a column's values find their points of the grid.
cdef struct Scale:
    double center
    int64_t nearest, farthest  # distances, as bits
    int64_t shift
    bint by_edges
    bint repeats  # values recur, so some bins may hold one value only
    double edges[N_EDGES]


cdef int fit_scale(
    const double* sample, Py_ssize_t n, Scale* scale, int32_t* points, Buffer scratch
) except -1 nogil
cdef void grid_points(
    const Scale* scale, const double* values, Py_ssize_t n, int32_t* points
) noexcept nogil
