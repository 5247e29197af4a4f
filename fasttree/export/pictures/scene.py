"""Cards placed on a page, as shapes.

Each level of the tree has three bands, one after another: for the edges to fan out in, for their
labels, and for the boxes. Nothing leaves its band, and `tidy` keeps neighbours within a band
apart, so nothing overlaps. "Along" is from the root to the leaves, and "across" is square to it.
"""

import math
from collections.abc import Iterable
from itertools import accumulate

from fasttree.export.pictures.cards import OR_MISSING, Card, Deck, check_direction, deal
from fasttree.export.pictures.layout import tidy
from fasttree.export.pictures.lettering import LABEL, SMALL, TITLE
from fasttree.export.pictures.paint import Segment
from fasttree.export.pictures.palette import EDGE, INK, MUTED, PAPER
from fasttree.export.pictures.shapes import Box, Group, Line, Point, Scene, Shape, Text
from fasttree.model.fitted import Model

WIDEST_DOWN = 1500  # A wider tree is turned on its side, if that makes it much narrower.
MARGIN = 20
GAP = 12  # between neighbours
STEM, DROP, TIP = 16, 14, 9  # along an edge: to its turn, on to its label, from there to its box
CORNER = 10
PADDING = 8
TITLE_LINE, LABEL_LINE, SMALL_LINE = 17, 15, 14
BAR_WIDTH, BAR_HEIGHT = 54, 6
SPACE = 5
SHEET = 3  # the offset of each of the two sheets behind a stacked box; they lie in the gaps
SWATCH, STRIP, KEY_GAP, LEGEND_LINE = 11, 128, 16, 20
LEAST_LEGEND_WIDTH = 360


def compose(model: Model, max_depth: int | None, ends: Iterable[int], direction: str) -> Scene:
    check_direction(direction)
    deck = deal(model, max_depth, ends)
    plan = Plan(deck.cards, down=direction != "right")
    if direction == "auto" and plan.width > WIDEST_DOWN:
        sideways = Plan(deck.cards, down=False)
        if sideways.width < 0.75 * plan.width:
            plan = sideways

    room = max(plan.width, SMALL.width(deck.footnote), LEAST_LEGEND_WIDTH)
    legend, legend_width, legend_height = legend_shapes(deck, room)
    width = max(plan.width, SMALL.width(deck.footnote), legend_width) + 2 * MARGIN
    top = MARGIN + legend_height + GAP
    height = top + plan.height + MARGIN
    if deck.footnote:
        height += SMALL_LINE + GAP
        legend.append(Text(MARGIN, height - MARGIN, deck.footnote, SMALL, MUTED, "start"))
    groups = [*plan.groups((width - plan.width) / 2, top), Group("legend", legend)]
    return Scene(math.ceil(width), math.ceil(height), f"Decision tree for {deck.target}", groups)


class Plan:
    """Where each card goes, for a tree that grows downward or to the right."""

    def __init__(self, cards: list[Card], down: bool) -> None:
        self.cards, self.down = cards, down
        self.levels = [0] * len(cards)
        for index in range(1, len(cards)):
            self.levels[index] = self.levels[cards[index].parent] + 1
        # Sizes are (across, along) from here on.
        self.boxes = [self.turned(*card_size(card)) for card in cards]
        self.labels = [self.turned(*label_size(card)) for card in cards]
        self.box_bands = self._greatest_by_level(self.boxes)  # Every box fills its band.
        self.label_bands = self._greatest_by_level(self.labels)
        steps = zip(self.box_bands, self.label_bands[1:], strict=False)
        self.starts = [0, *accumulate(box + STEM + DROP + label + TIP for box, label in steps)]

        breadths = [
            max(box[0], label[0]) + GAP for box, label in zip(self.boxes, self.labels, strict=True)
        ]
        centres = tidy([card.parent for card in cards], breadths)
        halves = [(breadth - GAP) / 2 for breadth in breadths]
        low = min(centre - half for centre, half in zip(centres, halves, strict=True))
        high = max(centre + half for centre, half in zip(centres, halves, strict=True))
        self.centres = [centre - low for centre in centres]
        self.width, self.height = self.turned(high - low, self.starts[-1] + self.box_bands[-1])

    def turned(self, first: float, second: float) -> Point:
        """(across, along) as (x, y), or the reverse."""
        return (first, second) if self.down else (second, first)

    def groups(self, left: float, top: float) -> list[Group]:
        self.left, self.top = left, top
        cards = self.cards
        # Edges share their first stretch, where the row's path must stay on top.
        order = sorted(range(1, len(cards)), key=lambda i: (cards[i].marked, not cards[i].dashed))
        groups = [Group("edges", [self._edge(index) for index in order])]
        for index, card in enumerate(cards):
            centre, level = self.centres[index], self.levels[index]
            if card.label:
                middle = self._point(centre, self.starts[level] - TIP - self.label_bands[level] / 2)
                groups.append(Group("label", label_shapes(card, *middle), card.tooltip))
            across, along = self.boxes[index][0], self.box_bands[level]
            corner = self._point(centre - across / 2, self.starts[level])
            shapes = card_shapes(card, *corner, *self.turned(across, along))
            groups.append(Group("node", shapes, card.tooltip))
        return groups

    def _point(self, across: float, along: float) -> Point:
        x, y = self.turned(across, along)
        return round(self.left + x, 1), round(self.top + y, 1)

    def _greatest_by_level(self, sizes: list[Point]) -> list[float]:
        greatest = [0.0] * (self.levels[-1] + 1)
        for level, (_, along) in zip(self.levels, sizes, strict=True):
            greatest[level] = max(greatest[level], along)
        return greatest

    def _edge(self, index: int) -> Line:
        card, level = self.cards[index], self.levels[index]
        source, target = self.centres[card.parent], self.centres[index]
        start = self.starts[level - 1] + self.box_bands[level - 1]
        turn = start + STEM
        sideways = math.copysign(min(CORNER, abs(target - source) / 2), target - source)
        stops = [  # each corner between the two ends of its curve
            *[(source, turn - CORNER)] * 2,
            *[(source, turn), (source + sideways, turn)],
            *[(target - sideways, turn)] * 2,
            *[(target, turn), (target, turn + CORNER)],
            *[(target, self.starts[level])] * 2,
        ]
        points = [self._point(*stop) for stop in stops]
        return Line(
            self._point(source, start),
            tuple(zip(points[::2], points[1::2], strict=True)),
            INK if card.marked else EDGE,
            round(max(1.25 + 7 * card.flow, 2.5 * card.marked), 2),
            card.dashed,
        )


