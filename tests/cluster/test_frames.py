"""Dask data frames through every interface, with the schema that the whole table would get."""

import os
import pickle
import platform
import time
from operator import attrgetter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree import CARTClassifier, CARTRegressor, ID3Classifier, InputError
from fasttree.cluster import statistics
from fasttree.cluster.configuration import ClusterConfiguration
from fasttree.cluster.labelled import labelled
from fasttree.cluster.payload import Payload
from fasttree.encode.infer import FeatureOptions, infer_features
from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.values import Labels
from fasttree.training import fit_data
from tests.cluster.partitioning import (
    assert_identical,
    assert_same_up_to_rounding,
    both_trees,
    partitioned,
    table,
)

pytestmark = pytest.mark.usefixtures("client")


def test_columns_are_judged_by_the_whole_table():
    n = 300
    frame = table(0, n).assign(
        late_text=[None] * 200 + ["a", "b"] * 50,
        late_number=pd.Series([None] * 200 + [*range(100)], dtype=object),
        number_then_word=pd.Series([1, 2] * 100 + ["x", 2] * 50, dtype=object),
        once_in_each_part=[f"k{i % 100}" for i in range(n)],
        identifier=[f"id{i}" for i in range(n)],
        day=pd.date_range("2024-01-01", periods=n, tz="Asia/Tokyo"),
        code=np.arange(n) // 70,
        only_without_target=["rare"] * 5 + ["usual", "other"] * 100 + ["usual"] * 95,
    )
    frame.loc[:4, "y"] = None
    with pytest.warns(UserWarning, match="'identifier' is left out") as warned:
        trees = both_trees(frame, pruning="none", categorical_features=["code"])
    assert len(warned) == 2
    assert "once_in_each_part" in trees[0].feature_names
    assert_identical(*trees)


def test_a_class_of_no_weight_brings_no_categories():
    frame = table(1, 300, n_classes=3)
    frame["text4"] = frame["text4"].mask(frame["y"] == "class01", "theirs")
    assert_identical(*both_trees(frame, max_depth=3, class_weight={"class01": 0}))


def test_unknown_categories_are_united_and_sorted():
    frame = table(2, 300).sort_values("text4", ascending=False)
    tree = fasttree.train(partitioned(frame).astype({"text4": "category"}), "y", max_depth=4)
    assert_identical(tree, fasttree.train(frame, "y", max_depth=4))


