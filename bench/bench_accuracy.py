"""Accuracy: the default tree beside its peers, and the pruning methods, on real tables."""

import timeit
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fasttree
from bench.default_peers import BASELINE, CONTENDERS, ours, scores
from bench.real_tables import (
    CLASSIFICATION,
    FRESH_CLASSIFICATION,
    FRESH_REGRESSION,
    REGRESSION,
    folds,
    repeated_folds,
)
from bench.results import OURS
from fasttree.parameters import PRUNING_METHODS

QUICK_TABLES = ["glass", "labor", "vote", "Servo", "Greene", "scat", "Prestige"]
FORMATS = {"score": ".4f", "log loss": ".3f", "AUC": ".3f", "leaves": ".1f"}


def folds_of(tables, quick):
    if quick:
        return [fold for name in tables if name in QUICK_TABLES for fold in folds(name, 3)]
    return [fold for name in tables for fold in repeated_folds(name, 5)]


def means(by_table):
    """Sizes differ so much between tables that theirs is the geometric mean."""
    return pd.Series({**by_table.mean(), "leaves": np.exp(np.log(by_table["leaves"]).mean())})


def report_row(row, score_name):
    shown = [name for name in FORMATS if name in row]
    return {score_name if n == "score" else n: f"{row[n]:{FORMATS[n]}}" for n in shown}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_default_beside_peers(measure, quick, task):
    regression = task == "regression"
    chosen, results = folds_of(FRESH_REGRESSION if regression else FRESH_CLASSIFICATION, quick), {}
    for who, run in CONTENDERS.items():
        try:
            if (who, task) != ("J48", "regression"):
                results[who] = scores(chosen, run(chosen))
        except pytest.skip.Exception as absent:
            warnings.warn(f"{who} is left out: {absent}", stacklevel=1)
    overall = pd.DataFrame({who: means(result) for who, result in results.items()}).T
    name, main = ("R²", "score") if regression else ("accuracy", "log loss")
    rows = [{"tree": who} | report_row(row, name) for who, row in overall.iterrows()]
    measure.table(f"Each default on the fresh {task} tables", rows)
    rows = [
        {"table": table} | {who: f"{result[main][table]:.3f}" for who, result in results.items()}
        for table in results[OURS].index
    ]
    measure.table(f"Held-out {'R²' if regression else main}, table by table", rows)

    own, peers = overall.loc[OURS], overall.drop([OURS, BASELINE], errors="ignore")
    if regression:
        measure.figure("R² above the best peer's", own["score"] - peers["score"].max(), at_least=0)
    else:
        lead = peers["log loss"].min() - own["log loss"]
        measure.figure("log loss below the best peer's", lead, at_least=0)
    if BASELINE not in results:
        return
    old = overall.loc[BASELINE]
    growth = own["leaves"] / old["leaves"]
    measure.figure(f"{task} leaves over 0.1.0's", growth, at_most=2 if regression else 1.4)
    measure.figure(f"{name} above 0.1.0's", own["score"] - old["score"], at_least=0.03 * regression)
    if not regression:
        measure.figure("log loss over 0.1.0's", own["log loss"] / old["log loss"], at_most=0.9)
        measure.figure("AUC above 0.1.0's", own["AUC"] - old["AUC"], at_least=0)


@pytest.mark.parametrize("repeated", [0, 0.2])
def test_the_estimate_is_honest(measure, quick, repeated):
    rng = np.random.default_rng(0)
    chosen = [
        fold._replace(train=np.r_[fold.train, rng.choice(fold.train, n_copies, replace=False)])
        for fold in folds_of(FRESH_CLASSIFICATION, quick)
        for n_copies in [int(repeated * len(fold.train))]
    ]
    found = scores(chosen, ours(chosen))
    gaps, rows = 100 * (found["estimate"] - found["score"]), f"{repeated:.0%} of the rows repeated"
    measure.figure(f"the estimate less the accuracy, in points, {rows}", gaps.mean(), at_most=1)
    measure.figure(f"the mean size of that gap, {rows}", gaps.abs().mean(), at_most=1)


def test_the_size_varies_little_between_seeds(measure, quick):
    tables = FRESH_CLASSIFICATION | FRESH_REGRESSION
    chosen = [folds(name)[0] for name in tables if not quick or name in QUICK_TABLES]
    sizes = [[found.n_leaves for found in ours(chosen, random_state=seed)] for seed in range(10)]
    factor = np.exp(np.log(sizes).std(axis=0, ddof=1).mean())
    measure.figure("the factor by which the leaves vary between seeds (one deviation)", factor)


def test_intervals_cover_their_level(measure, quick):
    covered = {}
    for fold in folds_of(REGRESSION | FRESH_REGRESSION, quick):
        X, y = fold.X.iloc[fold.train], fold.y.iloc[fold.train]
        tree = fasttree.train(X, y, task="regression", features=list(X))
        low, high = tree.predict_interval(fold.X.iloc[fold.test], 0.9).T
        covered.setdefault(fold.name, []).append(fold.y.iloc[fold.test].between(low, high).mean())
    share = np.mean([np.mean(shares) for shares in covered.values()])
    measure.figure("the share that 90% intervals cover", share, at_least=0.88)
    measure.figure("the same share", share, at_most=0.93)


def test_pruning_methods(measure, quick):
    chosen, rows = folds_of(CLASSIFICATION, quick), []
    timed = folds("Satellite")[0]
    recipes = {method: {"pruning": method} for method in ["auto", *PRUNING_METHODS]}
    recipes["auto, se_rule=1"] = {"se_rule": 1}
    for name, parameters in recipes.items():
        mean = means(scores(chosen, ours(chosen, **parameters)))
        fit = partial(fasttree.train, timed.X, timed.y, **parameters)
        seconds = min(timeit.repeat(fit, number=1, repeat=1 if quick else 5))
        rows.append(
            {
                "pruning": name,
                "accuracy": f"{mean['score']:.1%}",
                "log loss": f"{mean['log loss']:.2f}",
                "leaves": f"{mean['leaves']:.0f}",
                "fit on Satellite, ms": f"{1000 * seconds:.0f}",
            }
        )
    measure.table("CART with each pruning method: means over the real classification tables", rows)
