"""At prediction a file is read by the model's schema."""

import datetime as dt

import pandas as pd
import pyarrow as pa
import pytest

import fasttree
from fasttree import InputError
from fasttree.model.schema import Column, Kind, Schema
from fasttree.model.spelling import Spelling
from fasttree.read.batches import read_batches


def schema_of(*columns, **spelling):
    return Schema(columns, Column("y"), spelling=Spelling(**spelling))


def cells(path, column, **spelling):
    batches = read_batches(path, None, [column], schema_of(column, **spelling))
    return pa.concat_tables(batches, promote_options="permissive")[column.name].to_pylist()


def reloaded(path, tmp_path, **options):
    fasttree.train(path, "y", pruning="none", **options).save(tmp_path / "model.json")
    return fasttree.load(tmp_path / "model.json")


def test_type_differs_at_prediction(save):
    tree = fasttree.train(save("c,y\n1,P\n2,Q\nx,R\n"), "y", pruning="none")
    assert tree.predict(save("c\n2\n1\n")).tolist() == ["Q", "P"]


def test_numbers_as_categories_match_in_any_spelling(save):
    tree = fasttree.train(save("c,y\n5,P\n7,Q\n7,Q\n"), "y", categorical_features=["c"])
    assert tree.predict(save("c\n5.0\n7\nother\n")).tolist() == ["P", "Q", "Q"]


def test_labels_with_spaces_from_a_frame_are_matched(save):
    frame = pd.DataFrame({"c": [" a", " b", " b"], "y": ["P", "Q", "Q"]})
    assert fasttree.train(frame, "y").predict(save("c,z\n a,1\na,1\nb,1\n")).tolist() == list("PPQ")


def test_the_spelling_travels_but_a_new_file_may_show_another(save, tmp_path):
    tree = reloaded(save("x;y\n0,5;low\n1,5;low\n900,5;high\n"), tmp_path)
    assert tree.predict(save("x;z\n1,234;a\n")).tolist() == ["low"]
    assert tree.predict(save("x;z\n1.234;a\n")).tolist() == ["high"]
    assert tree.predict(save("x,z\n1.234,a\n")).tolist() == ["low"]
    assert tree.predict(save("x\tz\n1,234\ta\n0.5\ta\n")).tolist() == ["high", "low"]
    assert tree.predict(save("x;z\n1,234;a\n"), decimal=".").tolist() == ["high"]


def test_the_date_order_travels(save, tmp_path):
    tree = reloaded(save("d,y\n15/01/2024,early\n15/09/2024,late\n"), tmp_path)
    assert tree.predict(save("d\n01/12/2024\n")).tolist() == ["late"]
    assert tree.predict(save("d\n01/12/2024\n01/13/2024\n")).tolist() == ["early", "early"]
    assert tree.predict(save("d\n2024-12-01\n")).tolist() == ["late"]


def test_missing_markers_travel(save, tmp_path):
    tree = reloaded(save("x,y\n2,a\n3,a\n9,b\n-999,b\n"), tmp_path, missing_values=[-999])
    assert tree.predict(save("x\n-999\n-998\n")).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("trained", "same", "refused", "cause"),
    [
        ("{}%", "{} %", "{}", "has no unit, but training had '%'"),
        ("{}k", "{}K", "{}000", "has no unit, but training had 'k'"),
        ("{} hp", "{}", "{} kW", "is not in 'hp'"),
        ("${}", "{}.00", "€{}", r"is not in '\$'"),
        ("{}", "{} hp", "{}%", "has the unit '%', but training had bare numbers"),
    ],
)
def test_the_unit_travels(save, tmp_path, trained, same, refused, cause):
    def table(style):
        return save(f"x,y\n{style.format(10)},low\n{style.format(60)},high\n")

    tree = reloaded(table(trained), tmp_path)
    assert tree.predict(table(same)).tolist() == ["low", "high"]
    with pytest.raises(InputError, match=f"line 2: .* in column 'x' {cause}"):
        tree.predict(table(refused))


