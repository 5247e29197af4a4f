"""Subtree raising against the plain-Python C4.5, on trees of all three algorithms."""

import numpy as np
import pytest

import fasttree
from fasttree.errors import InputError
from fasttree.model.nodes import Test
from fasttree.model.routing import visits
from fasttree.prune import error_based
from fasttree.reference.c45 import prune
from fasttree.training import fit_data
from tests.support.encoding import reference_input
from tests.support.random_tables import random_table
from tests.support.trees import assert_same_tree, nested

KINDS = ("normal", "category", "tied", "category", "category")


def without_missing_branches(node):
    """Where no training row lacks the value, the branch for it follows the new weights."""
    if node.split is not None:
        node.split = node.split._replace(missing=None)
    for child in node.children:
        without_missing_branches(child)
    return node


@pytest.mark.parametrize("in_jobs", [False, True])
@pytest.mark.parametrize("missing", [0, 0.01, 0.15])
@pytest.mark.parametrize(
    "recipe",
    [{"algorithm": "c45"}, {"algorithm": "id3"}, {}, {"categorical_split": "multiway"}],
    ids=str,
)
def test_the_same_trees_as_the_reference(recipe, missing, in_jobs, monkeypatch, tmp_path):
    if in_jobs:
        monkeypatch.setattr(error_based, "ROWS_IN_A_JOB", 10)
        monkeypatch.setattr(error_based, "NODES_FOR_THREADS", 0)
    n_raised = 0
    for seed in range(12 * in_jobs, 12 * in_jobs + 12):
        weighting = [None, "whole", "real"][seed % 3]
        X, y, weights = random_table(seed, 300, 2 + seed % 2, KINDS, missing, weighting, 7)
        confidence = [0.25, 0.05][seed // 3 % 2]
        grown = fasttree.train(X, y, sample_weight=weights, pruning="none", **recipe)
        pruned = grown.prune("error_based", X, y, sample_weight=weights, confidence=confidence)
        rows = reference_input(X, y, weights).rows
        expected = nested(grown.nodes, grown.model.schema)
        for leaf in expected.leaves():
            leaf.value = leaf.value or [0.0] * len(expected.value)
        prune(expected, rows, confidence, True)
        actual = nested(pruned.nodes, pruned.model.schema)
        assert_same_tree(without_missing_branches(actual), without_missing_branches(expected))
        pruned.save(tmp_path / "tree.json")
        assert fasttree.load(tmp_path / "tree.json").to_dict() == pruned.to_dict()
        plain = grown.prune("error_based", subtree_raising=False, confidence=confidence)
        n_raised += plain.to_dict() != pruned.to_dict()
    assert n_raised > 0


@pytest.mark.parametrize("recipe", [{}, {"categorical_split": "multiway"}], ids=str)
def test_raised_nodes_describe_the_rows_that_now_reach_them(recipe):
    for seed in range(10):
        X, y, _ = random_table(seed, 600, 2, KINDS, missing=0.01, n_categories=7)
        fit = fit_data(X, y, pruning="error_based", **recipe)
        nodes, (rows, at) = (
            fit.model.nodes,
            visits(fit.model.nodes, fit.rows.in_memory().table.cells),
        )
        assert np.bincount(at).tolist() == nodes.n_rows.tolist()
        for node in np.flatnonzero(nodes.n_children):
            values = fit.rows.in_memory().table.cells.column(nodes.feature[node])[rows[at == node]]
            assert nodes.saw_missing[node] == np.isnan(values).any()
            if nodes.test[node] == Test.THRESHOLD:
                assert not ((values > nodes.below[node]) & (values < nodes.above[node])).any()
            if not nodes.saw_missing[node]:
                weights = nodes.weight[nodes.children(node)]
                assert weights[nodes.missing_branch[node]] == weights.max()


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(error_based, "ROWS_IN_A_JOB", 100)
    monkeypatch.setattr(error_based, "NODES_FOR_THREADS", 0)
    X, y, weights = random_table(0, 5000, 3, KINDS, 0.02, "real")
    one, four = (
        fasttree.train(X, y, sample_weight=weights, algorithm="c45", n_jobs=n) for n in (1, 4)
    )
    np.testing.assert_equal(one.nodes.arrays(), four.nodes.arrays())


def test_other_rows_than_the_training_rows_are_refused():
    X, y, weights = random_table(0, 600, 2, KINDS, weights="real")
    tree = fasttree.train(X[:300], y[:300], algorithm="c45", pruning="none")
    for data, sample_weight in [
        ((X, y), None),
        ((X[300:], y[300:]), None),
        ((X[:300], y[:300].replace("class00", "other")), None),
        ((X[:300], y[:300]), weights[:300]),
    ]:
        with pytest.raises(InputError, match="rows and weights that the tree was grown on"):
            tree.prune("error_based", *data, sample_weight=sample_weight)
