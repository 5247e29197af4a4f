"""At sizes too large for the reference, bins and row shards give the sorted lists' tree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fasttree import reference
from fasttree.grow.cutoffs import Cutoffs, is_very_sparse
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.reference.impurity import information
from tests.grow.growing import PATHS, grown, grown_by, grown_nodes
from tests.support.encoding import engine_input, reference_input
from tests.support.random_tables import ALL_KINDS, NUMERIC_KINDS, random_table
from tests.support.trees import assert_same_tree, differences, nested


def check(table, rules, path="histogram"):
    expected = grown(*table, rules, PATHS["sorted lists"])
    assert expected.split is not None
    assert_same_tree(grown_by(path, *table, rules, n_threads=2), expected)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [
        ("gini", 2),
        ("entropy", 2),
        ("gini", 7),
        ("gain_ratio", 3),
        ("squared_error", 0),
        ("poisson", 0),
    ],
)
def test_every_kind_of_column(criterion, n_classes, weights):
    table = random_table(n_classes, 130_000, n_classes, ALL_KINDS, 0.05, weights)
    check(table, {"criterion": criterion, "max_depth": 7})


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"min_samples_leaf": 700},
        {"min_weight_fraction_leaf": 0.02},
        {"min_impurity_decrease": 1e-4},
        {"max_leaf_nodes": 60},
        {"max_features": 3, "max_depth": 9},
        {"monotonic_cst": (1, -1, 0, 1, 0, 0), "max_depth": 9},
        {"category_penalty": 1.0},
        {"categorical_split": "multiway", "missing": "fractional", "max_depth": 6},
        {"categorical_split": "one_vs_rest", "max_depth": 9},
    ],
    ids=lambda rules: next(iter(rules), "no limit"),
)
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("squared_error", 0)])
def test_every_rule(rules, criterion, n_classes):
    missing = 0.0 if "monotonic_cst" in rules else 0.05
    kinds = (*NUMERIC_KINDS, "category")
    table = random_table(3, 20_000, n_classes, kinds, missing, "whole", n_categories=400)
    check(table, rules | {"criterion": criterion})


@pytest.mark.parametrize("shape", ["sorted", "nearly equal", "one outlier", "two scales", "twins"])
def test_columns_that_are_hard_to_bin(shape):
    X, y, _ = random_table(5, 40_000, kinds=["normal"] * 3)
    if shape == "sorted":
        order = X["normal0"].argsort()
        X, y = X.iloc[order], y.iloc[order]
    elif shape == "nearly equal":
        X = 1 + X.rank() * 2.0**-52
    elif shape == "one outlier":
        X.iloc[17] = [1e300, -1e300, np.inf]
    elif shape == "two scales":
        X = X.where(X > 0, X * 1e-200)
    else:
        X = X.assign(twin0=-X["normal0"], twin1=X["normal1"].round(2))
    check((X, y, None), {"max_depth": 8})


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("entropy", 2), ("gini", 3), ("squared_error", 0), ("poisson", 0)],
)
def test_slices_of_wide_bins_hide_no_split(criterion, n_classes, weights):
    """With three bins to a column, nearly every cut lies deep inside one."""
    table = random_table(11, 6000, n_classes, ["normal", "skewed", "extreme"], 0.05, weights)
    rules = {"criterion": criterion, "max_depth": 6}
    expected = grown(*table, rules, PATHS["sorted lists"])
    for shard_rows in (None, 500):
        cutoffs = Cutoffs(presorted_rows=20, shard_rows=shard_rows, n_bins=3, fallback_rows=0)
        path = "slices" if shard_rows is None else "histogram"  # Sharded nodes are not counted.
        assert_same_tree(grown_by(path, *table, rules, cutoffs), expected)


@pytest.mark.parametrize("n_rows", [40, 1000, 5000])
@pytest.mark.parametrize(
    "rules",
    [{}, {"criterion": "entropy"}, {"min_samples_leaf": 3}, {"monotonic_cst": (1, -1, 0, 0, 0)}],
    ids=str,
)
def test_the_feature_screen_hides_no_split(rules, n_rows):
    """Weights, though all alike, keep a node from the feature screen."""
    missing = 0.0 if "monotonic_cst" in rules else 0.002
    X, y, _ = random_table(n_rows, n_rows, 2, NUMERIC_KINDS, missing)
    screened = grown_by("feature screen", X, y, None, rules, PATHS["sorted lists"])
    weighted = grown(X, y, np.ones(n_rows), rules, PATHS["sorted lists"])
    assert_same_tree(screened, weighted)


@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_compact_copies_of_compact_copies_keep_their_rows(missing):
    table = random_table(12, 30_000, kinds=["normal"] * 199 + ["category"], missing=0.01)
    check(table, {"max_depth": 8, "missing": missing}, "compact copy")


@pytest.mark.parametrize("kinds", [["normal"], ["skewed", "category"]])
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("squared_error", 0)])
def test_a_table_of_one_or_two_columns(criterion, n_classes, kinds):
    table = random_table(13, 140_000, n_classes, kinds, 0.02, "real")
    rules = {"criterion": criterion, "max_depth": 7}
    check(table, rules)
    one, three = (grown_nodes(*table, rules, n_threads=n)[0].arrays() for n in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize("n_others", [3, 2000])
def test_a_column_of_zeros_but_for_some_rows(n_others):
    X, y, _ = random_table(14, 40_000, kinds=["normal"] * 3)
    rare = np.flatnonzero(y == "class01")[:n_others]
    X["normal0"] = np.where(X.index.isin(rare), X["normal0"], [0.0, -0.0] * 20_000)
    check((X, y, None), {"max_depth": 8})


def test_a_signal_narrower_than_a_bin_is_found():
    X, y, _ = random_table(0, 50_000, kinds=["normal"] * 2)
    rank = X["normal1"].rank()
    y = (rank > len(X) - 7).astype(str)
    split = grown(X, y, None, {}).split
    assert split.column == 1
    assert (X["normal1"] > split.threshold).sum() == 7


@pytest.mark.parametrize("path", PATHS)
def test_nodes_record_the_values_beside_each_threshold(path):
    X, y, _ = random_table(2, 400, kinds=NUMERIC_KINDS, missing=0.05)
    nodes, _ = grown_nodes(X, y, None, {}, PATHS[path])
    rows_at = {0: X.to_numpy(float)}
    for node in np.flatnonzero(nodes.n_children):
        rows, threshold = rows_at[node], nodes.threshold[node]
        values = rows[:, nodes.feature[node]]
        assert nodes.saw_missing[node] == np.isnan(values).any()
        if threshold < np.inf:
            assert nodes.below[node] == values[values <= threshold].max()
            assert nodes.above[node] == values[values > threshold].min()
        branches = np.where(np.isnan(values), nodes.missing_branch[node], values > threshold)
        rows_at |= {child: rows[branches == b] for b, child in enumerate(nodes.children(node))}
    assert len(rows_at) == len(nodes) > 50


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 3), ("squared_error", 0)]
)
def test_weights_that_span_many_powers_of_ten(criterion, n_classes):
    """As AdaBoost's come to. Subtracting one histogram from another then loses digits."""
    X, y, _ = random_table(6, 60_000, n_classes, missing=0.05)
    weights = np.random.default_rng(0).lognormal(0, 4, len(X))
    check((X, y, weights), {"criterion": criterion, "max_depth": 6})


