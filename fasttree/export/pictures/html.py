"""A whole tree as one HTML page that needs no network: the viewer's files, and the tree as JSON.

`viewer/tree.js` reads the JSON.
"""

import json
import math
from collections import defaultdict
from html import escape
from itertools import count
from string import Template
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.cutting import splits_from
from fasttree.export.pictures.diagram import OR_MISSING, edge_operator
from fasttree.export.pictures.fonts import xml_safe
from fasttree.export.pictures.options import DEFAULTS, Options, default_title
from fasttree.export.pictures.selection import readable_depth
from fasttree.export.pictures.styles import Style, style_for
from fasttree.export.pictures.viewer import SCRIPTS, resource
from fasttree.model.fitted import Model
from fasttree.model.schema import Kind
from fasttree.use.conditions import Branch, Conditions, codes_in, set_of
from fasttree.use.outcomes import prediction_text
from fasttree.use.wording import label_text

MAX_NODES = 2_000_000  # The page is then some 200 MB, and browsers fail at little more than 400.
FIRST_DEPTH = 3  # how much of a large tree is open at first


def to_html(model: Model, options: Options = DEFAULTS) -> str:
    nodes, conditions = model.nodes, Conditions(model, whole_cuts=True)
    if len(nodes) > MAX_NODES:
        raise InputError(
            f"The tree has {len(nodes):,} nodes, and the HTML viewer holds {MAX_NODES:,}. "
            "Prune it first, or draw its top as SVG."
        )
    style, max_depth = style_for(model, range(len(nodes))), options.max_depth
    # Each text is stored once, and is referred to by its number.
    texts: dict[str, int] = defaultdict(count().__next__)
    tree = {
        "openDepth": first_depth(conditions) if max_depth is None else int(max_depth),
        "rowEnds": sorted(options.ends.items(), key=lambda end: -end[1]),
        "rowPrediction": prediction_text(model, options.ends) if options.ends else "",
        "subject": style.subject,
        "measure": style.measure,
        "legend": [item._asdict() for item in style.legend()],
        "columns": conditions.names,
        "feature": nodes.feature.tolist(),
        "splits": splits_from(nodes).tolist(),
        "missingBranch": nodes.missing_branch.tolist(),
        "leaves": style.ranked(np.flatnonzero(nodes.n_children == 0)).tolist(),
        **boxes(conditions, texts),
        **appearances(model, style, texts),
        "texts": list(texts),
    }
    data = json.dumps(tree, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    title = options.title_for(model)
    page = Template(resource("page.html")).substitute(
        title=escape(title or default_title(model)),
        heading=escape(title),
        style=resource("page.css"),
        script="\n".join(map(resource, SCRIPTS)),
        tree=data.replace("<", "\\u003c"),  # so that no name can end its script element
    )
    return xml_safe(page)


def first_depth(conditions: Conditions) -> int:
    """All of a small tree; of a larger one, as many levels as fill a window at full size."""
    depth = readable_depth(conditions)
    return depth if depth >= conditions.nodes.depth[-1] else min(depth, FIRST_DEPTH)


def boxes(conditions: Conditions, texts: dict[str, int]) -> dict[str, Any]:
    """A box for the root and for each branch, breadth first. An empty branch has the node -1."""
    box_nodes, labels, n_branches = [0], [texts[""]], []
    takes: dict[int, tuple[int, ...]] = {}
    excludes: dict[int, tuple[int, ...]] = {}
    # For each column, the categories that the search can find, as the bits of an integer.
    findable: dict[int, int] = defaultdict(int)
    for node in box_nodes:  # The list grows as it is read, like a queue.
        branches = conditions.branches(node) if node >= 0 else []
        n_branches.append(len(branches))
        for branch in branches:
            if branch.operator == "not in":
                excludes[len(box_nodes)] = branch.codes
                findable[conditions.feature[node]] |= conditions.seen(node)
            elif codes := category_codes(conditions, node, branch):
                takes[len(box_nodes)] = codes
                findable[conditions.feature[node]] |= set_of(list(codes))
            box_nodes.append(-1 if branch.empty else branch.node)
            label = edge_operator(branch) + ", ".join(branch.edge_values)
            labels.append(texts[f"{label} {OR_MISSING}" if branch.or_missing else label])
    return {
        "node": box_nodes,
        "label": labels,
        "nBranches": n_branches,
        "takes": takes,
        "excludes": excludes,
        "categories": {
            feature: {
                code: label_text(conditions.columns[feature].categories[code])
                for code in codes_in(members)
            }
            for feature, members in findable.items()
        },
    }


def category_codes(conditions: Conditions, node: int, branch: Branch) -> tuple[int, ...]:
    """The categories that a branch names, or that a cut on ordered categories sends to it."""
    column = conditions.columns[conditions.feature[node]]
    if column.kind is Kind.ORDERED and branch.operator in ("<=", ">"):
        return codes_in(conditions.entering(branch.node))
    return branch.codes


def appearances(model: Model, style: Style, texts: dict[str, int]) -> dict[str, list[Any]]:
    """How each node looks. Most nodes of a large tree are small and alike, so they share one."""
    nodes = model.nodes
    facts = np.column_stack(
        [nodes.n_rows, nodes.weight, model.costs, nodes.plain_value(), model.answers]
    )
    records = np.ascontiguousarray(facts).view(f"V{facts.itemsize * facts.shape[1]}").ravel()
    _, examples, appearance_of = np.unique(records, return_index=True, return_inverse=True)
    described = []
    for node in examples.tolist():
        words = style.headline(node), style.figure(node), style.prediction(node)
        colours = style.fill(node), style.colour(node)
        lines = style.notes(node), style.summary(node), style.support(node)
        described.append(
            [
                math.floor(100 * style.share(node)),
                [n for piece in style.bar(node) for n in (round(1000 * piece[0]), texts[piece[1]])],
                [texts[text] for detail in style.details(node) for text in detail],
                *(texts[text] for text in (*words, *colours, *map("\n".join, lines))),
            ]
        )
    return {"appearanceOf": appearance_of.tolist(), "appearances": described}
