"""Small inputs on which other tree libraries have gone wrong, through the public interface."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import InputError

NAN, INF = np.nan, np.inf


def grown(x, y, **parameters):
    data = x if isinstance(x, dict | pd.DataFrame) else {"x": x}
    return fasttree.train(data, y, pruning="none", **parameters)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize(
    "x", [[1 + 2**-52, 1 + 2**-51], [0, 5e-8], [20270103, 20270104], [-1.7e308, 1.7e308]]
)
def test_any_two_distinct_values_are_parted(x, algorithm):
    tree = grown(x, [0, 1], algorithm=algorithm)
    assert tree.n_leaves == 2
    assert tree.predict({"x": x}).tolist() == [0, 1]


def test_a_row_on_the_threshold_goes_left():
    tree = grown([0.1, 0.2], [0, 1])
    t = tree.nodes.threshold[0]
    around = [np.nextafter(t, 0), t, np.nextafter(t, 1)]
    assert tree.predict({"x": around}).tolist() == [0, 0, 1]
    assert [tree.predict({"x": x})[0] for x in around] == [0, 0, 1]


def test_infinity_is_an_ordinary_value(tmp_path):
    tree = grown([1, 2, INF], [0, 0, 1])
    assert np.isfinite(tree.nodes.threshold[0])
    tree.save(tmp_path / "tree.json")
    json.loads((tmp_path / "tree.json").read_text(), parse_constant=pytest.fail)
    assert fasttree.load(tmp_path / "tree.json").predict({"x": [1, 2, INF]}).tolist() == [0, 0, 1]


def test_target_with_a_large_offset():
    tree = grown([1, 2, 3, 4], 1e9 + np.array([0, 0, 1, 1]), task="regression")
    assert (tree.n_leaves, tree.nodes.threshold[0]) == (2, 2.5)


def test_constant_target():
    tree = grown(np.arange(100), np.full(100, 1234.567))
    assert tree.n_leaves == 1
    assert tree.predict({"x": 5}) == pytest.approx([1234.567], rel=1e-15)


def test_only_missingness_tells():
    tree = grown([7, 7, 7, NAN, NAN], [0, 0, 0, 1, 1])
    assert tree.n_leaves == 2
    assert "x is missing" in str(tree)
    assert tree.predict({"x": [7, 8, INF, NAN]}).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("missing", [NAN, None, pd.NA, ""])
def test_missing_first_met_at_prediction_takes_the_heavier_branch(missing):
    tree = grown([1, 2, 9], [0, 0, 1])
    assert tree.predict({"x": missing}).tolist() == [0]
    assert tree.predict({"x": [missing, missing]}).tolist() == [0, 0]


@pytest.mark.parametrize("nothing", [[NAN] * 4, [None] * 4, pd.Series([None] * 4, dtype="string")])
def test_column_with_no_values(nothing):
    tree = grown(nothing, [0, 0, 1, 1])
    assert tree.n_leaves == 1
    assert tree.predict_proba({"x": 3}).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_unseen_category(algorithm):
    tree = grown(["oak", "oak", "elm"], ["P", "P", "Q"], algorithm=algorithm)
    assert tree.predict({"x": ["ash", "elm"]}).tolist() == ["P", "Q"]


def test_category_codes_differ():
    tree = grown(pd.Categorical(list("sml"), list("sml")), list("ABC"))
    later = pd.DataFrame({"x": pd.Categorical(list("sl"), list("ls"))})
    assert tree.predict(later).tolist() == ["A", "C"]


def test_column_order_differs():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 9, 0, 0]})
    tree = grown(frame, [0, 1, 1, 0])
    assert tree.predict(frame[["b", "a"]]).tolist() == [0, 1, 1, 0]


def test_zero_weight_is_an_absent_row():
    assert grown([0, 1, 10], [0, 1, 1], sample_weight=[1, 0, 1]).nodes.threshold[0] == 5


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, NAN], [1, None], [1, INF], [0, 0], [1e40, 1], [1]]
)
def test_bad_weights(weights):
    with pytest.raises(InputError, match="weight"):
        grown([0, 1], [0, 1], sample_weight=weights)


@pytest.mark.parametrize("pruning", ["none", "auto"])
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_one_class_or_one_row(n_rows, algorithm, pruning):
    data = {"x": range(n_rows), "y": ["ok"] * n_rows}
    tree = fasttree.train(data, "y", algorithm=algorithm, pruning=pruning)
    assert (tree.n_leaves, tree.depth, tree.to_dict()) == (1, 0, "ok")
    assert tree.predict_proba({"x": 9}).tolist() == [[1]]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_no_first_gain(algorithm):
    xor = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    assert grown(xor, [0, 1, 1, 0], algorithm=algorithm).n_leaves == 4


def test_equal_rows_with_different_labels():
    assert grown([1, 1], [0, 1]).n_leaves == 1


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_categories(n_classes, algorithm):
    x = [f"level {k}" for k in range(300)] * 2
    y = np.tile(np.random.default_rng(0).integers(n_classes, size=300), 2)
    assert (grown(x, y, algorithm=algorithm).predict({"x": x}) == y).all()


def test_nullable_input():
    frame = pd.DataFrame({"x": pd.array([1, 2, None, 4], "Int64")})
    assert grown(frame, [0, 0, 1, 1]).predict(frame).tolist() == [0, 0, 1, 1]


def test_very_deep_tree(tmp_path):
    x = np.arange(3000)
    tree = grown(x, x % 2)
    assert tree.depth > 2000
    tree.save(tmp_path / "tree.json")
    for copy in fasttree.load(tmp_path / "tree.json"), pickle.loads(pickle.dumps(tree)):
        assert (copy.predict({"x": x}) == x % 2).all()
    assert str(tree).count("\n") >= 3000


def test_text_that_is_syntax_survives_saving():
    names = ["R&D", "<5", '9"', "C:\\", "kid's", "x,y", "温度", "\n", "\udc80"]
    tree = grown({"温度": names, 'a"b': names}, names, algorithm="id3")
    copy = pickle.loads(pickle.dumps(tree))
    assert copy.feature_names == ["温度", 'a"b']
    assert copy.predict({"温度": names, 'a"b': names}).tolist() == names


def test_type_differs_at_prediction(tmp_path):
    tree = grown(["1", "2", "x"], list("ABC"))
    (tmp_path / "later.csv").write_text("x\n2\n1\n")
    for later in tmp_path / "later.csv", {"x": [2, 1]}, {"x": [2.0, 1.0]}, np.array([[2], [1]]):
        assert tree.predict(later).tolist() == ["B", "A"]
