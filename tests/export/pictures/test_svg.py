import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasttree.errors import InputError
from fasttree.export.pictures import palette
from fasttree.export.pictures.options import Options
from fasttree.export.pictures.svg import to_svg
from tests.export.pictures.models import SYNTAX, any_models, balanced, chain, fan, named
from tests.export.pictures.parsed_svg import Picture, assert_nothing_overlaps


def drawn(model, **options):
    return Picture(to_svg(model, Options(**options)))


@given(any_models(), st.sampled_from([None, 0, 2, 50]), st.sampled_from(["down", "right"]))
def test_nothing_overlaps(model, max_depth, direction):
    ends = {len(model.nodes) - 1: 1}
    assert_nothing_overlaps(drawn(model, max_depth=max_depth, direction=direction, ends=ends))


def test_text_fits_its_box_in_a_browser(visit):
    names = [
        "含糖率与密度的比值是否超过阈值" * 2,
        "WWMM@%" * 9,
        "Größe ÆØÅ",
        "Ширина щели",
        "🍉🍉🍉🍉",
        "x",
    ]
    for name in names:
        spills = visit(to_svg(named(name)), ".svg").evaluate("""() =>
            [...document.querySelectorAll('g:has(title) > text')].map(t => {
                const text = t.getBBox(), parts = [...t.parentNode.children];
                const box = parts[parts.findIndex(part => part.tagName == 'text') - 1].getBBox();
                return Math.max(box.x - text.x, text.x + text.width - box.x - box.width);
            })""")
        assert len(spills) > 15
        assert max(spills) <= 0, name


@pytest.mark.parametrize("name", SYNTAX)
def test_names_that_are_syntax_stay_text(name):
    picture = drawn(named(name))
    assert picture.tags == {"svg", "g", "title", "rect", "text", "path"}
    assert picture.legend.texts[0].startswith(f"{name} = ")
    assert picture.title.texts == [f"Decision tree for {name}"]
    assert drawn(named(name), title=name).title.texts == [" ".join(name.split())]
    assert drawn(balanced(2, classes=(name, "b", "c"))).legend.texts[1] == name
    assert picture.nodes[0].texts[0] == name
    assert picture.labels[0].texts == [name]
    assert picture.labels[0].tooltip.startswith(f"{name} = {name}\n")


@pytest.mark.parametrize("name", ["a\x00b", "two\nlines", "\ud800", "\uffff", "", "w" * 100_000])
def test_names_that_xml_cannot_hold_still_give_a_picture(name):
    assert len(drawn(named(name)).nodes) == 6


def test_bars_show_the_class_shares():
    model = balanced(4, classes=("a", "b", "c"))
    picture = drawn(model)
    swatches = [rect["fill"] for rect in picture.legend.rects]
    for node, shares in zip(picture.nodes, model.answers, strict=True):
        bar = node.rects[1:]
        end = float(bar[-1]["x"]) + float(bar[-1]["width"])
        lengths = np.diff([*(float(rect["x"]) for rect in bar), end])
        assert [rect["fill"] for rect in bar] == [swatches[k] for k in shares.nonzero()[0]]
        assert lengths / lengths.sum() == pytest.approx(shares[shares > 0], abs=0.005)


def test_a_tree_of_100_000_leaves_is_cut_and_says_what_is_hidden():
    picture = drawn(balanced(100_000))
    marks = [text for node in picture.nodes for text in node.texts if text.startswith("+ ")]
    assert len(picture.nodes) == 31
    assert 15 + sum(int(mark.split()[1].replace(",", "")) for mark in marks) == 99_999
    assert picture.legend.texts[-1].startswith("Showing 15 of 99,999 splits")


def test_a_small_tree_is_whole():
    assert len(drawn(balanced(32)).nodes) == 63
    assert len(drawn(balanced(33)).nodes) == 31


def test_a_tree_3000_deep():
    model = chain(3000)
    assert "+ 2,988 splits" in drawn(model).nodes[-1].texts
    assert len(drawn(model, max_depth=3000).nodes) == 6001


