"""Sends rows down a tree.

A block of rows takes one step at a time, together and without a branch that depends on the data,
so that the processor overlaps their loads. `branch_of` is tabulated beforehand to allow that.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cython cimport final
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fasttree._hints cimport prefetch, rarely
from fasttree.model._cells cimport (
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

cdef enum:
    BLOCK = 64  # rows that walk together
    LANES = 16  # and of those, the rows that share the registers
    FIRST_LEVELS = 12  # steps before the rows that have stopped are first set aside
    LATER_LEVELS = 4
    CACHE_LINE = 64
    MOST_LINES_AHEAD = 512  # A walk reads too little of a wider block to fetch it all.
    FREE_ENTRIES = 128  # A node's table may have this many entries, and 8 for each it lists.

# All that a row without missing values needs at a threshold. A leaf leads to itself.
cdef struct Step:
    double threshold  # infinity at a leaf and at a test of categories
    uint32_t feature
    uint32_t first_child

# The rest. The next node is `table[min(|x|, last)]`, plus 1 if x is above the threshold, or
# `table[-1]` if x is missing. A row that stops at the node finds the node itself there.
cdef struct Lookup:
    double last
    const uint32_t* table  # NULL if it would be too large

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


@final
cdef class Router:
    """A tree laid out for walking. Read-only, so threads may share it."""

    cdef Step* steps
    cdef Lookup* lookups
    cdef Split* splits
    cdef uint32_t* tables
    cdef const double[::1] weight
    cdef const int32_t[::1] listed, used
    cdef Py_ssize_t n_nodes, n_columns, depth
    cdef bint only_thresholds
    cdef readonly object features  # the columns that are tested, ascending
    cdef readonly bint spreads  # whether any node can spread a row

    def __cinit__(self, nodes):
        self.n_nodes = len(nodes)
        self.weight, self.listed = nodes.weight, nodes.listed
        self.features = np.flatnonzero(np.bincount(nodes.feature + 1)[1:]).astype(np.int32)
        self.used = self.features
        self.n_columns = self.used[self.used.shape[0] - 1] + 1 if self.used.shape[0] else 0
        self.depth = nodes.depth[self.n_nodes - 1]
        self.steps = <Step*>allocate(self.n_nodes, sizeof(Step))
        self.lookups = <Lookup*>allocate(self.n_nodes, sizeof(Lookup))
        self.splits = <Split*>allocate(self.n_nodes, sizeof(Split))
        self.read_splits(nodes)
        self.tabulate()

    def __dealloc__(self):
        PyMem_Free(self.steps)
        PyMem_Free(self.lookups)
        PyMem_Free(self.splits)
        PyMem_Free(self.tables)

    cdef read_splits(self, nodes):
        cdef const uint8_t[::1] test = nodes.test
        cdef const double[::1] threshold = nodes.threshold
        cdef const int32_t[::1] feature = nodes.feature, first_child = nodes.first_child
        cdef const int32_t[::1] n_children = nodes.n_children, n_listed = nodes.n_listed
        cdef const int32_t[::1] missing = nodes.missing_branch, other = nodes.other_branch
        cdef const int32_t* listed = NULL
        cdef Py_ssize_t node
        if self.listed.shape[0]:
            listed = &self.listed[0]
        self.only_thresholds = True
        for node in range(self.n_nodes):
            if test[node] == LEAF:  # Its split stays all zeros, which sends any value to branch 0.
                self.steps[node] = Step(INFINITY, feature[0], node)
                continue
            self.steps[node] = Step(
                threshold[node] if test[node] == THRESHOLD else INFINITY,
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
            self.only_thresholds &= test[node] == THRESHOLD

    cdef tabulate(self):
        cdef Py_ssize_t node, k, size, total = 0
        cdef const Split* split
        for node in range(self.n_nodes):
            total += 1 + table_size(&self.splits[node])
        self.tables = <uint32_t*>allocate(total, sizeof(uint32_t))
        cdef uint32_t* table = self.tables + 1
        for node in range(self.n_nodes):
            split = &self.splits[node]
            size = table_size(split)
            if size:
                self.lookups[node] = Lookup(size - 1, table)
                (table - 1)[0] = self.after(node, NAN)
                table[0] = self.after(node, -INFINITY if split.test == THRESHOLD else size - 1)
                for k in range(1, size):
                    table[k] = table[0]
                for k in range(split.n_listed):
                    table[split.listed[k]] = self.after(node, split.listed[k])
                table += size + 1

    cdef inline uint32_t after(self, uint32_t node, double value) noexcept nogil:
        """The next node, or the same one if the row stops there."""
        cdef int32_t branch = branch_of(&self.splits[node], value)
        return node if branch < 0 else self.steps[node].first_child + branch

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
        cdef Py_ssize_t tile_size = 0 if self.reads_in_place(cells.views) else min(n, BLOCK)
        cdef double* tile = <double*>allocate(
            tile_size * self.used.shape[0] + self.n_columns, sizeof(double)
        )
        cdef Block block
        block.ahead.n = block.ahead.done = block.ahead.per_step = 0
        block.columns = <const char**>(tile + tile_size * self.used.shape[0])
        with nogil:
            if tile_size:
                self.walk_tiles(&block, cells.views, tile, chosen, start, n, &out[0])
            else:
                self.walk_in_place(&block, cells.views, chosen, start, n, &out[0])
        PyMem_Free(tile)
        return result

    cdef bint reads_in_place(self, const ColumnView* views) noexcept:
        """Whether the tested columns are plain numbers of one common type and stride."""
        cdef const ColumnView* first = &views[self.used[0]]
        cdef const ColumnView* view
        cdef Py_ssize_t j
        for j in range(self.used.shape[0]):
            view = &views[self.used[j]]
            if view.coded or view.storage != first.storage or view.stride != first.stride:
                return False
        return first.storage in (FLOAT64, FLOAT32, UINT8)

    cdef void walk_in_place(
        self, Block* block, const ColumnView* views, const uint32_t* rows,
        Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
    ) noexcept nogil:
        cdef const ColumnView* first = &views[self.used[0]]
        cdef Py_ssize_t i, done = 0, stride = first.stride
        cdef bint plain = self.only_thresholds
        if rows == NULL and n > BLOCK:
            plan_fetches(&block.ahead, views, &self.used[0], self.used.shape[0], self.depth)
        for i in range(self.used.shape[0]):
            block.columns[self.used[i]] = views[self.used[i]].data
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
                plain = walk(self, block, <double*>NULL, plain, out + done)
            elif first.storage == FLOAT32:
                plain = walk(self, block, <float*>NULL, plain, out + done)
            else:
                plain = walk(self, block, <uint8_t*>NULL, plain, out + done)
            done += min(n - done, BLOCK)

    cdef void walk_tiles(
        self, Block* block, const ColumnView* views, double* tile, const uint32_t* rows,
        Py_ssize_t start, Py_ssize_t n, Py_ssize_t* out,
    ) noexcept nogil:
        """Copies the tested columns of each block to float64 first."""
        cdef Py_ssize_t i, size, done = 0
        cdef bint plain = self.only_thresholds
        while done < n:
            block.n = size = min(n - done, BLOCK)
            for i in range(self.used.shape[0]):
                block.columns[self.used[i]] = <const char*>(tile + i * size)
                if rows == NULL:
                    column_slice(&views[self.used[i]], start + done, size, tile + i * size)
                else:
                    column_gather(&views[self.used[i]], rows + done, size, tile + i * size)
            for i in range(size):
                block.offsets[i] = i * sizeof(double)
            plain = walk(self, block, tile, plain, out + done)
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
        self.waiting = <Part*>allocate(2 * n_nodes, sizeof(Part))
        self.ends = self.waiting + n_nodes

    def __dealloc__(self):
        PyMem_Free(self.waiting)


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count, size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline Py_ssize_t table_size(const Split* split) noexcept nogil:
    """An entry for each code up to the last that is listed, and one for the rest; or 0."""
    cdef Py_ssize_t size = split.listed[split.n_listed - 1] + 2 if split.n_listed else 1
    return size if size <= FREE_ENTRIES + 8 * <Py_ssize_t>split.n_listed else 0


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
            nodes[i] = router.after(node, value)
            continue
        size = fabs(value)
        size = size if size < lookups[node].last else lookups[node].last
        entry = <Py_ssize_t>size | -<Py_ssize_t>(value != value)
        nodes[i] = lookups[node].table[entry] + (value > steps[node].threshold)


cdef bint walk(
    Router router, Block* block, const stored* kind, bint plain, Py_ssize_t* out
) noexcept nogil:
    """Walks a block to its stops. `plain` until a value is missing, and returns it for the next."""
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
