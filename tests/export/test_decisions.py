"""Exports answer with the nodes' stored values, and decide by the tree's costs or cutoff."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fasttree import Tree
from tests.export.test_exports import assert_same_answers, hard_rows
from tests.support.grown import grown
from tests.support.random_tables import random_table


def tree_with_other_values(n_classes, missing, **decision):
    """A tree whose values have nothing to do with its counts, and rows to try it on."""
    X, y, _ = random_table(n_classes, 70, n_classes, ("normal", "category", "tied"), 0.1)
    task = "classification" if n_classes else "regression"
    model = grown(X, y, task=task, missing=missing, max_depth=4).model
    rng, n_nodes = np.random.default_rng(0), len(model.nodes)
    values = rng.dirichlet(np.ones(n_classes), n_nodes) if n_classes else rng.normal(9, 1, n_nodes)
    tree = Tree(replace(model, nodes=replace(model.nodes, stored_value=values), **decision))
    return tree, hard_rows(tree, X, 0)


@pytest.fixture(params=["learned", "fractional"])
def missing(request):
    return request.param


def test_estimates_are_the_stored_values(consumer, missing):
    assert_same_answers(consumer, *tree_with_other_values(0, missing))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_class_has_the_least_expected_cost(consumer, missing, n_classes):
    costs = np.random.default_rng(1).uniform(1, 2, (n_classes, n_classes))
    costs[0] *= 2
    np.fill_diagonal(costs, 0)
    tree, rows = tree_with_other_values(n_classes, missing, error_costs=costs)
    predictions, shares = consumer(tree, rows)
    probabilities, classes = tree.predict_proba(rows), range(n_classes)
    cheapest = [
        min(classes, key=lambda guess: sum(p[actual] * costs[actual, guess] for actual in classes))
        for p in probabilities
    ]
    assert cheapest != probabilities.argmax(axis=1).tolist()
    assert list(predictions) == tree.classes[cheapest].tolist()
    if shares is not None:
        np.testing.assert_allclose(shares.astype(float), probabilities, rtol=1e-10)


@pytest.mark.parametrize(("n_classes", "cutoff"), [(2, 0.3), (3, 0.25), (4, 0.2)])
def test_the_positive_class_is_predicted_from_the_cutoff_up(consumer, missing, n_classes, cutoff):
    tree, rows = tree_with_other_values(n_classes, missing, positive=1, cutoff=cutoff)
    probabilities = tree.predict_proba(rows)
    others = np.where(np.arange(n_classes) == 1, -1, probabilities).argmax(axis=1)
    expected = np.where(probabilities[:, 1] >= cutoff, 1, others)
    assert (expected != probabilities.argmax(axis=1)).any()
    assert list(consumer(tree, rows)[0]) == tree.classes[expected].tolist()


@pytest.mark.parametrize(
    ("labels", "decision", "expected"),
    [
        ("aaab", {"positive": 1, "cutoff": 0.25}, "b"),
        ("aabc", {"positive": 2, "cutoff": 0.25}, "c"),
        ("aaab", {"error_costs": np.array([[0.0, 1], [3, 0]])}, "a"),
    ],
)
def test_a_spread_row_right_on_the_boundary(consumer, labels, decision, expected):
    X = pd.DataFrame({"x": np.arange(28.0)})
    tree = Tree(replace(grown(X, list(labels * 7), missing="fractional").model, **decision))
    assert list(consumer(tree, X.reindex([0, -1]))[0]) == ["a", expected]
