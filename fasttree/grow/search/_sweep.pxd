from libc.stdint cimport int32_t, uint32_t

from fasttree.grow.search._search cimport Scan, Search

# Some rows in one column, and what each adds to a side's sums. `order` indexes the other arrays.
cdef struct Run:
    const uint32_t* order  # by ascending value
    Py_ssize_t n
    const double* values
    const double* weights  # NULL if all are 1
    const double* amounts  # for pairs: weight times target
    const int32_t* labels  # for more classes


cdef inline bint differ(const Run* run, Py_ssize_t earlier, Py_ssize_t later) noexcept nogil:
    return run.values[run.order[earlier]] < run.values[run.order[later]]


cdef inline bint can_cut(const Run* run, Py_ssize_t i) noexcept nogil:
    """Whether a threshold fits after the i-th row."""
    return differ(run, i, i + 1)


cdef void run_add(
    const Run* run, Py_ssize_t start, Py_ssize_t end, double* sums, Py_ssize_t width
) noexcept nogil
cdef void sweep(
    Search search, const Scan* scan, const Run* run, double* left, double* scratch
) noexcept nogil
cdef void sweep_at_a_price(
    Search search, const Scan* scan, const Run* run, double* left, double* scratch
) noexcept nogil
