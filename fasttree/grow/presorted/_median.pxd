cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._categories cimport CategorySplitter
from fasttree.grow.splitting._splitter cimport Scan, SplitInfo, Splitter
from fasttree.grow.splitting._sweep cimport SortedRun

cdef struct Link:
    double target, weight
    int32_t previous, next

# What the first so many rows of a sequence amount to.
cdef struct Prefix:
    double loss, weight
    double median  # only for monotonic constraints


@cython.final
cdef class Medians:
    cdef Splitter splitter
    cdef Py_ssize_t n
    cdef int32_t* ranks
    cdef Link* chain
    cdef Link* links
    cdef int32_t* sequence
    cdef Prefix* lefts
    cdef Prefix* rights
    cdef Buffer memory, rank_memory, group_memory

    cdef int open(
        self,
        const uint32_t* by_target,
        Py_ssize_t n,
        Py_ssize_t n_items,
        const double* targets,
        const double* weights,
        double* summary,
    ) except -1 nogil
    cdef void measure(self, Py_ssize_t n_taking_part) noexcept nogil
    cdef double gain_of(self, const Scan* scan, Py_ssize_t n_left) noexcept nogil
    cdef SplitInfo* offer_first(
        self, const Scan* scan, Py_ssize_t n_left, Py_ssize_t position
    ) noexcept nogil
    cdef void sweep(self, const Scan* scan, const SortedRun* run) noexcept nogil
    cdef int offer_subsets(self, CategorySplitter groups, const SortedRun* run) except -1 nogil
