cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fasttree.grow.binning._grid cimport Scale

cdef enum:
    MAX_BINS = 255  # and one more code, for missing


@cython.final
cdef class BinMapper:
    cdef readonly Py_ssize_t n_features
    cdef readonly Py_ssize_t n_slots  # in a histogram: all bins, and one for each feature's gaps
    cdef const Scale* scales  # by feature: how its values map to grid points
    cdef const uint8_t* grids  # by feature and grid point: the bin
    cdef const int32_t* n_bins  # by feature; this is also the code of a missing value
    cdef const int64_t* first_slot  # by feature: where its slots start in a histogram
    cdef const double* only_value  # by slot: the bin's one value, or NaN if it may hold several
    cdef const uint8_t* is_exact  # by feature: whether each of its bins holds one value at most
    cdef tuple arrays  # the NumPy arrays that own the memory above

    cdef int32_t bin_of(self, Py_ssize_t feature, double value) noexcept nogil


cdef inline bint is_unbinned(BinMapper bins, Py_ssize_t feature) noexcept nogil:
    """Whether it has too many categories for a byte, so that kernels read the column itself."""
    return bins.n_bins[feature] > MAX_BINS
