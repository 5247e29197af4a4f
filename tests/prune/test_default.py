"""The tree that picks its own size by cross-validation, its table and its summary."""

import json
import os
import signal
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold

import fasttree
from fasttree.errors import InputError
from fasttree.prune import cross_validation
from fasttree.prune.default import CLASS_SMOOTHINGS, REGRESSION_SMOOTHINGS
from fasttree.prune.folds import Division
from fasttree.prune.record import checked_record
from fasttree.prune.rows import LocalRows, Part
from fasttree.prune.summary import summary_lines
from tests.support.datasets import example_table
from tests.support.encoding import engine_input
from tests.support.random_tables import random_table


def smooth_table(seed, n_rows, n_classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    y = (X["a"] + np.sin(2 * X["b"]) + 0.5 * rng.normal(size=n_rows)).to_numpy()
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y


def held_out_score(X, y, n_rows, **parameters):
    """Accuracy, or R², on the rows after the first `n_rows`."""
    task = "regression" if y.dtype == float else "classification"
    tree = fasttree.train(X[:n_rows], y[:n_rows], task=task, features=list(X), **parameters)
    predicted, y = tree.predict(X[n_rows:]), y[n_rows:]
    return (
        1 - np.mean((predicted - y) ** 2) / y.var() if y.dtype == float else np.mean(predicted == y)
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_table_equals_refitting_at_each_alpha_in_each_fold(n_classes):
    X, y, weights = random_table(3, 120, n_classes, missing=0.05, weights="real")
    settings = {"task": "classification" if n_classes else "regression", "min_samples_leaf": 4}
    splits = list(KFold(4, shuffle=True, random_state=0).split(X))
    tree = fasttree.train(
        X, y, sample_weight=weights, pruning="cost_complexity", cv=splits, **settings
    )
    table = tree.pruning_table()
    alphas = table["alpha"].to_numpy()
    errors, proper = np.zeros((2, len(table), len(X)))
    for train, test in splits:
        rows = X.iloc[train], y.iloc[train]
        grown = fasttree.train(*rows, sample_weight=weights[train], pruning="none", **settings)
        for j, alpha in enumerate([1e9, *np.sqrt(alphas[1:] * alphas[:-1])]):
            pruned = grown.prune("cost_complexity", ccp_alpha=max(alpha, 1e-300))
            truth, predicted = y.to_numpy()[test], pruned.predict(X.iloc[test])
            if n_classes:
                actual = truth[:, None] == grown.classes
                errors[j, test] = predicted != truth
                proper[j, test] = ((pruned.predict_proba(X.iloc[test]) - actual) ** 2).sum(axis=1)
            else:
                errors[j, test] = proper[j, test] = (predicted - truth) ** 2
    for name, losses in ("cv_error", errors), ("cv_loss", proper):
        mean = np.average(losses, 1, weights)
        variance = np.average((losses - mean[:, None]) ** 2, 1, weights)
        np.testing.assert_allclose(table[name], mean)
        np.testing.assert_allclose(table[f"{name}_se"], np.sqrt(variance / len(X)))
    chosen = table[table["chosen"]].iloc[0]
    assert chosen["n_leaves"] == tree.n_leaves
    predicted = tree.predict(X)
    losses = predicted != y if n_classes else (predicted - y) ** 2
    assert chosen["train_error"] == pytest.approx(np.average(losses, weights=weights))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_the_default_is_small_and_beats_the_grown_tree(n_classes):
    X, y = smooth_table(0, 8000, n_classes)
    assert held_out_score(X, y, 3000) > held_out_score(X, y, 3000, pruning="none") + 0.02
    tree = fasttree.train(X, y)
    assert tree.n_leaves < tree.model.pruning["grown_leaves"] / 10
    assert len(tree.pruning_table()) < 250


@pytest.mark.parametrize("risk", ["impurity", "error"])
def test_the_classical_se_rule_takes_the_smallest_tree_within_its_bound(risk):
    X, y = smooth_table(1, 400, 2)
    sizes = []
    for se_rule in 0, 1, 4:
        tree = fasttree.train(X, y, pruning="cost_complexity", se_rule=se_rule, ccp_risk=risk)
        table = tree.pruning_table()
        best = table.loc[table["cv_error"].idxmin()]
        within = table["cv_error"] <= best["cv_error"] + se_rule * best["cv_error_se"] + 1e-12
        assert tree.n_leaves == table["n_leaves"][within].min()
        assert tree.nodes.stored_value is None
        sizes.append(tree.n_leaves)
    assert sizes[0] >= sizes[1] >= sizes[2]
    assert sizes[0] > sizes[2]


def test_a_larger_se_rule_gives_a_smaller_default_tree():
    X, y = smooth_table(1, 2000, 2)
    trees = [fasttree.train(X, y, se_rule=se_rule) for se_rule in (0, 2, 8)]
    assert trees[0].n_leaves > trees[1].n_leaves > trees[2].n_leaves
    table = trees[0].pruning_table()
    assert table["chosen"][table["cv_loss"].idxmin()]


@pytest.mark.parametrize("limit", [{"max_leaf_nodes": 30}, {"max_depth": 5}])
def test_se_rule_prunes_within_a_limit_on_growth(limit):
    X, y = smooth_table(1, 600, 2)
    assert (
        fasttree.train(X, y, se_rule=1, **limit).n_leaves < fasttree.train(X, y, **limit).n_leaves
    )


def plainly_smoothed(nodes, smoothing):
    """The formula of the manual, node by node."""
    plain, rows = nodes.plain_value(), nodes.evidence
    answers = plain.copy()
    for node, parent in list(enumerate(nodes.parent))[1:]:
        share = 1 / (1 + smoothing / rows[parent] + smoothing / (5 * rows[node]))
        answers[node] = answers[parent] + share * (plain[node] - plain[parent])
    return answers


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_defaults_table_equals_refitting_at_each_alpha_and_smoothing(n_classes):
    X, y, weights = random_table(3, 120, n_classes, missing=0.05, weights="real")
    settings = {"task": "classification" if n_classes else "regression", "min_samples_leaf": 4}
    settings["category_penalty"] = 0
    splits = list(KFold(4, shuffle=True, random_state=0).split(X))
    tree = fasttree.train(X, y, sample_weight=weights, cv=splits, **settings)
    table = tree.pruning_table()
    alphas = [1e9, *np.sqrt(table["alpha"][1:].to_numpy() * table["alpha"][:-1].to_numpy())]
    smoothings = CLASS_SMOOTHINGS if n_classes else REGRESSION_SMOOTHINGS
    losses, errors = np.zeros((2, len(alphas), len(smoothings), len(X)))
    for (train, test), (m, smoothing) in product(splits, enumerate(smoothings)):
        rows, truth = (X.iloc[train], y.iloc[train]), y.to_numpy()[test]
        grown = fasttree.train(
            *rows, sample_weight=weights[train], pruning="none", smoothing=smoothing, **settings
        )
        np.testing.assert_allclose(grown.nodes.value, plainly_smoothed(grown.nodes, smoothing))
        for j, alpha in enumerate(alphas):
            pruned = grown.prune("cost_complexity", ccp_alpha=max(alpha, 1e-300))
            predicted = pruned.predict(X.iloc[test])
            if n_classes:
                misses = pruned.predict_proba(X.iloc[test]) - (truth[:, None] == grown.classes)
                losses[j, m, test], errors[j, m, test] = (misses**2).sum(1), predicted != truth
            else:
                losses[j, m, test] = errors[j, m, test] = (predicted - truth) ** 2
    mean_losses, mean_errors = np.average([losses, errors], 3, weights)
    best = mean_losses.round(12).argmin(axis=1)
    np.testing.assert_allclose(table["cv_loss"], mean_losses.min(axis=1))
    np.testing.assert_allclose(table["cv_error"], mean_errors[range(len(best)), best])
    chosen = table["chosen"].argmax()
    assert tree.model.smoothing == smoothings[best[chosen]]
    plain = errors[chosen, best[chosen]].mean()
    assert tree.model.pruning["held_out"]["plain_error"] == pytest.approx(plain)


def rare_table(seed, strength=1.0):
    """3% positives, with a signal too weak to make any row likely to be one."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(15_000, 6)), columns=list("abcdef"))
    risk = strength * (X["a"] + 0.6 * X["b"]).to_numpy() + rng.logistic(size=len(X))
    return X, risk > np.quantile(risk, 0.97)


def held_out_auc(X, y, n_rows, **parameters):
    tree = fasttree.train(X[:n_rows], y[:n_rows], features=list(X), **parameters)
    return roc_auc_score(y[n_rows:], tree.predict_proba(X[n_rows:])[:, 1])


@pytest.mark.parametrize("n_rows", [2000, 5000])
def test_a_rare_class_is_still_ranked(n_rows):
    tables = [rare_table(seed) for seed in range(8)]
    aucs = [held_out_auc(X, y, n_rows) for X, y in tables]
    assert min(aucs) > 0.55
    assert (
        np.mean(aucs)
        > np.mean([held_out_auc(X, y, n_rows, pruning="none") for X, y in tables]) + 0.05
    )


def test_a_rare_class_without_a_signal_gets_hardly_a_split():
    tables = [rare_table(seed, strength=0) for seed in range(8)]
    assert np.median([fasttree.train(X[:2000], y[:2000]).n_leaves for X, y in tables]) == 1


def test_class_weights_do_not_let_a_noise_column_in():
    """Without allowing for the uneven weights, it takes 0.15 off the AUC."""
    noise = pd.Categorical(np.random.default_rng(9).integers(300, size=15_000))
    changes = [
        held_out_auc(X.assign(noise=noise), y, 5000, class_weight="balanced")
        - held_out_auc(X, y, 5000, class_weight="balanced")
        for X, y in map(rare_table, range(32))
    ]
    assert np.mean(changes) > -0.01
    for X, y in map(rare_table, range(8)):
        tree = fasttree.train(X.assign(noise=noise)[:5000], y[:5000], class_weight="balanced")
        assert tree.feature_importances[tree.feature_names.index("noise")] == 0


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_noise_column_of_any_number_of_categories_costs_under_a_point(n_classes):
    tables = [smooth_table(seed, 6000, n_classes) for seed in range(4)]
    plain = np.mean([held_out_score(X, y, 2000) for X, y in tables])
    rng = np.random.default_rng(9)
    for n_categories in 5, 40, 300, 1000, 6000:
        noise = pd.Categorical(rng.integers(n_categories, size=6000))
        noisy = np.mean([held_out_score(X.assign(noise=noise), y, 2000) for X, y in tables])
        assert noisy > plain - 0.01, n_categories
    X, y = tables[0]
    unguarded = fasttree.train(X.assign(noise=noise), y, pruning="none", features=[*X, "noise"])
    assert unguarded.feature_names[unguarded.nodes.feature[0]] == "noise"


@pytest.mark.parametrize(("n_classes", "n_categories"), [(2, 300), (10, 100), (50, 100)])
def test_a_column_of_many_categories_that_does_tell_is_used(n_classes, n_categories):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=3000)
    X = pd.DataFrame({"noise": rng.normal(size=3000), "code": pd.Categorical(codes)})
    assert held_out_score(X, codes % n_classes, 1000) > 0.95


def test_categories_that_only_tell_together_are_found():
    codes = np.random.default_rng(0).integers(3, size=(2000, 3))
    X = pd.DataFrame(codes, columns=list("abc")).astype("category")
    assert held_out_score(X, codes[:, 0] == codes[:, 1], 500) == 1


def test_the_default_tree_comes_again_from_its_alpha_and_the_penalty():
    X, y, _ = random_table(0, 600, 3, n_categories=30)
    tree = fasttree.train(X, y)
    alpha, smoothing = tree.model.pruning["ccp_alpha"], tree.model.smoothing
    again = fasttree.train(X, y, ccp_alpha=alpha, category_penalty=2, smoothing=smoothing)
    np.testing.assert_equal(again.nodes.arrays(), tree.nodes.arrays())


def test_a_tiny_table_keeps_its_tree_and_says_why():
    X, y = example_table("weather")
    tree = fasttree.train(X, y)
    assert (tree.predict(X) == y).all()
    assert "too few to cross-validate" in summary_lines(tree.model)[0]
    assert fasttree.train(X, y, cv=14).model.pruning["held_out"]["folds"] == 14


@pytest.mark.parametrize("n_rows", [2, 19, 20, 21, 40])
def test_small_tables_with_a_clear_rule_learn_it(n_rows):
    X = np.arange(n_rows, dtype=float)[:, None]
    assert fasttree.train(X, X[:, 0] >= n_rows // 2).n_leaves == 2


def test_classes_of_one_row_do_no_harm():
    X, y = np.arange(43.0)[:, None], ["a"] * 20 + ["b"] * 20 + ["c", "d", "e"]
    assert fasttree.train(X, y).predict(X[:40]).tolist() == y[:40]


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("pruning", ["auto", "reduced_error"])
def test_neither_threads_nor_the_order_of_rows_change_the_tree(pruning, n_classes, tmp_path):
    X, y, weights = random_table(4, 1500, n_classes, missing=0.05, weights="whole")
    settings = {"pruning": pruning, "task": "classification" if n_classes else "regression"}
    for n_jobs in 1, 2, 3, 8:
        tree = fasttree.train(X, y, sample_weight=weights, n_jobs=n_jobs, **settings)
        tree.save(tmp_path / f"{n_jobs}.json")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    order = np.argsort(y.to_numpy())
    by_target = fasttree.train(
        X.iloc[order], y.iloc[order], sample_weight=weights[order], **settings
    )
    held_out = tree.model.pruning["held_out"]
    assert by_target.nodes.n_rows.tolist() == tree.nodes.n_rows.tolist()
    assert by_target.model.pruning["held_out"] == pytest.approx(held_out)
    reseeded = fasttree.train(X, y, sample_weight=weights, random_state=1, **settings)
    assert reseeded.model.pruning["held_out"] != pytest.approx(held_out)


def test_folds_and_held_out_rows_take_their_share_of_each_class():
    y = pd.Series(["common"] * 970 + ["rare"] * 30)
    table, sample = engine_input(pd.DataFrame({"x": np.arange(1000) % 7}), y)
    rows = LocalRows(Part(table, sample))
    pairs = [fold() for fold in Division().folds(rows, 10)] + [Division().hold_out(rows, 0.1)]
    parts = [(train.part.sample, test.part.sample) for train, test in pairs]
    assert sorted(np.concatenate([test.rows for _, test in parts[:10]])) == list(range(1000))
    for train, test in parts:
        assert np.bincount(table.targets[test.rows]).tolist() == [97, 3]
        assert sorted([*train.rows, *test.rows]) == list(range(1000))


def test_given_splits_number_all_the_rows_even_those_left_out():
    X, y, _ = random_table(5, 200)
    splits = [(np.arange(100), np.arange(100, 200))]
    tree = fasttree.train(X, y.where(y.index >= 50), cv=splits)
    same = fasttree.train(X[50:], y[50:], cv=[(np.arange(50), np.arange(50, 150))])
    assert tree.model.pruning == same.model.pruning
    by_splitter = fasttree.train(X, y, cv=KFold(3)).model.pruning
    assert by_splitter == fasttree.train(X, y, cv=KFold(3).split(X)).model.pruning


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"cv": 31}, "more folds than the 30 rows"),
        ({"cv": []}, "no splits"),
        ({"cv": [1, 2]}, "pairs of"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": [([0, 1], [30])]}, "from 0 to 29"),
        ({"cv": [([0, 1], [0.5])]}, "from 0 to 29"),
        ({"cv": [([0, 1], [])]}, "no usable rows"),
        ({"pruning": "optimal", "validation_fraction": 0.001}, "none to prune by"),
        ({"pruning": "optimal", "validation_fraction": 0.999}, "none to grow on"),
    ],
)
def test_unusable_divisions_are_refused(parameters, message):
    X, y, _ = random_table(0, 30)
    with pytest.raises(InputError, match=message):
        fasttree.train(X, y, **parameters)


@pytest.mark.skipif(os.name != "posix", reason="sends itself SIGINT")
def test_ctrl_c_cancels_the_running_folds(hears_ctrl_c):
    cancelled, started = threading.Event(), []

    def score(fold, n_threads):
        started.append(fold)
        if fold == 1:
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        cancelled.wait(20)
        raise CancelledError

    rows = LocalRows(Part(*engine_input(*smooth_table(0, 2000, 0)), n_threads=2))
    rows = replace(rows, grower=SimpleNamespace(cancel=cancelled.set))
    with pytest.raises(KeyboardInterrupt):
        cross_validation.for_each_fold(rows, list(range(10)), score)
    assert cancelled.is_set()
    assert len(started) < 10


def test_the_summary_labels_its_estimate():
    X, y = smooth_table(0, 500, 2)
    tree = fasttree.train(X, y)
    row = tree.pruning_table().query("chosen").iloc[0]
    assert summary_lines(tree.model)[1] == (
        f"Held-out estimate: accuracy {1 - row['cv_error']:.1%} ± {row['cv_error_se']:.1%} "
        "(10-fold cross-validation)."
    )
    lines = summary_lines(fasttree.train(X, X["a"], pruning="reduced_error").model)
    assert "mean squared error" in lines[1]
    assert "150 validation rows; optimistic" in lines[1]
    assert len(summary_lines(fasttree.train(X, y, pruning="pessimistic").model)) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.update(method=["optimal"]),
        lambda record: record.update(ccp_alpha="small"),
        lambda record: record.update(ccp_alpha=10**400),
        lambda record: record.update(ccp_risk="other"),
        lambda record: record.pop("grown_leaves"),
        lambda record: record["held_out"].pop("folds"),
        lambda record: record["held_out"].update(error=None),
        lambda record: record["table"]["alpha"].pop(),
        lambda record: record["table"].update(chosen=[False] * len(record["table"]["alpha"])),
    ],
)
def test_a_damaged_record_is_refused(damage):
    record = json.loads(json.dumps(fasttree.train(*smooth_table(0, 60, 2)).model.pruning))
    checked_record(record)
    damage(record)
    with pytest.raises(InputError, match="pruning"):
        checked_record(record)
