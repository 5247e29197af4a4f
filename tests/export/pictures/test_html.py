"""The viewer, used with mouse and keyboard in a browser. `visit` checks that it stays offline."""

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.errors import InputError
from fasttree.export.pictures import html
from fasttree.export.pictures.html import to_html
from fasttree.export.pictures.options import Options
from fasttree.model.routing import nodes_on_paths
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


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def drag(page, right, down):
    page.mouse.move(500, 450)
    page.mouse.down()
    page.mouse.move(500 + right, 450 + down, steps=2)
    page.mouse.up()


def in_window(page):
    """The boxes whose cards lie wholly inside the window."""
    return sorted(
        settled(page).evaluate("""() => {
            const stage = document.getElementById('stage').getBoundingClientRect();
            return [...document.querySelectorAll('.card')].filter(card => {
                const {left, right, top, bottom} = card.getBoundingClientRect();
                return left >= stage.left && right <= stage.right
                    && top >= stage.top && bottom <= stage.bottom;
            }).map(card => +card.parentNode.dataset.box);
        }""")
    )


def smallest_text(page):
    """The size in pixels of the selected box's smallest text, as it is zoomed."""
    return settled(page).eval_on_selector(
        ".selected .card",
        """card => parseFloat(getComputedStyle(card.querySelector('small')).fontSize)
            * card.getBoundingClientRect().width / card.offsetWidth""",
    )


def n_open(page):
    """How many boxes no closed box hides, in the window or not."""
    return page.evaluate("placed.length")


def focused(page):
    return settled(page).evaluate("document.activeElement.id")


def split_on(categories, chosen):
    """A tree of one split, which separates the chosen categories from the rest."""
    y = np.array(["in" if category in chosen else "out" for category in categories])
    return fasttree.train(pd.DataFrame({"place": pd.Categorical(categories)}), y, pruning="none")


def test_nodes_close_and_open_in_place(visit):
    page = visit(to_html(balanced(64), Options(max_depth=2)))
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
    page = visit(to_html(balanced(8), Options(max_depth=0)))
    for key in ("ArrowRight", "ArrowDown", "ArrowRight"):
        page.press("#stage", key)
    assert boxes(page, ".selected") == [5]
    for key in ("ArrowLeft", "Enter"):
        page.press("#stage", key)
    assert (boxes(page), boxes(page, ".selected")) == ([0, 1, 2], [2])


def test_search_steps_through_closed_boxes(visit):
    page = visit(to_html(fan(100), Options(max_depth=0)))
    page.fill("#search", "KIND 09")
    page.press("#search", "Shift+Enter")
    assert page.inner_text("#found") == "10 of 10"
    assert_in_window(page, 100)
    assert_in_window(page, 0)  # which has slid down to stay beside it
    assert page.text_content(".selected .label.found") == "kind 099"
    page.fill("#search", "absent")
    assert page.inner_text("#found") == "none"


def test_a_rows_path_is_open_and_highlighted(visit):
    page = visit(to_html(balanced(256), Options(max_depth=1, ends={300: 1})))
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
    page = visit(to_html(chain(3000), Options(ends={6000: 1})))
    assert_in_window(page, 6000)
    assert page.locator("#details li").count() == 3000
    assert len(boxes(page)) < 30


@pytest.mark.parametrize("model", [named("很长的名字 " * 30), fan(100), balanced(20, classes=())])
def test_nothing_overlaps(visit, model):
    page = visit(to_html(model, Options(max_depth=9)))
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
        assert page.text_content("h1") == f"Decision tree for {name}"
        assert page.text_content(".key span").startswith(f"{name} = ")
        page.fill("#search", name)
        for selector in ('[data-box="0"] b', '[data-box="1"] .label'):
            assert settled(page).text_content(selector) == name


def test_focus_on_the_tree_is_visible(visit):
    page = visit(to_html(balanced(4)))
    outline = "getComputedStyle(document.getElementById('stage')).outlineStyle"
    assert page.evaluate(outline) == "none"
    page.focus("#fit")
    page.keyboard.press("Tab")
    assert (focused(page), page.evaluate(outline)) == ("stage", "solid")


