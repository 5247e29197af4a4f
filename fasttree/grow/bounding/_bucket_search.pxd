cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.blocks._buckets cimport Buckets
from fasttree.grow.bounding._histogram cimport Basis
from fasttree.grow.bounding._pick cimport Parcel, Wanted
from fasttree.grow.search._categories cimport Groups
from fasttree.grow.search._memory cimport Buffer
from fasttree.grow.search._screen cimport Screen
from fasttree.grow.search._search cimport Scan, Search
from fasttree.grow.search._sweep cimport Run


@cython.final
cdef class BucketSearch:
    cdef Search search
    cdef Buckets buckets
    cdef Groups groups
    cdef const double* histogram
    cdef double* bands  # sums over each run of BAND buckets
    cdef double* before  # sums of the known rows before some bucket
    cdef double* left
    cdef double* scratch
    cdef int32_t* drawn
    cdef Scan scans[2]
    cdef int n_scans
    cdef Screen screen  # for pairs; both scans share it
    cdef double n_known
    cdef Wanted* wanted
    cdef Py_ssize_t n_wanted, n_asked
    cdef Wanted* batch
    cdef Buffer wanted_memory, slice_memory, row_memory, sort_memory

    cdef int survey(
        self, const double* histogram, Basis basis, const double* summary
    ) except -1 nogil
    cdef double n_wanted_cells(self) noexcept nogil
    cdef bint lists_are_quicker(self) noexcept nogil
    cdef Py_ssize_t next_batch(self) noexcept nogil
    cdef int refine(
        self, Py_ssize_t n_batch, const Parcel* parcels, Py_ssize_t n_parcels
    ) except -1 nogil

    cdef const double* slot(self, int32_t feature, Py_ssize_t bucket) noexcept nogil
    cdef double* band(self, int32_t feature, Py_ssize_t band) noexcept nogil
    cdef int offer_categories(self, int32_t feature) except -1 nogil
    cdef void turn_to(self, int32_t feature) noexcept nogil
    cdef const double* left_of(self, int scan) noexcept nogil
    cdef void offer_boundary(self, int32_t bucket) noexcept nogil
    cdef bint passes_over(self, const double* sums) noexcept nogil
    cdef double bound(self, const double* sums) noexcept nogil
    cdef void offer_bands(self, int32_t feature) noexcept nogil
    cdef int open_bands(self, int32_t feature) except -1 nogil
    cdef int want(self, int32_t feature, int32_t bucket, double bound) except -1 nogil
    cdef int32_t next_filled(self, int32_t feature, int32_t bucket, int step) noexcept nogil
    cdef int want_neighbours(self, int32_t feature) except -1 nogil
    cdef int unpack(
        self, const Parcel* parcels, Py_ssize_t n_parcels, Py_ssize_t wanted, Run* run
    ) except -1 nogil
    cdef void stand_before(self, const Wanted* wanted) noexcept nogil
    cdef int slices_could_win(
        self, const Parcel* parcels, Py_ssize_t n_parcels, Py_ssize_t wanted
    ) except -1 nogil
    cdef void sweep_bucket(self, const Wanted* wanted, const Run* run) noexcept nogil
