"""`search="lookahead"`: never worse than greedy, within its limits, and exact."""

import _thread
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification

import fasttree
from fasttree.errors import InputError
from fasttree.grow.lookahead import search
from fasttree.prune import lookahead
from fasttree.prune.summary import summary_lines
from tests.support.random_tables import ALL_KINDS, MIXED_KINDS, random_table

LIMITS = [
    {"max_depth": 2},
    {"max_depth": 4},
    {"max_leaf_nodes": 2},
    {"max_leaf_nodes": 7},
    {"max_leaf_nodes": 6, "max_depth": 3},
    {"ccp_alpha": 0.01},
    {"ccp_alpha": 0.004, "max_depth": 3},
    {"ccp_alpha": 0.004, "max_leaf_nodes": 5},
]
RULES = [
    {},
    {"min_samples_leaf": 12},
    {"min_weight_fraction_leaf": 0.08, "min_samples_split": 50},
    {"min_impurity_decrease": 0.008},
    {"missing": "fractional"},
    {"categorical_split": "one_vs_rest"},
    {"split_first": ["tied2"]},
]
CRITERIA = [("gini", 2), ("entropy", 4), ("gini", 5), ("squared_error", 0), ("poisson", 0)]
CRITERIA += [("absolute_error", 0)]


def look_ahead(X, y, **parameters):
    return fasttree.train(X, y, search="lookahead", **parameters)


def node_costs(nodes, criterion="gini"):
    """Each node's impurity times its share of the weight."""
    if nodes.class_weights is None:
        return nodes.loss / nodes.weight[0]
    shares = nodes.class_weights / nodes.weight[:, None]
    if criterion == "gini":
        impurity = 1 - np.square(shares).sum(axis=1)
    else:
        impurity = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
    return impurity * nodes.weight / nodes.weight[0]


def objective(tree, criterion="gini", alpha=0.0):
    return (node_costs(tree.nodes, criterion) + alpha)[tree.nodes.n_children == 0].sum()


def n_leaves(tree):
    return np.count_nonzero(tree.nodes.n_children == 0)


def board(seed, n_rows, squares, n_columns=10):
    X = np.random.default_rng(seed).random((n_rows, n_columns))
    return X, (X[:, [3, 7]] * squares).astype(int).sum(axis=1) % 2


def assert_exact(tree, X, weights):
    """The counts are those of all rows, and each threshold lies between two neighbouring values."""
    nodes, leaves = tree.nodes, np.asarray(tree.apply(X))
    is_leaf = nodes.n_children == 0
    assert np.array_equal(np.bincount(leaves, minlength=len(nodes))[is_leaf], nodes.n_rows[is_leaf])
    assert np.allclose(np.bincount(leaves, weights, len(nodes))[is_leaf], nodes.weight[is_leaf])
    reaches = {node: leaves == node for node in np.flatnonzero(is_leaf)}
    for node in np.flatnonzero(~is_leaf)[::-1]:
        left, right = (reaches[child] for child in nodes.children(node))
        reaches[node], column = left | right, pd.DataFrame(X).iloc[:, nodes.feature[node]]
        if column.dtype == float and nodes.threshold[node] < np.inf:
            assert nodes.below[node] == column[left].max()
            assert nodes.above[node] == column[right].min()


@pytest.fixture
def small_samples(monkeypatch):
    """Makes a table of a few hundred rows take the paths of a large, wide one."""
    for name, value in {"SMALL_ROWS": 20, "SAMPLE_ROWS": 120, "THREADED_CELLS": 1}.items():
        monkeypatch.setattr(search, name, value)