def card_size(card: Card) -> Point:
    """Width and height."""
    widths = [*map(TITLE.width, card.title), heading_width(card), *map(SMALL.width, card.captions)]
    height = TITLE_LINE * len(card.title) + SMALL_LINE * len(card.captions) + BAR_HEIGHT + 16
    return 2 * math.ceil(max(BAR_WIDTH, *widths) / 2 + PADDING), height


def heading_width(card: Card) -> float:
    """Of the title's last line and the figure after it."""
    return TITLE.width(card.title[-1]) + (SPACE + SMALL.width(card.figure) if card.figure else 0)


def card_shapes(card: Card, x: float, y: float, width: float, height: float) -> list[Shape]:
    border, thickness = (INK, 2) if card.marked else (card.border, 1.1)
    front = Box(x, y, width, height, card.fill, border, thickness, 7, card.dashed)
    shapes: list[Shape] = [
        front._replace(x=x + offset, y=y + offset, border=card.border, thickness=1)
        for offset in ((2 * SHEET, SHEET) if card.stacked else ())
    ]
    shapes.append(front)
    middle = x + width / 2
    baseline = y + (height - card_size(card)[1]) / 2 + (2 if card.bar else 7)
    for line in card.title:
        baseline += TITLE_LINE
        shapes.append(Text(middle, baseline, line, TITLE, INK))
    if card.figure:  # Both are set outward from the space between them, which no font then closes.
        title_end = middle - heading_width(card) / 2 + TITLE.width(card.title[-1])
        shapes[-1] = Text(title_end, baseline, card.title[-1], TITLE, INK, "end")
        shapes.append(Text(title_end + SPACE, baseline, card.figure, SMALL, INK, "start"))
    for caption in card.captions:
        baseline += SMALL_LINE
        shapes.append(Text(middle, baseline, caption, SMALL, MUTED))
    bar_top = y + height - PADDING - BAR_HEIGHT
    return shapes + bar_shapes(card.bar, x + PADDING, bar_top, width - 2 * PADDING, BAR_HEIGHT)


def bar_shapes(
    bar: Iterable[Segment], x: float, y: float, width: float, height: float
) -> list[Shape]:
    shapes: list[Shape] = []
    end = x + width
    for share, colour in bar:
        # Each piece runs on a little under the next, or the paper would show through the seams.
        shapes.append(Box(x, y, min(share * width + 1, end - x), height, colour))
        x = min(end, x + share * width)
    return shapes


def label_size(card: Card) -> Point:
    if not card.label:
        return 0, 0
    width = max(*map(LABEL.width, card.label), SMALL.width(OR_MISSING) * card.or_missing)
    return width + 8, LABEL_LINE * len(card.label) + SMALL_LINE * card.or_missing + 4


def label_shapes(card: Card, x: float, y: float) -> list[Shape]:
    """Centred on the point, over a patch of paper that interrupts the edge."""
    width, height = label_size(card)
    baseline = y - height / 2 - 1.5
    shapes: list[Shape] = [Box(x - width / 2, y - height / 2, width, height, PAPER)]
    for line in card.label:
        baseline += LABEL_LINE
        shapes.append(Text(x, baseline, line, LABEL, INK))
    if card.or_missing:
        shapes.append(Text(x, baseline + SMALL_LINE - 1, OR_MISSING, SMALL, MUTED))
    return shapes


def legend_shapes(deck: Deck, room: float) -> tuple[list[Shape], float, float]:
    """The target's name and the keys, on as many lines as need be; their width and height."""
    baseline = MARGIN + TITLE.size - 2
    shapes: list[Shape] = [Text(MARGIN, baseline, deck.target, TITLE, INK, "start")]
    used = widest = TITLE.width(deck.target)
    for colours, text, before in deck.keys:
        lead = LABEL.width(before) + SPACE if before else 0
        patch = STRIP if len(colours) > 1 else SWATCH
        text_start = lead + patch + SPACE if colours else 0
        length = text_start + LABEL.width(text)
        used += KEY_GAP
        if used + length > room:
            used, baseline = 0, baseline + LEGEND_LINE
        x = MARGIN + used
        if before:
            shapes.append(Text(x + lead - SPACE, baseline, before, LABEL, INK, "end"))
        strip = [Segment(1 / len(colours), colour) for colour in colours]
        shapes += bar_shapes(strip, x + lead, baseline - SWATCH + 1, patch, SWATCH)
        shapes.append(
            Text(x + text_start, baseline, text, LABEL, INK if colours else MUTED, "start")
        )
        used += length
        widest = max(widest, used)
    return shapes, widest, baseline + 5 - MARGIN
