"""Validating, deciding and editing on the command line give what Python gives."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree


def as_frame(outcome):
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))


@pytest.mark.parametrize(
    ("rare", "usual"),
    [("1", "0"), ("01", "1"), ("true", "false"), ("-1", "1"), ("none", "some"), ("a=b", "c")],
)
def test_a_typed_label_reaches_its_class(cli, rare, usual):
    Path("t.csv").write_text("x,y\n" + f"1,{usual}\n" * 3 + f"1,{rare}\n")
    for flags in (
        f"--costs {rare}=5",
        f"--costs {rare}:{usual}=5",
        f"--positive {rare} --cutoff .2",
    ):
        assert cli(f"train t.csv --target y -o decided.json {flags}").status == 0
        cli("train t.csv --target y -o plain.json")
        for line in ("predict decided.json t.csv", f"predict plain.json t.csv {flags}"):
            assert cli(line).out.split()[1] == rare
    assert cli("predict plain.json t.csv").out.split()[1] == usual


def test_a_colon_in_a_class(cli):
    Path("t.csv").write_text("x,y\n" + "1,b\n" * 3 + "1,a:b\n")
    assert cli(r"train t.csv --target y --costs 'a\:b:b=5'").out.startswith("a:b")


def test_a_saved_tree_decides_otherwise_for_one_run_or_for_good(cli):
    cli("train shop.csv --target churn --max-depth 2 -o model.json")
    tree = fasttree.load("model.json").with_costs({"no": 30})
    assert tree.to_sql() != fasttree.load("model.json").to_sql()
    assert cli("show model.json --format sql --costs no=30").out.strip() == tree.to_sql().strip()
    scores = json.loads(cli("evaluate model.json shop.csv --json --costs no=30 --cutoff 0.5").out)
    assert scores == tree.with_cutoff(0.5).evaluate("shop.csv")
    cli("decide model.json --costs no=30 -o model.json")
    assert fasttree.load("model.json").to_sql() == tree.to_sql()


def test_intervals(cli):
    cli("train shop.csv --target spend --max-depth 2 -o model.json")
    assert "did not grow" in cli("predict model.json shop.csv --interval 0.8").err
    cli("intervals model.json shop.csv -o model.json")
    written = as_frame(cli("predict model.json shop.csv --keep id --leaf --interval 0.8"))
    assert list(written) == ["id", "spend", "low", "high", "leaf"]
    expected = fasttree.load("model.json").predict_interval("shop.csv", 0.8)
    np.testing.assert_allclose(written[["low", "high"]], expected, rtol=1e-12)


def test_exposure(cli):
    cli("train shop.csv --target visits --exposure spend --max-depth 1 -o model.json")
    leaves, shop = as_frame(cli("leaves model.json shop.csv")), pd.read_csv("shop.csv")
    totals = leaves[["events", "exposure"]].sum().tolist()
    assert totals == pytest.approx(shop[["visits", "spend"]].sum().tolist())
    assert "visits per unit of spend" in cli("leaves model.json --format table").out
    shop.assign(spend=-1).to_csv("shop.csv", index=False)
    assert "not negative" in cli("evaluate model.json shop.csv").err


def test_leaves(trained):
    tree = fasttree.load("model.json")
    pd.read_csv("shop.csv")[:30].to_csv("few.csv", index=False)  # Most leaves get no row.
    for flags, expected in [
        ("", tree.leaf_table()),
        ("few.csv --positive yes", tree.leaf_table("few.csv", positive="yes")),
    ]:
        written = as_frame(trained(f"leaves model.json {flags}"))
        pd.testing.assert_frame_equal(written, expected, check_dtype=False)
    trained("leaves model.json few.csv --positive yes -o leaves.txt")
    lines = Path("leaves.txt").read_text().splitlines()
    assert "share of churn = yes" in lines[0]
    assert [line[lines[2].index("rule") :] for line in lines[3:]] == expected["rule"].tolist()


def test_json_has_null_for_what_does_not_exist(trained):
    pd.read_csv("shop.csv").query("churn == 'no'").to_csv("stayed.csv", index=False)
    assert json.loads(trained("evaluate model.json stayed.csv --json").out)["auc"] is None
    found = fasttree.load("model.json").drift("stayed.csv")
    assert trained("drift model.json stayed.csv").out == f"{found}\n"
    written = json.loads(trained("drift model.json stayed.csv --json").out)
    assert (written["psi"], written["columns"]["plan"]["unseen"]) == (found["psi"], 0)


@pytest.mark.filterwarnings("ignore:Column 'id' is left out")
def test_cross_validate(cli):
    line = "cross-validate shop.csv --target churn --folds 3 --max-depth 2 --costs yes=2"
    expected = fasttree.cross_validate("shop.csv", "churn", 3, max_depth=2, costs={"yes": 2})
    pd.testing.assert_frame_equal(as_frame(cli(line)), expected.reset_index())
    mean = cli(f"{line} --format table").out.splitlines()[-2].split()
    assert (mean[0], mean[3]) == ("mean", f"{expected['auc'].mean():.4f}")


@pytest.mark.parametrize(
    ("flags", "name", "start"),
    [("", "a.png", b"\x89PNG"), ("shop.csv --kind roc", "a.PDF", b"%PDF")],
)
def test_chart(trained, flags, name, start):
    pytest.importorskip("matplotlib")
    trained(f"chart model.json {flags} -o {name}")
    assert Path(name).read_bytes().startswith(start)


def test_the_wording_of_pictures(trained):
    expected = fasttree.load("model.json").to_svg(title="Who leaves", names={"spend": "Bill"})
    shown = trained("show model.json --format svg --title 'Who leaves' --display-name spend=Bill")
    assert shown.out.strip() == expected.strip()


@pytest.mark.parametrize(
    ("line", "edit"),
    [
        ("collapse --node 1", lambda tree: tree.collapse(1)),
        ("refit shop.csv", lambda tree: tree.refit("shop.csv")),
        ("split shop.csv --node 1 --feature 2", lambda tree: tree.split(1, "visits", "shop.csv")),
        (
            "split shop.csv --node 0 --feature spend --at 100.5",
            lambda tree: tree.split(0, "spend", "shop.csv", 100.5),
        ),
        (
            "split shop.csv --node 0 --feature plan --at basic pro",
            lambda tree: tree.split(0, "plan", "shop.csv", ["basic", "pro"]),
        ),
        (
            "regrow shop.csv --node 2 --max-depth 1 --ignore plan",
            lambda tree: tree.regrow(2, "shop.csv", max_depth=1, ignore=["plan"]),
        ),
    ],
)
def test_edits(trained, line, edit):
    edit(fasttree.load("model.json")).save("python.json")
    command, flags = line.split(maxsplit=1)
    assert trained(f"{command} model.json {flags} -o model.json").status == 0
    assert Path("model.json").read_bytes() == Path("python.json").read_bytes()
