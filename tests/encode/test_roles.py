"""Columns with a role: the groups and the time reach the table, however they are given."""

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.encode.frames import column_values
from fasttree.encode.roles import group_hashes, time_order
from fasttree.training import fit_data


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    return pd.DataFrame(
        {
            "patient": [f"p{k}" for k in rng.integers(0, 40, 200)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, 200), "D"),
            "x": x,
            "y": np.where(x > 0, "ill", "well"),
        }
    )


@pytest.mark.parametrize(("key", "name"), [("groups", "patient"), ("time", "day")])
def test_a_role_is_the_same_from_a_file_a_name_and_a_series(visits, tmp_path, key, name):
    visits.to_csv(path := tmp_path / "visits.csv", index=False)
    ways = [(path, name), (visits, name), (visits, visits[name])]
    ways.append((visits.drop(columns=name), visits[name].to_numpy()))
    tables = [fit_data(data, "y", **{key: given}).rows.part.table for data, given in ways]
    arrays = [table.groups if key == "groups" else table.times for table in tables]
    for table, array in zip(tables, arrays, strict=True):
        assert name not in table.schema.feature_names
        assert array.dtype == (np.uint64 if key == "groups" else np.float64)
        np.testing.assert_array_equal(array, arrays[0])
    assert pd.factorize(arrays[0])[0].tolist() == pd.factorize(visits[name])[0].tolist()


def test_features_may_name_the_time_but_not_the_groups(visits):
    assert fasttree.train(visits, "y", time="day", features=["day", "x"]).feature_names[0] == "day"
    with pytest.raises(fasttree.InputError, match="'patient' is the groups"):
        fasttree.train(visits, "y", groups="patient", features=["patient", "x"])


def test_a_group_has_one_hash_in_every_type():
    columns = [[7, -2], [7.0, -2.0], ["7", "-2"], pd.Categorical([7, -2]), np.int8([7, -2])]
    assert len({group_hashes(column_values(column)).tobytes() for column in columns}) == 1
    assert len(set(group_hashes(column_values(["7", "07", "a", "A", 7.5])))) == 5


def test_ordered_categories_and_dates_as_text_put_rows_in_order():
    seasons = pd.Categorical(["fall", "spring", "summer"], ["spring", "summer", "fall"], True)
    for column in (seasons, ["2024-10-01", "2024-03-01", "2024-07-01"], [10, 3, 7]):
        assert time_order(column_values(column)).argsort().tolist() == [1, 2, 0]
    with pytest.raises(fasttree.InputError, match="no order, such as 'fall'"):
        time_order(column_values(["fall", "spring"]))


@pytest.mark.parametrize(("key", "name"), [("groups", "patient"), ("time", "day")])
def test_a_gap_or_a_wrong_length_is_refused(visits, key, name):
    with pytest.raises(fasttree.InputError, match=f"{key} has 3 values, but the data has 200"):
        fasttree.train(visits, "y", **{key: [1, 2, 3]})
    visits.loc[5, name] = None
    with pytest.raises(fasttree.InputError, match=f"{key} must have a value .* at row 5"):
        fasttree.train(visits, "y", **{key: name})
    visits.loc[5, "y"] = None
    assert len(fit_data(visits, "y", **{key: name}).rows) == 199


def test_an_estimator_takes_a_name_or_an_array(visits):
    X, y = visits[["patient", "x"]], visits["y"]
    named = fasttree.CARTClassifier().fit(X, y, groups="patient")
    beside = fasttree.CARTClassifier().fit(X[["x"]], y, groups=X["patient"])
    assert named.tree_.feature_names == ["x"]
    assert named.predict_proba(X).tolist() == beside.predict_proba(X[["x"]]).tolist()


@pytest.mark.parametrize(("key", "gap"), [("groups", " "), ("time", " "), ("time", "N/A")])
def test_blank_text_is_a_gap(visits, key, gap):
    with pytest.raises(fasttree.InputError, match=f"{key} must have a value .* at row 1,"):
        fasttree.train(visits, "y", **{key: ["2024-01-31", gap] * 100})
