cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._hints cimport prefetch
from fasttree.grow.binning._bins cimport BinMapper
from fasttree.grow.common._memory cimport Buffer
from fasttree.grow.splitting._statistics cimport StatsKind
from fasttree.model._cells cimport ColumnView
from fasttree.model._criteria cimport Criterion

# Rows of a block.
cdef struct RowSet:
    uint32_t* rows
    double* weights  # aligned with the rows; NULL if all are 1
    Py_ssize_t n

cdef struct Targets:
    const Criterion* criterion
    StatsKind kind
    Py_ssize_t width  # of statistics
    const int32_t* labels  # for classification
    const double* values  # for regression

# Some rows' codes and targets, numbered from 0: the table's own, or a copy of a node's.
cdef struct CompactRows:
    Py_ssize_t n_rows
    const uint8_t* codes
    Targets targets
    const uint32_t* origins  # each row's place in the table; NULL if this is the table
    Py_ssize_t end  # in the block's memory; what lies above is free for copies of its parts


@cython.final
cdef class TrainingData:
    cdef const ColumnView* columns
    cdef Py_ssize_t n_features
    cdef Targets targets
    cdef readonly bint sparse  # it is searched by its stored cells alone
    cdef readonly BinMapper bins  # None if no node is large enough to need them
    cdef const uint8_t* codes  # each cell's bin, row after row
    cdef readonly object table, criterion, code_array
    cdef const uint32_t* origins  # in an excerpt, each row's place in the table; else NULL
    cdef CompactRows whole
    cdef Buffer memory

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
