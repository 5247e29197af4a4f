"""Which part of a tree a picture shows."""

from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.model.nodes import Nodes
from fasttree.use.conditions import Branch, Conditions

# The sizes that stay readable. Here a leaf is any box with nothing drawn below it.
WHOLE_TREE_LEAVES = 32
CUT_TREE_LEAVES = 24
KEPT_BRANCHES = 12  # how many are shown of a split that has too many
READABLE_DEPTH = 12
READABLE_PATH = 64  # the most nodes that are opened to show a row's paths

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


def select_entries(
    conditions: Conditions, max_depth: int | None, highlighted: set[int]
) -> list[Entry]:
    """The nodes down to `max_depth` or to a readable depth, and a few highlighted ones below."""
    opened = highlighted if len(highlighted) <= READABLE_PATH else set()
    if max_depth is not None:
        return entries_down_to(conditions, max_depth, opened, every_branch=True)
    return entries_down_to(conditions, readable_depth(conditions), opened, every_branch=False)


def readable_depth(conditions: Conditions) -> int:
    nodes = conditions.nodes
    level, leaves, readable = [0], 1, 1
    for depth in range(1, READABLE_DEPTH + 1):
        splits = [node for node in level if nodes.n_children[node]]
        parts = [heaviest(nodes, conditions.branches(node), set()) for node in splits]
        leaves += sum(len(kept) + bool(rest) - 1 for kept, rest in parts)
        if leaves > WHOLE_TREE_LEAVES:
            break
        level = [branch.node for kept, _ in parts for branch in kept if not branch.empty]
        if leaves <= CUT_TREE_LEAVES or not nodes.n_children[level].any():
            readable = depth
    return readable


def entries_down_to(
    conditions: Conditions, depth: int, opened: set[int], every_branch: bool
) -> list[Entry]:
    nodes = conditions.nodes
    entries = [Entry(-1, 0)]
    for position, entry in enumerate(entries):  # The list grows as it is read, like a queue.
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
    """The branches that get a box each, and the rest. Both lists keep their original order."""
    if len(branches) <= WHOLE_TREE_LEAVES:
        return branches, []
    taken = [branch.node for branch in branches if not branch.empty]
    taken.sort(key=lambda node: (node not in opened, -nodes.weight[node]))
    kept = set(taken[:KEPT_BRANCHES])
    return [b for b in branches if b.node in kept], [b for b in branches if b.node not in kept]
