"""Shares the columns of a large listed node among the threads that would otherwise stand idle."""

cimport cython

from fasttree.threads import thread_map

cdef enum:
    CELLS_PER_THREAD = 1 << 18  # pays for starting it


@cython.final
cdef class Team:
    def __cinit__(self, ListSearch lead):
        self.lead, self.lists, self.signals = lead, lead.lists, lead.signals
        self.searches = [lead]

    cdef bint gathers_for(self, Py_ssize_t n_rows, Py_ssize_t n_lists) noexcept nogil:
        self.size = min(1 + self.signals.n_idle, n_lists, n_rows * n_lists // CELLS_PER_THREAD)
        return self.size > 1

    cdef int find(self, Listed* node, const double* summary) except -1 nogil:
        """Offers the cuts of the node that the lead has open, and drops its constant lists."""
        cdef Py_ssize_t member
        if self.lead.search.max_features < self.lead.search.n_features:
            return self.lead.search_drawn(node, summary)
        self.unsorted = self.lists.add_root_lists(node)
        if self.gathers_for(node.n, node.n_lists):
            self.node, self.summary = node, summary
            with gil:
                while len(self.searches) < self.size:
                    self.searches.append(
                        ListSearch(self.lead.search.another(), self.lists, self.signals)
                    )
                thread_map(self.search_share, range(self.size), self.size)
                for member in range(1, self.size):
                    self.lead.search.adopt((<ListSearch>self.searches[member]).search)
        else:
            self.lead.search_lists(node, summary, 0, node.n_lists, self.unsorted)
        self.lists.drop_constant(node)
        return 0

    def search_share(self, Py_ssize_t member):
        cdef ListSearch search = self.searches[member]
        cdef Py_ssize_t n = self.node.n_lists
        with nogil:
            if member > 0:
                search.summarise_items(self.node, search.scratch)
                search.search.open(&self.node.place, self.summary)
            search.search_lists(
                self.node, self.summary,
                n * member // self.size, n * (member + 1) // self.size, self.unsorted,
            )

    cdef int divide_lists(self, Py_ssize_t n, Listed* kept, Listed* moved) except -1 nogil:
        """Follows `Lists.divide`. `n` is the parent's count of items."""
        self.lists.add_lists_like(moved, kept)
        if self.gathers_for(n // 2, kept.n_lists):
            self.node, self.moved, self.n_parent = kept, moved, n
            with gil:
                thread_map(self.divide_share, range(self.size), self.size)
        else:
            self.lists.divide_lists(n, kept, moved, 0, kept.n_lists)
        return 0

    def divide_share(self, Py_ssize_t member):
        cdef Py_ssize_t n = self.node.n_lists
        with nogil:
            self.lists.divide_lists(
                self.n_parent, self.node, self.moved,
                n * member // self.size, n * (member + 1) // self.size,
            )
