"""Follows a row that a missing value sends down several branches, part by part."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, uint32_t

from fasttree.model._branch cimport LEAF, FRACTIONAL, Split, branch_of
from fasttree.model._cells cimport Cells, ColumnView, column_cell
from fasttree.model._router cimport Router, allocate

import numpy as np

cdef enum:
    ENDS_BETWEEN_CHECKS = 1 << 20  # for Ctrl-C; they take about a hundredth of a second

cdef struct Part:
    double share
    int32_t node


cdef class Parts:
    """Room for the parts of one row. No two are at the same node."""

    cdef Part* waiting
    cdef Part* ends

    def __cinit__(self, Py_ssize_t n_nodes):
        self.waiting = <Part*>allocate(2 * n_nodes, sizeof(Part))
        self.ends = self.waiting + n_nodes

    def __dealloc__(self):
        PyMem_Free(self.waiting)


def follow_fractions(
    Router router not None,
    Cells cells not None,
    const uint32_t[::1] rows,
    const Py_ssize_t[::1] stops,
):
    """Follows the parts of each row on from its stop: (position in rows, node, share)."""
    cdef Py_ssize_t i = 0, k, n_ends, filled = 0
    cdef Parts parts = Parts(router.n_nodes)
    cdef Py_ssize_t[::1] position, node
    cdef double[::1] share
    pieces = []
    while i < rows.shape[0] or not pieces:
        room = max(rows.shape[0], router.n_nodes) + router.n_nodes
        piece = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
        position, node, share = piece
        filled = 0
        with nogil:
            while i < rows.shape[0] and filled + router.n_nodes <= share.shape[0]:
                n_ends = follow(router, cells.views, rows[i], stops[i], parts)
                for k in range(n_ends):
                    position[filled] = i
                    node[filled], share[filled] = parts.ends[k].node, parts.ends[k].share
                    filled += 1
                i += 1
        PyErr_CheckSignals()
        pieces.append([array[:filled] for array in piece])
    return tuple([np.concatenate(arrays) for arrays in zip(*pieces)])


def blend_values(
    Router router not None,
    Cells cells not None,
    const uint32_t[::1] rows,
    const Py_ssize_t[::1] stops,
    const double[:, ::1] answers,
    cancelled=None,
):
    """For each row, the answers of the nodes where its parts end, weighted by their shares.

    Only the main thread sees Ctrl-C, so the others stop early once the event `cancelled` is set.
    """
    cdef Py_ssize_t i = 0, k, c, n_ends, room
    cdef Parts parts = Parts(router.n_nodes)
    result = np.zeros((rows.shape[0], answers.shape[1]))
    cdef double[:, ::1] out = result
    while i < rows.shape[0] and not (cancelled is not None and cancelled.is_set()):
        with nogil:
            room = ENDS_BETWEEN_CHECKS
            while i < rows.shape[0] and room > 0:
                n_ends = follow(router, cells.views, rows[i], stops[i], parts)
                for k in range(n_ends):
                    for c in range(answers.shape[1]):
                        out[i, c] += parts.ends[k].share * answers[parts.ends[k].node, c]
                i, room = i + 1, room - n_ends
        PyErr_CheckSignals()
    return result


cdef Py_ssize_t follow(
    Router router, const ColumnView* views, uint32_t row, int32_t start, Parts parts
) noexcept nogil:
    """Puts where the row's parts end in `parts.ends`, left to right, and counts them."""
    cdef Py_ssize_t n_waiting = 1, n_ends = 0
    cdef int32_t branch, first, child
    cdef const Split* split
    cdef double total
    cdef Part part
    parts.waiting[0] = Part(1.0, start)
    while n_waiting:
        n_waiting -= 1
        part = parts.waiting[n_waiting]
        split, branch = &router.splits[part.node], 0
        while split.test != LEAF:
            branch = branch_of(split, column_cell(&views[split.feature], row))
            if branch < 0:
                break
            part.node = router.steps[part.node].first_child + branch
            split = &router.splits[part.node]
        if branch != FRACTIONAL:
            parts.ends[n_ends] = part
            n_ends += 1
            continue
        first, total = router.steps[part.node].first_child, 0
        for child in range(first, first + split.n_children):
            total += router.weight[child]
        for child in range(first + split.n_children - 1, first - 1, -1):
            parts.waiting[n_waiting] = Part(part.share * (router.weight[child] / total), child)
            n_waiting += 1
    return n_ends
