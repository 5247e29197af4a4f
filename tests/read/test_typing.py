"""What a column's cells are read as, and when the reader asks instead."""

import datetime as dt
import math
import struct
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree import InputError
from fasttree.model.schema import Column
from fasttree.model.spelling import Spelling
from fasttree.read._shapes import Shape
from fasttree.read.column_types import CellType, ColumnType
from fasttree.read.convert import convert, string_array
from fasttree.read.inference import TypeInference
from fasttree.read.names import missing_labels
from fasttree.read.options import ReadOptions
from fasttree.read.stats import ColumnStats
from fasttree.read.table import read_arrow
from fasttree.read.text_columns import infer_text_columns, read_as_trained


@pytest.fixture
def column(save):
    def column(cells, separator=",", **options):
        text = f"x{separator}y\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
        options = ReadOptions(header=1, **options)
        return read_arrow(save(text), options).table["x"].to_pylist()

    return column


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None"],
        ["007", "7"],
        ["1", "2", "x"],
        ["2", "3", "4", "5more"] * 50,
        ["true", "false", "maybe"],
        ["0x1F", "0x20"],
        ["1.2.10", "2.0.11"],
        ["12 kg", "15 lb"],
        ["4wd", "None", "4wd"],
        ["10–19", "20–29"],
        [f"{year}-{year % 100 + 1:02}" for year in range(2000, 2014)],
        ["123456789012345678901", "123456789012345678902"],
        ["10-19", "20-29"],
        ["March", "May"],
        ["1,2,3", "4,5,6"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "", "2"], [1, None, None, None, 2]),
        (["+5", ".5", "5.", "-.5e1", "1E3"], [5, 0.5, 5, -5, 1000]),
        (["inf", "-Infinity", "1"], [math.inf, -math.inf, 1]),
        (["1,234", "999"], [1234, 999]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["12,34,567.5"], [1234567.5]),
        (["12%", "0.7 %"], [0.12, 0.007]),
        (["12,50 €", "-3 €", "4,20-"], [12.5, -3, -4.2]),
        (["9223372036854775807", "-1"], [2**63 - 1, -1]),
        (
            ["9:05", "23:59:59.5", "12:01 AM"],
            [dt.time(9, 5), dt.time(23, 59, 59, 500_000), dt.time(0, 1)],
        ),
        (["25:00:00", "0:30"], [dt.timedelta(hours=25), dt.timedelta(minutes=30)]),
        (["-1:30", "0:30"], [-dt.timedelta(minutes=90), dt.timedelta(minutes=30)]),
        (["60 hp", "200hp", "NA", "7.5 HP", "0"], [60, 200, None, 7.5, 0]),
        (["1 year", "2 years"], [1, 2]),
        (["1.200,5 m²", "-3 m2"], [1200.5, -3]),
        (["₹5", "₹1,200"], [5, 1200]),
        (["１２", "3", "－４．５", "1２\u3000"], [12, 3, -4.5, 12]),
        (["２０２４／３／１"], [dt.datetime(2024, 3, 1)]),
        (
            ["Apr-2019", "April 2019", "2019-04", "04/2019", "Apr-19", "2019年4月", "2019-Q2"],
            [dt.datetime(2019, 4, 1)] * 7,
        ),
        (["01.03.2024"], [dt.datetime(2024, 3, 1)]),
        (["1st March 2024", "Sept. 3, 1969"], [dt.datetime(2024, 3, 1), dt.datetime(1969, 9, 3)]),
        (
            ["2024-03-01T12:00+05:30", "2024-03-01 06:30:00 UTC"],
            [dt.datetime(2024, 3, 1, 6, 30, tzinfo=dt.UTC)] * 2,
        ),
    ],
)
def test_values(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2.6", [99_999, 2.6]),
        ("007", ["99999", "007"]),
        ("1,234", [99_999, 1234]),
        ("NA", [99_999, None]),
    ],
)
def test_type_changes_late(column, last, expected):
    assert column([*range(100_000), last])[-2:] == expected


