cimport cython
from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._categories cimport CategorySplitter
from fasttree.grow.splitting._splitter cimport Scan, SplitInfo, Splitter
from fasttree.grow.splitting._sweep cimport SortedRun

# One row in a doubly linked list that is ordered by target.
cdef struct Link:
    double target, weight  # the target is measured from the node's median
    int32_t previous, next  # the ranks of its neighbours

# The first so many rows of a sequence.
cdef struct Prefix:
    double loss, weight  # their absolute error around their own median, and their weight
    double median  # filled in only for monotonic constraints


@cython.final
cdef class Medians:
    cdef Splitter splitter
    cdef Py_ssize_t n  # the rows of the open node
    cdef int32_t* ranks  # by item: its rank by target, from 1
    cdef Link* chain  # by rank: all the node's rows, with a sentinel at each end
    cdef Link* links  # a copy of `chain`, from which rows are removed
    cdef int32_t* sequence  # the ranks in the order in which the rows join the left side
    cdef Prefix* lefts  # by number of rows: the left side
    cdef Prefix* rights  # by number of rows: the right side
    cdef Buffer memory, rank_memory, group_memory  # of those arrays, and of categories' starts

    cdef int open(
        self, const uint32_t* by_target, Py_ssize_t n, Py_ssize_t n_items, const double* targets,
        const double* weights, double* summary,
    ) except -1 nogil
    cdef void measure(self, Py_ssize_t n_taking_part) noexcept nogil
    cdef double gain_of(self, const Scan* scan, Py_ssize_t n_left) noexcept nogil
    cdef SplitInfo* offer_first(
        self, const Scan* scan, Py_ssize_t n_left, Py_ssize_t position
    ) noexcept nogil
    cdef void sweep(self, const Scan* scan, const SortedRun* run) noexcept nogil
    cdef int offer_subsets(self, CategorySplitter groups, const SortedRun* run) except -1 nogil
