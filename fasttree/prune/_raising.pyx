"""C4.5's error estimate, and its pruning with subtree raising, by J48's rules.

A node is raised by copying it over its parent. A branch that was empty and gets rows can only
ever be a leaf, so it gets no node here: it is a "filled" branch, reported at the end.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp, fabs, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from fasttree.model._branch cimport LEAF, FRACTIONAL, THRESHOLD, Split
from fasttree.prune._partitioner cimport Partition, Partitioner, ChildRange, RowRange

from statistics import NormalDist

import numpy as np

from fasttree.errors import InputError

cdef double EPSILON = 1e-6  # J48 takes weights this close as equal
cdef double MARGIN = 0.1 + EPSILON  # the estimated errors that a smaller tree may add
SLACK = MARGIN
OTHER_ROWS = (
    "Subtree raising needs the rows and weights that the tree was grown on, and these are "
    "different. Give the training data, or set subtree_raising=False and give none."
)

cdef enum:
    ROWS_BETWEEN_SIGNALS = 1 << 23


@cython.final
cdef class Estimator:
    """The errors to expect of a leaf: an upper confidence limit on those it made in training."""

    cdef double z, log_confidence, rows_per_weight
    cdef bint corrects

    def __cinit__(self, double confidence, double rows_per_weight=1):
        self.z, self.log_confidence = -NormalDist().inv_cdf(confidence), log(confidence)
        self.corrects, self.rows_per_weight = confidence <= 0.5, rows_per_weight

    def __call__(self, const double[:, ::1] class_weights):
        result = np.empty(class_weights.shape[0])
        cdef double[::1] errors = result
        cdef Py_ssize_t node
        with nogil:
            for node in range(errors.shape[0]):
                errors[node] = self.errors(&class_weights[node, 0], class_weights.shape[1])
        return result

    cdef inline double errors(self, const double* class_weights, Py_ssize_t size) noexcept nogil:
        cdef double n = 0, largest = 0, wrong, if_none_wrong
        cdef Py_ssize_t k
        for k in range(size):
            n += class_weights[k]
            largest = max(largest, class_weights[k])
        n, wrong = n * self.rows_per_weight, (n - largest) * self.rows_per_weight
        if n < EPSILON:
            return 0
        if not self.corrects:
            return wrong
        if wrong >= 1:
            return self.upper_limit(n, wrong)
        if_none_wrong = n * (1 - exp(self.log_confidence / n))
        return if_none_wrong + wrong * (self.upper_limit(n, 1) - if_none_wrong)

    cdef inline double upper_limit(self, double n, double wrong) noexcept nogil:
        """Wilson's score limit, with a continuity correction."""
        cdef double h = wrong + 0.5, z2 = self.z * self.z
        if h >= n:
            return max(n, wrong)
        return n * (h + z2 / 2 + self.z * sqrt(h * (1 - h / n) + z2 / 4)) / (n + z2)


cdef struct Node:
    Split split
    double weight
    double errors  # estimated, summed over the leaves at or below it
    int64_t n_rows
    int32_t first_child
    int32_t origin  # its number in the unpruned tree
    uint8_t saw_missing
    uint8_t has_fractions  # a row is divided, or a branch filled, at or below it
    uint8_t pruned_ahead  # by an earlier call, so the next walk passes it by


# A node that a walk has entered and not yet left.
cdef struct Visit:
    Py_ssize_t node
    RowRange rows
    Partition partition
    Py_ssize_t next_child
    Py_ssize_t n_entries  # the height of the partitioner's stack, with this node's rows on it
    bint raised


