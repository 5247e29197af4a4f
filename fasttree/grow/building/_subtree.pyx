"""Records the nodes that one thread grew, and joins the records of all threads into one tree."""

cimport cython
from libc.string cimport memcpy

from fasttree._hints cimport prefetch
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._splitter cimport Splitter
from fasttree.grow.splitting._statistics cimport CLASSES, ESTIMATE, LOSS, ROWS, WEIGHT, stats_copy

import numpy as np

cdef enum:
    AHEAD = 16  # nodes
    NO_SPLIT = -1  # in `split_of`: a leaf
    FIRST_LINK = -2  # in `split_of`, counting down: a node that another subtree continues

# A tree's arrays are the rows of a few blocks. These are their names, in the order of the rows.
REALS = "weight", "threshold", "below", "above", "gain"
WHOLES = "feature", "n_children", "n_listed", "n_seen_other", "missing_branch", "other_branch"

cdef struct Address:
    int32_t subtree, node

cdef struct Contents:
    int32_t* split_of
    const double* summaries
    const SplitRecord* splits
    const int32_t* listed


@cython.final
cdef class Subtree:
    """Nodes in the order in which they were made. `bounded` adds their monotonic bounds."""

    def __init__(self, key, Py_ssize_t summary_width, bint bounded):
        self.key, self.links = key, []
        self.summary_width, self.width = summary_width, summary_width + 2 * bounded
        self.split_of, self.summaries = Buffer(), Buffer()
        self.splits, self.listed = Buffer(), Buffer()

    def __reduce__(self):
        contents = (
            (<char*>self.split_of.data)[:self.n_nodes * sizeof(int32_t)],
            (<char*>self.summaries.data)[:self.n_nodes * self.width * sizeof(double)],
            (<char*>self.splits.data)[:self.n_splits * sizeof(SplitRecord)],
            (<char*>self.listed.data)[:self.n_listed * sizeof(int32_t)],
        )
        state = self.links, self.n_nodes, self.n_splits, self.n_listed, contents
        return Subtree, (self.key, self.summary_width, self.width > self.summary_width), state

    def __setstate__(self, state):
        cdef Buffer buffer
        cdef bytes content
        self.links, self.n_nodes, self.n_splits, self.n_listed, contents = state
        buffers = self.split_of, self.summaries, self.splits, self.listed
        for buffer, content in zip(buffers, contents):
            memcpy(reserve(buffer, len(content)), <char*>content, len(content))

    cdef int64_t add_nodes(self, Py_ssize_t n) except -1 nogil:
        """Adds `n` leaves, and returns the number of the first."""
        cdef Py_ssize_t node, first = self.n_nodes
        self.n_nodes += n
        cdef int32_t* split_of = <int32_t*>reserve(self.split_of, self.n_nodes * sizeof(int32_t))
        reserve(self.summaries, self.n_nodes * self.width * sizeof(double))
        for node in range(first, self.n_nodes):
            split_of[node] = NO_SPLIT
        return first

    cdef void set_summary(self, const NodeContext* context, const double* summary) noexcept nogil:
        cdef double* record = <double*>self.summaries.data + context.node_id * self.width
        stats_copy(record, summary, self.summary_width)
        if self.width > self.summary_width:
            record[self.width - 2], record[self.width - 1] = context.lower, context.upper

    cdef int64_t set_split(self, int64_t node, const SplitInfo* info) except -1 nogil:
        """Gives the node this split and new children, and returns the number of the first child."""
        cdef int64_t first_child = self.add_nodes(info.split.n_children)
        cdef Py_ssize_t n_listed = info.split.n_listed + info.n_seen_other
        cdef SplitRecord* splits = <SplitRecord*>reserve(
            self.splits, (self.n_splits + 1) * sizeof(SplitRecord)
        )
        splits[self.n_splits] = SplitRecord(
            info.split.threshold, info.below, info.above, info.gain, first_child, self.n_listed,
            info.split.feature, info.split.n_children, info.split.missing_branch,
            info.split.other_branch, info.split.n_listed, info.n_seen_other,
            info.split.test, info.saw_missing,
        )
        (<int32_t*>self.split_of.data)[node] = self.n_splits
        self.n_splits += 1
        if n_listed > 0:
            reserve(self.listed, (self.n_listed + n_listed) * sizeof(int32_t))
            memcpy(<int32_t*>self.listed.data + self.n_listed, info.split.listed, 4 * n_listed)
            self.n_listed += n_listed
        return first_child


def new_subtree(key, Splitter splitter, bint with_root=False):
    """An empty record for this splitter's nodes, or one that holds the tree's root as node 0."""
    cdef Subtree subtree = Subtree(key, splitter.rules.summary_width, splitter.rules.constrained)
    if with_root:
        subtree.links.append((None, 0, subtree.add_nodes(1)))
    return subtree


