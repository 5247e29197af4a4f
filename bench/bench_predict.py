"""Prediction, saving and loading"""

from functools import cache

import numpy as np
import pytest

import fasttree
from bench import workloads
from bench.peers import LEARNERS, Job
from bench.results import FASTEST, OURS

PEERS = [OURS, "scikit-learn", "XGBoost", "LightGBM"]
# A tree of depth 10 is nearly full at this size, and the peers grow it in seconds.
TRAINING_ROWS = 100_000


@cache
def fitted(who, workload, n_rows):
    data = getattr(workloads, workload)(n_rows)
    learner = LEARNERS[who](Job(data, max_depth=10))
    return learner, learner.fit(learner.prepare(data.X))


def timed_prediction(measure, work, learner, model, X, targets=None):
    """The boosters are timed to their raw scores, without the comparison that gives a class."""
    rows = learner.prepare(X)
    predict = getattr(model, "inplace_predict", model.predict)
    measure(work, lambda: predict(rows), targets)
    measure.note(leaves=learner.n_leaves(model), ns_a_row=measure.timing.seconds * 1e9 / len(X))


@pytest.mark.parametrize("who", PEERS)
def test_dense(measure, sized, who):
    X = workloads.dense(sized(1_000_000)).X
    model = fitted(who, "dense", sized(TRAINING_ROWS))
    timed_prediction(measure, "predict dense, depth 10", *model, X, {"scikit-learn": 8, FASTEST: 3})


@pytest.mark.parametrize("who", PEERS[:2])
@pytest.mark.parametrize("layout", ["float64", "by column", "data frame", "10% missing"])
def test_dense_in_other_layouts(measure, sized, who, layout):
    data = workloads.dense(sized(1_000_000))
    X = {
        "float64": lambda: data.X.astype(np.float64),
        "by column": lambda: np.asfortranarray(data.X),
        "data frame": lambda: data.frame().drop(columns="y"),
        "10% missing": lambda: np.where(
            np.random.default_rng(0).random(data.X.shape, np.float32) < 0.1, np.nan, data.X
        ),
    }[layout]()
    model = fitted(who, "dense", sized(TRAINING_ROWS))
    timed_prediction(measure, f"predict dense, depth 10, {layout}", *model, X)


@pytest.mark.parametrize("who", PEERS)
def test_flights(measure, sized, who):
    model = fitted(who, "flights", sized(327_346))
    timed_prediction(measure, "predict flights, depth 10", *model, workloads.flights().X)


@pytest.mark.parametrize("who", PEERS[:2])
@pytest.mark.parametrize("form", ["array", "dict"])
def test_one_row(measure, sized, who, form):
    """scikit-learn takes no dict, so it gets the array both times."""
    _, model = fitted(who, "dense", sized(TRAINING_ROWS))
    X = workloads.dense(sized(TRAINING_ROWS)).X[:1000]
    rows, predict = list(X[:, None]), model.predict
    if who == OURS:
        predict = model.tree_.predict
        if form == "dict":
            rows = [dict(zip(model.tree_.feature_names, row, strict=True)) for row in X.tolist()]
    work = f"predict 1,000 rows one by one, each as {'an array' if form == 'array' else 'a dict'}"
    measure(work, lambda: list(map(predict, rows)), {"scikit-learn": 5})


@pytest.mark.parametrize("who", [OURS, "the fit"])
@pytest.mark.parametrize("action", ["save", "load"])
def test_saving(measure, sized, tmp_path, who, action):
    data, path = workloads.dense(sized(1_000_000)), tmp_path / "tree.json"

    def fit():
        return fasttree.train(data.X, data.y, pruning="none")

    work, targets = f"{action} the full dense tree", {"the fit": 1 / 2}
    if who != OURS:
        measure(work, fit, targets)
        return
    tree = fit()
    tree.save(path)
    call = tree.save if action == "save" else fasttree.load
    measure(work, lambda: call(path), targets)
    measure.note(leaves=tree.n_leaves, file_MB=path.stat().st_size / 1e6)
