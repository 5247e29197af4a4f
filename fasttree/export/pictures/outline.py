"""Which part of a tree a picture shows."""

from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.export.cutting import check_max_depth
from fasttree.model.nodes import Nodes
from fasttree.use.conditions import Branch, Conditions

# What stays readable. A tip is a box with nothing drawn below it.
WHOLE_TREE_TIPS = 32
CUT_TREE_TIPS = 24
KEPT_BRANCHES = 12  # of a split with too many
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


def outline(conditions: Conditions, max_depth: int | None, marked: set[int]) -> list[Entry]:
    """Everything down to `max_depth`, or else what is readable; and the marked nodes, if few."""
    check_max_depth(max_depth)
    opened = marked if len(marked) <= READABLE_PATH else set()
    if max_depth is not None:
        return unfold(conditions, max_depth, opened, every_branch=True)
    return unfold(conditions, readable_depth(conditions), opened, every_branch=False)


def readable_depth(conditions: Conditions) -> int:
    nodes = conditions.nodes
    level, tips, readable = [0], 1, 1
    for depth in range(1, READABLE_DEPTH + 1):
        splits = [node for node in level if nodes.n_children[node]]
        parts = [heaviest(nodes, conditions.branches(node), set()) for node in splits]
        tips += sum(len(kept) + bool(rest) - 1 for kept, rest in parts)
        if tips > WHOLE_TREE_TIPS:
            break
        level = [branch.node for kept, _ in parts for branch in kept if not branch.empty]
        if tips <= CUT_TREE_TIPS or not nodes.n_children[level].any():
            readable = depth
    return readable


def unfold(conditions: Conditions, depth: int, opened: set[int], every_branch: bool) -> list[Entry]:
    nodes = conditions.nodes
    entries = [Entry(-1, 0)]
    for position, entry in enumerate(entries):  # grows as it is read
        node = entry.node
        if not entry.is_node or (nodes.depth[node] >= depth and node not in opened):
            continue
        branches = conditions.branches(node)
        kept, rest = (branches, []) if every_branch else heaviest(nodes, branches, opened)
        entries += [Entry(position, branch.node, branch) for branch in kept]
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
    if len(branches) <= WHOLE_TREE_TIPS:
        return branches, []
    taken = [branch.node for branch in branches if not branch.empty]
    taken.sort(key=lambda node: (node not in opened, -nodes.weight[node]))
    kept = set(taken[:KEPT_BRANCHES])
    return [b for b in branches if b.node in kept], [b for b in branches if b.node not in kept]
