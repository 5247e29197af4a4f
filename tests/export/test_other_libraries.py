"""Other libraries' tools, driven through `to_sklearn`, give our predictions."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text, plot_tree

import fasttree
from fasttree import C45Classifier, CARTClassifier, CARTRegressor, Tree
from fasttree.errors import InputError
from tests.support.datasets import example_table
from tests.support.grown import grown


def table(n_classes, missing=0.1):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(300, 4)).astype(np.float32)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=300)
    X[rng.random(X.shape) < missing] = np.nan
    return X, pd.qcut(signal, n_classes, labels=False) if n_classes else signal


def fitted(n_classes, missing=0.1, **parameters):
    X, y = table(n_classes, missing)
    estimator = CARTClassifier if n_classes else CARTRegressor
    return estimator(**{"max_depth": 5} | parameters).fit(X, y), X


def around_thresholds(ours, X):
    """The rows, and copies of them with the float32 values on both sides of each threshold."""
    nodes, parts = ours.tree_.nodes, [X]
    for node in np.flatnonzero((nodes.n_children > 0) & (nodes.threshold < np.inf)):
        nearest = np.float32(nodes.threshold[node])
        for value in np.nextafter(nearest, np.float32([-np.inf, nearest, np.inf])):
            parts.append(X[ours.decision_path(X)[:, node].nonzero()[0][:3]])
            parts[-1][:, nodes.feature[node]] = value
    return np.concatenate(parts)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_it_predicts_the_same_and_numbers_its_nodes_the_same(n_classes, missing):
    ours, X = fitted(n_classes, missing)
    theirs = ours.tree_.to_sklearn()
    assert type(theirs) is (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)
    rows = np.concatenate([around_thresholds(ours, X), table(n_classes, 0.4)[0]])
    for method in ["predict", "apply", *["predict_proba"] * bool(n_classes)]:
        np.testing.assert_allclose(getattr(theirs, method)(rows), getattr(ours, method)(rows))
    np.testing.assert_allclose(theirs.feature_importances_, ours.feature_importances_)
    assert (theirs.get_depth(), theirs.get_n_leaves()) == (ours.get_depth(), ours.get_n_leaves())


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_its_nodes_hold_what_scikit_learn_s_own_would(criterion):
    is_class = criterion in ("gini", "entropy")
    X, y = table(3 if is_class else 0, 0)
    y, weights = np.abs(y), np.random.default_rng(0).uniform(1, 2, len(y))
    parameters = {"criterion": criterion, "max_depth": 1}
    ours = (CARTClassifier if is_class else CARTRegressor)(**parameters).fit(X, y, weights)
    converted = ours.to_sklearn()
    own = type(converted)(**parameters).fit(X, y, weights).tree_
    for name in (
        *("children_left", "children_right", "feature", "threshold", "value", "impurity"),
        *("n_node_samples", "weighted_n_node_samples"),
    ):
        np.testing.assert_allclose(getattr(converted.tree_, name), getattr(own, name), rtol=1e-6)


def test_names_booleans_ties_and_stored_values_carry_over():
    X = pd.DataFrame({"flag": [True, True, True, False, False, False], "x": [1, 2, 2, 1, 1, 2.0]})
    y = pd.Series(pd.Categorical(list("aabbba"), ["b", "a"]), name="y")
    tree = grown(X, y)
    assert tree.predict(X).tolist() == list("abbbba")  # The second and third rows tie.
    theirs = tree.to_sklearn()
    assert theirs.feature_names_in_.tolist() == ["flag", "x"]
    assert theirs.predict(X).tolist() == list("abbbba")
    nodes = replace(tree.nodes, stored_value=0.9 - 0.8 * tree.nodes.value)
    changed = Tree(replace(tree.model, nodes=nodes))
    np.testing.assert_allclose(changed.to_sklearn().predict_proba(X), changed.predict_proba(X))


def test_an_estimator_keeps_a_class_of_no_weight():
    X, y = table(3)
    ours = CARTClassifier(max_depth=3).fit(X, y, y != 1)
    np.testing.assert_allclose(ours.to_sklearn().predict_proba(X), ours.predict_proba(X))


def test_one_leaf():
    X = pd.DataFrame({"x": [1, 2]})
    assert grown(X, ["ok", "ok"]).to_sklearn().predict(X).tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("column", "parameters", "reason"),
    [
        (list("aabb"), {}, "'x' holds categories"),
        (pd.date_range("2024-01-01", periods=4), {}, "'x' holds dates"),
        ([1, 2, 3, 4], {"missing": "fractional"}, "missing='learned'"),
        ([True, True, False, False], {"categorical_split": "multiway"}, "multiway"),
    ],
)
def test_splits_that_scikit_learn_cannot_hold_are_refused(column, parameters, reason):
    with pytest.raises(InputError, match=reason):
        grown({"x": column}, [0, 0, 1, 1], **parameters).to_sklearn()


def test_a_cutoff_that_changes_a_leaf_s_class_is_refused():
    model = grown({"x": [1, 1, 1, 2]}, [0, 0, 1, 1]).model
    assert Tree(replace(model, positive=1, cutoff=0.4)).to_sklearn().get_n_leaves() == 2
    with pytest.raises(InputError, match="costs or cutoff"):
        Tree(replace(model, positive=1, cutoff=0.3)).to_sklearn()


def test_asking_our_tree_for_scikit_learn_s_arrays_names_the_method():
    ours, _ = fitted(2)
    public = [name for name in dir(ours.to_sklearn().tree_) if not name.startswith("_")]
    assert "children_left" in public
    for name in set(public) - set(dir(ours.tree_)):
        with pytest.raises(AttributeError, match="to_sklearn"):
            getattr(ours.tree_, name)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_shap(n_classes):
    ours, X = fitted(n_classes)
    explainer = pytest.importorskip("shap").TreeExplainer(ours.to_sklearn())
    values = explainer.shap_values(X)
    answers = ours.predict_proba(X) if n_classes else ours.predict(X)
    np.testing.assert_allclose(values.sum(axis=1) + explainer.expected_value, answers, atol=1e-9)
    np.testing.assert_allclose(values, ours.tree_.shap_values(X), atol=1e-9)


def test_export_text_read_as_a_program():
    ours, X = fitted(3, missing=0)
    lines = export_text(ours.to_sklearn(), decimals=12).splitlines()

    def follow(row):
        depth = 0
        for line in lines:
            if line.count("|") != depth + 1:  # It lies below a test that the row failed.
                continue
            if found := re.search(r"class: (\d)", line):
                return int(found[1])
            feature, operator, limit = re.search(r"feature_(\d) (<=|>) +(\S+)", line).groups()
            depth += (row[int(feature)] <= float(limit)) == (operator == "<=")
        return None

    assert list(map(follow, X.astype(float))) == ours.predict(X).tolist()


def test_plot_tree_shows_each_leaf_s_class():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    pytest.importorskip("matplotlib.backends.backend_agg").FigureCanvasAgg(figure)
    ours, X = fitted(3, max_depth=3)
    boxes = plot_tree(ours.to_sklearn(), class_names=True, node_ids=True, ax=figure.subplots())
    texts = [re.search(r"#(\d+).*y\[(\d)\]", box.get_text(), re.S) for box in boxes]
    drawn = {int(found[1]): int(found[2]) for found in texts if found}
    assert [drawn[leaf] for leaf in ours.apply(X)] == ours.predict(X).tolist()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_skl2onnx(n_classes, missing):
    to_onnx = pytest.importorskip("skl2onnx").to_onnx
    onnxruntime = pytest.importorskip("onnxruntime")
    ours, X = fitted(n_classes, missing)
    rows = around_thresholds(ours, X)
    rows = rows[~np.isnan(rows).any(axis=1)]  # skl2onnx sends every missing value to the right.
    model = to_onnx(ours.to_sklearn(), rows[:1]).SerializeToString()
    predictions = onnxruntime.InferenceSession(model).run(None, {"X": rows})[0]
    np.testing.assert_allclose(predictions.ravel(), ours.predict(rows), rtol=1e-6)


@pytest.mark.parametrize("estimator", [CARTClassifier(max_depth=3), C45Classifier()])
def test_a_round_trip_through_skops_gives_the_same_model(estimator, tmp_path):
    skops = pytest.importorskip("skops.io")
    X, y = example_table("watermelon3")
    saved = skops.dumps(estimator.fit(X, y))
    untrusted = skops.get_untrusted_types(data=saved)
    assert untrusted == [f"fasttree.estimators.{type(estimator).__name__}", "fasttree.tree.Tree"]
    loaded = skops.loads(saved, trusted=untrusted)
    np.testing.assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))
    assert loaded.tree_.to_sql() == estimator.tree_.to_sql()
    loaded.tree_.save(tmp_path / "model.json")
    assert fasttree.load(tmp_path / "model.json").to_text() == estimator.tree_.to_text()
