"""A tree laid out for walking, with `branch_of` tabulated so that a step takes no branch."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cython cimport final
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint8_t

from fasttree.model._branch cimport LEAF, FRACTIONAL, THRESHOLD

import numpy as np

cdef enum:
    FREE_ENTRIES = 128  # A node's table may have this many entries, and 8 for each it lists.


@final
cdef class Router:
    """Read-only, so threads may share it."""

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
            self.is_fractional |= missing[node] == FRACTIONAL
            self.only_thresholds &= test[node] == THRESHOLD

    cdef tabulate(self):
        cdef Py_ssize_t node, k, size, total = 0
        cdef const Split* split
        cdef double unlisted
        for node in range(self.n_nodes):
            total += 1 + table_size(&self.splits[node])
        self.tables = <uint32_t*>allocate(total, sizeof(uint32_t))
        cdef uint32_t* table = self.tables + 1
        for node in range(self.n_nodes):
            split = &self.splits[node]
            size = table_size(split)
            if size:
                self.lookups[node] = Lookup(size - 1, table)
                (table - 1)[0] = node_after(self, node, NAN)
                unlisted = -INFINITY if split.test == THRESHOLD else size - 1
                table[0] = node_after(self, node, unlisted)
                for k in range(1, size):
                    table[k] = table[0]
                for k in range(split.n_listed):
                    table[split.listed[k]] = node_after(self, node, split.listed[k])
                table += size + 1


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count, size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline Py_ssize_t table_size(const Split* split) noexcept nogil:
    """An entry for each code up to the last that is listed, and one for the rest; or 0."""
    cdef Py_ssize_t size = split.listed[split.n_listed - 1] + 2 if split.n_listed else 1
    return size if size <= FREE_ENTRIES + 8 * <Py_ssize_t>split.n_listed else 0