def test_percentages_and_their_fractions_are_one_table(save, tmp_path):
    path, stored = save("x,y\n10%,low\n60%,high\n"), tmp_path / "t.parquet"
    frame = fasttree.read_table(path)
    frame.to_parquet(stored)
    for training in (path, frame):
        tree = reloaded(training, tmp_path)
        for data in (path, frame, stored):
            assert tree.predict(data).tolist() == ["low", "high"]
    tree = reloaded(path, tmp_path)
    assert tree.predict(save("x\n0.1\n0.6\n"), types={"x": float}).tolist() == ["low", "high"]
    frame.assign(x=[10, 60]).to_parquet(stored)
    for data in (stored, frame.assign(x=[10, 60])):
        with pytest.raises(InputError, match="such as 10, but in training it had percentages"):
            tree.predict(data)


@pytest.mark.filterwarnings("error")
def test_the_encoding_travels(save, tmp_path):
    text = "city,y\nŁódź,tak\nPoznań,nie\nGdańsk,może\n"
    tree = reloaded(save(text, encoding="cp1250"), tmp_path, encoding="cp1250")
    for encoding in ("cp1250", "utf-8", "utf-16"):
        assert tree.evaluate(save(text, encoding=encoding))["accuracy"] == 1


@pytest.mark.parametrize("separator", [":", "\x01"])
def test_an_unusual_separator_travels(save, tmp_path, separator):
    text = "x,at,y\n1,9:05,a\n2,9:30,b\n"
    path = save(text.replace(":", "").replace(",", separator), "train.csv")
    tree = reloaded(path, tmp_path, separator=separator, features=["x"])
    assert tree.predict(path).tolist() == tree.predict(save(text)).tolist() == ["a", "b"]


def test_columns_without_a_header_never_shift(save, tmp_path):
    path = save("a,1,9\nb,9,1\n", "train.csv")
    fasttree.train(path, "column_1", header=False, ignore="column_3", pruning="none").save(
        tmp_path / "model.json"
    )
    tree = fasttree.load(tmp_path / "model.json")
    assert tree.predict(path).tolist() == ["a", "b"]
    unlabelled = save("1,9\n9,1\n")
    with pytest.raises(
        InputError, match=r"2 columns, but training had 3.*--names column_2,column_3"
    ):
        tree.predict(unlabelled, header=False)
    assert tree.predict(unlabelled, names=["column_2", "column_3"]).tolist() == ["a", "b"]
    assert tree.predict(save("column_2\n1\n9\n")).tolist() == ["a", "b"]


@pytest.mark.parametrize(("rows", "target"), [("a,p,r\nb,q,r\n", 0), ("p,r,a\nq,r,b\n", 2)])
def test_a_file_without_header_or_target_is_matched_if_that_is_certain(save, rows, target):
    tree = fasttree.train(save(rows), f"column_{target + 1}", header=False, pruning="none")
    unlabelled = save("q,r\np,r\n")
    assert tree.predict(unlabelled).tolist() == ["b", "a"]
    assert tree.predict(unlabelled, header=False).tolist() == ["b", "a"]


def test_zoned_times_are_read_by_their_own_clock_if_training_had_no_zone(save, tmp_path):
    tree = reloaded(save("t,y\n2024-03-01 09:00,early\n2024-03-01 12:00,late\n"), tmp_path)
    texts = ["2024-03-01 09:00+05:00", "2024-03-01 12:00+05:00"]
    frame = pd.DataFrame({"t": pd.to_datetime(texts)})
    frame.to_parquet(tmp_path / "t.parquet")
    lines = save("".join(f'{{"t": "{text}"}}\n' for text in texts), "t.jsonl")
    for data in (save("t\n" + "\n".join(texts)), frame, tmp_path / "t.parquet", lines):
        assert tree.predict(data).tolist() == ["early", "late"]


def test_verbatim_columns_are_as_written(save):
    path, column = save("id,x\n007,1.50\nNA,2\n"), Column("x")
    [batch] = read_batches(path, None, [column], schema_of(column), verbatim=["ID", "x"])
    assert [cells.to_pylist() for cells in batch.columns] == [
        [1.5, 2],
        ["007", "NA"],
        ["1.50", "2"],
    ]


