import copy

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fasttree
from fasttree import InputError
from tests.support.datasets import example_table
from tests.support.random_tables import random_table


@pytest.fixture(scope="module")
def weather(examples):
    return fasttree.train(examples / "weather.csv", "play", algorithm="id3")


def test_facts(weather):
    assert (weather.n_leaves, weather.n_nodes, weather.depth) == (5, 8, 2)
    assert weather.feature_names == ["outlook", "temperature", "humidity", "windy"]
    assert weather.classes.tolist() == ["no", "yes"]
    below = 5 / 14 * 0.97095 / 0.94029
    assert weather.feature_importances == pytest.approx([1 - 2 * below, 0, below, below], abs=1e-4)
    assert repr(weather) == "<Tree: id3 for 'play', 5 leaves, depth 2>"


def test_a_tree_is_immutable(weather):
    with pytest.raises(AttributeError):
        weather.n_leaves = 1
    for array in weather.nodes.threshold, weather.classes, weather.feature_importances:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]
    assert copy.deepcopy(weather) is weather


def test_files_and_frames_get_the_same_answers(weather, examples, tmp_path):
    frame = pd.read_csv(examples / "weather.csv")
    frame[frame.columns[::-1]].to_csv(tmp_path / "odd.txt", sep="~", index=False)
    for method in weather.predict, weather.predict_proba, weather.apply, weather.shap_values:
        assert (method(examples / "weather.csv") == method(frame)).all()
        assert (method(tmp_path / "odd.txt", separator="~") == method(frame)).all()
    assert weather.evaluate(examples / "weather.csv") == weather.evaluate(frame)
    frame.drop(columns="temperature").to_csv(tmp_path / "short.csv", index=False)
    assert (weather.predict(tmp_path / "short.csv") == weather.predict(frame)).all()
    frame.drop(columns="outlook").to_csv(tmp_path / "short.csv", index=False)
    with pytest.raises(InputError, match="outlook"):
        weather.predict(tmp_path / "short.csv")


def test_a_leaf_answers_for_each_row_of_a_file(examples):
    leaf = fasttree.train(examples / "weather.csv", "play", ccp_alpha=1)
    assert leaf.predict(examples / "weather.csv").tolist() == ["yes"] * 14
    assert leaf.shap_values(examples / "weather.csv").shape == (14, 4, 2)
    assert leaf.feature_importances.tolist() == [0] * 4


def test_a_missing_value_is_spread_by_weight():
    X, y = example_table("watermelon2_missing")
    tree = fasttree.train(X, y, algorithm="c45")
    assert tree.predict_proba(X[7:8])[0, tree.classes == "是"] == pytest.approx(8 / 17)
    assert tree.apply(X[7:8]).tolist() == [0]


@pytest.mark.parametrize("weighted", [False, True])
def test_class_scores_are_scikit_learns(weighted):
    X, y, weights = random_table(0, 400, 3, weights="real" if weighted else None)
    tree = fasttree.train(X[:200], y[:200], max_depth=3)
    scores, pair = tree.evaluate(X, y, sample_weight=weights), (y, tree.predict(X))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(*pair, sample_weight=weights))
    matrix = metrics.confusion_matrix(*pair, sample_weight=weights)
    np.testing.assert_allclose(scores["confusion_matrix"], matrix)
    by_class = metrics.precision_recall_fscore_support(*pair, average=None, sample_weight=weights)
    np.testing.assert_allclose(pd.DataFrame(scores["per_class"]), by_class)
    assert f"{scores['accuracy']:.4f}" in str(scores)


def test_regression_scores_are_scikit_learns():
    X, y, weights = random_table(0, 400, 0, weights="real")
    tree = fasttree.train(X[:200], y[:200], max_depth=3, task="regression")
    scores = tree.evaluate(X.assign(y=y, w=weights), sample_weight="w")
    peers = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [peer(y, tree.predict(X), sample_weight=weights) for peer in peers]
    assert [scores["rmse"], scores["mae"], scores["r2"]] == pytest.approx(expected)
    with pytest.raises(InputError, match="regression"):
        tree.predict_proba(X)


