import io
import shutil
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from matplotlib import image, pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import fasttree
from fasttree.errors import InputError
from fasttree.export.pictures.options import Options
from fasttree.export.pictures.plot import plot, to_png
from fasttree.export.pictures.svg import to_svg
from tests.export.pictures.models import SYNTAX, balanced, chain, named
from tests.export.pictures.parsed_svg import Picture


def rendered(model, inches=(8, 6)):
    figure = Figure(inches, dpi=150)
    ax = plot(model, figure.add_subplot())
    FigureCanvasAgg(figure).draw()
    return ax


def need_chinese_font():
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh"]):
        pytest.skip("needs a Chinese font, such as Debian's fonts-noto-cjk")


@pytest.mark.parametrize("inches", [(4, 3), (14, 10), (4, 12)])
@pytest.mark.parametrize("name", ["WWMM@%" * 9, "含糖率与密度的比值"])
@pytest.mark.filterwarnings("error")  # matplotlib warns of each letter that its fonts lack.
def test_text_fills_the_boxes_of_the_svg_at_any_figure_size(inches, name):
    if not name.isascii():
        need_chinese_font()
    picture, ax = Picture(to_svg(named(name))), rendered(named(name), inches)
    artists = iter(ax.texts)
    parts = [picture.nodes[0], *sum(zip(picture.labels, picture.nodes[1:], strict=True), ())]
    fullest = 0
    for part in parts:
        left, top, right, bottom = part.bounds
        for text in part.texts:
            artist = next(artists)
            box = artist.get_window_extent().transformed(ax.transData.inverted())
            assert artist.get_text() == text
            assert left <= box.xmin < box.xmax <= right
            assert top < (box.ymin + box.ymax) / 2 < bottom
            fullest = max(fullest, box.width / (right - left))
    assert fullest > 0.75


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_that_are_syntax_stay_text():
    ax = rendered(balanced(2, classes=SYNTAX[7:]))  # "$a_$" would fail to draw as a formula
    assert set(SYNTAX[7:]) <= {text.get_text() for text in ax.texts}


def test_a_png_has_the_colours_of_the_svg_and_opens_no_figure():
    model, figures = balanced(4), pyplot.get_fignums()
    picture, pixels = Picture(to_svg(model)), image.imread(io.BytesIO(to_png(model)))
    assert pixels.shape[:2] == pytest.approx((2 * picture.height, 2 * picture.width), abs=1)
    for node in picture.nodes:
        left, top, _, bottom = node.bounds
        colour = pixels[round(top + bottom), round(2 * left + 8), :3]
        assert "#" + bytes(np.uint8((255 * colour).round())).hex() == node.rects[0]["fill"]
    assert pyplot.get_fignums() == figures


def test_a_new_figure_has_the_trees_size():
    pyplot.switch_backend("Agg")
    picture, figure = Picture(to_svg(chain(3000))), plot(chain(3000)).figure
    pyplot.close(figure)
    assert 100 * figure.get_size_inches() == pytest.approx([picture.width, picture.height])


def test_a_png_too_large_to_read_is_refused():
    with pytest.raises(InputError, match="smaller max_depth"):
        to_png(chain(3000), Options(max_depth=3000))


def test_only_plots_need_matplotlib():
    program = (
        "import sys; sys.modules['matplotlib'] = None\n"
        "from fasttree.export.pictures import svg, html, dot; print('text')\n"
        "from fasttree.export.pictures import plot"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "text\n"
    assert "extra named plot" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("method", ["plot", "plot_pruning"])
def test_a_file_name_in_place_of_axes_is_explained(method):
    tree = fasttree.train([[x] for x in range(40)], [x > 20 for x in range(40)])
    with pytest.raises(InputError, match=r"matplotlib axes, not str.*savefig"):
        getattr(tree, method)("tree.png")
