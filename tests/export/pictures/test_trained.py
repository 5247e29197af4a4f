"""Pictures of trained trees, through the methods of `Tree`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree.export.pictures.palette import FOREGROUND
from tests.export.pictures.parsed_svg import Picture, assert_nothing_overlaps, points
from tests.support.random_tables import ALL_KINDS, random_table


def nested(picture):
    """The tree that a reader sees, by following each edge from the box that it starts at."""

    def box_at(point):
        x, y = point
        touching = [
            index
            for index, (left, top, right, bottom) in enumerate(n.bounds for n in picture.nodes)
            if left - 1 <= x <= right + 1 and top - 1 <= y <= bottom + 1
        ]
        assert len(touching) == 1
        return touching[0]

    seen = [node.texts[0] for node in picture.nodes]
    links = sorted((box_at(points(e)[-1]), box_at(points(e)[0])) for e in picture.edges)
    for child, parent in reversed(links):
        if isinstance(seen[parent], str):
            seen[parent] = {seen[parent]: {}}
        (branches,) = seen[parent].values()
        branches[" ".join(picture.labels[child - 1].texts)] = seen[child]
    return seen[0]


def unpruned(columns, y, **parameters):
    return fasttree.train(pd.DataFrame(columns), np.array(y), pruning="none", **parameters)


@pytest.mark.parametrize("direction", ["down", "right"])
def test_the_watermelon_tree_reads_as_zhous_figure_4_4(examples, direction):
    tree = fasttree.train(examples / "watermelon2.csv", target="好瓜", algorithm="id3")
    picture = Picture(tree.to_svg(direction=direction))
    colour = {"色泽": {"青绿": "是", "乌黑": {"触感": {"硬滑": "是", "软粘": "否"}}, "浅白": "是"}}
    assert nested(picture) == {
        "纹理": {
            "清晰": {"根蒂": {"蜷缩": "是", "稍蜷": colour, "硬挺": "否"}},
            "稍糊": {"触感": {"硬滑": "否", "软粘": "是"}},
            "模糊": "否",
        }
    }
    assert picture.nodes[0].texts == ["纹理", "17 rows · 53% 否"]
    assert [n.texts for n in picture.nodes if "stroke-dasharray" in n.rects[0]] == [
        ["是", "no rows"]
    ]


def test_edges_say_where_missing_values_go():
    x, y = [1, 2, 3, 7, 8, 9, np.nan], list("aaabbbb")
    assert nested(Picture(unpruned({"x": x}, y).to_svg())) == {
        "x": {"≤ 5": "a", "> 5 or missing": "b"}
    }
    only = unpruned({"x": [7, 7, 7, np.nan, np.nan]}, list("aaabb"))
    assert nested(Picture(only.to_svg())) == {"x": {"is not missing": "a", "is missing": "b"}}
    shared = unpruned({"x": x}, y, algorithm="id3", max_depth=1)
    assert Picture(shared.to_svg()).nodes[0].texts[-1] == "missing: all branches"


def test_a_long_list_of_categories_is_shortened_and_whole_in_the_tooltip():
    towns = [f"town{k:03}" for k in range(120)]
    tree = unpruned({"town": towns * 3}, [k < 40 for k in range(120)] * 3)
    others, listed = sorted(Picture(tree.to_svg()).labels, key=lambda label: len(label.texts))
    assert others.texts == ["all others"]
    assert listed.texts == ["town000, town001,", "town002, town003,", "town004, +35 more"]
    assert ", ".join(towns[:40]) in listed.tooltip


def test_a_regression_leaf_gives_its_mean_and_standard_deviation():
    y = [1.5, 2.5, 3.25, 40.5, 50.25, 66.0]
    picture = Picture(unpruned({"x": [0, 0, 0, 1, 1, 1]}, y)._repr_svg_())
    for leaf, values in zip(picture.nodes[1:], (y[:3], y[3:]), strict=True):
        assert leaf.texts == [f"{np.mean(values):.3g}", f"± {np.std(values):.3g}", "3 rows"]


def test_one_far_leaf_does_not_make_the_others_alike():
    x = [*np.repeat([0, 1, 2], 100), 3]
    picture = Picture(unpruned({"x": x}, [*np.repeat([0.5, 1.5, 2.5], 100), 1e6]).to_svg())
    assert len({node.rects[0]["fill"] for node in picture.nodes if "100 rows" in node.texts}) == 3


def test_a_tree_of_one_leaf(visit):
    tree = unpruned({"x": [1, 2]}, ["ok", "ok"])
    assert [node.texts for node in Picture(tree.to_svg()).nodes] == [["ok", "100%", "2 rows"]]
    assert visit(tree.to_html()).text_content(".card b") == "ok"


def test_the_highlighted_row_ends_where_apply_says():
    X, y, _ = random_table(3, n_rows=300)
    tree = fasttree.train(X, y, pruning="none")
    for row, leaf in zip(X.to_dict("records")[:10], tree.apply(X), strict=False):
        highlighted = [
            node
            for node in Picture(tree.to_svg(row=row)).nodes
            if any(rect.get("stroke") == FOREGROUND for rect in node.rects)
        ]
        assert f"Node {leaf}:" in highlighted[-1].tooltip
        assert len(highlighted) == tree.nodes.depth[leaf] + 1


def test_the_viewer_shows_empty_branches_and_shared_rows(visit, examples):
    path = examples / "watermelon2.csv"
    tree = fasttree.train(path, target="好瓜", algorithm="id3")
    row = pd.read_csv(path).iloc[0].to_dict() | {"纹理": None}
    page = visit(tree.to_html(row=row))
    page.get_by_role("button", name="Fit").click()
    page.locator(".empty .card").click()
    assert page.locator("#details li").all_text_contents() == [
        "纹理 清晰",
        "根蒂 稍蜷",
        "色泽 浅白",
    ]
    assert page.locator(".on-row.leaf").count() == 3
    page.click('[data-box="0"] .card')
    assert "A missing value takes every branch" in page.inner_text("#details")


@given(
    st.integers(0, 999),
    st.sampled_from(
        [
            (2, {"algorithm": "c45"}),
            (3, {"algorithm": "id3"}),
            (12, {}),
            (0, {"criterion": "squared_error"}),
            (0, {"criterion": "absolute_error"}),
            (0, {"criterion": "poisson"}),
        ]
    ),
    st.sampled_from([None, "real"]),
)
def test_nothing_overlaps_on_random_tables(seed, case, weights):
    n_classes, parameters = case
    X, y, weights = random_table(seed, 150, n_classes, ALL_KINDS, 0.1, weights, 2 + seed % 15)
    tree = fasttree.train(X, y, sample_weight=weights, pruning="none", **parameters)
    assert_nothing_overlaps(Picture(tree.to_svg()))
    assert "nan" not in tree.to_html().split('id="tree"')[1].split("</script>")[0].lower()
