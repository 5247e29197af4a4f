"""A tree in Graphviz's DOT language."""

from collections.abc import Iterable
from html import escape

from fasttree.export.pictures.cards import OR_MISSING, Card, Deck, check_direction, deal
from fasttree.export.pictures.lettering import LABEL, SMALL, TITLE, Font
from fasttree.export.pictures.palette import INK, MUTED, OUTLINE
from fasttree.model.fitted import Model

BAR_WIDTH = 72
TABLE = '<table border="0" cellborder="0" cellspacing="0" cellpadding="{}">'


def to_dot(
    model: Model, max_depth: int | None = None, ends: Iterable[int] = (), direction: str = "auto"
) -> str:
    """`ends` are the nodes at which one row ends; its paths are highlighted."""
    check_direction(direction)
    deck = deal(model, max_depth, ends)
    rank_direction = "LR" if direction == "right" else "TB"
    lines = [
        "digraph tree {",
        f'  graph [rankdir={rank_direction}, ordering=out, fontname="Helvetica", pad=0.2,',
        f"    labelloc=t, labeljust=l, label=<{legend(deck)}>];",
        '  node [shape=box, fontname="Helvetica", margin="0.08,0.05"];',
        '  edge [fontname="Helvetica", arrowhead=none];',
    ]
    for index, card in enumerate(deck.cards):
        style = "rounded,filled,dashed" if card.dashed else "rounded,filled"
        lines.append(
            f'  {index} [label=<{node_label(card)}>, style="{style}", fillcolor="{card.fill}", '
            f'color="{INK if card.marked else card.border}", penwidth={1 + card.marked}, '
            f"peripheries={1 + card.stacked}];"
        )
        if card.parent >= 0:
            texts = [styled(f" {line} ", LABEL, INK) for line in card.label]
            texts += [styled(f" {OR_MISSING} ", SMALL, MUTED)] * card.or_missing
            lines.append(
                f"  {card.parent} -> {index} [label=<{'<br/>'.join(texts)}>, "
                f'color="{INK if card.marked else OUTLINE}", penwidth={1 + 4 * card.flow:.2f}, '
                f"style={'dashed' if card.dashed else 'solid'}];"
            )
    return "\n".join([*lines, "}\n"])


def node_label(card: Card) -> str:
    figure = styled(f" {card.figure}", SMALL, INK) if card.figure else ""
    rows = [styled(line, TITLE, INK) for line in card.title]
    rows[-1] += figure
    rows += [styled(line, SMALL, MUTED) for line in card.captions]
    if card.bar:
        rows.append(strip(card.bar, BAR_WIDTH, 7))
    return TABLE.format(1) + "".join(f"<tr><td>{row}</td></tr>" for row in rows) + "</table>"


def legend(deck: Deck) -> str:
    cells = [styled(deck.target, TITLE, INK)]
    for colours, text, before in deck.keys:
        if before:
            cells.append(styled(before, LABEL, INK))
        if colours:
            pieces = [(1 / len(colours), colour) for colour in colours]
            cells.append(strip(pieces, max(10, 3 * len(colours)), 10))
        cells.append(styled(text, LABEL, INK))
    if deck.footnote:
        cells.append(styled(deck.footnote, SMALL, MUTED))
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
