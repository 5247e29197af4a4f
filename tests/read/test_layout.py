"""Headers, rows and quotes, and the files that are refused."""

import csv
import io
import random

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fasttree
from fasttree import InputError, cgroups
from fasttree.read import delimited, layout, limits, text
from fasttree.read.convert import tidied
from fasttree.read.options import ReadOptions
from fasttree.read.table import read_arrow

reusing_fixtures = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150
)
WORDS = "oak,wet,yes\noak,dry,no\nelm,wet,yes\nelm,dry,no\n"
ROWS = "1,2.5,a\n2,3.5,b\n3,4.5,a\n4,5.5,b\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,5\n3\n", {"x": [1.5, 2.5, 3]}),
        ('x\n1\n""\n3\n', {"x": [1, None, 3]}),
        ("Weight, kg;y\n1,5;a\n2,5;b\n", {"Weight, kg": [1.5, 2.5], "y": ["a", "b"]}),
        ("tags,y\na|b,1\nc|d,0\n", {"tags": ["a|b", "c|d"], "y": [1, 0]}),
        (",a\nr,x\ns,z\n", {"column_1": ["r", "s"], "a": ["x", "z"]}),
        ("0,1\n5,6\n7,8\n", {"0": [5, 7], "1": [6, 8]}),
        ("0,1,y\n5,6,a\n7,8,b\n", {"0": [5, 7], "1": [6, 8], "y": ["a", "b"]}),
        ("name,2019,2020\na,1,2\nb,3,4\n", {"name": ["a", "b"], "2019": [1, 3], "2020": [2, 4]}),
        ("A,B\nA,B\nB,A\n", {"A": ["A", "B"], "B": ["B", "A"]}),
        ("Report\na,b\nx,z\nz,x\n", {"a": ["x", "z"], "b": ["z", "x"]}),
        ("By,Ann\n\na,b,c\nx,y,z\nz,y,x\n", {"a": ["x", "z"], "b": ["y", "y"], "c": ["z", "x"]}),
        ('a,b\n9",1\n"Big" Joe,2\n', {"a": ['9"', '"Big" Joe'], "b": [1, 2]}),
        ("a,b,c\n1,,x\n2,,z\n", {"a": [1, 2], "b": [None, None], "c": ["x", "z"]}),
        ('n,p,q\n0,;,"\n;a"\n1,;,"\n;a"\n', {"n": [0, 1], "p": [";", ";"], "q": [";a", ";a"]}),
        ("'a','b'\n'x, z',1\n'it''s',2\n", {"a": ["x, z", "it's"], "b": [1, 2]}),
        ("a;b\n'1.5';'x'\n'2.5';'z'\n", {"a": [1.5, 2.5], "b": ["x", "z"]}),
        ("a,b\n't Zand,1\nx,2\n5',3\n", {"a": ["'t Zand", "x", "5'"], "b": [1, 2, 3]}),
        (
            "n,2022-06,2022-07\na,1,2\nb,3,4\n",
            {"n": ["a", "b"], "2022-06": [1, 3], "2022-07": [2, 4]},
        ),
        ("tea,milk\ntea,\n,milk\n", {"tea": ["tea", None], "milk": [None, "milk"]}),
        ("a,b\n#1,x\n#2,z\n", {"a": ["#1", "#2"], "b": ["x", "z"]}),
    ],
)
def test_layouts(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "shape"),
    [
        (ROWS, "line 1 looks like data.*--header none", {"header": False}, (4, 3)),
        (ROWS, "--header 1", {"header": 1}, (3, 3)),
        (ROWS, "looks like data", {"names": ["a", "b", "c"]}, (4, 3)),
        (
            "a,a,y\n" + ROWS,
            "columns 1 and 2 .* each named 'a'.*--names",
            {"names": list("aby")},
            (4, 3),
        ),
        (
            f"a,b,y\n{ROWS}5,6\n",
            "line 6 has 2 cells for 3 columns.*--ragged-rows pad",
            {"ragged_rows": "pad"},
            (5, 3),
        ),
        (
            f'a,b,y\n0,1,"x\nz"\n5,6,7,8\n{ROWS}',
            "line 4 has 4 cells.*--ragged-rows skip",
            {"ragged_rows": "skip"},
            (5, 3),
        ),
        (f"a,b,y\n{ROWS}5,6,a,\n", "line 6 has 4 cells", {"ragged_rows": "pad"}, (5, 3)),
        (
            "a,b\n" + ROWS,
            "line 2 has 3 cells for 2 columns.*--names",
            {"names": list("abc")},
            (4, 3),
        ),
        (
            "a,b,y\ncm,kg,\n" + ROWS,
            "line 2 looks like units.*--skip-lines 2",
            {"skip_lines": [2]},
            (4, 3),
        ),
        (
            f"a,b,y\n{ROWS}Total,16,\n",
            "line 6 looks like a row of totals.*--skip-lines 6",
            {"skip_lines": 6},
            (4, 3),
        ),
        (WORDS, "line 1 looks like data.*--header none", {"header": False}, (4, 3)),
        ("oak,wet,yes\noak,wet,no\n", "looks like data", {"header": False}, (2, 3)),
        (WORDS, "looks like data", {"names": ["a", "b", "c"]}, (4, 3)),
        ("60 hp,cheap\n200 hp,dear\n90 hp,fair\n", "looks like data", {"header": False}, (3, 2)),
        (" 1.5   20  a\n12.5    7  b\n", "--header none", {"header": False}, (2, 3)),
        (
            "a b y\nr 1 2 x\ns 3 4 z\n",
            "line 2 has 4 cells.*--names$",
            {"names": list("raby")},
            (2, 4),
        ),
        ("op,n\nmax,1\nsum,2\n", "--types op=text", {"types": {"op": "text"}}, (2, 2)),
    ],
)
def test_a_message_names_the_line_and_the_option(save, content, message, options, shape):
    with pytest.raises(InputError, match=message):
        fasttree.read_table(save(content))
    assert fasttree.read_table(save(content), **options).shape == shape


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("a,b\n", "header but no rows"),
        ("a,b", "header but no rows"),
        ("a,b\n,\n\n", "header but no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary"),
        (random.Random(0).randbytes(5000), "binary"),
        (b"PAR1\x15" + bytes(50), "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "workbook"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]\n', "JSON"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "not JSON Lines"),
        ('{"a": 1}\n{"a": "x"}\n', "not valid JSON Lines"),
        ("+1 1:0.5 3:2\n-1 2:1e-3\n", "LIBSVM"),
        ("@relation r\n@attribute a {x}\n@data\n5%\n", "not valid ARFF.*line 4"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2 opens a quote"),
    ],
    ids=range(16),
)
def test_refused_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_refused_paths(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_arrow(tmp_path / "none*.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_arrow(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "hex"},
        {"header": 0},
        {"header": 99},
        {"names": ["a"]},
        {"skip_lines": [0]},
        {"types": {"a": "colour"}},
        {"types": {"z": "text"}},
        {"date_order": "dym"},
        {"ragged_rows": "guess"},
        {"sheet": 1},
        {"sep": ";"},
    ],
    ids=str,
)
def test_refused_options(save, options):
    with pytest.raises(InputError):
        fasttree.read_table(save("a,b,y\n" + ROWS), **options)


