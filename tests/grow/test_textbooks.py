"""The trees and scores of the textbooks, from fasttree and from the reference.

The figures are those of chapter 4 of Zhou Zhihua's *Machine Learning*.
"""

import pandas as pd
import pytest

import fasttree
from fasttree import reference
from fasttree.reference.c45 import upper_limit
from tests.support.datasets import EXAMPLES, example_table
from tests.support.encoding import engine_input, reference_input
from tests.support.trees import fitted

TOUCH = {"触感": {"硬滑": "是", "软粘": "否"}}
TOUCH_WHEN_BLURRED = {"触感": {"硬滑": "否", "软粘": "是"}}
CLEAR = {
    "根蒂": {
        "蜷缩": "是",
        "稍蜷": {"色泽": {"青绿": "是", "乌黑": TOUCH, "浅白": "是"}},
        "硬挺": "否",
    }
}
FIGURE_4_4 = {"纹理": {"清晰": CLEAR, "稍糊": TOUCH_WHEN_BLURRED, "模糊": "否"}}
FIGURE_4_5 = {"脐部": {
    "凹陷": {"色泽": {"青绿": "是", "乌黑": "是", "浅白": "否"}},
    "平坦": "否",
    "稍凹": {"根蒂": {"蜷缩": "否", "硬挺": "是", "稍蜷": {"色泽": {
        "青绿": "是", "浅白": "是", "乌黑": {"纹理": {"清晰": "否", "稍糊": "是", "模糊": "是"}},
    }}}},
}}  # fmt: skip
FIGURE_4_8 = {"纹理": {
    "清晰": {"密度": {"<= 0.3815": "否", "> 0.3815": "是"}},
    "稍糊": TOUCH_WHEN_BLURRED,
    "模糊": "否",
}}  # fmt: skip
FIGURE_4_9 = {"纹理": {
    "清晰": CLEAR,
    "稍糊": {"敲声": {
        "浊响": {"脐部": {"凹陷": "否", "稍凹": "是", "平坦": "是"}}, "沉闷": "否", "清脆": "否",
    }},
    "模糊": {"色泽": {"乌黑": "是", "青绿": "否", "浅白": "否"}},
}}  # fmt: skip
LOAN = {"有自己的房子": {"是": "是", "否": {"有工作": {"是": "是", "否": "否"}}}}


def weather(humidity):
    windy = {"windy": {False: "yes", True: "no"}}
    return {"outlook": {"sunny": {"humidity": humidity}, "overcast": "yes", "rainy": windy}}


TREES = [
    ("id3", "watermelon2", FIGURE_4_4),
    ("id3", "watermelon3", FIGURE_4_8),
    ("id3", "watermelon2_missing", FIGURE_4_9),
    ("id3", "weather", weather({"high": "no", "normal": "yes"})),
    ("id3", "weather_numeric", weather({"<= 77.5": "yes", "> 77.5": "no"})),
    ("id3", "loan", LOAN),
    ("c45", "watermelon2", {"纹理": {"清晰": TOUCH, "稍糊": "否", "模糊": "否"}}),
    (
        "c45",
        "watermelon3",
        {"纹理": {"清晰": {"密度": {"<= 0.36": "否", "> 0.36": "是"}}, "稍糊": "否", "模糊": "否"}},
    ),
    ("c45", "watermelon2_missing", {"纹理": {"清晰": "是", "稍糊": "否", "模糊": "否"}}),
    ("c45", "weather", weather({"high": "no", "normal": "yes"})),
    ("c45", "weather_numeric", weather({"<= 75": "yes", "> 75": "no"})),
    ("c45", "loan", LOAN),
]


def by_fasttree(X, y, algorithm, **parameters):
    return fasttree.train(X, y, algorithm=algorithm, **parameters).to_dict()


def by_reference(X, y, algorithm, **parameters):
    data, schema = reference_input(X, y), engine_input(X, y)[0].schema

    def as_dict(node, label):
        if node.weight > 0:
            label = schema.classes[node.value.index(max(node.value))]
        if node.split is None:
            return label
        column, threshold = schema.features[node.split.column], node.split.threshold
        keys = column.categories or [f"<= {threshold:g}", f"> {threshold:g}"]
        children = [as_dict(child, label) for child in node.children]
        return {column.name: dict(zip(keys, children, strict=True))}

    if algorithm == "c45":
        return as_dict(reference.c45(data), None)
    return as_dict(reference.grow(data, reference.ID3._replace(**parameters)), None)


both = pytest.mark.parametrize("learn", [by_fasttree, by_reference])


def books_training_rows():
    """The book's ties need this order of the columns and of the classes."""
    X, y = example_table("watermelon2")
    rows = [number - 1 for number in (1, 2, 3, 6, 7, 10, 14, 15, 16, 17)]
    y = y.astype(pd.CategoricalDtype(["是", "否"]))
    return X.loc[rows, ["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"]], y[rows]


@both
@pytest.mark.parametrize(("algorithm", "name", "expected"), TREES)
def test_whole_tree(learn, algorithm, name, expected):
    assert learn(*example_table(name), algorithm) == expected


@pytest.mark.parametrize(("algorithm", "name", "expected"), TREES)
def test_whole_tree_from_its_file(algorithm, name, expected):
    target = example_table(name)[1].name
    tree = fasttree.train(EXAMPLES / f"{name}.csv", target, algorithm=algorithm)
    assert tree.to_dict() == expected


@both
@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_entropy_and_multiway_gini_agree_on_figures_4_4_and_4_5(learn, criterion):
    assert learn(*example_table("watermelon2"), "id3", criterion=criterion) == FIGURE_4_4
    assert learn(*books_training_rows(), "id3", criterion=criterion) == FIGURE_4_5


