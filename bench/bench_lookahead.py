"""Lookahead: small trees beside the greedy ones and the exact solvers."""

import time
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

import fasttree
from tests.support.datasets import mlbench_table, weka_table

MLBENCH = ["LetterRecognition", "Satellite", "Shuttle", "Sonar", "Vehicle", "Vowel"]
WEKA = ["diabetes", "glass", "ionosphere", "segment-challenge"]
TABLES = {name: partial(mlbench_table, name) for name in MLBENCH}
TABLES |= {name: partial(weka_table, name) for name in WEKA}
TABLES["digits"] = partial(load_digits, return_X_y=True, as_frame=True)
TABLES["breast cancer"] = partial(load_breast_cancer, return_X_y=True, as_frame=True)
QUICK_TABLES = ["glass", "diabetes"]
SOLVER_SECONDS = 60  # An exact solver is stopped after this long, and gives its best tree so far.
# One split moves a small table's accuracy by several points. So a table is split again, up to
# MOST_SPLITS times, until this many rows have been held out.
ENOUGH_HELD_OUT_ROWS, MOST_SPLITS = 500, 5


@cache
def numeric_table(name):
    X, y = TABLES[name]()
    return X.select_dtypes("number").to_numpy(float), pd.factorize(y, sort=True)[0]


def splits(name, n_splits=None):
    """(training X, held-out X, training y, held-out y), with 30% of the rows held out."""
    X, y = numeric_table(name)
    n_splits = n_splits or min(int(np.ceil(ENOUGH_HELD_OUT_ROWS / (0.3 * len(y)))), MOST_SPLITS)
    split = partial(train_test_split, X, y, test_size=0.3, stratify=y)
    return [split(random_state=seed) for seed in range(n_splits)]


def ours(X, y, **parameters):
    return fasttree.train(X, y, task="classification", **parameters)


def contree(X, y):
    solver = pytest.importorskip("pycontree").ConTree(max_depth=3, time_limit=SOLVER_SECONDS)
    return solver.fit(X, y)


def streed(X, y):
    """It is exact only among the thresholds that it is given: by default, five for a column."""
    solver = pytest.importorskip("pystreed").STreeDClassifier
    return solver(max_depth=3, time_limit=SOLVER_SECONDS).fit(X, y)


def outcome(fit, chosen):
    """The mean accuracy, the CPU seconds in all, and the fits that ran out of time."""
    rows = []
    for X, new, y, truth in chosen:
        start, cpu_start = time.perf_counter(), time.process_time()
        with warnings.catch_warnings(action="ignore"):
            model = fit(X, y)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        accuracy = np.mean(model.predict(new) == truth) / len(chosen)
        rows.append([accuracy, cpu_seconds, seconds >= SOLVER_SECONDS])
    return pd.Series(np.sum(rows, axis=0), ["accuracy", "cpu", "stopped"])


def mean_accuracy(tables, n_splits, **parameters):
    fit = partial(ours, **parameters)
    return pd.Series({name: outcome(fit, splits(name, n_splits))["accuracy"] for name in tables})


def test_depth_3_beside_exact_solvers(measure, quick):
    tables = QUICK_TABLES if quick else list(TABLES)
    contenders = {
        "greedy": partial(ours, max_depth=3),
        "lookahead": partial(ours, max_depth=3, search="lookahead"),
        "ConTree": contree,
        "STreeD": streed,
    }
    ours(*splits(tables[0])[0][::2], search="lookahead")  # The first fit also loads modules.
    results = {
        who: pd.DataFrame({name: outcome(fit, splits(name)) for name in tables})
        for who, fit in contenders.items()
    }

    def cell(result):
        stopped = f", {result['stopped']:.0f} stopped early" if result["stopped"] else ""
        return f"{result['accuracy']:.1%} ({result['cpu']:.3g} s{stopped})"

    rows = []
    for name in tables:
        X, y = numeric_table(name)
        shape = {"size": f"{len(X):,} × {X.shape[1]}", "classes": y.max() + 1}
        cells = {who: cell(result[name]) for who, result in results.items()}
        rows.append({"table": name, **shape, "splits": len(splits(name)), **cells})
    totals = pd.DataFrame({who: result.sum(axis=1) for who, result in results.items()})
    totals.loc["accuracy"] /= len(tables)
    cells = {who: cell(totals[who]) for who in totals}
    rows.append({"table": "mean (total)", "size": "", "classes": "", "splits": "", **cells})
    measure.table("Held-out accuracy at depth 3, and the CPU time of the fits", rows)
    lead = 100 * (totals["lookahead"] - totals["ConTree"])["accuracy"]
    ratio = totals["ConTree"] / totals["lookahead"]
    measure.figure("depth 3: mean accuracy above ConTree's, in points", lead, at_least=-0.2)
    measure.figure("depth 3: ConTree's CPU time over lookahead's", ratio["cpu"], at_least=100)


def test_8_leaves_beside_greedy(measure, quick):
    tables = QUICK_TABLES if quick else list(TABLES)
    greedy, lookahead = (
        mean_accuracy(tables, 2 if quick else 10, max_leaf_nodes=8, search=search)
        for search in ("greedy", "lookahead")
    )
    rows = [
        {"table": name, "greedy": f"{greedy[name]:.1%}", "lookahead": f"{lookahead[name]:.1%}"}
        for name in tables
    ]
    measure.table("Held-out accuracy at 8 leaves, over ten splits", rows)
    lead = 100 * (lookahead - greedy).mean()
    measure.figure("8 leaves: mean accuracy above the greedy tree's, in points", lead, at_least=0.8)


@pytest.mark.parametrize("limit", ["max_depth=4", "max_leaf_nodes=16"])
def test_a_million_rows(measure, sized, limit):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((sized(1_000_000), 28), np.float32)
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.3 * X[:, 3:10].sum(axis=1)
    y = signal + rng.standard_normal(len(X)) > 0
    name, size = limit.split("=")
    fit = partial(ours, X, y, **{name: int(size)})
    work = f"lookahead, {len(X):,} × 28, {limit}"
    tree = measure(work, partial(fit, search="lookahead"))
    measure.note(
        accuracy=f"{np.mean(tree.predict(X) == y):.1%}",
        greedy=f"{np.mean(fit().predict(X) == y):.1%}",
    )
    measure.figure(f"{work}: seconds", measure.timing.seconds, at_most=2)
