"""`branch_of` for an array of values."""

from libc.stdint cimport int32_t

from fasttree.model._branch cimport branch_of
from fasttree.model._router cimport Router

import numpy as np


def branches_taken(Router router not None, Py_ssize_t node, const double[::1] values):
    if not 0 <= node < router.n_nodes:
        raise IndexError(node)
    result = np.empty(values.shape[0], np.int32)
    cdef int32_t[::1] branches = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            branches[i] = branch_of(&router.splits[node], values[i])
    return result
