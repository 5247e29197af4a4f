"""Binned features serve any target, a node's best splits can be forced, and growth can resume."""

from dataclasses import replace

import numpy as np
import pytest

from fasttree.grow.binning import features as binning
from fasttree.grow.building.resume import tasks_at
from fasttree.grow.building.task import Task, root_context
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model.graft import graft
from fasttree.model.nodes import Test
from fasttree.model.routing import visits
from fasttree.threads import thread_map
from tests.grow.growing import PATHS
from tests.support.encoding import engine_input
from tests.support.random_tables import NUMERIC_KINDS, random_table
from tests.support.trees import assert_same_tree, nested

KINDS = (*NUMERIC_KINDS, "category")
RULES = [
    Rules(),
    Rules("entropy", "multiway", "fractional"),
    Rules("gini", "one_vs_rest", max_features=2, seed=5),
    Rules("squared_error", monotonic_cst=(1, -1, 0, 0, 0, 0)),
    Rules("poisson", missing="fractional", min_weight_fraction_leaf=0.01),
    Rules("absolute_error", max_depth=6),
]


def grown_under(grower, sample, split):
    rules = grower.rules_for(sample, None)
    root = Task(sample.rows, sample.weights, None, root_context(rules.seed), split=split)
    return grower.grow_tasks([root], sample.weight, 1, rules)[0]


def data_for(rules, seed, n_rows=400):
    n_classes = 3 if rules.criterion in ("gini", "entropy") else 0
    missing = 0.0 if rules.monotonic_cst else 0.1
    weights = "real" if seed % 2 else None
    return engine_input(*random_table(seed, n_rows, n_classes, KINDS, missing, weights))


def test_one_binning_serves_other_targets_and_criteria_on_many_threads(monkeypatch):
    table, sample = data_for(Rules(), 1, 5000)
    numbers, _ = data_for(Rules("poisson"), 2, 5000)
    numbers = replace(numbers, cells=table.cells)
    jobs = [(table, "gini"), (table, "entropy"), (numbers, "poisson"), (numbers, "squared_error")]
    expected = [Grower(t, Rules(name, max_depth=5)).grow(sample).arrays() for t, name in jobs]
    calls, encode = [], binning.encode_bins
    monkeypatch.setattr(binning, "encode_bins", lambda *args: calls.append(1) or encode(*args))
    shared = binning.BinnedFeatures(table.cells)

    def grow(job):
        return Grower(job[0], Rules(job[1], max_depth=5), features=shared).grow(sample).arrays()

    np.testing.assert_equal(thread_map(grow, jobs, 4), expected)
    assert len(calls) == 1


def test_what_does_not_fit_the_grower_is_refused():
    table, sample = data_for(Rules(), 0)
    with pytest.raises(ValueError, match="399 targets for 400 rows"):
        Grower(replace(table, targets=table.targets[1:]), Rules())
    with pytest.raises(ValueError, match="another table"):
        Grower(data_for(Rules(), 1)[0], Rules(), features=binning.BinnedFeatures(table.cells))
    with pytest.raises(ValueError, match="another grower"):
        Grower(table, Rules()).grow(sample, rules=Rules("entropy"))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "rules", [r for r in RULES if not r.max_features], ids=lambda r: r.criterion
)
@pytest.mark.parametrize("seed", range(2))
def test_forcing_the_best_of_the_best_splits_gives_the_greedy_tree(seed, rules, path):
    table, sample = data_for(rules, seed)
    grower = Grower(table, replace(rules, max_depth=3), cutoffs=PATHS[path])
    splits = sorted(grower.best_splits(sample), key=lambda split: -split.gain)
    best, worst = (grown_under(grower, sample, split) for split in (splits[0], splits[-1]))
    assert_same_tree(nested(best, table.schema), nested(grower.grow(sample), table.schema))
    assert worst.feature[0] == splits[-1].feature != best.feature[0]
    assert worst.weight[worst.test == Test.LEAF].sum() == pytest.approx(sample.weight)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("rules", RULES, ids=lambda rules: rules.criterion)
@pytest.mark.parametrize("seed", range(2))
def test_growing_on_from_a_higher_floor_gives_the_tree_of_the_lower(seed, rules, path):
    table, sample = data_for(rules, seed)
    if path != "sorted lists":  # How many features a node draws can depend on how it is searched.
        rules = replace(rules, max_features=None)
    grower = Grower(table, rules, 2, cutoffs=PATHS[path])
    nodes = grower.grow(sample, rules=replace(rules, min_impurity_split=1e9))
    impurity = 0.6 if nodes.loss is None else nodes.loss[0] / nodes.weight[0]
    for floor in (0.3 * impurity, 0.05 * impurity, 0):
        looser, n_before = replace(rules, min_impurity_split=floor), len(nodes)
        leaves = np.flatnonzero(nodes.n_children == 0)
        reached, tasks = tasks_at(nodes, leaves, table.cells, sample, rules.seed)
        below, _ = grower.grow_tasks(tasks, sample.weight, 2, grower.rules_for(sample, looser))
        nodes = graft(nodes, reached, [below])
        expected = grower.grow(sample, rules=looser)
        assert len(nodes) > n_before
        assert_same_tree(nested(nodes, table.schema), nested(expected, table.schema))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("grouping", ["subset", "one_vs_rest"])
@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_a_subset_split_records_just_the_categories_of_its_rows(missing, grouping, path):
    X, y, _ = random_table(3, 300, 3, ["category", "normal", "category"], 0.1, n_categories=9)
    table, sample = engine_input(X, y)
    nodes = Grower(table, Rules("gini", grouping, missing), cutoffs=PATHS[path]).grow(sample)
    rows, visited = visits(nodes, table.cells)
    assert nodes.n_seen_other[nodes.test != Test.SUBSET].sum() == 0 < nodes.n_seen_other.sum()
    for node in np.flatnonzero(nodes.test == Test.SUBSET):
        codes = table.cells.column(nodes.feature[node])[rows[visited == node]]
        others = np.setdiff1d(codes[~np.isnan(codes)], nodes.listed_at(node))
        np.testing.assert_array_equal(nodes.seen_other_at(node), others)
