"""Boxes placed on a page, as shapes.

Each level of the tree has three bands, one after another: for the edges to fan out in, for their
labels, and for the boxes. Nothing leaves its band, and `tidy` keeps neighbours within a band
apart, so nothing overlaps.

"Along" is from the root to the leaves, and "across" is at right angles to that.
"""

import math
from collections.abc import Iterable
from itertools import accumulate

from fasttree.export.pictures.diagram import OR_MISSING, Box, Diagram, build_diagram
from fasttree.export.pictures.fonts import HEADING, LABEL, SMALL, TINY, TITLE, xml_safe
from fasttree.export.pictures.layout import tidy
from fasttree.export.pictures.options import Options, default_title
from fasttree.export.pictures.palette import BACKGROUND, EDGE, FOREGROUND, MUTED
from fasttree.export.pictures.shapes import Group, Line, Point, Rectangle, Scene, Shape, Text
from fasttree.export.pictures.styles import Segment
from fasttree.model.fitted import Model

WIDEST_DOWN = 1500  # A wider tree is turned on its side, if that makes it much narrower.
MARGIN = 20
GAP = 12  # between neighbours
BEFORE_TURN, BEFORE_LABEL, AFTER_LABEL = 16, 14, 9  # the stretches of an edge, from parent to child
CORNER = 10
PADDING = 8
HEADING_LINE, TITLE_LINE, LABEL_LINE, SMALL_LINE, NUMBER_LINE = 23, 17, 15, 14, 8
BAR_WIDTH, BAR_HEIGHT = 54, 6
SPACE = 5
STACK_OFFSET = 3  # between a stacked box and each of the two copies drawn behind it
SWATCH, STRIP, ITEM_GAP, LEGEND_LINE = 11, 128, 16, 20
LEAST_LEGEND_WIDTH, LEAST_HEADING_WIDTH = 420, 640


def build_scene(model: Model, options: Options) -> Scene:
    diagram, direction = build_diagram(model, options), options.direction
    placement = Placement(diagram.boxes, down=direction != "right")
    if direction == "auto" and placement.width > WIDEST_DOWN:
        sideways = Placement(diagram.boxes, down=False)
        if sideways.width < 0.75 * placement.width:
            placement = sideways

    heading = (
        HEADING.fold(diagram.title, max(placement.width, LEAST_HEADING_WIDTH))
        if diagram.title
        else ()
    )
    title: list[Shape] = [
        Text(
            MARGIN, MARGIN + HEADING.size - 3 + HEADING_LINE * k, line, HEADING, FOREGROUND, "start"
        )
        for k, line in enumerate(heading)
    ]
    top: float = MARGIN + (HEADING_LINE * len(heading) + SPACE if heading else 0)
    widths = [placement.width, *map(HEADING.width, heading), *map(SMALL.width, diagram.footnotes)]
    room = max(*widths, LEAST_LEGEND_WIDTH)
    legend, legend_width, legend_bottom = legend_shapes(diagram, top, room)
    width = max(*widths, legend_width) + 2 * MARGIN
    top = legend_bottom + GAP
    bottom = top + placement.height + GAP * bool(diagram.footnotes)
    for footnote in diagram.footnotes:
        bottom += SMALL_LINE
        legend.append(Text(MARGIN, bottom, footnote, SMALL, MUTED, "start"))
    groups = placement.groups((width - placement.width) / 2, top)
    groups += [Group("legend", legend), Group("title", title)]
    description = diagram.title or xml_safe(default_title(model))
    return Scene(math.ceil(width), math.ceil(bottom + MARGIN), description, groups)


