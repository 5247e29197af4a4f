"""Under `max_leaf_nodes` the engine grows little more than the best-first tree, and all of that."""

from dataclasses import replace

import numpy as np
import pytest

from fasttree.grow.best_first import best_splits, with_forced
from fasttree.grow.building.task import Task, root_context
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from tests.grow.growing import PATHS
from tests.support.encoding import engine_input
from tests.support.random_tables import random_table


@pytest.mark.parametrize("path", ["sorted lists", "bins"])
@pytest.mark.parametrize("split_first", [(), (2, 0)])
@pytest.mark.parametrize("criterion", ["gini", "gain_ratio", "squared_error"])
@pytest.mark.parametrize("n_leaves", [5, 40])
def test_the_tree_is_the_best_first_part_of_the_full_tree(n_leaves, criterion, split_first, path):
    n_classes = 0 if criterion == "squared_error" else 3
    X, y, _ = random_table(n_leaves, 6000, n_classes, ["normal", "category", "normal"], 0.05)
    table, sample = engine_input(X, y)
    rules = Rules(criterion, max_leaf_nodes=n_leaves, split_first=split_first)
    grower = Grower(table, rules, cutoffs=PATHS[path])
    root = [Task(sample.rows, None, None, root_context(0))]
    full, gains = grower.grow_tasks(root, sample.weight, 1, replace(rules, max_leaf_nodes=None))
    full = with_forced(full, split_first)
    expected = full.collapse(~best_splits(full, gains, n_leaves, table.schema))
    nodes = grower.grow(sample)
    np.testing.assert_array_equal(nodes.feature, expected.feature)
    np.testing.assert_array_equal(nodes.threshold, expected.threshold)
    assert len(grower.grow_tasks(root, sample.weight, 1, rules)[0]) < len(full)
