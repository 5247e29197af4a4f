cimport cython

from fasttree.grow.binning._data cimport RowSet, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.common._signals cimport Signals
from fasttree.grow.histogram._histogram cimport Basis
from fasttree.grow.histogram._search cimport HistogramSearch


@cython.final
cdef class Refiner:
    cdef HistogramSearch search
    cdef TrainingData data
    cdef Signals signals
    cdef Buffer fetched, scratch
    cdef list helpers  # a refiner for each idle thread that has helped so far
    # The node whose bins are being shared.
    cdef RowSet sample
    cdef Basis basis
    cdef const double* summary

    cdef int finish(self, RowSet sample, Basis basis, const double* summary) except -1 nogil
    cdef int finish_together(self, Py_ssize_t n_threads) except -1
    cdef int refine_requested(self, RowSet sample) except -1 nogil
