cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._hints cimport prefetch
from fasttree.grow.binning._bins cimport BinMapper
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._statistics cimport StatsKind
from fasttree.model._cells cimport ColumnView
from fasttree.model._criteria cimport Criterion

# Some rows of the training data.
cdef struct RowSet:
    uint32_t* rows  # their numbers
    double* weights  # in the same order; NULL if all are 1
    Py_ssize_t n

# The target of each row, and how it is scored.
cdef struct Targets:
    const Criterion* criterion
    StatsKind kind  # what the statistics hold
    Py_ssize_t width  # their length
    const int32_t* labels  # by row, for classification
    const double* values  # by row, for regression

# The bin codes and targets of some rows, numbered from 0: the whole table, or a copy of one node.
cdef struct CompactRows:
    Py_ssize_t n_rows
    const uint8_t* codes  # each cell's bin, row after row
    Targets targets
    const uint32_t* origins  # each row's number in the table; NULL if this is the table
    Py_ssize_t end  # where it ends in `TrainingData.memory`; copies of its nodes go above that


@cython.final
cdef class TrainingData:
    cdef const ColumnView* columns  # the original cells
    cdef Py_ssize_t n_features
    cdef readonly bint sparse  # whether only the stored cells are searched
    cdef readonly BinMapper bins  # None if no node is large enough to need bins
    cdef readonly object table, criterion, code_array  # the constructor's arguments
    cdef CompactRows whole  # the whole table
    cdef Buffer memory  # holds the compact copies
    # The next three are those of the `CompactRows` that `select_rows` last chose.
    cdef const uint8_t* codes
    cdef Targets targets
    cdef const uint32_t* origins

    cdef int make_room(self, Py_ssize_t n_rows) except -1 nogil
    cdef Py_ssize_t compact_size(self, Py_ssize_t n_rows) noexcept nogil
    cdef void select_rows(self, const CompactRows* compact) noexcept nogil
    cdef void compact_if_scattered(self, CompactRows* compact, RowSet sample) noexcept nogil


cdef inline void prefetch_cell(
    TrainingData data, Py_ssize_t feature, Py_ssize_t row
) noexcept nogil:
    if data.origins != NULL:
        row = data.origins[row]
    prefetch(data.columns[feature].data + row * data.columns[feature].stride)


cdef void gather_cells(
    TrainingData data, Py_ssize_t feature, const uint32_t* rows, Py_ssize_t n, double* out
) noexcept nogil
cdef RowSet row_set(row_array, weight_array) except *
cdef void summarise(
    const Targets* targets, RowSet sample, bint weights_by_item, double* summary
) noexcept nogil
cdef void merge_summary(
    const Criterion* criterion, double* summary, const double* more, Py_ssize_t width
) noexcept nogil
