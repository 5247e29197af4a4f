"""Sends rows down a tree."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree.encode._cells cimport (
    FLOAT32,
    FLOAT64,
    UINT8,
    Cells,
    ColumnView,
    column_cell,
    column_gather,
    column_slice,
)
from fasttree.model._branch cimport LEAF, SPREAD, THRESHOLD, Split, branch_of

import numpy as np

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address)
    #endif
    """
    void prefetch(const void* address) noexcept nogil
    bint unlikely(bint) noexcept nogil
    bint isunordered(double, double) noexcept nogil

cdef enum:
    BLOCK = 64  # rows that walk together, so that their loads overlap
    STRIDE = 5  # steps between two looks at which rows have stopped

# The common case of a node in 16 bytes. A leaf leads to itself. A test on categories has a NaN
# threshold, so one comparison finds both those and the missing values.
cdef struct Step:
    double threshold
    int32_t feature
    int32_t first_child

ctypedef fused stored:
    double
    float
    uint8_t


cdef class Router:
    """A tree laid out for walking. Read-only, so threads may share it."""

    cdef Step* steps
    cdef Split* splits
    cdef const double[::1] weight
    cdef const int32_t[::1] listed, used
    cdef Py_ssize_t n_nodes, n_columns
    cdef int depth
    cdef readonly object features  # the columns that are tested, ascending
    cdef readonly bint spreads  # whether any node can spread a row

    def __cinit__(self, nodes):
        cdef const uint8_t[::1] test = nodes.test
        cdef const double[::1] threshold = nodes.threshold
        cdef const int32_t[::1] feature = nodes.feature, first_child = nodes.first_child
        cdef const int32_t[::1] n_children = nodes.n_children, n_listed = nodes.n_listed
        cdef const int32_t[::1] missing = nodes.missing_branch, other = nodes.other_branch
        cdef const int32_t* listed = NULL
        cdef Py_ssize_t node
        self.n_nodes = test.shape[0]
        self.weight, self.listed = nodes.weight, nodes.listed
        self.features = np.flatnonzero(np.bincount(nodes.feature + 1)[1:]).astype(np.int32)
        self.used = self.features
        self.n_columns = self.used[self.used.shape[0] - 1] + 1 if self.used.shape[0] else 0
        self.depth = nodes.depth[self.n_nodes - 1]
        self.steps = <Step*>PyMem_Calloc(self.n_nodes, sizeof(Step))
        self.splits = <Split*>PyMem_Calloc(self.n_nodes, sizeof(Split))
        if self.steps == NULL or self.splits == NULL:
            raise MemoryError()
        if self.listed.shape[0]:
            listed = &self.listed[0]
        for node in range(self.n_nodes):
            if test[node] == LEAF:
                self.steps[node] = Step(INFINITY, feature[0], node)
                continue
            self.steps[node] = Step(
                threshold[node] if test[node] == THRESHOLD else NAN,
                feature[node],
                first_child[node],
            )
            self.splits[node] = Split(
                threshold=threshold[node],
                listed=listed,
                n_listed=n_listed[node],
                test=test[node],
                feature=feature[node],
                n_children=n_children[node],
                missing_branch=missing[node],
                other_branch=other[node],
            )
            listed += n_listed[node]
            self.spreads |= missing[node] == SPREAD

    def __dealloc__(self):
        PyMem_Free(self.steps)
        PyMem_Free(self.splits)

    def stops(self, Cells cells not None, Py_ssize_t start, Py_ssize_t n,
              const uint32_t[::1] rows=None):
        """The last node that each row reaches whole: `n` rows from `start`, of `rows` if given."""
        cdef Py_ssize_t available = cells.n_rows if rows is None else rows.shape[0]
        if cells.n_columns < self.n_columns or not 0 <= start <= start + n <= available:
            raise IndexError("the rows or the tested columns lie outside the table")
        if self.n_nodes == 1 or n == 0:
            return np.zeros(n, np.intp)
        result = np.empty(n, np.intp)
        cdef Py_ssize_t[::1] out = result
        cdef const uint32_t* chosen = NULL
        if rows is not None:
            chosen = &rows[start]
        cdef double[::1] tile
        if self.reads_in_place(cells):
            with nogil:
                self.walk_matrix(cells.views, cells.n_columns, chosen, start, n, &out[0])
        else:
            tile = np.empty(self.n_columns * min(n, BLOCK))
            with nogil:
                self.walk_tiles(cells.views, &tile[0], chosen, start, n, &out[0])
        return result

    cdef bint reads_in_place(self, Cells cells):
        cdef Py_ssize_t j
        for j in range(self.used.shape[0]):
            if cells.views[self.used[j]].coded:
                return False
        return cells.views.storage in (FLOAT64, FLOAT32, UINT8) and type(cells.arrays) is not list

    cdef void walk_matrix(
        self, const ColumnView* views, Py_ssize_t n_columns, const uint32_t* rows,
        Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
    ) noexcept nogil:
        cdef const char* origins[BLOCK]
        cdef Py_ssize_t i, size, done = 0
        cdef Py_ssize_t step = views[1].data - views.data if n_columns > 1 else 0
        cdef Py_ssize_t ahead = BLOCK * views.stride
        while done < n:
            size = min(n - done, BLOCK)
            for i in range(size):
                origins[i] = views.data + views.stride * (
                    start + done + i if rows == NULL else rows[done + i]
                )
            if views.storage == FLOAT64:
                walk(self, <const double**>origins, size, step, ahead, out + done)
            elif views.storage == FLOAT32:
                walk(self, <const float**>origins, size, step, ahead, out + done)
            else:
                walk(self, <const uint8_t**>origins, size, step, ahead, out + done)
            done += size

    cdef void walk_tiles(
        self, const ColumnView* views, double* tile, const uint32_t* rows,
        Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
    ) noexcept nogil:
        """Copies the tested columns of each block to float64 first."""
        cdef const double* origins[BLOCK]
        cdef Py_ssize_t i, j, size, done = 0
        while done < n:
            size = min(n - done, BLOCK)
            for i in range(self.used.shape[0]):
                j = self.used[i]
                if rows == NULL:
                    column_slice(&views[j], start + done, size, tile + j * size)
                else:
                    column_gather(&views[j], rows + done, size, tile + j * size)
            for i in range(size):
                origins[i] = tile + i
            walk(self, &origins[0], size, size * sizeof(double), 0, out + done)
            done += size

    def spread(self, Cells cells not None, const uint32_t[::1] rows, const Py_ssize_t[::1] stops):
        """Follows the parts of each row on from its stop: (position in rows, node, share)."""
        cdef Py_ssize_t i = 0, k, n_ends, filled = 0
        cdef Parts parts = Parts(self.n_nodes)
        cdef Py_ssize_t[::1] position, node
        cdef double[::1] share
        pieces = []
        while i < rows.shape[0] or not pieces:
            room = max(rows.shape[0], self.n_nodes) + self.n_nodes
            piece = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
            position, node, share = piece
            filled = 0
            with nogil:
                while i < rows.shape[0] and filled + self.n_nodes <= share.shape[0]:
                    n_ends = self.follow(cells.views, rows[i], stops[i], parts)
                    for k in range(n_ends):
                        position[filled] = i
                        node[filled], share[filled] = parts.ends[k].node, parts.ends[k].share
                        filled += 1
                    i += 1
            pieces.append([array[:filled] for array in piece])
        return tuple([np.concatenate(arrays) for arrays in zip(*pieces)])

    def blend(self, Cells cells not None, const uint32_t[::1] rows, const Py_ssize_t[::1] stops,
              const double[:, ::1] answers):
        """For each row, the answers of the nodes where its parts end, weighted by their shares."""
        cdef Py_ssize_t i, k, c
        cdef Parts parts = Parts(self.n_nodes)
        result = np.zeros((rows.shape[0], answers.shape[1]))
        cdef double[:, ::1] out = result
        with nogil:
            for i in range(rows.shape[0]):
                for k in range(self.follow(cells.views, rows[i], stops[i], parts)):
                    for c in range(answers.shape[1]):
                        out[i, c] += parts.ends[k].share * answers[parts.ends[k].node, c]
        return result

    cdef Py_ssize_t follow(
        self, const ColumnView* views, uint32_t row, int32_t start, Parts parts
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
            split, branch = &self.splits[part.node], 0
            while split.test != LEAF:
                branch = branch_of(split, column_cell(&views[split.feature], row))
                if branch < 0:
                    break
                part.node = self.steps[part.node].first_child + branch
                split = &self.splits[part.node]
            if branch != SPREAD:
                parts.ends[n_ends] = part
                n_ends += 1
                continue
            first, total = self.steps[part.node].first_child, 0
            for child in range(first, first + split.n_children):
                total += self.weight[child]
            for child in range(first + split.n_children - 1, first - 1, -1):
                parts.waiting[n_waiting] = Part(part.share * (self.weight[child] / total), child)
                n_waiting += 1
        return n_ends


cdef struct Part:
    double share
    int32_t node


cdef class Parts:
    """Room for the parts of one row. No two are at the same node."""

    cdef Part* waiting
    cdef Part* ends

    def __cinit__(self, Py_ssize_t n_nodes):
        self.waiting = <Part*>PyMem_Calloc(2 * n_nodes, sizeof(Part))
        if self.waiting == NULL:
            raise MemoryError()
        self.ends = self.waiting + n_nodes

    def __dealloc__(self):
        PyMem_Free(self.waiting)


cdef inline Py_ssize_t advance(
    const Step* steps, const Split* splits, Py_ssize_t node, const stored* origin, Py_ssize_t step
) noexcept nogil:
    """The next node, or the same one if the row stops there."""
    cdef const Step* at = &steps[node]
    cdef double value = (<const stored*>(<const char*>origin + at.feature * step))[0]
    cdef int32_t branch
    if unlikely(isunordered(value, at.threshold)):
        branch = branch_of(&splits[node], value)  # A leaf's split is all zeros: branch 0.
        return node if branch < 0 else at.first_child + branch
    return at.first_child + (value > at.threshold)


cdef void walk(
    Router router, const stored** origins, Py_ssize_t n, Py_ssize_t step, Py_ssize_t ahead,
    Py_ssize_t* out,
) noexcept nogil:
    """Walks up to BLOCK rows, whose columns lie `step` bytes apart. Overwrites `origins`."""
    cdef const Step* steps = router.steps
    cdef const Split* splits = router.splits
    cdef Py_ssize_t nodes[BLOCK]
    cdef Py_ssize_t positions[BLOCK]
    cdef Py_ssize_t i, node, moving, _, levels, left = router.depth
    cdef bint moved
    for i in range(n):
        positions[i], nodes[i] = i, 0
        prefetch(<const char*>origins[i] + ahead)
        prefetch(<const char*>origins[i] + ahead + 64)
    while n > 0 and left > 0:
        levels = min(left, STRIDE)
        left -= levels
        for _ in range(levels - 1):
            for i in range(n):
                nodes[i] = advance(steps, splits, nodes[i], origins[i], step)
        moving = 0
        for i in range(n):
            node = advance(steps, splits, nodes[i], origins[i], step)
            moved = node != nodes[i]
            out[positions[i]] = node
            nodes[moving], origins[moving], positions[moving] = node, origins[i], positions[i]
            moving += moved
        n = moving
