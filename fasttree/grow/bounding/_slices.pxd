from fasttree.grow.bounding._pick cimport Parcel
from fasttree.grow.search._search cimport Search


cdef bint count_slices(
    Search search,
    const Parcel* parcels,
    Py_ssize_t n_parcels,
    Py_ssize_t wanted,
    Py_ssize_t n_slices,
    double* slices,
) noexcept nogil
