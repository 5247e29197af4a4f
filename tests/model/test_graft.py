"""Grafting replaces subtrees, and carries every array along."""

from dataclasses import replace

import numpy as np
import pytest

from fasttree.model.graft import graft
from tests.grow.growing import grown_nodes
from tests.support.random_tables import random_table
from tests.support.trees import assert_same_tree, nested


def tree(seed):
    table = random_table(seed, 150, 3, ["category", "normal"], 0.1, n_categories=5)
    grouping = "multiway" if seed % 2 else "subset"
    return grown_nodes(*table, {"categorical_split": grouping, "max_depth": 4})


@pytest.mark.parametrize("seed", range(6))
def test_subtrees_give_way_to_the_new_trees(seed):
    (nodes, schema), (one, _), (other, _) = tree(seed), tree(seed + 10), tree(seed + 21)
    expected = nested(nodes, schema)
    branches = [b for b, child in enumerate(expected.children) if child.weight > 0]
    expected.children[branches[1]] = nested(one, schema)
    expected.children[branches[0]] = nested(other, schema)
    grafted = graft(nodes, [2, 1], [one, other])
    assert_same_tree(nested(grafted, schema), expected)
    np.testing.assert_array_equal(grafted.seen_other_at(2), one.seen_other_at(0))
    np.testing.assert_equal(graft(nodes, [0], [one]).arrays(), one.arrays())
    np.testing.assert_equal(graft(nodes, [], []).arrays(), nodes.arrays())


def test_each_part_keeps_its_values_when_only_one_has_stored_them():
    (nodes, _), (new, _) = tree(0), tree(2)
    grafted = graft(replace(nodes, stored_value=np.full_like(nodes.value, 1 / 3)), [1], [new])
    np.testing.assert_array_equal(grafted.value[:2], [[1 / 3] * 3, new.value[0]])


@pytest.mark.parametrize("at", [[], [1, 2], [-1], [10**6]])
def test_places_that_do_not_match_the_trees_are_refused(at):
    with pytest.raises(ValueError, match="one node of the tree for each"):
        graft(tree(0)[0], at, [tree(1)[0]])
