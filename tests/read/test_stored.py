"""Formats whose cells have types of their own: Parquet, Excel, ARFF and JSON Lines."""

import datetime as dt
import gzip

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fasttree
from fasttree import InputError
from fasttree.read.table import read_arrow


@pytest.fixture
def workbook(tmp_path):
    """Saves lists of rows as the sheets of a workbook."""
    pytest.importorskip("python_calamine")

    def workbook(**sheets):
        book = pytest.importorskip("openpyxl").Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def test_a_stored_index_is_no_feature_unless_it_is_named(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5] * 2, "y": list("aabb")})
    path = tmp_path / "t.parquet"
    frame.set_axis(pd.Index([0.5, 2.5, 7.5, 9.5], name="key")).to_parquet(path)
    assert list(fasttree.read_table(path)) == ["x", "y"]
    assert fasttree.train(path, "y").feature_names == ["x"]
    assert fasttree.train(path, "y", ignore="key").feature_names == ["x"]
    tree = fasttree.train(path, "y", features=["key"], pruning="none")
    assert tree.predict(path).tolist() == list("aabb")


def test_a_folder_that_dask_wrote(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5] * 2, "y": list("aabb")})
    pytest.importorskip("dask.dataframe").from_pandas(frame, 2).to_parquet(tmp_path)
    assert read_arrow(tmp_path).table.to_pydict() == frame.to_dict("list")


def test_a_partitioned_folder_is_what_pyarrow_reads(tmp_path):
    for region, year, labels in [
        ("east", 2023, pa.array(["a", "b"])),
        ("far%20west", 2024, pa.array(["b", "c"]).dictionary_encode()),
        ("__HIVE_DEFAULT_PARTITION__", 2024, pa.array(["a", None])),
    ]:
        folder = tmp_path / f"region={region}" / f"year={year}"
        folder.mkdir(parents=True)
        pq.write_table(pa.table({"label": labels, "x": [1, 2]}), folder / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    expected = ds.dataset(tmp_path, partitioning="hive").to_table().to_pydict()
    assert expected["region"][-1] == "far west"
    for source in (tmp_path, [str(tmp_path)], str(tmp_path / "**")):
        assert read_arrow(source).table.to_pydict() == expected
    assert read_arrow(folder / "part-0.parquet").table.column_names == ["label", "x"]
    for feature, target in [("year", "region"), ("label", "x")]:
        tree = fasttree.train(
            tmp_path, target, features=[feature], task="classification", pruning="none"
        )
        assert tree.n_leaves > 1
        assert tree.predict(tmp_path).tolist() == tree.predict(pd.DataFrame(expected)).tolist()


def test_int96_times_keep_their_year(tmp_path):
    table = pa.table({"until": [dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1)]})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_arrow(tmp_path / "t").table.to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1.234, 5], {"decimal": ","}, [1.234, 5]),
        ([1.234, "2,5"], {}, [1.234, 2.5]),
        ([0.5, "1,234", "2,5"], {}, [0.5, 1.234, 2.5]),
        ([1.234, "1.234"], {"decimal": ","}, [1.234, 1234]),
        ([1.234, "high"], {}, ["1.234", "high"]),
        ([0.5, -9.5], {"missing_values": [-9.5]}, [0.5, None]),
        ([0.5, "a"], {"missing_values": [0.5]}, [None, "a"]),
        ([-dt.timedelta(minutes=90), dt.timedelta(seconds=59.5)], {}, None),
        ([dt.timedelta(minutes=90), dt.timedelta(hours=2)], {}, None),
    ],
)
def test_a_stored_cell_is_not_guessed_again(workbook, read, cells, options, expected):
    path = workbook(data=[["x", "y"], *([cell, "a"] for cell in cells)])
    assert read(path.read_bytes(), **options)["x"] == (expected or cells)


def test_another_column_of_a_sheet_settles_the_mark(workbook):
    path = workbook(data=[["a", "b"], ["2.074", "1.234,5"]])
    assert read_arrow(path).table.to_pylist() == [{"a": 2074, "b": 1234.5}]


@pytest.mark.parametrize("cover", [[["Read me"]], [["Note"], ["See the next sheet"]]])
def test_an_error_on_the_first_sheet_lists_the_sheets(workbook, cover):
    path = workbook(Cover=cover, Data=[["x", "y"], [1.5, "a"], [2.5, "b"]])
    sheets = "sheet 'Cover' of 'Cover', 'Data'; --sheet"
    with pytest.raises(InputError, match=sheets):
        fasttree.train(path, "y")
    with pytest.raises(InputError, match=sheets):
        fasttree.train(path, "y", sheet="Data", pruning="none").predict(path)


ARFF = """% A comment, with 'quotes'
@RELATION weather
@attribute 'the sky' {sunny, 'light rain', Föhn, snow}
@attribute grade {3, 1, 2} % from 0 to 100%
@attribute heat REAL
@attribute day date "yyyy-MM-dd"
@attribute note string
@data
sunny, 1, 20.5, 2024-03-01, '007'
% another comment
'light rain',3,?,2024-03-02,'a, b'
{0 Föhn, 2 7, 3 ?, 4 c}
"""


def test_stored_text_may_mix_whole_numbers_and_words(read):
    seats = [*map(str, range(20)), "C"]
    assert read("".join(f'{{"seat": "{seat}"}}\n' for seat in seats)) == {"seat": seats}


def test_arff(save):
    for path in (save(ARFF), save(gzip.compress(ARFF.replace("\n", "\r\n").encode()), "packed")):
        assert read_arrow(path).table.to_pydict() == {
            "the sky": ["sunny", "light rain", "Föhn"],
            "grade": ["1", "3", "3"],
            "heat": [20.5, None, 7],
            "day": [dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 2), None],
            "note": ["007", "a, b", "c"],
        }
    frame = fasttree.read_table(path)
    assert list(frame["the sky"].cat.categories) == ["sunny", "light rain", "Föhn", "snow"]
    assert list(frame["grade"].cat.categories) == ["3", "1", "2"]


@pytest.mark.parametrize("part_bytes", [16, 1 << 20])
def test_json_lines(read, monkeypatch, part_bytes):
    monkeypatch.setattr("fasttree.read.stored.JSON_PART_BYTES", part_bytes)
    lines = (
        '\ufeff{"x": 1, "zip": "1234", "day": "2024-03-01", "ok": null}\r\n\n'
        '{"zip": "75001", "x": 2.5, "day": "2024-03-02T10:00:00.5", "ok": true, "late": "é"}'
    )
    assert read(lines) == {
        "x": [1, 2.5],
        "zip": ["1234", "75001"],
        "day": [dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 2, 10, 0, 0, 500_000)],
        "ok": [None, True],
        "late": [None, "é"],
    }