def test_keys_work_on_load_and_after_any_button(visit):
    page = visit(to_html(balanced(64), Options(max_depth=2)))
    page.keyboard.press("ArrowRight")
    assert (boxes(page, ".selected"), focused(page)) == ([1], "stage")
    page.click('[data-box="3"] .toggle')
    page.click("#details li button")  # which the panel then replaces
    assert (boxes(page, ".selected"), focused(page)) == ([1], "stage")
    page.click('[data-box="3"] .toggle')
    for key in ("ArrowLeft", "Enter"):  # This removes the button that was clicked.
        page.keyboard.press(key)
    assert (boxes(page), focused(page)) == ([0, 1, 2, 5, 6], "stage")
    press(page, "Fit")
    page.keyboard.press("ArrowDown")
    assert boxes(page, ".selected") == [2]


def test_zoom_holds_the_selection(visit):
    page = visit(to_html(balanced(256)))
    page.fill("#search", "#510")
    for button in ["Zoom in"] * 6 + ["Zoom out"] * 16 + ["Zoom in"] * 9:
        page.evaluate("name => document.querySelector(`[aria-label='${name}']`).click()", button)
        assert 510 in in_window(page)


@pytest.mark.parametrize("model", [balanced(8), chain(40)])
def test_the_tree_cannot_leave_the_window(visit, model):
    page = visit(to_html(model, Options(max_depth=40)))
    for right, down in ((900, 0), (-490, 0), (0, 440), (0, -440), (900, -440), (-490, 440)):
        for _ in range(3):
            drag(page, right, down)
        assert in_window(page)


def test_enter_brings_back_a_box_that_is_out_of_sight_and_does_not_close_it(visit):
    page = visit(to_html(chain(40), Options(max_depth=40)))
    drag(page, -490, 0)
    assert 0 not in in_window(page)
    page.press("#stage", "Enter")
    assert 0 in in_window(page)
    assert n_open(page) == 81


def test_less_only_closes_and_more_opens_one_level_below_what_is_open(visit):
    page = visit(to_html(balanced(4096)))
    page.locator("#search").press_sequentially("#5000")
    assert n_open(page) == 15 + 2 * 9
    press(page, "Less")
    assert n_open(page) == 31
    press(page, "More")
    assert n_open(page) == 31 + 2 * 16
    press(page, "All")
    page.fill("#search", "#0")
    page.press("#stage", "Enter")
    press(page, "More")
    assert n_open(page) == 3


def test_a_shared_row_shows_its_own_prediction_and_each_paths_share(visit):
    table = pd.DataFrame({"x": list("ppppqqqrrr"), "y": list("bbbbaaaaaa")})
    page = visit(fasttree.train(table, "y", algorithm="id3").to_html(row={"x": None}))
    assert "Prediction: y = a, with probability 60%." in page.inner_text("#row-details")
    assert page.locator("#row-details .fact span").all_text_contents() == [
        "#1: 100% b", "40% of the row", "#2: 0% b", "30% of the row", "#3: 0% b", "30% of the row",
    ]  # fmt: skip
    assert boxes(page, ".selected") == [0]
    assert page.text_content('[data-box="1"] .label') == "p (40% of the row)"
    page.click("#row-details button")
    assert boxes(page, ".selected") == [1]


@pytest.mark.parametrize(("n_leaves", "end"), [(64, 63), (64, 100), (32, 62), (4096, 5000)])
def test_the_whole_of_a_rows_path_is_in_the_window(visit, n_leaves, end):
    model = balanced(n_leaves)
    page = visit(to_html(model, Options(ends={end: 1})), size=(1280, 800))
    assert nodes_on_paths(model.nodes, [end]) <= set(in_window(page))
    assert n_leaves > 64 or smallest_text(page) >= 9


DISTRICTS = [f"District_{number:02}" for number in range(40)]


