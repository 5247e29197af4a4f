"""Shares the features of a large presorted node among threads that would otherwise be idle."""

cimport cython

from fasttree.threads import thread_map

cdef enum:
    CELLS_PER_THREAD = 1 << 18  # the least work that pays for starting a thread


@cython.final
cdef class FeatureParallelSearch:
    def __cinit__(self, PresortedSearch lead):
        self.lead, self.index, self.signals = lead, lead.index, lead.signals
        self.searches = [lead]

    cdef bint plan_threads(self, Py_ssize_t n_rows, Py_ssize_t n_lists) noexcept nogil:
        """Sets how many threads a step of this size gets. Returns whether that is more than one."""
        self.size = min(1 + self.signals.n_idle, n_lists, n_rows * n_lists // CELLS_PER_THREAD)
        return self.size > 1

    cdef int find(self, PresortedNode* node, const double* summary) except -1 nogil:
        """Searches the node that the lead's splitter has open, and drops its constant lists."""
        cdef Py_ssize_t member
        if self.lead.splitter.rules.max_features < self.lead.splitter.rules.n_features:
            return self.lead.search_drawn(node, summary)
        self.unsorted = self.index.add_root_lists(node)
        if self.plan_threads(node.n, node.n_lists):
            self.node, self.summary = node, summary
            with gil:
                while len(self.searches) < self.size:
                    self.searches.append(
                        PresortedSearch(self.lead.splitter.another(), self.index, self.signals)
                    )
                thread_map(self.search_share, range(self.size), self.size)
                for member in range(1, self.size):
                    self.lead.splitter.adopt((<PresortedSearch>self.searches[member]).splitter)
        else:
            self.lead.search_lists(node, summary, 0, node.n_lists, self.unsorted)
        self.index.drop_constant(node)
        return 0

    def search_share(self, Py_ssize_t member):
        cdef PresortedSearch own = self.searches[member]
        cdef Py_ssize_t n = self.node.n_lists
        with nogil:
            if member > 0:
                own.summarise_items(self.node, own.scratch)
                own.splitter.open(&self.node.context, self.summary)
            own.search_lists(
                self.node, self.summary,
                n * member // self.size, n * (member + 1) // self.size, self.unsorted,
            )

    cdef int partition_lists(
        self, Py_ssize_t n, PresortedNode* kept, PresortedNode* moved
    ) except -1 nogil:
        """Follows `PresortedIndex.partition`. `n` is the parent's count of items."""
        self.index.add_lists_like(moved, kept)
        self.index.mark_moved(kept, moved)
        if self.plan_threads(n // 2, kept.n_lists):
            self.node, self.moved, self.n_parent = kept, moved, n
            with gil:
                thread_map(self.partition_share, range(self.size), self.size)
        else:
            self.index.partition_lists(n, kept, moved, 0, kept.n_lists)
        return 0

    def partition_share(self, Py_ssize_t member):
        cdef Py_ssize_t n = self.node.n_lists
        with nogil:
            self.index.partition_lists(
                self.n_parent, self.node, self.moved,
                n * member // self.size, n * (member + 1) // self.size,
            )
