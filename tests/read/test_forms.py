"""A table saved in each way that people save one reads as the clean file does."""

import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import sys
import unicodedata
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import fasttree
from fasttree.read.options import ReadOptions
from fasttree.read.table import read_arrow
from fasttree.read.text import EncodingGuessWarning

NAMES = ["city", "amount", "visits", "joined", "member", "churn"]
ROWS = [
    ["Köln", 1234.5, 3, dt.datetime(2024, 3, 1), True, "no"],
    ["São Paulo", -20.25, 1200, dt.datetime(2024, 3, 15), False, "yes"],
    ['York, "New"', 1200000.0, 0, dt.datetime(2023, 12, 25), True, "no"],
    ["two\nlines", None, 45, dt.datetime(2024, 2, 29), None, "yes"],
    [None, 0.125, 7, None, False, "no"],
    ["Köln", 980.0, None, dt.datetime(2024, 11, 2), True, "yes"],
    ["Zürich; Genève", 15.75, 12, dt.datetime(2022, 1, 31), False, "yes"],
    ["São Paulo", 310.5, 2, dt.datetime(2024, 7, 4), True, "no"],
]
EXPECTED = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


def written(
    number=repr, date="%Y-%m-%d", truth=str, missing="", text=str, extra=(), end="\n", **dialect
):
    def cell(name, value):
        if value is None:
            return "" if name == "city" else missing
        if isinstance(value, dt.datetime):
            return value.strftime(date)
        return {str: text, bool: truth}.get(type(value), number)(value)

    out = io.StringIO()
    rows = [NAMES, *([cell(*pair) for pair in zip(NAMES, row, strict=True)] for row in ROWS)]
    csv.writer(out, lineterminator=end, **dialect).writerows([*row, *extra] for row in rows)
    return out.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


CLEAN = written()
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
    "clean": CLEAN,
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "decimal commas": written(lambda n: repr(n).replace(".", ","), delimiter=";"),
    "quoted decimal commas": written(lambda n: repr(n).replace(".", ",")),
    "thousands commas": written("{:,}".format),
    "thousands points": written(german, delimiter=";"),
    "thousands spaces": written(lambda n: german(n).replace(".", "\xa0"), delimiter=";"),
    "thousands apostrophes": written(lambda n: f"{n:,}".replace(",", "'"), delimiter=";"),
    "currency": written(lambda n: f"${n:,}" if n >= 0 else f"(${-n})"),
    "exponents": written("{:.8E}".format),
    "typographic minus": written(lambda n: repr(n).replace("-", "−")),
    "whole numbers with a point": written(lambda n: repr(float(n))),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": written(end="\r", quoting=csv.QUOTE_ALL),
    "CR CR LF": written(end="\r\r\n"),
    "no last line break": CLEAN.rstrip(),
    "title": "Customers\n\n" + CLEAN,
    "padded title": "Customers,,,,,\n,,,,,\n" + CLEAN,
    "title with a separator": "Customers, spring 2024\nExported,2024-05-01\n\n" + CLEAN,
    "comments": "# made by; a script\n# version 2\n" + CLEAN,
    "sep line": "sep=;\n" + written(delimiter=";"),
    "group names": "Who,,What,,Status,Result\n" + CLEAN,
    "empty rows": f"\n{HEADER}\n\n,,,,,\n{BODY},,,,,\n  \n\n",
    "empty columns": written(extra=["", ""]),
    "trailing separator": written(extra=[""]),
    "trailing separator in the data": HEADER + "\n" + written(extra=[""]).split("\n", 1)[1],
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "repeated header": CLEAN.replace("Zürich", HEADER + "\nZürich"),
    "spaces around cells": written(" {} ".format, " %Y-%m-%d", text=" {}\xa0".format),
    "spaces around names": HEADER.replace(",", " , ") + "\n" + BODY,
    "spaces before quotes": written(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "TRUE": written(truth=lambda truth: str(truth).upper()),
    "true": written(truth=lambda truth: str(truth).lower()),
    **{f"missing {m}": written(missing=m) for m in ["NA", "n/a", "NaN", "NULL", "?", "-", "#N/A"]},
    **{
        f"dates {date}": written(date=date)
        for date in [
            "%Y-%m-%dT%H:%M:%S",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%m/%d/%y %I:%M %p",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%a, %d %b %Y",
            "%Y年%m月%d日",
        ]
    },
}


def assert_reads_as_clean(source, **options):
    table = read_arrow(source, ReadOptions(**options)).table
    assert table.to_pydict() == EXPECTED
    assert [str(kind) for kind in table.schema.types[1:3]] == ["double", "int64"]


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table_tree_and_predictions(save, form):
    clean, path = save(CLEAN, "clean.csv"), save(FORMS[form])
    assert_reads_as_clean(path)
    tree = fasttree.train(clean, "churn", pruning="none")
    assert fasttree.train(path, "churn", pruning="none").to_dict() == tree.to_dict()
    kept_empty_rows = form == "empty rows"
    assert tree.predict(path).tolist()[kept_empty_rows:] == EXPECTED["churn"]


@pytest.mark.parametrize("form", FORMS)
def test_form_in_many_parts(save, small_parts, form):
    assert_reads_as_clean(save(FORMS[form]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "utf-8-sig"])
def test_encodings(save, encoding):
    assert_reads_as_clean(save(written(delimiter="\t", end="\r\n"), encoding=encoding))


