"""Identifiers are left out, real features are kept, and counts do not become classes."""

import warnings

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import InputError
from fasttree.encode.statistics import WholeNumbers

N = 400
RNG = np.random.default_rng(0)
SCATTERED = np.sort(RNG.choice(10**6, N, replace=False))
IDENTIFIERS = [
    *[(name, np.arange(10001, 10001 + N)) for name in ("customer_id", "customer", "kunde")],
    *[(name, SCATTERED) for name in ("id", "PassengerId", "CUSTID", "Account No.", "用户编号")],
    *[(name, np.arange(N)) for name in ("Unnamed: 0", "index", "Sr No", "row", "#", "rownames")],
    ("user_id", np.repeat(SCATTERED[::2], 2)),
    ("order_id", np.where(np.arange(N) % 50, SCATTERED, np.nan)),
    ("uid", SCATTERED + 2**62),
    ("record", RNG.permutation(N + 30)[:N]),
]
FEATURES = [
    *[(name, np.arange(1, N + 1)) for name in ("day", "t", "x", "week_no", "atomic_number")],
    *[(name, np.arange(1600, 1600 + N)) for name in ("year", "built")],
    *[
        (name, SCATTERED)
        for name in ("income", "amount_paid", "price_index", "invoice", "uric acid")
    ],
    ("timestamp", np.arange(N) + 1_700_000_000),
    ("store_id", np.arange(N) % 12),
    ("id", np.arange(N) / 8),
]


def table(name, values):
    return pd.DataFrame({"noise": RNG.normal(size=N), name: values, "y": np.arange(N) >= N // 2})


def in_each_form(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_parquet(folder / "t.parquet")
    numbers = frame.astype({"y": int})  # A frame of numbers alone is read as one matrix.
    return [
        (frame, "y"),
        (folder / "t.csv", "y"),
        (folder / "t.parquet", "y"),
        (numbers.drop(columns="y"), frame["y"].tolist()),
    ]


@pytest.mark.parametrize(("name", "values"), IDENTIFIERS, ids=[name for name, _ in IDENTIFIERS])
def test_a_numeric_identifier_is_left_out(name, values, tmp_path):
    frame = table(name, values)
    for data, target in in_each_form(frame, tmp_path):
        with pytest.warns(UserWarning, match="is left out"):
            assert fasttree.train(data, target, max_depth=1).feature_names == ["noise"]
    with pytest.warns(UserWarning, match="is left out"):
        fasttree.CARTClassifier(max_depth=1).fit(frame[["noise", name]], frame["y"])
    assert fasttree.train(frame, "y", features=[name], max_depth=1).feature_names == [name]


@pytest.mark.parametrize(("name", "values"), FEATURES, ids=[name for name, _ in FEATURES])
def test_a_measurement_is_kept(name, values, tmp_path):
    with warnings.catch_warnings(action="error"):
        for data, target in in_each_form(table(name, values)[[name, "noise", "y"]], tmp_path):
            assert fasttree.train(data, target, max_depth=1).feature_names == [name, "noise"]


def test_a_small_table_splits_on_the_level_and_not_on_titles():
    levels = np.arange(1, 11)
    jobs = pd.DataFrame({"title": list("abcdefghij"), "level": levels, "pay": 1000.5 * levels**2})
    with pytest.warns(UserWarning, match="'title' is left out"):
        tree = fasttree.train(jobs, "pay", pruning="none")
    assert tree.predict({"title": "new", "level": 3}) == jobs["pay"][2]
    assert fasttree.train(jobs, "pay", ignore="level").feature_names == ["title"]


@pytest.mark.parametrize("step", [1, 1000, 832_040])
def test_the_sketch_of_distinct_values_adds_up_and_estimates_well(step):
    numbers = np.r_[np.arange(60_000), np.arange(20_000)] * step
    whole = WholeNumbers.of(numbers)
    parts = WholeNumbers.total([WholeNumbers.of(part) for part in np.array_split(numbers, 7)])
    assert (parts.n_distinct, parts.n_single) == (whole.n_distinct, whole.n_single)
    assert (whole.n_distinct, whole.n_single) == pytest.approx((60_000, 40_000), rel=0.06)


def classes_of(y):
    return fasttree.train({"x": np.arange(len(y))}, y, max_depth=1).classes


@pytest.mark.parametrize("n_rows", [300, 5000])
@pytest.mark.parametrize("mean", [0.8, 2, 4, 8])
def test_counts_never_silently_become_classes(mean, n_rows):
    for seed in range(20):
        with pytest.raises(InputError, match="task="):
            classes_of(np.random.default_rng(seed).poisson(mean, n_rows))


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        (0, [18] * 10),
        (1, [400, 90, 30, 8, 1]),
        (0, [900, 90, 10]),
        (0, [700, 150, 100, 50]),
        (1, [2118, 2833, 357, 27, 94, 173, 205]),
        (0, [30, 34] * 13),
    ],
)
def test_digits_ratings_and_codes_are_classes(first, rows):
    codes = np.arange(len(rows)) + first
    assert classes_of(np.repeat(codes, rows)).tolist() == codes.tolist()


def features_beside(numbers):
    rng, n = np.random.default_rng(0), len(numbers)
    rows = {"kdn": numbers, "x": rng.normal(size=n), "y": np.arange(n) < n // 2}
    return fasttree.train(rows, "y", max_depth=1).feature_names


@pytest.mark.parametrize("n_rows", [400, 20_000])
@pytest.mark.parametrize("step", [1, 2, 10])
@pytest.mark.parametrize("is_even", [False, True])
def test_a_numbering_with_gaps_is_left_out_under_any_name(n_rows, step, is_even):
    drawn = np.sort(np.random.default_rng(0).choice(n_rows * step, n_rows, replace=False))
    with pytest.warns(UserWarning, match="'kdn' is left out"):
        assert features_beside(10_001 + (np.arange(n_rows) * step if is_even else drawn)) == ["x"]


@pytest.mark.parametrize("n_rows", [30, 100, 400, 20_000])
@pytest.mark.parametrize("width", [1, 3, 10, 100])
def test_measurements_and_dates_in_order_are_kept(n_rows, width):
    for seed in range(5):
        incomes = 30_000 + np.random.default_rng(seed).integers(0, n_rows * width, n_rows)
        assert "kdn" in features_beside(np.sort(incomes))
    days = pd.date_range("2024-01-01", periods=min(n_rows, 365)).strftime("%Y%m%d").astype(int)
    assert "kdn" in features_beside(days.to_numpy())
