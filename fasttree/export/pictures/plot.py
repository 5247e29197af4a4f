"""A tree drawn with matplotlib, on axes or as a PNG file."""

import io
import math
from typing import TYPE_CHECKING

from fasttree.errors import InputError
from fasttree.export.pictures.canvas import check_axes, draw, new_figure
from fasttree.export.pictures.options import DEFAULTS, Options
from fasttree.export.pictures.scene import build_scene
from fasttree.model.fitted import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIXELS_PER_INCH = 100
PNG_SCALE = 2  # Twice the size stays sharp on a high-resolution screen.
LEAST_PNG_SCALE = 0.6  # Below this scale the text cannot be read.
PNG_COMPRESSION = 3  # Higher levels take much longer, and save few bytes.
MAX_PIXELS = 40_000_000
MAX_SIDE = 32_000
WHOLE_FIGURE = (0, 0, 1, 1)


def plot(model: Model, ax: "Axes | None" = None, options: Options = DEFAULTS) -> "Axes":
    """Fill `ax` with the tree, or else a new figure of the tree's own size."""
    check_axes(ax)
    scene = build_scene(model, options)
    if ax is None:
        inches = min(1, greatest_scale(scene.width, scene.height)) / PIXELS_PER_INCH
        figure = new_figure((scene.width * inches, scene.height * inches), "none")
        ax = figure.add_axes(WHOLE_FIGURE)
    draw(scene, ax)
    return ax


def to_png(model: Model, options: Options = DEFAULTS) -> bytes:
    """A PNG file's bytes. This needs no screen, and leaves pyplot's figures alone."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    scene = build_scene(model, options)
    scale = min(PNG_SCALE, greatest_scale(scene.width, scene.height))
    if scale < LEAST_PNG_SCALE:
        raise InputError(
            f"The picture is {scene.width:,} by {scene.height:,} pixels, too large for a PNG "
            "file. Give a smaller max_depth, or use SVG or the HTML viewer."
        )
    inches = scene.width / PIXELS_PER_INCH, scene.height / PIXELS_PER_INCH
    figure = Figure(inches, dpi=scale * PIXELS_PER_INCH)
    figure.set_layout_engine("none")
    draw(scene, figure.add_axes(WHOLE_FIGURE))
    file = io.BytesIO()
    FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": PNG_COMPRESSION})
    return file.getvalue()


def greatest_scale(width: float, height: float) -> float:
    return min(math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