def test_weights_beyond_the_precision_of_their_sums_upset_only_near_ties():
    X, y, _ = random_table(6, 60_000, 3, missing=0.05)
    table = X, y, np.random.default_rng(0).lognormal(0, 6, len(X))
    rules = {"criterion": "entropy", "max_depth": 6}
    trees = grown(*table, rules), grown(*table, rules, PATHS["sorted lists"])
    for _, *nodes in [((), *trees), *differences(*trees)]:
        ours, theirs = (sum(information(child.value) for child in node.children) for node in nodes)
        assert ours == pytest.approx(theirs, rel=0, abs=1e-11 * nodes[0].weight)


def test_a_target_with_a_few_huge_values():
    X, y, _ = random_table(7, 60_000, 0)
    y[::20_000] = 1e13
    check((X, y, None), {"criterion": "squared_error", "max_depth": 8})


def test_empty_branches_are_not_stored():
    X, y, _ = random_table(8, 3000, kinds=["normal", "category"], n_categories=20_000)
    nodes, _ = grown_nodes(X, y, None, {"categorical_split": "multiway"})
    assert nodes.n_children.max() > 2000
    assert len(nodes.listed) < len(nodes) < 2 * len(X)


@pytest.mark.parametrize("n_classes", [2, 0])
def test_pure_noise_leaves_the_bins_and_threads_share_its_columns(n_classes):
    X, y, _ = random_table(9, 150_000, n_classes, kinds=["normal"] * 7 + ["category"])
    y = y.sample(frac=1, random_state=0).reset_index(drop=True)
    rules = {"criterion": "gini" if n_classes else "squared_error", "max_depth": 5}
    expected = grown(X, y, None, rules, PATHS["sorted lists"])
    assert_same_tree(grown_by("fallback", X, y, None, rules, n_threads=4), expected)
    alone = Cutoffs(presorted_rows=10**9)
    assert_same_tree(grown_by("feature parallel", X, y, None, rules, alone, n_idle=3), expected)


