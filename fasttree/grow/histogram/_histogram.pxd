# A histogram holds one set of statistics for each slot. A feature has a slot for each of its bins,
# and a last one for its missing values.

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.model._criteria cimport Criterion

# What a histogram's sums are relative to. A histogram made by subtraction keeps its parent's.
cdef struct Basis:
    double center  # the number that was subtracted from each regression target
    double scale  # the size of the sums when they were counted, which sets their rounding error


cdef int count_rows(
    TrainingData data, RowSet sample, double center, double* histogram, Buffer scratch
) except -1 nogil
cdef void subtract_histogram(double* whole, const double* part, Py_ssize_t size) noexcept nogil
cdef Basis basis_for(const Criterion* criterion, const double* summary) noexcept nogil
cdef bint basis_serves(
    Basis basis, const Criterion* criterion, const double* summary
) noexcept nogil
