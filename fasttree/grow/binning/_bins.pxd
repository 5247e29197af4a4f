cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fasttree.grow.binning._grid cimport Scale

cdef enum:
    MAX_BINS = 255  # and one more code, for missing


@cython.final
cdef class BinMapper:
    cdef readonly Py_ssize_t n_features, n_slots
    cdef const Scale* scales
    cdef const uint8_t* grids  # each column's bin for each point of its grid
    cdef const int32_t* n_bins  # also the code of a missing value
    cdef const int64_t* first_slot  # in a histogram; a column has a slot for each code
    cdef const double* only_value  # by slot; NaN if the bin may hold several
    cdef const uint8_t* is_exact  # by column: its bins tell all its values
    cdef tuple arrays

    cdef int32_t bin_of(self, Py_ssize_t feature, double value) noexcept nogil


cdef inline bint is_unbinned(BinMapper bins, Py_ssize_t feature) noexcept nogil:
    """Too many categories for a byte: kernels read the column itself."""
    return bins.n_bins[feature] > MAX_BINS
