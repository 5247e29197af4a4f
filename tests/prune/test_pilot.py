"""The default stops early on a large table, unless its pilot finds an interaction."""

import numpy as np
import pytest

import fasttree
from fasttree.prune import default_fit

N_ROWS = 100_000


def table(rule):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(N_ROWS, 5))
    return X, rule(*X.T[:2]) != (rng.random(N_ROWS) < 0.1)


@pytest.fixture
def gains(monkeypatch):
    """What each pilot answered."""
    answers, ask = [], default_fit.break_even_gain

    def recorded(*arguments):
        answers.append(ask(*arguments))
        return answers[-1]

    monkeypatch.setattr(default_fit, "break_even_gain", recorded)
    return answers


def test_stopping_early_keeps_the_tree_of_full_growth(gains, monkeypatch):
    X, y = table(lambda a, b: (a > 0.3) & (b < 1))
    stopped = fasttree.train(X, y)
    assert gains[0] > 0
    monkeypatch.setattr(default_fit, "break_even_gain", lambda *arguments: 0.0)
    np.testing.assert_array_equal(stopped.nodes.threshold, fasttree.train(X, y).nodes.threshold)
    assert stopped.nodes.feature[stopped.nodes.feature >= 0].tolist() == [0, 1]


def test_an_interaction_is_grown_to_the_end(gains):
    X, y = table(lambda a, b: (a > 0) != (b > 0))
    tree = fasttree.train(X, y)
    assert gains == [0]
    assert np.mean(tree.predict(X) == ((X[:, 0] > 0) != (X[:, 1] > 0))) > 0.97