def check_random_case(seed, criteria=CRITERIA, n_rows=300):
    rng = np.random.default_rng(seed)
    criterion, n_classes = criteria[seed % len(criteria)]
    given = LIMITS[rng.integers(len(LIMITS))] | RULES[seed % len(RULES)]
    if criterion == "absolute_error":
        given.pop("categorical_split", None)
    missing, weighted = rng.choice([0, 0.15]), [None, "real"][rng.integers(2)]
    X, y, weights = random_table(seed, n_rows, n_classes, MIXED_KINDS, missing, weighted)
    task = "classification" if n_classes else "regression"
    parameters = {"criterion": criterion, "sample_weight": weights, "task": task, **given}
    greedy, tree = fasttree.train(X, y, **parameters), look_ahead(X, y, n_jobs=1, **parameters)
    nodes, alpha = tree.nodes, given.get("ccp_alpha", 0)
    is_split = nodes.n_children > 0

    assert objective(tree, criterion, alpha) <= objective(greedy, criterion, alpha) + 1e-9
    assert nodes.depth.max() <= given.get("max_depth", np.inf)
    assert n_leaves(tree) <= given.get("max_leaf_nodes", np.inf)
    assert nodes.n_rows.min() >= given.get("min_samples_leaf", 1)
    assert (nodes.n_rows[is_split] >= given.get("min_samples_split", 2)).all()
    assert nodes.weight.min() >= given.get("min_weight_fraction_leaf", 0) * nodes.weight[0] - 1e-9
    costs = node_costs(nodes, criterion)
    gains = costs - np.bincount(nodes.parent[1:], costs[1:], len(nodes))
    assert (gains[is_split] >= given.get("min_impurity_decrease", -np.inf) - 1e-9).all()
    if "categorical_split" in given:
        assert nodes.n_listed.max() <= 1
    if "split_first" in given:
        assert nodes.feature[0] == 2
        assert nodes.forced.tolist() == [True] + [False] * (len(nodes) - 1)
    if "missing" not in given:
        assert_exact(tree, X, weights)
    assert look_ahead(X, y, n_jobs=3, **parameters).to_dict() == tree.to_dict()
    return objective(tree, criterion, alpha) < objective(greedy, criterion, alpha) - 1e-9


def test_is_never_worse_than_greedy_and_keeps_its_limits():
    assert sum(map(check_random_case, range(42))) > 21


@pytest.mark.usefixtures("small_samples")
def test_is_exact_on_all_rows_when_it_searches_samples():
    assert sum(map(check_random_case, range(42, 84))) > 10


def test_counting_errors_is_never_worse_than_greedy_in_impurity():
    assert sum(check_random_case(seed, [("gini", 4), ("gini", 9)], 600) for seed in range(21)) > 10


def test_counting_errors_gets_more_of_many_classes_right(monkeypatch):
    shape = {"n_features": 8, "n_informative": 6, "n_classes": 12, "n_clusters_per_class": 1}
    tables = [make_classification(1000, random_state=seed, **shape) for seed in range(5)]

    def n_right():
        return sum(np.sum(look_ahead(X, y, max_depth=3).predict(X) == y) for X, y in tables)

    counting = n_right()
    monkeypatch.setattr(lookahead, "LEAST_ROWS_TO_COUNT_ERRORS", np.inf)
    assert counting > 1.01 * n_right()


def test_fewer_errors_are_given_up_if_they_raise_the_impurity():
    # The first column sets a fifth of class 0 apart. The second saves more errors, but less
    # impurity.
    counts = {(1, 0, 0): 60, (0, 0, 0): 130, (0, 1, 0): 110, (0, 0, 1): 110, (0, 1, 1): 180}
    counts[0, 0, 2] = 10
    rows = np.repeat(list(counts), list(counts.values()), axis=0)
    X, y = rows[:, :2].astype(float), rows[:, 2]
    assert np.sum(X[:, 1] == y) > np.sum(1 - X[:, 0] == y)
    assert look_ahead(X, y, max_depth=1).nodes.feature[0] == 0


@pytest.mark.parametrize("seed", range(4))
def test_takes_every_kind_of_column(seed):
    X, y, _ = random_table(seed, 150, 3, ALL_KINDS, missing=0.1 * (seed % 2))
    tree = look_ahead(X, y, max_depth=3)
    assert objective(tree) <= objective(fasttree.train(X, y, max_depth=3))
    is_leaf = tree.nodes.n_children == 0
    assert np.array_equal(
        np.unique(tree.apply(X), return_counts=True)[1], tree.nodes.n_rows[is_leaf]
    )


@pytest.mark.parametrize(
    ("squares", "limit"),
    [
        (2, {"max_depth": 2}),
        (2, {"max_leaf_nodes": 4}),
        (2, {"ccp_alpha": 0.02}),
        (4, {"max_depth": 4}),
        (4, {"max_leaf_nodes": 16}),
    ],
)
def test_finds_xor_and_checkerboards_among_noise(squares, limit):
    (X, y), (new, truth) = board(0, 3000, squares), board(1, 3000, squares)
    assert np.mean(fasttree.train(X, y, **limit).predict(new) == truth) < 0.8
    assert np.mean(look_ahead(X, y, **limit).predict(new) == truth) > 0.98


@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"max_leaf_nodes": 6}])
def test_more_effort_finds_better_trees_on_the_whole(limit):
    tables = [random_table(seed, 400, 5, ("normal",) * 8)[:2] for seed in range(3)]
    low, high = (
        sum(objective(look_ahead(X, y, effort=effort, **limit)) for X, y in tables)
        for effort in (0.2, 4)
    )
    assert high < low