@pytest.mark.parametrize(
    ("values", "is_regression"),
    [
        (np.arange(300) // 100, False),
        (np.arange(300) // 2, True),
        (np.arange(300) // 100 / 2, True),
    ],
)
def test_the_task_follows_all_the_partitions(values, is_regression):
    tree = fasttree.train(partitioned(table(0, 300).assign(y=values)), "y", max_depth=1)
    assert tree.model.schema.is_regression == is_regression


def test_past_the_limit_only_some_labels_are_kept(monkeypatch):
    monkeypatch.setattr(statistics, "MAX_CATEGORIES", 3)
    monkeypatch.setattr(statistics, "LABELS_PAST_LIMIT", 2)
    columns = [Labels(np.array([0, 1, 1]), [*labels]) for labels in ("ab", "cd")]
    parts = [statistics.PartialStatistics.of(c, LabelStatistics.of(c)) for c in columns]
    whole = statistics.PartialStatistics.total(parts).complete("id")
    assert (len(whole.labels), whole.n_single, whole.n_rows) == (2, 2, 6)
    with pytest.raises(InputError, match="'id' has more than 1,000,000 categories"):
        infer_features(FeatureOptions(("id",), [0]), {0: whole})


def test_a_target_that_is_a_column_of_the_data_is_no_feature():
    data = partitioned(table(0, 300), "empty")
    assert "y" not in fasttree.train(data, data["y"].copy(), max_depth=1).feature_names


@pytest.mark.parametrize("n_classes", [2, 0])
def test_a_column_that_repeats_the_target_in_every_partition_is_left_out(n_classes):
    frame = table(0, 300, n_classes=n_classes)
    frame["nearly"] = frame["y"].mask(frame.index == 299)
    data, trees = partitioned(frame, "empty"), []
    options = {"max_depth": 2, "task": "classification" if n_classes else "regression"}
    for each in (data, frame):
        with pytest.warns(UserWarning, match="'y'.*repeats the target"):
            trees.append(fasttree.train(each, each["y"].rename("label"), **options))
    assert_same_up_to_rounding(*trees)
    assert "y" not in trees[0].feature_names
    assert "nearly" in trees[0].feature_names


def test_an_estimator_keeps_every_column_of_x():
    data = partitioned(table(0, 300))
    assert "y" in CARTClassifier(max_depth=1).fit(data, data["y"]).tree_.feature_names


def test_validation_data_of_no_known_class_is_refused():
    frame = table(0, 300)
    held = partitioned(frame.assign(y=frame["y"] + "."))
    with pytest.raises(InputError, match="No row is of a class that the tree knows"):
        fasttree.train(partitioned(frame), "y", pruning="reduced_error", validation_data=held)


def test_estimators_fit_and_predict_on_parquet_files(tmp_path):
    frame = table(3, 900, weights="whole", kinds=("normal", "text", "tied", "normal"))
    dd.from_pandas(frame, 6).to_parquet(tmp_path)
    data, names = dd.read_parquet(tmp_path), list(frame)[:3]
    for estimator in (CARTClassifier(max_depth=5), ID3Classifier(max_depth=3)):
        expected = pickle.loads(pickle.dumps(estimator)).fit(frame[names], frame.y, frame.w)
        estimator.fit(data[names], data.y, data.w)
        assert_identical(estimator.tree_, expected.tree_)
        assert list(estimator.feature_names_in_) == names
        assert list(estimator.classes_) == list(expected.classes_)
        predicted, shares = estimator.predict(data).compute(), estimator.predict_proba(data)
        assert list(predicted) == list(expected.predict(frame))
        assert list(shares.columns) == list(expected.classes_)
        np.testing.assert_array_equal(shares.compute(), expected.predict_proba(frame))
        assert estimator.score(data[names], data.y) == expected.score(frame, frame.y)


def test_dask_arrays():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 3)), rng.normal(size=500)
    model = CARTRegressor(max_depth=3).fit(da.from_array(X, (200, 3)), da.from_array(y, 200))
    expected = CARTRegressor(max_depth=3).fit(X, y).predict(X)
    np.testing.assert_allclose(model.predict(da.from_array(X, (100, 3))).compute(), expected)
    np.testing.assert_allclose(model.predict(X), expected)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_tree_predicts_lazily_and_scores_in_place(n_classes):
    frame = table(4, 600, n_classes=n_classes, missing=0.1, weights="real")
    frame.index = frame.index * 2 + 5
    task = "classification" if n_classes else "regression"
    tree, data = fasttree.train(frame, "y", max_depth=4, task=task), partitioned(frame, "empty")
    for method in (tree.predict, tree.apply):
        lazy = method(data)
        assert isinstance(lazy, dd.Series)
        assert lazy.compute().to_dict() == dict(zip(frame.index, method(frame), strict=True))
    scores, expected = (tree.evaluate(rows, sample_weight="w") for rows in (data, frame))
    assert str(scores) == str(expected)
    with pytest.raises(InputError, match="normal0"):
        tree.predict(data.drop(columns="normal0"))
    with pytest.raises(InputError, match="fits in memory"):
        tree.shap_values(data)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"algorithm": "c45"}, r"C4\.5 does not run on a cluster"),
        (None, {"criterion": "absolute_error"}, "absolute_error"),
        (None, {"pruning": "error_based"}, "subtree_raising=False"),
        (None, {"cv": [([0], [1])]}, "count of folds"),
        (None, {"n_jobs": 2}, "n_jobs"),
        (None, {"sample_weight": np.ones(90)}, "Dask series"),
        (None, {"memory_limit": "1GB"}, "--workers"),
        (None, {"workers": 0}, "whole number"),
        (None, {"workers": 1, "memory_limit": "lots"}, "such as 4GB"),
        (None, {"separator": ";"}, "not a file"),
        (lambda f: f[:0], {}, "0 sample"),
        (lambda f: f.assign(y=np.nan), {}, "No row has a value"),
        (lambda f: f.assign(w=0.0), {"sample_weight": "w"}, "Every weight is zero"),
        (lambda f: f.assign(w=-1.0), {"sample_weight": "w"}, "not negative"),
        (lambda f: f.assign(y=np.arange(90) // 2), {}, "45 distinct whole numbers"),
        (lambda f: f.assign(y=np.arange(90) - 1), {"criterion": "poisson"}, "no negative"),
        (lambda f: f.assign(y=[np.inf] + [0.5, 2.5] * 44 + [1]), {}, "infinity"),
    ],
)
def test_refusals(change, options, message):
    frame = table(0, 90)
    with pytest.raises(InputError, match=message):
        fasttree.train(partitioned(change(frame) if change else frame), "y", **options)


