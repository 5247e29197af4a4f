"""What each box of a picture says, whoever places and draws it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.export.cutting import splits_from
from fasttree.export.pictures.fonts import LABEL, SMALL, TITLE, xml_safe
from fasttree.export.pictures.palette import BACKGROUND, FOREGROUND, OUTLINE
from fasttree.export.pictures.selection import Entry, select_entries
from fasttree.export.pictures.styles import LegendItem, Segment, Style, style_for
from fasttree.model.fitted import Model
from fasttree.model.nodes import SPREAD
from fasttree.model.routing import nodes_on_paths
from fasttree.use.conditions import Branch, Conditions
from fasttree.use.outcomes import support_text
from fasttree.use.wording import counted, label_text

DIRECTIONS = ("auto", "down", "right")

# The room for each kind of text, in pixels. What is longer is shortened.
TITLE_ROOM = 200
SUMMARY_ROOM = 120
THRESHOLD_ROOM = 290
CATEGORY_ROOM = 170
LIST_ROOM = 130
LIST_LINES = 3
VALUES_IN_TOOLTIP = 200

# The box above an edge names the column, so the edge needs few words.
OPERATORS = {"<=": "≤ ", ">": "> ", "=": "", "in": "", "not in": "all but ", "is": "is "}
OR_MISSING = "or missing"
SHARED_OUT = "missing: all branches"


@dataclass(frozen=True)
class Box:
    """A box, and the edge that leads to it."""

    parent: int
    title: tuple[str, ...]
    captions: tuple[str, ...]
    bar: tuple[Segment, ...] = ()
    figure: str = ""  # after the title
    fill: str = BACKGROUND
    border: str = OUTLINE
    stacked: bool = False  # it hides more of the tree
    dashed: bool = False  # no training row came here
    label: tuple[str, ...] = ()  # the lines on the edge
    or_missing: bool = False
    weight_share: float = 0  # the share of the training weight that the edge carries
    highlighted: bool = False  # on the row's path
    tooltip: str = ""


class Diagram(NamedTuple):
    """All that a picture says. The boxes are breadth first."""

    target: str
    legend: list[LegendItem]
    boxes: list[Box]
    footnote: str


def build_diagram(model: Model, max_depth: int | None, ends: Iterable[int]) -> Diagram:
    conditions, highlighted = Conditions(model), nodes_on_paths(model.nodes, ends)
    entries = select_entries(conditions, max_depth, highlighted)
    style = style_for(model, [entry.node for entry in entries])
    builder = BoxBuilder(model, conditions, style, highlighted)
    opened = {entry.parent for entry in entries}
    boxes = [builder.box(entry, position in opened) for position, entry in enumerate(entries)]

    keys = style.legend
    if highlighted:
        keys.append(LegendItem((FOREGROUND,), "the row's path"))
    footnote = ""
    if any(box.stacked for box in boxes):
        footnote = (
            f"Showing {len(opened) - 1:,} of {counted(int(builder.splits[0]), 'split')}. "
            "Stacked boxes hide the rest."
            if len(opened) - 1 < builder.splits[0]
            else "Stacked boxes hide the smaller branches."
        )
    target = TITLE.shorten(label_text(model.schema.target.name), 2 * TITLE_ROOM)
    return Diagram(target, keys, boxes, footnote)


class BoxBuilder:
    def __init__(self, model: Model, conditions: Conditions, style: Style, highlighted: set[int]):
        self.nodes, self.conditions, self.style = model.nodes, conditions, style
        self.highlighted, self.splits = highlighted, splits_from(model.nodes)

    def box(self, entry: Entry, is_open: bool) -> Box:
        if entry.rest:
            return self._rest(entry)
        box = self._node(entry, is_open) if entry.is_node else self._empty(entry)
        branch = entry.branch
        if branch is None:
            return box
        column = self.conditions.name(entry.node if branch.empty else self.nodes.parent[entry.node])
        tooltip = xml_safe(f"{column} {branch.text(VALUES_IN_TOOLTIP)}\n") + box.tooltip
        return replace(box, label=edge_lines(branch), or_missing=branch.or_missing, tooltip=tooltip)

    def _node(self, entry: Entry, is_open: bool) -> Box:
        node, nodes, style = entry.node, self.nodes, self.style
        support = support_text(int(nodes.n_rows[node]), float(nodes.weight[node]), None)
        notes = [f"Node {node}: {support}", *map(": ".join, style.details(node))]
        if nodes.n_children[node]:
            notes.append(f"Splits on {self.conditions.name(node)}")
        box = Box(
            entry.parent,
            title=TITLE.fold(style.answer(node), TITLE_ROOM),
            captions=tuple(support.split(", ")),
            bar=tuple(style.bar(node)),
            weight_share=float(nodes.weight[node] / nodes.weight[0]),
            highlighted=node in self.highlighted,
            tooltip=xml_safe("\n".join(notes)),
        )
        if is_open:
            summary = SMALL.shorten(style.summary(node), SUMMARY_ROOM)
            has_weight = len(box.captions) > 1
            captions = [support, summary] if has_weight else [f"{support} · {summary}"]
            if nodes.saw_missing[node] and nodes.missing_branch[node] == SPREAD:
                captions.append(SHARED_OUT)
            title = TITLE.fold(self.conditions.name(node), TITLE_ROOM)
            return replace(box, title=title, captions=tuple(captions))
        hidden = int(self.splits[node])
        return replace(
            box,
            captions=box.captions + ((f"+ {counted(hidden, 'split')}",) if hidden else ()),
            figure=style.certainty(node),
            fill=style.fill(node),
            border=style.colour(node),
            stacked=hidden > 0,
        )

    def _empty(self, entry: Entry) -> Box:
        style, node = self.style, entry.node
        return Box(
            entry.parent,
            title=TITLE.fold(style.answer(node), TITLE_ROOM),
            captions=("no rows",),
            border=style.colour(node),
            dashed=True,
            tooltip="No training row came here, so the node above answers.",
        )

    def _rest(self, entry: Entry) -> Box:
        nodes = self.nodes
        children = [branch.node for branch in entry.rest if not branch.empty]
        weight = float(nodes.weight[children].sum())
        texts = [branch.text(3) for branch in entry.rest[:VALUES_IN_TOOLTIP]]
        return Box(
            entry.parent,
            title=(f"{len(entry.rest):,} more",),
            captions=(f"{weight / nodes.weight[entry.node]:.0%} of the rows",),
            bar=tuple(self.style.bar_of_all(children)),
            stacked=True,
            label=("other branches",),
            weight_share=weight / float(nodes.weight[0]),
            highlighted=not self.highlighted.isdisjoint(children),
            tooltip=xml_safe(f"{self.conditions.name(entry.node)} {', '.join(texts)}"),
        )


def edge_lines(branch: Branch) -> tuple[str, ...]:
    if branch.operator == "not in":  # The edges beside it name the values.
        return ("all others",)
    start, values = OPERATORS[branch.operator], branch.edge_values
    if len(values) > 1:
        return tuple(LABEL.wrap(values, LIST_ROOM, LIST_LINES))
    room = THRESHOLD_ROOM if branch.operator in ("<=", ">") else CATEGORY_ROOM
    return (start + LABEL.shorten(values[0], room),)


def check_direction(direction: str) -> None:
    if direction not in DIRECTIONS:
        raise InputError(f"direction must be one of {', '.join(DIRECTIONS)}, not {direction!r}.")
