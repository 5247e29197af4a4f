"""Which part of a tree a picture shows."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.export.cutting import check_max_depth
from fasttree.model.nodes import Nodes
from fasttree.use.conditions import Branch, Conditions

# What stays readable. A tip is a box with nothing drawn below it.
WHOLE_TREE_TIPS = 32
CUT_TREE_TIPS = 24
READABLE_DEPTH = 12
READABLE_PATH = 64  # nodes on a row's paths

MAX_BOXES = 20_000


class Entry(NamedTuple):
    """One box. A list of them is breadth first, with siblings adjacent."""

    parent: int  # a position in the list; -1 for the root
    node: int
    branch: Branch | None = None  # None for the root and for `rest`
    rest: tuple[Branch, ...] = ()  # branches out of `node` that this box stands in for

    @property
    def is_node(self) -> bool:
        """False for an empty branch or a `rest`, whose `node` is the one that they leave."""
        return not (self.rest or (self.branch and self.branch.empty))


def nodes_on_paths(nodes: Nodes, ends: Iterable[int]) -> set[int]:
    on_paths: set[int] = set()
    for node in map(int, ends):
        while node >= 0 and node not in on_paths:
            on_paths.add(node)
            node = int(nodes.parent[node])
    return on_paths


def outline(conditions: Conditions, max_depth: int | None, marked: set[int]) -> list[Entry]:
    """Everything down to `max_depth`, or else what is readable; and the marked nodes, if few."""
    check_max_depth(max_depth)
    opened = marked if len(marked) <= READABLE_PATH else set()
    if max_depth is not None:
        return unfold(conditions, max_depth, opened)
    return unfold(conditions, readable_depth(conditions), opened, WHOLE_TREE_TIPS)


def readable_depth(conditions: Conditions) -> int:
    level, tips, readable = [0], 1, 1
    for depth in range(1, READABLE_DEPTH + 1):
        splits = [branches for node in level if (branches := conditions.branches(node))]
        tips += sum(len(branches) - 1 for branches in splits)
        if tips > WHOLE_TREE_TIPS:
            break
        level = [branch.node for branches in splits for branch in branches if not branch.empty]
        if tips <= CUT_TREE_TIPS or not conditions.nodes.n_children[level].any():
            readable = depth
    return readable


def unfold(
    conditions: Conditions, depth: int, opened: set[int], max_branches: float = math.inf
) -> list[Entry]:
    nodes = conditions.nodes
    entries = [Entry(-1, 0)]
    for position, entry in enumerate(entries):  # grows as it is read
        node = entry.node
        if not entry.is_node or (nodes.depth[node] >= depth and node not in opened):
            continue
        branches, rest = conditions.branches(node), []
        if len(branches) > max_branches:
            branches, rest = heaviest(nodes, branches, opened)
        entries += [Entry(position, branch.node, branch) for branch in branches]
        if rest:
            entries.append(Entry(position, node, rest=tuple(rest)))
        if len(entries) > MAX_BOXES:
            raise InputError(
                f"Down to depth {depth} the picture has more than {MAX_BOXES:,} boxes. "
                "Give a smaller max_depth, or use the HTML viewer."
            )
    return entries


def heaviest(
    nodes: Nodes, branches: list[Branch], opened: set[int]
) -> tuple[list[Branch], list[Branch]]:
    """The branches most worth a box each, and the rest; both in their own order."""
    taken = [branch.node for branch in branches if not branch.empty]
    taken.sort(key=lambda node: (node not in opened, -nodes.weight[node]))
    kept = set(taken[: CUT_TREE_TIPS // 2])
    return [b for b in branches if b.node in kept], [b for b in branches if b.node not in kept]
