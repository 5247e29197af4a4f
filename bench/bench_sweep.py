"""Fitting tables of many shapes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from bench.peers import Job, measure_fit
from bench.results import FASTEST, OURS
from bench.workloads import Workload

LARGE = 100_000  # From this many rows, a fit is held to the targets for large tables.


class Case(NamedTuple):
    n_rows: int = 200_000
    n_columns: int = 10
    n_classes: int = 2  # 0 for regression
    columns: str = "uniform"  # a key of COLUMNS
    max_depth: int | None = 10
    positives: float = 0.5
    noise: float = 0.5
    weighted: bool = False
    n_threads: int | None = None
    options: tuple = ()

    @property
    def peers(self):
        """LightGBM has no single tree for many classes, and takes minutes at full depth."""
        # XGBoost's takes no categories, and gigabytes when it is deep or has hundreds of classes.
        plain = self.n_classes <= 10 and self.max_depth == 10 and self.columns == "uniform"
        if self.n_rows < LARGE or self.options or (self.n_classes > 2 and not plain):
            return ["scikit-learn"]
        quickest = self.n_classes <= 2 and self.max_depth is not None
        binned = "LightGBM" if quickest else "XGBoost"
        return [binned] if self.n_rows > 1_000_000 else ["scikit-learn", binned]


def with_categories(X, n_categories):
    """The first column as categories, in an order that says nothing of the target."""
    codes = np.random.default_rng(0).permutation(n_categories)[(X[:, 0] * n_categories).astype(int)]
    labels = [f"c{code}" for code in range(n_categories)]
    frame = pd.DataFrame(X.astype(np.float32)).add_prefix("x")
    return frame.assign(x0=pd.Categorical.from_codes(codes, labels))


# Each takes uniform float64 columns, after the target has been made from them.
COLUMNS = {
    "uniform": lambda X: X.astype(np.float32),
    "sorted": lambda X: X.astype(np.float32),
    "mostly constant": lambda X: np.where(np.arange(X.shape[1]) < 3, X, 1).astype(np.float32),
    "mostly zero": lambda X: np.where(X > 0.95, X, 0).astype(np.float32),
    "sparse": lambda X: scipy.sparse.csc_matrix(np.where(X > 0.98, X, 0).astype(np.float32)),
    "binary": lambda X: (X > 0.5).astype(np.float32),
    "five-valued": lambda X: (5 * X).astype(np.int64),
    "heavy-tailed": lambda X: np.tan(np.pi * (X - 0.5)),
    "nearly equal": lambda X: 1000 + X / 10,
    "near copies": lambda X: (X[:, :1] + 1e-3 * X).astype(np.float32),
    "whole numbers": lambda X: (X * 1000).astype(np.int64),
    "missing": lambda X: np.where(X * 1e6 % 1 < 0.3, np.nan, X).astype(np.float32),
    "20 categories": lambda X: with_categories(X, 20),
    "100 categories": lambda X: with_categories(X, 100),
    "50,000 categories": lambda X: with_categories(X, 50_000),
}
CASES = {
    "100 rows": Case(100, max_depth=None),
    "1,000 rows": Case(1000, max_depth=None),
    "10,000 rows": Case(10_000, max_depth=None),
    "100,000 rows": Case(100_000),
    "1 million rows": Case(1_000_000),
    "10 million rows": Case(10_000_000),
    "100 rows, regression": Case(100, n_classes=0, max_depth=None),
    "100 rows, 5,000 columns": Case(100, 5000, max_depth=None),
    "1 column": Case(1_000_000, 1),
    "1 column, 100,000 rows": Case(100_000, 1),
    "1 column, regression": Case(n_columns=1, n_classes=0),
    "2 columns": Case(1_000_000, 2),
    "100 columns": Case(100_000, 100),
    "5,000 columns": Case(4000, 5000),
    "a stump": Case(max_depth=1),
    "full depth": Case(max_depth=None),
    "10 classes": Case(n_classes=10),
    "10 classes, depth 14": Case(100_000, n_classes=10, max_depth=14),
    "200 classes": Case(n_classes=200),
    "0.1% positives": Case(positives=0.001),
    "pure noise": Case(noise=1e6),
    "pure noise, 1 million rows": Case(1_000_000, noise=1e6),
    "pure noise, full depth": Case(100_000, noise=1e6, max_depth=None),
    "regression": Case(n_classes=0),
    "regression, full depth": Case(100_000, n_classes=0, max_depth=None),
    "regression, pure noise": Case(n_classes=0, noise=1e6),
    "real weights": Case(weighted=True),
    "real weights, full depth": Case(100_000, weighted=True, max_depth=None),
    "real weights, regression": Case(n_classes=0, weighted=True),
    "one thread": Case(n_threads=1),
    "one thread, full depth": Case(n_threads=1, max_depth=None),
    "30% missing": Case(columns="missing"),
    "30% missing, regression": Case(columns="missing", n_classes=0),
    "100 categories": Case(columns="100 categories"),
    "100 categories, 10 classes": Case(columns="100 categories", n_classes=10),
    "50,000 categories": Case(columns="50,000 categories"),
    "50,000 categories, 10 classes": Case(100_000, columns="50,000 categories", n_classes=10),
    "sparse columns": Case(n_columns=100, columns="sparse"),
    "five-valued columns, full depth": Case(columns="five-valued", max_depth=None),
    "binary columns, full depth": Case(100_000, 30, columns="binary", max_depth=None),
    "mostly zero columns, full depth": Case(100_000, columns="mostly zero", max_depth=None),
    "1 column, regression, full depth": Case(100_000, 1, n_classes=0, max_depth=None),
    "one column drawn for each node": Case(options=(("max_features", 1),)),
    "one column drawn, regression, full depth": Case(
        100_000, n_classes=0, max_depth=None, options=(("max_features", 1),)
    ),
    "every column monotonic": Case(n_classes=0, options=(("monotonic_cst", (1, -1) * 5),)),
    "absolute error": Case(100_000, n_classes=0, options=(("criterion", "absolute_error"),)),
}
CASES |= {
    f"{name} columns": Case(columns=name)
    for name in COLUMNS
    if name not in ("uniform", "missing", "sparse") and "categories" not in name
}
TENTHS = {"1 million rows": "100,000 rows", "10 million rows": "1 million rows"}


@lru_cache(maxsize=1)
def job_of(case):
    rng = np.random.default_rng(7)
    X = rng.random((case.n_rows, case.n_columns))
    if case.columns == "sorted":
        X = X[X[:, 0].argsort()]
    waves = (np.sin((3 + j) * X[:, j]) / (1 + j / 3) for j in range(min(case.n_columns, 8)))
    y = sum(waves) + case.noise * rng.standard_normal(case.n_rows)
    if case.n_classes:
        shares = (
            np.linspace(0, 1, case.n_classes + 1)[1:-1]
            if case.n_classes > 2
            else [1 - case.positives]
        )
        y = np.searchsorted(np.quantile(y, shares), y)
    weights = rng.lognormal(size=case.n_rows) if case.weighted else None
    data = Workload(COLUMNS[case.columns](X), y)
    return Job(data, case.max_depth, not case.n_classes, weights, case.n_threads, case.options)


@pytest.mark.parametrize(
    ("name", "who"), [(name, who) for name, case in CASES.items() for who in [OURS, *case.peers]]
)
def test_sweep(measure, sized, name, who):
    case = CASES[name]
    targets = {"scikit-learn": 10 if case.n_rows >= LARGE else 1}
    if case.peers != ["scikit-learn"]:
        targets[FASTEST] = 1
    job = job_of(case._replace(n_rows=sized(case.n_rows)))
    measure_fit(measure, f"sweep: {name}", job, targets)
    if who == OURS and (tenth := measure.earlier(f"sweep: {TENTHS.get(name)}", OURS)):
        growth = measure.timing.seconds / tenth.seconds
        measure.figure(f"sweep: {name}, time over that of a tenth", growth, at_most=13)
