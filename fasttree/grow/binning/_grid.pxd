from libc.stdint cimport int32_t, int64_t

from fasttree.grow.common._memory cimport Buffer

cdef enum:
    HALF_GRID = 4096  # the point of the centre, and the number of points on each side of it
    GRID = 2 * HALF_GRID + 4  # all points
    MISSING_POINT = GRID - 1  # the point of NaN
    N_EDGES = 256  # the quantiles of a column that is searched instead

# How one column's values map to points of the grid.
cdef struct Scale:
    double center  # the value from which distances are measured
    int64_t nearest, farthest  # the bits of the two distances that the grid spans
    int64_t shift  # how many low bits of a distance are dropped to give its point
    bint by_edges  # whether values are looked up in `edges` instead
    bint repeats  # whether values recur, so that some bins may hold one value only
    double edges[N_EDGES]  # ascending quantiles


cdef int fit_scale(
    const double* sample, Py_ssize_t n, Scale* scale, int32_t* points, Buffer scratch
) except -1 nogil
cdef void grid_points(
    const Scale* scale, const double* values, Py_ssize_t n, int32_t* points
) noexcept nogil