@pytest.mark.parametrize(
    ("categories", "chosen", "query", "category", "answer"),
    [
        ([*DISTRICTS, "Old_Town"], [*DISTRICTS[:11], "Old_Town"], "old town", "Old_Town", "in"),
        ([*DISTRICTS, "Old_Town"], [*DISTRICTS[11:], "Old_Town"], "Old Town", "Old_Town", "in"),
        ([*DISTRICTS, "Zürich"], DISTRICTS[:5], "zurich", "Zürich", "out"),
        (["female", "male"], ["male"], "male", "male", "in"),
    ],
)
def test_search_finds_the_branch_that_takes_a_category(
    visit, categories, chosen, query, category, answer
):
    page = visit(split_on(categories, chosen).to_html())
    for _ in range(4):
        press(page, "Zoom out")
    page.fill("#search", query)
    assert f"predicts {answer}" in settled(page).text_content(".selected .card")
    assert page.text_content(".selected .label").startswith(category)
    assert page.text_content(".selected mark") == category
    assert smallest_text(page) >= 10


def test_search_finds_an_ordered_category_that_no_label_names(visit):
    sizes = pd.Categorical(["S", "M", "L", "XXL"], ["S", "M", "L", "XXL"], ordered=True)
    tree = fasttree.train(pd.DataFrame({"size": sizes}), np.array(list("aabb")), pruning="none")
    page = visit(tree.to_html())
    page.fill("#search", "xxl")
    assert settled(page).text_content(".selected .label") == "XXL (> M)"


def test_buttons_step_through_the_matches(visit):
    page = visit(to_html(fan(100)))
    page.fill("#search", "kind 05")
    for button, box in (("Next match", 52), ("Previous match", 51), ("Previous match", 60)):
        press(page, button)
        assert boxes(page, ".selected") == [box]


@pytest.mark.parametrize("size", [(1280, 800), (390, 800)])
@pytest.mark.parametrize("n_leaves", [8, 16])
def test_a_tree_opens_readable(visit, size, n_leaves):
    page = visit(to_html(balanced(n_leaves)), size=size)
    assert smallest_text(page) >= 10
    assert 0 in in_window(page)
    if (size[0], n_leaves) == (1280, 8):
        assert in_window(page) == list(range(15))


def test_a_long_list_uses_the_free_room(visit):
    page = visit(split_on(DISTRICTS[:24], DISTRICTS[:12]).to_html())
    cut = "all => all.map(label => label.scrollHeight > label.clientHeight + 1)"
    assert settled(page).eval_on_selector_all(".label", cut) == [False, False]


def test_a_phone_gets_large_buttons_and_a_legend_on_one_line(visit):
    page = visit(to_html(balanced(8, classes=[f"class {k}" for k in range(9)])), size=(390, 800))
    heights = [
        button.bounding_box()["height"] for button in page.locator("nav button:visible").all()
    ]
    assert min(heights) >= 44
    assert page.locator("#legend").bounding_box()["height"] < 36
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_table_of_leaves_is_sorted_by_rate_and_linked_both_ways(visit):
    model = balanced(64)
    rates = model.answers[:, model.decision.positive]
    ranked = sorted(range(63, 127), key=lambda leaf: -rates[leaf])
    page = visit(to_html(model))
    listed = page.locator("#leaves button")
    assert listed.all_text_contents() == [f"#{leaf}" for leaf in ranked[:50]]
    listed.nth(3).click()
    assert boxes(page, ".selected") == [ranked[3]]
    assert ranked[3] in in_window(page)
    page.fill("#search", f"#{ranked[60]}")
    assert page.text_content("#leaves .current button") == f"#{ranked[60]}"
    assert page.text_content("#leaf-range") == "51\u201364 of 64"
    press(page, "Previous leaves")
    assert listed.count() == 50


def test_a_tree_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(html, "MAX_NODES", 6)
    with pytest.raises(InputError, match="has 7 nodes"):
        to_html(balanced(4))
