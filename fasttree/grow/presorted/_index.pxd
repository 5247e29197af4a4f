cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.grow.binning._data cimport RowSet, Targets, TrainingData
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.presorted._shared cimport SharedGroup, SharedRows
from fasttree.grow.splitting._splitter cimport NodeContext, SplitInfo

cdef enum:
    KEPT = 1  # as a side: the larger child, which stays in its parent's memory
    MOVED = 2  # the smaller child, which gets new memory
    BOTH = 3  # a fractional item, which goes to both
    CONSTANT = -1  # as a list's feature: it can split no node from here down

# A node's items in the order of one feature, with missing values last.
cdef struct SortedList:
    Py_ssize_t start  # in `PresortedIndex.store`
    int32_t feature
    int32_t n  # the length of a sparse list; the others hold all the node's items

# The weight that an item had before a split sent it down both branches.
cdef struct SavedWeight:
    double weight
    uint32_t item

# A node of the subtree that the index holds.
cdef struct PresortedNode:
    NodeContext context
    Py_ssize_t n  # how many items it has
    Py_ssize_t start  # where they lie in the store, in ascending order of their numbers
    Py_ssize_t first_list, n_lists  # its range of `PresortedIndex.lists`
    Py_ssize_t first_saved, n_saved  # its range of saved weights
    double share  # the part of each saved weight that it gets
    bint weighted  # whether any of its items may weigh other than 1
    Py_ssize_t store_top, list_top  # the ends of what is still needed when its turn comes


@cython.final
cdef class PresortedIndex:
    cdef TrainingData data
    cdef Py_ssize_t n_items  # the rows of the subtree's root
    cdef SharedGroup shared_group  # the last items, which the root shares with its siblings
    cdef SharedRows shared  # keeps those sorted for the next sibling
    cdef uint32_t* rows  # by item: its row in `data`
    cdef double* weights  # by item: its weight in the node being grown
    cdef Targets targets  # by item
    cdef double* values  # by feature and item: a copy of the cells
    cdef uint8_t* sides  # by item: KEPT, MOVED or BOTH, for the node being partitioned
    # Sets with one bit for each item, for the passes in _avx512.pxd. NULL where those cannot run.
    cdef uint32_t* label_bits  # the items of the second of two classes
    cdef uint32_t* moved_bits  # the items whose side is MOVED
    cdef uint32_t* store  # the items of every list, used as a stack
    cdef SortedList* lists  # the lists of all pending nodes, also a stack
    cdef Buffer item_memory, value_memory, store_memory, list_memory, saved_memory  # of the above
    cdef Buffer bit_memory  # holds both sets of bits
    cdef Buffer sort_memory, gather_memory  # scratch

    cdef int load(
        self, RowSet rows, const NodeContext* context, PresortedNode* root
    ) except -1 nogil
    cdef int load_bits(self) except -1 nogil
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
    cdef void mark_moved(self, const PresortedNode* kept, const PresortedNode* moved) noexcept nogil
    cdef void partition_lists(
        self, Py_ssize_t n, const PresortedNode* kept, const PresortedNode* moved, int first,
        int end,
    ) noexcept nogil
