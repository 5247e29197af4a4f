"""A whole tree as one HTML page that needs no network: the viewer's files, and the tree as JSON."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from itertools import count
from string import Template
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.cutting import check_max_depth, splits_from
from fasttree.export.pictures.diagram import OPERATORS
from fasttree.export.pictures.fonts import xml_safe
from fasttree.export.pictures.selection import readable_depth
from fasttree.export.pictures.styles import Style, style_for
from fasttree.model.fitted import Model
from fasttree.model.routing import nodes_on_paths
from fasttree.use.conditions import Conditions
from fasttree.use.outcomes import support_text
from fasttree.use.wording import label_text

MAX_NODES = 2_000_000  # A page of some 200 MB; browsers fail at little more than twice that.


def to_html(model: Model, max_depth: int | None = None, ends: Iterable[int] = ()) -> str:
    """The page opens at `max_depth`. `ends` are the nodes at which a highlighted row ends."""
    check_max_depth(max_depth)
    nodes, conditions = model.nodes, Conditions(model)
    if len(nodes) > MAX_NODES:
        raise InputError(
            f"The tree has {len(nodes):,} nodes, and the HTML viewer holds {MAX_NODES:,}. "
            "Prune it first, or draw its top as SVG."
        )
    style = style_for(model, range(len(nodes)))
    # Each text is stored once, and is referred to by its number.
    texts: dict[str, int] = defaultdict(count().__next__)
    tree = {
        "openDepth": first_depth(conditions) if max_depth is None else int(max_depth),
        "rowPath": sorted(nodes_on_paths(nodes, ends)),
        "keys": [key._asdict() for key in style.legend],
        "columns": conditions.names,
        "feature": nodes.feature.tolist(),
        "splits": splits_from(nodes).tolist(),
        "missingBranch": nodes.missing_branch.tolist(),
        **boxes(conditions, texts),
        **looks(model, style, texts),
        "texts": list(texts),
    }
    data = json.dumps(tree, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    page = Template(resource("viewer.html")).substitute(
        target=escape(label_text(model.schema.target.name)),
        style=resource("viewer.css"),
        script=resource("viewer.js"),
        tree=data.replace("<", "\\u003c"),  # so that no name can end its script element
    )
    return xml_safe(page)


def first_depth(conditions: Conditions) -> int:
    """All of a small tree; of a larger one, as many levels as fill a window at full size."""
    depth = readable_depth(conditions)
    return depth if depth >= conditions.nodes.depth[-1] else min(depth, 3)


def boxes(conditions: Conditions, texts: dict[str, int]) -> dict[str, list[int]]:
    """A box for the root and for each branch, breadth first, as the viewer reads them."""
    box_nodes, labels, n_branches, or_missing = [0], [texts[""]], [], []
    for node in box_nodes:  # grows as it is read
        branches = conditions.branches(node) if node >= 0 else []
        n_branches.append(len(branches))
        for branch in branches:
            if branch.or_missing:
                or_missing.append(len(box_nodes))
            box_nodes.append(-1 if branch.empty else branch.node)
            labels.append(texts[OPERATORS[branch.operator] + ", ".join(branch.edge_values)])
    return {"node": box_nodes, "label": labels, "nBranches": n_branches, "orMissing": or_missing}


def looks(model: Model, style: Style, texts: dict[str, int]) -> dict[str, list[Any]]:
    """How each node looks. Most nodes of a large tree are small, and so alike."""
    nodes = model.nodes
    facts = np.column_stack([nodes.n_rows, nodes.weight, model.costs, model.answers])
    records = np.ascontiguousarray(facts).view(f"V{facts.itemsize * facts.shape[1]}").ravel()
    _, examples, look_of = np.unique(records, return_index=True, return_inverse=True)
    n_rows, weights = nodes.n_rows.data, nodes.weight.data
    described = []
    for node in examples.tolist():
        support = support_text(n_rows[node], weights[node], None)
        words = style.answer(node), style.certainty(node), support
        colours = style.fill(node), style.colour(node)
        described.append(
            [
                *(texts[text] for text in (*words, *colours)),
                math.floor(100 * weights[node] / weights[0]),
                [n for piece in style.bar(node) for n in (round(1000 * piece[0]), texts[piece[1]])],
                [texts[text] for detail in style.details(node) for text in detail],
            ]
        )
    return {"lookOf": look_of.tolist(), "looks": described}


def resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
