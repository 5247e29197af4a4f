"""The plain shapes that a picture is made of. Units are pixels, and y grows downward."""

from typing import NamedTuple

from fasttree.export.pictures.fonts import Font

Point = tuple[float, float]


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    border: str | None = None
    thickness: float = 1
    radius: float = 0
    dashed: bool = False


class Text(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    font: Font
    colour: str
    anchor: str = "middle"  # or "start" or "end"


class Line(NamedTuple):
    start: Point
    curves: tuple[tuple[Point, Point], ...]  # quadratic: a control point, then the end
    colour: str
    thickness: float
    dashed: bool = False


Shape = Rectangle | Text | Line


class Group(NamedTuple):
    role: str  # "edges", "label", "node", "legend" or "title"
    shapes: list[Shape]
    tooltip: str = ""


class Scene(NamedTuple):
    """Later shapes cover earlier ones."""

    width: float
    height: float
    description: str
    groups: list[Group]


DASHES = (4, 3)
