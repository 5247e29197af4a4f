"""Pictures of trained trees, through the methods of `Tree`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree.errors import InputError
from fasttree.export.pictures.palette import FOREGROUND, ramp
from fasttree.export.pictures.styles import percent_text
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

    seen = [
        next(
            (t.removeprefix("predicts ") for t in node.texts if t.startswith("predicts ")),
            node.texts[0],
        )
        for node in picture.nodes
    ]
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
    assert picture.nodes[0].texts == ["纹理", "47% 是", "17 rows (100%)", "#0"]
    assert [n.texts for n in picture.nodes if "stroke-dasharray" in n.rects[0]] == [
        ["是", "no rows"]
    ]


def segments(rates, **parameters):
    """A leaf of 100 rows for each rate, which is a percentage of "bad"."""
    x = np.repeat(np.arange(len(rates)), 100)
    y = ["bad" if row < rate else "good" for rate in rates for row in range(100)]
    return unpruned({"x": x}, y, **parameters)


def leaves(picture):
    """Each leaf by its bold text."""
    return {n.texts[0]: n for n in picture.nodes if any("predicts" in text for text in n.texts)}


def test_two_classes_show_the_rate_the_decision_and_the_share_of_rows():
    picture = Picture(segments([3, 11, 53]).to_svg())
    shown = leaves(picture)
    assert shown["3% bad"].texts[1:3] == ["predicts good", "100 rows (33%)"]
    assert shown["53% bad"].texts[1] == "predicts bad"
    assert picture.legend.texts == ["y = bad", "3%", "53%"]
    steps = [ramp().index(shown[f"{rate}% bad"].rects[0]["fill"]) for rate in (3, 11, 53)]
    assert (steps[0], steps[2]) == (0, len(ramp()) - 1)
    assert steps[1] > len(ramp()) / 5


def test_the_decision_follows_a_cutoff_or_costs_and_the_rate_does_not():
    tree = segments([3, 11, 53])
    for changed, note in (
        (tree.with_cutoff(0.1), "predicts bad from 10%"),
        (tree.with_costs({"bad": 10}), "predicts the class of least expected cost"),
    ):
        picture = Picture(changed.to_svg())
        assert leaves(picture)["11% bad"].texts[1] == "predicts bad"
        assert note in picture.legend.texts


def test_a_positive_class_among_many_gets_the_same_picture():
    tree = unpruned({"x": [0] * 4 + [1] * 4}, list("aaac" + "bbbb"), positive="c")
    shown = leaves(Picture(tree.to_svg()))
    assert {rate: n.texts[1] for rate, n in shown.items()} == {
        "25% c": "predicts a",
        "0% c": "predicts b",
    }


def test_weighted_figures_say_so_beside_the_plain_ones(visit):
    tree = segments([6, 50], class_weight={"bad": 5})
    root, low, _ = Picture(tree.to_svg()).nodes
    assert root.texts[1:4] == ["66% bad weighted", "28% unweighted", "200 rows (100%)"]
    assert low.texts[:5] == [
        "24% bad",
        "weighted",
        "6% unweighted",
        "predicts good",
        "100 rows (50%)",
    ]
    assert "bad: 66% weighted, 28% unweighted" in root.tooltip
    page = visit(tree.to_html())
    for part in ("#details", '[data-box="0"] .card'):
        assert "28% unweighted" in page.text_content(part)
    assert "6% unweighted" in page.text_content("#leaves")


def test_weighted_figures_of_many_classes_say_so_too():
    tree = unpruned({"x": [0] * 4}, list("abbc"), class_weight={"a": 7})
    assert Picture(tree.to_svg()).nodes[0].texts[:3] == ["a", "70% weighted", "25% unweighted"]


@pytest.mark.parametrize(
    ("share", "span", "text"),
    [
        (0.53, 0.5, "53%"), (0.032, 0.5, "3.2%"), (0.00031, 0.5, "0.031%"), (0.9996, 0.5, "99.96%"),
        (0.5024, 0.006, "50.24%"), (0.0999, 0, "10%"),
        (1e-9, 0, "<0.0001%"), (1 - 1e-9, 0, ">99.9999%"),
    ],
)  # fmt: skip
def test_rates_have_the_digits_that_tell_them_apart(share, span, text):
    assert percent_text(share, span) == text


def test_a_leaf_with_an_exposure_gives_its_rate_events_and_exposure():
    table = pd.DataFrame({"x": [0, 0, 1, 1], "years": [1.5, 2.5, 3, 3], "claims": [0, 1, 4, 5]})
    tree = fasttree.train(table, "claims", exposure="years", pruning="none")
    picture = Picture(tree.to_svg())
    assert picture.nodes[1].texts[:4] == ["0.250", "1 event", "2 rows", "exposure 4 (40%)"]
    assert picture.legend.texts[0] == "claims per unit of years"
    assert tree.to_text().endswith("1.5 (2 rows, 9 events, exposure 6)")


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ([0, 0, 1, 1], ["= 0", "= 1"]),
        ([0, 0, 1, 2], ["≤ 0", "≥ 1"]),
        ([4, 5, 6, 9], ["≤ 5", "≥ 6"]),
        ([-9, -3, -2, 0], ["≤ -3", "≥ -2"]),
        ([1, 2, 10, 11], ["≤ 6", "≥ 7"]),
        ([0.5, 5, 6, 9], ["≤ 5.5", "> 5.5"]),
        ([1e20, 1e20, 3e20, 3e20], ["≤ 2e+20", "> 2e+20"]),
    ],
)
def test_cuts_are_written_as_people_write_them(x, labels):
    tree = unpruned({"x": x}, list("aabb"))
    assert [label.texts[0] for label in Picture(tree.to_svg()).labels] == labels
    assert all(label in tree.to_html() and label[2:] in tree.to_dot() for label in labels)


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3"])
def test_a_whole_cut_is_true_of_whole_numbers_that_training_never_saw(algorithm):
    tree = unpruned({"x": [1, 2, 2, 10, 11, 11]}, list("aaabbb"), algorithm=algorithm)
    last, first = (int(label.texts[0][2:]) for label in Picture(tree.to_svg()).labels)
    assert first == last + 1
    assert tree.predict(pd.DataFrame({"x": [last, first]})).tolist() == ["a", "b"]


def test_a_row_that_a_whole_cut_would_not_describe_gets_a_cut_that_does():
    tree = unpruned({"x": [0, 0, 1, 1]}, list("aabb"))
    for value, label in ((1, "= 1"), (None, "= 1"), (3, "≥ 1"), (0.7, "> 0.5")):
        assert Picture(tree.to_svg(row={"x": value})).labels[1].texts == [label]
    assert list(tree.to_dict()["x"]) == ["<= 0.5", "> 0.5"]


def test_a_title_and_display_names_reach_every_kind_of_picture():
    tree = segments([3, 53])
    options = {"title": "Who defaults?", "names": {"x": "Years as a client", "y": "Outcome"}}
    for text in (tree.to_svg(**options), tree.to_dot(**options), tree.to_html(**options)):
        assert all(part in text for part in ("Who defaults?", "Years as a client", "Outcome = bad"))
    assert Picture(tree.to_svg(title="")).title.texts == []
    assert Picture(tree.to_svg(row={"x": 1}, **options)).nodes[0].texts[0] == "Years as a client"
    assert Picture(tree.to_svg()).nodes[0].texts[0] == "x"
    with pytest.raises(InputError, match="'z', which is not one of the tree's columns"):
        tree.to_svg(names={"z": "Age"})
    with pytest.raises(InputError, match="names must map columns"):
        tree.to_svg(names=["Age"])


def test_a_shared_row_shows_each_part_and_its_own_prediction():
    tree = unpruned({"x": [1, 2, 3, 9]}, list("aaab"), missing="fractional")
    picture = Picture(tree.to_svg(row={"x": None}))
    assert [n.texts[-2] for n in picture.nodes[1:]] == [
        "75% of the row ends here",
        "25% of the row ends here",
    ]
    assert picture.legend.texts[-1] == "Prediction: y = a, with probability 75%."


def test_a_leaf_that_refitting_left_without_rows_says_only_that():
    table = pd.DataFrame({"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")})
    tree = fasttree.train(table, "y", pruning="none").refit(table[:3])
    assert "0 rows" in Picture(tree.to_svg()).nodes[2].texts
    assert "weight" not in tree.to_text()
    assert tree.rules()["support"].tolist() == [3, 0]


def test_edges_say_where_missing_values_go():
    x, y = [1, 2, 3, 7, 8, 9, np.nan], list("aaabbbb")
    assert nested(Picture(unpruned({"x": x}, y).to_svg())) == {
        "x": {"≤ 5": "a", "≥ 6 or missing": "b"}
    }
    only = unpruned({"x": [7, 7, 7, np.nan, np.nan]}, list("aaabb"))
    assert nested(Picture(only.to_svg())) == {"x": {"is not missing": "a", "is missing": "b"}}
    shared = unpruned({"x": x}, y, algorithm="id3", max_depth=1)
    assert Picture(shared.to_svg()).nodes[0].texts[-2] == "missing: all branches"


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
        assert leaf.texts == [
            f"{np.mean(values):.3g}",
            f"± {np.std(values):.3g}",
            "3 rows (50%)",
            f"#{picture.nodes.index(leaf)}",
        ]


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("same", [0.1, 392_000.0, 1e9 + 0.1])
def test_equal_rows_and_pairs_show_no_spread(criterion, same):
    y = [same] * 7 + [3 * same, 3.5 * same]
    picture = Picture(
        unpruned({"x": [0] * 7 + [1, 1]}, y, criterion=criterion, task="regression").to_svg()
    )
    assert [leaf.texts[1] for leaf in picture.nodes[1:]] == ["7 rows (78%)", "2 rows (22%)"]


def test_one_far_leaf_does_not_make_the_others_alike():
    x = [*np.repeat([0, 1, 2], 100), 3]
    picture = Picture(unpruned({"x": x}, [*np.repeat([0.5, 1.5, 2.5], 100), 1e6]).to_svg())
    assert (
        len({node.rects[0]["fill"] for node in picture.nodes if "100 rows (33%)" in node.texts})
        == 3
    )


def test_a_tree_of_one_leaf(visit):
    tree = unpruned({"x": [1, 2]}, ["ok", "ok"])
    assert [node.texts for node in Picture(tree.to_svg()).nodes] == [
        ["ok", "100%", "2 rows (100%)", "#0"]
    ]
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
