"""The same table gives the same tree and the same answers, whatever holds it."""

import datetime as dt
import pickle
import tracemalloc
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fasttree
from fasttree import InputError
from tests.support.random_tables import random_table


def grown(X, y, **parameters):
    return fasttree.train(X, y, pruning="none", **parameters)


def with_none(frame):
    return frame.astype(object).where(frame.notna(), None)


def polars(frame):
    return pytest.importorskip("polars").from_pandas(frame)


def chunked(frame):
    table = pa.Table.from_pandas(pd.concat([frame[:3], frame]), preserve_index=False)
    return pa.concat_tables([table[3:14], table[14:14], table[14:]])


HOLDERS = {
    "object": with_none,
    "nullable": lambda frame: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.Table.from_pandas,
    "Arrow in chunks": chunked,
    "Arrow slice": lambda frame: chunked(frame).combine_chunks(),
    "record batch": pa.RecordBatch.from_pandas,
    "polars": polars,
    "lazy polars": lambda frame: polars(frame).lazy(),
    "dict of lists": lambda frame: with_none(frame).to_dict("list"),
    "dict of Series": lambda frame: dict(frame.items()),
    "list of dicts": lambda frame: frame.to_dict("records"),
}


@pytest.fixture(scope="module", params=[0, 0.15])
def mixed(request):
    kinds = ("normal", "text", "tied", "boolean")
    X, y, _ = random_table(0, 300, 3, kinds, missing=request.param)
    X["when"] = pd.Timestamp("2024-03-01") + pd.to_timedelta((X.pop("normal0") * 99).round(), "h")
    X["span"] = pd.to_timedelta(np.arange(300) % 17, "m")
    X["zoned"] = X["when"][::-1].to_numpy()
    X["zoned"] = X["zoned"].dt.tz_localize("UTC")
    return X, y, grown(X, y)


@pytest.mark.parametrize("holder", HOLDERS)
def test_tables_of_every_library(mixed, holder):
    X, y, expected = mixed
    assert (expected.feature_importances > 0).all()
    held = HOLDERS[holder](X)
    assert pickle.dumps(grown(held, y)) == pickle.dumps(expected)
    assert (expected.apply(held) == expected.apply(X)).all()


def test_rows_without_names(mixed):
    X, y, expected = mixed
    for rows in with_none(X).to_numpy(), with_none(X).to_numpy().tolist():
        assert (grown(rows, y).nodes.threshold == expected.nodes.threshold).all()
        assert (expected.apply(rows) == expected.apply(X)).all()


def test_one_row_in_each_form(mixed):
    X, _, tree = mixed
    for i, leaf in enumerate(tree.apply(X[:40])):
        row = X.iloc[i]
        for form in row, row.to_dict(), row.tolist(), row.to_numpy(), X[i : i + 1]:
            assert tree.apply(form).tolist() == [leaf]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", ">f8", "g", "i1", "i2", "i4", "i8", "u1", "u8", "O", "U"]
)
def test_arrays_of_every_dtype(dtype, order):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 100, (200, 4)), rng.integers(0, 2, 200)
    expected, typed = grown(X.astype(float), y), X.astype(dtype, order)
    assert pickle.dumps(grown(typed, y)) == pickle.dumps(expected)
    assert (expected.predict(typed) == y).all()
    assert (expected.predict(typed[::-2]) == y[::-2]).all()


def test_memory_mapped_masked_and_structured_arrays(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 2)), rng.integers(0, 2, 100)
    X[::7, 1] = np.nan
    np.save(tmp_path / "X.npy", X)
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    structured = np.rec.fromarrays(X.T, names="x0,x1")
    for held in np.load(tmp_path / "X.npy", mmap_mode="r"), masked, structured, X.tolist():
        assert str(grown(held, y)) == str(grown(X, y))


@pytest.mark.parametrize("as_frame", [False, True])
def test_numbers_are_not_copied(as_frame):
    X = np.random.default_rng(0).normal(size=(50_000, 40))
    y = X[:, 0] > 0
    held = pd.DataFrame(X) if as_frame else X
    tree = fasttree.train(held, y, max_depth=1)
    tracemalloc.start()
    fasttree.train(held, y, max_depth=1)
    tree.predict(held)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("layout", ["csr_matrix", "csc_array", "coo_array", "lil_matrix"])
