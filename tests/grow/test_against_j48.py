"""C4.5 gives the real J48's tests, shape and probabilities, in the engine and in the reference."""

from dataclasses import replace

import numpy as np
import pytest

from fasttree import C45Classifier, reference
from tests.support.datasets import J48_TABLES, weka_table
from tests.support.encoding import reference_input
from tests.support.j48 import J48_SETTINGS, J48Job, run_j48
from tests.support.random_tables import random_table
from tests.support.trees import assert_same_tree, differences, nested

# The one difference. J48 will not cut between values within 1e-5, as some of glass's refractive
# indices are. It so counts fewer cuts in its MDL correction, and splits one node that we do not.
GAP_CASES = {("glass", ""), ("glass", "-U"), ("glass", "-S")}
GAP_NODE = (0, 1, 1, 1)


def glass_without_close_values():
    X, y = weka_table("glass")
    return X.assign(RI=X["RI"] * 1024), y


def mixed_table(seed):
    kinds = ["normal", "category", "tied", "category", "ordered", "normal"]
    X, y, _ = random_table(seed, 400, 2 + seed, kinds, missing=0.1, n_categories=4)
    return X.round(2), y


TABLES = {name: lambda name=name: weka_table(name) for name in J48_TABLES}
TABLES["glass, scaled"] = glass_without_close_values
TABLES |= {f"random {seed}": lambda seed=seed: mixed_table(seed) for seed in range(3)}
CASES = [(name, options) for name in TABLES for options in J48_SETTINGS]


@pytest.fixture(scope="module")
def j48():
    results = run_j48([J48Job(*TABLES[name](), options) for name, options in CASES])
    return dict(zip(CASES, results, strict=True))


def by_fasttree(X, y, parameters):
    model = C45Classifier(**parameters).fit(X, y)
    probabilities = dict(zip(model.classes_, model.predict_proba(X).T, strict=True))
    declared = y.astype("category").cat.categories
    columns = [probabilities.get(label, np.zeros(len(X))) for label in declared]
    nodes = model.tree_.nodes  # `below` holds the training value, which is J48's threshold.
    return nested(replace(nodes, threshold=nodes.below), model.tree_.model.schema), np.column_stack(
        columns
    )


def by_reference(X, y, parameters):
    data = reference_input(X, y)
    tree = reference.c45(
        data,
        parameters.get("min_samples_leaf", 2),
        parameters.get("confidence", 0.25),
        parameters.get("subtree_raising", True),
        pruned="pruning" not in parameters,
        twins=False,
    )
    return tree, np.array([reference.predict(tree, row.x) for row in data.rows])


@pytest.mark.parametrize(("name", "options"), CASES)
@pytest.mark.parametrize("learn", [by_fasttree, by_reference])
def test_same_tree_and_probabilities(j48, learn, name, options):
    X, y = TABLES[name]()
    expected = j48[name, options]
    tree, probabilities = learn(X, y, J48_SETTINGS[options])
    if (name, options) in GAP_CASES:
        ((path, ours, theirs),) = differences(tree, expected.tree)
        assert (path, ours.split, X.columns[theirs.split.column]) == (GAP_NODE, None, "RI")
        assert (
            abs(probabilities - expected.probabilities).max(axis=1) > 1e-12
        ).sum() == ours.n_rows
    else:
        assert_same_tree(tree, expected.tree)
        np.testing.assert_allclose(probabilities, expected.probabilities, rtol=0, atol=1e-12)
