import numpy as np
import pytest

from tests.support.datasets import example_table
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import random_table


def test_a_path_in_words():
    X, y = example_table("watermelon3")
    assert grown(X, y, algorithm="id3").explain(X.iloc[0].to_dict()).splitlines() == [
        "纹理 is 清晰. P(是) goes from 47.1% to 77.8%.",
        "密度 is 0.697, which is > 0.3815. P(是) goes from 77.8% to 100%.",
        "This leaf answers 是 (7 rows, 100%).",
        "Prediction: 好瓜 = 是, with probability 100%.",
    ]


def test_many_classes_follow_the_predicted_one_and_regression_its_estimate():
    x = {"x": [0.5, 0.5, 2.5, 2.5]}
    assert "P(c) goes from 50% to 100%." in grown(x, list("abcc")).explain({"x": 3})
    tree = grown(x, [1.5, 2.5, 10.5, 11.5], criterion="squared_error")
    assert "The estimate goes from 6.5 to 11." in tree.explain({"x": 3})


def test_a_whole_cut_is_used_only_where_it_is_true_of_the_row():
    tree = grown({"x": [4, 5, 6, 9]}, list("aabb"))
    assert tree.explain({"x": 7}).startswith("x is 7, which is >= 6.")
    assert tree.explain({"x": 5.7}).startswith("x is 5.7, which is > 5.5.")
    flag = grown({"x": [0, 0, 1, 1]}, list("aabb"))
    assert flag.explain({"x": 1}).startswith("x is 1. P(b)")
    assert flag.explain({"x": -2}).startswith("x is -2, which is <= 0.")


def test_weighted_steps_give_the_plain_probability_too():
    tree = grown({"x": [0, 0, 1, 1]}, list("aaab"), class_weight={"b": 3})
    change = "Weighted, P(b) goes from 50% to 75%; unweighted, it goes from 25% to 50%."
    assert change in tree.explain({"x": 1})


def test_it_says_why_a_less_probable_class_is_predicted():
    tree = grown({"x": [0] * 4}, list("aaab"))
    for changed, reason in (
        (tree.with_cutoff(0.2), "the cutoff for b is 20%"),
        (tree.with_costs({"b": 5}), "predicting b has the least expected cost"),
    ):
        assert changed.explain({"x": 0}).splitlines()[-2:] == [
            f"The most probable class is a, but {reason}.",
            "Prediction: y = b, with probability 25%.",
        ]
    assert "most probable" not in tree.with_cutoff(0.4).explain({"x": 0})


def test_a_spread_row():
    tree = grown({"x": [1, 2, 3, 9]}, list("aaab"), missing="fractional")
    assert tree.explain({"x": None}).splitlines()[:-1] == [
        "x is missing, so the row is shared among the branches:",
        "- 75% as if x <= 6. P(b) goes from 25% to 0%.",
        "  This leaf answers a (3 rows, 100%).",
        "- 25% as if x >= 7. P(b) goes from 25% to 100%.",
        "  This leaf answers b (1 row, 100%).",
    ]


def test_a_row_spread_widely_is_cut_short():
    tree = grown({"x": np.arange(50)}, np.arange(50) % 2, missing="fractional")
    assert "Not shown: 60% of the row, in 30 smaller parts." in tree.explain({"x": None})


def test_an_unseen_category():
    text = grown({"c": ["oak", "oak", "elm"]}, list("PPQ")).explain({"c": "ash"})
    assert text.startswith("c is missing or a new category, so the row goes where most training")


def test_an_empty_branch():
    X, y = example_table("watermelon2")
    text = grown(X, y, algorithm="id3").explain({**X.iloc[5], "色泽": "浅白"})
    assert "色泽 is 浅白, like no training row that came here; those answer 是." in text
    assert text.endswith("是, with probability 66.7%.")


def test_a_value_near_a_threshold_gets_the_digits_that_tell_them_apart():
    tree = grown({"x": [0, 2 / 3]}, [0, 1])
    assert tree.explain({"x": 0.2}).startswith("x is 0.2, which is <= 0.333333.")
    assert tree.explain({"x": 0.3333332}).startswith("x is 0.3333332, which is <= 0.3333333.")


@pytest.mark.parametrize("recipe", RECIPES)
def test_it_ends_with_the_prediction(recipe):
    X, y, _ = random_table(5, 140, 3, missing=0.2)
    tree = grown(X[:100], y[:100], **RECIPES[recipe])
    for row, label in zip(X[100:].to_dict("records"), tree.predict(X[100:]), strict=True):
        assert tree.explain(row).splitlines()[-1].startswith(f"Prediction: y = {label},")
