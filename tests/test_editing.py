"""Steering a tree by hand, deciding by costs, and prediction intervals."""

import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree.errors import InputError
from fasttree.export.loading import from_json
from fasttree.export.saving import to_json
from fasttree.parameters import PRUNING_METHODS
from fasttree.prune.summary import summary_lines
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import random_table


def customers(seed=0, n_rows=3000):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "tenure": rng.integers(1, 73, n_rows),
            "charges": rng.uniform(20, 120, n_rows).round(2),
            "contract": rng.choice(["month", "year", "two years"], n_rows),
            "region": rng.choice(list("NESW"), n_rows),
        }
    )
    risk = 1.5 * (table.contract == "month") - table.tenure / 25 + table.charges / 60 - 1.5
    return table.assign(churn=np.where(rng.logistic(size=n_rows) < risk, "yes", "no"))


@pytest.fixture(scope="module")
def table():
    return customers()


@pytest.fixture(scope="module")
def tree(table):
    return fasttree.train(table, "churn")


def assert_ordinary(tree, table, target="churn"):
    """Its counts are those of the rows, and it saves, draws and exports."""
    nodes, leaves = tree.nodes, tree.apply(table)
    at_leaf = nodes.n_children == 0
    assert (np.bincount(leaves, minlength=len(nodes)) == nodes.n_rows)[at_leaf].all()
    loaded = pickle.loads(pickle.dumps(tree))
    assert (loaded.predict(table) == tree.predict(table)).all()
    program = {}
    exec(tree.to_python(), program)
    rows = table.head(50).to_dict("records")
    assert [program["predict"](row) for row in rows] == tree.predict(table.head(50)).tolist()
    assert "nan" not in (tree.to_text() + tree.to_svg() + tree.to_sql())
    assert np.isfinite(tree.shap_values(table.head(5))).all()
    assert "held_out" not in tree.model.pruning
    assert tree.pruning_table()["cv_error"].isna().all()


@given(st.integers(0, 1000), st.sampled_from(list(RECIPES)), st.sampled_from([0, 2, 3]))
def test_refitting_on_the_training_rows_gives_the_engines_counts(seed, recipe, n_classes):
    if n_classes == 0 and "algorithm" in RECIPES[recipe]:
        n_classes = 2
    X, y, weights = random_table(seed, 60, n_classes, missing=0.1, weights="real")
    task = "classification" if n_classes else "regression"
    tree = grown(X, y, sample_weight=weights, task=task, **RECIPES[recipe])
    again = tree.refit((X, y), sample_weight=weights).nodes.arrays()
    for name, expected in tree.nodes.arrays().items():
        np.testing.assert_allclose(again[name], expected, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_refitting_the_default_regression_keeps_its_answers(criterion):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = np.exp(X[:, 0] / 2 + 0.2 * rng.normal(size=600))
    y[0] = 500
    tree = fasttree.train(X, y, criterion=criterion)
    again = tree.refit((X, y))
    for name in "value", "estimate", "loss":
        np.testing.assert_allclose(getattr(again.nodes, name), getattr(tree.nodes, name), 1e-7)


@pytest.mark.parametrize("direction", [1, -1])
def test_refitting_a_monotonic_tree_follows_the_new_rows(direction):
    rng = np.random.default_rng(0)
    X = rng.random((1500, 2))
    y = 100 * direction * X[:, 0] + 20 * X[:, 1] + rng.normal(size=1500)
    tree = fasttree.train(X, y, monotonic_cst=[direction, 0], max_depth=5)
    np.testing.assert_allclose(tree.refit((X, 2 * y + 50)).predict(X), 2 * tree.predict(X) + 50)
    # A file of version 1 has the bounds, but not the directions.
    saved = to_json(replace(tree.model, monotonic_cst=()))
    assert from_json(saved, "The model").monotonic_cst == (direction, 0)


def test_refitting_leaves_no_poisson_rate_at_zero():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 2))
    y = rng.poisson(2 * X[:, 0] ** 3)
    refitted = fasttree.train(X, y, criterion="poisson", max_depth=4).refit((X[:60], y[:60]))
    assert (refitted.nodes.estimate == 0).any()
    assert np.isfinite(refitted.evaluate(X, y)["deviance"])


def test_a_column_is_no_longer_called_whole_after_refitting_on_fractions(tree, table):
    assert 0 in tree.refit(table).model.schema.whole_features
    assert 0 not in tree.refit(table.assign(tenure=table.tenure + 0.3)).model.schema.whole_features


