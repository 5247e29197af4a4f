"""Each algorithm through each interface."""

import sys
from functools import cache

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier, export_text

import fasttree
from bench.bench_read import command
from bench.bench_sweep import LARGE, Case, job_of
from bench.peers import category_codes
from bench.results import OURS

WHO = [OURS, "scikit-learn"]
SIZES = [500, LARGE]
# The estimator, the parameters, and scikit-learn's nearest criterion.
RECIPES = {
    "CART": (fasttree.CARTClassifier, {"algorithm": "cart", "pruning": "none"}, "gini"),
    "CART sized by five folds": (fasttree.CARTClassifier, {"algorithm": "cart"}, "gini"),
    "ID3": (fasttree.ID3Classifier, {"algorithm": "id3"}, "entropy"),
    "C4.5": (fasttree.C45Classifier, {"algorithm": "c45"}, "entropy"),
}
SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
path, out, criterion, in_folds = sys.argv[1:]
X = pd.read_csv(path, dtype={"x0": "category"})
y, X["x0"] = X.pop("y"), X["x0"].cat.codes
model = DecisionTreeClassifier(criterion=criterion, random_state=0)
if in_folds == "True":
    cross_val_score(model, X, y)
with open(out, "wb") as file:
    pickle.dump(model.fit(X, y), file)
"""


@cache
def table(n_rows):
    """A column of 20 categories, and nine of numbers, one of them with gaps."""
    data = job_of(Case(n_rows, columns="20 categories")).data
    gaps = np.random.default_rng(0).random(n_rows) < 0.1
    return data._replace(X=data.X.assign(x9=data.X["x9"].mask(gaps)))


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("interface", ["train", "estimator", "command"])
@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("n_rows", SIZES)
def test_fit(measure, sized, tmp_path, n_rows, recipe, interface, who):
    """Where fasttree picks a size, scikit-learn grows as many trees, and prunes none."""
    kind, parameters, criterion = RECIPES[recipe]
    data, in_folds = table(sized(n_rows)), "folds" in recipe
    work = f"{recipe} by {interface}, {n_rows:,} rows"
    if interface == "command":
        path, out = data.write_csv(tmp_path / "table.csv"), tmp_path / "model"
        flags = [f"--{name}={value}" for name, value in parameters.items()]
        ours = command("train", path, "--target=y", *flags, "-o", out)
        script = [sys.executable, "-c", SCRIPT, path, out, criterion, str(in_folds)]
        measure.process(work, ours if who == OURS else script, {"scikit-learn": 1})
        return
    frame, coded = data.frame(), category_codes(data.X)
    peer = DecisionTreeClassifier(criterion=criterion, random_state=0)
    estimator = kind(**{name: value for name, value in parameters.items() if name != "algorithm"})
    calls = {
        "train": lambda: fasttree.train(frame, "y", **parameters),
        "estimator": lambda: estimator.fit(data.X, data.y),
        "scikit-learn": lambda: (
            in_folds and cross_val_score(peer, coded, data.y),
            peer.fit(coded, data.y),
        ),
    }
    targets = {"scikit-learn": 10 if n_rows >= LARGE else 1}
    measure(work, calls[interface if who == OURS else who], targets)


@cache
def fitted(who, n_rows):
    X, y, *_ = table(n_rows)
    if who == OURS:
        return fasttree.train(X, y, max_depth=12)
    return DecisionTreeClassifier(max_depth=12, random_state=0).fit(category_codes(X), y)


@pytest.mark.parametrize("who", WHO)
@pytest.mark.parametrize("method", ["predict", "predict_proba", "evaluate", "to_text"])
@pytest.mark.parametrize("n_rows", SIZES)
def test_use(measure, sized, n_rows, method, who):
    """Both start from the data frame, so turning its categories into codes is timed here."""
    model, (X, y, *_) = fitted(who, sized(n_rows)), table(sized(n_rows))
    ours = {"evaluate": lambda: model.evaluate(X, y), "to_text": lambda: model.to_text()}
    peers = {
        "evaluate": lambda: model.score(category_codes(X), y),
        "to_text": lambda: export_text(model, max_depth=12),
    }
    if who == OURS:
        call = ours.get(method, lambda: getattr(model, method)(X))
    else:
        call = peers.get(method, lambda: getattr(model, method)(category_codes(X)))
    measure(f"Tree.{method}, {n_rows:,} rows", call, {"scikit-learn": 1})
