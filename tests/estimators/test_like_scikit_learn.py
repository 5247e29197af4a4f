"""Each of scikit-learn's parameters, attributes and methods has its meaning there."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fasttree import CARTClassifier, CARTRegressor

SIZES = [
    {"max_depth": 5},
    {"min_samples_split": 150},
    {"min_samples_split": 0.1},
    {"min_samples_leaf": 30},
    {"min_samples_leaf": 0.033},
    {"min_weight_fraction_leaf": 0.04},
    {"min_impurity_decrease": 0.003},
    {"max_leaf_nodes": 17},
    {"max_leaf_nodes": 12, "max_depth": 4},
    {"ccp_alpha": 0.004},
    {"monotonic_cst": [1, -1, 0, 0, 1], "min_samples_leaf": 20},
]


def problem(criterion, weighted, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 5)).astype(np.float32)
    t = X[:, 0] - X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] * X[:, 4] + rng.normal(size=1500) / 2
    y = t > 0.4 if criterion in ("gini", "entropy", "log_loss") else np.exp(t / 3)
    return X, y, rng.uniform(0.5, 2, 1500) if weighted else None


def both(criterion, weighted, **parameters):
    X, y, weights = problem(criterion, weighted)
    classify = y.dtype == bool
    pruning = "auto" if "ccp_alpha" in parameters else "none"
    ours = (CARTClassifier if classify else CARTRegressor)(pruning=pruning)
    theirs = (DecisionTreeClassifier if classify else DecisionTreeRegressor)(random_state=0)
    for model in ours, theirs:
        model.set_params(criterion=criterion, **parameters).fit(X, y, weights)
    return ours, theirs, X


def count_equal_splits(ours, theirs):
    """Walks both trees down to each first tie: another split, or none, that is just as good."""
    nodes, other = ours.tree_.nodes, theirs.tree_
    costs = ours.tree_.model.costs
    other_costs = other.impurity * other.weighted_n_node_samples
    answers = ours.tree_.model.answers
    pending, n_equal = [(0, 0)], 0
    while pending:
        a, b = pending.pop()
        assert nodes.n_rows[a] == other.n_node_samples[b]
        pair = [other.children_left[b], other.children_right[b]]
        if ours.criterion != "absolute_error" or len(set(nodes.weight % 1)) == 1:
            assert answers[a] == pytest.approx(other.value[b, 0])
        our_cost = costs[nodes.children(a)].sum() if nodes.n_children[a] else costs[a]
        assert our_cost == pytest.approx(other_costs[pair if pair[0] >= 0 else [b]].sum(), abs=1e-7)
        same_test = nodes.feature[a] == other.feature[b] >= 0
        if same_test and nodes.threshold[a] == pytest.approx(other.threshold[b], abs=1e-6):
            n_equal += 1
            pending += zip(nodes.children(a), pair, strict=True)
    return n_equal


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "criterion", ["gini", "log_loss", "squared_error", "poisson", "absolute_error"]
)
@pytest.mark.parametrize("parameters", SIZES, ids=str)
def test_the_same_tree_down_to_the_first_tie(criterion, parameters, weighted):
    ours, theirs, _ = both(criterion, weighted, **parameters)
    assert count_equal_splits(ours, theirs) >= max(3, theirs.get_n_leaves() // 2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("class_weight", ["balanced", {True: 3.5}, {0: 2, 1: 0.5}])
def test_class_weight(class_weight, weighted):
    ours, theirs, _ = both("gini", weighted, class_weight=class_weight, max_depth=4)
    assert count_equal_splits(ours, theirs) >= 12


@pytest.mark.parametrize("max_features", [1, 2, 0.7, "sqrt", "log2"])
def test_max_features_draws_columns_as_often(max_features):
    X, y, _ = problem("gini", False)
    shares = []
    for kind in CARTClassifier, DecisionTreeClassifier:
        models = [kind(max_depth=1, max_features=max_features, random_state=s) for s in range(300)]
        shares.append(np.mean([m.fit(X[:200], y[:200]).feature_importances_ for m in models], 0))
        shares.append(models[0].max_features_)
    assert shares[1] == shares[3]
    np.testing.assert_allclose(shares[0], shares[2], atol=0.12)  # three standard errors


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_attributes_and_methods(criterion):
    ours, theirs, X = both(criterion, True, max_depth=4, min_samples_leaf=25)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert (ours.n_features_in_, ours.n_outputs_) == (5, 1)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), strict=True)
    assert len(set(zip(ours.apply(X), theirs.apply(X), strict=True))) == ours.get_n_leaves()
    path, their_path = ours.decision_path(X), theirs.decision_path(X)
    assert (path.sum(axis=1) == their_path.sum(axis=1)).all()
    assert (path.sum(axis=0) == ours.tree_.nodes.n_rows).all()
    if criterion != "squared_error":
        np.testing.assert_array_equal(ours.classes_, theirs.classes_, strict=True)
        with np.errstate(divide="ignore"):
            np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X))
    data = problem(criterion, True)
    ours, theirs = (model.cost_complexity_pruning_path(*data) for model in (ours, theirs))
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)
