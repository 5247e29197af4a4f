"""Scores splits by absolute error, where a side's cost is its rows' distance from their median.

The node's rows are linked in order of target. Removing them one by one moves the median by about
one link each time, which gives the cost of every prefix of a sequence in linear time.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from fasttree._hints cimport prefetch
from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._sort cimport order_by_value
from fasttree.grow.splitting._splitter cimport gain_needed, threshold_position
from fasttree.grow.splitting._statistics cimport ESTIMATE, LOSS, ROWS, WEIGHT

cdef double BALANCED = 1e-12  # Two halves of the weight this close count as equal.


@cython.final
cdef class Medians:
    def __cinit__(self, Splitter splitter):
        self.splitter = splitter
        self.memory, self.rank_memory, self.group_memory = Buffer(), Buffer(), Buffer()

    cdef int open(
        self, const uint32_t* by_target, Py_ssize_t n, Py_ssize_t n_items, const double* targets,
        const double* weights, double* summary,
    ) except -1 nogil:
        """Links a node's rows, as ranks 1 to n between two sentinels, and writes its summary."""
        cdef Py_ssize_t i, room = n + 2
        cdef Link* link
        cdef double total = 0, lower = 0, loss = 0, median
        self.n = n
        self.ranks = <int32_t*>reserve(self.rank_memory, n_items * sizeof(int32_t))
        self.chain = <Link*>reserve(
            self.memory, room * (2 * sizeof(Link) + 2 * sizeof(Prefix) + sizeof(int32_t))
        )
        self.links = self.chain + room
        self.lefts = <Prefix*>(self.links + room)
        self.rights = self.lefts + room
        self.sequence = <int32_t*>(self.rights + room)
        for i in range(room):
            link = &self.chain[i]
            link.previous, link.next, link.target, link.weight = i - 1, i + 1, 0, 0
            if 0 < i <= n:
                self.ranks[by_target[i - 1]] = i
                link.target = targets[by_target[i - 1]]
                link.weight = 1 if weights == NULL else weights[by_target[i - 1]]
                total += link.weight
        i = 1
        while i < n and 2 * (lower + self.chain[i].weight) < total * (1 - BALANCED):
            lower += self.chain[i].weight
            i += 1
        median = median_at(self.chain, i, n, lower, total)
        for i in range(1, n + 1):
            self.chain[i].target -= median
            loss += self.chain[i].weight * fabs(self.chain[i].target)
        summary[ROWS], summary[WEIGHT], summary[LOSS], summary[ESTIMATE] = n, total, loss, median
        return 0

    cdef void measure(self, Py_ssize_t n_taking_part) noexcept nogil:
        """Fills `lefts` and `rights` for every split of the first `n_taking_part` rows of
        `sequence`. Any later rows lack the feature, and are on neither side.
        """
        cdef Py_ssize_t i, last = n_taking_part - 1
        cdef int32_t* sequence = self.sequence
        memcpy(self.links, self.chain, (self.n + 2) * sizeof(Link))
        measure_prefixes(self.links, sequence, self.n, self.lefts, self.splitter.rules.constrained)
        for i in range(n_taking_part // 2):
            sequence[i], sequence[last - i] = sequence[last - i], sequence[i]
        memcpy(self.links, self.chain, (self.n + 2) * sizeof(Link))
        measure_prefixes(self.links, sequence, self.n, self.rights, self.splitter.rules.constrained)

    cdef inline double gain_of(self, const Scan* scan, Py_ssize_t n_left) noexcept nogil:
        cdef Py_ssize_t n = <Py_ssize_t>scan.total[ROWS]
        return self.lefts[n].loss - self.lefts[n_left].loss - self.rights[n - n_left].loss

    cdef SplitInfo* offer_first(
        self, const Scan* scan, Py_ssize_t n_left, Py_ssize_t position
    ) noexcept nogil:
        """Offers the split with the first `n_left` rows of the sequence on its left."""
        cdef Py_ssize_t n = <Py_ssize_t>scan.total[ROWS]
        cdef const Prefix* left = &self.lefts[n_left]
        cdef const Prefix* right = &self.rights[n - n_left]
        cdef double gain = self.gain_of(scan, n_left), center = self.splitter.node.center
        cdef double stats[2]
        if gain * scan.credit < gain_needed(self.splitter, scan.feature):
            return NULL
        stats[ROWS], stats[WEIGHT] = n_left, left.weight
        return self.splitter.consider(
            scan, gain, position, stats, center + left.median, center + right.median
        )

    cdef void sweep(self, const Scan* scan, const SortedRun* run) noexcept nogil:
        """Offers every threshold. `run.order` must continue with the rows that lack the feature."""
        cdef Py_ssize_t i, n = self.n, start = n - run.n if scan.missing_left else 0
        cdef double below, above, needed = gain_needed(self.splitter, scan.feature)
        cdef SplitInfo* info
        for i in range(n):
            self.sequence[i + start - (n if i + start >= n else 0)] = self.ranks[run.order[i]]
        self.measure(<Py_ssize_t>scan.total[ROWS])
        for i in range(1, run.n):
            if self.gain_of(scan, start + i) * scan.credit < needed:
                continue
            below, above = run.values[run.order[i - 1]], run.values[run.order[i]]
            if below < above:
                info = self.offer_first(scan, start + i, threshold_position(scan, start + i))
                if info != NULL:
                    info.below, info.above = below, above
        if start + run.n < scan.total[ROWS]:
            info = self.offer_first(scan, run.n, threshold_position(scan, run.n))
            if info != NULL:
                info.below = info.above = INFINITY

    cdef int offer_subsets(self, CategorySplitter groups, const SortedRun* run) except -1 nogil:
        """Offers the prefixes of the groups in order of median, which is a heuristic."""
        cdef Py_ssize_t i, group, size, at = 0, length = 0, width = self.splitter.node.width
        cdef Py_ssize_t* starts = <Py_ssize_t*>reserve(
            self.group_memory, groups.n * sizeof(Py_ssize_t)
        )
        cdef SplitInfo* info
        cdef SplitInfo* best = NULL
        for group in range(groups.n):
            starts[group], size = at, <Py_ssize_t>groups.stats[group * width + ROWS]
            groups.keys[group] = group_median(
                self, run.order + at, size, groups.stats[group * width + WEIGHT]
            )
            at += size
        for i in range(at, self.n):
            self.sequence[i] = self.ranks[run.order[i]]
        order_by_value(groups.keys, groups.n, groups.order, groups.scratch)
        at = 0
        for group in range(groups.n):
            size = <Py_ssize_t>groups.stats[groups.order[group] * width + ROWS]
            for i in range(size):
                self.sequence[at + i] = self.ranks[run.order[starts[groups.order[group]] + i]]
            at += size
        self.measure(at)
        at = 0
        for group in range(groups.n - 1):
            at += <Py_ssize_t>groups.stats[groups.order[group] * width + ROWS]
            info = self.offer_first(&groups.scan, at, group)
            if info != NULL:
                best, length = info, group + 1
        if best != NULL:
            groups.describe_prefix(best, length)
        return 0


cdef double group_median(
    Medians medians, const uint32_t* items, Py_ssize_t n, double total
) noexcept nogil:
    """The median of one category's items, which the stable sort has left in order of target."""
    cdef const Link* link
    cdef double reached = 0
    cdef Py_ssize_t i
    for i in range(n - 1):
        link = &medians.chain[medians.ranks[items[i]]]
        reached += link.weight
        if 2 * reached > total * (1 + BALANCED):
            return link.target
        if 2 * reached >= total * (1 - BALANCED):
            return link.target / 2 + medians.chain[medians.ranks[items[i + 1]]].target / 2
    return medians.chain[medians.ranks[items[n - 1]]].target


cdef inline double median_at(
    const Link* links, int32_t middle, Py_ssize_t n, double lower, double total
) noexcept nogil:
    """`middle` is the first link that reaches half the weight. `lower` is the weight before it."""
    cdef const Link* link = &links[middle]
    if link.next <= n and 2 * (lower + link.weight) <= total * (1 + BALANCED):
        return link.target / 2 + links[link.next].target / 2
    return link.target


cdef void measure_prefixes(
    Link* links, const int32_t* sequence, Py_ssize_t n, Prefix* prefixes, bint with_medians
) noexcept nogil:
    cdef double total = 0, target_sum = 0, lower = 0, lower_sum = 0, half, is_lower
    cdef int32_t rank, middle = 1
    cdef Py_ssize_t i, length
    cdef Link* link
    for i in range(1, n + 1):
        total += links[i].weight
        target_sum += links[i].weight * links[i].target
    for length in range(n, 0, -1):
        half = 0.5 * (1 - BALANCED) * total
        while lower + links[middle].weight < half and links[middle].next <= n:
            link = &links[middle]
            lower, lower_sum = lower + link.weight, lower_sum + link.weight * link.target
            middle = link.next
        while (lower >= half or middle > n) and links[middle].previous > 0:
            middle = links[middle].previous
            link = &links[middle]
            lower, lower_sum = lower - link.weight, lower_sum - link.weight * link.target
        prefixes[length].weight = total
        prefixes[length].median = median_at(links, middle, n, lower, total) if with_medians else 0
        prefixes[length].loss = (
            target_sum - 2 * lower_sum - links[middle].target * (total - 2 * lower)
        )
        rank = sequence[length - 1]
        prefetch(&links[sequence[max(length - 8, 0)]])
        link = &links[rank]
        is_lower = rank < middle
        total, target_sum = total - link.weight, target_sum - link.weight * link.target
        lower -= is_lower * link.weight
        lower_sum -= is_lower * link.weight * link.target
        links[link.previous].next, links[link.next].previous = link.next, link.previous
        if rank == middle:
            middle = link.next