@pytest.mark.parametrize("n_rows", [200, 6000])
def test_sparse_matrices(layout, n_rows):
    sparse = pytest.importorskip("scipy.sparse")
    rng = np.random.default_rng(0)
    X = (
        rng.integers(-9, 9, (n_rows, 6))
        / 4
        * (rng.random((n_rows, 6)) < [0, 0.02, 0.2, 0.5, 0.9, 1])
    )
    y = X.sum(axis=1) + rng.normal(size=n_rows) > 0
    held, expected = getattr(sparse, layout)(X), grown(X, y, categorical_features=[3])
    assert pickle.dumps(grown(held, y, categorical_features=[3])) == pickle.dumps(expected)
    assert (expected.apply(held) == expected.apply(X)).all()


def test_a_sparse_matrix_is_not_made_dense():
    sparse = pytest.importorskip("scipy.sparse")
    X = sparse.random(20_000, 500, 0.002, "csr", random_state=0)
    y = X[:, :50].sum(axis=1).A1 > 0
    tracemalloc.start()
    fasttree.train(X, y, max_depth=3).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 500 * 8 / 3


def test_only_polars_enum_declares_categories():
    pl = pytest.importorskip("polars")
    text = pl.DataFrame({"c": list("bcab"), "y": list("QPPQ")})
    assert pickle.dumps(grown(text.cast(pl.Categorical), "y")) == pickle.dumps(grown(text, "y"))
    tree = grown(text.cast({"c": pl.Enum(list("cbaz"))}), "y")
    assert tree.model.schema.features[0].categories == tuple("cbaz")


@pytest.mark.parametrize(
    "column",
    [
        [dt.date(2020, 1, 1), dt.date(2021, 1, 1), None],
        [dt.time(8), dt.time(9, 30), None],
        [dt.timedelta(1), dt.timedelta(2), None],
        [Decimal("0.1"), Decimal("0.2"), None],
        [b"a", b"b", None],
        [1, "one", None],
        [2**70, 2**80, None],
        np.array(["2020-01", "2020-02", "NaT"], "datetime64[M]"),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.cut([1, 5, np.nan], [0, 2, 9]),
        pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-02", None])),
        pd.arrays.SparseArray([0.0, 1.0, np.nan]),
    ],
)
@pytest.mark.parametrize("categorical", [None, ["x"]])
def test_uncommon_columns(column, categorical):
    data = pd.DataFrame({"x": column})
    tree = pickle.loads(pickle.dumps(grown(data, [0, 1, 1], categorical_features=categorical)))
    assert tree.predict(data).tolist() == [0, 1, 1]
    assert [tree.predict({"x": cell})[0] for cell in data.x] == [0, 1, 1]


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2**70, 2**80],
        [Decimal(1), 2.5, np.float32(3)],
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 8), np.datetime64("2020-01-01T09")],
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 8), dt.datetime(2020, 1, 1, 9)],
    ],
)
def test_numbers_and_dates_of_mixed_types_keep_their_order(cells):
    tree = grown({"x": [*cells, None]}, [0, 1, 0, 0])
    assert tree.nodes.test.max() == 1
    assert tree.predict({"x": cells}).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "labels",
    [["a", "b"], [1, 0], ["1", 0], pd.Index([pd.NA, "b"], object), [("a", "b"), ("a", "c")]],
)
def test_pandas_columns_under_labels_of_any_type(labels):
    frame = pd.DataFrame({"text": list("pqpq"), "number": [1, 2, 3, 4]})
    frame.columns = pd.Index(labels)
    tree = grown(frame, [0, 0, 1, 1])
    assert (tree.nodes.feature[0], tree.nodes.threshold[0]) == (1, 2.5)
    assert tree.predict(frame.iloc[::-1, ::-1]).tolist() == [1, 1, 0, 0]


def test_a_pandas_index_in_an_arrow_table_is_no_feature():
    table = pa.Table.from_pandas(pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 4]))
    assert (table.num_columns, grown(table, [0, 1, 0]).feature_names) == (2, ["x"])


def test_large_codes_stay_apart_as_categories():
    data = pd.DataFrame({"x": pd.array([2**60, 2**60 + 1, None], "Int64"), "z": 0.5})
    for rows in data, data[:2].astype({"x": "int64"}):
        y = [0, 1, 2][: len(rows)]
        assert grown(rows, y, categorical_features=["x"]).predict(rows).tolist() == y


def test_dates_print_as_dates_and_may_come_as_text():
    tree = grown({"day": pd.to_datetime(["2024-01-01", "2024-01-03"])}, [0, 1])
    assert "2024-01-02" in str(tree)
    assert tree.predict({"day": ["2024-01-02", "2024-01-02 00:01"]}).tolist() == [0, 1]