def test_finds_xor_of_categories():
    codes = np.random.default_rng(0).integers(8, size=(3000, 12))
    X = pd.DataFrame(codes).astype(str).add_prefix("c").map("v{}".format)
    y = (codes[:, 2] % 2) ^ (codes[:, 5] % 2)
    assert objective(look_ahead(X, y, max_depth=2)) == 0


def test_places_a_threshold_by_all_rows_of_a_large_table():
    X, y = board(0, 60_000, 2, 8)
    tree = look_ahead(X, y, max_depth=2)
    assert objective(tree) == 0
    assert_exact(tree, X, None)


@pytest.mark.usefixtures("small_samples")
def test_a_thin_sample_of_noise_changes_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.random((5000, 5)), rng.integers(2, size=5000)
    greedy, tree = fasttree.train(X, y, max_depth=2), look_ahead(X, y, max_depth=2)
    assert np.array_equal(tree.nodes.threshold, greedy.nodes.threshold)


def test_keeps_the_strongest_of_very_many_columns():
    rng = np.random.default_rng(0)
    X = rng.random((300, 260))
    y = np.digitize(X[:, 255], [0.3, 0.45, 0.6])
    assert objective(fasttree.train(X, y, max_depth=2)) > 0
    assert objective(look_ahead(X, y, max_depth=2)) == 0


def least_cost(X, targets, weights, depth):
    """By trying every tree. With one column of `targets` for each class, squared error is Gini."""
    mean = np.average(targets, axis=0, weights=weights)
    least = weights @ np.square(targets - mean).sum(axis=1)
    for column in X.T if depth else ():
        for value in np.unique(column[~np.isnan(column)]):
            sides = {(column <= value).tobytes(), (~(column > value)).tobytes()}
            for left in (np.frombuffer(side, bool) for side in sides):
                if not left.all():
                    parts = [(X[rows], targets[rows], weights[rows]) for rows in (left, ~left)]
                    least = min(least, sum(least_cost(*part, depth - 1) for part in parts))
    return least


@pytest.mark.parametrize("seed", range(8))
def test_high_effort_reaches_the_optimum_of_depth_2(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(24, 3)).round(1), rng.uniform(0.5, 2, 24)
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    y = rng.integers(3, size=24) if seed < 4 else rng.normal(size=24)
    targets = np.eye(3)[y] if seed < 4 else y[:, None]
    tree = look_ahead(X, y, sample_weight=weights, max_depth=2, effort=20)
    assert objective(tree) == pytest.approx(least_cost(X, targets, weights, 2) / weights.sum())


@pytest.mark.parametrize("n_classes", [0, 3])
def test_improves_the_default_tree_at_its_size(n_classes):
    X, y, _ = random_table(3, 600, n_classes)
    greedy, tree = fasttree.train(X, y), look_ahead(X, y)
    assert n_leaves(tree) <= n_leaves(greedy)
    assert objective(tree) < objective(greedy)
    assert tree.nodes.stored_value is not None
    assert "greedy" in summary_lines(tree.model)[-1]
    assert "greedy" not in summary_lines(greedy.model)[-1]


def test_an_outlier_draws_no_split_of_the_default_tree():
    X, y, _ = random_table(1, 600, 0)
    y[17] = 1e7
    tree = look_ahead(X, y)
    assert tree.nodes.estimate[0] == pytest.approx(y.mean())
    assert tree.predict(X).max() < 100


