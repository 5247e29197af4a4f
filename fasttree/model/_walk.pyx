"""Sends rows down a tree, as far as each goes whole.

A block of rows takes one step at a time, together and without a branch that depends on the data,
so that the processor overlaps their loads.
"""

from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, isnan
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fasttree._hints cimport prefetch, rarely
from fasttree.model._cells cimport (
    FLOAT32,
    FLOAT64,
    UINT8,
    Cells,
    ColumnView,
    column_gather,
    column_slice,
)
from fasttree.model._router cimport Lookup, Router, Step, allocate, node_after

import numpy as np

cdef enum:
    BLOCK = 64  # rows that walk together
    LANES = 16  # and of those, the rows that share the registers
    FIRST_LEVELS = 12  # steps before the rows that have stopped are first set aside
    LATER_LEVELS = 4
    CACHE_LINE = 64
    MOST_LINES_AHEAD = 512  # A walk reads too little of a wider block to fetch it all.

# The cache lines of the next block, to fetch during the walk of this one.
cdef struct Ahead:
    const char* lines[MOST_LINES_AHEAD]
    Py_ssize_t n, done, per_step, offset

# A block's value of a feature for its i-th row is at `columns[feature] + offsets[i]`.
cdef struct Block:
    const char** columns
    Py_ssize_t offsets[BLOCK]
    Py_ssize_t n
    Ahead ahead

ctypedef fused stored:
    double
    float
    uint8_t


def find_stops(
    Router router not None,
    Cells cells not None,
    Py_ssize_t start,
    Py_ssize_t n,
    const uint32_t[::1] rows=None,
):
    """The last node that each row reaches whole: `n` rows from `start`, of `rows` if given."""
    cdef Py_ssize_t available = cells.n_rows if rows is None else rows.shape[0]
    if cells.n_columns < router.n_columns or not 0 <= start <= start + n <= available:
        raise IndexError("the rows or the tested columns lie outside the table")
    if router.n_nodes == 1 or n == 0:
        return np.zeros(n, np.intp)
    result = np.empty(n, np.intp)
    cdef Py_ssize_t[::1] out = result
    cdef const uint32_t* chosen = NULL
    if rows is not None:
        chosen = &rows[start]
    cdef Py_ssize_t tile_size = 0 if reads_in_place(router, cells.views) else min(n, BLOCK)
    cdef double* tile = <double*>allocate(
        tile_size * router.used.shape[0] + router.n_columns, sizeof(double)
    )
    cdef Block block
    block.ahead.n = block.ahead.done = block.ahead.per_step = 0
    block.columns = <const char**>(tile + tile_size * router.used.shape[0])
    with nogil:
        if tile_size:
            walk_tiles(router, &block, cells.views, tile, chosen, start, n, &out[0])
        else:
            walk_in_place(router, &block, cells.views, chosen, start, n, &out[0])
    PyMem_Free(tile)
    return result


cdef bint reads_in_place(Router router, const ColumnView* views) noexcept:
    """Whether the tested columns are plain numbers of one common type and stride."""
    cdef const ColumnView* first = &views[router.used[0]]
    cdef const ColumnView* view
    cdef Py_ssize_t j
    for j in range(router.used.shape[0]):
        view = &views[router.used[j]]
        if view.coded or view.storage != first.storage or view.stride != first.stride:
            return False
    return first.storage in (FLOAT64, FLOAT32, UINT8)


cdef void walk_in_place(
    Router router, Block* block, const ColumnView* views, const uint32_t* rows,
    Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
) noexcept nogil:
    cdef const ColumnView* first = &views[router.used[0]]
    cdef Py_ssize_t i, done = 0, stride = first.stride
    cdef bint plain = router.only_thresholds
    if rows == NULL and n > BLOCK:
        plan_fetches(&block.ahead, views, &router.used[0], router.used.shape[0], router.depth)
    for i in range(router.used.shape[0]):
        block.columns[router.used[i]] = views[router.used[i]].data
    while done < n:
        block.n = min(n - done, BLOCK)
        if rows == NULL:
            for i in range(block.n):
                block.offsets[i] = (start + done + i) * stride
        else:
            for i in range(block.n):
                block.offsets[i] = rows[done + i] * stride
        block.ahead.done, block.ahead.offset = 0, block.offsets[0]
        if first.storage == FLOAT64:
            plain = walk(router, block, <double*>NULL, plain, out + done)
        elif first.storage == FLOAT32:
            plain = walk(router, block, <float*>NULL, plain, out + done)
        else:
            plain = walk(router, block, <uint8_t*>NULL, plain, out + done)
        done += min(n - done, BLOCK)


cdef void walk_tiles(
    Router router, Block* block, const ColumnView* views, double* tile, const uint32_t* rows,
    Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
) noexcept nogil:
    """Copies the tested columns of each block to float64 first."""
    cdef Py_ssize_t i, size, done = 0
    cdef bint plain = router.only_thresholds
    while done < n:
        block.n = size = min(n - done, BLOCK)
        for i in range(router.used.shape[0]):
            block.columns[router.used[i]] = <const char*>(tile + i * size)
            if rows == NULL:
                column_slice(&views[router.used[i]], start + done, size, tile + i * size)
            else:
                column_gather(&views[router.used[i]], rows + done, size, tile + i * size)
        for i in range(size):
            block.offsets[i] = i * sizeof(double)
        plain = walk(router, block, tile, plain, out + done)
        done += size


