"""A Dataset gives what its table would, and does the work on its features only once."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fasttree
from fasttree import Dataset, InputError
from fasttree.export.saving import to_json
from fasttree.grow.binning import features

N_ROWS = 6000


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N_ROWS)
    city = rng.choice(["Oslo", "Oslo", "OSLO", "Rome", "Lima", None], N_ROWS)
    rows = {
        "x": np.where(rng.random(N_ROWS) < 0.1, np.nan, x),
        "city": np.where(np.arange(N_ROWS) == 7, "Bern", city),
        "size": pd.Categorical(rng.choice([*"SML"], N_ROWS), [*"SML"], ordered=True),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, N_ROWS), "D"),
        "price": [f"${price:.2f}" for price in rng.uniform(1, 9, N_ROWS)],
        "shop": rng.integers(0, 9, N_ROWS),
        "y": x + (city == "Rome") + rng.normal(size=N_ROWS),
    }
    return pd.DataFrame(rows)


@pytest.fixture
def binnings(monkeypatch):
    calls, encode_bins = [], features.encode_bins
    monkeypatch.setattr(features, "encode_bins", lambda *a: calls.append(1) or encode_bins(*a))
    return calls


def assert_same(tree, other):
    assert to_json(tree.model) == to_json(other.model)


def as_kind(kind, frame, tmp_path):
    X = frame.drop(columns="y")
    if kind == "file":
        X.to_csv(tmp_path / "rows.csv", index=False)
        return tmp_path / "rows.csv"
    numbers = X[["x", "shop"]]
    tables = {"frame": X, "numbers": numbers, "array": numbers.to_numpy(np.float32)}
    return sparse.csr_array(numbers.to_numpy()) if kind == "sparse" else tables[kind]


@pytest.mark.filterwarnings("ignore:Column .city. has both")
@pytest.mark.parametrize("kind", ["frame", "numbers", "array", "sparse", "file"])
def test_any_target_and_weights_give_the_tree_of_the_table(frame, tmp_path, kind):
    table, y = as_kind(kind, frame, tmp_path), frame.y.to_numpy()
    dataset = pickle.loads(pickle.dumps(Dataset(table)))
    for target, given in [
        (y, {}),
        (y > 0, {"max_leaf_nodes": 9, "sample_weight": np.arange(N_ROWS) % 7}),  # Bern weighs 0.
        (np.where(y > 2, np.nan, y), {"max_depth": 3, "features": [1, 0]}),
        (np.where(y > 0, "a", "b"), {"algorithm": "c45", "merge_spellings": False}),
        (y, {"max_depth": 3, "ignore": [0]}),
    ]:
        tree = fasttree.train(dataset, target, **given)
        assert_same(tree, fasttree.train(table, target, **given))
        assert_array_equal(tree.predict(dataset), tree.predict(table))


def test_the_cells_are_binned_once(frame, binnings):
    dataset, rng = Dataset(frame, ignore="y"), np.random.default_rng(0)
    for weights in (None, rng.random(N_ROWS), np.arange(N_ROWS) % 2):
        fasttree.train(dataset, rng.normal(size=N_ROWS), sample_weight=weights, max_depth=2)
    fasttree.CARTClassifier(max_depth=2).fit(dataset, frame.y > 0)
    fasttree.cross_validate(dataset, "y", max_depth=2)
    assert len(binnings) == 1


def test_its_own_columns_can_have_roles_and_never_leak(frame):
    dataset, given = Dataset(frame), {"groups": "shop", "time": "day"}
    assert_same(fasttree.train(dataset, "y", **given), fasttree.train(frame, "y", **given))
    assert "y" in fasttree.train(dataset, -frame.y.to_numpy(), max_depth=1).feature_names
    assert "y" not in fasttree.train(dataset, frame.y, max_depth=1).feature_names
    with pytest.warns(UserWarning, match="'y' is left out: it repeats the target"):
        fasttree.train(dataset, frame.y.to_numpy(), max_depth=1)


def test_columns_chosen_for_the_dataset_apply_to_every_fit(frame):
    chosen = {"features": ["shop", "x", "city"], "ignore": "city", "categorical_features": ["shop"]}
    tree = fasttree.train(Dataset(frame, **chosen), "y", max_depth=4)
    assert_same(tree, fasttree.train(frame, "y", max_depth=4, **chosen))
    model = fasttree.CARTRegressor(max_depth=4).fit(Dataset(frame, **chosen), frame.y)
    assert_array_equal(model.predict(Dataset(frame)), tree.predict(frame))


@pytest.mark.filterwarnings("ignore:The data differs")
def test_a_tree_of_another_table_takes_it_in_every_method(frame):
    other = frame[frame.city != "Lima"].iloc[:900, ::-1]  # Its categories have other codes.
    tree, dataset = fasttree.train(other, "y", max_depth=5), Dataset(frame)
    for method in (tree.predict, tree.apply, tree.shap_values):
        assert_array_equal(method(dataset), method(frame))
    assert tree.evaluate(dataset) == tree.evaluate(frame) == tree.evaluate((dataset, frame.y))
    assert tree.candidate_splits(dataset).equals(tree.candidate_splits(frame))
    assert_same(tree.prune("reduced_error", dataset), tree.prune("reduced_error", frame))
    assert tree.leaf_table(dataset).equals(tree.leaf_table(frame))
    assert tree.drift(dataset)["psi"] == tree.drift(frame)["psi"]
    assert_same(tree.refit(dataset), tree.refit(frame))
    assert_same(tree.split(1, "shop", dataset), tree.split(1, "shop", frame))
    assert_same(tree.regrow(1, dataset, max_depth=2), tree.regrow(1, frame, max_depth=2))
    tree = tree.with_intervals(dataset)
    assert_array_equal(tree.predict_interval(dataset), tree.predict_interval(frame))
    with pytest.raises(InputError, match="no column 'x'"):
        tree.predict(Dataset(frame.drop(columns="x")))


@pytest.mark.parametrize("kind", ["array", "columns", "sparse"])
def test_later_changes_to_the_data_do_not_reach_it(frame, kind):
    X = frame[["x", "shop"]].to_numpy(copy=True)
    table = {"array": X, "columns": {"a": X[:, 0]}, "sparse": sparse.csc_array(X)}[kind]
    dataset, tree = Dataset(table), fasttree.train(table, frame.y, max_depth=3)
    (table.data if kind == "sparse" else X)[:] = 1
    assert_same(fasttree.train(dataset, frame.y, max_depth=3), tree)


def test_threads_share_one(frame, binnings):
    X, targets = frame.drop(columns="y"), np.random.default_rng(0).normal(size=(8, N_ROWS))
    dataset = Dataset(X)
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(lambda y: fasttree.train(dataset, y, max_depth=3), targets))
    assert len(binnings) == 1
    for tree, y in zip(trees, targets, strict=True):
        assert_same(tree, fasttree.train(X, y, max_depth=3))


def test_the_target_may_be_a_column_of_the_file_that_was_not_read(frame, tmp_path):
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    tree = fasttree.train(Dataset(path, ignore="y"), frame.y, max_depth=2)
    assert_same(tree, fasttree.train(path, frame.y, ignore="y", max_depth=2))
    assert "y" not in tree.feature_names


def test_mistakes_are_named(frame, tmp_path):
    dataset = Dataset(frame.assign(notes=[[1]] * N_ROWS), ignore=["notes"])
    assert (len(dataset), repr(dataset)) == (N_ROWS, "<Dataset: 6,000 rows, 8 columns>")
    with pytest.raises(InputError, match="The target has 5 values, but the data has 6,000 rows"):
        fasttree.train(dataset, np.arange(5.0))
    with pytest.raises(InputError, match="sample_weight has 5 values, but the data has 6,000"):
        fasttree.train(dataset, "y", sample_weight=np.ones(5))
    with pytest.raises(InputError, match="Column 'notes' cannot be used"):
        fasttree.train(dataset, "notes")
    with pytest.raises(InputError, match="no parameter 'max_depth'"):
        Dataset(frame, max_depth=3)
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match="did not read it from the file"):
        fasttree.train(Dataset(path, ignore="y"), "y")
