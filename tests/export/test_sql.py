"""What is particular to databases. test_exports.py has what all exports share."""

import numpy as np
import pandas as pd
import pytest

from fasttree.errors import InputError
from fasttree.export import sql
from fasttree.export.dialects import DIALECTS
from tests.support.grown import grown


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
    tree = grown({"x": [1, 2, 9]}, [0, 0, 1], missing=missing)
    database.cursor.execute(f"SELECT {tree.to_sql(dialect)} FROM (SELECT 'NaN'::{double} AS x) t")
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
        X = pd.DataFrame({"x": pd.date_range("2024-01-01", periods=depth + 1)})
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
    with pytest.raises(InputError, match="NUL"):
        grown({"a": [1, 2]}, pd.Series(["x\0y", "y"])).to_sql()
    monkeypatch.setattr(sql, "MAX_CHARACTERS", 5)
    with pytest.raises(InputError, match="would pass 5 characters"):
        tree.to_sql("postgresql")