@cython.final
cdef class RaisedTree:
    """A tree as it is being pruned. Threads may prune subtrees that do not overlap."""

    cdef Node* nodes
    cdef uint8_t[::1] memory
    cdef const int32_t[::1] listed
    cdef double[:, ::1] class_weights
    cdef double[::1] below, above  # by origin
    cdef Estimator estimator
    cdef Py_ssize_t depth
    cdef dict filled  # node -> (category, rows, class weights) of each filled branch

    def __cinit__(self, nodes, Estimator estimator not None):
        cdef const uint8_t[::1] test = nodes.test
        cdef const double[::1] threshold = nodes.threshold
        cdef const int32_t[::1] feature = nodes.feature, first_child = nodes.first_child
        cdef const int32_t[::1] n_children = nodes.n_children, n_listed = nodes.n_listed
        cdef const int32_t[::1] missing = nodes.missing_branch, other = nodes.other_branch
        cdef Py_ssize_t i
        self.memory = np.zeros(len(nodes) * sizeof(Node), np.uint8)
        self.nodes = <Node*>&self.memory[0]
        self.class_weights = nodes.class_weights.copy()
        self.below, self.above = nodes.below.copy(), nodes.above.copy()
        self.estimator, self.depth, self.filled = estimator, nodes.depth.max(), {}
        self.listed = np.append(nodes.listed, np.int32(0))
        cdef const int32_t* listed = &self.listed[0]
        for i in range(test.shape[0]):
            self.nodes[i].split = Split(
                threshold[i], listed, n_listed[i], test[i], feature[i], n_children[i], missing[i],
                other[i],
            )
            self.nodes[i].first_child, self.nodes[i].origin = first_child[i], i
            listed += n_listed[i]

    def prune(self, Py_ssize_t root, Partitioner partitioner not None):
        """Prunes the subtree at `root`, whose training rows the partitioner holds."""
        cdef Walk walk = Walk(self, partitioner)
        with nogil:
            walk.prune(root)
        self.nodes[root].pruned_ahead = True

    def result(self):
        """Breadth first: each node's origin, whether it is a leaf, the arrays that raising
        changes, and (node, category, rows, class weights) for each filled branch."""
        cdef Py_ssize_t at = 0, count = 1, n = self.class_weights.shape[0], i
        cdef int32_t[::1] order = np.zeros(n, np.int32), origin = np.zeros(n, np.int32)
        cdef int32_t[::1] missing = np.zeros(n, np.int32)
        cdef int64_t[::1] n_rows = np.zeros(n, np.int64)
        cdef uint8_t[::1] is_leaf = np.zeros(n, np.bool_), saw_missing = np.zeros(n, np.bool_)
        cdef Node* node
        filled = []
        while at < count:
            node = &self.nodes[order[at]]
            origin[at], n_rows[at], saw_missing[at] = node.origin, node.n_rows, node.saw_missing
            is_leaf[at] = node.split.test == LEAF
            if not is_leaf[at]:
                missing[at] = self.missing_branch(node)
                for i in range(node.split.n_children):
                    order[count + i] = node.first_child + i
                count += node.split.n_children
                if node.has_fractions:
                    filled += [(at, *branch) for branch in sorted(self.filled.get(order[at], ()))]
            at += 1
        origins = np.array(origin[:count])
        changed = {
            "class_weights": np.asarray(self.class_weights)[order[:count]],
            "n_rows": np.array(n_rows[:count]),
            "saw_missing": np.array(saw_missing[:count], np.bool_),
            "missing_branch": np.array(missing[:count]),
            "below": np.asarray(self.below)[origins],
            "above": np.asarray(self.above)[origins],
        }
        return origins, np.array(is_leaf[:count], np.bool_), changed, filled

    cdef int32_t missing_branch(self, const Node* node) noexcept:
        """Where training saw no missing value, a learned one takes the heaviest branch."""
        cdef int32_t i, branch = node.split.missing_branch
        cdef const Node* children = self.nodes + node.first_child
        if branch != FRACTIONAL and not node.saw_missing:
            for i in range(node.split.n_children):
                if children[i].weight > children[branch].weight * (1 + 1e-9):
                    branch = i
        return branch


