cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.binning._bins cimport BinMapper
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.histogram._fetch cimport BinRequest, BinRows
from fasttree.grow.histogram._histogram cimport Basis
from fasttree.grow.splitting._categories cimport CategorySplitter
from fasttree.grow.splitting._screen cimport Screen
from fasttree.grow.splitting._splitter cimport Scan, SplitInfo, Splitter
from fasttree.grow.splitting._sweep cimport SortedRun


@cython.final
cdef class HistogramSearch:
    cdef Splitter splitter
    cdef BinMapper bins
    cdef CategorySplitter groups
    cdef const double* histogram  # of the open node
    cdef double* bands  # by feature and band: the statistics of its 16 bins together
    cdef int32_t* drawn  # the numeric features that this node searches
    # The current feature.
    cdef Scan scans[2]  # with its missing values on the right, and perhaps on the left
    cdef int n_scans
    cdef Screen screen  # for two classes or regression; both scans share it
    cdef double n_known  # how many rows have a value
    cdef double* before  # the statistics of the known rows before the current bin
    cdef double* left  # those plus the missing rows, if the scan puts them on the left
    cdef double* scratch  # room for one more set of statistics
    # The bins that could hold a better split.
    cdef BinRequest* wanted
    cdef Py_ssize_t n_wanted, n_asked  # how many there are, and how many `next_batch` has passed
    cdef BinRequest* batch  # those whose rows are being fetched
    cdef Buffer wanted_memory, slice_memory, row_memory, sort_memory  # scratch for each step
    cdef Py_ssize_t n_unsorted  # how many bins their slices have spared a sort

    cdef int scan_histogram(
        self, const double* histogram, Basis basis, const double* summary
    ) except -1 nogil
    cdef double n_requested_cells(self) noexcept nogil
    cdef bint presorting_is_quicker(self) noexcept nogil
    cdef void keep_share(self, Py_ssize_t share, Py_ssize_t n_shares) noexcept nogil
    cdef void adopt(self, const SplitInfo* best_splits) noexcept nogil
    cdef Py_ssize_t next_batch(self) noexcept nogil
    cdef int refine(
        self, Py_ssize_t n_batch, const BinRows* fetched, Py_ssize_t n_shards
    ) except -1 nogil

    cdef const double* slot(self, int32_t feature, Py_ssize_t bin) noexcept nogil
    cdef double* band(self, int32_t feature, Py_ssize_t band) noexcept nogil
    cdef int offer_categories(self, int32_t feature) except -1 nogil
    cdef void start_feature(self, int32_t feature) noexcept nogil
    cdef const double* left_of(self, int scan) noexcept nogil
    cdef void offer_boundary(self, int32_t bin) noexcept nogil
    cdef bint try_skip(self, const double* stats) noexcept nogil
    cdef double bound(self, const double* stats) noexcept nogil
    cdef void offer_bands(self, int32_t feature) noexcept nogil
    cdef int open_bands(self, int32_t feature) except -1 nogil
    cdef int request_bin(self, int32_t feature, int32_t bin, double bound) except -1 nogil
    cdef int32_t next_filled(self, int32_t feature, int32_t bin, int step) noexcept nogil
    cdef int request_neighbours(self, int32_t feature) except -1 nogil
    cdef int unpack(
        self, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted, SortedRun* run
    ) except -1 nogil
    cdef void move_before(self, const BinRequest* wanted) noexcept nogil
    cdef int slices_could_win(
        self, const BinRows* fetched, Py_ssize_t n_shards, Py_ssize_t wanted
    ) except -1 nogil
    cdef void sweep_bin(self, const BinRequest* wanted, const SortedRun* run) noexcept nogil