def test_intervals_are_no_narrower_than_those_that_were_measured():
    X, y, _ = random_table(2, 800, 0)
    greedy, tree = (
        np.diff(fasttree.train(X, y, search=name).predict_interval(X)).mean()
        for name in ("greedy", "lookahead")
    )
    assert tree == pytest.approx(greedy, rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_alpha_on_errors_never_adds_errors(seed):
    X, y, _ = random_table(seed, 300, 3)
    greedy, tree = (
        fasttree.train(X, y, ccp_alpha=0.01, ccp_risk="error", search=name)
        for name in ("greedy", "lookahead")
    )
    before, after = (np.mean(t.predict(X) != y) + 0.01 * n_leaves(t) for t in (greedy, tree))
    assert after <= before + 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_keeps_monotonic_constraints(seed):
    X, y, _ = random_table(seed, 400, 0, ("normal",) * 3)
    tree = look_ahead(X, y, task="regression", max_leaf_nodes=12, monotonic_cst=[1, -1, 0])
    for column, sign in zip(X, (1, -1), strict=False):
        answers = [tree.predict(X.assign(**{column: v})) for v in np.linspace(-3, 3, 25)]
        assert all((sign * (b - a) >= -1e-12).all() for a, b in pairwise(answers))


def test_cuts_on_steps_and_chooses_the_threshold_of_a_forced_column():
    X, y = board(0, 2000, 2)
    steering = {"threshold_step": {"x3": 0.1, "x7": 0.25}, "split_first": ["x3", "x7"]}
    tree = look_ahead(X, y, max_depth=3, **steering)
    assert tree.nodes.feature[:3].tolist() == [3, 7, 7]
    assert tree.nodes.threshold[:3].tolist() == [0.5, 0.5, 0.5]
    assert np.array_equal(tree.predict(X), y)


def test_steps_hold_where_the_greedy_splits_stay():
    X, y, _ = random_table(0, 500, 2, ("normal",) * 3)
    tree = look_ahead(X, y, max_leaf_nodes=9, threshold_step=dict.fromkeys(X, 0.25))
    assert not (tree.nodes.threshold % 0.25).any()
    counts = np.unique(tree.apply(X), return_counts=True)[1]
    assert np.array_equal(counts, tree.nodes.n_rows[tree.nodes.n_children == 0])


def test_costs_change_the_decisions_alone():
    X, y, _ = random_table(0, 300)
    plain, costly = (
        look_ahead(X, y, max_depth=3),
        look_ahead(X, y, max_depth=3, costs={"class01": 9}),
    )
    assert np.array_equal(costly.predict_proba(X), plain.predict_proba(X))
    assert np.sum(costly.predict(X) == "class01") > np.sum(plain.predict(X) == "class01")


def test_works_in_the_estimators_and_survives_saving(tmp_path):
    X, y = board(0, 500, 2)
    estimator = clone(fasttree.CARTClassifier(max_depth=2, search="lookahead", effort=2)).fit(X, y)
    assert estimator.score(X, y) == 1
    tree = look_ahead(X, y, max_depth=2)
    tree.save(tmp_path / "tree.json")
    assert fasttree.load(tmp_path / "tree.json").to_dict() == tree.to_dict()


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1.0]], [0]), ([[1.0], [1.0]], [0, 1]), ([[1.0], [2.0]], [0, 0]), ([[1.0], [2.0]], [0, 1])],
)
@pytest.mark.parametrize("limit", [{}, {"max_depth": 3}, {"max_leaf_nodes": 4}])
def test_tiny_tables_give_the_greedy_tree(X, y, limit):
    X, y = np.array(X), np.array(y)
    assert len(look_ahead(X, y, **limit).nodes) == len(fasttree.train(X, y, **limit).nodes)


@pytest.mark.parametrize(
    "given", [{"max_features": 2}, {"criterion": "gain_ratio"}, {"categorical_split": "multiway"}]
)
def test_refuses_by_name(given):
    with pytest.raises(InputError, match=f"lookahead.*{next(iter(given))}"):
        look_ahead(*board(0, 50, 2), **given)


def test_refuses_a_dask_frame():
    X, y = board(0, 50, 2)
    frame = pytest.importorskip("dask.dataframe").from_pandas(
        pd.DataFrame(X).add_prefix("x").assign(y=y), 2
    )
    with pytest.raises(InputError, match=r"lookahead.*cluster"):
        look_ahead(frame, "y", max_depth=2)


def test_reports_progress():
    reports = []
    look_ahead(*board(0, 500, 2), max_depth=4, progress=lambda *report: reports.append(report))
    shares = [share for stage, share in reports if stage == "Searching"]
    assert len(set(shares)) > 2
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_after_the_running_rollouts(monkeypatch, hears_ctrl_c, n_jobs):
    scored, new_rollouts = [], search.Branch.rollouts

    class Interrupting:
        def __init__(self, branch):
            self.rollouts = new_rollouts(branch)
            self.best_cuts = self.rollouts.best_cuts

        def score(self, cut, prices):
            scored.append(cut)
            if len(scored) == 20:
                _thread.interrupt_main()
            return self.rollouts.score(cut, prices)

    monkeypatch.setattr(search.Branch, "rollouts", lambda branch: Interrupting(branch))
    with pytest.raises(KeyboardInterrupt):
        look_ahead(*board(0, 20_000, 4), max_depth=5, effort=200, n_jobs=n_jobs)
    assert 20 <= len(scored) < 500  # of the 4,800 candidates at the root
