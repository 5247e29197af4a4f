"""Improves a tree from the root down, by looking ahead at each node.

The objective is the cost of the leaves, plus alpha for each, within a budget of leaves if there is
one. At each node the search proposes a cut, and the engine grows a subtree under it on all the
node's rows. That replaces the old subtree only if the objective falls.

Under a budget, a leaf that one subtree takes is lost to the rest of the tree. So a subtree is
judged with `prices`: for each number of leaves that it might have, the least cost of the rest.
Subtrees are kept a little too large, and the best pruning of the whole is taken at the end.

Rollouts are greedy too, so with more effort the whole search is run under each of several cuts of
the root. Where greedy growth is badly misled, as on a checkerboard, rollouts find the right
thresholds but peel them off one at a time, and run out of depth. A second pass then arranges the
same thresholds evenly, and the better of the two trees is kept.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.building.task import PackedSplit
from fasttree.grow.lookahead.branch import Branch
from fasttree.grow.lookahead.cut import Cut
from fasttree.grow.lookahead.polish import subtree
from fasttree.grow.lookahead.search import Search
from fasttree.model._shape import reachable
from fasttree.model.graft import graft
from fasttree.model.nodes import Nodes, Test
from fasttree.progress import Progress
from fasttree.prune._optimal import OptimalTrees
from fasttree.prune._passes import cheaper_as_leaf
from fasttree.prune.risk import split_gains

Prices = NDArray[np.float64] | None  # for 1, 2, ... leaves; None if there is no budget

HORIZON = 32  # the most leaves of a rollout
SPARE_LEAVES = 3  # A new subtree may have this many more leaves than the old, or half as many more.
LEAST_SHARE = 1 / 256  # At an effort of 1, a node with less of the weight keeps its greedy subtree.
DEEPEST = 64  # and so does a deeper one
# Under a budget, splits with less than this share of the greedy tree's least gain are hardly ever
# kept. In a node of many rows, time is saved by not growing them.
WEAK, MANY_ROWS = 0.75, 20_000
MISLED = 3  # how many times the greedy tree's gain calls for the second pass, at an effort of 1
STRONG = 0.1  # the share of its node's cost that a threshold must gain to be used in that pass


class Pruning(NamedTuple):
    """The best pruning of a subtree."""

    objective: float
    n_leaves: int
    to_leaf: NDArray[np.bool_]


@dataclass(eq=False)
class Rebuilder:
    search: Search
    costs: Callable[[Nodes], NDArray[np.float64]]  # of each node as a leaf
    alpha: float  # what a leaf adds to the objective
    rounding: float  # Objectives that differ by less are equal.
    root_weight: float
    progress: Progress
    done: float = 0.0  # the share of the work
    least_gain: float = 0.0  # A large node's subtree stops at splits that gain less.

    def rebuild(self, root: Branch, greedy: Nodes, most_leaves: int | None) -> Nodes:
        prices = None if most_leaves is None else np.zeros(min(most_leaves, len(root.sample)))
        if prices is not None and len(greedy) > 1:
            self.least_gain = WEAK * self._gains(greedy)[greedy.n_children > 0].min()
        trees = [self._improve(root, greedy, prices, 0, 0.8)]
        as_leaf = self.costs(greedy)[0] + self.alpha
        before, after = (
            as_leaf - self._best_pruning(t, prices).objective for t in (greedy, *trees)
        )
        is_misled = after * self.search.effort > MISLED * before
        has_levels = (root.rules.max_depth or 0) > 2 and not root.rules.split_first
        if is_misled and has_levels and (cuts := self._strong_cuts(trees[0])):
            trees.append(self._improve(root, greedy, prices, 0, 0.2, cuts))
        self._report(1.0)
        best = self._best_of(trees, prices)
        return best.collapse(self._best_pruning(best, prices).to_leaf)

    def _improve(
        self,
        branch: Branch,
        nodes: Nodes,
        prices: Prices,
        depth: int,
        work: float,
        cuts: Sequence[Cut] = (),
    ) -> Nodes:
        """`work` is this subtree's share of the progress bar. With `cuts`, each node above the last
        two levels takes the most even of them, without a search.
        """
        end = self.done + work
        if depth < DEEPEST and self._may_gain(branch, nodes, prices):
            levels = branch.rules.max_depth or inf
            split = branch.most_even_split(cuts) if levels > 2 else None
            if split and (grown := self._grown(branch, split, 4)):
                starts = [(grown, 4)]
            else:
                n_starts = ceil(sqrt(self.search.effort)) if depth == 0 and levels > 2 else 1
                starts = self._starts(branch, nodes, prices, n_starts)
            self._report(self.done + 0.9 * work / max(starts[0][1].bit_length() - 1, 1))
            work = (end - self.done) / len(starts)
            trees = [
                self._improve_children(branch, start, prices, depth, work, cuts)
                if n_leaves > 1 and levels > (2 if prices is None else 1)
                else start
                for start, n_leaves in starts
            ]
            nodes = self._best_of(trees, prices)
        self._report(end)
        return nodes

    def _improve_children(
        self,
        branch: Branch,
        nodes: Nodes,
        prices: Prices,
        depth: int,
        work: float,
        cuts: Sequence[Cut],
    ) -> Nodes:
        trees = [subtree(nodes, 1), subtree(nodes, 2)]
        for side, child in enumerate(branch.children(nodes)):
            own_prices = self._prices_beside(trees[1 - side], prices)
            own_work = work * child.weight / branch.weight
            trees[side] = self._improve(child, trees[side], own_prices, depth + 1, own_work, cuts)
        return graft(nodes, [1, 2], trees)

    def _best_of(self, trees: list[Nodes], prices: Prices) -> Nodes:
        """The earliest, among equals."""
        if len(trees) == 1:
            return trees[0]
        objectives = np.array([self._best_pruning(tree, prices).objective for tree in trees])
        return trees[np.argmax(objectives <= objectives.min() + self.rounding)]

    def _may_gain(self, branch: Branch, nodes: Nodes, prices: Prices) -> bool:
        if branch.weight * self.search.effort < LEAST_SHARE * self.root_weight:
            return False
        if branch.rules.split_first and not (nodes.forced is not None and nodes.forced[0]):
            return False  # The feature that was asked for cannot split this node.
        if prices is not None and len(prices) < 2:
            return False
        # Even leaves that cost nothing would not pay for a split here.
        least = self.alpha + (0 if prices is None else prices[1:].min() - prices[0])
        return len(nodes) > 1 or self.costs(nodes)[0] > least + self.rounding

    def _starts(
        self, branch: Branch, nodes: Nodes, prices: Prices, n_starts: int
    ) -> list[tuple[Nodes, int]]:
        """The subtrees to go on from, each with the number of its leaves that are worth keeping.
        The first is at least as good as `nodes`.
        """
        n_leaves = self._best_pruning(nodes, prices).n_leaves
        room = self._room(branch, n_leaves, prices)
        levels = min(branch.rules.max_depth or HORIZON, HORIZON)
        horizon = min(room or HORIZON, HORIZON, 2**levels)
        # With room for one split, the greedy one is the best.
        splits: list[PackedSplit | None] = [None] if len(nodes) == 1 else []
        if horizon > 2:
            rollout_prices = self.alpha * np.arange(1.0, horizon + 1)
            if prices is not None and n_leaves <= horizon:
                rollout_prices += prices[:horizon] - prices[:horizon].min()
            # Half of the nodes are leaves, and few of those gain, so they get smaller samples.
            share = branch.weight / self.root_weight / (4 if n_leaves == 1 else 1)
            cuts = self.search.best_cuts(branch, rollout_prices, share, n_starts)
            splits = [branch.split_at(cut) for cut in cuts]
        grown = [tree for split in splits if (tree := self._grown(branch, split, room))]
        trees = [self._best_of([nodes, *grown[:1]], prices), *grown[1:]]
        return [(tree, self._best_pruning(tree, prices).n_leaves) for tree in trees]

    def _grown(self, branch: Branch, split: PackedSplit | None, room: int | None) -> Nodes | None:
        """The greedy tree under this split; None if that misses `min_impurity_decrease`."""
        rules = branch.rules
        if len(branch.sample) > MANY_ROWS:
            least = max(rules.min_impurity_decrease, self.least_gain / branch.weight)
            branch = replace(branch, rules=replace(rules, min_impurity_decrease=least))
        nodes = branch.grow(self.search.grower, split, room, self.search.n_threads)
        needed = 0 if rules.split_first else rules.min_impurity_decrease * branch.weight
        return nodes if self._gains(nodes)[0] >= needed else None

    def _gains(self, nodes: Nodes) -> NDArray[np.float64]:
        return split_gains(nodes, self.costs(nodes))

    def _strong_cuts(self, nodes: Nodes) -> list[Cut]:
        """The thresholds that take a good share off the cost of their nodes."""
        is_strong = self._gains(nodes) > STRONG * self.costs(nodes)
        found = np.flatnonzero(is_strong & (nodes.test == Test.THRESHOLD))[:HORIZON]
        missing_left = nodes.saw_missing & (nodes.missing_branch == 0)
        return [
            Cut(int(nodes.feature[node]), float(nodes.threshold[node]), bool(missing_left[node]))
            for node in found
        ]

    def _room(self, branch: Branch, n_leaves: int, prices: Prices) -> int | None:
        """The most leaves of a new subtree, which has `n_leaves` now."""
        if prices is not None:
            return min(len(prices), n_leaves + max(SPARE_LEAVES, n_leaves // 2))
        # Without alpha, only the depth and the leaf minimums limit the tree.
        return max(2 * n_leaves, 16) if self.alpha > 2 * self.rounding else None

    def _as_leaves(self, nodes: Nodes) -> NDArray[np.float64]:
        costs = self.costs(nodes) + self.alpha
        return costs if nodes.forced is None else np.where(nodes.forced, inf, costs)

    def _best_pruning(self, nodes: Nodes, prices: Prices) -> Pruning:
        costs = self._as_leaves(nodes)
        if prices is None:
            to_leaf = cheaper_as_leaf(nodes.parent, costs)
            is_leaf = to_leaf & reachable(nodes.parent, to_leaf)
            return Pruning(costs[is_leaf].sum(), int(is_leaf.sum()), to_leaf)
        trees = OptimalTrees(nodes, costs, len(prices))
        totals = trees.costs + prices[: len(trees.costs)]
        n_leaves, to_leaf = int(totals.argmin()) + 1, np.ones(len(nodes), np.bool_)
        if totals.min() < inf:
            to_leaf[trees.splits(n_leaves)] = False
        return Pruning(totals.min(), n_leaves, to_leaf)

    def _prices_beside(self, sibling: Nodes, prices: Prices) -> Prices:
        """A child's prices, given its parent's: the sibling gets whatever leaves suit best."""
        if prices is None:
            return None
        own = np.full(len(prices) - 1, inf)
        costs = OptimalTrees(sibling, self._as_leaves(sibling), len(own)).costs
        for taken, cost in enumerate(costs.tolist(), 1):
            rest = own[: len(prices) - taken]
            np.minimum(rest, cost + prices[taken:], out=rest)
        return own[: np.flatnonzero(own < inf)[-1] + 1]

    def _report(self, done: float) -> None:
        self.done = min(done, 1.0)
        self.progress(self.done)
