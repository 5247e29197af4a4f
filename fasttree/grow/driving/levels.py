"""Grows the top of a tree a level at a time, over rows that lie in several shards.

The shards may be threads' shares of one table, or partitions on a cluster. Their answers are
always added in shard order, so the sums do not depend on who finishes first.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Sample
from fasttree.grow.blocks._block import Block
from fasttree.grow.driving._large import (
    LargeNode,
    count_shard,
    divide_shard,
    merge_summaries,
    summarise_shard,
)
from fasttree.grow.driving.task import Basis, Decision, Place

ROWS = 0  # in a summary


@dataclass
class Open:
    place: Place
    summary: NDArray[np.float64]
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None

    @property
    def index(self) -> int:
        return self.place["index"]

    @property
    def n_rows(self) -> int:
        return int(self.summary[ROWS])


@dataclass
class Sums:
    """The summaries of a node's children, and perhaps the histogram of one of them."""

    criterion: str
    summaries: NDArray[np.float64]
    histogram: NDArray[np.float64] | None

    def __iadd__(self, more: "Sums") -> "Sums":
        merge_summaries(self.criterion, self.summaries, more.summaries)
        if self.histogram is not None and more.histogram is not None:
            self.histogram += more.histogram
        return self


@dataclass(frozen=True)
class Visit:
    """All that one pass does to a node's rows in a shard, while they are at hand."""

    children: Sequence[int]  # without a decision, just the node itself
    decision: Decision | None = None
    counted: int | None = None  # the branch whose histogram is wanted
    center: float = 0.0

    def __call__(self, block: Block, sample: Sample) -> tuple[list[Sample], Sums]:
        parts = [sample] if self.decision is None else divide_shard(block, sample, self.decision)
        summaries = np.array([summarise_shard(block, part) for part in parts])
        histogram = None
        if self.counted is not None:
            histogram = count_shard(block, parts[self.counted], self.center)
        return parts, Sums(block.criterion, summaries, histogram)


def add_up(sums: Iterable[Sums]) -> Sums:
    """Leaves them as they are, as a cluster may have to add them again."""
    parts = iter(sums)
    first = next(parts)
    histogram = None if first.histogram is None else first.histogram.copy()
    return reduce(iadd, parts, Sums(first.criterion, first.summaries.copy(), histogram))


Searches = Sequence[tuple[Open, LargeNode]]


class Shards(Protocol):
    """Holds each node's rows, shard by shard. Nodes go by the index of their record."""

    hands_over_histograms: bool

    def visit(self, visits: Mapping[int, Visit]) -> dict[int, Sums]:
        """Replaces each of these nodes by its children, and adds up the shards' sums."""

    def refine(self, searches: Searches) -> None:
        """Ends each search, with the rows that it asks for."""

    def hands_over_early(self, node: Open, search: LargeNode) -> bool:
        """Whether bounds ruled out so little that this large node is best grown in one place."""

    def hand_over(self, node: Open) -> None:
        """The node is small enough to be grown in one place."""

    def close(self, node: Open) -> None:
        """The node is a leaf."""


def grow_levels(
    shards: Shards, root: Place, new_node: Callable[[], LargeNode], max_depth: float, most_rows: int
) -> None:
    """Splits nodes until each is a leaf, or has at most `most_rows` rows and is handed over."""
    level = [open_root(shards, root, new_node())]
    while level:
        searches: list[tuple[Open, LargeNode]] = []
        for node in level:
            search = new_node()
            if not search.open(node.place, node.summary):
                shards.close(node)
            elif node.n_rows <= most_rows:
                shards.hand_over(node)
            else:
                if node.basis is None or not search.can_use(node.basis):
                    node.histogram, node.basis = None, search.fresh_basis()
                searches.append((node, search))
        count(shards, [node for node, _ in searches if node.histogram is None])
        searches = survey(shards, searches)
        shards.refine(searches)
        level = split(shards, searches, max_depth, 0 if shards.hands_over_histograms else most_rows)


def open_root(shards: Shards, root: Place, search: LargeNode) -> Open:
    """Counted in the same pass that sums it up, unless counting needs its mean."""
    sums = shards.visit({0: Visit([0], None, None if search.counts_from_mean() else 0)})[0]
    node = Open(root, sums.summaries[0], sums.histogram)
    if node.histogram is not None and search.open(root, node.summary):
        node.basis = search.fresh_basis()
    return node


def count(shards: Shards, nodes: list[Open]) -> None:
    sums = shards.visit(
        {n.index: Visit([n.index], None, 0, n.basis["center"]) for n in nodes if n.basis}
    )
    for node in nodes:
        node.histogram = sums[node.index].histogram


def survey(shards: Shards, searches: Searches) -> list[tuple[Open, LargeNode]]:
    """The searches that go on here."""
    kept = []
    for node, search in searches:
        assert node.histogram is not None
        assert node.basis is not None
        search.survey(node.histogram, node.basis)
        if shards.hands_over_early(node, search):
            shards.hand_over(node)
        else:
            kept.append((node, search))
    return kept


def split(shards: Shards, searches: Searches, max_depth: float, uncounted_rows: int) -> list[Open]:
    """The next level. Of two children only the lighter is counted; the other has the rest."""
    visits, families = {}, []
    for node, search in searches:
        if (outcome := search.decide()) is None:
            shards.close(node)
            continue
        decision, places, adds_up = outcome
        shares, counted = decision[2], None
        goes_on = places[0]["depth"] < max_depth and node.n_rows * shares.max() > uncounted_rows
        if goes_on and adds_up and len(places) == 2:
            counted = int(shares.argmin())
        assert node.basis is not None
        indices = [place["index"] for place in places]
        visits[node.index] = Visit(indices, decision, counted, node.basis["center"])
        families.append((node, places, counted))
    level, answers = [], shards.visit(visits)
    for parent, places, counted in families:
        sums = answers[parent.index]
        children = list(map(Open, places, sums.summaries))
        if counted is not None:
            assert parent.histogram is not None
            assert sums.histogram is not None
            lighter, heavier = children[counted], children[1 - counted]
            lighter.basis = heavier.basis = parent.basis
            lighter.histogram, heavier.histogram = sums.histogram, parent.histogram - sums.histogram
        level += children
    return level
