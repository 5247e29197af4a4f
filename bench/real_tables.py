"""Small real tables, and each contender's predictions for them on shared folds."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree
from bench.results import OURS
from tests.support.datasets import mlbench_table, weka_table
from tests.support.j48 import J48Job, run_j48

WEKA = ["breast-cancer", "credit-g", "diabetes", "glass", "ionosphere", "iris", "labor"]
WEKA += ["segment-challenge", "soybean", "vote"]
MLBENCH = ["BreastCancer", "DNA", "Satellite", "Sonar", "Vehicle", "Vowel", "Zoo"]
CLASSIFICATION = {name: partial(weka_table, name) for name in WEKA}
CLASSIFICATION |= {name: partial(mlbench_table, name) for name in MLBENCH}
REGRESSION = {name: partial(mlbench_table, name) for name in ["BostonHousing", "Ozone", "Servo"]}
REGRESSION["cpu.with.vendor"] = partial(weka_table, "cpu.with.vendor")
REGRESSION["diabetes progression"] = partial(load_diabetes, return_X_y=True, as_frame=True)


class Fold(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series  # categorical, or float for regression
    train: np.ndarray
    test: np.ndarray

    @property
    def regression(self) -> bool:
        return self.name in REGRESSION


class Outcome(NamedTuple):
    predictions: np.ndarray  # for the fold's test rows
    n_leaves: int  # those that hold training rows


@cache
def folds(name: str, n_folds: int = 10, seed: int = 0) -> list[Fold]:
    """Columns and labels are renamed to plain codes, which every contender can read."""
    X, y = (CLASSIFICATION | REGRESSION)[name]()
    X = pd.DataFrame({f"x{j}": plain(X[column]) for j, column in enumerate(X)})
    y = y.astype(float) if name in REGRESSION else plain(y.astype("category").cat.as_unordered())
    splitter = KFold(n_folds, shuffle=True, random_state=seed)
    return [Fold(name, X, y.rename("y"), train, test) for train, test in splitter.split(X)]


def repeated_folds(name: str) -> list[Fold]:
    """One shuffle moves a small table's score by a point or more, so those get three."""
    seeds = [0, 100, 200] if len(folds(name)[0].X) <= 1000 else [0]
    return [fold for seed in seeds for fold in folds(name, 10, seed)]


def plain(column: pd.Series) -> pd.Series:
    if column.dtype != "category":
        return column.astype(float)
    if column.cat.ordered:
        return column.cat.codes.astype(float).where(column.notna())
    return column.cat.rename_categories([f"c{i:02}" for i in range(len(column.cat.categories))])


def scores(chosen: list[Fold], outcomes: list[Outcome]) -> pd.DataFrame:
    """For each table, the accuracy or R² over all its test rows, and the mean leaves."""
    rows = {}
    for name in dict.fromkeys(fold.name for fold in chosen):
        pairs = [pair for pair in zip(chosen, outcomes, strict=True) if pair[0].name == name]
        y = np.concatenate([fold.y.iloc[fold.test] for fold, _ in pairs])
        predicted = np.concatenate([outcome.predictions for _, outcome in pairs])
        if name in REGRESSION:
            score = 1 - np.mean((predicted.astype(float) - y) ** 2) / y.var()
        else:
            score = np.mean(predicted == y)
        rows[name] = {"score": score, "leaves": np.mean([outcome.n_leaves for _, outcome in pairs])}
    return pd.DataFrame(rows).T


def ours(chosen: list[Fold], **parameters: Any) -> list[Outcome]:
    def run(fold: Fold) -> Outcome:
        task = "regression" if fold.regression else "classification"
        X, y = fold.X.iloc[fold.train], fold.y.iloc[fold.train]
        tree = fasttree.train(X, y, task=task, features=list(X), **parameters)
        n_leaves = np.count_nonzero(tree.nodes.n_children == 0)
        return Outcome(np.asarray(tree.predict(fold.X.iloc[fold.test])), int(n_leaves))

    return list(map(run, chosen))


def scikit_learn(chosen: list[Fold]) -> list[Outcome]:
    """One-hot categories, and a five-fold grid search over ten values of ccp_alpha."""

    def run(fold: Fold) -> Outcome:
        X, y = pd.get_dummies(fold.X).to_numpy(np.float32), fold.y.to_numpy()
        kind = DecisionTreeRegressor if fold.regression else DecisionTreeClassifier
        unit = y[fold.train].var() if fold.regression else 1
        search = GridSearchCV(
            kind(random_state=0),
            {"ccp_alpha": [0, *unit * np.geomspace(2e-4, 0.05, 9)]},
            scoring="neg_mean_squared_error" if fold.regression else "accuracy",
            cv=KFold(5, shuffle=True, random_state=0),
        ).fit(X[fold.train], y[fold.train])
        return Outcome(search.predict(X[fold.test]), search.best_estimator_.get_n_leaves())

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
        predict = model.predict if fold.regression else model.predict_class
        return Outcome(predict(frame.iloc[fold.test]), (model.num_nodes() + 1) // 2)

    return list(map(run, chosen))


def j48(chosen: list[Fold]) -> list[Outcome]:
    outcomes = []
    for result in run_j48([J48Job(fold.X, fold.y, "", fold.train, fold.test) for fold in chosen]):
        nodes = [result.tree]
        for node in nodes:
            nodes.extend(node.children)
        n_leaves = sum(not node.children and node.weight > 0 for node in nodes)
        outcomes.append(Outcome(result.predictions, n_leaves))
    return outcomes


RPART = """
library(rpart)
set.seed(0)
for (job in strsplit(readLines("jobs"), " ")) {
    data <- read.csv(job[1], stringsAsFactors = TRUE, na.strings = "")
    test <- as.integer(job[-1]) + 1
    grown <- rpart(y ~ ., data[-test, ], cp = 0, xval = 10)
    tree <- prune(grown, grown$cptable[which.min(grown$cptable[, "xerror"]), "CP"])
    answers <- predict(tree, data[test, ], type = if (is.factor(data$y)) "class" else "vector")
    cat(sum(tree$frame$var == "<leaf>"), as.character(answers), "\\n")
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
    lines = [line.split() for line in output.splitlines()]
    return [Outcome(np.array(words[1:], object), int(words[0])) for words in lines]


CONTENDERS: dict[str, Callable[[list[Fold]], list[Outcome]]] = {
    OURS: ours,
    "rpart": rpart,
    "J48": j48,
    "YDF": ydf,
    "scikit-learn": scikit_learn,
}
