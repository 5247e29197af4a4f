"""The rules that every split must pass: when to stop, what a side needs, and who wins a tie."""

cimport cython
from libc.math cimport INFINITY

from fasttree.grow.splitting._statistics cimport (
    CLASSES, ESTIMATE, LOSS, WEIGHT, stats_combine, stats_copy, stats_kind,
)
from fasttree.model._branch cimport FRACTIONAL, THRESHOLD
from fasttree.model._criteria cimport classifies, criterion_named
from fasttree.model._logarithm cimport portable_log2

import numpy as np

cdef double TIE = 1e-12  # Gains within this share of the node's cost are tied.
cdef double SLIVER = 0.1  # of a typical row's weight: the least part worth a branch

GROUPINGS = {"subset": AS_SUBSETS, "multiway": AS_MULTIWAY, "one_vs_rest": AS_ONE_VS_REST}


@cython.final
cdef class Splitter:
    """Belongs to one thread, and is reused for node after node. With `per_feature` it keeps the
    best split of every feature, even if the rules need only the best of all.
    """

    def __cinit__(self, rules, schema, double root_weight, bint per_feature=False):
        cdef Py_ssize_t j, n = len(schema.features)
        self.arena, self.arguments = Arena(), (rules, schema, root_weight, per_feature)
        self.read_rules(rules, schema, root_weight)
        self.rules.per_feature = per_feature or self.rules.choice != BY_GAIN
        self.best_splits = <SplitInfo*>self.arena.zeros(n_best_splits(self) * sizeof(SplitInfo))
        self.node.total, self.empty_stats = self.new_stats(), self.new_stats()
        self.known, self.right = self.new_stats(), self.new_stats()
        self.drawn.shuffled = <int32_t*>self.arena.zeros(n * sizeof(int32_t))
        self.drawn.swapped = <int32_t*>self.arena.zeros(n * sizeof(int32_t))
        self.first_category = <Py_ssize_t*>self.arena.zeros((n + 1) * sizeof(Py_ssize_t))
        for j in range(n):
            self.drawn.shuffled[j] = j
            self.first_category[j + 1] = self.first_category[j] + self.rules.n_categories[j]
        self.listed = <int32_t*>self.arena.zeros(self.first_category[n] * sizeof(int32_t))
        self.branch_weights = <double*>self.arena.zeros(self.first_category[n] * sizeof(double))

    cdef void read_rules(self, rules, schema, double root_weight) except *:
        cdef Py_ssize_t j, n = len(schema.features)
        self.rules.n_features, self.rules.root_weight = n, root_weight
        self.rules.n_classes = len(schema.classes)
        self.rules.summary_width = CLASSES + max(self.rules.n_classes, 2)
        self.rules.criterion = criterion_named(rules.criterion)
        self.rules.grouping = GROUPINGS[rules.categorical_split]
        self.rules.fractional = rules.missing == "fractional"
        self.rules.choice = BY_GAIN_RATIO if rules.criterion == "gain_ratio" else BY_GAIN
        if rules.c45_min_weight is not None:
            self.rules.choice, self.rules.c45_min_weight = BY_C45, rules.c45_min_weight
        self.rules.max_depth = 1 << 62 if rules.max_depth is None else min(rules.max_depth, 1 << 62)
        self.rules.max_features = min(rules.max_features or n, n)
        self.rules.min_rows_leaf = rules.min_samples_leaf
        self.rules.min_rows_split = max(rules.min_samples_split, 2 * rules.min_samples_leaf)
        self.rules.min_weight_leaf = rules.min_weight_fraction_leaf * root_weight * (1 - TIE)
        self.rules.min_gain = rules.min_impurity_decrease * root_weight
        self.rules.min_cost = max(self.rules.min_gain, rules.min_impurity_split * root_weight)
        self.rules.break_even_gain = rules.break_even_gain
        self.rules.min_cost = max(self.rules.min_cost, rules.break_even_gain)
        self.rules.n_split_first = len(rules.split_first)
        self.rules.split_first = <int32_t*>self.arena.zeros(
            (self.rules.n_split_first + 1) * sizeof(int32_t)
        )
        for j, feature in enumerate(rules.split_first):
            if not 0 <= feature < n:
                raise ValueError(f"split_first names feature {feature}, but there are {n}")
            self.rules.split_first[j] = feature
        self.rules.category_penalty = rules.category_penalty
        self.rules.design_effect = rules.design_effect
        self.rules.row_weight = rules.row_weight * (1 - 1e-9) if rules.limits_slivers else 0
        self.rules.monotonic = <int8_t*>self.arena.zeros(n)
        self.rules.n_categories = <int32_t*>self.arena.zeros(n * sizeof(int32_t))
        for j, column in enumerate(schema.features):
            self.rules.n_categories[j] = len(column.categories) if column.kind == "category" else 0
        if rules.monotonic_cst is not None:
            self.rules.constrained = any(rules.monotonic_cst)
            for j in range(n):
                self.rules.monotonic[j] = rules.monotonic_cst[j]

    def another(self):
        """A splitter with the same rules, for another thread."""
        return Splitter(*self.arguments)

    cdef double* new_stats(self) except NULL:
        """Room for one set of statistics, all zeros, that lives as long as the splitter."""
        return <double*>self.arena.zeros(self.rules.summary_width * sizeof(double))

    cdef bint may_split(self, const NodeContext* context, double n_rows) noexcept nogil:
        """Whether its path and row count allow a split, which is known before a node is summarised.
        """
        if context.depth >= self.rules.n_split_first:
            if context.shortfall > 0 and context.shortfall > allowed_shortfall(n_rows):
                return False
        return context.depth < self.rules.max_depth and n_rows >= self.rules.min_rows_split

    cdef bint open(self, const NodeContext* context, const double* summary) noexcept nogil:
        """Starts the search of a node. Returns False if the node must be a leaf."""
        cdef const Criterion* criterion = self.rules.criterion
        cdef double weight = summary[WEIGHT], largest_term, majority = 0
        cdef Py_ssize_t k
        cdef bint is_forced = context.depth < self.rules.n_split_first and not context.released
        self.node.context = context[0]
        self.node.forced_feature = self.rules.split_first[context.depth] if is_forced else -1
        if not self.may_split(context, summary[ROWS]) or weight < 2 * self.rules.min_weight_leaf:
            return False
        if context.has_fractions and weight < self.rules.row_weight:
            return False
        if classifies(criterion):
            for k in range(self.rules.n_classes):
                majority = max(majority, summary[CLASSES + k])
            if majority >= weight:
                return False
            self.node.cost = criterion.class_cost(summary + CLASSES, self.rules.n_classes, weight)
        else:
            self.node.cost = summary[LOSS]
        if self.node.cost <= 0:
            return False
        largest_term = self.node.cost
        if criterion.largest_term != NULL:
            largest_term = criterion.largest_term(weight, summary[ESTIMATE])
        self.node.margin = TIE * self.node.cost + rounding() * largest_term
        if self.node.cost <= self.node.margin:
            return False
        if self.node.cost < self.rules.min_cost - self.node.margin and not is_forced:
            return False
        self.node.floor = -self.node.margin
        self.node.min_gain = 0 if is_forced else self.rules.min_gain
        if self.rules.break_even_gain > 0 and context.depth >= self.rules.n_split_first:
            # A split that gains less would end both its branches, and then be pruned itself.
            self.node.min_gain = max(
                self.node.min_gain,
                self.rules.break_even_gain
                * min(1 + context.shortfall - allowed_shortfall(summary[ROWS]), 1),
            )
        if self.rules.choice == BY_C45:
            if weight < 2 * self.rules.c45_min_weight - c45_epsilon():
                return False
            if weight - majority < c45_epsilon():
                return False
            self.node.margin = c45_epsilon() * weight
            self.node.floor = -self.node.margin if is_forced else self.node.margin
        for k in range(n_best_splits(self)):
            self.best_splits[k].split.feature = -1
        for k in range(self.drawn.n):
            self.drawn.shuffled[k] = k
            self.drawn.shuffled[self.drawn.swapped[k]] = self.drawn.swapped[k]
        self.drawn.n, self.drawn.random_state = 0, context.seed
        return True

    cdef bint release(self, NodeContext* context, const double* summary) noexcept nogil:
        """Follows a search. If that was of a forced feature which could not split the node, opens
        the node again for all features. Returns whether it has to be searched again.
        """
        cdef int32_t feature = self.node.forced_feature
        if feature < 0 or best_so_far(self, feature).split.feature >= 0:
            return False
        context.released = True
        return self.open(context, summary)

    cdef void set_total(
        self, const double* total, Py_ssize_t width, double center, double scale
    ) noexcept nogil:
        """Takes the open node's statistics. If they came from subtracting histograms, `scale` is
        the size of the sums involved, which widens the tie margin. Otherwise it is 0.
        """
        stats_copy(self.node.total, total, width)
        self.node.width, self.node.center = width, center
        self.node.kind = stats_kind(self.rules.criterion, width - CLASSES)
        self.node.total_cost = cost_of(self, total)
        self.node.margin += rounding() * scale
        # A split far below `min_gain` can neither be taken nor decide a tie, so it need not be
        # found. It does matter where it counts in a mean, or ends the drawing of features.
        if (
            self.node.min_gain > 0 and not self.rules.per_feature
            and self.rules.max_features == self.rules.n_features
        ):
            self.node.floor = max(self.node.floor, self.node.min_gain - 16 * self.node.margin)

    cdef int32_t draw_feature(self) noexcept nogil:
        """The next feature to search, or -1 when there is none. It draws `max_features` at random,
        and goes on drawing only while none of them has given a split.
        """
        cdef int32_t* shuffled = self.drawn.shuffled
        cdef Py_ssize_t k, n = self.drawn.n, other = n
        if n == self.rules.n_features:
            return -1
        if self.node.forced_feature >= 0:
            if n > 0:
                return -1
            other = self.node.forced_feature
        elif n >= self.rules.max_features:
            for k in range(n if self.rules.per_feature else 1):
                if best_so_far(self, shuffled[k]).split.feature >= 0:
                    return -1
        if self.rules.max_features < self.rules.n_features and self.node.forced_feature < 0:
            self.drawn.random_state = split_mix(self.drawn.random_state)
            other += self.drawn.random_state % <uint64_t>(self.rules.n_features - n)
        shuffled[n], shuffled[other] = shuffled[other], shuffled[n]
        self.drawn.swapped[n], self.drawn.n = other, n + 1
        return shuffled[n]

    cdef int scans(self, int32_t feature, const double* missing, Scan* scans) noexcept nogil:
        """Fills in the one or two scans of a feature, and returns how many. `missing` is the
        statistics of the rows that lack it. The scans are valid until the next call.
        """
        cdef double share
        scans[0] = Scan(
            feature=feature, has_missing=missing[ROWS] > 0, missing_left=False,
            start=self.empty_stats, total=self.node.total, cost=self.node.total_cost,
            min_weight=self.rules.min_weight_leaf, credit=1,
        )
        if self.node.context.has_fractions:
            scans.min_weight = max(scans.min_weight, SLIVER * self.rules.row_weight)
        if scans.has_missing and self.rules.fractional:
            stats_combine(self.known, self.node.total, -1, missing, self.node.width)
            scans.total = self.known
            scans.cost = cost_of(self, self.known)
        if self.rules.choice == BY_C45:
            share = 0.1 * scans.total[WEIGHT] / self.rules.n_classes
            if (
                self.rules.n_categories[feature] > 0
                or share < self.rules.c45_min_weight + c45_epsilon()
            ):
                share = self.rules.c45_min_weight
            elif share > 25 + c45_epsilon():
                share = 25
            scans.min_weight = max(scans.min_weight, share - c45_epsilon())
        if not scans.has_missing or self.rules.fractional:
            return 1
        scans[1] = scans[0]
        scans[1].start, scans[1].missing_left = missing, True
        return 2

    cdef SplitInfo* offer(
        self, const Scan* scan, const double* left, int64_t position
    ) noexcept nogil:
        """Scores the split with these statistics on its left. If it is now the best, returns it for
        the caller to fill in its threshold or categories. Otherwise returns NULL.
        """
        cdef double* right = self.right
        stats_combine(right, scan.total, -1, left, self.node.width)
        cdef double gain = gain_of_sides(self, scan, left, right)
        if gain * scan.credit < gain_needed(self, scan.feature):
            return NULL
        if has_no_counts(self, scan, left) or has_no_counts(self, scan, right):
            return NULL
        if not self.rules.constrained:
            return self.consider(scan, gain, position, left, 0, 0)
        return self.consider(
            scan,
            gain,
            position,
            left,
            self.node.center + left[TARGET_SUM] / left[WEIGHT],
            self.node.center + right[TARGET_SUM] / right[WEIGHT],
        )

    cdef SplitInfo* consider(
        self, const Scan* scan, double gain, int64_t position, const double* left,
        double left_value, double right_value,
    ) noexcept nogil:
        """As `offer`, for a split whose gain and two predictions are already known. Of `left`, only
        ROWS and WEIGHT are read.
        """
        cdef double right_weight = scan.total[WEIGHT] - left[WEIGHT]
        cdef double lighter = min(left[WEIGHT], right_weight)
        cdef int direction = self.rules.monotonic[scan.feature]
        if min(left[ROWS], scan.total[ROWS] - left[ROWS]) < self.rules.min_rows_leaf:
            return NULL
        if lighter < scan.min_weight or lighter <= rounding() * scan.total[WEIGHT]:
            return NULL
        if direction != 0 and breaks_constraint(self, direction, left_value, right_value):
            return NULL
        cdef SplitInfo* info = self.claim(scan, gain * scan.credit, position)
        if info != NULL:
            info.sides[0], info.sides[1] = left[WEIGHT], right_weight
            info.middle = 0.5 * (left_value + right_value)
            if not self.rules.fractional and not scan.has_missing:
                info.split.missing_branch = heaviest(info.sides, 2)
        return info

    cdef SplitInfo* claim(self, const Scan* scan, double gain, int64_t position) noexcept nogil:
        """Applies the tie rule. If this gain wins, resets the best split to a plain threshold split
        of the scan's feature and returns it. Otherwise returns NULL.
        """
        cdef SplitInfo* info = best_so_far(self, scan.feature)
        if info.split.feature < 0:
            # In C4.5 a threshold needs some gain, but any categorical split counts in the mean.
            if (
                gain < (
                    self.node.floor
                    if self.rules.n_categories[scan.feature] == 0 else -self.node.margin
                )
            ):
                return NULL
        elif gain <= info.gain + self.node.margin:
            if gain < info.gain - self.node.margin or scan.feature > info.split.feature:
                return NULL
            if scan.feature == info.split.feature and position >= info.position:
                return NULL
        info.gain, info.position, info.saw_missing = gain, position, scan.has_missing
        info.below, info.above, info.bin, info.branch_weights = 0, 0, -1, NULL
        info.split.feature, info.split.test, info.split.n_children = scan.feature, THRESHOLD, 2
        info.split.threshold, info.split.n_listed, info.split.other_branch = 0, 0, 0
        info.n_seen_other = 0
        info.split.missing_branch = FRACTIONAL if self.rules.fractional else 1 - scan.missing_left
        return info

    cdef void begin_penalty(self, double penalty) noexcept nogil:
        """Says that `penalty` will come off the gain of the next feature's best threshold.
        Thresholds that gain far less can neither win nor decide a tie, so they are refused early.
        """
        self.node.floor = max(self.node.margin, penalty - 16 * self.node.margin)

    cdef void end_penalty(self, int32_t feature, double penalty) noexcept nogil:
        """Takes the penalty off, and drops the feature's split if no gain is left. C4.5 only."""
        cdef SplitInfo* best = best_so_far(self, feature)
        self.node.floor = self.node.margin
        best.gain -= penalty
        if best.gain < self.node.margin:
            best.split.feature = -1

    cdef void adopt(self, Splitter other) noexcept nogil:
        """Takes over any better splits that another splitter found in later features of this node.
        """
        cdef SplitInfo* own
        cdef const SplitInfo* found
        cdef Py_ssize_t k
        for k in range(n_best_splits(self)):
            own, found = &self.best_splits[k], &other.best_splits[k]
            if found.split.feature >= 0:
                if own.split.feature < 0 or found.gain > own.gain + self.node.margin:
                    own[0] = found[0]

    cdef void offer_missing(self, const Scan* scan, const double* missing) noexcept nogil:
        """Offers the split "is missing", with the known values on the left."""
        cdef SplitInfo* info
        stats_combine(self.known, self.node.total, -1, missing, self.node.width)
        info = self.offer(scan, self.known, threshold_position(scan, self.known[ROWS]))
        if info != NULL:
            info.below = info.above = INFINITY

    cdef NodeContext child_context(
        self, const SplitInfo* info, int64_t first, int32_t branch
    ) noexcept nogil:
        """The context of one child of the open node. `first` is the first child's `node_id`."""
        cdef NodeContext child = self.node.context
        cdef int direction = self.rules.monotonic[info.split.feature]
        cdef double middle = min(max(info.middle, child.lower), child.upper)
        child.node_id, child.depth = first + branch, child.depth + 1
        child.seed = child_seed(child.seed, branch)
        child.has_fractions |= self.rules.fractional and info.saw_missing
        child.released, child.path_gain = False, path_gain_below(self, info)
        if self.node.forced_feature < 0 and self.rules.break_even_gain > 0:
            child.shortfall = max(child.shortfall + 1 - info.gain / self.rules.break_even_gain, 0)
        if direction != 0:
            if (direction > 0) == (branch == 0):
                child.upper = middle
            else:
                child.lower = middle
        return child