def test_a_split_with_100_branches_shows_the_largest_unless_asked_for_all():
    model = fan(100)
    picture = drawn(model)
    shown = [int(label.texts[0].split()[1]) for label in picture.labels[:-1]]
    weights = model.nodes.weight[1:]
    assert sorted(weights[shown]) == sorted(weights)[-12:]
    assert picture.nodes[-1].texts[0] == "88 more"
    whole = drawn(model, max_depth=1)
    assert len(whole.nodes) == 101
    assert whole.width < 600  # turned on its side


def highlighted(picture):
    chosen = [
        n for n in picture.nodes if any(r.get("stroke") == palette.FOREGROUND for r in n.rects)
    ]
    assert sum(edge["stroke"] == palette.FOREGROUND for edge in picture.edges) == len(chosen) - 1
    return [int(node.tooltip.split("Node ")[1].split(":")[0]) for node in chosen]


def test_a_rows_path_is_opened_below_the_cut():
    assert highlighted(drawn(balanced(256), ends={300: 1})) == [0, 1, 3, 8, 17, 36, 74, 149, 300]
    lightest = 1 + fan(100).nodes.weight[1:].argmin()
    assert highlighted(drawn(fan(100), ends={lightest: 1})) == [0, lightest]
    assert len(highlighted(drawn(chain(3000), ends={6000: 1}))) == 13


def test_class_colours_are_the_published_accessible_ones():
    matplotlib = pytest.importorskip("matplotlib", minversion="3.10")
    published = {matplotlib.colors.to_hex(c) for c in matplotlib.color_sequences["petroff10"]}
    legend = drawn(balanced(4, classes=tuple("abcdefghij"))).legend
    assert {rect["fill"] for rect in legend.rects} == published


def luminance(colour):
    """As the Web Content Accessibility Guidelines define it."""
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_the_ramp_reads_in_grey_and_text_reads_on_every_fill():
    assert (np.diff([luminance(colour) for colour in palette.ramp()]) < 0).all()
    tints = [palette.mix(palette.BACKGROUND, c, palette.TINT) for c in palette.CLASS_COLOURS]
    for fill in (*tints, *palette.ramp()):
        assert (luminance(fill) + 0.05) / (luminance(palette.FOREGROUND) + 0.05) >= 4.5


def test_of_many_classes_those_that_are_answered_get_the_colours():
    picture = drawn(balanced(3, classes=[f"class {k}" for k in range(200)]))
    assert picture.legend.texts[-1] == "192 other classes"
    shares = re.findall(r": ([\d.]+)%", picture.nodes[0].tooltip)
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.2)
    assert {node.texts[0] for node in picture.nodes[2:]} <= set(picture.legend.texts)


@pytest.mark.parametrize(
    ("estimates", "texts"),
    [
        ([2.068561, 1.23456, 4.5], ["1.23", "4.50"]),
        ([1e9 + 0.5, 1e9, 1e9 + 1], ["1,000,000,000", "1,000,000,001"]),
        ([5e5, 0.00123456, 1234567.8], ["0.00123", "1,234,568"]),
        ([0, -2.5e-9, 3.14159e20], ["-2.5e-09", "3.14e+20"]),
        ([0, -1.7e308, 1.7e308], ["-1.7e+308", "1.7e+308"]),
        ([7.25, 7.25, 7.25], ["7.25", "7.25"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_means_have_the_digits_that_tell_them_apart(estimates, texts):
    model = balanced(2, classes=())
    model = replace(model, nodes=replace(model.nodes, estimate=np.array(estimates, float)))
    assert [node.texts[0] for node in drawn(model).nodes[1:]] == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_depth": -1}, "max_depth"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"direction": "up"}, "direction"),
        ({"title": 3}, "title"),
        ({"max_depth": 20}, "more than 20,000 boxes"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        to_svg(balanced(20_000), Options(**options))
