cimport cython
from libc.stdint cimport int32_t

from fasttree.grow.binning._data cimport RowSet
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.common._signals cimport Signals
from fasttree.grow.presorted._feature_bounds cimport FeatureBounds
from fasttree.grow.presorted._feature_screen cimport FeatureScreen
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode, SortedList
from fasttree.grow.presorted._median cimport Medians
from fasttree.grow.splitting._categories cimport CategorySplitter
from fasttree.grow.splitting._splitter cimport Splitter
from fasttree.grow.splitting._sweep cimport SortedRun


@cython.final
cdef class PresortedSearch:
    cdef Splitter splitter
    cdef PresortedIndex index
    cdef Signals signals
    cdef CategorySplitter groups
    cdef FeatureScreen feature_screen
    cdef FeatureBounds feature_bounds
    cdef Medians medians  # None unless the criterion needs medians
    cdef SortedRun run  # the open node's rows, in the order of the current feature
    cdef double* missing  # the statistics of the rows that lack that feature
    cdef double* left  # the statistics of the left side during a sweep
    cdef double* scratch  # room for one more set of statistics
    cdef int32_t* local_class  # by class: its number among the classes that the node has
    cdef Buffer memory, sort_memory  # for the run's targets, and for sorting

    cdef int summarise_items(self, const PresortedNode* node, double* summary) except -1 nogil
    cdef int search_lists(
        self, const PresortedNode* node, const double* summary, int first, int end, bint unsorted
    ) except -1 nogil
    cdef int search_leading(self, SortedList* column, Py_ssize_t n) except -1 nogil
    cdef int search_list(self, SortedList* column, Py_ssize_t n) except -1 nogil
    cdef int sort_lists(self, int first, int end) except -1 nogil
    cdef int search_drawn(self, PresortedNode* node, const double* summary) except -1 nogil
    cdef int prepare(self, const PresortedNode* node, const double* summary) except -1 nogil
    cdef int prepare_targets(self, RowSet items, const double* summary) except -1 nogil
    cdef int search_column(self, int32_t feature, Py_ssize_t start, Py_ssize_t n) except -1 nogil
    cdef int search_categories(self, int32_t feature) except -1 nogil