class Placement:
    """Where each box goes, for a tree that grows downward or to the right."""

    def __init__(self, boxes: list[Box], down: bool) -> None:
        self.boxes, self.down = boxes, down
        self.levels = [0] * len(boxes)
        for index in range(1, len(boxes)):
            self.levels[index] = self.levels[boxes[index].parent] + 1
        # Sizes are (across, along) from here on.
        self.box_sizes = [self.oriented(*box_size(box)) for box in boxes]
        self.label_sizes = [self.oriented(*label_size(box)) for box in boxes]
        self.box_bands = self._greatest_by_level(self.box_sizes)  # Every box fills its band.
        self.label_bands = self._greatest_by_level(self.label_sizes)
        steps = zip(self.box_bands, self.label_bands[1:], strict=False)
        self.starts = [
            0,
            *accumulate(
                box + BEFORE_TURN + BEFORE_LABEL + label + AFTER_LABEL for box, label in steps
            ),
        ]

        breadths = [
            max(box[0], label[0]) + GAP
            for box, label in zip(self.box_sizes, self.label_sizes, strict=True)
        ]
        centres = tidy([box.parent for box in boxes], breadths)
        halves = [(breadth - GAP) / 2 for breadth in breadths]
        low = min(centre - half for centre, half in zip(centres, halves, strict=True))
        high = max(centre + half for centre, half in zip(centres, halves, strict=True))
        self.centres = [centre - low for centre in centres]
        self.width, self.height = self.oriented(high - low, self.starts[-1] + self.box_bands[-1])

    def oriented(self, first: float, second: float) -> Point:
        """Converts (across, along) to (x, y), or the reverse."""
        return (first, second) if self.down else (second, first)

    def groups(self, left: float, top: float) -> list[Group]:
        self.left, self.top = left, top
        boxes = self.boxes
        # Edges share their first stretch, where the row's path must stay on top.
        order = sorted(
            range(1, len(boxes)), key=lambda i: (boxes[i].highlighted, not boxes[i].dashed)
        )
        groups = [Group("edges", [self._edge(index) for index in order])]
        for index, box in enumerate(boxes):
            centre, level = self.centres[index], self.levels[index]
            if box.label:
                middle = self._point(
                    centre, self.starts[level] - AFTER_LABEL - self.label_bands[level] / 2
                )
                groups.append(Group("label", label_shapes(box, *middle), box.tooltip))
            across, along = self.box_sizes[index][0], self.box_bands[level]
            corner = self._point(centre - across / 2, self.starts[level])
            shapes = box_shapes(box, *corner, *self.oriented(across, along))
            groups.append(Group("node", shapes, box.tooltip))
        return groups

    def _point(self, across: float, along: float) -> Point:
        x, y = self.oriented(across, along)
        return round(self.left + x, 1), round(self.top + y, 1)

    def _greatest_by_level(self, sizes: list[Point]) -> list[float]:
        greatest = [0.0] * (self.levels[-1] + 1)
        for level, (_, along) in zip(self.levels, sizes, strict=True):
            greatest[level] = max(greatest[level], along)
        return greatest

    def _edge(self, index: int) -> Line:
        box, level = self.boxes[index], self.levels[index]
        source, target = self.centres[box.parent], self.centres[index]
        start = self.starts[level - 1] + self.box_bands[level - 1]
        turn = start + BEFORE_TURN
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
            FOREGROUND if box.highlighted else EDGE,
            round(max(1.25 + 7 * box.weight_share, 2.5 * box.highlighted), 2),
            box.dashed,
        )


def box_size(box: Box) -> Point:
    """Width and height."""
    widths = [*map(TITLE.width, box.title), last_line_width(box), *map(SMALL.width, box.captions)]
    height = TITLE_LINE * len(box.title) + SMALL_LINE * len(box.captions) + BAR_HEIGHT + 16
    width = max(BAR_WIDTH, TINY.width(box.number), *widths)
    return 2 * math.ceil(width / 2 + PADDING), height + NUMBER_LINE * bool(box.number)


def last_line_width(box: Box) -> float:
    """The width of the title's last line and the figure after it."""
    return TITLE.width(box.title[-1]) + (SPACE + SMALL.width(box.figure) if box.figure else 0)