@cython.final
cdef class Walk:
    """One thread's depth-first walks over a tree, with the rows of each node."""

    cdef RaisedTree tree
    cdef Node* nodes
    cdef Partitioner partitioner
    cdef Estimator estimator
    cdef uint8_t[::1] memory
    cdef Visit* visits
    cdef double[::1] classes  # room for one leaf's class weights
    cdef Py_ssize_t n_classes, rows_partitioned

    def __cinit__(self, RaisedTree tree, Partitioner partitioner):
        self.tree, self.nodes, self.partitioner = tree, tree.nodes, partitioner
        self.estimator, self.n_classes = tree.estimator, tree.class_weights.shape[1]
        self.memory = np.empty((tree.depth + 2) * sizeof(Visit), np.uint8)
        self.visits = <Visit*>&self.memory[0]
        self.classes = np.empty(self.n_classes)

    cdef int prune(self, Py_ssize_t root) except -1 nogil:
        cdef Visit* visit = self.visits
        cdef Node* child
        cdef Py_ssize_t branch, number
        self.enter(visit, root, RowRange(0, self.partitioner.n_entries), False, False)
        while visit >= self.visits:
            self.partitioner.n_entries = visit.n_entries
            branch = visit.next_child
            if branch == self.nodes[visit.node].split.n_children:
                if not self.settle(visit):
                    self.partitioner.n_ranges = visit.partition.first_range
                    visit -= 1
                continue
            visit.next_child += 1
            number = self.nodes[visit.node].first_child + branch
            child = &self.nodes[number]
            if child.pruned_ahead:
                child.pruned_ahead = False
            elif child.split.test == LEAF:
                self.recount(visit, branch, &self.tree.class_weights[number, 0])
                child.n_rows = (
                    self.child_range(visit, branch).known.size + visit.partition.fractional.size
                )
                self.make_leaf(number)
            else:
                self.descend(visit, branch, visit.raised, False)
                visit += 1
        return 0

    cdef inline int recount(self, Visit* visit, Py_ssize_t branch, double* stored) except -1 nogil:
        """Until something is raised, the rows must give each leaf the counts it has."""
        cdef double* found = &self.classes[0]
        cdef Py_ssize_t k
        self.count_leaf(visit, branch, found, NULL)
        cdef double rounding = 1e-6 * self.weight(stored)
        for k in range(self.n_classes):
            if not visit.raised and not fabs(found[k] - stored[k]) <= rounding:
                raise InputError(OTHER_ROWS)
            stored[k] = found[k]
        return 0

    cdef int settle(self, Visit* visit) except -1 nogil:
        """Once its children are pruned, a node stays, becomes a leaf or gives way to its heaviest
        child. Returns whether it gave way, and so has to be pruned again."""
        cdef Node* node = &self.nodes[visit.node]
        cdef Py_ssize_t heaviest = self.sum_branches(visit)
        cdef Node* heaviest_child = (
            self.nodes + node.first_child + heaviest if heaviest >= 0 else NULL
        )
        cdef double as_leaf = self.errors(&self.tree.class_weights[visit.node, 0])
        cdef double raised = as_leaf
        if heaviest_child != NULL and heaviest_child.split.test != LEAF:
            raised = self.errors_if_raised(visit, heaviest, node.errors + MARGIN)
        if as_leaf < min(node.errors, raised) + MARGIN:
            self.make_leaf(visit.node)
        elif raised < node.errors + MARGIN:
            node[0] = heaviest_child[0]
            self.partitioner.n_entries, self.partitioner.n_ranges = (
                visit.n_entries, visit.partition.first_range
            )
            self.enter(visit, visit.node, visit.rows, True, False)
            return True
        return False

    cdef Py_ssize_t sum_branches(self, Visit* visit) except -2 nogil:
        """Brings a node up to date. Returns its heaviest branch, or -1 if that is a filled one."""
        cdef Node* node = &self.nodes[visit.node]
        cdef Node* children = self.nodes + node.first_child
        cdef double* totals = &self.tree.class_weights[visit.node, 0]
        cdef double* classes = &self.classes[0]
        cdef double most = 0, tie = EPSILON / self.estimator.rows_per_weight, excess
        cdef Py_ssize_t branch, heaviest = 0, n_children = node.split.n_children
        node.errors, node.n_rows, node.saw_missing = 0, visit.rows.size, visit.partition.saw_missing
        node.has_fractions = (
            visit.partition.fractional.size > 0 or visit.partition.n_ranges > n_children
        )
        memset(totals, 0, self.n_classes * sizeof(double))
        for branch in range(n_children):
            self.add(totals, &self.tree.class_weights[node.first_child + branch, 0])
            node.errors += children[branch].errors
            node.has_fractions |= children[branch].has_fractions
            if children[branch].weight > most - tie:  # Among equals, J48 takes the last.
                most, heaviest = children[branch].weight, branch
        if not visit.raised and visit.partition.n_ranges > n_children:
            raise InputError(OTHER_ROWS)
        if visit.raised and node.has_fractions:
            self.note_filled(visit)
        for branch in range(n_children, visit.partition.n_ranges):
            self.count_leaf(visit, branch, classes, NULL)
            self.add(totals, classes)
            node.errors += self.errors(classes)
            excess = self.weight(classes) - most
            if heaviest >= 0 and excess > (
                -tie if self.child_range(visit, branch).code > node.split.listed[heaviest] else tie
            ):
                heaviest = -1
        node.weight = self.weight(totals)
        return heaviest

    cdef int note_filled(self, Visit* visit) except -1 with gil:
        cdef Py_ssize_t branch
        cdef ChildRange* child_range
        self.tree.filled[visit.node] = branches = []
        for branch in range(self.nodes[visit.node].split.n_children, visit.partition.n_ranges):
            child_range = self.child_range(visit, branch)
            self.count_leaf(visit, branch, &self.classes[0], NULL)
            classes = [self.classes[k] for k in range(self.n_classes)]
            branches.append(
                (
                    child_range.code, child_range.known.size + visit.partition.fractional.size,
                    classes,
                )
            )
        return 0

    cdef double errors_if_raised(self, Visit* top, Py_ssize_t branch, double limit) except -1 nogil:
        """The estimate if all of a node's rows went down one branch; infinity if above `limit`.

        The subtree has counted its own rows already, so only the others are sent, on top of them.
        More rows never lower an estimate, so this can stop early. If the subtree has fractional
        rows, the added rows change their shares, and all rows are sent anew.
        """
        cdef Py_ssize_t number = self.nodes[top.node].first_child + branch
        cdef bint on_top = not self.nodes[number].has_fractions
        cdef double total = self.nodes[number].errors if on_top else 0
        cdef RowRange rows = top.rows
        cdef Visit* visit = top + 1
        cdef Node* node
        cdef const double* counted
        if on_top:
            self.push_others(top, branch)
            rows = RowRange(top.n_entries, self.partitioner.n_entries - top.n_entries)
        self.enter(visit, number, rows, False, on_top)
        while visit > top:
            self.partitioner.n_entries = visit.n_entries
            node, branch = &self.nodes[visit.node], visit.next_child
            if branch == visit.partition.n_ranges:
                self.partitioner.n_ranges = visit.partition.first_range
                visit -= 1
                continue
            visit.next_child += 1
            if self.child_range(visit, branch).known.size + visit.partition.fractional.size == 0:
                continue
            number, counted = node.first_child + branch, NULL
            if branch < node.split.n_children:
                if self.nodes[number].split.test != LEAF:
                    self.descend(visit, branch, False, on_top)
                    visit += 1
                    continue
                if on_top:
                    counted = &self.tree.class_weights[number, 0]
                    total -= self.nodes[number].errors
            self.count_leaf(visit, branch, &self.classes[0], counted)
            total += self.errors(&self.classes[0])
            if total > limit:
                return INFINITY
        return max(total, 0)

    cdef int enter(
        self, Visit* visit, Py_ssize_t number, RowRange rows, bint raised, bint on_top
    ) except -1 nogil:
        """Partitions a node's rows, and gives each branch its share of the fractional ones."""
        cdef Node* node = &self.nodes[number]
        cdef Py_ssize_t branch
        cdef double known = 0
        cdef ChildRange* child_range
        visit.node, visit.rows, visit.raised = number, rows, raised
        visit.next_child, visit.n_entries = 0, self.partitioner.n_entries
        self.partitioner.partition(&node.split, rows, &visit.partition)
        if raised and node.split.test == THRESHOLD:
            self.partitioner.narrow(
                &node.split, rows, &self.tree.below[node.origin], &self.tree.above[node.origin]
            )
        if visit.partition.fractional.size > 0:
            for branch in range(visit.partition.n_ranges):
                child_range = self.child_range(visit, branch)
                child_range.share = self.partitioner.weight(child_range.known)
                if on_top and branch < node.split.n_children:
                    child_range.share += self.nodes[node.first_child + branch].weight
                known += child_range.share
            for branch in range(visit.partition.n_ranges):
                child_range = self.child_range(visit, branch)
                child_range.share = (
                    child_range.share / known if known > 0 else 1.0 / visit.partition.n_ranges
                )
        self.rows_partitioned += rows.size
        if self.rows_partitioned > ROWS_BETWEEN_SIGNALS:
            self.rows_partitioned = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef inline int descend(
        self, Visit* visit, Py_ssize_t branch, bint raised, bint on_top
    ) except -1 nogil:
        """Enters a child, as the next visit."""
        cdef ChildRange* child_range = self.child_range(visit, branch)
        cdef RowRange rows = child_range.known
        if visit.partition.fractional.size > 0:
            self.partitioner.push_rows(child_range.known, 1)
            self.partitioner.push_rows(visit.partition.fractional, child_range.share)
            rows = RowRange(visit.n_entries, self.partitioner.n_entries - visit.n_entries)
        return self.enter(
            visit + 1, self.nodes[visit.node].first_child + branch, rows, raised, on_top
        )

    cdef inline int push_others(self, Visit* visit, Py_ssize_t branch) except -1 nogil:
        """Copies the rows, and the parts of rows, that did not take this branch."""
        cdef ChildRange* child_range = self.child_range(visit, branch)
        cdef Py_ssize_t after = child_range.known.start + child_range.known.size
        self.partitioner.push_rows(
            RowRange(visit.rows.start, child_range.known.start - visit.rows.start), 1
        )
        self.partitioner.push_rows(RowRange(after, visit.partition.fractional.start - after), 1)
        return self.partitioner.push_rows(visit.partition.fractional, 1 - child_range.share)

    cdef inline void count_leaf(
        self, Visit* visit, Py_ssize_t branch, double* classes, const double* counted
    ) noexcept nogil:
        """The class weights of a branch's rows, added to those already counted, if any."""
        cdef ChildRange* child_range = self.child_range(visit, branch)
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            classes[k] = 0 if counted == NULL else counted[k]
        self.partitioner.add_classes(child_range.known, 1, classes)
        self.partitioner.add_classes(visit.partition.fractional, child_range.share, classes)

    cdef inline void make_leaf(self, Py_ssize_t number) noexcept nogil:
        cdef Node* node = &self.nodes[number]
        cdef const double* classes = &self.tree.class_weights[number, 0]
        node.split.test, node.has_fractions = LEAF, False
        node.weight, node.errors = self.weight(classes), self.errors(classes)

    cdef inline ChildRange* child_range(self, Visit* visit, Py_ssize_t branch) noexcept nogil:
        return &self.partitioner.ranges[visit.partition.first_range + branch]

    cdef inline double errors(self, const double* classes) noexcept nogil:
        return self.estimator.errors(classes, self.n_classes)

    cdef inline double weight(self, const double* classes) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            total += classes[k]
        return total

    cdef inline void add(self, double* totals, const double* classes) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_classes):
            totals[k] += classes[k]
