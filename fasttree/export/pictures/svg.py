"""A tree as an SVG picture."""

from html import escape

from fasttree.export.pictures.options import DEFAULTS, Options
from fasttree.export.pictures.palette import BACKGROUND
from fasttree.export.pictures.scene import build_scene
from fasttree.export.pictures.shapes import DASHES, Line, Rectangle, Shape, Text
from fasttree.model.fitted import Model

FONTS = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"


def to_svg(model: Model, options: Options = DEFAULTS) -> str:
    """The SVG has no style sheet and no id, so many pictures can share a page or notebook."""
    width, height, description, groups = build_scene(model, options)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(description)}" '
        f'font-family="{FONTS}" text-rendering="geometricPrecision" xml:space="preserve">',
        f'<rect width="{width}" height="{height}" fill="{BACKGROUND}"/>',
    ]
    for role, shapes, tooltip in groups:
        title = f"<title>{escape(tooltip, quote=False)}</title>" if tooltip else ""
        lines.append(f'<g data-role="{role}">{title}{"".join(map(element, shapes))}</g>')
    return "\n".join([*lines, "</svg>\n"])


def element(shape: Shape) -> str:
    if isinstance(shape, Text):
        weight = ' font-weight="600"' if shape.font.bold else ""
        return (
            f'<text x="{short(shape.x)}" y="{short(shape.y)}" font-size="{shape.font.size}"'
            f'{weight} fill="{shape.colour}" text-anchor="{shape.anchor}">'
            f"{escape(shape.text, quote=False)}</text>"
        )
    if isinstance(shape, Line):
        curves = " ".join(short(n) for curve in shape.curves for point in curve for n in point)
        start = " ".join(map(short, shape.start))
        return f'<path d="M{start}Q{curves}" fill="none"{stroke(shape.colour, shape)}/>'
    radius = f' rx="{shape.radius}"' if shape.radius else ""
    return (
        f'<rect x="{short(shape.x)}" y="{short(shape.y)}" width="{short(shape.width)}" '
        f'height="{short(shape.height)}"{radius} fill="{shape.fill}"{stroke(shape.border, shape)}/>'
    )


def stroke(colour: str | None, shape: Rectangle | Line) -> str:
    dashes = ' stroke-dasharray="{} {}"'.format(*DASHES) if shape.dashed else ""
    return f' stroke="{colour}" stroke-width="{shape.thickness}"{dashes}' if colour else ""


def short(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")