def box_shapes(box: Box, x: float, y: float, width: float, height: float) -> list[Shape]:
    border, thickness = (FOREGROUND, 2) if box.highlighted else (box.border, 1.1)
    front = Rectangle(x, y, width, height, box.fill, border, thickness, 7, box.dashed)
    shapes: list[Shape] = [
        front._replace(x=x + offset, y=y + offset, border=box.border, thickness=1)
        for offset in ((2 * STACK_OFFSET, STACK_OFFSET) if box.stacked else ())
    ]
    shapes.append(front)
    middle = x + width / 2
    baseline = y + (height - box_size(box)[1]) / 2 + (2 + NUMBER_LINE if box.number else 7)
    for line in box.title:
        baseline += TITLE_LINE
        shapes.append(Text(middle, baseline, line, TITLE, FOREGROUND))
    if box.figure:
        # Both texts are anchored at the space between them, so they cannot overlap in any font.
        title_end = middle - last_line_width(box) / 2 + TITLE.width(box.title[-1])
        shapes[-1] = Text(title_end, baseline, box.title[-1], TITLE, FOREGROUND, "end")
        shapes.append(Text(title_end + SPACE, baseline, box.figure, SMALL, FOREGROUND, "start"))
    for caption in box.captions:
        baseline += SMALL_LINE
        shapes.append(Text(middle, baseline, caption, SMALL, box.caption_colour))
    if box.number:
        corner = x + SPACE + 1, y + TINY.size + 2
        shapes.append(Text(*corner, box.number, TINY, box.caption_colour, "start"))
    bar_top = y + height - PADDING - BAR_HEIGHT
    return shapes + bar_shapes(box.bar, x + PADDING, bar_top, width - 2 * PADDING, BAR_HEIGHT)


def bar_shapes(
    bar: Iterable[Segment], x: float, y: float, width: float, height: float
) -> list[Shape]:
    shapes: list[Shape] = []
    end = x + width
    for share, colour in bar:
        # Each piece runs on a little under the next, or the background would show between them.
        shapes.append(Rectangle(x, y, min(share * width + 1, end - x), height, colour))
        x = min(end, x + share * width)
    return shapes


def label_size(box: Box) -> Point:
    if not box.label:
        return 0, 0
    width = max(*map(LABEL.width, box.label), SMALL.width(OR_MISSING) * box.or_missing)
    return width + 8, LABEL_LINE * len(box.label) + SMALL_LINE * box.or_missing + 4


def label_shapes(box: Box, x: float, y: float) -> list[Shape]:
    """Centred on the point, over a patch of background that interrupts the edge."""
    width, height = label_size(box)
    baseline = y - height / 2 - 1.5
    shapes: list[Shape] = [Rectangle(x - width / 2, y - height / 2, width, height, BACKGROUND)]
    for line in box.label:
        baseline += LABEL_LINE
        shapes.append(Text(x, baseline, line, LABEL, FOREGROUND))
    if box.or_missing:
        shapes.append(Text(x, baseline + SMALL_LINE - 1, OR_MISSING, SMALL, MUTED))
    return shapes


def legend_shapes(diagram: Diagram, top: float, room: float) -> tuple[list[Shape], float, float]:
    """The legend's shapes, on as many lines as they need, with its width and its bottom edge."""
    baseline = top + TITLE.size - 2
    shapes: list[Shape] = [Text(MARGIN, baseline, diagram.subject, TITLE, FOREGROUND, "start")]
    used = widest = TITLE.width(diagram.subject)
    for colours, text, before in diagram.legend:
        lead = LABEL.width(before) + SPACE if before else 0
        patch = STRIP if len(colours) > 1 else SWATCH
        text_start = lead + patch + SPACE if colours else 0
        length = text_start + LABEL.width(text)
        used += ITEM_GAP
        if used + length > room:
            used, baseline = 0, baseline + LEGEND_LINE
        x = MARGIN + used
        if before:
            shapes.append(Text(x + lead - SPACE, baseline, before, LABEL, FOREGROUND, "end"))
        strip = [Segment(1 / len(colours), colour) for colour in colours]
        shapes += bar_shapes(strip, x + lead, baseline - SWATCH + 1, patch, SWATCH)
        shapes.append(
            Text(x + text_start, baseline, text, LABEL, FOREGROUND if colours else MUTED, "start")
        )
        used += length
        widest = max(widest, used)
    return shapes, widest, baseline + 5