def test_refitting_on_few_rows_keeps_every_test(tree):
    few = customers(1, 12)
    refitted = tree.refit(few)
    nodes, empty = refitted.nodes, refitted.nodes.n_rows == 0
    np.testing.assert_array_equal(nodes.threshold, tree.nodes.threshold)
    assert empty.any()
    np.testing.assert_allclose(nodes.value[empty], nodes.value[nodes.parent[empty]])
    assert_ordinary(refitted, few)
    assert "Edited" in summary_lines(refitted.model)[0]


def test_refitting_gives_a_new_category_of_a_multiway_split_its_own_leaf():
    X = pd.DataFrame({"c": pd.Categorical(list("aacc"), list("abc"))})
    tree = fasttree.train(X, list("xxyy"), algorithm="id3")
    later = pd.DataFrame({"c": ["a", "b", "b", "c", None]})
    refitted = tree.refit((later, list("xyyyx")))
    assert refitted.nodes.weight.tolist() == [5, 1.25, 2.5, 1.25]
    assert refitted.predict(later[:4]).tolist() == list("xyyy")


@pytest.mark.parametrize(
    ("feature", "at", "first"),
    [
        ("tenure", 12, lambda t: t.tenure <= 12),
        ("charges", 70.35, lambda t: t.charges <= 70.35),
        ("region", ["N", "s"], lambda t: t.region.isin(["N", "S"])),
        ("contract", "year", lambda t: t.contract == "year"),
    ],
)
def test_a_node_is_split_where_the_user_says(tree, table, feature, at, first):
    node = 1 if feature in ("charges", "region") else 0
    here = tree.collapse(node).apply(table) == node
    edited = tree.split(node, feature, table, at=at)
    children = edited.nodes.children(node)
    assert (edited.apply(table)[here] == np.where(first(table[here]), *children)).all()
    np.testing.assert_allclose(edited.predict_proba(table[~here]), tree.predict_proba(table[~here]))
    assert_ordinary(edited, table)


def test_without_a_place_the_best_one_is_taken(tree, table):
    stump = fasttree.train(table, "churn", features=["charges"], max_depth=1)
    assert tree.split(0, "charges", table).nodes.threshold[0] == stump.nodes.threshold[0]


def test_missing_values_take_the_better_branch_of_a_users_split():
    X = pd.DataFrame({"x": [1, 2, 3, 4, 5, None, None]})
    tree = fasttree.train(X, list("aaabbbb"), pruning="none")
    assert tree.split(0, "x", (X, list("aaabbbb")), at=3).nodes.n_rows.tolist() == [7, 3, 4]


def test_collapsing_makes_a_leaf_and_changes_nothing_else(tree, table):
    edited = tree.collapse(1)
    inside = edited.apply(table) == 1
    np.testing.assert_array_equal(edited.predict_proba(table)[inside][0], tree.nodes.value[1])
    assert (edited.predict_proba(table) == tree.predict_proba(table))[~inside].all()
    assert_ordinary(edited, table)


def test_regrowing_gives_the_tree_of_the_nodes_rows(tree, table):
    here = tree.collapse(2).apply(table) == 2
    edited = tree.regrow(2, table, max_depth=2, ignore=["tenure"])
    alone = fasttree.train(table[here], "churn", max_depth=2, ignore=["tenure"])
    pairs = set(zip(edited.apply(table[here]), alone.apply(table[here]), strict=True))
    assert len(pairs) == alone.n_leaves == 4
    assert_ordinary(edited, table)
    assert 1 < tree.collapse(0).regrow(0, table).n_leaves < 50


