"""A scene drawn on matplotlib's axes. Importing this module imports matplotlib."""

from collections.abc import Iterable
from typing import Any, Literal

try:
    from matplotlib import font_manager
except ImportError as error:
    raise ImportError(
        "Plots and PNG files need matplotlib. Install it, or fasttree's extra named plot; "
        "SVG and HTML pictures need nothing."
    ) from error
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text as TextArtist

from fasttree.errors import InputError
from fasttree.export.pictures.palette import BACKGROUND
from fasttree.export.pictures.shapes import DASHES, Line, Rectangle, Scene, Text

ALIGNMENTS: dict[str, Literal["left", "center", "right"]]
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
# Tried first for letters that the default font lacks, because they match its plain style.
PLAIN_FAMILIES = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Hiragino Sans GB")


def draw(scene: Scene, ax: Axes) -> None:
    """One unit of the axes is one pixel of the scene, and everything scales with them."""
    page = Rectangle(0, 0, scene.width, scene.height, BACKGROUND)
    shapes = [page, *(shape for group in scene.groups for shape in group.shapes)]
    ax.add_collection(ScaledShapes([shape for shape in shapes if not isinstance(shape, Text)], ax))
    texts = [shape for shape in shapes if isinstance(shape, Text)]
    families = families_for(text.text for text in texts)
    for text in texts:
        ax.add_artist(ScaledText(text, families))
    ax.set(xlim=(0, scene.width), ylim=(scene.height, 0), aspect="equal")
    ax.set_axis_off()


def check_axes(ax: object) -> None:
    if not (ax is None or isinstance(ax, Axes)):
        raise InputError(
            f"ax must be matplotlib axes, not {type(ax).__name__}. To write a file, call "
            "figure.savefig on the axes that come back."
        )


def new_figure(inches: tuple[float, float], layout: str) -> Figure:
    """A figure that pyplot and notebooks will show. Importing pyplot chooses a backend."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=inches, layout=layout)


def points_per_unit(ax: Any) -> float:
    return abs(ax.bbox.width / ax.viewLim.width) * 72 / ax.figure.dpi


class ScaledText(TextArtist):
    """Text that keeps its size relative to its box when the figure is resized or zoomed."""

    def __init__(self, text: Text, families: list[str]) -> None:
        super().__init__(
            text.x,
            text.y,
            text.text,
            color=text.colour,
            family=families,
            weight="bold" if text.font.bold else "normal",
            horizontalalignment=ALIGNMENTS[text.anchor],
            verticalalignment="baseline",
            parse_math=False,  # Two dollar signs in a name are not a formula.
            usetex=False,
            clip_on=True,
            in_layout=False,
        )
        self.units = text.font.size

    def draw(self, renderer: RendererBase) -> None:
        size = self.units * points_per_unit(self.axes)
        if size >= 1:  # FreeType cannot draw text smaller than one point.
            self.get_fontproperties().set_size(size)
            super().draw(renderer)


class ScaledShapes(PathCollection):
    """All boxes and edges as one artist, whose line widths scale as `ScaledText` does."""

    def __init__(self, shapes: list[Rectangle | Line], ax: Axes) -> None:
        self.thicknesses = [shape.thickness for shape in shapes]
        super().__init__(
            [path_of(shape) for shape in shapes],
            facecolors=[s.fill if isinstance(s, Rectangle) else "none" for s in shapes],
            edgecolors=[
                (s.border or "none") if isinstance(s, Rectangle) else s.colour for s in shapes
            ],
            linestyles=[(0, DASHES) if shape.dashed else "solid" for shape in shapes],
            transform=ax.transData,
            snap=False,
        )

    def draw(self, renderer: RendererBase) -> None:
        scale = points_per_unit(self.axes)
        self.set_linewidth([thickness * scale for thickness in self.thicknesses])
        super().draw(renderer)
        self.stale = False  # Otherwise an interactive window would redraw without end.


def path_of(shape: Rectangle | Line) -> Path:
    if isinstance(shape, Rectangle):
        style = BoxStyle.Round(pad=0, rounding_size=shape.radius)
        return style(shape.x, shape.y, shape.width, shape.height, 1)
    points = [shape.start, *(point for curve in shape.curves for point in curve)]
    return Path(points, [Path.MOVETO, *[Path.CURVE3] * (len(points) - 1)])


def families_for(texts: Iterable[str]) -> list[str]:
    """The default sans-serif font, then installed ones for the letters it lacks, as in Chinese."""
    families = ["sans-serif"]
    default = font_manager.findfont(font_manager.FontProperties(family=families))
    lacking = missing_from(default, set().union(*texts))
    fonts = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (font.name not in PLAIN_FAMILIES, "Sans" not in font.name, font.name),
    )
    for font in fonts:
        if not lacking:
            break
        # The Last Resort font claims every letter, but draws only placeholders.
        if font.style != "normal" or "Last Resort" in font.name:
            continue
        still_lacking = missing_from(font.fname, lacking)
        if still_lacking != lacking:
            families.append(font.name)
            lacking = still_lacking
    return families


def missing_from(font_file: str, letters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(font_file)
    except (OSError, RuntimeError):  # matplotlib's cache may list a font that was removed.
        return letters
    return {letter for letter in letters if not font.get_char_index(ord(letter))}
