cimport cython
from libc.stdint cimport int32_t, int64_t

from fasttree.grow.binning._data cimport RowSet
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._splitter cimport Splitter
from fasttree.grow.splitting._sweep cimport SortedRun


@cython.final
cdef class FeatureScreen:
    cdef Splitter splitter
    cdef bint usable  # whether the screen applies to the open node
    cdef bint is_large  # whether `steps` is too large for the cache, so that prefetching pays
    cdef double needed  # the gain for which `limits` were computed; 0 before the first feature
    cdef double unit  # the factor that turns a deviation into an integer
    cdef int32_t* steps  # by item: its target less the node's mean, as such an integer
    cdef float* widths  # by position: the square root of left rows times right rows
    cdef int64_t* limits  # by position: the sum of steps that a split there needs in order to win
    cdef Buffer memory  # holds those three arrays
    cdef Py_ssize_t n_ruled_out  # how many features it has spared a sweep

    cdef int open(self, RowSet items, Py_ssize_t n_items) except -1 nogil
    cdef void set_steps(self, const SortedRun* run) noexcept nogil
    cdef bint rules_out(self, int32_t feature, const SortedRun* run) noexcept nogil
