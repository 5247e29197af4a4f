# A histogram holds statistics for each slot: each bin of each column, and its missing values.

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.model._criteria cimport Criterion

# What a histogram's numbers are relative to. One got by subtraction keeps its ancestor's.
cdef struct Basis:
    double center  # of the targets
    double scale  # the size of the statistics that were counted, which rounding is a share of


cdef int count_rows(
    TrainingData data, RowSet sample, double center, double* histogram, Buffer scratch
) except -1 nogil
cdef void subtract_histogram(double* whole, const double* part, Py_ssize_t size) noexcept nogil
cdef Basis basis_for(const Criterion* criterion, const double* summary) noexcept nogil
cdef bint basis_serves(
    Basis basis, const Criterion* criterion, const double* summary
) noexcept nogil
