"""What must not change a tree: threads, the order of the rows, and weights in place of copies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from tests.support.random_tables import ALL_KINDS, random_table
from tests.support.trees import assert_same_tree, fitted

# The number of classes, and the parameters.
LEARNERS = {
    "cart": (2, {}),
    "cart, entropy": (5, {"criterion": "entropy"}),
    "cart, regression": (0, {"task": "regression"}),
    "cart, poisson": (0, {"criterion": "poisson"}),
    "cart, absolute error": (0, {"criterion": "absolute_error"}),
    "id3": (3, {"algorithm": "id3", "max_depth": 6}),
    "c45": (3, {"algorithm": "c45"}),
}


def saved_models(tmp_path, table, parameters):
    X, y, weights = table
    for n_jobs in (1, 2, 8):
        tree = fasttree.train(X, y, sample_weight=weights, n_jobs=n_jobs, **parameters)
        assert tree.n_leaves > 10
        tree.save(tmp_path / "model.json")
        yield (tmp_path / "model.json").read_bytes()


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_threads_change_no_byte_of_a_large_model(tmp_path, learner, weights):
    n_classes, parameters = LEARNERS[learner]
    n_rows = 30_000 if learner == "cart, absolute error" else 140_000
    table = random_table(1, n_rows, n_classes, missing=0.02, weights=weights)
    parameters = {"pruning": "none", "max_depth": 9} | parameters
    assert len(set(saved_models(tmp_path, table, parameters))) == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"pruning": "none"},
        {"algorithm": "c45"},
        {"max_leaf_nodes": 200},
        {"max_features": 3, "pruning": "none"},
    ],
    ids=str,
)
def test_threads_change_no_byte_of_a_deep_or_pruned_model(tmp_path, parameters):
    table = random_table(2, 40_000, 3, ALL_KINDS, missing=0.02, weights="real")
    assert len(set(saved_models(tmp_path, table, parameters))) == 1


def unpruned(learner, X, y, weights=None):
    parameters = LEARNERS[learner][1] | {"pruning": "none", "features": list(X)}
    return fitted(fasttree.train(X, y, sample_weight=weights, **parameters))


@pytest.mark.parametrize("learner", LEARNERS)
@given(seed=st.integers(0, 10**6), n_rows=st.sampled_from([12, 150, 700]))
def test_whole_weights_act_as_repeated_rows(learner, seed, n_rows):
    X, y, weights = random_table(seed, n_rows, LEARNERS[learner][0], missing=0.05, weights="whole")
    copies = np.repeat(np.arange(n_rows), weights.astype(int))
    repeated = unpruned(learner, X.iloc[copies], y.iloc[copies])
    assert_same_tree(unpruned(learner, X, y, weights), repeated, rows_too=False)


@pytest.mark.parametrize("learner", LEARNERS)
@given(seed=st.integers(0, 10**6), n_rows=st.sampled_from([12, 150, 1500]))
def test_the_order_of_the_rows_decides_nothing(learner, seed, n_rows):
    X, y, _ = random_table(seed, n_rows, LEARNERS[learner][0], missing=0.05)
    order = np.random.default_rng(seed).permutation(n_rows)
    assert_same_tree(unpruned(learner, X.iloc[order], y.iloc[order]), unpruned(learner, X, y))
