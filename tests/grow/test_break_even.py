"""`Rules.break_even_gain` gives up branches that pruning would remove, and changes no split."""

import numpy as np
import pytest

from fasttree.model._shape import leaf_sums
from tests.grow.growing import PATHS, grown_nodes
from tests.support.random_tables import random_table

GAIN = 3.1


def noisy_table(n_rows=3000):
    X, _, _ = random_table(0, n_rows, 2, ["normal"] * 5, 0)
    is_flipped = np.random.default_rng(0).random(n_rows) < 0.2
    return X, np.where((X.iloc[:, 0] > X.iloc[:, 1]) != is_flipped, "yes", "no")


def gini_costs(nodes):
    return nodes.weight - (nodes.class_weights**2).sum(axis=1) / nodes.weight


def stopped_by_hand(nodes):
    """Applies the rule to a full tree, node by node."""
    costs, shortfall, gains = gini_costs(nodes), np.zeros(len(nodes)), np.zeros(len(nodes))
    for node in range(len(nodes)):
        children = list(nodes.children(node))
        gains[node] = costs[node] - costs[children].sum()
        shortfall[children] = max(shortfall[node] + 1 - gains[node] / GAIN, 0)
    allowed = 0.4 + 0.2 * np.log2(np.maximum(nodes.n_rows / 64, 1))
    ends_both_branches = (gains < GAIN) & (shortfall + 1 - gains / GAIN > allowed)
    return nodes.collapse((shortfall > allowed) | (costs < GAIN) | ends_both_branches)


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("path", PATHS)
def test_the_tree_is_the_top_of_the_full_tree(path, n_threads):
    full, _ = grown_nodes(*noisy_table(), None, {})
    rules = {"break_even_gain": GAIN}
    stopped, _ = grown_nodes(*noisy_table(), None, rules, PATHS[path], n_threads)
    np.testing.assert_equal(stopped.arrays(), stopped_by_hand(full).arrays())
    assert 10 < len(stopped) < len(full) / 2
    assert leaf_sums(stopped.parent, gini_costs(stopped))[0] < 0.7 * gini_costs(stopped)[0]


def test_forced_splits_are_made_whatever_they_gain():
    rules = {"break_even_gain": 1e9, "split_first": (3, 4)}
    nodes, _ = grown_nodes(*noisy_table(), None, rules)
    assert nodes.feature[nodes.feature >= 0].tolist() == [3, 4, 4]
