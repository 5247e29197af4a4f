"""The estimators inside scikit-learn's pipelines, searches, ensembles and inspection tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fasttree
from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError
from tests.support.random_tables import random_table

CLASSIFIERS = [CARTClassifier, C45Classifier, ID3Classifier]


@pytest.fixture(scope="module")
def cancer():
    return train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: BaggingClassifier(model, random_state=0),
        lambda model: AdaBoostClassifier(model.set_params(max_depth=1), n_estimators=15),
        lambda model: CalibratedClassifierCV(model, cv=3),
    ],
    ids=["pipeline", "bagging", "boosting", "calibration"],
)
def test_inside_other_estimators(cancer, kind, wrap):
    X, X_test, y, y_test = cancer
    model = pickle.loads(pickle.dumps(wrap(kind()).fit(X, y)))
    assert model.score(X_test, y_test) > 0.88
    np.testing.assert_allclose(model.predict_proba(X_test).sum(axis=1), 1)


def test_boosted_stumps_are_scikit_learns(cancer):
    X, _, y, _ = cancer
    ours, theirs = (
        AdaBoostClassifier(kind(max_depth=1), n_estimators=25, random_state=0).fit(X, y)
        for kind in (CARTClassifier, DecisionTreeClassifier)
    )
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)


def test_boosted_regression():
    X, y, _ = random_table(0, 400, 0, ("normal", "tied"))
    model = AdaBoostRegressor(CARTRegressor(max_depth=3), n_estimators=10, random_state=0)
    assert model.fit(X, y).score(X, y) > CARTRegressor(max_depth=1).fit(X, y).score(X, y)


def test_grid_search_in_processes_on_a_raw_table():
    X, y, _ = random_table(0, 400, missing=0.1)
    grid = {"max_depth": [1, 3], "criterion": ["gini", "entropy"]}
    here, there = (
        GridSearchCV(CARTClassifier(), grid, cv=3, n_jobs=n, error_score="raise").fit(X, y)
        for n in (1, 2)
    )
    assert (here.cv_results_["mean_test_score"] == there.cv_results_["mean_test_score"]).all()
    assert there.best_estimator_.feature_names_in_.tolist() == list(X)


def test_inspection_tools():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(500), "c": rng.choice(list("ab"), 500), "z": rng.random(500)})
    y = 4 * (X.x > 0.5) + (X.c == "b") + 0.5
    model = CARTRegressor().fit(X, y)
    x, c, z = permutation_importance(model, X, y, random_state=0).importances_mean
    assert x > c > z == 0
    assert np.ptp(partial_dependence(model, X, ["x"]).average) == pytest.approx(4)
    by_category = partial_dependence(model, X, ["c"], categorical_features=["c"]).average
    assert np.diff(by_category).item() == pytest.approx(1)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_an_estimator_and_train_give_one_tree(kind):
    X, y, weights = random_table(1, 300, 3, missing=0.1, weights="real")
    tree = fasttree.train(X, y, algorithm=kind._algorithm, sample_weight=weights)
    model = kind().fit(X, y, weights)
    assert pickle.dumps(model.tree_) == pickle.dumps(tree)
    assert (model.predict(X[X.columns[::-1]].assign(more=1)) == tree.predict(X)).all()


def test_classes_are_those_in_y():
    X = [[0], [1], [2], [3]]
    y = pd.Categorical(list("bbcd"), list("dcba"))
    model = CARTClassifier(pruning="none").fit(X, y)
    assert model.classes_.tolist() == list("bcd")
    assert model.predict_proba(X).argmax(axis=1).tolist() == [0, 0, 1, 2]
    model.fit(X, list("bbcd"), sample_weight=[1, 1, 0, 1])
    assert model.classes_.tolist() == list("bcd")
    assert model.predict_proba([[3]]).tolist() == [[0, 0, 1]]
    assert model.predict([[3]]).tolist() == ["d"]


def test_scoring_by_probability_with_a_class_that_is_only_declared():
    X, y, _ = random_table(0)
    y = y.astype(pd.CategoricalDtype(["class01", "unused", "class00"]))
    assert (
        cross_val_score(C45Classifier(), X, y, scoring="roc_auc", error_score="raise").mean() > 0.6
    )


def test_a_left_out_column_keeps_its_place():
    X = pd.DataFrame({"id": [f"r{i}" for i in range(30)], "x": range(30)})
    with pytest.warns(UserWarning, match="'id' is left out"):
        model = CARTClassifier(monotonic_cst=[0, 1]).fit(X, X.x > 9)
    assert model.feature_importances_.tolist() == [0, 1]
    assert (model.predict(X.to_numpy()) == (X.x > 9)).all()


def test_a_spread_rows_path_has_each_node_once():
    model = ID3Classifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert model.decision_path([[np.nan, np.nan]]).toarray().tolist() == [[1] * 7]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (CARTRegressor(), [[0, 1], [1, 0]], "Multi-output"),
        (CARTClassifier(criterion="poisson"), [0, 1], "not for classification"),
        (CARTRegressor(splitter="random"), [0, 1], "splitter"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit([[0], [1]], y)
