"""Grows the top of a tree a level at a time, over rows that lie in several shards.

The shards may be threads' shares of one table, or partitions on a cluster. Their answers are
always added in shard order, so the sums do not depend on who finishes first.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fasttree.grow._large import LargeNode, count_shard, pick_shard, summarise_shard
from fasttree.grow.task import Basis, Decision, Place

ROWS = 0  # in a summary


class Shards(Protocol):
    """Holds each open node's rows, shard by shard. Nodes go by the index of their record."""

    def ask(
        self,
        step: Callable[..., Any],
        requests: Mapping[int, tuple[Any, ...]],
        combine: Callable[[Iterable[Any]], Any],
    ) -> dict[int, Any]:
        """For each node, `combine` of every shard's `step(block, sample, *request)`."""

    def divide(self, decisions: Mapping[int, tuple[Decision, list[int]]]) -> None:
        """Replaces each node by its children, and forgets all the other nodes."""

    def can_hand_over(self, node: "Open") -> bool:
        """Whether one place could hold this large node, as sorted lists."""

    def hand_over(self, node: "Open") -> None:
        """The node is small enough to be grown in one place."""


@dataclass
class Open:
    place: Place
    summaries: list[NDArray[np.float64]]
    histogram: NDArray[np.float64] | None = None
    basis: Basis | None = None

    @property
    def index(self) -> int:
        return self.place["index"]

    @property
    def n_rows(self) -> int:
        return int(sum(summary[ROWS] for summary in self.summaries))


def grow_levels(
    shards: Shards, root: Place, new_node: Callable[[], LargeNode], max_depth: float, most_rows: int
) -> None:
    """Splits nodes until each is a leaf, or has at most `most_rows` rows and is handed over."""
    level = [Open(root, shards.ask(summarise_shard, {0: ()}, list)[0])]
    while level:
        searches: dict[int, tuple[Open, LargeNode]] = {}
        for node in level:
            search = new_node()
            if not search.open(node.place, node.summaries):
                continue
            if node.n_rows <= most_rows:
                shards.hand_over(node)
                continue
            if node.basis is None or not search.can_use(node.basis):
                node.histogram, node.basis = None, search.fresh_basis()
            searches[node.index] = node, search
        count(shards, [node for node, _ in searches.values() if node.histogram is None])
        find_cuts(shards, searches)
        level = split(shards, searches.values(), max_depth)


def count(shards: Shards, nodes: list[Open]) -> None:
    requests = {node.index: (node.basis["center"],) for node in nodes if node.basis}
    histograms = shards.ask(count_shard, requests, add_up)
    for node in nodes:
        node.histogram = histograms[node.index]


def add_up(histograms: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
    parts = iter(histograms)
    return reduce(iadd, parts, next(parts).copy())


def find_cuts(shards: Shards, searches: dict[int, tuple[Open, LargeNode]]) -> None:
    for node, search in list(searches.values()):
        assert node.histogram is not None
        assert node.basis is not None
        search.survey(node.histogram, node.basis)
        if search.lists_are_quicker() and shards.can_hand_over(node):
            shards.hand_over(searches.pop(node.index)[0])
    while requests := {
        index: (batch,) for index, (_, search) in searches.items() if (batch := search.next_batch())
    }:
        for index, picked in shards.ask(pick_shard, requests, b"".join).items():
            searches[index][1].refine(picked)


def split(
    shards: Shards, searches: Iterable[tuple[Open, LargeNode]], max_depth: float
) -> list[Open]:
    """The next level. Of two children, only the smaller is counted."""
    outcomes = [(node, outcome) for node, search in searches if (outcome := search.decide())]
    families = {
        node.index: (decision, [place["index"] for place in places])
        for node, (decision, places, _) in outcomes
    }
    shards.divide(families)
    summaries = shards.ask(
        summarise_shard,
        {child: () for _, children in families.values() for child in children},
        list,
    )
    level, pairs = [], []
    for parent, (_, places, adds_up) in outcomes:
        children = [Open(place, summaries[place["index"]]) for place in places]
        level += children
        if adds_up and len(children) == 2 and places[0]["depth"] < max_depth:
            smaller, larger = sorted(children, key=lambda child: child.n_rows)
            smaller.basis = larger.basis = parent.basis
            pairs.append((parent, smaller, larger))
    count(shards, [smaller for _, smaller, _ in pairs])
    for parent, smaller, larger in pairs:
        assert parent.histogram is not None
        assert smaller.histogram is not None
        larger.histogram = parent.histogram - smaller.histogram
    return level
