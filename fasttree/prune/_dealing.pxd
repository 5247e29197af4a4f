# Lists of weighted rows, dealt to the branches of one split after another, depth first.

from libc.stdint cimport int32_t, uint32_t

from fasttree.model._cells cimport Cells
from fasttree.model._branch cimport Split

cdef struct Entry:
    double weight
    uint32_t row
    int32_t label

cdef struct Span:
    Py_ssize_t start
    Py_ssize_t size

# The rows of one branch.
cdef struct Hand:
    Span known
    double share  # of each spread row; set only if there are any
    int32_t code  # the category, if the split has no child for it

# The hands of a split's children come first, then one for each empty branch that got rows.
cdef struct Deal:
    Py_ssize_t first_hand
    Py_ssize_t n_hands
    Span spread
    bint saw_missing


cdef class Dealer:
    cdef Cells cells
    # Two stacks. The caller frees what it no longer needs by lowering their counts.
    cdef Entry* entries
    cdef Hand* hands
    cdef Py_ssize_t n_entries, n_hands, entry_room, hand_room
    cdef Entry* spare
    cdef int32_t[::1] branches, hand_of_code

    cdef int deal(self, const Split* split, Span rows, Deal* deal) except -1 nogil
    cdef int deal_two(self, Split split, Span rows, Deal* deal) except -1 nogil
    cdef int deal_many(self, Split split, Span rows, Deal* deal) except -1 nogil
    cdef Py_ssize_t read(
        self, int32_t feature, Span rows, Py_ssize_t at, double* values
    ) noexcept nogil
    cdef int push_hand(self, Span known, int32_t code) except -1 nogil
    cdef int push_rows(self, Span rows, double share) except -1 nogil
    cdef double weight(self, Span rows) noexcept nogil
    cdef void add_classes(self, Span rows, double share, double* class_weights) noexcept nogil
    cdef void narrow(
        self, const Split* split, Span rows, double* below, double* above
    ) noexcept nogil
