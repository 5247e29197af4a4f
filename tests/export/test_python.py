"""What is particular to the Python export. test_exports.py has what all exports share."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.export.consumers import python_function
from tests.support.datasets import example_table
from tests.support.grown import grown

DAYS = pd.to_datetime(["2024-01-01 00:00", "2024-01-01 10:30", "2024-01-03 00:00"])
BLANKS = [None, np.nan, pd.NA, pd.NaT]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_it_runs_with_the_standard_library_alone(algorithm):
    X, y = example_table("watermelon3")
    source = grown(X, y, algorithm=algorithm).to_python()
    source += f"assert list(map(predict, {X.to_dict('records')})) == {y.tolist()}"
    subprocess.run([sys.executable, "-I", "-S", "-"], input=source.encode(), check=True)


@pytest.mark.parametrize(
    ("column", "as_category", "cells"),
    [
        ([1, 2, 3], False, ["2", " 3 ", "", np.float32(1), decimal.Decimal(3), True]),
        ([1, 2, 3], True, ["2", "3.0", 3.0, np.int8(1), decimal.Decimal(3), "x", 2.5]),
        (["1", "2.0", "x"], True, [1, 1.0, 2, "2", "01", np.str_("x"), ""]),
        (
            ["Oslo", "Old Town", "01234"],
            True,
            ["OSLO", "Ｏｓｌｏ", " old  town", 1234, "1234", "Olso"],
        ),
        (["Aa", "aa", "b"], True, ["Aa", "aa", "AA", "B"]),
        ([True, False], True, ["true", "FALSE", np.True_, 0, 1, "yes"]),
        (["true", "False", "x"], True, [True, False, np.True_]),
        (DAYS, False, ["2024-01-01T10:30", datetime.date(2024, 1, 3), *DAYS.to_numpy("M8[ns]")]),
        (DAYS, False, DAYS.tz_localize("Asia/Tokyo")),
        (DAYS, True, [*DAYS, *DAYS.to_numpy("M8[ns]"), datetime.date(2024, 1, 3)]),
        (DAYS - DAYS[0], False, [*(DAYS - DAYS[0]).to_numpy(), datetime.timedelta(days=9)]),
    ],
)
def test_cells_are_read_as_predict_reads_them(column, as_category, cells):
    X = pd.DataFrame({"x": column})
    X = X.reindex(range(len(X) + 1))
    tree = grown(X, list("abcd")[: len(X)], categorical_features=["x"] * as_category)
    assert tree.n_leaves == len(X)
    predict = python_function(tree)
    for cell in [*cells, *BLANKS]:
        assert predict({"x": cell}) == tree.predict({"x": cell})[0], repr(cell)


def test_bad_rows_raise():
    predict = python_function(grown({"height": [1, 2]}, [0, 1]))
    with pytest.raises(KeyError, match="height"):
        predict({})
    with pytest.raises(ValueError, match="tall"):
        predict({"height": "tall"})
    with pytest.raises(ValueError, match="needs a time zone"):
        python_function(grown({"x": DAYS.tz_localize("UTC")}, [0, 1, 0]))({"x": DAYS[0]})
