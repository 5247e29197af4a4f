from libc.stdint cimport int32_t

from fasttree.grow._block cimport Block, RowSet
from fasttree.grow._memory cimport Buffer

# A bucket that might hold the best cut.
cdef struct Wanted:
    int32_t feature, bucket
    double bound

# One of its rows.
cdef struct Picked:
    double value, weight, target
    Py_ssize_t wanted  # the bucket's place in the request


cdef Py_ssize_t pick_rows(
    Block block, RowSet items, const Wanted* wanted, Py_ssize_t n_wanted, Buffer out, Buffer scratch
) except -1 nogil