def test_unseen_classes_are_wrong_and_missing_targets_do_not_count():
    tree = fasttree.train({"x": [1, 2], "y": ["a", "b"]}, "y", pruning="none")
    scores = tree.evaluate({"x": [1, 2, 2], "y": ["a", "c", None]})
    assert (scores["n_rows"], scores["accuracy"], scores["unseen_class_weight"]) == (2, 0.5, 1)


def test_a_feature_is_never_taken_for_the_target():
    data = {"x": [0, 1], "y": [1, 0]}
    with pytest.raises(InputError, match="no column"):
        fasttree.train(data, [0, 1], pruning="none").evaluate(data)


def test_candidate_splits_give_the_textbooks_table():
    X, y = example_table("watermelon3")
    found = fasttree.train(X, y, algorithm="id3").candidate_splits(X, target=y)
    assert found.feature.tolist() == list(X)
    expected = {
        "gain": [0.1081, 0.1427, 0.1408, 0.3806, 0.2892, 0.0060, 0.2624, 0.3493],
        "gain_ratio": [0.0684, 0.1018, 0.1056, 0.2631, 0.1867, 0.0069, 0.3334, 0.3997],
    }
    assert found[list(expected)].round(4).to_dict("list") == expected
    assert found.gini.round(4).tolist()[:6] == [0.4275, 0.4223, 0.4235, 0.2771, 0.3445, 0.4941]
    assert found.threshold.tolist()[6:] == pytest.approx([0.3815, 0.126])


def test_candidate_splits_below_the_root_weigh_spread_rows():
    X, y = example_table("watermelon2_missing")
    tree = fasttree.train(X, y, algorithm="id3")
    best = [tree.candidate_splits((X, y), node).gain.max() for node in tree.nodes.children(0)]
    assert sorted(best) == pytest.approx([0.3228, 0.3814, 0.3878], abs=5e-5)
    with pytest.raises(InputError, match="node must be"):
        tree.candidate_splits((X, y), 99)


def test_candidate_splits_follow_the_trees_own_rules():
    X, y, _ = random_table(1, 300, 3)
    settings = {"min_samples_leaf": 40, "categorical_split": "one_vs_rest"}
    tree = fasttree.train(X, y, class_weight={"class00": 5}, max_depth=1, **settings)
    best = tree.candidate_splits((X, y)).gain.max()
    costs = tree.model.costs
    assert best == pytest.approx((costs[0] - costs[1:].sum()) / tree.nodes.weight[0])


@pytest.mark.parametrize(
    ("method", "parameters", "message"),
    [
        ("auto", {}, "Name the method"),
        ("pessimistic", {"max_depth": 2}, "max_depth is for growing"),
        ("pessimistic", {"confidence": 0.1}, "confidence"),
        ("shears", {}, "pruning must be"),
    ],
)
def test_prune_refuses_what_it_would_ignore(weather, method, parameters, message):
    with pytest.raises(InputError, match=message):
        weather.prune(method, **parameters)


def test_each_picture_and_export_is_reachable(weather):
    row = {"outlook": "sunny", "temperature": "hot", "humidity": "high", "windy": False}
    texts = [weather.to_svg(row=row), weather.to_html(), weather.to_dot(), weather._repr_svg_()]
    texts += [weather.to_sql(), weather.to_python(), weather.to_pmml(), weather.explain(row)]
    assert all("humidity" in text for text in texts)
    assert len(weather.rules()) == 5
    total = weather.expected_value + weather.shap_values(row).sum(axis=1)
    np.testing.assert_allclose(total, weather.predict_proba(row), atol=1e-12)
    with pytest.raises(InputError, match="one row"):
        weather.explain([row, row])