def test_edits_keep_monotonic_constraints(table):
    tree = fasttree.train(table, "churn", monotonic_cst={"tenure": 1}, positive="no", max_depth=3)
    grid = table.head(40).merge(pd.DataFrame({"t": range(1, 73)}), how="cross")
    grid["tenure"] = grid["t"]
    other = customers(5, 150)
    for edited in (
        tree,
        tree.refit(other),
        tree.regrow(1, other, max_depth=6),
        tree.split(0, "tenure", other, at=70),
    ):
        assert (np.diff(edited.predict_proba(grid)[:, 0].reshape(40, 72)) >= -1e-12).all()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algorithm": "c45"},
        {"ccp_alpha": 0.5},
        {"max_leaf_nodes": 5},
        {"pruning": "optimal", "n_leaves": 4},
        *({"pruning": method} for method in PRUNING_METHODS),
    ],
)
@pytest.mark.parametrize("is_noise", [False, True])
def test_forced_splits_come_first_and_survive_pruning(table, settings, is_noise):
    if is_noise:
        table = table.assign(churn=np.random.default_rng(0).permutation(table.churn))
    tree = fasttree.train(table, "churn", split_first=["region", "charges"], **settings)
    for kept in tree, pickle.loads(pickle.dumps(tree)).prune("cost_complexity", ccp_alpha=1):
        tested = np.array([*kept.feature_names, "nothing"])[kept.nodes.feature]
        assert [set(tested[kept.nodes.depth == d]) for d in (0, 1)] == [{"region"}, {"charges"}]
    assert tree.pruning_table()["n_leaves"].min() >= 4
    assert tree.collapse(0).n_leaves == 1


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_thresholds_lie_on_multiples_of_their_step(table, algorithm):
    steps = {"tenure": 6, "charges": 0.1}
    tree = fasttree.train(table, "churn", algorithm=algorithm, threshold_step=steps, max_depth=5)
    for edited in tree, tree.regrow(1, table, max_depth=3), tree.split(0, "tenure", table):
        nodes = edited.nodes
        assert (nodes.threshold[nodes.feature == 0] % 6 == 0).all()
        assert all(round(t, 1) == t for t in nodes.threshold[nodes.feature == 1].tolist())
        counted = np.bincount(edited.apply(table), minlength=len(nodes))
        assert (counted == nodes.n_rows)[nodes.n_children == 0].all()


def test_the_best_multiple_is_found(table):
    tree = fasttree.train(table, "churn", features=["charges"], threshold_step={0: 15}, max_depth=1)
    yes = table.churn == "yes"

    def impurity(cut):
        return sum(side.var(ddof=0) * len(side) for _, side in yes.groupby(table.charges <= cut))

    assert tree.nodes.threshold[0] == min(range(30, 120, 15), key=impurity)


def test_other_values_are_what_everything_answers():
    X, y, _ = random_table(0, 200, 0)
    tree = fasttree.train(X, y, max_depth=3)
    values = np.arange(len(tree.nodes)) * 1.5
    other = pickle.loads(pickle.dumps(tree.with_values(values)))
    np.testing.assert_array_equal(other.predict(X), values[tree.apply(X)])
    np.testing.assert_allclose(other.shap_values(X).sum(1) + other.expected_value, other.predict(X))
    np.testing.assert_array_equal(other.nodes.estimate, tree.nodes.estimate)


@given(st.integers(0, 1000), st.sampled_from(list(RECIPES)))
def test_decisions_under_costs_equal_a_brute_force_minimum(seed, recipe):
    X, y, _ = random_table(seed, 80, 3, missing=0.2)
    tree = grown(X, y, **RECIPES[recipe] | {"max_depth": 3})
    matrix = np.random.default_rng(seed).random((3, 3)) * (1 - np.eye(3))
    costs = dict(zip(product(tree.classes, repeat=2), matrix.ravel(), strict=True))
    decided = tree.with_costs(costs)
    np.testing.assert_array_equal(decided.predict_proba(X), tree.predict_proba(X))
    assert (decided.predict(X) == tree.classes[(tree.predict_proba(X) @ matrix).argmin(1)]).all()


def test_costs_change_decisions_and_leave_probabilities_true(table):
    tree = fasttree.train(table, "churn", costs={"yes": 5})
    probability = tree.predict_proba(table)[:, 1]
    assert probability.mean() == pytest.approx((table.churn == "yes").mean(), abs=0.01)
    assert ((tree.predict(table) == "yes") == (probability > 1 / 6)).all()
    assert "cost" in summary_lines(tree.model)[1]
    assert (tree.with_costs(None).predict(table) == "yes").sum() == (probability > 0.5).sum()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_cutoff_counts_from_that_probability_up(n_classes):
    X, y, _ = random_table(0, 300, n_classes)
    positive = y.iloc[0]
    tree = fasttree.train(X, y, max_depth=3, positive=positive, cutoff=0.3)
    tree = pickle.loads(pickle.dumps(tree))
    probability = tree.predict_proba(X)[:, list(tree.classes).index(positive)]
    assert ((tree.predict(X) == positive) == (probability >= 0.3)).all()
    for cutoff in np.unique(probability):
        assert ((tree.with_cutoff(cutoff).predict(X) == positive) == (probability >= cutoff)).all()