@pytest.mark.parametrize(
    ("n_classes", "rules"),
    [
        (2, {}),
        (2, {"criterion": "gain_ratio"}),
        (2, {"missing": "fractional", "max_features": 5}),
        (4, {"max_leaf_nodes": 5}),
        (0, {"criterion": "squared_error", "split_first": (2,)}),
    ],
    ids=str,
)
def test_idle_threads_that_share_a_nodes_bins_find_the_same_split(n_classes, rules):
    kinds = ["normal", "float32", "skewed", "tied", "timestamp", "category", "normal"]
    X, y, weights = random_table(0, 40_000, n_classes, kinds, missing=0.05, weights="whole")
    table = X, y.sample(frac=1, random_state=0).reset_index(drop=True), weights
    rules, coarse = rules | {"max_depth": 3}, Cutoffs(n_bins=8, shard_rows=10**9, fallback_rows=0)
    expected = grown(*table, rules, coarse)
    assert_same_tree(grown_by("shared bins", *table, rules, coarse, n_idle=3), expected)


@pytest.mark.parametrize("seed", range(3))
def test_fractional_rows_that_are_sorted_once_serve_every_branch(seed):
    table = random_table(seed, 300, kinds=["category", "category"], missing=0.4, n_categories=5)
    rules = {"categorical_split": "multiway", "missing": "fractional", "max_depth": 3}
    expected = reference.grow(reference_input(*table), reference.Recipe(**rules))
    assert_same_tree(grown_by("shared rows", *table, rules), expected)


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"criterion": "entropy", "min_samples_leaf": 3},
        {"criterion": "gain_ratio"},
        {"max_features": 20},
        {"criterion": "squared_error"},
        {"criterion": "poisson", "max_leaf_nodes": 40},
    ],
    ids=str,
)
@pytest.mark.parametrize(("n_rows", "weighted"), [(300, False), (300, True), (20_000, False)])
def test_stored_cells_alone_give_the_dense_tree(rules, n_rows, weighted):
    rng = np.random.default_rng(n_rows)
    stored = rng.random((n_rows, 150)) < np.r_[1, 0.5, 0.5, np.full(147, 0.01)]
    X = np.where(stored, rng.normal(size=stored.shape).round(1), 0)
    signal = X.sum(axis=1) + rng.normal(size=n_rows)
    X[stored & (rng.random(X.shape) < 0.1)] = np.nan
    regression = rules.get("criterion") in ("squared_error", "poisson")
    y = pd.Series(np.abs(signal) if regression else np.digitize(signal, [-1, 1]).astype(str))
    dense, sample = engine_input(
        pd.DataFrame(X), y, rng.uniform(1, 3, n_rows) if weighted else None
    )
    sample = sample.where(rng.random(n_rows) < 0.9)
    pairs = [
        (np.flatnonzero(kept), values[kept]) for values, kept in zip(X.T, stored.T, strict=True)
    ]
    sparse = replace(dense, cells=Cells(pairs, dense.schema.features, n_rows))
    rules = Rules(**rules, max_depth=12)
    assert is_very_sparse(sparse.cells, rules)
    ours, expected = (nested(Grower(t, rules, 2).grow(sample), t.schema) for t in (sparse, dense))
    assert expected.split is not None
    assert_same_tree(ours, expected)


def test_rounding_does_not_order_categories_with_equal_shares():
    """Counts that come from subtraction give an absent class slightly more or less than nothing."""
    kinds = ["category", "tied", "text", "ordered", "constant"]
    table = random_table(385, 20_000, 10, kinds, 0.1, "whole", n_categories=2000)
    rules = {"criterion": "gain_ratio", "max_depth": 6, "missing": "fractional"}
    assert_same_tree(grown(*table, rules), grown(*table, rules, PATHS["sorted lists"]))
