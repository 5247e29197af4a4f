"""The rules that every cut must pass: when to stop, what a side needs, and who wins a tie."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from fasttree.grow.common._memory cimport reserve
from fasttree.grow.splitting._statistics cimport (
    TARGET_SUM,
    CLASSES,
    ESTIMATE,
    LOSS,
    ROWS,
    WEIGHT,
    classifies,
    stats_combine,
    stats_copy,
    stats_cost,
)
from fasttree.model._branch cimport FRACTIONAL, THRESHOLD
from fasttree.model._impurity cimport ENTROPY, GINI, POISSON, class_cost, portable_log2

from fasttree.model._impurity import CRITERIA

cdef double TIE = 1e-12  # of the node's cost
cdef double SLIVER = 0.1  # of a typical row's weight: the least part worth a branch

GROUPINGS = {"subset": AS_SUBSETS, "multiway": AS_MULTIWAY, "one_vs_rest": AS_ONE_VS_REST}


@cython.final
cdef class Splitter:
    """One thread's search, used for node after node. `root_weight` is that of the whole sample."""

    def __cinit__(self, rules, schema, double root_weight):
        cdef Py_ssize_t j, n = len(schema.features)
        self.buffers, self.arguments = [], (rules, schema, root_weight)
        self.n_features, self.root_weight = n, root_weight
        self.n_classes = len(schema.classes)
        self.summary_width = CLASSES + max(self.n_classes, 2)
        self.criterion = CRITERIA[rules.criterion]
        self.grouping = GROUPINGS[rules.categorical_split]
        self.fractional = rules.missing == "fractional"
        self.choice = BY_GAIN_RATIO if rules.criterion == "gain_ratio" else BY_GAIN
        if rules.c45_min_weight is not None:
            self.choice, self.c45_min_weight = BY_C45, rules.c45_min_weight
        self.per_feature = self.choice != BY_GAIN
        self.max_depth = 1 << 62 if rules.max_depth is None else min(rules.max_depth, 1 << 62)
        self.max_features = min(rules.max_features or n, n)
        self.min_rows_leaf = rules.min_samples_leaf
        self.min_rows_split = max(rules.min_samples_split, 2 * rules.min_samples_leaf)
        self.min_weight_leaf = rules.min_weight_fraction_leaf * root_weight * (1 - TIE)
        self.min_gain = rules.min_impurity_decrease * root_weight
        self.min_cost = max(self.min_gain, rules.min_impurity_split * root_weight)
        self.category_penalty, self.design_effect = rules.category_penalty, rules.design_effect
        self.row_weight = rules.row_weight * (1 - 1e-9) if rules.limits_slivers else 0

        self.best_splits = <SplitInfo*>self.allocate(
            (n if self.per_feature else 1) * sizeof(SplitInfo)
        )
        self.total = <double*>self.allocate(4 * self.summary_width * sizeof(double))
        self.empty_stats = self.total + self.summary_width
        self.known = self.empty_stats + self.summary_width
        self.right = self.known + self.summary_width
        self.monotonic = <int8_t*>self.allocate(n)
        self.n_categories = <int32_t*>self.allocate(3 * n * sizeof(int32_t))
        self.shuffled, self.swapped = self.n_categories + n, self.n_categories + 2 * n
        self.first_category = <Py_ssize_t*>self.allocate((n + 1) * sizeof(Py_ssize_t))
        for j, column in enumerate(schema.features):
            self.shuffled[j] = j
            self.n_categories[j] = len(column.categories) if column.kind == "category" else 0
            self.first_category[j + 1] = self.first_category[j] + self.n_categories[j]
        self.listed = <int32_t*>self.allocate(self.first_category[n] * sizeof(int32_t))
        self.branch_weights = <double*>self.allocate(self.first_category[n] * sizeof(double))
        if rules.monotonic_cst is not None:
            self.constrained = any(rules.monotonic_cst)
            for j in range(n):
                self.monotonic[j] = rules.monotonic_cst[j]

    def another(self):
        """A search by the same rules, for another thread."""
        return Splitter(*self.arguments)

    cdef void* allocate(self, Py_ssize_t size) except NULL:
        """Zeroed memory that lives as long as the search."""
        cdef Buffer buffer = Buffer()
        self.buffers.append(buffer)
        return memset(reserve(buffer, size), 0, size)

    cdef bint may_split(self, const NodeContext* context, double n_rows) noexcept nogil:
        return context.depth < self.max_depth and n_rows >= self.min_rows_split

    cdef bint open(self, const NodeContext* context, const double* summary) noexcept nogil:
        """Turns to a node. False if it must be a leaf."""
        cdef double weight = summary[WEIGHT], largest_term, majority = 0
        cdef Py_ssize_t k
        self.context = context[0]
        if not self.may_split(context, summary[ROWS]) or weight < 2 * self.min_weight_leaf:
            return False
        if context.has_fractions and weight < self.row_weight:
            return False
        if classifies(self.criterion):
            self.cost = class_cost(self.criterion, summary + CLASSES, self.n_classes, weight)
        else:
            self.cost = summary[LOSS]
        if self.cost <= 0:
            return False
        if self.criterion == GINI:
            largest_term = weight
        elif self.criterion == ENTROPY:
            largest_term = weight * (1 + fabs(portable_log2(weight)))
        elif self.criterion == POISSON:
            largest_term = weight * summary[ESTIMATE] * (1 + fabs(portable_log2(summary[ESTIMATE])))
        else:
            largest_term = self.cost
        self.margin = TIE * self.cost + rounding() * largest_term
        if self.cost <= self.margin or self.cost < self.min_cost - self.margin:
            return False
        self.floor = -self.margin
        if self.choice == BY_C45:
            for k in range(self.n_classes):
                majority = max(majority, summary[CLASSES + k])
            if weight < 2 * self.c45_min_weight - c45_epsilon():
                return False
            if weight - majority < c45_epsilon():
                return False
            self.floor = self.margin = c45_epsilon() * weight
        for k in range(self.n_features if self.per_feature else 1):
            self.best_splits[k].split.feature = -1
        for k in range(self.n_drawn):
            self.shuffled[k] = k
            self.shuffled[self.swapped[k]] = self.swapped[k]
        self.n_drawn, self.random_state = 0, context.seed
        return True

    cdef void set_total(
        self, const double* total, Py_ssize_t width, double center, double scale
    ) noexcept nogil:
        """The open node's statistics. `scale` is the size of those they were subtracted from, or 0.
        """
        stats_copy(self.total, total, width)
        self.width, self.center = width, center
        self.total_cost = stats_cost(self.criterion, total, width)
        self.margin += rounding() * scale

    cdef int32_t draw_feature(self) noexcept nogil:
        """The next column to search, or -1: `max_features` at random, and more until one splits."""
        cdef Py_ssize_t k, other, drawn = self.n_drawn
        if drawn == self.n_features:
            return -1
        if drawn >= self.max_features:
            for k in range(drawn if self.per_feature else 1):
                if best_so_far(self, self.shuffled[k]).split.feature >= 0:
                    return -1
        other = drawn
        if self.max_features < self.n_features:
            self.random_state = split_mix(self.random_state)
            other += self.random_state % <uint64_t>(self.n_features - drawn)
        self.shuffled[drawn], self.shuffled[other] = self.shuffled[other], self.shuffled[drawn]
        self.swapped[drawn] = other
        self.n_drawn += 1
        return self.shuffled[drawn]

    cdef int scans(self, int32_t feature, const double* missing, Scan* scans) noexcept nogil:
        """Fills in one scan or two, and says how many. They hold until the next call."""
        cdef double share
        scans.feature, scans.has_missing, scans.missing_left = feature, missing[ROWS] > 0, False
        scans.start, scans.total, scans.cost = self.empty_stats, self.total, self.total_cost
        scans.min_weight, scans.credit = self.min_weight_leaf, 1
        if self.context.has_fractions:
            scans.min_weight = max(scans.min_weight, SLIVER * self.row_weight)
        if scans.has_missing and self.fractional:
            stats_combine(self.known, self.total, -1, missing, self.width)
            scans.total = self.known
            scans.cost = stats_cost(self.criterion, self.known, self.width)
        if self.choice == BY_C45:
            share = 0.1 * scans.total[WEIGHT] / self.n_classes
            if self.n_categories[feature] > 0 or share < self.c45_min_weight + c45_epsilon():
                share = self.c45_min_weight
            elif share > 25 + c45_epsilon():
                share = 25
            scans.min_weight = max(scans.min_weight, share - c45_epsilon())
        if not scans.has_missing or self.fractional:
            return 1
        scans[1] = scans[0]
        scans[1].start, scans[1].missing_left = missing, True
        return 2

    cdef SplitInfo* offer(
        self, const Scan* scan, const double* left, int64_t position
    ) noexcept nogil:
        """Offers the cut with these statistics on its left. Returns it if it is now the best."""
        cdef double* right = self.right
        stats_combine(right, scan.total, -1, left, self.width)
        cdef double gain = gain_of_sides(self, scan, left, right)
        if gain * scan.credit < gain_needed(self, scan.feature):
            return NULL
        if has_no_counts(self, scan, left) or has_no_counts(self, scan, right):
            return NULL
        if not self.constrained:
            return self.consider(scan, gain, position, left, 0, 0)
        return self.consider(
            scan,
            gain,
            position,
            left,
            self.center + left[TARGET_SUM] / left[WEIGHT],
            self.center + right[TARGET_SUM] / right[WEIGHT],
        )

    cdef SplitInfo* consider(
        self,
        const Scan* scan,
        double gain,
        int64_t position,
        const double* left,
        double left_value,
        double right_value,
    ) noexcept nogil:
        """As `offer`, for a known gain. Of `left`, only ROWS and WEIGHT are read."""
        cdef double right_weight = scan.total[WEIGHT] - left[WEIGHT]
        cdef double lighter = min(left[WEIGHT], right_weight)
        cdef int direction = self.monotonic[scan.feature]
        if min(left[ROWS], scan.total[ROWS] - left[ROWS]) < self.min_rows_leaf:
            return NULL
        if lighter < scan.min_weight or lighter <= rounding() * scan.total[WEIGHT]:
            return NULL
        if direction != 0 and breaks_constraint(self, direction, left_value, right_value):
            return NULL
        cdef SplitInfo* info = self.claim(scan, gain * scan.credit, position)
        if info != NULL:
            info.sides[0], info.sides[1] = left[WEIGHT], right_weight
            info.middle = 0.5 * (left_value + right_value)
            if not self.fractional and not scan.has_missing:
                info.split.missing_branch = heaviest(info.sides, 2)
        return info

    cdef SplitInfo* claim(self, const Scan* scan, double gain, int64_t position) noexcept nogil:
        """If this gain wins, starts the best cut afresh, as a threshold, and returns it."""
        cdef SplitInfo* info = best_so_far(self, scan.feature)
        if info.split.feature < 0:
            # C4.5 asks a threshold for some gain, but lets any categorical split into its mean.
            if gain < (self.floor if self.n_categories[scan.feature] == 0 else -self.margin):
                return NULL
        elif gain <= info.gain + self.margin:
            if gain < info.gain - self.margin or scan.feature > info.split.feature:
                return NULL
            if scan.feature == info.split.feature and position >= info.position:
                return NULL
        info.gain, info.position, info.saw_missing = gain, position, scan.has_missing
        info.below, info.above, info.bin, info.branch_weights = 0, 0, -1, NULL
        info.split.feature, info.split.test, info.split.n_children = scan.feature, THRESHOLD, 2
        info.split.threshold, info.split.n_listed, info.split.other_branch = 0, 0, 0
        info.split.missing_branch = FRACTIONAL if self.fractional else 1 - scan.missing_left
        return info

    cdef void adopt(self, Splitter other) noexcept nogil:
        """Takes in what another search found in later columns of the same node."""
        cdef SplitInfo* own
        cdef const SplitInfo* found
        cdef Py_ssize_t k
        for k in range(self.n_features if self.per_feature else 1):
            own, found = &self.best_splits[k], &other.best_splits[k]
            if found.split.feature >= 0:
                if own.split.feature < 0 or found.gain > own.gain + self.margin:
                    own[0] = found[0]

    cdef void offer_missing(self, const Scan* scan, const double* missing) noexcept nogil:
        """Offers the known values against the missing ones, where missing values are learned."""
        cdef SplitInfo* info
        stats_combine(self.known, self.total, -1, missing, self.width)
        info = self.offer(scan, self.known, threshold_position(scan, self.known[ROWS]))
        if info != NULL:
            info.below = info.above = INFINITY

    cdef NodeContext child_context(
        self, const SplitInfo* info, int64_t first, int32_t branch
    ) noexcept nogil:
        """`first` is the record of the open node's first child."""
        cdef NodeContext child = self.context
        cdef int direction = self.monotonic[info.split.feature]
        cdef double middle = min(max(info.middle, child.lower), child.upper)
        child.node_id, child.depth = first + branch, child.depth + 1
        child.seed = split_mix(~child.seed + branch)
        child.has_fractions |= self.fractional and info.saw_missing
        if direction != 0:
            if (direction > 0) == (branch == 0):
                child.upper = middle
            else:
                child.lower = middle
        return child


cdef int32_t heaviest(const double* weights, Py_ssize_t n) noexcept nogil:
    """The last among equals."""
    cdef int32_t branch, best = 0
    for branch in range(1, n):
        if weights[branch] >= weights[best] * (1 - TIE):
            best = branch
    return best


cdef uint64_t split_mix(uint64_t state) noexcept nogil:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)