cdef void plan_fetches(
    Ahead* ahead, const ColumnView* views, const int32_t* used, Py_ssize_t n_used, Py_ssize_t depth
) noexcept nogil:
    """Lists the lines of the second block: of each column, or of the first if rows lie together."""
    cdef Py_ssize_t j, line, stride = views[used[0]].stride
    cdef Py_ssize_t n_streams = 1 if stride > 8 else n_used, n_lines = BLOCK * stride // CACHE_LINE
    if 0 < n_streams * n_lines <= MOST_LINES_AHEAD:
        for j in range(n_streams):
            for line in range(n_lines):
                ahead.lines[ahead.n] = views[used[j]].data + BLOCK * stride + line * CACHE_LINE
                ahead.n += 1
    ahead.per_step = ahead.n // (BLOCK // LANES * min(depth, FIRST_LEVELS)) + 1


cdef inline void fetch_some(Ahead* ahead, Py_ssize_t n_steps) noexcept nogil:
    """A few lines with each step of LANES rows: all at once, they would stall the walk."""
    cdef Py_ssize_t line, end = min(ahead.done + n_steps * ahead.per_step, ahead.n)
    for line in range(ahead.done, end):
        prefetch(ahead.lines[line] + ahead.offset)
    ahead.done = end


cdef inline void step_four(
    const Step* steps, const char** columns, const stored* _, const Py_ssize_t* offsets,
    uint32_t* nodes, double* sums,
) noexcept nogil:
    cdef const Step* at
    cdef Py_ssize_t i
    cdef double value
    for i in range(4):
        at = &steps[nodes[i]]
        value = (<const stored*>(columns[at.feature] + offsets[i]))[0]
        sums[i] += value
        nodes[i] = at.first_child + (value > at.threshold)


cdef bint walk_plainly(
    const Step* steps, Block* block, const stored* kind, uint32_t* nodes, Py_ssize_t levels
) noexcept nogil:
    """Steps through thresholds. Gives up on a missing value, with some rows left where they were.

    A sum shows a NaN more cheaply than a test of each value. Written four by four, the lanes
    are unrolled and kept in registers.
    """
    cdef const char** columns = block.columns
    cdef const Py_ssize_t* offsets
    cdef uint32_t lanes[LANES]
    cdef double sums[4]
    cdef Py_ssize_t i, _, first = 0
    for i in range(4):
        sums[i] = 0
    while first < block.n:
        offsets = &block.offsets[first]
        for i in range(LANES):
            lanes[i] = nodes[first + i]
        for _ in range(levels):
            fetch_some(&block.ahead, 1)
            step_four(steps, columns, kind, offsets, lanes, sums)
            step_four(steps, columns, kind, offsets + 4, lanes + 4, sums)
            step_four(steps, columns, kind, offsets + 8, lanes + 8, sums)
            step_four(steps, columns, kind, offsets + 12, lanes + 12, sums)
        if isnan(sums[0] + sums[1] + sums[2] + sums[3]):
            return False
        for i in range(LANES):
            nodes[first + i] = lanes[i]
        first += LANES
    return True


cdef inline void step_by_table(
    Router router, const Block* block, const stored* _, uint32_t* nodes, Py_ssize_t n
) noexcept nogil:
    """One level of any tests and values."""
    cdef const char** columns = block.columns
    cdef const Step* steps = router.steps
    cdef const Lookup* lookups = router.lookups
    cdef Py_ssize_t i, entry
    cdef uint32_t node
    cdef double value, size
    for i in range(n):
        node = nodes[i]
        value = (<const stored*>(columns[steps[node].feature] + block.offsets[i]))[0]
        if rarely(lookups[node].table == NULL):
            nodes[i] = node_after(router, node, value)
            continue
        size = fabs(value)
        size = size if size < lookups[node].last else lookups[node].last
        entry = <Py_ssize_t>size | -<Py_ssize_t>(value != value)
        nodes[i] = lookups[node].table[entry] + (value > steps[node].threshold)


cdef bint walk(
    Router router, Block* block, const stored* kind, bint plain, Py_ssize_t* out
) noexcept nogil:
    """Walks a block of rows as far as each goes whole. While `plain`, it takes the quick steps that
    know only thresholds and no missing values. Returns whether the next block may try those.
    """
    cdef uint32_t nodes[BLOCK]
    cdef uint32_t before[BLOCK]
    cdef uint8_t positions[BLOCK]
    cdef bint moves
    cdef Py_ssize_t i, level, n, left = router.depth, levels = min(left, FIRST_LEVELS)
    for i in range(BLOCK):
        positions[i], nodes[i] = i, 0
    while block.n:
        n = block.n
        for i in range(n, (n + LANES - 1) // LANES * LANES):
            nodes[i], block.offsets[i] = nodes[0], block.offsets[0]
        # A few rows alone would leave most lanes idle.
        if plain and n > 2:
            plain = walk_plainly(router.steps, block, kind, nodes, levels)
        if not plain or n <= 2:
            for level in range(levels):
                fetch_some(&block.ahead, BLOCK // LANES)
                if level == levels - 1:
                    memcpy(before, nodes, sizeof(nodes))
                step_by_table(router, block, kind, nodes, n)
        for i in range(n):
            out[positions[i]] = nodes[i]
        left -= levels
        levels, block.n = min(left, LATER_LEVELS), 0
        for i in range(n if left else 0):
            moves = nodes[i] != (router.steps[nodes[i]].first_child if plain else before[i])
            nodes[block.n], positions[block.n] = nodes[i], positions[i]
            block.offsets[block.n] = block.offsets[i]
            block.n += moves
    return plain
