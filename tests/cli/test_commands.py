"""Each command gives what the Python interface gives."""

import csv
import io
import json
import re
import runpy
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.cli.arguments import COMMANDS
from fasttree.cli.csv_output import csv_cell
from fasttree.parameters import Parameters
from fasttree.read.options import ReadOptions


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        (
            "--algorithm C4.5 --no-subtree-raising --confidence 0.1",
            {"algorithm": "c45", "subtree_raising": False, "confidence": 0.1},
        ),
        (
            "--max-depth 3 --min-samples-leaf 0.1 --ignore plan,visits",
            {"max_depth": 3, "min_samples_leaf": 0.1, "ignore": ["plan", "visits"]},
        ),
        (
            "--features ID spend --max-features sqrt",
            {"features": ["id", "spend"], "max_features": "sqrt"},
        ),
        (
            "--class-weight yes=3 no=1 --categorical-features 3",
            {"class_weight": {"yes": 3, "no": 1}, "categorical_features": ["visits"]},
        ),
        (
            "--class-weight balanced --sample-weight Visits",
            {"class_weight": "balanced", "sample_weight": "visits"},
        ),
        (
            "--monotonic-cst spend=-1 --max-depth 4",
            {"monotonic_cst": {"spend": -1}, "max_depth": 4},
        ),
        (
            "--pruning reduced-error --validation-data shop.csv --prune-on-tie false",
            {"pruning": "reduced_error", "validation_data": "shop.csv", "prune_on_tie": False},
        ),
        (
            "--costs yes=2 no:yes=3 --positive yes --smoothing 4",
            {"costs": {"yes": 2, ("no", "yes"): 3}, "positive": "yes", "smoothing": 4},
        ),
        (
            "--cutoff 0.2 --split-first 3 plan --threshold-step spend=25",
            {"cutoff": 0.2, "split_first": ["visits", "plan"], "threshold_step": {"spend": 25}},
        ),
        (
            "--types visits=text --missing-values pro",
            {"types": {"visits": "text"}, "missing_values": ["pro"]},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'id' is left out")
def test_train_saves_the_model_that_python_does(cli, flags, keywords):
    assert cli(f"train shop.csv --target churn -o cli.json {flags}").status == 0
    fasttree.train("shop.csv", "churn", **keywords).save("python.json")
    assert Path("cli.json").read_bytes() == Path("python.json").read_bytes()


def test_every_parameter_and_reading_option_is_a_flag(cli):
    flags = set(re.findall(r"--[\w-]+", cli("train --help").out))
    assert flags >= {
        f"--{f.name.replace('_', '-')}" for f in fields(Parameters) + fields(ReadOptions)
    }


def test_digits_are_a_name_before_they_are_a_number(cli):
    Path("t.csv").write_text("a,0,y\n5,6,P\n7,8,Q\n")
    assert cli("train t.csv --target y --ignore 0").out.startswith("a <= 6")


def test_train_prints_the_tree_and_a_summary(cli):
    with open("shop.csv", "a") as file:
        file.write("401,,Plus,1,\n402,5,Pro,1,no\n")
    result = cli("train shop.csv --target churn --ignore visits -o model.json --plot tree.svg")
    tree = fasttree.load("model.json")
    assert result.out == tree.to_text() + "\n"
    assert Path("tree.svg").read_text("utf-8").rstrip() == tree.to_svg().rstrip()
    accuracy = tree.evaluate("shop.csv")["accuracy"]
    for pattern in [
        r"^402 rows, 5 columns",
        r"^id +number +402 +0 +left out: it only counts the rows$",
        r"^spend +number +\d+ +1$",
        r"^visits +left out: as asked$",
        r"^churn +text +2 +1 +target$",
        r"^In 'plan', read 'Pro' as 'pro'",
        r"^Left out 1 row with no target",
        rf"^Training score: accuracy {accuracy:.1%}.*\nHeld-out estimate: .*cross-validation",
    ]:
        assert re.search(pattern, result.err, re.MULTILINE), pattern
    assert "\r" not in result.err
    assert cli("train shop.csv --target churn --quiet").err == ""


def test_a_large_tree_is_cut(cli):
    out = cli("train shop.csv --target spend --pruning none").out
    assert len(out.splitlines()) <= 64
    assert "more splits" in out


def test_predict(trained):
    tree = fasttree.load("model.json")
    assert trained("predict model.json shop.csv").out.split() == [
        "churn",
        *tree.predict("shop.csv"),
    ]
    assert trained("predict model.json shop.csv shop.csv --proba -o out.csv").status == 0
    written = pd.read_csv("out.csv")
    assert list(written) == ["churn", "proba_no", "proba_yes"]
    assert written["churn"].tolist() == tree.predict("shop.csv").tolist() * 2
    np.testing.assert_array_equal(written.iloc[400:, 1:], tree.predict_proba("shop.csv"))


def test_regression_predictions_keep_every_digit(cli):
    assert (
        "Training score: RMSE" in cli("train shop.csv --target spend --max-depth 3 -o m.json").err
    )
    lines = cli("predict m.json shop.csv").out.split()
    assert list(map(float, lines[1:])) == fasttree.load("m.json").predict("shop.csv").tolist()
    assert "no probabilities" in cli("predict m.json shop.csv --proba").err


def test_formulas_stay_text(cli):
    labels = ["=1+1", "+x", "-2+3", "@SUM(A1)", 'a,"b"', "温度"]
    pd.DataFrame({"=x": range(5, 11), "=y": labels}).to_csv("t.csv", index=False)
    cli("train t.csv --target =y -o m.json")
    rows = list(csv.reader(io.StringIO(cli("predict m.json t.csv").out)))
    assert rows == [["'=y"], *(["'" + label] for label in labels[:4]), ['a,"b"'], ["温度"]]
    rules = list(csv.reader(io.StringIO(cli("show m.json --format rules").out)))
    assert len(rules) == 7
    assert not any(cell.startswith(tuple("=+-@")) for row in rules for cell in row)


@pytest.mark.parametrize(
    ("value", "cell"),
    [("-1", "-1"), (-1.5, "-1.5"), ("-", "-"), (True, "true"), ("a;=b", '"a;=b"')],
)
def test_what_is_no_formula_is_unchanged(value, cell):
    assert csv_cell(value) == cell


def test_evaluate(trained):
    scores = fasttree.load("model.json").evaluate("shop.csv")
    assert trained("evaluate model.json shop.csv").out == f"{scores}\n"
    assert json.loads(trained("evaluate model.json shop.csv --json").out) == scores


@pytest.mark.parametrize(
    ("flags", "method", "keywords"),
    [
        ("pessimistic", "pessimistic", {}),
        ("optimal --n-leaves 3", "optimal", {"n_leaves": 3}),
        ("reduced_error --data shop.csv", "reduced_error", {"data": "shop.csv"}),
    ],
)
def test_prune(trained, flags, method, keywords):
    expected = fasttree.load("model.json").prune(method, **keywords)
    assert f"Pruned by {method}" in trained(f"prune model.json -o model.json --pruning {flags}").err
    assert fasttree.load("model.json").to_dict() == expected.to_dict()


@pytest.mark.parametrize("name", ["text", "svg", "html", "dot", "sql", "python", "pmml"])
def test_show_text_formats(trained, name):
    expected = getattr(fasttree.load("model.json"), f"to_{name}")()
    assert trained(f"show model.json --format {name}").out.rstrip() == expected.rstrip()


def test_show_settings_and_binary_formats(trained):
    tree = fasttree.load("model.json")
    assert trained("show model.json --max-depth 1").out == tree.to_text(1) + "\n"
    assert (
        trained("show model.json --format sql --dialect mysql").out.strip()
        == tree.to_sql("mysql").strip()
    )
    pytest.importorskip("matplotlib")
    trained("show model.json --max-depth 1 -o tree.PNG")
    assert Path("tree.PNG").read_bytes().startswith(b"\x89PNG")
    onnx = pytest.importorskip("onnx")
    trained("show model.json -o tree.onnx")
    assert onnx.load("tree.onnx") == tree.to_onnx()


def test_explain(trained):
    row = pd.read_csv("shop.csv").iloc[[399]]
    tree = fasttree.load("model.json")
    assert (
        trained("explain model.json shop.csv --row 399 --plot p.dot").out
        == tree.explain(row) + "\n"
    )
    assert Path("p.dot").read_text("utf-8").strip() == tree.to_dot(row=row).strip()


def test_inspect(cli):
    rows = [f"{i + 1};n{i};{i % 2},5;{'NA' if i else '2024-01-01'};" for i in range(30)]
    Path("t.csv").write_text("\n".join(["Title", "Nr;名前;x;day;none", *rows]), "utf-8")
    assert cli("inspect t.csv").out.splitlines() == [
        "30 rows, 5 columns.",
        "Read as utf-8 text separated by semicolons.",
        "Took line 2 as the header.",
        "The decimal mark is a comma.",
        "",
        "column  type    distinct  missing",
        "Nr      number        30        0  left out: it only counts the rows",
        "名前    text          30        0  left out: most rows hold a value of their own",
        "x       number         2        0",
        "day     date           1       29",
        "none    empty          0       30",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("train shop.csv", "--target"),
        ("train none.csv --target y", "none.csv: No such file"),
        ("train shop.csv --target churm -o model.json", "did you mean 'churn'"),
        ("train shop.csv --target churn --task regression -o model.json", "numeric target"),
        ("train shop.csv --target churn --max-dept 3", "--max-depth?"),
        ("train shop.csv --target churn --max-depth deep", "whole number"),
        ("train shop.csv --target churn --types plan", "NAME=VALUE"),
        ("train shop.csv --target churn --plot tree.gif -o model.json", ".svg"),
        ("train shop.csv --target churn -o none/model.json", "no folder"),
        ("train shop.csv --target churn -o .", "is a folder"),
        ("train shop.csv --target churn -o ./shop.csv", "already an input"),
        ("train model.json --target churn", "JSON"),
        ("predict shop.csv shop.csv", "shop.csv"),
        ("predict model.json shop.csv -o model.json", "already an input"),
        ("predict model.json shop.csv -o late.parquet", "is CSV, not .parquet"),
        ("show model.json -o tree.pdf", "is text, not .pdf"),
        ("predict model.json shop.csv --n-jobs 0", "n_jobs"),
        ("evaluate model.json shop.csv --target nothing", "no column 'nothing'"),
        ("prune model.json --pruning reduced_error -o model.json", "data"),
        ("show model.json --dialect mysql", "no meaning"),
        ("show model.json --format sql --dialect cobol", "sqlite"),
        ("explain model.json shop.csv --row 400", "from 0 to 399"),
        ("train shop.csv --target churn --costs maybe=5", "'maybe', which is not a class"),
        ("train shop.csv --target churn --costs yes=-5", "at least 0"),
        ("train shop.csv --target churn --costs a:b:c=5", "several colons"),
        ("train shop.csv --target churn --threshold-step spend=0", "above 0"),
        ("train shop.csv --target churn --title Churn", "--plot"),
        ("predict model.json shop.csv --cutoff 30", "from 0 to 1"),
        ("predict model.json shop.csv --interval 0.9", "for regression"),
        ("evaluate model.json shop.csv --exposure visits", "without exposure"),
        ("leaves model.json --positive maybe", "not a class"),
        ("leaves model.json --sample-weight visits", "no data"),
        ("leaves model.json -o model.json", "already an input"),
        ("leaves model.json -o leaves.xlsx", "is CSV"),
        ("chart model.json -o gains.gif", ".png"),
        ("cross-validate shop.csv --target churn --folds 1", "at least 2"),
        ("collapse model.json --node 999 -o model.json", "999"),
        ("split model.json shop.csv --node 0 --feature spend --at 1e6 -o model.json", "no rows"),
        ("split model.json shop.csv --node 0 --feature plan --at gold -o model.json", "'gold'"),
        ("split model.json shop.csv --node 0 --feature age -o model.json", "'age'"),
        ("refit model.json shop.csv -o shop.csv", "already an input"),
        ("decide model.json -o model.json", "--costs"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(trained, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = trained(line)
    assert result.status in (1, 2)
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_late_mistake_leaves_the_old_predictions(trained):
    Path("out.csv").write_text("old")
    Path("new.csv").write_text("spend,plan,visits\n" + "1.5,pro,2\n" * 300_000 + "much,pro,2\n")
    assert "line 300002: 'much'" in trained("predict model.json new.csv -o out.csv").err
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".*"))


def test_benchmark(cli):
    assert "The trees agree" in cli("benchmark shop.csv --target churn --max-depth 2").out


@pytest.mark.parametrize("name", ["docs/command-line.md", "docs/guide-churn.md", "README.md"])
def test_the_documented_commands_run(cli, examples, name):
    pytest.importorskip("matplotlib")
    shutil.copytree(examples, "examples")
    page = (examples.parent / name).read_text("utf-8")
    runpy.run_path("examples/make_tables.py")["main"]()
    # A command, and the block marked `output` that may come straight after its own block.
    pattern = r"^fasttree-cli ([^\n]*)\n(?:```\n\n```output\n(.*?)^```$)?"
    found = re.findall(pattern, page.replace("\\\n", ""), re.MULTILINE | re.DOTALL)
    for line, shown in found:
        outcome = cli(line)
        assert outcome.status == 0, (line, outcome.err)
        assert not shown or outcome.out.split() == shown.split()
    used = {line.split()[0] for line, _ in found}
    assert used >= (COMMANDS.keys() if "command-line" in name else {"train", "predict"})