def test_a_target_with_other_partitions_is_refused():
    frame = table(0, 90)
    X = partitioned(frame.drop(columns="y"))
    with pytest.raises(InputError, match="has 4 partitions, but the data has 3"):
        CARTClassifier().fit(X, partitioned(frame, "skewed").y)
    with pytest.raises(InputError, match="30 rows, but 20 targets"):
        CARTClassifier().fit(X, partitioned(frame[:60]).y)


def test_a_payload_that_spills_comes_back_aligned_and_no_larger():
    from distributed.protocol import deserialize_bytes, serialize_bytelist

    column = np.arange(100_000, dtype=np.float32)
    payload = Payload({"odd": np.zeros(3, np.uint8), "column": column, "again": column})
    spilled = b"".join(serialize_bytelist(payload, compression=False))
    assert column.nbytes < payload.__sizeof__() < len(spilled) < column.nbytes + 1000
    back = deserialize_bytes(spilled).content
    assert back["column"] is back["again"]
    assert back["column"].flags.aligned
    np.testing.assert_array_equal(back["column"], column)


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or "FASTTREE_SANITIZER" in os.environ,
    reason="needs the malloc of glibc",
)
def test_a_worker_near_its_limit_gives_freed_memory_back():
    def fragment(dask_worker):
        """Frees 380 MB in blocks that lie between blocks still in use."""
        blocks = [bytes([1]) * 30_000 for _ in range(14_000)]
        dask_worker.kept = blocks[::11]
        del blocks
        return dask_worker.monitor.get_process_memory()

    with ClusterConfiguration(workers=1, memory_limit="700MB").connected() as workers:
        (before,) = workers.client.run(fragment).values()
        for _ in range(100):
            (now,) = workers.client.run(
                lambda dask_worker: dask_worker.monitor.get_process_memory()
            ).values()
            if now < before - 200e6:
                break
            time.sleep(0.1)
    assert now < before - 200e6


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize(("key", "field"), [("groups", "groups"), ("time", "times")])
def test_each_partition_has_its_groups_or_times(client, key, field, beside):
    frame = table(0, 300).assign(week=np.arange(300) % 17)
    parts = dd.from_pandas(frame, npartitions=3)
    data, given = (parts.drop(columns="week"), parts["week"]) if beside else (parts, "week")
    distributed = fit_data(data, "y", **{key: given}).rows.table
    in_memory = fit_data(frame, "y", **{key: "week"}).rows.part.table
    arrays = distributed.workers.each(attrgetter(field), distributed.tables)
    arrays = distributed.workers.fetch_all(arrays)
    np.testing.assert_array_equal(np.concatenate(arrays), getattr(in_memory, field))
    assert distributed.schema.feature_names == in_memory.schema.feature_names


