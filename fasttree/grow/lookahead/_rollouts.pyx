"""Scores candidate splits of one node, each by the greedy tree that grows below it: a rollout.

The node's features are sorted once. Every search is the engine's `PresortedSearch`, and every split
passes its `Splitter`. Only the partition differs from the builder's: it copies the sorted lists and
leaves the parent's as they are, so that the next candidate can start from them.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fasttree.grow.binning._data cimport TrainingData, row_set
from fasttree.grow.binning._partition cimport branch_shares, fractional_weight
from fasttree.grow.building._packed cimport pack_split
from fasttree.grow.common._memory cimport Buffer, reserve
from fasttree.grow.common._signals cimport Signals
from fasttree.grow.presorted._index cimport PresortedIndex, PresortedNode, SortedList
from fasttree.grow.presorted._search cimport PresortedSearch
from fasttree.grow.splitting._categories cimport CategorySplitter
from fasttree.grow.splitting._choose cimport choose, place_threshold
from fasttree.grow.splitting._splitter cimport (
    AS_ONE_VS_REST, NodeContext, Scan, SplitInfo, Splitter,
)
from fasttree.grow.splitting._statistics cimport (
    CLASSES, LOSS, WEIGHT, stats_add, stats_clear, stats_copy,
)
from fasttree.grow.splitting._sweep cimport SortedRun, run_add, sweep
from fasttree.model._branch cimport FRACTIONAL, SUBSET, Split, branch_of
from fasttree.model._criteria cimport classifies

from fasttree.grow.lookahead.cut import Cut

cdef enum:
    LEFT = 1
    RIGHT = 2  # A fractional item is on both sides.

# A node of the tree that a rollout is growing.
cdef struct TrialNode:
    PresortedNode node
    SplitInfo best  # its feature is -1 if the node cannot be split, or has been
    double cost  # as a leaf
    Py_ssize_t first_listed  # where the categories of `best` lie in `Rollouts.listed`
    Py_ssize_t first_weight  # with fractional rows, where its items' weights lie in `weights`


@cython.final
cdef class Rollouts:
    """Holds the rows of `task`, and belongs to one thread."""

    cdef Splitter splitter
    cdef PresortedIndex index
    cdef PresortedSearch search
    cdef TrialNode root
    cdef double* root_summary
    cdef double* summary  # of the node that is being searched
    cdef double* before  # the statistics of the rows that lie left of a part of a feature's range
    cdef TrialNode* nodes  # those below the root
    cdef Py_ssize_t n_nodes, n_listed, n_weights, store_top, list_top  # what a rollout has in use
    cdef Buffer node_memory, listed, weights

    def __cinit__(self, TrainingData data, Splitter splitter, task):
        cdef NodeContext context = task.context
        self.splitter, self.index = splitter, PresortedIndex(data)
        self.search = PresortedSearch(splitter, self.index, Signals())
        self.root_summary, self.summary = splitter.new_stats(), splitter.new_stats()
        self.before = splitter.new_stats()
        self.node_memory, self.listed, self.weights = Buffer(), Buffer(), Buffer()
        self.index.load(row_set(task.rows, task.weights), &context, &self.root.node)
        with nogil:
            self.index.add_root_lists(&self.root.node)
            self.search.sort_lists(0, self.root.node.n_lists)
            if splitter.rules.fractional:
                memcpy(
                    reserve(self.weights, self.root.node.n * sizeof(double)), self.index.weights,
                    self.root.node.n * sizeof(double),
                )

    @property
    def cost(self):
        """Of the rows as one leaf, once a feature has been searched."""
        return self.root.cost

    def best_cuts(self, int32_t feature, Py_ssize_t n_parts):
        """Pairs of a gain and a cut: the feature's best, the one at its lower quartile (with a gain
        of 0), and the best within each of `n_parts` equal parts of the rows in its order. A
        categorical feature has only the first.
        """
        cdef SplitInfo* best = self.splitter.best_splits
        cdef Scan scans[2]
        cdef Py_ssize_t part, n, start, end
        cdef int i
        if not self.search_feature(feature):
            return []
        found = [self.best_cut()]
        if self.splitter.rules.n_categories[feature] > 0:
            return found
        n = self.search.run.n
        n_parts = min(n_parts, n - 1)
        found.append((0.0, Cut(feature, self.search.run.values[self.search.run.order[n // 4]])))
        for i in range(self.splitter.scans(feature, self.search.missing, scans)):
            stats_copy(self.before, scans[i].start, self.splitter.node.width)
            for part in range(n_parts):
                start, end = (n - 1) * part // n_parts, (n - 1) * (part + 1) // n_parts
                self.search_part(&scans[i], start, end)
                if best.split.feature >= 0:
                    found.append(self.best_cut())
        if n < self.root.node.n and not self.splitter.rules.fractional:
            found.append((0.0, Cut(feature, INFINITY)))
        return found

    def split(self, cut, int32_t feature):
        """The cut as a split of these rows, or None if the rules forbid it. `feature` is the
        number that the cut's column has in the table where the split will be used.
        """
        cdef SplitInfo* info = self.offer_cut(cut)
        if info == NULL:
            return None
        # The greatest possible gain keeps best-first growth from taking this one as its yardstick.
        info.split.feature, info.gain = feature, self.splitter.node.cost
        return pack_split(info)

    def score(self, cut, const double[::1] prices):
        """Grows a tree under the cut, best leaf first. Returns the least, for k from 2, of
        `prices[k - 1]` less the gain of k leaves; or infinity if the rules forbid the cut.
        """
        cdef SplitInfo* info = self.offer_cut(cut)
        cdef double score, credit = 1
        if info == NULL:
            return INFINITY
        if self.splitter.rules.n_categories[info.split.feature] > 0:
            credit = self.search.groups.scan.credit
        with nogil:
            score = self.roll_out(info, credit, &prices[0], prices.shape[0])
        return score

    # Candidates at the root.

    cdef int search_feature(self, int32_t feature) except -1 nogil:
        """Opens the root and finds one feature's best split. False if it has none."""
        self.enter(&self.root)
        self.search.summarise_items(&self.root.node, self.root_summary)
        if not self.splitter.open(&self.root.node.context, self.root_summary):
            return False
        self.root.cost = self.splitter.node.cost
        self.search.prepare(&self.root.node, self.root_summary)
        self.search.search_column(feature, self.index.lists[feature].start, self.root.node.n)
        return self.splitter.best_splits.split.feature >= 0

    cdef void search_part(self, const Scan* scan, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        """Finds the best threshold after one of the rows from `start` to `end`, and adds those rows
        to `before`. Sums do not give a median, so under such a criterion any threshold will do.
        """
        cdef SortedRun part = self.search.run
        part.order, part.n = part.order + start, end + 1 - start
        self.splitter.best_splits.split.feature = -1
        stats_copy(self.search.left, self.before, self.splitter.node.width)
        sweep(self.splitter, scan, &part, self.search.left, self.search.scratch)
        run_add(&self.search.run, start, end, self.before, self.splitter.node.kind)

    cdef tuple best_cut(self):
        cdef SplitInfo* info = self.splitter.best_splits
        cdef CategorySplitter groups = self.search.groups
        cdef Py_ssize_t group
        place_threshold(info)
        categories = []
        if self.splitter.rules.n_categories[info.split.feature] > 0:
            for group in range(groups.n_known):
                if branch_of(&info.split, groups.codes[group]) == 0:
                    categories.append(groups.codes[group])
        missing_left = info.saw_missing and info.split.missing_branch == 0
        return info.gain, Cut(
            info.split.feature, info.split.threshold, bool(missing_left), tuple(categories)
        )

    cdef SplitInfo* offer_cut(self, cut) except? NULL:
        """Opens the root and offers the splitter this cut alone."""
        cdef int32_t feature = cut.feature
        cdef double threshold = cut.threshold
        cdef bint missing_left = cut.missing_left, can_split
        with nogil:
            can_split = self.search_feature(feature)
        if not can_split:
            return NULL
        self.splitter.best_splits.split.feature = -1
        if self.splitter.rules.n_categories[feature] > 0:
            return self.offer_categories(set(cut.categories), missing_left)
        return self.offer_threshold(feature, threshold, missing_left)

    cdef SplitInfo* offer_threshold(
        self, int32_t feature, double threshold, bint missing_left
    ) noexcept nogil:
        cdef const SortedRun* run = &self.search.run
        cdef double* left = self.search.left
        cdef Scan scans[2]
        cdef int n_scans = self.splitter.scans(feature, self.search.missing, scans)
        cdef const Scan* scan = &scans[missing_left and n_scans == 2]
        cdef Py_ssize_t n_left = 0
        while n_left < run.n and run.values[run.order[n_left]] <= threshold:
            n_left += 1
        if n_left == 0:
            return NULL
        stats_copy(left, scan.start, self.splitter.node.width)
        run_add(run, 0, n_left, left, self.splitter.node.kind)
        cdef SplitInfo* info = self.splitter.offer(scan, left, 0)
        if info != NULL:
            info.below = info.above = INFINITY
            if n_left < run.n:
                info.below = run.values[run.order[n_left - 1]]
                info.above = run.values[run.order[n_left]]
            place_threshold(info)
        return info

    cdef SplitInfo* offer_categories(self, set categories, bint missing_left) except? NULL:
        cdef CategorySplitter groups = self.search.groups
        cdef Py_ssize_t group, width = self.splitter.node.width
        stats_clear(groups.left, width)
        for group in range(groups.n):
            groups.on_left[group] = (
                groups.codes[group] in categories if group < groups.n_known else missing_left
            )
            if groups.on_left[group]:
                stats_add(groups.left, groups.stats + group * width, width)
        cdef SplitInfo* info = self.splitter.offer(&groups.scan, groups.left, 0)
        if info == NULL:
            return NULL
        if self.splitter.rules.grouping == AS_ONE_VS_REST:
            return info if describe_one_against_rest(groups, info) else NULL
        groups.describe(info)
        return info

    # The rollout.

    cdef double roll_out(
        self, const SplitInfo* first, double credit, const double* prices, Py_ssize_t most_leaves
    ) except? -1 nogil:
        """`credit` is the share of the first split's gain that counts."""
        cdef Py_ssize_t n_leaves
        cdef TrialNode* leaf
        self.nodes = <TrialNode*>reserve(self.node_memory, 2 * most_leaves * sizeof(TrialNode))
        self.n_nodes, self.n_listed, self.n_weights = 0, 0, self.root.node.n
        self.store_top, self.list_top = self.root.node.store_top, self.root.node.list_top
        self.keep_split(&self.root, first)
        self.add_children(&self.root)
        cdef double gain = credit * (self.root.cost - self.nodes[0].cost - self.nodes[1].cost)
        cdef double least = prices[1] - gain
        if self.splitter.rules.min_gain > max(gain, 0) and self.splitter.rules.n_split_first == 0:
            return INFINITY
        for n_leaves in range(3, most_leaves + 1):
            leaf = self.best_leaf()
            if leaf == NULL:
                break
            gain += leaf.best.gain
            least = min(least, prices[n_leaves - 1] - gain)
            if n_leaves < most_leaves:
                if leaf.node.context.depth + 1 < self.splitter.rules.max_depth:
                    self.add_children(leaf)
            leaf.best.split.feature = -1
        return least

    cdef TrialNode* best_leaf(self) noexcept nogil:
        cdef TrialNode* best = NULL
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            if self.nodes[i].best.split.feature >= 0:
                if best == NULL or self.nodes[i].best.gain > best.best.gain:
                    best = &self.nodes[i]
        return best

    cdef int keep_split(self, TrialNode* trial, const SplitInfo* info) except -1 nogil:
        """Copies a split out of the splitter, which the next search overwrites."""
        trial.best, trial.first_listed = info[0], self.n_listed
        if info.split.n_listed > 0:
            self.n_listed += info.split.n_listed
            memcpy(
                <int32_t*>reserve(self.listed, self.n_listed * sizeof(int32_t))
                + trial.first_listed,
                info.split.listed, info.split.n_listed * sizeof(int32_t),
            )
        return 0

    cdef int add_children(self, TrialNode* parent) except -1 nogil:
        """Applies the parent's best split, and finds the best split of each child."""
        cdef TrialNode* children = self.nodes + self.n_nodes
        cdef int branch
        self.n_nodes += 2
        parent.best.split.listed = <int32_t*>self.listed.data + parent.first_listed
        self.splitter.node.context = parent.node.context
        for branch in range(2):
            children[branch].node = parent.node
            children[branch].node.context = self.splitter.child_context(&parent.best, 0, branch)
        self.partition(parent, children)
        if self.splitter.rules.fractional:
            self.share_weights(parent, children)
        for branch in range(2):
            self.search_child(&children[branch])
        return 0

    cdef int search_child(self, TrialNode* child) except -1 nogil:
        cdef const SplitInfo* info
        self.enter(child)
        self.search.summarise_items(&child.node, self.summary)
        child.best.split.feature, child.cost = -1, self.summary[LOSS]
        if classifies(self.splitter.rules.criterion):
            child.cost = self.splitter.rules.criterion.class_cost(
                self.summary + CLASSES, self.splitter.rules.n_classes, self.summary[WEIGHT]
            )
        if self.splitter.open(&child.node.context, self.summary):
            self.search.search_lists(&child.node, self.summary, 0, child.node.n_lists, False)
            if self.splitter.release(&child.node.context, self.summary):
                self.search.search_lists(&child.node, self.summary, 0, child.node.n_lists, False)
            self.index.drop_constant(&child.node)
            info = choose(self.splitter)
            if info != NULL:
                self.keep_split(child, info)
        return 0

    cdef int partition(self, const TrialNode* parent, TrialNode* children) except -1 nogil:
        """Gives both children their items and sorted lists, in new memory."""
        cdef Split split = parent.best.split
        cdef const double* values = self.index.values_of(split.feature)
        cdef const uint32_t* items = self.index.store + parent.node.start
        cdef uint8_t* sides = self.index.sides
        cdef Py_ssize_t i, side, n = parent.node.n, n_left = 0, n_right = 0
        cdef PresortedNode* child
        for i in range(n):
            side = branch_of(&split, values[items[i]])
            side = LEFT | RIGHT if side == FRACTIONAL else LEFT + side
            sides[items[i]] = side
            n_left, n_right = n_left + (side & LEFT), n_right + (side >> 1)
        for side in range(2):
            child = &children[side].node
            child.n, child.start = n_right if side else n_left, self.store_top
            child.weighted |= n_left + n_right > n
            child.store_top, child.list_top = self.store_top + child.n + 1, self.list_top
            self.index.add_lists_like(child, &parent.node)
            self.store_top, self.list_top = child.store_top, child.list_top
        cdef uint32_t* store = self.index.store
        cdef const SortedList* lists = self.index.lists
        copy_to_sides(
            store + parent.node.start, n, sides, store + children[0].node.start,
            store + children[1].node.start,
        )
        for i in range(parent.node.n_lists):
            copy_to_sides(
                store + lists[parent.node.first_list + i].start, n, sides,
                store + lists[children[0].node.first_list + i].start,
                store + lists[children[1].node.first_list + i].start,
            )
        return 0

    cdef int share_weights(self, const TrialNode* parent, TrialNode* children) except -1 nogil:
        """Records each child's weights, of which a fractional item's is a part of the parent's."""
        cdef double shares[2]
        cdef double* weights
        cdef const uint32_t* items
        cdef Py_ssize_t i, branch
        self.enter(parent)
        branch_shares(&parent.best, shares)
        for branch in range(2):
            children[branch].first_weight = self.n_weights
            self.n_weights += children[branch].node.n
            weights = <double*>reserve(self.weights, self.n_weights * sizeof(double))
            weights += children[branch].first_weight
            items = self.index.store + children[branch].node.start
            for i in range(children[branch].node.n):
                weights[i] = self.index.weights[items[i]]
                if self.index.sides[items[i]] == LEFT | RIGHT:
                    weights[i] = fractional_weight(weights[i], shares[branch])
        return 0

    cdef void enter(self, const TrialNode* trial) noexcept nogil:
        """Gives the node's items the weights that they have in it."""
        cdef Py_ssize_t i
        if self.splitter.rules.fractional:
            for i in range(trial.node.n):
                self.index.weights[self.index.store[trial.node.start + i]] = (
                    (<double*>self.weights.data)[trial.first_weight + i]
                )


cdef bint describe_one_against_rest(CategorySplitter groups, SplitInfo* info) noexcept nogil:
    """Fills in the split if one category is alone on the left, or the missing values on the right.
    Returns whether that is so.
    """
    cdef Py_ssize_t group, side, n = 0, n_left = 0
    for side in range(1, -1, -1):
        for group in range(groups.n_known):
            if groups.on_left[group] == side:
                groups.listed[n] = groups.codes[group]
                n, n_left = n + 1, n_left + side
    info.split.test, info.split.listed = SUBSET, groups.listed
    info.split.n_listed = info.split.other_branch = n_left == 1
    info.n_seen_other = n - info.split.n_listed
    return (n_left == 1 or n_left == n) and not (groups.n > n and groups.on_left[n])


cdef inline void copy_to_sides(
    const uint32_t* items, Py_ssize_t n, const uint8_t* sides, uint32_t* left, uint32_t* right
) noexcept nogil:
    """Writes one place past the end of each side, which spares a jump that cannot be predicted."""
    cdef Py_ssize_t i, side
    for i in range(n):
        side = sides[items[i]]
        left[0] = right[0] = items[i]
        left += side & LEFT
        right += side >> 1