def test_the_english_table_without_its_row_numbers():
    tree = fasttree.train(EXAMPLES / "watermelon3_en.csv", "label", algorithm="id3")
    assert "Idx" not in tree.feature_names
    density = {"density": {"<= 0.3815": 0, "> 0.3815": 1}}
    touch = {"touch": {"hard_smooth": 0, "soft_stick": 1}}
    assert tree.to_dict() == {"texture": {"distinct": density, "little_blur": touch, "blur": 0}}


@both
def test_a_numeric_column_is_cut_again(learn):
    X, y = example_table("watermelon3")
    expected = {"密度": {"<= 0.56": "是", "> 0.56": "否"}}
    expected = {"含糖率": {"<= 0.2045": expected, "> 0.2045": "是"}}
    expected = {"密度": {"<= 0.3815": "否", "> 0.3815": expected}}
    expected = {"含糖率": {"<= 0.126": "否", "> 0.126": expected}}
    assert learn(X[["密度", "含糖率"]], y, "id3") == expected


@both
@pytest.mark.parametrize(
    ("name", "root"), [("watermelon3", "含糖率"), ("weather_numeric", "outlook")]
)
def test_the_plain_gain_ratio_chooses_among_columns_of_average_gain(learn, name, root):
    assert list(learn(*example_table(name), "id3", criterion="gain_ratio")) == [root]


def test_rows_without_a_texture_enter_each_branch_in_part():
    root = fitted(fasttree.train(*example_table("watermelon2_missing"), algorithm="id3"))
    weights = sorted(child.weight for child in root.children)
    assert weights == pytest.approx([3 + 2 * 3 / 15, 5 + 2 * 5 / 15, 7 + 2 * 7 / 15])


def test_cart_on_the_loan_table_of_codes():
    columns = ["x0", "x1", "x2", "x3"]
    tree = fasttree.train(
        EXAMPLES / "dml_loan.csv", "y", categorical_features=columns, pruning="none"
    )
    rows = pd.DataFrame([(0, 0, 0, 0, 3.0), (2, 1, 0, 1, 2)], columns=[*columns, "x4"])
    assert tree.predict(rows).tolist() == [0, 1]
    tested = tree.nodes.feature >= 0
    assert tree.nodes.feature[tested].tolist() == [2, 0, 1, 4]
    assert tree.nodes.threshold[tested][-1] == 5.75


def test_a_regression_tree_of_sugar():
    X, _ = example_table("watermelon3")
    root = fitted(fasttree.train(X, "含糖率", max_depth=2))
    tested = [X.columns[node.split.column] for node in (root, *root.children)]
    assert (tested[0], set(tested[1:])) == ("纹理", {"脐部", "密度"})
    means = sorted(leaf.value[0] for leaf in root.leaves())
    assert means == pytest.approx([0.090167, 0.1795, 0.26886, 0.418], abs=5e-6)


GAINS = [
    ("watermelon3", [0.1081, 0.1427, 0.1408, 0.3806, 0.2892, 0.0060, 0.2624, 0.3493]),
    ("watermelon2_missing", [0.2520, 0.1712, 0.1448, 0.4236, 0.2888, 0.0057]),
    ("weather", [0.2467, 0.0292, 0.1518, 0.0481]),
    ("loan", [0.0830, 0.3237, 0.4200, 0.3630]),
]
RATIOS = [
    ("watermelon3", [0.0684, 0.1018, 0.1056, 0.2631, 0.1867, 0.0069, 0.3334, 0.3997]),
    ("weather", [0.1564, 0.0188, 0.1518, 0.0488]),
]


def root_scores(X, y, algorithm="id3", **parameters):
    tree = fasttree.train(X, y, algorithm=algorithm, **parameters)
    return tree.candidate_splits(X.assign(**{y.name: y})).set_index("feature").reindex(X.columns)


def to_four_places(expected):
    return pytest.approx(expected, abs=5.001e-5)


@pytest.mark.parametrize(
    ("score", "name", "expected"),
    [*(("gain", *case) for case in GAINS), *(("gain_ratio", *case) for case in RATIOS)],
)
def test_root_scores(score, name, expected):
    X, y = example_table(name)
    assert root_scores(X, y)[score].tolist() == to_four_places(expected)
    data = reference_input(X, y)
    scores = reference.column_scores(data, reference.ID3, data.rows)
    plain = [scored.gain / len(X) if score == "gain" else scored.ratio for scored in scores]
    assert plain == to_four_places(expected)


def test_root_gains_on_the_books_training_rows():
    gains = root_scores(*books_training_rows())["gain"].tolist()
    assert gains == to_four_places([0.2755, 0.2755, 0.1145, 0.1735, 0.1735, 0])


def test_root_gini():
    gini = root_scores(*example_table("watermelon3"), criterion="gini")["gini"].tolist()
    assert gini == to_four_places([0.4275, 0.4223, 0.4235, 0.2771, 0.3445, 0.4941, 0.3620, 0.2859])


def test_root_scores_by_the_rules_of_c45():
    ratios = root_scores(*example_table("watermelon2_missing"), "c45")["gain_ratio"].tolist()
    assert ratios == to_four_places([0.1289, 0.0960, 0.0824, 0.2288, 0.1542, 0.0043])
    sugar = root_scores(*example_table("watermelon3"), "c45").loc["含糖率"]
    assert [sugar["gain"], sugar["gain_ratio"]] == to_four_places([0.1253, 0.1434])


@pytest.mark.parametrize(
    ("n", "e", "expected"), [(6, 0, 1.2378), (16, 1, 2.4757), (9, 2, 3.4857), (3.4, 0.2, 1.3316)]
)
def test_the_references_error_estimates(n, e, expected):
    assert upper_limit(n, e, 0.25) == to_four_places(expected)