def join_subtrees(list subtrees, Py_ssize_t n_classes):
    """Returns the arrays of `Nodes`, and the gain of each split.

    The nodes are numbered breadth first, so the result does not show which thread grew what.
    Links whose key is None are roots. If there are several, they come first, by their numbers.
    """
    cdef Subtree subtree = subtrees[0]
    cdef Py_ssize_t number, n = 0, n_listed = 0, n_other = 0, n_links = 0, width = subtree.width
    cdef bint bounded = subtree.width > subtree.summary_width
    cdef Buffer subtree_memory = Buffer(), link_memory = Buffer(), queue_memory = Buffer()
    cdef Contents* contents = <Contents*>reserve(subtree_memory, len(subtrees) * sizeof(Contents))
    cdef Address* links = NULL
    numbers, roots = {}, {}
    for number, subtree in enumerate(subtrees):
        numbers[subtree.key] = number
        n, n_listed = n + subtree.n_nodes, n_listed + subtree.n_listed
        contents[number] = Contents(
            <int32_t*>subtree.split_of.data, <double*>subtree.summaries.data,
            <SplitRecord*>subtree.splits.data, <int32_t*>subtree.listed.data,
        )
    for number, subtree in enumerate(subtrees):
        for key, node, own_root in subtree.links:
            if key is None:
                roots[node] = Address(number, own_root)
                continue
            links = <Address*>reserve(link_memory, (n_links + 1) * sizeof(Address))
            links[n_links] = Address(number, own_root)
            contents[<Py_ssize_t>numbers[key]].split_of[<Py_ssize_t>node] = FIRST_LINK - n_links
            n_links += 1
    n -= n_links  # A linked node is in two subtrees.
    cdef Address* queue = <Address*>reserve(queue_memory, n * sizeof(Address))
    cdef Py_ssize_t i, k, n_queued = len(roots)
    for i in range(n_queued):
        queue[i] = roots[i]

    reals, wholes = np.zeros((len(REALS), n)), np.zeros((len(WHOLES), n), np.int32)
    flags, row_counts = np.zeros((2, n), np.uint8), np.empty(n, np.int64)
    codes = np.empty((2, n_listed), np.int32)
    values = np.empty((n, n_classes)) if n_classes else np.empty((2, n))
    bounds = np.empty((n if bounded else 0, 2))
    cdef double[:, ::1] real = reals, value = values, bound = bounds
    cdef int32_t[:, ::1] whole = wholes, code = codes
    cdef uint8_t[:, ::1] flag = flags
    cdef int64_t[::1] n_rows = row_counts
    cdef Address at
    cdef int32_t which
    cdef const double* summary
    cdef const SplitRecord* split
    cdef const int32_t* listed
    n_listed = 0
    with nogil:
        for i in range(n):
            if i + AHEAD < n_queued:
                at = queue[i + AHEAD]
                prefetch(contents[at.subtree].summaries + at.node * width)
                prefetch(contents[at.subtree].split_of + at.node)
                at = queue[i + AHEAD // 2]
                prefetch(contents[at.subtree].splits + contents[at.subtree].split_of[at.node])
            at = queue[i]
            which = contents[at.subtree].split_of[at.node]
            while which <= FIRST_LINK:
                at = links[FIRST_LINK - which]
                which = contents[at.subtree].split_of[at.node]
            summary = contents[at.subtree].summaries + at.node * width
            n_rows[i], real[0, i], whole[0, i] = <int64_t>summary[ROWS], summary[WEIGHT], -1
            for k in range(n_classes):
                value[i, k] = summary[CLASSES + k]
            if n_classes == 0:
                value[0, i], value[1, i] = summary[ESTIMATE], summary[LOSS]
            if bounded:
                bound[i, 0], bound[i, 1] = summary[width - 2], summary[width - 1]
            if which == NO_SPLIT:
                continue
            split = &contents[at.subtree].splits[which]
            real[1, i], real[2, i], real[3, i] = split.threshold, split.below, split.above
            real[4, i], flag[0, i], flag[1, i] = split.gain, split.test, split.saw_missing
            whole[0, i], whole[1, i], whole[2, i] = split.feature, split.n_children, split.n_listed
            whole[3, i], whole[4, i] = split.n_seen_other, split.missing_branch
            whole[5, i] = split.other_branch
            listed = contents[at.subtree].listed + split.first_listed
            for k in range(split.n_listed):
                code[0, n_listed + k] = listed[k]
            for k in range(split.n_seen_other):
                code[1, n_other + k] = listed[split.n_listed + k]
            for k in range(split.n_children):
                queue[n_queued + k] = Address(at.subtree, split.first_child + k)
            n_listed, n_other = n_listed + split.n_listed, n_other + split.n_seen_other
            n_queued += split.n_children

    arrays = dict(
        (*zip(REALS, reals), *zip(WHOLES, wholes)),
        test=flags[0], saw_missing=flags[1].view(np.bool_), n_rows=row_counts,
        listed=codes[0, :n_listed], seen_other=codes[1, :n_other],
        bounds=bounds if bounded else None,
    )
    if n_classes:
        arrays["class_weights"] = values
    else:
        arrays["estimate"], arrays["loss"] = values
    return arrays, arrays.pop("gain")
