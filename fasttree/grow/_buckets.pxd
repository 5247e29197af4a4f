cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    MAX_BUCKETS = 255  # and one more code, for missing
    HALF_GRID = 4096
    GRID = 2 * HALF_GRID + 4

# How a value finds its point of the grid: by the leading bits of its distance from the centre.
cdef struct Scale:
    double center
    int64_t nearest, farthest  # distances, as bits
    int64_t shift
    bint repeats  # values recur, so some buckets may hold one value only


@cython.final
cdef class Buckets:
    cdef readonly Py_ssize_t n_features, n_slots
    cdef const Scale* scales
    cdef const uint8_t* grids  # each column's bucket for each point of its grid
    cdef const int32_t* n_buckets  # also the code of a missing value
    cdef const int64_t* first_slot  # in a histogram; a column has a slot for each code
    cdef const double* only_value  # by slot; NaN if the bucket may hold several
    cdef tuple arrays

    cdef int32_t bucket_of(self, Py_ssize_t feature, double value) noexcept nogil


cdef inline bint is_wide(Buckets buckets, Py_ssize_t feature) noexcept nogil:
    """Too many categories for a byte: kernels read the column itself."""
    return buckets.n_buckets[feature] > MAX_BUCKETS
