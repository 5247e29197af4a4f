"""What is particular to databases. test_exports.py has what all exports share."""

import re

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.errors import InputError
from fasttree.export import sql
from fasttree.export.dialects import DIALECTS
from tests.export.test_exports import hard_rows
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import MIXED_KINDS, random_table


def test_the_expression_reads_like_the_tree():
    tree = grown({"age": [20, 40, 50, 60]}, ["no", "yes", "no", "no"])
    assert tree.to_sql("duckdb").splitlines() == [
        "CASE",
        '  WHEN "age" <= 45 THEN CASE',
        """    WHEN "age" <= 30 THEN 'no'""",
        "    ELSE 'yes'",
        "  END",
        "  ELSE 'no'",
        "END",
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("recipe", RECIPES)
def test_no_double_negative_or_infinity_is_written(dialect, recipe):
    X, y, _ = random_table(1, 300, 3, (*MIXED_KINDS, "timestamp"), 0.2)
    expression = grown(X, y, **RECIPES[recipe]).to_sql(dialect)
    assert not re.search(r"IS NOT (TRUE|1)|inf|e999", expression, re.IGNORECASE)


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_leaf_is_that_of_apply(database, recipe):
    X, y, _ = random_table(2, 150, 3, MIXED_KINDS, 0.15, None, 11)
    tree = grown(X, y, **RECIPES[recipe])
    database.load(rows := hard_rows(tree, X, 2))
    leaves = database.select(tree.to_sql(database.dialect, output="leaf"))
    assert leaves == tree.apply(rows).tolist()


@pytest.mark.parametrize(
    ("cells", "as_category"),
    [
        (["yes", "no"], False),
        (["Yes", "No", "YES"], False),
        (["T", "F"], False),
        (["TRUE", "false"], False),
        ([" north", " south", " east"], False),
        (["Oslo", "OSLO", "Bergen"], False),
        (["01234", "98765", "00501"], False),
        (["1", "2.50", "3.10"], True),
        (["1", "2", "3"], True),
        (["10:30", "11:00", "11:15"], True),
        (["10:30", "11:00", "11:15"], False),
        (["2024-01-05", "2024-02-01", "2024-03-01"], True),
        (["13/01/2024", "02/02/2024", "01/03/2024"], False),
        (["2024-01-05T10:30+01:00", "2024-01-05T10:00Z", "2024-01-05T10:30-05:00"], False),
        (["1.5", "nan", "2e3"], False),
    ],
    ids=str,
)
@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_duckdb_reads_the_training_file_itself(duckdb, tmp_path, cells, as_category, algorithm):
    path = tmp_path / "table.csv"
    lines = [f"{cell},class {k}\n" for k, cell in enumerate([*cells, ""]) for _ in range(2 + k)]
    path.write_text("x,y\n" + "".join(lines), "utf-8")
    options = {"categorical_features": ["x"] * as_category, "algorithm": algorithm}
    tree = fasttree.train(path, "y", pruning="none", **options)
    assert tree.n_leaves >= 2
    query = f"SELECT {tree.to_sql('duckdb', output='leaf')} FROM read_csv(?)"
    leaves = [leaf for (leaf,) in duckdb.cursor.execute(query, [str(path)]).fetchall()]
    assert leaves == tree.apply(path).tolist()


def test_codes_with_leading_zeros_may_be_stored_as_integers(database):
    tree = grown({"zip": ["01234", "00501", "98765", "98765"]}, list("abcc"))
    database.load(pd.DataFrame({"zip": [1234, 501, 98765]}))
    assert database.select(tree.to_sql(database.dialect)) == list("abc")


@pytest.mark.parametrize(
    ("dialect", "collation"),
    [("duckdb", "NOCASE"), ("sqlite", "NOCASE"), ("postgresql", "caseless")],
)
def test_the_column_s_collation_does_not_matter(request, dialect, collation):
    database = request.getfixturevalue(dialect)
    cursor, labels = database.cursor, ["Yes", "yes", "no"]
    if dialect == "postgresql":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        cursor.execute(f"CREATE COLLATION IF NOT EXISTS caseless ({options})")
    cursor.execute("DROP TABLE IF EXISTS cases")
    cursor.execute(f"CREATE TABLE cases (place INTEGER, c TEXT COLLATE {collation})")
    cursor.execute("INSERT INTO cases VALUES (0, 'Yes'), (1, 'yes'), (2, 'no')")
    assert database.select("c = 'YES'") == [True, True, False]
    tree = grown({"c": labels}, list("abc"), merge_spellings=False)
    assert database.select(tree.to_sql(dialect)) == list("abc")


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_sqlite_reads_every_way_to_write_an_offset(sqlite, zone):
    X = pd.DataFrame({"t": pd.date_range("2024-01-05", periods=96, freq="15min", tz=zone)})
    tree = grown(X, np.arange(96.0), task="regression")
    clocks = ["T12:07", " 12:07:29.5", "T12:07:30.000001"]
    offsets = ["Z", "+01", "+0100", "+01:00", "-0330", "-03:30", "-0030", "+0545"]
    texts = [f"2024-01-05{clock}{offset}" for clock in clocks for offset in offsets]
    sqlite.load(pd.DataFrame({"t": texts}))
    expected = [tree.predict({"t": text})[0] for text in texts]
    assert sqlite.select(tree.to_sql("sqlite")) == expected


def test_numbers_are_read_back_exactly(database):
    rng = np.random.default_rng(0)
    numbers = [*rng.normal(size=1500).tolist(), *(10 ** rng.uniform(-323, 308, 1500)).tolist()]
    for start in range(0, len(numbers), 1000):
        batch = numbers[start : start + 1000]
        database.cursor.execute(
            "SELECT " + ", ".join(map(DIALECTS[database.dialect].number, batch))
        )
        assert list(database.cursor.fetchall()[0]) == batch


@pytest.mark.parametrize(("dialect", "double"), [("duckdb", "DOUBLE"), ("postgresql", "FLOAT8")])
@pytest.mark.parametrize("missing", ["learned", "fractional"])
def test_nan_is_missing(request, dialect, double, missing):
    database = request.getfixturevalue(dialect)
    for y in [0, 0, 1], [1, 0, 0]:
        expression = grown({"x": [1, 2, 9]}, y, missing=missing).to_sql(dialect)
        database.cursor.execute(f"SELECT {expression} FROM (SELECT 'NaN'::{double} AS x) t")
        assert database.cursor.fetchall() == [(0,)]


def test_sqlite_reads_a_csv_file_imported_as_text(sqlite):
    tree = grown({"x": [1, 2, 3, 10, 10], "b": [True] * 4 + [False]}, list("aaabc"))
    sqlite.load(pd.DataFrame({"x": ["3", "10", "10", ""], "b": ["true", "true", "false", "true"]}))
    assert sqlite.select(tree.to_sql("sqlite")) == list("abca")


def test_an_absent_column_is_an_error(database):
    database.load(pd.DataFrame({"other": [1.0]}))
    with pytest.raises(Exception, match="height"):
        database.select(grown({"height": [1, 2]}, [0, 1]).to_sql(database.dialect))


@pytest.mark.parametrize(
    ("dialect", "setting", "reset"),
    [
        ("postgresql", "standard_conforming_strings = off", "standard_conforming_strings = on"),
        ("mysql", "sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'", "sql_mode = DEFAULT"),
    ],
)
def test_backslashes_do_not_depend_on_settings(request, dialect, setting, reset):
    database, labels = request.getfixturevalue(dialect), ["C:\\", "\\'", "a\\nb"]
    database.load(pd.DataFrame({"c": labels}))
    database.cursor.execute(f"SET {setting}")
    try:
        assert database.select(grown({"c": labels}, labels).to_sql(dialect)) == labels
    finally:
        database.cursor.execute(f"SET {reset}")


def test_the_deepest_sum_for_a_spread_row_runs_and_a_deeper_one_is_refused(database):
    def tree_of_depth(depth):
        X = pd.DataFrame({"x": pd.date_range("2024-01-01", periods=depth + 1, tz="UTC")})
        return grown(X, np.arange(depth + 1) % 2, missing="fractional"), X.reindex([0, 1, -1])

    limit = DIALECTS[database.dialect].max_nesting
    tree, rows = tree_of_depth(limit - 1)
    np.testing.assert_allclose(database(tree, rows)[1], tree.predict_proba(rows))
    with pytest.raises(InputError, match=r"too deep .* missing='learned'"):
        tree_of_depth(limit + 5)[0].to_sql(database.dialect)


def test_a_spread_row_among_more_classes_than_a_function_takes(sqlite):
    X = pd.DataFrame({"x": [*range(140), 77]}, dtype=float)
    tree = grown(X, [f"k{x:.0f}" for x in X.x], missing="fractional", criterion="entropy")
    sqlite.load(X.reindex([3, -1]))
    assert sqlite.select(tree.to_sql("sqlite")) == ["k3", "k77"]


def test_refusals_name_the_cause(monkeypatch):
    tree = grown({"a": [1, 2], "A": [1, 1]}, ["x", "y"])
    with pytest.raises(InputError, match="differs only in case"):
        tree.to_sql("duckdb")
    with pytest.raises(InputError, match="one of sqlite, duckdb, postgresql, mysql"):
        tree.to_sql("oracle")
    with pytest.raises(InputError, match="not one of the tree's classes"):
        tree.to_sql("postgres", probability_of="z")
    with pytest.raises(InputError, match="'prediction' or 'leaf'"):
        tree.to_sql(output="probability")
    with pytest.raises(InputError, match="one value"):
        tree.to_sql(probability_of="x", output="leaf")
    with pytest.raises(InputError, match="NUL"):
        grown({"a": [1, 2]}, pd.Series(["x\0y", "y"])).to_sql()
    monkeypatch.setattr(sql, "MAX_CHARACTERS", 5)
    with pytest.raises(InputError, match="would pass 5 characters"):
        tree.to_sql("postgresql")
