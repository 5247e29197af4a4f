"""`to_text` and `to_dict`, and so the wording of branches."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fasttree.errors import InputError
from fasttree.use.wording import rounded_number, share_text
from tests.support.datasets import example_table
from tests.support.grown import grown


def branches(x, y=(0, 1), **parameters):
    return list(grown({"x": x}, y, **parameters).to_dict()["x"])


def test_watermelon_as_a_dictionary():
    assert grown(*example_table("watermelon3"), algorithm="id3").to_dict() == {
        "纹理": {
            "清晰": {"密度": {"<= 0.3815": "否", "> 0.3815": "是"}},
            "稍糊": {"触感": {"硬滑": "否", "软粘": "是"}},
            "模糊": "否",
        }
    }


def test_weather_as_text():
    tree = grown(*example_table("weather_numeric"), algorithm="id3")
    assert tree.to_text().splitlines() == [
        "outlook = overcast: yes (4 rows, 100%)",
        "outlook = rainy",
        "|   windy = False: yes (3 rows, 100%)",
        "|   windy = True: no (2 rows, 100%)",
        "outlook = sunny",
        "|   humidity <= 77.5: yes (2 rows, 100%)",
        "|   humidity > 77.5: no (3 rows, 100%)",
    ]
    assert tree.to_text(max_depth=1).endswith("outlook = sunny: no (5 rows, 60%) ... 1 more split")
    assert tree.to_text(max_depth=0) == "yes (14 rows, 64.3%) ... 3 more splits"
    with pytest.raises(InputError, match="max_depth"):
        tree.to_text(max_depth=-1)


def test_empty_branches_are_shown():
    tree = grown(*example_table("watermelon2"), algorithm="id3")
    assert "|   |   色泽 = 浅白: 是 (no rows)" in tree.to_text().splitlines()
    assert tree.to_dict()["纹理"]["清晰"]["根蒂"]["稍蜷"]["色泽"]["浅白"] == "是"


def test_many_empty_branches_share_a_line():
    x = pd.Categorical(["a", "b"], ["a", "b", *map(str, range(50_000))])
    tree = grown({"x": x}, [0, 1], algorithm="id3")
    assert tree.to_text().splitlines()[2:] == ["x not in {a, b}: 0 (no rows)"]
    assert len(tree.to_dict()["x"]) == 50_002


def test_weights_and_estimates():
    tree = grown(
        {"x": [1, 2]}, [0.25, 1234567.8], sample_weight=np.array([1, 2.5]), task="regression"
    )
    assert tree.to_text() == "x <= 1.5: 0.25 (1 row)\nx > 1.5: 1234568 (1 row, weight 2.5)"


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([0.001, 0.002], "0.0015"),
        ([0, 5e-8], "2.5e-08"),
        (np.float32([0.36, 0.403]), "0.3815"),
        ([20270103, 20270104], "20270103.5"),
        ([1.0000001, 1.0000002], "1.0000001"),
        ([1 + 2**-52, 1 + 2**-51], "1.0000000000000002"),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), "low"),
        (pd.to_datetime(["2024-01-01", "2024-01-04"]), "2024-01-02"),
        (pd.to_datetime(["2024-01-01 10:00", "2024-01-01 10:31"]), "2024-01-01 10:15"),
        (
            pd.to_datetime(["1931-01-01 10:00:00.25", "1931-01-01 10:00:00.75"]),
            "1931-01-01 10:00:00.5",
        ),
        (
            pd.to_datetime(["2024-07-01", "2024-07-03"]).tz_localize("Asia/Tokyo"),
            "2024-07-02 00:00+09:00",
        ),
        (
            pd.to_datetime(["2024-07-01 00:00-03:30", "2024-07-03 00:00-03:30"]),
            "2024-07-02 00:00-03:30",
        ),
        ([datetime.time(9), datetime.time(10)], "09:30"),
        (pd.to_timedelta([2, 3], unit="D"), "2 days 12:00:00"),
    ],
)
def test_thresholds_are_short_and_of_the_columns_kind(x, threshold):
    assert branches(x) == [f"<= {threshold}", f"> {threshold}"]


@pytest.mark.parametrize(("dtype", "threshold"), [(np.float64, "0.36"), (np.float32, "0.360001")])
def test_a_c45_threshold_is_never_printed_below_its_training_value(dtype, threshold):
    x = np.repeat(np.array([0.36, 0.403], dtype), 3)
    assert branches(x, [0, 0, 0, 1, 1, 1], algorithm="c45")[0] == f"<= {threshold}"


@given(st.floats(allow_nan=False), st.integers(0, 52), st.booleans())
def test_a_rounded_threshold_stays_between_its_neighbours(threshold, spread, on_a_value):
    for number in (threshold, threshold / 3, -threshold / 7):
        if abs(number) < 1e308:
            gap = float(np.spacing(abs(number))) * 2**spread
            below = number if on_a_value else number - gap
            assert below <= float(rounded_number(number, below, number + gap)) < number + gap


def test_missing_values_are_named_where_training_saw_them():
    assert branches([7, 7, 7, np.nan, np.nan], [0, 0, 0, 1, 1]) == ["is not missing", "is missing"]
    assert branches([1, 2, np.nan], [0, 1, 0]) == ["<= 1.5 or missing", "> 1.5"]
    assert "x is missing: 1" in grown({"x": ["a", "a", None]}, [0, 0, 1]).to_text()


def test_only_categories_that_can_arrive_are_named():
    tree = grown({"x": list("abcd")}, [1.5, 2.5, 10.5, 11.5])
    halves = tree.to_dict()["x"]
    assert halves == {
        "in {a, b}": {"x": {"in {a}": 1.5, "in {b}": 2.5}},
        "in {c, d}": {"x": {"in {c}": 10.5, "in {d}": 11.5}},
    }


def test_names_are_intact_and_cannot_be_misread():
    names = ["R&D", "<5", '9"', "C:\\", "kid's", "温度"]
    assert set(branches([*names, "x,y"], [0] * 6 + [1])) == {
        f"in {{{', '.join(sorted(names))}}}",
        'in {"x,y"}',
    }
    text = grown({"a\nb": [1, 2]}, ["\x1b[2J", " "]).to_text()
    assert text.splitlines() == [
        r'"a\nb" <= 1.5: "\u001b[2J" (1 row, 100%)',
        r'"a\nb" > 1.5: " " (1 row, 100%)',
    ]


def test_very_deep_tree_prints_in_lines_of_bounded_length():
    tree = grown({"x": np.arange(3000)}, np.arange(3000) % 2)
    lines = tree.to_text().splitlines()
    assert len(lines) == 2 * 2999
    assert max(map(len, lines)) < 200
    assert sum("[2999] x" in line for line in lines) == 2
    assert len(tree.to_dict()["x"]) == 2


def test_a_share_is_all_or_nothing_only_if_it_is():
    shares = [0, 1e-9, 0.5, 0.99999, 1]
    assert [share_text(share) for share in shares] == ["0%", "<0.1%", "50%", "99.9%", "100%"]