@pytest.mark.parametrize("name", ["watermelon2", "watermelon3", "loan"])
def test_gbk(save, examples, name):
    clean = examples / f"{name}.csv"
    with pytest.warns(EncodingGuessWarning):
        reading = read_arrow(save(clean.read_text("utf-8"), encoding="gbk"))
    assert reading.table.equals(read_arrow(clean).table)
    assert "gb18030" in reading.notes[0]


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "About the data")
        archive.writestr("__MACOSX/._table.csv", b"\0\5")
        archive.writestr("data/table.csv", data)
    return out.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd, zipped])
def test_compression(save, pack):
    packed = pack(CLEAN.encode("utf-16"))
    assert_reads_as_clean(save(packed))
    with pytest.raises(fasttree.InputError, match="damaged or cut short"):
        read_arrow(save(packed[:-30]))


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow.parquet").write_table(pa.table(EXPECTED), tmp_path / "t")
    assert_reads_as_clean(tmp_path / "t")
    tree = fasttree.train(tmp_path / "t", "churn", pruning="none")
    assert tree.predict(tmp_path / "t").tolist() == EXPECTED["churn"]


def test_parquet_keeps_its_types_unless_told(tmp_path):
    frame = pd.DataFrame({"code": ["1", "2"], "n": [5, -999], "size": pd.Categorical(["s", "l"])})
    frame.set_axis([7, 3]).to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(fasttree.read_table(tmp_path / "t.parquet"), frame)
    told = fasttree.read_table(
        tmp_path / "t.parquet", types={"code": int}, missing_values=[-999, "l"]
    )
    assert told["code"].tolist() == [1, 2]
    assert told[["n", "size"]].isna().to_numpy().tolist() == [[False, False], [True, True]]


def test_excel(tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Customers"], [], *([None, *row] for row in [NAMES, *ROWS])]:
        book.active.append(row)
    for row in [["code", "took"], ["007", dt.timedelta(hours=30)], [7, dt.timedelta(minutes=1)]]:
        (book["Other"] if "Other" in book else book.create_sheet("Other")).append(row)
    path = tmp_path / "book.xlsx"
    book.save(path)
    assert_reads_as_clean(path)
    assert "'Other'" in read_arrow(path).notes[0]
    for sheet in ("other", 2):
        other = fasttree.read_table(path, sheet=sheet)
        assert other["code"].tolist() == ["007", "7"]
        assert other["took"].dt.total_seconds().tolist() == [108_000, 60]
    with pytest.raises(fasttree.InputError, match="no sheet 'x'; its sheets are"):
        fasttree.read_table(path, sheet="x")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_reads_as_clean("-")


def test_several_files_match_by_name_and_share_their_types(save, tmp_path):
    first = save("n,code,day\n1,5,01/03/2024\n", "part1.csv")
    empty = save("n,code,day\n", "part2.csv")
    last = save("Day;N;Code\n15/03/2024;2,5;x\n", "part3.csv")
    days = [dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 15)]
    for source in ([first, empty, last], str(tmp_path / "part*.csv")):
        assert read_arrow(source).table.to_pydict() == {
            "n": [1, 2.5],
            "code": ["5", "x"],
            "day": days,
        }
    with pytest.raises(fasttree.InputError, match=r"more\.csv has columns that .* lacks: 'z'"):
        read_arrow([first, save("n,code,day,z\n1,2,,4\n", "more.csv")])


def test_a_name_with_glob_characters_is_a_name(save):
    assert_reads_as_clean(str(save(CLEAN, "table [1].csv")))


def test_names_in_another_case(save):
    tree = fasttree.train(save(CLEAN), "CHURN", ignore=["City"], pruning="none")
    assert tree.feature_names == NAMES[1:-1]
    assert tree.predict(save(HEADER.upper() + "\n" + BODY)).tolist() == EXPECTED["churn"]


def test_read_table_returns_pandas_types(save):
    frame = fasttree.read_table(save(CLEAN))
    assert [dtype.kind for dtype in frame.dtypes] == list("OffMbO")
    assert frame.isna().sum().tolist() == [1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("n_copies", [3, 70])
@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("cp1252", ["España", "Málaga", "Rome"]),
        ("cp1252", ["Tromsø", "Oslo", "Bodø"]),
        ("cp1252", ["crème", "café", "thé"]),
        ("cp1252", ["Reykjavík", "Ísafjörður", "Þingeyri"]),
        ("cp1252", ["£1", "£2", "free"]),
        ("cp1251", ["Москва", "Казань", "Самара"]),
        ("cp1253", ["Αθήνα", "Πάτρα", "Λάρισα"]),
        ("cp1254", ["İstanbul", "Muğla", "Eskişehir"]),
    ],
)
def test_a_code_page_is_guessed_and_the_guess_reported(save, encoding, cells, n_copies):
    text = "cell,n\n" + "".join(f"{cell},1\n" for cell in cells) * n_copies
    with pytest.warns(EncodingGuessWarning, match=f"{encoding}.*'{cells[0]}'.*--encoding"):
        reading = read_arrow(save(text, encoding=encoding))
    assert reading.table["cell"].to_pylist() == cells * n_copies
    assert any(cells[0] in note for note in reading.notes)


@pytest.mark.parametrize(("encoding", "words"), [("cp1250", "Łódź Kraków"), ("gbk", "男 女")])
def test_a_guess_that_may_be_wrong_shows_a_word_as_read(save, encoding, words):
    path = save("cell,n\n" + "".join(f"{w},1\n" for w in words.split()) * 100, encoding=encoding)
    with pytest.warns(EncodingGuessWarning, match="--encoding") as caught:
        first = fasttree.read_table(path)["cell"][0]
    assert repr(first) in str(caught[0].message)
    assert fasttree.read_table(path, encoding=encoding)["cell"][0] == words.split()[0]
