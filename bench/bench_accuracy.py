"""Accuracy: the default tree beside its peers, and the pruning methods, on real tables."""

import timeit
import warnings
from functools import partial

import pandas as pd
import pytest

import fasttree
from bench import real_tables
from bench.real_tables import CLASSIFICATION, CONTENDERS, REGRESSION, folds, repeated_folds, scores
from bench.results import OURS
from fasttree.parameters import PRUNING_METHODS

QUICK_TABLES = ["glass", "labor", "vote", "Servo"]


def folds_of(tables, quick):
    if quick:
        return [fold for name in tables if name in QUICK_TABLES for fold in folds(name, 3)]
    return [fold for name in tables for fold in repeated_folds(name)]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_default_beside_peers(measure, quick, task):
    chosen = folds_of(REGRESSION if task == "regression" else CLASSIFICATION, quick)
    results = {}
    for who, run in CONTENDERS.items():
        try:
            if (who, task) != ("J48", "regression"):
                results[who] = scores(chosen, run(chosen))
        except pytest.skip.Exception as absent:
            warnings.warn(f"{who} is left out: {absent}", stacklevel=1)
    means = pd.DataFrame({who: result.mean() for who, result in results.items()}).T
    score = "R²" if task == "regression" else "accuracy"

    def cell(row):
        return f"{row['score']:{'.3f' if task == 'regression' else '.2%'}} ({row['leaves']:.1f})"

    rows = [
        {"table": name} | {who: cell(result.loc[name]) for who, result in results.items()}
        for name in results[OURS].index
    ]
    rows.append({"table": "mean"} | {who: cell(means.loc[who]) for who in results})
    measure.table(f"Held-out {score} (leaves) of each default, in ten-fold cross-validation", rows)
    if task == "classification":
        best = means["score"].drop(OURS).idxmax()
        ours, theirs = means.loc[OURS], means.loc[best]
        lead = 100 * (ours["score"] - theirs["score"])
        measure.figure("mean accuracy above the best peer's, in points", lead, at_least=0)
        measure.figure("mean leaves over that peer's", ours["leaves"] / theirs["leaves"], at_most=1)


def test_pruning_methods(measure, quick):
    chosen, rows = folds_of(CLASSIFICATION, quick), []
    timed = folds("Satellite")[0]
    recipes = {method: {"pruning": method} for method in ["auto", *PRUNING_METHODS]}
    recipes["auto, se_rule=1"] = {"se_rule": 1}
    for name, parameters in recipes.items():
        mean = scores(chosen, real_tables.ours(chosen, **parameters)).mean()
        fit = partial(fasttree.train, timed.X, timed.y, **parameters)
        seconds = min(timeit.repeat(fit, number=1, repeat=1 if quick else 5))
        rows.append(
            {
                "pruning": name,
                "accuracy": f"{mean['score']:.1%}",
                "leaves": f"{mean['leaves']:.0f}",
                "fit on Satellite, ms": f"{1000 * seconds:.0f}",
            }
        )
    measure.table("CART with each pruning method: means over the real classification tables", rows)
