"""A tree in Graphviz's DOT language."""

from collections.abc import Iterable
from html import escape

from fasttree.export.pictures.diagram import OR_MISSING, Box, Diagram, build_diagram
from fasttree.export.pictures.fonts import HEADING, LABEL, SMALL, TINY, TITLE, Font
from fasttree.export.pictures.options import DEFAULTS, Options
from fasttree.export.pictures.palette import FOREGROUND, MUTED, OUTLINE
from fasttree.model.fitted import Model

BAR_WIDTH = 72
HEADING_ROOM = 900
TABLE = '<table border="0" cellborder="0" cellspacing="0" cellpadding="{}">'


def to_dot(model: Model, options: Options = DEFAULTS) -> str:
    diagram = build_diagram(model, options)
    rank_direction = "LR" if options.direction == "right" else "TB"
    lines = [
        "digraph tree {",
        f'  graph [rankdir={rank_direction}, ordering=out, fontname="Helvetica", pad=0.2,',
        f"    labelloc=t, labeljust=l, label=<{graph_label(diagram)}>];",
        '  node [shape=box, fontname="Helvetica", margin="0.08,0.05"];',
        '  edge [fontname="Helvetica", arrowhead=none];',
    ]
    for index, box in enumerate(diagram.boxes):
        style = "rounded,filled,dashed" if box.dashed else "rounded,filled"
        lines.append(
            f'  {index} [label=<{node_label(box)}>, style="{style}", fillcolor="{box.fill}", '
            f'color="{FOREGROUND if box.highlighted else box.border}", '
            f"penwidth={1 + box.highlighted}, "
            f"peripheries={1 + box.stacked}];"
        )
        if box.parent >= 0:
            texts = [styled(f" {line} ", LABEL, FOREGROUND) for line in box.label]
            texts += [styled(f" {OR_MISSING} ", SMALL, MUTED)] * box.or_missing
            lines.append(
                f"  {box.parent} -> {index} [label=<{'<br/>'.join(texts)}>, "
                f'color="{FOREGROUND if box.highlighted else OUTLINE}", '
                f"penwidth={1 + 4 * box.weight_share:.2f}, "
                f"style={'dashed' if box.dashed else 'solid'}];"
            )
    return "\n".join([*lines, "}\n"])


def node_label(box: Box) -> str:
    figure = styled(f" {box.figure}", SMALL, FOREGROUND) if box.figure else ""
    rows = [styled(line, TITLE, FOREGROUND) for line in box.title]
    rows[-1] += figure
    rows += [styled(line, SMALL, box.caption_colour) for line in box.captions]
    if box.bar:
        rows.append(strip(box.bar, BAR_WIDTH, 7))
    number = left_row(styled(box.number, TINY, box.caption_colour)) if box.number else ""
    centred = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f"{TABLE.format(1)}{number}{centred}</table>"


def graph_label(diagram: Diagram) -> str:
    """The title, the legend and the footnotes, one below another."""
    heading = HEADING.fold(diagram.title, HEADING_ROOM) if diagram.title else ()
    rows = [styled(line, HEADING, FOREGROUND) for line in heading]
    rows += [legend(diagram), *(styled(note, SMALL, MUTED) for note in diagram.footnotes)]
    return TABLE.format(3) + "".join(map(left_row, rows)) + "</table>"


def left_row(content: str) -> str:
    return f'<tr><td align="left">{content}</td></tr>'


def legend(diagram: Diagram) -> str:
    cells = [styled(diagram.subject, TITLE, FOREGROUND)]
    for colours, text, before in diagram.legend:
        if before:
            cells.append(styled(before, LABEL, FOREGROUND))
        if colours:
            pieces = [(1 / len(colours), colour) for colour in colours]
            cells.append(strip(pieces, max(10, 3 * len(colours)), 10))
        cells.append(styled(text, LABEL, FOREGROUND))
    return TABLE.format(3) + f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr></table>"


def strip(pieces: Iterable[tuple[float, str]], width: int, height: int) -> str:
    """Coloured cells side by side. Their widths are whole points, so the thinnest are left out."""
    cells, done = [], 0.0
    for share, colour in pieces:
        if length := round((done + share) * width) - round(done * width):
            size = f'fixedsize="true" width="{length}" height="{height}"'
            cells.append(f'<td {size} bgcolor="{colour}"></td>')
        done += share
    table = TABLE.format(0).replace(">", f' fixedsize="true" width="{width}" height="{height}">')
    return f"{table}<tr>{''.join(cells)}</tr></table>"


def styled(text: str, font: Font, colour: str) -> str:
    # Even in these labels Graphviz reads \N, \G and the like as the names of things.
    text = escape(text).replace("\\", "\\\\").replace("]", "&#93;") or " "
    text = f"<b>{text}</b>" if font.bold else text
    return f'<font point-size="{font.size}" color="{colour}">{text}</font>'