def test_a_cutoff_for_the_default_class_is_saved(tree, table):
    for decided in tree.with_cutoff(0.2), fasttree.train(table, "churn", cutoff=0.2):
        assert (pickle.loads(pickle.dumps(decided)).predict(table) == decided.predict(table)).all()


def test_the_positive_class_is_the_rarer_whatever_the_class_weights(table):
    for class_weight in None, {"yes": 20}:
        model = fasttree.train(table, "churn", class_weight=class_weight, max_depth=1).model
        assert model.schema.classes[model.decision.positive] == "yes"


def uneven_noise(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, 10 * X[:, 0] + np.where(X[:, 1] > 0, 40, 0) + np.where(
        X[:, 1] > 0, 8, 1
    ) * rng.normal(size=n_rows)


@pytest.mark.parametrize(
    "settings",
    [{}, {"pruning": "cost_complexity"}, {"pruning": "reduced_error"}, {"max_depth": 4, "cv": 5}],
)
def test_intervals_cover_their_level_and_are_narrower_where_it_is_quiet(settings):
    tree = fasttree.train(*uneven_noise(0, 3000), **settings)
    X, y = uneven_noise(1, 5000)
    for level in 0.5, 0.9:
        low, high = pickle.loads(pickle.dumps(tree)).predict_interval(X, level).T
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(
            level, abs=0.05 if level == 0.5 else 0.03
        )
    assert (high - low)[X[:, 1] < 0].mean() < 0.6 * (high - low)[X[:, 1] > 0].mean()


def test_intervals_need_rows_that_did_not_grow_the_tree():
    (X, y), held_out = uneven_noise(0, 500), uneven_noise(1, 2000)
    for tree in fasttree.train(X, y, max_depth=3), fasttree.train(X, y).collapse(1):
        with pytest.raises(InputError, match="with_intervals"):
            tree.predict_interval(X)
        low, high = tree.with_intervals(held_out).predict_interval(held_out[0]).T
        assert np.mean((low <= held_out[1]) & (held_out[1] <= high)) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda tree, table: tree.collapse(999), "node must be"),
        (lambda tree, table: tree.collapse(-1), "node must be"),
        (lambda tree, table: tree.split(0, "tenur", table), "tenure"),
        (lambda tree, table: tree.split(0, "tenure", table, at=500), "no rows"),
        (lambda tree, table: tree.split(0, "tenure", table, at=[1, 2]), "one of its values"),
        (lambda tree, table: tree.split(0, "region", table, at=list("NESW")), "no rows"),
        (lambda tree, table: tree.split(0, "region", table, at=["X"]), "not a category"),
        (lambda tree, table: tree.split(0, "tenure", table.assign(tenure=3)), "no allowed split"),
        (lambda tree, table: tree.regrow(1, table, criterion="entropy"), "whole tree"),
        (lambda tree, table: tree.refit(table.assign(churn=["no", "yes", "?!"] * 1000)), "class"),
        (lambda tree, table: tree.with_costs({"maybe": 2}), "not a class"),
        (lambda tree, table: tree.with_costs({"yes": -2}), "at least 0"),
        (lambda tree, table: tree.with_cutoff(1.5), "from 0 to 1"),
        (lambda tree, table: tree.with_values([1, 2]), "shape"),
        (lambda tree, table: tree.with_values(2 * tree.nodes.value), "add up to 1"),
        (lambda tree, table: tree.predict_interval(table), "regression"),
        (lambda tree, table: fasttree.train(table, "churn", positive="maybe"), "not a class"),
        (lambda tree, table: fasttree.train(table, "region", cutoff=0.2), "positive"),
        (lambda tree, table: fasttree.train(table, "charges", costs={1: 2}), "regression"),
        (
            lambda tree, table: fasttree.train(table, "churn", threshold_step={"region": 1}),
            "numbers",
        ),
        (
            lambda tree, table: fasttree.train(table, "churn", threshold_step={"tenure": 0}),
            "above 0",
        ),
    ],
)
def test_bad_input_gets_one_clear_line(tree, table, edit, message):
    with pytest.raises(InputError, match=message) as error:
        edit(tree, table)
    assert "\n" not in str(error.value)
