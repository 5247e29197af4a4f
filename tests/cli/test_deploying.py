"""Scoring a file for use: copied columns, leaves, checks against training, and every export."""

import csv
import io
import json
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

import fasttree

pytestmark = pytest.mark.filterwarnings("always:The data differs")


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_leaf_is_the_number_that_apply_gives(trained):
    header, *rows = rows_of(trained("predict model.json shop.csv --leaf --proba").out)
    assert header == ["churn", "proba_no", "proba_yes", "leaf"]
    leaves = fasttree.load("model.json").apply("shop.csv")
    assert [int(row[-1]) for row in rows] == leaves.tolist()


def test_unseen_labels_are_reported_once_for_the_whole_file(trained):
    shop = pd.concat([pd.read_csv("shop.csv")] * 500, ignore_index=True)
    shop.loc[::4, "plan"] = "premium"
    shop.loc[1, "plan"] = "gold"
    shop.to_csv("next.csv", index=False)
    status, out, err = trained("predict model.json next.csv")
    assert (status, out.count("\n"), err.count("\n")) == (0, 200_001, 1)
    assert "'plan' has a label that training did not see in 50,001 of 200,000 rows" in err
    assert "most often 'premium'" in err


@pytest.mark.parametrize(("column", "value"), [("spend", None), ("plan", None), ("plan", "gold")])
def test_a_lost_column_stops_the_command_and_leaves_the_old_output(trained, column, value):
    pd.read_csv("shop.csv").assign(**{column: value}).to_csv("next.csv", index=False)
    Path("out.csv").write_text("old")
    for output in ("-o out.csv", ""):
        status, out, err = trained(f"predict model.json next.csv {output}")
        assert (status, out, Path("out.csv").read_text()) == (1, "", "old")
        assert f"'{column}'" in err
        assert "--allow-empty-columns" in err
    status, out, err = trained("predict model.json next.csv --allow-empty-columns")
    assert (status, out.count("\n")) == (0, 401)
    assert "warning" in err


def test_show_gives_importances_and_the_pruning_table(trained):
    tree = fasttree.load("model.json")
    header, *rows = rows_of(trained("show model.json --format importances").out)
    expected = dict(zip(tree.feature_names, tree.feature_importances, strict=True))
    assert header == ["feature", "importance"]
    assert [(name, float(share)) for name, share in rows] == sorted(
        expected.items(), key=lambda pair: -pair[1]
    )
    table = pd.read_csv(io.StringIO(trained("show model.json --format pruning-table").out))
    pd.testing.assert_frame_equal(table, tree.pruning_table(), check_dtype=False)
    assert json.loads(trained("show model.json --format dict").out) == tree.to_dict()
    pytest.importorskip("matplotlib")
    assert trained("show model.json --format pruning-plot -o sizes.png").status == 0
    assert Path("sizes.png").read_bytes().startswith(b"\x89PNG")


def test_show_reaches_the_options_of_sql(cli):
    shop = pd.read_csv("shop.csv").drop(columns="id")
    shop["churn"] = (shop["churn"] == "yes").astype(int)
    tree = fasttree.train(shop, "churn", max_depth=3)
    tree.save("model.json")
    database = sqlite3.connect(":memory:")
    shop.to_sql("shop", database)
    for flags, expected in (
        ("--leaf", tree.apply(shop)),
        ("--probability-of 1", tree.predict_proba(shop)[:, 1]),
    ):
        expression = cli(f"show model.json --format sql {flags}").out
        found = [value for (value,) in database.execute(f"SELECT {expression} FROM shop")]
        assert found == pytest.approx(expected)
    database.close()


def test_show_highlights_a_row(trained):
    row = pd.read_csv("shop.csv")[3:4]
    shown = trained("show model.json --format dot --max-depth 2 --data shop.csv --row 3").out
    assert shown.strip() == fasttree.load("model.json").to_dot(2, row).strip()
    assert "both --data FILE and --row N" in trained("show model.json --format svg --row 3").err


def test_the_help_of_train_starts_with_the_algorithm(cli):
    options = cli("train --help").out.split("options:")[1]
    assert options.index("--algorithm") < options.index("--target")


def test_kept_columns_are_copied_as_they_were_written(trained):
    ids = ["007", "1.50", "NA", "", " a ", 'say "hi", twice', "-3,5", "1e3", "二\n行"]
    frame = pd.DataFrame({"Customer": ids, "spend": "080.10", "plan": "PRO", "churn": "no"})
    frame["visits"] = 2
    frame.to_csv("next.csv", index=False)
    header, *rows = rows_of(trained("predict model.json next.csv --keep Customer spend churn").out)
    assert header == ["Customer", "spend", "churn", "predicted_churn"]
    assert [row[:3] for row in rows] == [[text, "080.10", "no"] for text in ids]
    assert "no column 'nobody'" in trained("predict model.json next.csv --keep nobody").err


@pytest.mark.parametrize("name", ["next.csv", "next.parquet"])
def test_a_kept_formula_stays_text(trained, name):
    frame = pd.read_csv("shop.csv")[:3].assign(note=["=1+1", "@x", None], big=2**62 + 1)
    frame["day"] = pd.Timestamp("2024-03-01 08:30")
    frame.to_csv(name, index=False) if name.endswith("csv") else frame.to_parquet(name)
    _, *rows = rows_of(trained(f"predict model.json {name} --keep note,big,day").out)
    expected = [[note, str(2**62 + 1), "2024-03-01 08:30:00"] for note in ("'=1+1", "'@x", "")]
    assert [row[:3] for row in rows] == expected