@pytest.mark.parametrize("word", ["oops", "<5", "12 kg", "0x1F", "2024-01-01"])
def test_a_stray_word_is_named(column, word):
    cells = [*range(5000), word, *range(20)]
    with pytest.raises(
        InputError, match=f"line 5002: '{word}' in column 'x' is not a number.*--miss"
    ):
        column(cells)
    assert column(cells, missing_values=word)[4999:5002] == [4999, None, 0]
    assert column(cells, types={"X": "text"})[4999:5001] == ["4999", word]


@pytest.mark.parametrize(("odd", "cause"), [("45 kW", "another unit"), ("ask", "not a number")])
def test_a_stray_cell_among_measures_is_named(column, odd, cause):
    with pytest.raises(InputError, match=f"line 32: '{odd}' .* {cause}"):
        column([*(f"{n} hp" for n in range(50, 80)), odd])


def test_a_unit_that_first_shows_late_is_read(column, small_parts):
    assert column(["5 kg"] * 50 + ["7 kg"]) == [5] * 50 + [7]


def test_a_target_or_a_categorical_column_keeps_its_labels(save):
    rows = "".join(
        f"{n} hp,{36 if n < 70 else 60} months,Jan-20{n % 3 + 10}\n" for n in range(50, 90)
    )
    path = save("power,term,month\n" + rows)
    assert read_arrow(path, target="term").table["term"][0].as_py() == "36 months"
    assert read_arrow(path, target="power").table["power"][0].as_py() == 50
    labelled = read_arrow(path, categorical=["power", "month"]).table.to_pylist()[0]
    assert labelled == {"power": "50 hp", "term": 36, "month": "Jan-2012"}


@pytest.mark.parametrize(
    ("labels", "missing"),
    [
        (["yes", "no", "?", "N/A", "#DIV/0!", "NA"], {"?", "N/A", "#DIV/0!", "NA"}),
        (["EU", "NA", "APAC"], set()),
        (["Y", "N", "NA"], {"NA"}),
        (["+", "-", "None", "unknown", 3], set()),
    ],
)
def test_labels_that_mean_no_target(labels, missing):
    assert missing_labels(labels) == missing


def test_text_in_memory_is_typed_as_a_file_is():
    columns = {
        "charge": ["29,85", " ", None, "1.889"],
        "rate": pa.chunked_array([["10%"], ["5%"]]),
        "day": ["15/03/2024", "01/04/2024"],
        "zip": ["1234", "75001"],
        "word": ["a", "1.5"],
        "empty": [None, " "],
    }
    arrays, spelling = infer_text_columns(columns)
    assert {name: array.to_pylist() for name, array in arrays.items()} == {
        "charge": [29.85, None, None, 1889],
        "rate": [0.1, 0.05],
        "day": [dt.datetime(2024, 3, 15), dt.datetime(2024, 4, 1)],
    }
    assert spelling == Spelling(",", "dmy", units=(("rate", "%"),))
    assert read_as_trained(Column("charge"), ["1.234"], spelling).to_pylist() == [1234]
    with pytest.raises(InputError, match=r"^'10' in column 'rate' has no unit.*with %$"):
        read_as_trained(Column("rate"), ["10"], spelling)
    with pytest.warns(UserWarning, match="'ask' in column 'x' is not a number"):
        assert infer_text_columns({"x": ["1.5", "2.5", "3.5", "ask"]})[0] == {}


def test_one_frequent_word_among_measurements_is_a_stray(column):
    with pytest.raises(InputError, match="'pending'"):
        column(["pending"] * 300 + [i / 8 for i in range(100)])


def test_a_column_that_is_not_read_raises_nothing(save):
    path = save("x,z,y\n" + "".join(f"{i}.5,{i % 3},{i % 2}\n" for i in range(50)) + "oops,1,1\n")
    assert fasttree.train(path, "y", ignore="x").feature_names == ["z"]
    assert fasttree.train(path, "y", categorical_features=["x"]).feature_names == ["x", "z"]


