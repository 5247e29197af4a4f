import itertools
import math

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import example_table
from tests.support.encoding import engine_input
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import MIXED_KINDS, random_table
from tests.support.shap_package import explainer_for


def expectation(nodes, answers, cells, known, node=0):
    """The tree's answer for a row of which only the `known` columns may be looked at."""
    children, feature = nodes.children(node), nodes.feature[node]
    if not children:
        return answers[node]
    listed, value = nodes.listed_at(node).tolist(), cells[feature]
    if feature not in known:
        branch = -1
    elif math.isnan(value):
        branch = nodes.missing_branch[node]
    elif nodes.test[node] == 1:
        branch = int(value > nodes.threshold[node])
    elif value not in listed:
        branch = nodes.other_branch[node]
    else:
        branch = listed.index(value) if nodes.test[node] == 3 else 1 - nodes.other_branch[node]
    if branch == -2:
        return answers[node]
    if branch >= 0:
        return expectation(nodes, answers, cells, known, children[branch])
    below = [expectation(nodes, answers, cells, known, child) for child in children]
    return np.average(below, axis=0, weights=nodes.weight[children])


def shapley_values(nodes, cells):
    """By the definition: the mean gain from learning a column, over every order of learning."""
    answers, columns = nodes.class_weights / nodes.weight[:, None], range(len(cells))
    worth = {
        frozenset(known): expectation(nodes, answers, cells, known)
        for size in range(len(cells) + 1)
        for known in itertools.combinations(columns, size)
    }
    values = np.zeros((len(cells), answers.shape[1]))
    for order in itertools.permutations(columns):
        for at, column in enumerate(order):
            values[column] += worth[frozenset(order[: at + 1])] - worth[frozenset(order[:at])]
    return values / math.factorial(len(cells))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("recipe", RECIPES)
def test_values_are_shapleys(recipe, n_classes):
    kinds = ("normal", "category", "tied", "category")
    X, y, weights = random_table(n_classes, 90, n_classes, kinds, 0.15, "real", 6)
    tree = grown(X[:70], y[:70], sample_weight=weights[:70], **RECIPES[recipe])
    cells = np.column_stack(engine_input(X, y)[0].cells.arrays)
    expected = [shapley_values(tree.nodes, row) for row in cells[78:]]
    np.testing.assert_allclose(tree.shap_values(X[78:]), expected, atol=1e-12)


def test_a_row_in_an_empty_branch():
    X, y = example_table("watermelon2")
    X.loc[len(X)] = X.iloc[5].mask(X.columns == "色泽", "浅白")
    tree = grown(X[:-1], y, algorithm="id3")
    assert tree.nodes.n_children[tree.apply(X)[-1]] > 0
    row = [array[-1] for array in engine_input(X, y.reindex(X.index).ffill())[0].cells.arrays]
    np.testing.assert_allclose(tree.shap_values(X)[-1], shapley_values(tree.nodes, row), atol=1e-12)


@pytest.mark.parametrize("recipe", RECIPES)
def test_values_add_up_to_the_probabilities(recipe):
    X, y, _ = random_table(1, 900, 4, MIXED_KINDS, 0.1, None, 9)
    tree = grown(X[:600], y[:600], **RECIPES[recipe])
    total = tree.expected_value + tree.shap_values(X).sum(axis=1)
    np.testing.assert_allclose(total, tree.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    "parameters", [{"criterion": "absolute_error"}, {"monotonic_cst": [1, -1]}]
)
def test_values_add_up_to_the_estimate(parameters):
    X, y, _ = random_table(2, 300, 0, ("normal", "skewed"))
    tree = grown(X, y, task="regression", **parameters)
    total = tree.expected_value + tree.shap_values(X).sum(axis=1)
    np.testing.assert_allclose(total, tree.predict(X), atol=1e-12)


def test_very_deep_tree():
    X = pd.DataFrame({"x": np.arange(3000.0)})
    values = grown(X, np.arange(3000) % 2).shap_values(X[::99])
    np.testing.assert_allclose(values[:, 0, 1], X.x[::99] % 2 - 0.5, atol=1e-11)


def test_one_leaf_gives_no_column_any_credit():
    tree = grown({"x": [1.0, 2.0]}, ["ok", "ok"])
    assert tree.shap_values(pd.DataFrame({"x": [5.0]})).tolist() == [[[0]]]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_values_equal_the_shap_packages(n_classes):
    X, y, _ = random_table(4, 2000, n_classes, ("float32",) * 12, missing=0.05)
    tree = grown(X, y, task="classification" if n_classes else "regression")
    explainer = explainer_for(tree)
    expected = explainer.shap_values(X[:100].to_numpy(float))
    np.testing.assert_allclose(tree.shap_values(X[:100]), expected, atol=1e-10)
    np.testing.assert_allclose(tree.expected_value, explainer.expected_value)
