from libc.stdint cimport int32_t, int64_t

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer

# A bin that might hold the best split.
cdef struct BinRequest:
    int32_t feature, bin
    double bound  # the most that a split inside it can gain; infinity if its values are needed

# One shard's rows in the requested bins, bin after bin. The arrays lie in one block of bytes.
cdef struct BinRows:
    int64_t* starts  # where each bin's rows start, and then where the last bin's end
    double* values  # each row's value of its bin's feature
    double* weights  # NULL if all are 1
    double* targets  # for regression
    int32_t* labels  # for classification, in the same memory as `targets`


cdef Py_ssize_t fetch_rows(
    TrainingData data, RowSet sample, const BinRequest* wanted, Py_ssize_t n_wanted, Buffer out,
    Buffer scratch,
) except -1 nogil
cdef void unpack_rows(const void* packed, Py_ssize_t n_wanted, BinRows* part) noexcept nogil