@pytest.mark.parametrize(
    ("cells", "separator", "message", "options", "first"),
    [
        (
            ["01/03/24"],
            ",",
            "line 2: '01/03/24' .* --date-order dmy",
            {"date_order": "mdy"},
            dt.datetime(2024, 1, 3),
        ),
        (["24-03-15"], ",", "--date-order ymd", {"date_order": "ymd"}, dt.datetime(2024, 3, 15)),
        (["1,234"], ";", "line 2: '1,234' .* --decimal", {"decimal": ","}, 1.234),
        (["1.234", "5"], ";", "--decimal", {"decimal": ","}, 1234),
        (["1,234"], "\t", "--decimal", {"decimal": "."}, 1234),
        (["1,234", "1.5", "2,5"], ",", "--decimal", {"decimal": "."}, 1234),
        (["$5", "€5"], ",", "line 3: '€5' .* another unit", {"types": {"x": "number"}}, 5),
        (["5%", "7"], ",", "line 3: '7' .* another unit", {"types": {"x": "text"}}, "5%"),
        (
            ["13/01/2024", "01/13/2024"],
            ",",
            "line 3: '01/13/2024'",
            {"types": {"x": str}},
            "13/01/2024",
        ),
        (
            ["2024-01-01T00:00Z", "2024-01-01"],
            ",",
            "line 3.* no time zone",
            {"missing_values": ["2024-01-01T00:00Z"]},
            None,
        ),
    ],
)
def test_ambiguity_is_named_and_an_option_settles_it(
    column, cells, separator, message, options, first
):
    with pytest.raises(InputError, match=message):
        column(cells, separator)
    assert column(cells, separator, **options)[0] == first


def test_another_column_settles_the_mark_and_the_order(save):
    reading = read_arrow(save("a;b;c;d\n1.234;0,5;01/03/2024;15/03/2024\n"))
    assert reading.table.to_pylist()[0]["a"] == 1234
    assert reading.table.to_pylist()[0]["c"] == dt.datetime(2024, 3, 1)
    assert reading.spelling == Spelling(",", "dmy")


def test_markers_match_as_numbers_and_as_text(column):
    assert column(["1.5", "-999.0", " -999"], missing_values=[-999]) == [1.5, None, None]
    assert column(["1,5", "-9,5"], ";", missing_values=["-9,5"]) == [1.5, None]
    assert column(["a", " ? "], missing_values="?") == ["a", None]


def test_given_types(column):
    assert column(["007", "7"], types={"x": "number"}) == [7, 7]
    with pytest.raises(InputError, match="line 3: 'x' in column 'x' is not a number"):
        column(["1", "x"], types={"x": "number"})


def converted(cells, wanted):
    return convert(string_array(cells), wanted, (), str)


@given(
    st.lists(st.floats(allow_nan=False), min_size=1),
    st.sampled_from(["{!r}", "{:,.4f}", "{:.9e}", "{:.25g}"]),
)
def test_floats_are_those_that_python_reads(numbers, style):
    cells = [style.format(number) for number in numbers]
    array, _ = converted(cells, ColumnType(CellType.NUMBER, wide=True))
    for read, cell in zip(array.to_pylist(), cells, strict=True):
        assert struct.pack("d", read + 0.0) == struct.pack("d", float(cell.replace(",", "")) + 0.0)


@given(st.lists(st.datetimes(dt.datetime(1000, 1, 1)), min_size=1))
def test_dates_are_those_that_python_writes(moments):
    styles = {
        "%Y-%m-%dT%H:%M:%S.%f": None,
        "%d/%m/%Y %I:%M:%S.%f %p": "dmy",
        "%m-%d-%Y %H:%M:%S,%f": "mdy",
    }
    for style, order in styles.items():
        cells = [moment.strftime(style) for moment in moments]
        assert (
            converted(cells, ColumnType(CellType.DATE, date_order=order))[0].to_pylist() == moments
        )


@given(st.lists(st.text("0123456789.,-/: eE%$()TZ'Ma年\xa0", max_size=12), min_size=1), st.data())
def test_the_evidence_of_parts_settles_as_that_of_the_whole(cells, data):
    cut = data.draw(st.integers(0, len(cells)))
    text = ColumnType(CellType.TEXT, mixed=True)
    whole = converted(cells, text)[1]
    merged = ColumnStats.total(converted(part, text)[1] for part in (cells[:cut], cells[cut:]))
    assert merged.counts == whole.counts
    one, other = (TypeInference().types({"x": e})["x"] for e in (whole, merged))
    assert one == other
    assert bool(one.problem) == bool(other.problem)
    values = converted(cells, replace(one, mixed=False))[0]
    assert len(values) - values.null_count == whole.count(
        one.cell_type.value | Shape.MEASURE * one.measured
    )