cdef inline double allowed_shortfall(double n_rows) noexcept nogil:
    """Pruning keeps a poor split only if those below it make up for what it lacks. A large node has
    more splits to come, and so may fall further behind before its branch is given up.
    """
    return 0.4 + 0.2 * portable_log2(max(n_rows / 64, 1))


cdef int32_t heaviest(const double* weights, Py_ssize_t n) noexcept nogil:
    """The branch of greatest weight; the last one among equals."""
    cdef int32_t branch, best = 0
    for branch in range(1, n):
        if weights[branch] >= weights[best] * (1 - TIE):
            best = branch
    return best


def node_seeds(const int32_t[::1] parent, uint64_t root_seed):
    """The seed that each node of a grown tree had in its context."""
    cdef uint64_t[::1] seeds = np.full(parent.shape[0], root_seed, np.uint64)
    cdef Py_ssize_t node, branch = 0
    for node in range(1, parent.shape[0]):
        branch = branch + 1 if parent[node] == parent[node - 1] else 0
        seeds[node] = child_seed(seeds[parent[node]], branch)
    return np.asarray(seeds)


cdef uint64_t child_seed(uint64_t seed, int32_t branch) noexcept nogil:
    return split_mix(~seed + branch)


cdef uint64_t split_mix(uint64_t state) noexcept nogil:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)
