"""The viewer, used with mouse and keyboard in Chromium. `visit` checks that it stays offline."""

import pytest

from fasttree.errors import InputError
from fasttree.export.pictures import html
from fasttree.export.pictures.html import to_html
from tests.export.pictures.models import SYNTAX, balanced, chain, fan, named
from tests.export.pictures.parsed_svg import overlaps


def settled(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def boxes(page, selector=".box"):
    return sorted(
        settled(page).eval_on_selector_all(selector, "all => all.map(e => +e.dataset.box)")
    )


def card(page, box):
    return settled(page).locator(f'[data-box="{box}"] .card')


def assert_in_window(page, box):
    stage, place = page.locator("#stage").bounding_box(), card(page, box).bounding_box()
    for start, size in (("x", "width"), ("y", "height")):
        assert stage[start] <= place[start] <= stage[start] + stage[size] - place[size]


def test_nodes_close_and_open_in_place(visit):
    page = visit(to_html(balanced(64), max_depth=2))
    assert boxes(page) == [0, 1, 2, 3, 4, 5, 6]
    before, toggle = card(page, 1).bounding_box(), page.locator('[data-box="1"] .toggle')
    toggle.click()
    assert boxes(page) == [0, 1, 2, 5, 6]
    assert toggle.text_content() == "+31"
    assert card(page, 1).bounding_box() == before
    toggle.click()
    assert boxes(page) == [0, 1, 2, 3, 4, 5, 6]
    page.get_by_role("button", name="More").click()
    assert boxes(page) == list(range(15))
    page.get_by_role("button", name="Less").click()
    assert boxes(page) == list(range(7))


def test_pan_zoom_and_fit(visit):
    page = visit(to_html(balanced(4)))
    start = card(page, 2).bounding_box()
    x, y = start["x"] + 20, start["y"] + 20
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 70, y - 40, steps=3)
    page.mouse.up()
    moved = card(page, 2).bounding_box()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((70, -40), abs=1)
    assert boxes(page, ".selected") == [0]  # A drag is not a click.

    page.mouse.wheel(0, -150)
    page.wait_for_function(
        "w => document.querySelector('.card').getBoundingClientRect().width > w",
        arg=1.1 * start["width"],
    )
    zoomed = card(page, 2).bounding_box()
    factor = zoomed["width"] / moved["width"]
    assert zoomed["x"] + 20 * factor == pytest.approx(x + 70, abs=2)  # around the pointer
    page.get_by_role("button", name="Fit").click()
    assert card(page, 2).bounding_box() == start


def test_details_of_a_clicked_node(visit):
    model = balanced(4)
    page = visit(to_html(model))
    card(page, 5).click()
    no, yes = model.nodes.class_weights[5]
    shown = dict(fact.split("\n") for fact in page.locator(".fact").all_inner_texts())
    assert float(shown["yes"][:-1]) == pytest.approx(100 * yes / (no + yes), abs=0.05)
    assert f"{no + yes:.0f} rows" in page.inner_text("#details")
    assert page.locator("#details li").all_text_contents() == ["x > 0.5", "x ≤ 2.5"]


def test_arrow_keys_walk_the_tree(visit):
    page = visit(to_html(balanced(8), max_depth=0))
    for key in ("ArrowRight", "ArrowDown", "ArrowRight"):
        page.press("#stage", key)
    assert boxes(page, ".selected") == [5]
    for key in ("ArrowLeft", "Enter"):
        page.press("#stage", key)
    assert (boxes(page), boxes(page, ".selected")) == ([0, 1, 2], [2])


def test_search_steps_through_closed_boxes(visit):
    page = visit(to_html(fan(100), max_depth=0))
    page.fill("#search", "KIND 09")
    page.press("#search", "Shift+Enter")
    assert page.inner_text("#found") == "10 of 10"
    assert_in_window(page, 100)
    assert_in_window(page, 0)  # which has slid down to stay beside it
    assert page.text_content(".selected .label.found") == "kind 099"
    page.fill("#search", "absent")
    assert page.inner_text("#found") == "none"


def test_a_rows_path_is_open_and_highlighted(visit):
    page = visit(to_html(balanced(256), max_depth=1, ends=[300]))
    assert_in_window(page, 300)
    page.get_by_role("button", name="Fit").click()
    assert boxes(page, ".on-row") == [0, 1, 3, 8, 17, 36, 74, 149, 300]


def test_only_the_window_is_drawn_of_100_000_leaves(visit):
    page = visit(to_html(balanced(100_000)))
    assert len(boxes(page)) == 15
    page.get_by_role("button", name="All").click()
    page.fill("#search", "#199998")
    assert_in_window(page, 199_998)
    page.get_by_role("button", name="Fit").click()
    assert 50 < len(boxes(page)) < 400


def test_a_tree_3000_deep(visit):
    page = visit(to_html(chain(3000), ends=[6000]))
    assert_in_window(page, 6000)
    assert page.locator("#details li").count() == 3000
    assert len(boxes(page)) < 30


@pytest.mark.parametrize("model", [named("很长的名字 " * 30), fan(100), balanced(20, classes=())])
def test_nothing_overlaps(visit, model):
    page = visit(to_html(model, max_depth=9))
    page.get_by_role("button", name="Fit").click()
    bounds = settled(page).eval_on_selector_all(
        ".card, .label",
        "all => all.map(e => e.getBoundingClientRect()).map(r => [r.x, r.y, r.right, r.bottom])",
    )
    assert len(bounds) == 2 * len(model.nodes) - 1
    assert overlaps(bounds, bounds).sum() == len(bounds)


def test_names_that_are_syntax_stay_text(visit):
    for name in SYNTAX:
        page = visit(to_html(named(name)))
        assert page.title() == f"Decision tree for {' '.join(name.split())}"
        for selector in ("h1", ".key span", '[data-box="0"] b', '[data-box="1"] .label'):
            assert settled(page).text_content(selector) == name


def test_a_tree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(html, "MAX_NODES", 6)
    with pytest.raises(InputError, match="has 7 nodes"):
        to_html(balanced(4))