@pytest.mark.filterwarnings("ignore:Column .* is left out")
@pytest.mark.parametrize("n_classes", [0, 2])
def test_identifiers_spellings_and_text_are_judged_as_in_memory(n_classes):
    n, rng = 9000, np.random.default_rng(0)
    frame = table(0, n, n_classes=n_classes, missing=0.1).assign(
        customer=np.arange(n) + 10_001,
        user_id=rng.choice(10**9, n, replace=False),
        shop_id=np.arange(n) % 900,
        day=np.arange(n),
        income=rng.integers(20_000, 29_000, n),
        city=["OSLO"] * 3000 + ["Oslo", "Oslo", "Ｏｓｌｏ", "Bergen"] * 1500,
        charges=["7", " "] * 1500 + [f"{k / 4}" for k in range(6000)],
    )
    frame["y"] = frame["y"].astype(str).mask(frame.index % 100 == 0, "?")
    if n_classes:
        frame.loc[:999, "y"] = frame.loc[:999, "y"].str.upper()
    trees = both_trees(frame, max_depth=3)
    assert_same_up_to_rounding(*trees)
    schema = trees[0].model.schema
    assert schema == trees[1].model.schema
    assert schema.feature_names[-5:] == ("shop_id", "day", "income", "city", "charges")
    assert not {"customer", "user_id"} & set(schema.feature_names)
    assert [len(column.categories) for column in schema.features[-2:]] == [2, 0]
    assert len(schema.classes) == n_classes


def test_counts_do_not_become_classes():
    frame = table(0, 900).assign(y=np.random.default_rng(0).poisson(2, 900))
    with pytest.raises(InputError, match="task="):
        fasttree.train(partitioned(frame), "y")


def test_further_rows_need_only_tested_columns_and_get_one_warning():
    frame = pd.DataFrame({"wood": ["oak", "elm"] * 150, "age": 1.5, "y": ["P", "Q"] * 150})
    encoder = fasttree.train(frame, "y", max_depth=1)._predictor.encoder
    later = frame.drop(columns="age")
    later.loc[::10, "wood"], later.loc[1, "y"] = "ash", "?"
    with ClusterConfiguration().connected() as workers:
        with pytest.warns(UserWarning, match="30 of 300 rows, most often 'ash'") as warned:
            _, sample = labelled(workers, encoder, partitioned(later))
        assert (len(warned), len(sample)) == (1, 299)
        with pytest.raises(InputError, match=r"'Q\.' in 150 of its rows where training had 'Q'"):
            labelled(workers, encoder, partitioned(frame.replace({"y": {"Q": "Q."}})))


def test_exposure_gives_the_same_rates_and_scores(client):
    frame = table(0, 900).drop(columns="y")
    rng = np.random.default_rng(0)
    frame["years"] = rng.integers(0, 8, 900) / 4
    frame["claims"] = rng.poisson(frame["years"] * 3)
    parts = dd.from_pandas(frame, npartitions=3)
    expected = fasttree.train(frame, "claims", exposure="years", max_depth=2)
    tree = fasttree.train(parts, "claims", exposure=parts["years"], max_depth=2)
    assert tree.model.schema == expected.model.schema
    np.testing.assert_allclose(tree.predict(frame), expected.predict(frame))
    assert tree.evaluate(parts)["rmse"] == pytest.approx(expected.evaluate(frame)["rmse"])


def test_cross_validate_gives_the_same_scores(client):
    frame = table(0, 600).assign(week=np.arange(600) % 17)
    parts, given = dd.from_pandas(frame, npartitions=2), {"groups": "week", "max_depth": 2}
    expected = fasttree.cross_validate(frame, "y", 2, **given)
    pd.testing.assert_frame_equal(fasttree.cross_validate(parts, "y", 2, **given), expected)
    with pytest.raises(fasttree.InputError, match="class_weight on a cluster"):
        fasttree.cross_validate(parts, "y", class_weight="balanced")
