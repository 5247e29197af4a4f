cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.search._categories cimport Groups
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._search cimport Cut, Scan, Search
from fasttree.grow.search._sweep cimport Run

cdef struct Link:
    double target, weight
    int32_t previous, next

# What the first so many rows of a sequence amount to.
cdef struct Prefix:
    double loss, weight
    double median  # only for monotonic constraints


@cython.final
cdef class Medians:
    cdef Search search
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
    cdef Cut* offer_first(
        self, const Scan* scan, Py_ssize_t n_left, Py_ssize_t position
    ) noexcept nogil
    cdef void sweep(self, const Scan* scan, const Run* run) noexcept nogil
    cdef int offer_subsets(self, Groups groups, const Run* run) except -1 nogil
