"""Each contender's default tree, and its answers for the real tables on shared folds."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree
from bench.real_tables import Fold
from bench.results import OURS
from tests.support.j48 import J48Job, run_j48

# Plain shares are often 0, and one such miss would make a peer's log loss infinite.
LEAST_PROBABILITY = 1e-3
BASELINE = "fasttree 0.1.0"


class Outcome(NamedTuple):
    answers: np.ndarray  # for the test rows: estimates, or probabilities in the order of y's codes
    n_leaves: int  # those that hold training rows
    estimate: float = np.nan  # the accuracy that the tree claims for itself


def log_loss(codes: np.ndarray, probabilities: np.ndarray) -> float:
    return -np.log(probabilities[range(len(codes)), codes].clip(LEAST_PROBABILITY)).mean()


def auc(codes: np.ndarray, probabilities: np.ndarray) -> float:
    """Of each class against the rest, weighted by the classes' rows."""
    present, counts = np.unique(codes, return_counts=True)
    if len(present) < 2:
        return np.nan
    return np.average(
        [roc_auc_score(codes == k, probabilities[:, k]) for k in present], None, counts
    )


def scores(chosen: list[Fold], outcomes: list[Outcome]) -> pd.DataFrame:
    """For each table, the means over its folds. `score` is the accuracy, or R²."""
    rows = []
    for fold, (answers, n_leaves, estimate) in zip(chosen, outcomes, strict=True):
        y, row = fold.y.iloc[fold.test], {"table": fold.name, "leaves": n_leaves}
        if fold.regression:
            row["score"] = 1 - np.mean((answers - y) ** 2) / fold.y.var(ddof=0)
        else:
            codes = y.cat.codes.to_numpy()
            row |= {"score": np.mean(answers.argmax(axis=1) == codes), "estimate": estimate}
            row |= {"log loss": log_loss(codes, answers), "AUC": auc(codes, answers)}
        rows.append(row)
    return pd.DataFrame(rows).groupby("table", sort=False).mean()


def by_code(fold: Fold, probabilities: np.ndarray, classes: Any) -> np.ndarray:
    frame = pd.DataFrame(probabilities, columns=list(classes))
    return frame.reindex(columns=fold.y.cat.categories, fill_value=0.0).to_numpy()


def ours(chosen: list[Fold], **parameters: Any) -> list[Outcome]:
    def run(fold: Fold) -> Outcome:
        task = "regression" if fold.regression else "classification"
        X, y, test = fold.X.iloc[fold.train], fold.y.iloc[fold.train], fold.X.iloc[fold.test]
        tree = fasttree.train(X, y, task=task, features=list(X), **parameters)
        n_leaves = int(np.count_nonzero(tree.nodes.n_children == 0))
        if fold.regression:
            return Outcome(tree.predict(test), n_leaves)
        error = tree.model.pruning.get("held_out", {}).get("error", np.nan)
        return Outcome(by_code(fold, tree.predict_proba(test), tree.classes), n_leaves, 1 - error)

    return list(map(run, chosen))


BASELINE_SCRIPT = """
import pickle, sys, fasttree
found = []
for X, y, test, task in pickle.load(sys.stdin.buffer):
    tree = fasttree.train(X, y, task=task, features=list(X))
    answer = tree.predict if task == "regression" else tree.predict_proba
    found.append((answer(test), tree.classes, tree.n_leaves))
pickle.dump(found, sys.stdout.buffer)
"""


def baseline(chosen: list[Fold]) -> list[Outcome]:
    """The last release's default, from the folder that FASTTREE_BASELINE names."""
    if not (folder := os.environ.get("FASTTREE_BASELINE")):
        pytest.skip("set FASTTREE_BASELINE to a compiled checkout of version 0.1.0")
    tasks = {True: "regression", False: "classification"}
    jobs = [
        (f.X.iloc[f.train], f.y.iloc[f.train], f.X.iloc[f.test], tasks[f.regression])
        for f in chosen
    ]
    command = [sys.executable, "-c", BASELINE_SCRIPT]
    found = pickle.loads(subprocess.check_output(command, input=pickle.dumps(jobs), cwd=folder))
    return [
        Outcome(answers if fold.regression else by_code(fold, answers, classes), n_leaves)
        for fold, (answers, classes, n_leaves) in zip(chosen, found, strict=True)
    ]