def test_time_zones():
    clock = pd.Series(pd.to_datetime(["2024-06-01 08:00", "2024-06-01 10:00"]))
    tokyo = clock.dt.tz_localize("Asia/Tokyo")
    zoned, plain = grown({"t": tokyo}, [0, 1]), grown({"t": clock}, [0, 1])
    for tree, times in (zoned, tokyo.dt.tz_convert("UTC")), (zoned, clock), (plain, tokyo):
        assert tree.predict({"t": times}).tolist() == [0, 1]
        assert [tree.predict({"t": time})[0] for time in times] == [0, 1]


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        ([False, True], ["false", "TRUE"]),
        ([False, True], [0, 1]),
        (["FALSE", "TRUE"], [False, True]),
        ([1, 2], ["1", "2.0"]),
        ([1.0, 2.5], ["1", "2.5"]),
    ],
)
def test_categories_match_whatever_their_type(trained, later):
    tree = grown({"c": trained}, ["P", "Q"], categorical_features=["c"])
    assert tree.predict({"c": later}).tolist() == ["P", "Q"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"x": [*np.arange(50) / 7, "n/a"]}, "holds numbers, but also 'n/a'"),
        ({"x": [[1], [2]]}, "'x' cannot be used"),
        ({"x": [1j, 2j]}, "Complex"),
        ({"x": [1, 2], "z": [1]}, "same length"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros(2), "Reshape"),
        (np.zeros((0, 3)), "0 sample"),
        (np.zeros((2, 0)), "0 feature"),
        (None, "Expected a table"),
        (np.broadcast_to(np.int8(0), (2**31, 1)), "limit"),
    ],
)
def test_unusable_data(X, message):
    n_rows = len(X["x"]) if isinstance(X, dict) else 2
    with pytest.raises(InputError, match=message):
        grown(X, np.arange(n_rows) % 2)


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ({"b": [1]}, "no column 'a'"),
        ({"b": 1}, "no column 'a'"),
        ({"a": "much", "b": 1}, "'a' must hold numbers, but has 'much'"),
        ({"a": pd.to_datetime(["2020-01-01"]), "b": [1]}, "'a' must hold numbers, but has dates"),
        (np.zeros((1, 5)), "5 columns"),
    ],
)
def test_unusable_data_at_prediction(later, message):
    with pytest.raises(InputError, match=message):
        grown({"a": [1, 2], "b": [0, 0]}, [0, 1]).predict(later)


def test_extra_and_untested_columns_are_not_read():
    tree = grown({"a": [1, 2], "b": [0, 0]}, [0, 1])
    assert tree.predict({"more": [[], []], "b": ["?", "!"], "A": [2, 1]}).tolist() == [1, 0]


def test_no_rows_give_no_answers(mixed):
    X, _, tree = mixed
    for nothing in X[:0], with_none(X)[:0], pa.Table.from_pandas(X)[:0]:
        assert tree.predict_proba(nothing).shape == (0, 3)


def test_named_tuples_and_nested_dicts_are_matched_by_name():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 9, 9, 9]})
    tree, turned = grown(X, list("PPQQ")), X[["b", "a"]]
    for data in list(turned.itertuples(index=False)), list(X.itertuples()), turned.to_dict():
        assert tree.predict(data).tolist() == list("PPQQ")
    assert tree.predict(next(turned.itertuples(index=False))).tolist() == ["P"]
    spaced = X.rename(columns={"a": "a b"})
    rows = list(spaced.itertuples(index=False))
    assert grown(spaced, list("PPQQ")).predict(rows).tolist() == list("PPQQ")


def test_wide_polars_integers_and_uuids():
    pl = pytest.importorskip("polars")
    wide = pl.DataFrame({"x": pl.Series([1, 2, 2**100], dtype=pl.Int128)})
    assert grown(wide, list("PPQ")).predict(wide).tolist() == list("PPQ")
    keys = [uuid.UUID(int=number) for number in (1, 2, 2)]
    assert grown({"key": keys}, list("PQQ")).predict({"key": str(keys[0])}).tolist() == ["P"]
    assert grown({"key": keys}, list("PQQ")).predict({"key": keys[0]}).tolist() == ["P"]


def test_what_is_no_table_is_named():
    with pytest.raises(InputError, match="got generator"):
        grown((row for row in [[1], [2]]), list("PQ"))


def test_a_number_matches_its_code_with_leading_zeros():
    tree = grown({"zip": ["01234", "75001", "75001"]}, list("PQQ"))
    assert tree.predict({"zip": [1234, 75001]}).tolist() == ["P", "Q"]
    assert tree.predict({"zip": "1234"}).tolist() == ["P"]
    two_spellings = grown({"code": ["007", "07", "x", "x", "x"]}, list("PPQQQ"))
    assert two_spellings.predict({"code": 7}).tolist() == ["Q"]
