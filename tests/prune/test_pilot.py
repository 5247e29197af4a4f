"""The default stops early on a large table, unless its pilot finds an interaction."""

import numpy as np
import pytest

import fasttree
from fasttree.grow.grower import Grower
from fasttree.prune import default_fit

N_ROWS = 100_000


def table(rule, flipped=0.1):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(N_ROWS, 5))
    return X, rule(*X.T[:2]) != (rng.random(N_ROWS) < flipped)


def smooth_table(seed, n_rows):
    """Friedman's first problem, with about as much noise as signal."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 6))
    a, b, c, d, e = X.T[:5]
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, signal + 4 * rng.normal(size=n_rows)


@pytest.fixture
def grown(monkeypatch):
    """The number of nodes of each tree that is grown: the pilot's, the full tree's, the folds'."""
    sizes, grow = [], Grower.grow

    def recorded(*arguments):
        nodes = grow(*arguments)
        sizes.append(len(nodes))
        return nodes

    monkeypatch.setattr(Grower, "grow", recorded)
    return sizes


def grow_to_the_end(monkeypatch):
    monkeypatch.setattr(default_fit, "stopping_early", lambda rules, *arguments: rules)


def test_stopping_early_keeps_the_tree_of_full_growth(grown, monkeypatch):
    X, y = table(lambda a, b: (a > 0.3) & (b < 1))
    stopped, n_grown = fasttree.train(X, y), grown[1]
    grown.clear()
    grow_to_the_end(monkeypatch)
    np.testing.assert_array_equal(stopped.nodes.threshold, fasttree.train(X, y).nodes.threshold)
    assert stopped.nodes.feature[stopped.nodes.feature >= 0].tolist() == [0, 1]
    assert n_grown < grown[0] / 4


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_smooth_target_gets_about_the_tree_of_five_full_folds(task, monkeypatch):
    (X, y), (new, truth) = smooth_table(0, 120_000), smooth_table(1, 100_000)
    if task == "classification":
        y, truth = (y > 14).astype(int), (truth > 14).astype(int)
    stopped = fasttree.train(X, y)
    grow_to_the_end(monkeypatch)
    full = fasttree.train(X, y, cv=5)
    assert stopped.n_leaves == pytest.approx(full.n_leaves, rel=0.25)
    errors = [np.mean((tree.predict(new) - truth) ** 2) for tree in (stopped, full)]
    assert errors[0] < 1.015 * errors[1]


def test_a_large_regression_gets_no_more_leaves_than_pay_without_smoothing():
    X, y = smooth_table(0, 120_000)
    unsmoothed = fasttree.train(X, y, smoothing=0, se_rule=0).n_leaves
    assert unsmoothed / 2 < fasttree.train(X, y, se_rule=0).n_leaves <= unsmoothed


def test_an_interaction_is_grown_to_the_end(grown):
    X, y = table(lambda a, b: (a > 0) != (b > 0))
    tree = fasttree.train(X, y)
    assert grown[1] == len(fasttree.train(X, y, pruning="none").nodes)
    assert np.mean(tree.predict(X) == ((X[:, 0] > 0) != (X[:, 1] > 0))) > 0.97


def test_coin_flips_grow_nothing_after_the_pilot(grown):
    tree = fasttree.train(*table(lambda a, b: a > 0, flipped=0.5))
    assert tree.n_leaves == 1
    assert set(grown[1:]) == {1}
    assert tree.pruning_table().cv_error.tolist() == pytest.approx([0.5], abs=0.01)


def test_an_effect_too_faint_for_the_pilot_is_still_found():
    tree = fasttree.train(*table(lambda a, b: a > 0, flipped=0.485))
    assert tree.nodes.feature[0] == 0