def test_the_end_of_the_file_settles_its_start(save, small_parts):
    path = save(
        "d,x\n" + "2024-05-05,7\n" * 30 + '01/03/2024,"1,234"\n' * 30 + '03/15/2024,"0,5"\n'
    )
    days = cells(path, Column("d", Kind.DATETIME), date_order="dmy")
    assert days[29:31] == [dt.datetime(2024, 5, 5), dt.datetime(2024, 1, 3)]
    assert cells(path, Column("x")) == [7] * 30 + [1.234] * 30 + [0.5]


def test_what_nothing_settles_is_named(save):
    with pytest.raises(InputError, match="--date-order"):
        cells(save("d\n01/03/2024\n"), Column("d", Kind.DATETIME))
    with pytest.raises(
        InputError, match="line 3: 'ten' in column 'x' is not a number, as in train"
    ):
        cells(save("x\n1\nten\n"), Column("x"))


def test_each_row_comes_out_in_order(save, small_parts):
    assert cells(save("x\n1\n\n3\n\n"), Column("x")) == [1, None, 3]
    path = save("x,z\n" + "".join(f"{i},a\n,\n\n" for i in range(200)))
    assert cells(path, Column("x")) == [cell for i in range(200) for cell in (i, None)][:-1]
    assert sum(map(len, read_batches(path, None, [], schema_of()))) == 399


def test_rows_cannot_be_skipped(save):
    tree = fasttree.train(save("x,y\n5,a\n7,b\n"), "y")
    with pytest.raises(InputError, match="cannot be skipped"):
        tree.predict(save("x\n5\n"), ragged_rows="skip")


def test_only_tested_columns_are_needed_or_parsed(save):
    tree = fasttree.train(save("x,z,y\n5,1,a\n7,1,b\n"), "y")
    assert tree.predict(save("z,x\nnonsense,7\n")).tolist() == ["b"]
    assert tree.predict(save("x\n7\n")).tolist() == ["b"]
    with pytest.raises(InputError, match="no column 'x'"):
        tree.predict(save("z\n7\n"))


@pytest.mark.parametrize("row", ["1.5,a\n", '{"x": 1.5}\n'])
def test_memory_does_not_grow_with_the_file(save, monkeypatch, row):
    monkeypatch.setattr("fasttree.read.delimited.PART_BYTES", 1 << 14)
    monkeypatch.setattr("fasttree.read.stored.JSON_PART_BYTES", 1 << 14)
    path, before = save("x,z\n" * ("," in row) + row * 500_000), pa.total_allocated_bytes()
    batches = read_batches(path, None, [Column("x")], schema_of(), n_threads=2)
    assert max(pa.total_allocated_bytes() - before for _ in batches) < 500_000 * 8 / 5


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("15/01/2024", "17/01/2024"),
        ("2024-01-15 10:00:00", "2024-01-15 11:30:05"),
        ("2024-01-15T10:00:00+02:00", "2024-01-15T11:00:00+02:00"),
        ("9:05", "10:00"),
    ],
)
def test_times_as_categories_match_in_the_file_they_came_from(save, tmp_path, first, second):
    path = save(f"when,y\n{first},P\n{second},Q\n{second},Q\n")
    tree = reloaded(path, tmp_path, categorical_features=["when"])
    assert tree.predict(path).tolist() == ["P", "Q", "Q"]
    as_classes = fasttree.train(path, "when", task="classification", pruning="none")
    assert as_classes.evaluate(path)["accuracy"] == 1
    assert tree.predict(save(f"when\n{first}\nsoon\n")).tolist() == ["P", "Q"]


@pytest.mark.parametrize("label", ["2024-01-15", "2024-01-15T10:00:00", "20240115", "10:00"])
def test_text_that_looks_like_a_time_still_matches(save, label):
    other = label.replace("10", "11").replace("15", "16")
    tree = fasttree.train({"c": [label, other, other]}, list("PQQ"), pruning="none")
    assert tree.predict(save(f"c\n{label}\n{other}\n")).tolist() == ["P", "Q"]


def test_a_word_among_numeric_classes_is_not_dropped_from_the_score(save):
    tree = fasttree.train(save("x,y\n5,0\n7,1\n"), "y", pruning="none")
    assert tree.evaluate(save("x,y\n5,0\n7,2\n7,NA\n"))["accuracy"] == 0.5
    with pytest.raises(InputError, match="line 3: 'maybe' in column 'y' is not a number"):
        tree.evaluate(save("x,y\n5,0\n7,maybe\n"))
