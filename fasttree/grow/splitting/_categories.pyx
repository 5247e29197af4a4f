"""Splits a categorical feature, given the statistics of each category that the node has.

A "group" is the node's rows of one category. Learned missing values are one more group.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.common._sort cimport order_by_value
from fasttree.grow.splitting._splitter cimport (
    AS_MULTIWAY, AS_ONE_VS_REST, cost_of, gain_needed, gain_of_sides, has_no_counts, heaviest,
)
from fasttree.grow.splitting._statistics cimport (
    CLASSES, MANY_CLASSES, MOMENTS, ROWS, SQUARE_SUM, TARGET_SUM, WEIGHT, StatsKind, stats_add,
    stats_clear, stats_combine, stats_copy, stats_cost,
)
from fasttree.model._branch cimport EMPTY, MULTIWAY, SUBSET
from fasttree.model._criteria cimport classifies, criterion_named

cdef enum:
    MAX_EXHAUSTIVE = 12  # Up to this many groups, all subsets are tried: 2,047 of them.
    MAX_ORDERINGS = 8
    AMPLE_ROWS = 10  # Categories with this many rows each, on average, are well filled.
    SHARE_OFFSET = 3 << 15  # Adding it rounds a share to 36 bits, so equal shares stay equal.
    STRETCH = 32  # groups whose prefixes are bounded together


@cython.final
cdef class CategorySplitter:
    """For each feature, call `clear`, `add_group` in order of category, `close` and `offer`."""

    def __cinit__(self, Splitter splitter):
        self.splitter, self.memory, self.scratch = splitter, Buffer(), Buffer()
        self.chance_criterion = criterion_named(
            "gini" if splitter.rules.n_classes else "squared_error"
        )

    cdef int clear(self, Py_ssize_t capacity) except -1 nogil:
        cdef Py_ssize_t room = capacity + 1, width = self.splitter.node.width
        self.left = <double*>reserve(self.memory, (room + 2) * (width + 3) * sizeof(double))
        self.further, self.stats = self.left + width, self.left + 2 * width
        self.keys = self.stats + room * width
        self.codes = <int32_t*>(self.keys + room)
        self.order = <uint32_t*>(self.codes + room)
        self.on_left = <uint8_t*>(self.order + room)
        self.n_known = 0
        return 0

    cdef bint close(self, int32_t feature, const double* missing) noexcept nogil:
        """Adds the group of learned missing values, if any. Returns False if no split is possible.
        """
        cdef Scan scans[2]
        self.n = self.n_known
        if self.splitter.scans(feature, missing, scans) == 2:
            stats_copy(
                self.stats + self.n * self.splitter.node.width, missing, self.splitter.node.width
            )
            self.n += 1
        self.scan = scans[0]
        self.listed = self.splitter.listed + self.splitter.first_category[feature]
        if (
            self.splitter.rules.category_penalty > 0
            and self.splitter.rules.grouping != AS_ONE_VS_REST
            and self.splitter.node.forced_feature < 0
        ):
            if self.n > 2:
                self.scan.credit = self.credit()
        return self.n >= 2 and self.scan.credit > 0

    cdef double credit(self) noexcept nogil:
        """The share of the differences between the groups that chance cannot account for.

        On pure noise, a branch for each of k groups gains about one row's cost times a chi-squared
        variable, under Gini or squared error. Two groups go unpenalised, as a threshold has two
        sides.
        """
        cdef const Criterion* criterion = self.chance_criterion
        cdef StatsKind kind = self.splitter.node.kind
        cdef const double* total = self.splitter.node.total
        cdef Py_ssize_t group, width = self.splitter.node.width
        cdef double freedom = self.n - 2, cost = stats_cost(criterion, kind, total, width)
        cdef double gain = stats_cost(criterion, kind, self.scan.total, width)
        if kind == MOMENTS:
            cost += total[SQUARE_SUM]
        for group in range(self.n):
            gain -= stats_cost(criterion, kind, self.stats + group * width, width)
        cdef double chance = (
            (freedom + self.splitter.rules.category_penalty * sqrt(2 * freedom))
            * self.splitter.rules.design_effect * cost / total[ROWS]
        )
        cdef double credit = 1 - chance / gain if gain > max(chance, 0) else 0
        # A few well-filled categories cannot memorise rows, and may pay off further down (XOR).
        if self.n <= MAX_EXHAUSTIVE and total[ROWS] >= AMPLE_ROWS * self.n:
            return max(credit, 0.01)
        return credit

    cdef int offer(self) except -1 nogil:
        cdef const double* total = self.splitter.node.total
        cdef Py_ssize_t k, ordering
        cdef Py_ssize_t by = TARGET_SUM, n_classes = 0, width = self.splitter.node.width
        cdef Py_ssize_t previous = -1
        if self.splitter.rules.grouping == AS_MULTIWAY and self.n_known >= 2:
            self.offer_multiway()
            return 0
        if self.splitter.rules.grouping == AS_ONE_VS_REST:
            self.offer_each()
            return 0
        if self.splitter.node.kind == MANY_CLASSES:
            for k in range(CLASSES, width):
                if total[k] > 0:
                    n_classes, by = n_classes + 1, k
        if n_classes <= 2:
            # Some prefix in order of mean is the best of all subsets (Fisher, 1958).
            return self.offer_prefixes(by, 0)
        if self.n <= MAX_EXHAUSTIVE:
            self.offer_all_subsets()
            return 0
        for ordering in range(min(n_classes, MAX_ORDERINGS)):
            previous = next_heaviest_class(total, width, previous)
            self.offer_prefixes(previous, ordering)
        return 0

    cdef void offer_multiway(self) noexcept nogil:
        """Offers one branch for each category. Learned missing values join the branch where they
        cost least.
        """
        cdef Py_ssize_t group, width = self.splitter.node.width
        cdef Py_ssize_t n_heavy = 0, n_too_small = 0, host = -1
        cdef const double* stats
        cdef const double* missing = self.stats + self.n_known * width
        cdef double cost, extra, least = INFINITY, gain = self.scan.cost
        for group in range(self.n_known):
            stats = self.stats + group * width
            gain -= cost_of(self.splitter, stats)
            n_heavy += stats[WEIGHT] >= self.scan.min_weight
            n_too_small += self.is_too_small(stats)
        if self.splitter.rules.fractional and n_heavy < 2:
            return
        if self.n > self.n_known:
            for group in range(self.n_known):
                stats = self.stats + group * width
                stats_combine(self.left, stats, 1, missing, width)
                if n_too_small - self.is_too_small(stats) + self.is_too_small(self.left) == 0:
                    cost = cost_of(self.splitter, self.left)
                    extra = cost - cost_of(self.splitter, stats)
                    if extra < least - self.splitter.node.margin:
                        least, host = extra, group
            gain -= least
        if host < 0 and (n_too_small > 0 or self.n > self.n_known):
            return
        cdef SplitInfo* info = self.splitter.claim(&self.scan, gain * self.scan.credit, 0)
        if info == NULL:
            return
        cdef Py_ssize_t first = self.splitter.first_category[self.scan.feature]
        info.branch_weights = self.splitter.branch_weights + first
        for group in range(self.n_known):
            self.listed[group] = self.codes[group]
            info.branch_weights[group] = self.stats[group * width + WEIGHT]
        info.split.test, info.split.other_branch, info.split.listed = MULTIWAY, EMPTY, self.listed
        info.split.n_children = info.split.n_listed = self.n_known
        if host >= 0:
            info.split.missing_branch = host
            info.branch_weights[host] += missing[WEIGHT]
        elif not self.splitter.rules.fractional:
            info.split.missing_branch = heaviest(info.branch_weights, self.n_known)

    cdef inline bint is_too_small(self, const double* branch) noexcept nogil:
        return (
            branch[ROWS] < self.splitter.rules.min_rows_leaf
            or branch[WEIGHT] < self.splitter.rules.min_weight_leaf
            or has_no_counts(self.splitter, &self.scan, branch)
        )

    cdef void offer_each(self) noexcept nogil:
        """Offers each group against all the others."""
        cdef Py_ssize_t group
        cdef SplitInfo* info
        cdef SplitInfo* best = NULL
        for group in range(self.n if self.n > 2 else 1):  # Two groups give only one split.
            info = self.splitter.offer(
                &self.scan, self.stats + group * self.splitter.node.width, group
            )
            best = best if info == NULL else info
        if best == NULL:
            return
        best.split.test, best.split.listed = SUBSET, self.listed
        if best.position < self.n_known:
            self.listed[0] = self.codes[best.position]
            best.split.n_listed, best.split.other_branch = 1, 1
        else:
            best.sides[0], best.sides[1] = best.sides[1], best.sides[0]
        for group in range(self.n_known):
            if group != best.position:
                self.listed[best.split.n_listed + best.n_seen_other] = self.codes[group]
                best.n_seen_other += 1

    cdef void offer_all_subsets(self) noexcept nogil:
        """Offers every subset, in Gray code order so that one group changes sides at each step. The
        last group stays on the right.
        """
        cdef Py_ssize_t step, group, mask = 0, width = self.splitter.node.width
        cdef SplitInfo* info
        cdef SplitInfo* best = NULL
        stats_clear(self.left, width)
        for step in range(1, 1 << (self.n - 1)):
            group = 0
            while not step >> group & 1:
                group += 1
            mask ^= 1 << group
            stats_combine(
                self.left, self.left, 2 * (mask >> group & 1) - 1, self.stats + group * width, width
            )
            info = self.splitter.offer(&self.scan, self.left, mask)
            best = best if info == NULL else info
        if best != NULL:
            for group in range(self.n):
                self.on_left[group] = best.position >> group & 1
            self.describe(best)

    cdef int offer_prefixes(self, Py_ssize_t by, Py_ssize_t ordering) except -1 nogil:
        """Orders the groups by entry `by` of their statistics per unit of weight, and offers each
        prefix. `ordering` numbers this order among those tried, for ties.
        """
        cdef Py_ssize_t i, start = 0, length = 0, width = self.splitter.node.width
        cdef SplitInfo* info
        cdef SplitInfo* best = NULL
        cdef double offset = SHARE_OFFSET if classifies(self.splitter.rules.criterion) else 0
        cdef bint can_skip = (
            self.splitter.node.kind == MANY_CLASSES and self.splitter.rules.criterion.concave
        )
        for i in range(self.n):
            self.keys[i] = offset + self.stats[i * width + by] / self.stats[i * width + WEIGHT]
        order_by_value(self.keys, self.n, self.order, self.scratch)
        stats_clear(self.left, width)
        while start < self.n - 1:
            if not can_skip or start + STRETCH >= self.n or not self.try_skip(start):
                for i in range(start, min(start + STRETCH, self.n - 1)):
                    stats_add(self.left, self.stats + self.order[i] * width, width)
                    info = self.splitter.offer(&self.scan, self.left, ordering * self.n + i)
                    if info != NULL:
                        best, length = info, i + 1
            start += STRETCH
        if best != NULL:
            self.describe_prefix(best, length)
        return 0

    cdef bint try_skip(self, Py_ssize_t start) noexcept nogil:
        """Adds the next STRETCH groups to the left side at once, if no split among them could win
        even if they cost nothing. Returns whether it did.
        """
        cdef Py_ssize_t i, width = self.splitter.node.width
        cdef double* right = self.splitter.right
        stats_copy(self.further, self.left, width)
        for i in range(start, start + STRETCH):
            stats_add(self.further, self.stats + self.order[i] * width, width)
        stats_combine(right, self.scan.total, -1, self.further, width)
        cdef double bound = gain_of_sides(self.splitter, &self.scan, self.left, right)
        if not bound * self.scan.credit < gain_needed(self.splitter, self.scan.feature):
            return False
        stats_copy(self.left, self.further, width)
        return True

    cdef void describe_prefix(self, SplitInfo* info, Py_ssize_t length) noexcept nogil:
        cdef Py_ssize_t i
        memset(self.on_left, 0, self.n)
        for i in range(length):
            self.on_left[self.order[i]] = True
        self.describe(info)

    cdef void describe(self, SplitInfo* info) noexcept nogil:
        """Fills in the subset split that `on_left` gives, with the lowest category on branch 0."""
        cdef uint8_t first_side = self.on_left[0]
        cdef Py_ssize_t group
        cdef int32_t other
        if not first_side:
            info.sides[0], info.sides[1] = info.sides[1], info.sides[0]
        if self.n > self.n_known:
            other = self.on_left[self.n_known] != first_side
        else:
            other = heaviest(info.sides, 2)
        info.split.test, info.split.listed, info.split.other_branch = SUBSET, self.listed, other
        if not self.splitter.rules.fractional:
            info.split.missing_branch = other
        for group in range(self.n_known):
            if (self.on_left[group] != first_side) != other:
                self.listed[info.split.n_listed] = self.codes[group]
                info.split.n_listed += 1
        for group in range(self.n_known):
            if (self.on_left[group] != first_side) == other:
                self.listed[info.split.n_listed + info.n_seen_other] = self.codes[group]
                info.n_seen_other += 1


cdef Py_ssize_t next_heaviest_class(
    const double* total, Py_ssize_t width, Py_ssize_t previous
) noexcept nogil:
    """The position in `total` of the class that follows `previous`, by falling weight and then by
    number.
    """
    cdef Py_ssize_t k, best = -1
    for k in range(CLASSES, width):
        if previous >= 0:
            if total[k] > total[previous] or (total[k] == total[previous] and k <= previous):
                continue
        if best < 0 or total[k] > total[best]:
            best = k
    return best
