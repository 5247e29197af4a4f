"""Grows the top of a tree a level at a time, over rows that lie in several shards.

The shards may be threads' shares of one table, or partitions on a cluster. Their results are always
added in shard order, so the sums do not depend on which finishes first.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.building._sharded import (
    ShardedNode,
    count_shard,
    merge_summaries,
    partition_shard,
    summarise_shard,
)
from fasttree.grow.building.task import Basis, NodeContext, PackedSplit

ROWS = 0  # in a summary


@dataclass
class OpenNode:
    """A node of the current level, with its histogram once that is known."""

    context: NodeContext
    summary: NDArray[np.float64]
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None

    @property
    def node_id(self) -> int:
        return self.context["node_id"]

    @property
    def n_rows(self) -> int:
        return int(self.summary[ROWS])


@dataclass
class ChildStats:
    """The summaries of a node's children, and perhaps the histogram of one of them."""

    criterion: str
    summaries: NDArray[np.float64]
    histogram: NDArray[np.float64] | None

    def __iadd__(self, more: "ChildStats") -> "ChildStats":
        merge_summaries(self.criterion, self.summaries, more.summaries)
        if self.histogram is not None and more.histogram is not None:
            self.histogram += more.histogram
        return self


@dataclass(frozen=True)
class Visit:
    """One pass over a node's rows in a shard: it applies the split, summarises each child, and may
    build one child's histogram while the rows are in cache.
    """

    children: Sequence[int]  # without a split, just the node itself
    split: PackedSplit | None = None
    counted: int | None = None  # the branch whose histogram is wanted
    center: float = 0.0

    def __call__(self, data: TrainingData, sample: Sample) -> tuple[list[Sample], ChildStats]:
        parts = [sample] if self.split is None else partition_shard(data, sample, self.split)
        summaries = np.array([summarise_shard(data, part) for part in parts])
        histogram = None
        if self.counted is not None:
            histogram = count_shard(data, parts[self.counted], self.center)
        return parts, ChildStats(data.criterion, summaries, histogram)


def add_up(stats: Iterable[ChildStats]) -> ChildStats:
    """The sum, as a new object. The parts stay unchanged, as a cluster may add them again."""
    parts = iter(stats)
    first = next(parts)
    histogram = None if first.histogram is None else first.histogram.copy()
    return reduce(iadd, parts, ChildStats(first.criterion, first.summaries.copy(), histogram))


Searches = Sequence[tuple[OpenNode, ShardedNode]]


class Shards(Protocol):
    """Holds each node's rows, shard by shard. Nodes are named by their `node_id`."""

    hands_over_histograms: bool

    def visit(self, visits: Mapping[int, Visit]) -> dict[int, ChildStats]:
        """Replaces each of these nodes by its children, and adds up the shards' statistics."""

    def refine(self, searches: Searches) -> None:
        """Completes each search, by fetching the rows that it requests."""

    def hands_over_early(self, node: OpenNode, search: ShardedNode) -> bool:
        """Whether bounds ruled out so little that this large node is best grown in one place."""

    def hand_over(self, node: OpenNode) -> None:
        """Takes a node that one thread is to grow from here on."""

    def close(self, node: OpenNode) -> None:
        """Forgets the rows of a node that is a leaf."""


def grow_levels(
    shards: Shards,
    root: NodeContext,
    new_node: Callable[[], ShardedNode],
    max_depth: float,
    most_rows: int,
) -> None:
    """Splits nodes until each is a leaf, or has at most `most_rows` rows and is handed over."""
    level = [open_root(shards, root, new_node())]
    while level:
        searches: list[tuple[OpenNode, ShardedNode]] = []
        for node in level:
            search = new_node()
            if not search.open(node.context, node.summary):
                shards.close(node)
            elif node.n_rows <= most_rows:
                shards.hand_over(node)
            else:
                if node.basis is None or not search.can_use(node.basis):
                    node.histogram, node.basis = None, search.fresh_basis()
                searches.append((node, search))
        count(shards, [node for node, _ in searches if node.histogram is None])
        searches = scan_histogram(shards, searches)
        shards.refine(searches)
        level = split(shards, searches, max_depth, 0 if shards.hands_over_histograms else most_rows)


def open_root(shards: Shards, root: NodeContext, search: ShardedNode) -> OpenNode:
    """Summarises the root. The same pass builds its histogram, unless that needs the mean first."""
    stats = shards.visit({0: Visit([0], None, None if search.counts_from_mean() else 0)})[0]
    node = OpenNode(root, stats.summaries[0], stats.histogram)
    if node.histogram is not None and search.open(root, node.summary):
        node.basis = search.fresh_basis()
    return node


def count(shards: Shards, nodes: list[OpenNode]) -> None:
    """Builds the histograms of these nodes."""
    stats = shards.visit(
        {n.node_id: Visit([n.node_id], None, 0, n.basis["center"]) for n in nodes if n.basis}
    )
    for node in nodes:
        node.histogram = stats[node.node_id].histogram


def scan_histogram(shards: Shards, searches: Searches) -> list[tuple[OpenNode, ShardedNode]]:
    """Starts each search, hands over the nodes that are better presorted, and returns the rest."""
    kept = []
    for node, search in searches:
        assert node.histogram is not None
        assert node.basis is not None
        search.scan_histogram(node.histogram, node.basis)
        if shards.hands_over_early(node, search):
            shards.hand_over(node)
        else:
            kept.append((node, search))
    return kept


def split(
    shards: Shards, searches: Searches, max_depth: float, uncounted_rows: int
) -> list[OpenNode]:
    """Splits the nodes and returns their children. Of two children only the lighter gets its
    histogram counted, and the other's is the parent's less that. A node that its feature of
    `split_first` could not split is returned itself, to be searched again.
    """
    visits, families, level = {}, [], []
    for node, search in searches:
        if (released := search.release()) is not None:
            level.append(replace(node, context=released))
            continue
        if (outcome := search.decide()) is None:
            shards.close(node)
            continue
        chosen, contexts = outcome
        shares, counted = np.divide(chosen.branch_weights, sum(chosen.branch_weights)), None
        goes_on = contexts[0]["depth"] < max_depth and node.n_rows * shares.max() > uncounted_rows
        # Rows that go down both branches would keep the histograms from adding up.
        if goes_on and len(contexts) == 2 and not chosen.is_fractional:
            counted = int(shares.argmin())
        assert node.basis is not None
        indices = [context["node_id"] for context in contexts]
        visits[node.node_id] = Visit(indices, chosen, counted, node.basis["center"])
        families.append((node, contexts, counted))
    answers = shards.visit(visits)
    for parent, contexts, counted in families:
        stats = answers[parent.node_id]
        children = list(map(OpenNode, contexts, stats.summaries))
        if counted is not None:
            assert parent.histogram is not None
            assert stats.histogram is not None
            lighter, heavier = children[counted], children[1 - counted]
            lighter.basis = heavier.basis = parent.basis
            lighter.histogram, heavier.histogram = (
                stats.histogram,
                parent.histogram - stats.histogram,
            )
        level += children
    return level
