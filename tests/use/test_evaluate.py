"""The scores equal scikit-learn's, wherever the rows are and however they are divided."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fasttree
from fasttree.use import class_counts


def table(seed, n_classes, n=600):
    """With gaps, a category that only late rows have, and weights of which some are 0."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)).round(1), columns=list("abc"))
    X["kind"] = rng.choice(list("pqrstuvw"), n, p=[0.3, 0.3, 0.2, 0.1, 0.04, 0.03, 0.02, 0.01])
    signal = X["a"] + X["b"] * (X["kind"] < "r") + rng.normal(size=n)
    y = pd.qcut(signal, n_classes, labels=False).to_numpy() if n_classes else signal.to_numpy()
    return X.mask(rng.random(X.shape) < 0.15), y, rng.integers(0, 5, n) * rng.random(n)


SETTINGS = [
    {},
    {"algorithm": "c45"},
    {"algorithm": "id3", "max_depth": 4},
    {"missing": "fractional", "max_depth": 5, "smoothing": 5},
    {"pruning": "none", "class_weight": {0: 3}},
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_class_scores(seed, n_classes, weighted, monkeypatch):
    monkeypatch.setattr(class_counts, "PIECE_VISITS", 2000)  # so that blends are merged often
    X, y, weights = table(seed, n_classes)
    tree = fasttree.train(X[:300], y[:300], costs={1: 4, (0, 1): 2}, **SETTINGS[seed])
    given = {"sample_weight": weights if weighted else None}
    scores, probabilities = tree.evaluate(X, y, **given), tree.predict_proba(X)
    costs = 1 - np.eye(n_classes)
    costs[1] *= 4
    costs[0, 1] = 2

    def expected(probabilities, predicted):
        errors = ((probabilities - np.eye(n_classes)[y]) ** 2).sum(axis=1)
        found = {
            "accuracy": metrics.accuracy_score(y, predicted, **given),
            "log_loss": metrics.log_loss(y, probabilities, **given),
            "brier": np.average(errors, weights=given["sample_weight"]),
            "cost": np.average(costs[y, predicted], weights=given["sample_weight"]),
        }
        if n_classes > 2:
            auc = metrics.roc_auc_score(y, probabilities, multi_class="ovr", **given)
            return found | {"auc": auc}
        positive = tree.model.decision.positive
        pair = y == positive, probabilities[:, positive]
        false, true, _ = metrics.roc_curve(*pair, **given)
        found["brier"] = metrics.brier_score_loss(*pair, **given)
        return found | {"auc": metrics.roc_auc_score(*pair, **given), "ks": abs(true - false).max()}

    whole = expected(probabilities, tree.predict(X))
    assert {name: scores[name] for name in whole} == pytest.approx(whole, rel=1e-9)
    assert ("ks" in scores) == (n_classes == 2)
    root = tree.nodes.value[0]
    one_leaf = expected(np.tile(root, (len(y), 1)), np.full(len(y), (root @ costs).argmin()))
    assert scores.one_leaf == pytest.approx(one_leaf, rel=1e-9)
    matrix = metrics.confusion_matrix(y, tree.predict(X), **given)
    np.testing.assert_allclose(scores["confusion_matrix"], matrix)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_regression_scores(criterion):
    X, y, weights = table(0, 0)
    y = np.random.default_rng(0).poisson(np.exp(y / 2)) if criterion == "poisson" else y + 1e9
    tree = fasttree.train(X[:300], y[:300], criterion=criterion, max_depth=3)
    peers = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    peers["r2"] = metrics.r2_score
    if criterion == "poisson":
        peers["deviance"] = metrics.mean_poisson_deviance
    scores = tree.evaluate(X, y, sample_weight=weights)
    for found, predicted in [(scores, tree.predict(X)), (scores.one_leaf, tree.nodes.value[0])]:
        pair = y, np.broadcast_to(predicted, y.shape)
        expected = {name: peer(*pair, sample_weight=weights) for name, peer in peers.items()}
        assert {k: v for k, v in found.items() if k != "n_rows"} == pytest.approx(
            expected, abs=1e-6
        )


def test_deviance_with_exposure_is_that_of_the_counts():
    X, y, years = table(1, 0)
    years += 0.1
    claims = np.random.default_rng(0).poisson(years * np.exp(y / 2))
    data = X.assign(claims=claims, years=years)
    tree = fasttree.train(data, "claims", exposure="years", max_depth=2)
    by_row = metrics.mean_poisson_deviance(claims, tree.predict(data) * years)
    assert tree.evaluate(data)["deviance"] == pytest.approx(by_row / years.mean())


@pytest.fixture
def stump():
    return fasttree.train({"x": [1, 1, 1, 2], "y": list("aabb")}, "y", max_depth=1, costs={"b": 3})


def test_one_class_in_the_data_ranks_nothing(stump):
    scores = stump.evaluate({"x": [1, 2], "y": ["b", "b"]})
    assert math.isnan(scores["auc"])
    assert math.isnan(scores["ks"])
    assert scores["log_loss"] == pytest.approx(math.log(3) / 2)
    assert ["AUC", "-", "-"] in [line.split() for line in str(scores).splitlines()]


def test_an_unseen_class_was_given_no_probability(stump):
    scores = stump.evaluate({"x": [2, 1], "y": ["b", "c"]})
    assert (scores["accuracy"], scores["cost"], scores["auc"]) == (0.5, 0.5, 1)
    assert scores["log_loss"] == pytest.approx(-math.log(np.finfo(float).eps) / 2)
    assert scores["brier"] == pytest.approx((4 / 9 + 1 / 9 + 1) / 4)


def test_the_report_sets_a_single_leaf_beside_the_tree(stump):
    scores = pickle.loads(pickle.dumps(stump.evaluate({"x": [1, 2], "y": ["a", "b"]})))
    lines = [line.split() for line in str(scores).splitlines()]
    assert lines[0] == ["this", "tree", "one", "leaf"]
    assert ["AUC", "1.0000", "0.5000"] in lines


def test_thousands_of_classes_of_which_the_data_has_few():
    y = np.arange(2100).repeat(3)
    tree = fasttree.train(y[:, None] // 2, y, task="classification", pruning="none")
    scores = tree.evaluate(y[:12, None] // 2, y[:12])
    # Each class ties with one of the three others.
    assert (scores["auc"], scores["confusion_matrix"]) == (pytest.approx(5 / 6), None)
    assert scores["log_loss"] == pytest.approx(math.log(2))
