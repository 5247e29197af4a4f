cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.grow.binning._data cimport RowSet, Targets, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.presorted._shared cimport SharedGroup, SharedRows
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo

cdef enum:
    KEPT = 1
    MOVED = 2
    BOTH = 3
    CONSTANT = -1  # as a list's feature: it can split no node from here down

# One column's list of a node's items.
cdef struct SortedList:
    Py_ssize_t start  # in the store
    int32_t feature
    int32_t n  # of a sparse list; the others hold all the node's items

# The weight that an item had before a split spread it.
cdef struct SavedWeight:
    double weight
    uint32_t item

# A node of the subtree.
cdef struct PresortedNode:
    NodeContext context
    Py_ssize_t n
    Py_ssize_t start  # of the list of its items in their first order
    Py_ssize_t first_list, n_lists
    Py_ssize_t first_saved, n_saved
    double share
    bint weighted
    Py_ssize_t store_top, list_top  # what lies above is free once this node's turn comes


@cython.final
cdef class PresortedIndex:
    cdef TrainingData data
    cdef Py_ssize_t n_items
    cdef SharedGroup shared_group  # the last items, which the root shares with its siblings
    cdef SharedRows shared
    cdef uint32_t* rows
    cdef double* weights
    cdef Targets targets
    cdef double* values  # column after column
    cdef uint8_t* sides  # by item, for the node being divided
    cdef uint32_t* store
    cdef SortedList* lists
    cdef Buffer item_memory, value_memory, store_memory, list_memory, saved_memory
    cdef Buffer sort_memory, gather_memory

    cdef int load(
        self, RowSet rows, const NodeContext* context, PresortedNode* root
    ) except -1 nogil
    cdef void expect_siblings(self, SharedGroup shared_group) noexcept nogil
    cdef Py_ssize_t n_unknown(self) noexcept nogil
    cdef void enter(self, PresortedNode* node) noexcept nogil
    cdef RowSet items_of(self, const PresortedNode* node) noexcept nogil
    cdef Py_ssize_t add_lists(
        self, PresortedNode* node, Py_ssize_t n_lists, Py_ssize_t n
    ) except -1 nogil
    cdef int add_root_lists(self, PresortedNode* node) except -1 nogil
    cdef int add_lists_like(self, PresortedNode* node, const PresortedNode* sibling) except -1 nogil
    cdef void drop_constant(self, PresortedNode* node) noexcept nogil
    cdef void copy_cells(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    cdef int sort_all(self, SortedList column, Buffer scratch) except -1 nogil
    cdef int sort_some(
        self, const PresortedNode* node, SortedList column, Buffer scratch
    ) except -1 nogil
    cdef double* values_of(self, int32_t feature) noexcept nogil
    cdef int partition(
        self, const PresortedNode* node, const SplitInfo* info, const double* values,
        PresortedNode* children,
    ) except -1 nogil
    cdef void partition_lists(
        self, Py_ssize_t n, const PresortedNode* kept, const PresortedNode* moved, int first,
        int end,
    ) noexcept nogil
