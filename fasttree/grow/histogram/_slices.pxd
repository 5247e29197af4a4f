from fasttree.grow.histogram._fetch cimport BinRows
from fasttree.grow.splitting._splitter cimport Splitter


cdef bint count_slices(
    Splitter splitter, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted,
    Py_ssize_t n_slices, double* slices,
) noexcept nogil