def scikit_learn(chosen: list[Fold]) -> list[Outcome]:
    """One-hot categories, and a five-fold search of ten values of ccp_alpha by log loss or R²."""

    def run(fold: Fold) -> Outcome:
        X, y = pd.get_dummies(fold.X).to_numpy(np.float32), fold.y.to_numpy()
        kind = DecisionTreeRegressor if fold.regression else DecisionTreeClassifier
        unit = y[fold.train].var() if fold.regression else 1

        def probabilities(model: Any, rows: np.ndarray) -> np.ndarray:
            return by_code(fold, model.predict_proba(rows), model.classes_)

        def less_log_loss(model: Any, rows: np.ndarray, labels: np.ndarray) -> float:
            return -log_loss(fold.y.cat.categories.get_indexer(labels), probabilities(model, rows))

        search = GridSearchCV(
            kind(random_state=0),
            {"ccp_alpha": [0, *unit * np.geomspace(2e-4, 0.05, 9)]},
            scoring="neg_mean_squared_error" if fold.regression else less_log_loss,
            cv=KFold(5, shuffle=True, random_state=0),
        )
        best, test = search.fit(X[fold.train], y[fold.train]).best_estimator_, X[fold.test]
        answers = best.predict(test) if fold.regression else probabilities(best, test)
        return Outcome(answers, best.get_n_leaves())

    return list(map(run, chosen))


def ydf(chosen: list[Fold]) -> list[Outcome]:
    """CartLearner's defaults, which prune on a tenth of the rows."""
    ydf = pytest.importorskip("ydf")

    def run(fold: Fold) -> Outcome:
        frame = fold.X.assign(y=fold.y)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].astype(object).fillna("")
        task = ydf.Task.REGRESSION if fold.regression else ydf.Task.CLASSIFICATION
        model = ydf.CartLearner(label="y", task=task).train(frame.iloc[fold.train], verbose=0)
        answers = model.predict(frame.iloc[fold.test]).astype(float)
        if not fold.regression:
            answers = np.column_stack([1 - answers, answers]) if answers.ndim == 1 else answers
            answers = by_code(fold, answers, model.label_classes())
        return Outcome(answers, (model.num_nodes() + 1) // 2)

    return list(map(run, chosen))


def j48(chosen: list[Fold]) -> list[Outcome]:
    outcomes = []
    results = run_j48([J48Job(fold.X, fold.y, "", fold.train, fold.test) for fold in chosen])
    for fold, result in zip(chosen, results, strict=True):
        nodes = [result.tree]
        for node in nodes:
            nodes.extend(node.children)
        n_leaves = sum(not node.children and node.weight > 0 for node in nodes)
        outcomes.append(Outcome(by_code(fold, result.probabilities, result.classes), n_leaves))
    return outcomes


RPART = """
library(rpart)
set.seed(0)
for (job in strsplit(readLines("jobs"), " ")) {
    data <- read.csv(job[1], stringsAsFactors = TRUE, na.strings = "")
    test <- as.integer(job[-1]) + 1
    grown <- rpart(y ~ ., data[-test, ], cp = 0, xval = 10)
    tree <- prune(grown, grown$cptable[which.min(grown$cptable[, "xerror"]), "CP"])
    cat(sum(tree$frame$var == "<leaf>"), t(predict(tree, data[test, ])), "\\n")
}
"""


def rpart(chosen: list[Fold]) -> list[Outcome]:
    """Grown with cp = 0, and pruned to the least ten-fold cross-validated error."""
    if not shutil.which("Rscript"):
        pytest.skip("rpart needs the Debian package r-cran-rpart")
    with tempfile.TemporaryDirectory() as folder:
        jobs, files = [], {}
        for fold in chosen:
            if fold.name not in files:
                files[fold.name] = f"{len(files)}.csv"
                fold.X.assign(y=fold.y).to_csv(Path(folder, files[fold.name]), index=False)
            jobs.append(" ".join([files[fold.name], *map(str, fold.test)]) + "\n")
        Path(folder, "jobs").write_text("".join(jobs))
        Path(folder, "run.R").write_text(RPART)
        output = subprocess.check_output(["Rscript", "run.R"], cwd=folder, text=True)
    outcomes = []
    for fold, line in zip(chosen, output.splitlines(), strict=True):
        n_leaves, *numbers = line.split()
        answers = np.array(numbers, float)
        if not fold.regression:
            answers = by_code(fold, answers.reshape(len(fold.test), -1), sorted(set(fold.y)))
        outcomes.append(Outcome(answers, int(n_leaves)))
    return outcomes


CONTENDERS: dict[str, Callable[[list[Fold]], list[Outcome]]] = {
    OURS: ours,
    BASELINE: baseline,
    "rpart": rpart,
    "J48": j48,
    "YDF": ydf,
    "scikit-learn": scikit_learn,
}
