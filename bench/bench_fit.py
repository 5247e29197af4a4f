"""Fitting one unpruned CART tree."""

import numpy as np
import pytest

from bench import workloads
from bench.peers import Job, measure_fit
from bench.results import FASTEST, OURS

ALL = [OURS, "scikit-learn", "LightGBM", "XGBoost", "XGBoost exact", "YDF"]
QUICKEST = [OURS, "scikit-learn", "LightGBM"]
# LightGBM's time grows with leaves times rows: minutes on a tree of full depth.
FOR_FULL_DEPTH = [OURS, "scikit-learn", "XGBoost", "YDF"]


def note_memory(measure, work, X):
    if measure.who == OURS and measure.timing.peak_mb is not None:
        share = measure.timing.peak_mb * 1e6 / X.nbytes
        measure.figure(f"{work}: peak memory above the input, over its size", share, at_most=1)


@pytest.mark.parametrize("who", ALL)
def test_dense_depth_10(measure, sized, who):
    data = workloads.dense(sized(1_000_000))
    measure_fit(measure, "dense, depth 10", Job(data, 10), {"scikit-learn": 100, FASTEST: 4})
    note_memory(measure, "dense, depth 10", data.X)


@pytest.mark.parametrize("who", FOR_FULL_DEPTH)
def test_dense_full_depth(measure, sized, who):
    data = workloads.dense(sized(1_000_000))
    measure_fit(measure, "dense, full depth", Job(data), {"scikit-learn": 70, FASTEST: 7})
    note_memory(measure, "dense, full depth", data.X)


@pytest.mark.parametrize("who", [*QUICKEST, "XGBoost"])
def test_dense_regression(measure, sized, who):
    job = Job(workloads.dense(sized(1_000_000), regression=True), 10, regression=True)
    measure_fit(measure, "dense, regression, depth 10", job, {"scikit-learn": 60, FASTEST: 3})


@pytest.mark.parametrize("who", ALL)
def test_flights_depth_10(measure, sized, who):
    job = Job(workloads.flights(sized(327_346)), 10)
    measure_fit(measure, "flights, depth 10", job, {"scikit-learn": 20, FASTEST: 3})


@pytest.mark.parametrize("who", FOR_FULL_DEPTH)
def test_flights_full_depth(measure, sized, who):
    job = Job(workloads.flights(sized(327_346)))
    measure_fit(measure, "flights, full depth", job, {"scikit-learn": 10, FASTEST: 6})


@pytest.mark.parametrize("who", [OURS, "scikit-learn", "YDF"])
def test_fashion(measure, sized, who):
    job = Job(workloads.fashion(sized(60_000)))
    measure_fit(measure, "fashion, full depth", job, {"scikit-learn": 20, FASTEST: 12})


@pytest.mark.parametrize("who", [OURS, "scikit-learn"])
@pytest.mark.parametrize(("name", "target"), [("iris", 1), ("breast_cancer", 6)])
def test_small(measure, who, name, target):
    job = Job(workloads.small(name))
    measure_fit(measure, name.replace("_", " "), job, {"scikit-learn": target})


# Each keeps the order of the values, so that the tree is much the same and only its cost differs.
COLUMN_SHAPES = {
    "float64": lambda X: X.astype(np.float64) * np.pi,
    "skewed": lambda X: np.exp(4 * X),
    "heavily tied": lambda X: (3 * X).round(),
    "timestamp-like": lambda X: 1.7e9 + X.astype(np.float64) * 1e6,
    "column-major": np.asfortranarray,
}


@pytest.mark.parametrize("who", [OURS, "LightGBM", "fasttree on plain dense"])
@pytest.mark.parametrize("shape", [*COLUMN_SHAPES, "sorted"])
def test_column_shapes(measure, sized, shape, who):
    data = workloads.dense(sized(1_000_000))
    if who == "fasttree on plain dense":
        pass
    elif shape == "sorted":
        order = data.X[:, 2].argsort()
        data = data._replace(X=data.X[order], y=data.y[order])
    else:
        data = data._replace(
            X=COLUMN_SHAPES[shape](data.X), X_test=COLUMN_SHAPES[shape](data.X_test)
        )
    targets = {"LightGBM": 4, "fasttree on plain dense": 1 / 1.5}
    measure_fit(measure, f"dense, {shape}, depth 10", Job(data, 10), targets)


@pytest.mark.parametrize("who", ["fasttree on a tenth of the rows", OURS])
def test_ten_times_the_rows(measure, sized, who):
    work, tenth = "dense, 10 million rows, depth 10", "fasttree on a tenth of the rows"
    data = workloads.dense(sized(1_000_000) * (10 if who == OURS else 1))
    measure_fit(measure, work, Job(data, 10), {tenth: 1 / 13})
    workloads.dense.cache_clear()
    if who == OURS and (smaller := measure.earlier(work, tenth)) and smaller.peak_mb:
        growth = measure.timing.peak_mb / smaller.peak_mb
        measure.figure(f"{work}: peak memory over that of a tenth", growth, at_most=13)