@pytest.mark.parametrize(
    "body",
    [
        " 1.5   20  a\n12.5    7  b\n 3.5  100  a\n",
        "1.5 20 a\n12.5 7 b\n3.5 100 a\n",
        "1.5 20 a \r\n12.5  7 b\r\n\r\n3.5 100 a",
        '1.5   20\t"a"\n12.5   7\t"b"\n3.5  100\t"a"\n',
        "1.5\t20\ta\n12.5\t\t7\tb\n3.5\t100\ta\n",
        "1,5 20 a\n12,5 7 b\n3,5 100 a\n",
        "1.5 20 'a'\n12.5  7 'b'\n3.5 100 'a'\n",
    ],
)
def test_columns_between_spaces(read, body):
    expected = {"x": [1.5, 12.5, 3.5], "n": [20, 7, 100], "y": ["a", "b", "a"]}
    assert read("  x  n y\n" + body) == expected
    assert read(body, names=["x", "n", "y"]) == expected
    assert read(body, names=["x", "n", "y"], separator="space") == expected


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("city\nNew York\nSan Jose\nLas Vegas\n", ["city"]),
        ("start time\n2024-03-01 10:00\n2024-03-02 11:00\n", ["start time"]),
        ("engine power,price\n60 hp,cheap\n200 hp,dear\n", ["engine power", "price"]),
        ("house no\tn\nElm 5\t1\nOak 7\t2\n", ["house no", "n"]),
        ("a, b, y\n1, 2, x\n3, 4, z\n", ["a", "b", "y"]),
        ("sky wind play\nsunny weak no\nrain strong yes\n", ["sky", "wind", "play"]),
        ('n name\n1 "Ann Lee"\n2   "Lee, Bo"\n', ["n", "name"]),
    ],
)
def test_spaces_separate_cells_only_where_that_fits_better(read, content, columns):
    assert list(read(content)) == columns


def test_two_single_spaces_may_hold_an_empty_cell(read):
    assert read("a b c\n1  3\n4 5 6\n")["b"] == [None, 5]


def test_advice_that_would_shift_cells_or_lose_the_table_is_not_given(read):
    with pytest.raises(InputError, match=r"line 3 has 2 cells.*missing cell as NA$"):
        read(" a    b   c\n 1   20   3\n 2        4\n 3    5   6\n")
    with pytest.raises(InputError, match=r"line 2 has 3 cells.*--names$"):
        read("a,b\n" + ROWS + "1,2\n")
    with pytest.raises(InputError, match="line 6 has 1 cell for 3 columns; complete it, or leave"):
        read(f"a,b,y\n{ROWS}Source: the census\n")


