"""CART splits the rows as scikit-learn and rpart do, down to each first tie."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fasttree import CARTClassifier, CARTRegressor
from fasttree.reference.impurity import cost
from tests.support.datasets import example_table, mlbench_table, weka_table
from tests.support.encoding import engine_input, reference_input
from tests.support.random_tables import random_table
from tests.support.trees import fitted

RPART = """
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(file("stdin"))
for (name in arguments) table[[name]] <- factor(table[[name]])
tree <- rpart::rpart(y ~ ., table, minsplit = 2, minbucket = 1, cp = -1, xval = 0)
cat(rownames(tree$frame)[tree$where])
"""


def shared_splits(X, y, weights, criterion, ways):
    """How many splits part the rows as the peer's do. Any other must be a tie with the peer's.

    `ways` holds each row's branches from the root of the peer's tree to its leaf.
    """
    data = reference_input(X, y, weights)
    kind = CARTClassifier if data.n_classes else CARTRegressor
    model = kind(criterion=criterion, pruning="none").fit(X, y, sample_weight=weights)

    def total_cost(parts):
        return sum(cost([data.rows[i] for i in part], criterion, data.n_classes) for part in parts)

    shared, pending = 0, [(fitted(model.tree_), frozenset(range(len(X))), 0)]
    while pending:
        node, rows, depth = pending.pop()
        ours = theirs = [rows]
        if split := node.split:
            first = frozenset(i for i in rows if split.branch(data.rows[i].x[split.column]) == 0)
            ours = [first, rows - first]
        if len(ways[min(rows)]) > depth:
            first = frozenset(i for i in rows if ways[i][depth] == ways[min(rows)][depth])
            theirs = [first, rows - first]
        if set(ours) != set(theirs):
            assert total_cost(ours) == pytest.approx(total_cost(theirs), rel=1e-9, abs=1e-9)
        elif split:
            shared += 1
            pending += zip(node.children, ours, [depth + 1] * 2, strict=True)
    return shared


@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 6), ("entropy", 3), ("squared_error", 0)]
)
def test_scikit_learn(criterion, n_classes, weights, missing):
    kinds = ["float32"] * 4 + ["tied"] * 2
    X, y, weights = random_table(n_classes, 4000, n_classes, kinds, missing, weights)
    X = X.round(4).astype(np.float32)  # scikit-learn takes values within 1e-7 as equal.
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    paths = kind(criterion=criterion, random_state=0).fit(X, y, weights).decision_path(X)
    ways = [nodes[1:].tolist() for nodes in np.split(paths.indices, paths.indptr[1:-1])]
    assert shared_splits(X, y, weights, criterion, ways) > 100


@pytest.mark.parametrize(
    ("load", "name", "at_least"),
    [
        (example_table, "watermelon2", 6),
        (example_table, "watermelon3", 4),
        (example_table, "weather", 6),
        (example_table, "weather_numeric", 4),
        (weka_table, "iris", 5),
        (weka_table, "credit-g", 50),
        (mlbench_table, "Glass", 20),
        (mlbench_table, "PimaIndiansDiabetes", 50),
        (mlbench_table, "Vehicle", 50),
        (mlbench_table, "Soybean", 20),
        (mlbench_table, "Servo", 50),
        (mlbench_table, "BostonHousing", 100),
    ],
)
def test_rpart(load, name, at_least):
    X, y = load(name)
    complete = X.notna().all(axis=1)  # rpart sends missing values by surrogate splits.
    X, y = X[complete], y[complete]
    criterion = "squared_error" if y.dtype.kind == "f" else "gini"
    assert shared_splits(X, y, None, criterion, rpart_ways(X, y)) >= at_least


def rpart_ways(X, y):
    if not shutil.which("Rscript"):
        pytest.skip("rpart needs the Debian package r-cran-rpart")
    table, _ = engine_input(X, y)
    frame = pd.DataFrame(np.column_stack(table.cells.arrays)).add_prefix("x")
    factors = [f"x{j}" for j, c in enumerate(table.schema.features) if c.kind == "category"]
    factors += [] if table.schema.is_regression else ["y"]
    text = frame.assign(y=table.targets).to_csv(index=False)
    script = "; ".join(RPART.strip().splitlines())
    leaves = subprocess.check_output(["Rscript", "-e", script, *factors], input=text, text=True)
    # The children of rpart's node n are 2n and 2n + 1.
    return [f"{int(leaf):b}"[1:] for leaf in leaves.split()]
