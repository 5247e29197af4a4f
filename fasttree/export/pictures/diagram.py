"""What each box and edge of a picture says, before anything is given a position."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from fasttree.export.cutting import splits_from
from fasttree.export.pictures.fonts import LABEL, SMALL, TITLE, xml_safe
from fasttree.export.pictures.options import Options
from fasttree.export.pictures.palette import BACKGROUND, FOREGROUND, MUTED, OUTLINE
from fasttree.export.pictures.selection import Entry, select_entries
from fasttree.export.pictures.styles import LegendItem, Segment, Style, percent_text, style_for
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL
from fasttree.model.routing import nodes_on_paths
from fasttree.use.conditions import Branch, Conditions
from fasttree.use.outcomes import prediction_text
from fasttree.use.wording import counted

# The room for each kind of text, in pixels. What is longer is shortened.
TITLE_ROOM = 200
CAPTION_ROOM = 200
FOOTNOTE_ROOM = 700
THRESHOLD_ROOM = 290
CATEGORY_ROOM = 170
LIST_ROOM = 130
LIST_LINES = 3
VALUES_IN_TOOLTIP = 200

# The box above an edge names the column, so a category needs no operator before it.
COMPARISONS = {"<=": "≤ ", ">": "> ", ">=": "≥ ", "=": "= "}
OPERATORS = COMPARISONS | {"in": "", "not in": "all but ", "is": "is "}
OR_MISSING = "or missing"
SHARED_OUT = "missing: all branches"


@dataclass(frozen=True)
class Box:
    """A box, and the edge that leads to it."""

    parent: int  # a position in the list of boxes; -1 for the root
    title: tuple[str, ...]
    captions: tuple[str, ...]
    number: str = ""  # the node's, in the top corner
    bar: tuple[Segment, ...] = ()
    figure: str = ""  # smaller text after the title
    fill: str = BACKGROUND
    border: str = OUTLINE
    stacked: bool = False  # It hides more of the tree.
    dashed: bool = False  # No training row came here.
    label: tuple[str, ...] = ()  # the lines on the edge
    or_missing: bool = False
    weight_share: float = 0  # the share of the training rows that take the edge
    highlighted: bool = False  # It is on the row's path.
    tooltip: str = ""

    @property
    def caption_colour(self) -> str:
        """Grey text would be hard to read on the darker fills."""
        return MUTED if self.fill == BACKGROUND else FOREGROUND


class Diagram(NamedTuple):
    """All that a picture says. The boxes are breadth first."""

    title: str
    subject: str  # what heads the legend
    legend: list[LegendItem]
    boxes: list[Box]
    footnotes: list[str]


def build_diagram(model: Model, options: Options) -> Diagram:
    conditions = Conditions(model, whole_cuts=True)
    highlighted = nodes_on_paths(model.nodes, options.ends)
    entries = select_entries(conditions, options.max_depth, highlighted)
    style = style_for(model, [entry.node for entry in entries])
    builder = BoxBuilder(conditions, style, options.ends, highlighted)
    opened = {entry.parent for entry in entries}
    boxes = [builder.box(entry, position in opened) for position, entry in enumerate(entries)]

    legend, footnotes = style.legend(), []
    if highlighted:
        legend.append(LegendItem((FOREGROUND,), "the row's path"))
        footnotes.append(SMALL.shorten(prediction_text(model, options.ends), FOOTNOTE_ROOM))
    if any(box.stacked for box in boxes):
        footnotes.append(
            f"Showing {len(opened) - 1:,} of {counted(int(builder.splits[0]), 'split')}. "
            "Stacked boxes hide the rest."
            if len(opened) - 1 < builder.splits[0]
            else "Stacked boxes hide the smaller branches."
        )
    subject = TITLE.shorten(style.subject, 2 * TITLE_ROOM)
    return Diagram(xml_safe(options.title_for(model)), subject, legend, boxes, footnotes)


class BoxBuilder:
    def __init__(
        self, conditions: Conditions, style: Style, ends: Mapping[int, float], highlighted: set[int]
    ) -> None:
        self.nodes, self.conditions, self.style = conditions.nodes, conditions, style
        self.ends, self.highlighted, self.splits = ends, highlighted, splits_from(self.nodes)

    def box(self, entry: Entry, is_open: bool) -> Box:
        if entry.rest:
            return self._rest(entry)
        box = self._node(entry, is_open) if entry.is_node else self._empty(entry)
        box = replace(box, captions=tuple(SMALL.shorten(c, CAPTION_ROOM) for c in box.captions))
        branch = entry.branch
        if branch is None:
            return box
        column = self.conditions.name(entry.node if branch.empty else self.nodes.parent[entry.node])
        tooltip = xml_safe(f"{column} {branch.text(VALUES_IN_TOOLTIP)}\n") + box.tooltip
        return replace(box, label=edge_lines(branch), or_missing=branch.or_missing, tooltip=tooltip)

    def _node(self, entry: Entry, is_open: bool) -> Box:
        node, nodes, style = entry.node, self.nodes, self.style
        support = style.support(node)
        tooltip = [f"Node {node}: {', '.join(support)}", *map(": ".join, style.details(node))]
        if nodes.n_children[node]:
            tooltip.append(f"Splits on {self.conditions.name(node)}")
        if node in self.ends and len(self.ends) > 1:
            support.append(f"{percent_text(self.ends[node])} of the row ends here")
        box = Box(
            entry.parent,
            title=TITLE.fold(style.headline(node), TITLE_ROOM),
            captions=(*style.notes(node), *support),
            number=f"#{node}",
            bar=tuple(style.bar(node)),
            weight_share=style.share(node),
            highlighted=node in self.highlighted,
            tooltip=xml_safe("\n".join(tooltip)),
        )
        if is_open:
            captions = [*style.summary(node), *support]
            if nodes.saw_missing[node] and nodes.missing_branch[node] == FRACTIONAL:
                captions.append(SHARED_OUT)
            title = TITLE.fold(self.conditions.name(node), TITLE_ROOM)
            return replace(box, title=title, captions=tuple(captions))
        hidden = int(self.splits[node])
        return replace(
            box,
            captions=box.captions + ((f"+ {counted(hidden, 'split')}",) if hidden else ()),
            figure=style.figure(node),
            fill=style.fill(node),
            border=style.colour(node),
            stacked=hidden > 0,
        )

    def _empty(self, entry: Entry) -> Box:
        return Box(
            entry.parent,
            title=TITLE.fold(self.style.prediction(entry.node), TITLE_ROOM),
            captions=("no rows",),
            border=self.style.colour(entry.node),
            dashed=True,
            tooltip="No training row came here, so the node above answers.",
        )

    def _rest(self, entry: Entry) -> Box:
        """The box that stands for the smaller branches of a split that has too many."""
        children = [branch.node for branch in entry.rest if not branch.empty]
        share = sum(map(self.style.share, children))
        texts = [branch.text(3) for branch in entry.rest[:VALUES_IN_TOOLTIP]]
        return Box(
            entry.parent,
            title=(f"{len(entry.rest):,} more",),
            captions=(f"{percent_text(share)} of the rows",),
            stacked=True,
            label=("other branches",),
            weight_share=share,
            highlighted=not self.highlighted.isdisjoint(children),
            tooltip=xml_safe(f"{self.conditions.name(entry.node)} {', '.join(texts)}"),
        )


def edge_operator(branch: Branch) -> str:
    return "" if branch.operator == "=" and branch.codes else OPERATORS[branch.operator]


def edge_lines(branch: Branch) -> tuple[str, ...]:
    if branch.operator == "not in":  # The edges beside it name the values.
        return ("all others",)
    values = branch.edge_values
    if len(values) > 1:
        return tuple(LABEL.wrap(values, LIST_ROOM, LIST_LINES))
    room = CATEGORY_ROOM if branch.codes else THRESHOLD_ROOM
    return (edge_operator(branch) + LABEL.shorten(values[0], room),)