def test_a_given_control_character_is_believed(read):
    assert read("a\x01b\n" + "1\x01x\n" * 9, separator="\x01") == {"a": [1] * 9, "b": ["x"] * 9}


def test_separator_and_encoding_can_be_given(read):
    assert read("a b\n1 2\n", separator="space") == {"a": [1], "b": [2]}
    assert read("a,b\nΩ,1\n".encode("cp1253"), encoding="cp1253") == {"a": ["Ω"], "b": [1]}


def test_another_encoding_after_the_sample_is_named(read, monkeypatch):
    monkeypatch.setattr(text, "SAMPLE_BYTES", 100)
    with pytest.raises(InputError, match=r"line 102 is not UTF-8 text.*--encoding"):
        read(b"a,b\n" + b"1,x\n" * 100 + "2,é\n".encode("cp1252"))


def test_limits(read, monkeypatch, small_parts):
    with pytest.raises(InputError, match="more than 200,000 columns"):
        read("a," * limits.MAX_COLUMNS + "y\n")
    assert len(read(f'a,b\n1,"{"x" * 1_000_000}"\n')["b"][0]) == 1_000_000
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(layout, "MAX_ROW_BYTES", 1000)
    for cell in ("x" * 1100, '"' + "x\n" * 5000):
        with pytest.raises(InputError, match="line 3 starts a row of more than"):
            read(f"a,b\n1,x\n2,{cell}\n3,x\n")
    assert read("a,b\n1,x\n" + ",\n" * 5000) == {"a": [1], "b": ["x"]}


def test_a_file_too_large_for_memory_is_refused_at_its_start(save, monkeypatch, small_parts):
    monkeypatch.setattr(limits, "ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "ENOUGH_TO_PROJECT", 1000)
    monkeypatch.setattr(limits, "usable_memory", lambda: 100_000)
    shares = []
    with pytest.raises(InputError, match=r"GB of memory.*--workers.*--scheduler"):
        read_arrow(save("a,b\n" + "1,2\n" * 50_000), progress=shares.append)
    assert max(shares, default=0) < 0.05


def test_usable_memory_is_within_the_machines():
    assert 0 < limits.usable_memory() <= psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("membership", "limit"),
    [
        ("0::/jobs/7", "jobs/memory.max"),
        ("4:memory:/jobs/7", "memory/jobs/7/memory.limit_in_bytes"),
    ],
)
def test_usable_memory_is_within_a_nested_cgroups_limit(tmp_path, monkeypatch, membership, limit):
    used = psutil.Process().memory_info().rss
    (tmp_path / limit).parent.mkdir(parents=True)
    (tmp_path / limit).write_text(f"{used + 20_000_000}\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "cgroup")
    assert limits.usable_memory() == pytest.approx(20_000_000, rel=0.5)


@reusing_fixtures
@given(
    st.lists(st.tuples(*[st.text('ab,;"\n\t é', max_size=6)] * 2), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_what_the_csv_module_writes(read, small_parts, rows, separator, end, quoting):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([("n", "p", "q"), *((n, *row) for n, row in enumerate(rows))])
    table = read(out.getvalue(), types={"p": "text", "q": "text"}, encoding="utf-8")
    assert table["n"] == list(range(len(rows)))
    assert list(zip(table["p"], table["q"], strict=True)) == [
        tuple(tidied(cell) or None for cell in row) for row in rows
    ]


@reusing_fixtures
@given(
    st.lists(
        st.sampled_from([*map(str.encode, "a1.5,,;\"'\n\n\r \t\0é"), b"\xff", b"NA"]), max_size=80
    )
)
def test_any_bytes_give_a_table_or_a_message(save, small_parts, pieces):
    try:
        table = read_arrow(save(b"".join(pieces)), ReadOptions(encoding="utf-8")).table
    except InputError as error:
        message = str(error)
    else:
        table.validate(full=True)
        return
    assert "table.csv" in message
    assert "\n" not in message


@pytest.mark.parametrize("late", ["123456.5", "1.5", ""])
def test_a_long_column_is_joined_as_it_is_read(save, monkeypatch, small_parts, late):
    monkeypatch.setattr("fasttree.read.column_builder.FEWEST_ROWS_TO_JOIN", 10)
    monkeypatch.setattr("fasttree.read.column_builder.SPARE_ROOM", 1.2)
    cells = [f"{i}.5" for i in range(100_000, 100_100)] + [late] * 300
    column = read_arrow(save("x,y\n" + "".join(f"{cell},a\n" for cell in cells))).table["x"]
    assert column.to_pylist() == [float(cell) if cell else None for cell in cells]
    assert (column.num_chunks == 1) == (late == "123456.5")
