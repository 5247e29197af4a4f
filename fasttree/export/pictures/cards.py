"""What each box of a picture says, whoever places and draws it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from fasttree.errors import InputError
from fasttree.export.cutting import splits_from
from fasttree.export.pictures.lettering import LABEL, SMALL, TITLE, drawable
from fasttree.export.pictures.outline import Entry, outline
from fasttree.export.pictures.paint import Key, Paint, Segment, paint_for
from fasttree.export.pictures.palette import INK, OUTLINE, PAPER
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
class Card:
    """A box, and the edge that leads to it."""

    parent: int
    title: tuple[str, ...]
    captions: tuple[str, ...]
    bar: tuple[Segment, ...] = ()
    figure: str = ""  # after the title
    fill: str = PAPER
    border: str = OUTLINE
    stacked: bool = False  # it hides more of the tree
    dashed: bool = False  # no training row came here
    label: tuple[str, ...] = ()  # the lines on the edge
    or_missing: bool = False
    flow: float = 0  # the share of the training weight that the edge carries
    marked: bool = False  # on the row's path
    tooltip: str = ""


class Deck(NamedTuple):
    """All that a picture says. The cards are breadth first."""

    target: str
    keys: list[Key]
    cards: list[Card]
    footnote: str


def deal(model: Model, max_depth: int | None, ends: Iterable[int]) -> Deck:
    conditions, marked = Conditions(model), nodes_on_paths(model.nodes, ends)
    entries = outline(conditions, max_depth, marked)
    paint = paint_for(model, [entry.node for entry in entries])
    writer = CardWriter(model, conditions, paint, marked)
    opened = {entry.parent for entry in entries}
    cards = [writer.card(entry, position in opened) for position, entry in enumerate(entries)]

    keys = paint.keys
    if marked:
        keys.append(Key((INK,), "the row's path"))
    footnote = ""
    if any(card.stacked for card in cards):
        footnote = (
            f"Showing {len(opened) - 1:,} of {counted(int(writer.splits[0]), 'split')}. "
            "Stacked boxes hide the rest."
            if len(opened) - 1 < writer.splits[0]
            else "Stacked boxes hide the smaller branches."
        )
    target = TITLE.shorten(label_text(model.schema.target.name), 2 * TITLE_ROOM)
    return Deck(target, keys, cards, footnote)


class CardWriter:
    def __init__(self, model: Model, conditions: Conditions, paint: Paint, marked: set[int]):
        self.nodes, self.conditions, self.paint = model.nodes, conditions, paint
        self.marked, self.splits = marked, splits_from(model.nodes)

    def card(self, entry: Entry, is_open: bool) -> Card:
        if entry.rest:
            return self._rest(entry)
        card = self._node(entry, is_open) if entry.is_node else self._empty(entry)
        branch = entry.branch
        if branch is None:
            return card
        column = self.conditions.name(entry.node if branch.empty else self.nodes.parent[entry.node])
        tooltip = drawable(f"{column} {branch.text(VALUES_IN_TOOLTIP)}\n") + card.tooltip
        return replace(
            card, label=edge_lines(branch), or_missing=branch.or_missing, tooltip=tooltip
        )

    def _node(self, entry: Entry, is_open: bool) -> Card:
        node, nodes, paint = entry.node, self.nodes, self.paint
        support = support_text(int(nodes.n_rows[node]), float(nodes.weight[node]), None)
        notes = [f"Node {node}: {support}", *map(": ".join, paint.details(node))]
        if nodes.n_children[node]:
            notes.append(f"Splits on {self.conditions.name(node)}")
        card = Card(
            entry.parent,
            title=TITLE.fold(paint.answer(node), TITLE_ROOM),
            captions=tuple(support.split(", ")),
            bar=tuple(paint.bar(node)),
            flow=float(nodes.weight[node] / nodes.weight[0]),
            marked=node in self.marked,
            tooltip=drawable("\n".join(notes)),
        )
        if is_open:
            summary = SMALL.shorten(paint.summary(node), SUMMARY_ROOM)
            has_weight = len(card.captions) > 1
            captions = [support, summary] if has_weight else [f"{support} · {summary}"]
            if nodes.saw_missing[node] and nodes.missing_branch[node] == SPREAD:
                captions.append(SHARED_OUT)
            title = TITLE.fold(self.conditions.name(node), TITLE_ROOM)
            return replace(card, title=title, captions=tuple(captions))
        hidden = int(self.splits[node])
        return replace(
            card,
            captions=card.captions + ((f"+ {counted(hidden, 'split')}",) if hidden else ()),
            figure=paint.certainty(node),
            fill=paint.fill(node),
            border=paint.colour(node),
            stacked=hidden > 0,
        )

    def _empty(self, entry: Entry) -> Card:
        paint, node = self.paint, entry.node
        return Card(
            entry.parent,
            title=TITLE.fold(paint.answer(node), TITLE_ROOM),
            captions=("no rows",),
            border=paint.colour(node),
            dashed=True,
            tooltip="No training row came here, so the node above answers.",
        )

    def _rest(self, entry: Entry) -> Card:
        nodes = self.nodes
        children = [branch.node for branch in entry.rest if not branch.empty]
        weight = float(nodes.weight[children].sum())
        texts = [branch.text(3) for branch in entry.rest[:VALUES_IN_TOOLTIP]]
        return Card(
            entry.parent,
            title=(f"{len(entry.rest):,} more",),
            captions=(f"{weight / nodes.weight[entry.node]:.0%} of the rows",),
            bar=tuple(self.paint.bar_of_all(children)),
            stacked=True,
            label=("other branches",),
            flow=weight / float(nodes.weight[0]),
            marked=not self.marked.isdisjoint(children),
            tooltip=drawable(f"{self.conditions.name(entry.node)} {', '.join(texts)}"),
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
