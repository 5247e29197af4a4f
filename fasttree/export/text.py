"""A tree as indented text, one branch a line."""

import numpy as np

from fasttree.export.cutting import check_max_depth, splits_from
from fasttree.model.fitted import Model
from fasttree.use.conditions import Conditions
from fasttree.use.outcomes import answer_texts, outcome_texts
from fasttree.use.wording import counted

# Deeper lines give their depth as a number. Indenting them would make the text's size quadratic.
MAX_INDENT = 40


def to_text(model: Model, max_depth: int | None = None) -> str:
    """Branches deeper than `max_depth` are left out, and the line above them says so."""
    nodes = model.nodes
    check_max_depth(max_depth)
    deepest = int(nodes.depth[-1] if max_depth is None else min(max_depth, nodes.depth[-1]))
    endings = line_endings(model, deepest)
    if 0 in endings:
        return endings[0]

    conditions, depth = Conditions(model), nodes.depth.data
    indents = [
        "|   " * level if level <= MAX_INDENT else "|   " * MAX_INDENT + f"[{level + 1}] "
        for level in range(deepest)
    ]
    lines = []
    waiting = [("", 0)]  # a line, and the node whose branches follow it, or -1
    while waiting:
        line, node = waiting.pop()
        lines.append(line)
        if node < 0:
            continue
        start = indents[depth[node]] + conditions.name(node)
        for branch in reversed(conditions.branches(node)):
            line = f"{start} {branch.text()}"
            if branch.empty:
                waiting.append((f"{line}: {answer_texts(model, [node])[0]} (no rows)", -1))
            elif branch.node in endings:
                waiting.append((f"{line}: {endings[branch.node]}", -1))
            else:
                waiting.append((line, branch.node))
    return "\n".join(lines[1:])


def line_endings(model: Model, deepest: int) -> dict[int, str]:
    """For each node at which the text stops, the answer that ends its line."""
    nodes = model.nodes
    is_leaf = nodes.n_children == 0
    ends = np.flatnonzero(np.where(is_leaf, nodes.depth <= deepest, nodes.depth == deepest))
    endings = dict(zip(ends.tolist(), outcome_texts(model, ends), strict=True))
    cut = ends[~is_leaf[ends]]
    if len(cut):
        for node, count in zip(cut.tolist(), splits_from(nodes)[cut].tolist(), strict=True):
            endings[node] += f" ... {counted(count, 'more split')}"
    return endings
