"""`Rules.split_first` fixes the features of the top levels, on every path of the engine."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fasttree.grow.cutoffs import is_very_sparse
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from tests.grow.growing import PATHS, grown_nodes
from tests.support.encoding import engine_input

METHODS = {
    "cart": {"min_impurity_decrease": 0.02, "category_penalty": 2.0},
    "id3": {"criterion": "entropy", "categorical_split": "multiway"},
    "c45": {
        "criterion": "gain_ratio",
        "categorical_split": "multiway",
        "missing": "fractional",
        "c45_min_weight": 2.0,
    },
    "drawn": {"max_features": 1},
}


def table(n=400):
    """Only column 0 bears on the class. Column 2 has two values, and column 3 is categorical."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.normal(size=n), "noise": rng.normal(size=n)})
    X["flag"], X["kind"] = rng.integers(2, size=n), rng.choice(list("abcd"), n)
    return X, np.where(X["signal"] > 0, "yes", "no")


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("method", METHODS)
def test_top_levels_test_the_given_features_however_little_they_gain(method, path):
    rules = {**METHODS[method], "split_first": (2, 3, 1)}
    nodes, _ = grown_nodes(*table(), None, rules, PATHS[path])
    for depth, feature in enumerate(rules["split_first"]):
        assert set(nodes.feature[nodes.depth == depth]) == {feature}
    np.testing.assert_array_equal(nodes.forced, nodes.depth < 3)
    assert 0 in nodes.feature


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_a_forced_split_is_the_best_of_its_feature(criterion, path):
    X, _ = table()
    y, rules = X["signal"].to_numpy(), {"criterion": criterion, "max_depth": 1}
    forced, _ = grown_nodes(X, y, None, {**rules, "split_first": (1,)}, PATHS[path])
    alone, _ = grown_nodes(X[["noise"]], y, None, rules)
    assert (forced.feature[0], forced.threshold[0]) == (1, alone.threshold[0])


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("method", ["cart", "id3", "c45"])
def test_a_feature_that_cannot_split_gives_way_to_the_usual_search(method, path):
    X, y = table()
    y[::7] = "no"
    rules = {**METHODS[method], "split_first": (2, 2, 1)}
    nodes, _ = grown_nodes(X, y, None, rules, PATHS[path])
    assert nodes.feature[:3].tolist() == [2, 0, 0]
    assert set(nodes.feature[nodes.depth == 2]) <= {1, -1}
    assert np.flatnonzero(nodes.forced).tolist() == [0]


def test_sparse_tables_are_forced_too():
    X = 1.0 * (np.random.default_rng(0).random((3000, 8)) < 0.02)
    dense, sample = engine_input(pd.DataFrame(X), np.where(X[:, 0], "yes", "no"))
    pairs = [(np.flatnonzero(column).astype(np.int32), column[column > 0]) for column in X.T]
    stored = replace(dense, cells=Cells(pairs, dense.schema.features, len(X)))
    rules = Rules(split_first=(5, 5))
    assert is_very_sparse(stored.cells, rules)
    nodes = Grower(stored, rules).grow(sample)
    assert nodes.feature[:2].tolist() == [5, 0]


@pytest.mark.parametrize(("n_leaves", "features"), [(3, [2, 1]), (5, [2, 1, 1, 0])])
def test_max_leaf_nodes_takes_forced_splits_first(n_leaves, features):
    nodes, _ = grown_nodes(*table(), None, {"split_first": (2, 1), "max_leaf_nodes": n_leaves})
    assert nodes.feature[nodes.feature >= 0].tolist() == features
    np.testing.assert_array_equal(nodes.forced, nodes.feature > 0)


def test_a_feature_that_the_table_lacks_is_refused():
    with pytest.raises(ValueError, match="split_first names feature 4"):
        grown_nodes(*table(), None, {"split_first": (4,)})
