from libc.stdint cimport int32_t, int64_t

from fasttree.grow.blocks._block cimport Block, RowSet
from fasttree.grow.search._memory cimport Buffer

# A bucket that might hold the best cut.
cdef struct Wanted:
    int32_t feature, bucket
    double bound

# One shard's rows in the wanted buckets, bucket after bucket. It is packed in one run of bytes.
cdef struct Parcel:
    int64_t* starts  # of each bucket, and then the end of the last
    double* values
    double* weights  # NULL if all are 1
    double* targets  # for regression
    int32_t* labels  # for classification, in the same place


cdef Py_ssize_t pick_rows(
    Block block, RowSet items, const Wanted* wanted, Py_ssize_t n_wanted, Buffer out, Buffer scratch
) except -1 nogil
cdef void open_parcel(const void* packed, Py_ssize_t n_wanted, Parcel* parcel) noexcept nogil
