from libc.stdint cimport int32_t, int64_t

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer

# A bin that might hold the best cut.
cdef struct BinRequest:
    int32_t feature, bin
    double bound

# One shard's rows in the wanted bins, bin after bin. It is packed in one run of bytes.
cdef struct BinRows:
    int64_t* starts  # of each bin, and then the end of the last
    double* values
    double* weights  # NULL if all are 1
    double* targets  # for regression
    int32_t* labels  # for classification, in the same place


cdef Py_ssize_t fetch_rows(
    TrainingData data, RowSet sample, const BinRequest* wanted, Py_ssize_t n_wanted, Buffer out,
    Buffer scratch,
) except -1 nogil
cdef void unpack_rows(const void* packed, Py_ssize_t n_wanted, BinRows* part) noexcept nogil
