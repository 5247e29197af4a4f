"""A random mixed table gives one tree and one set of predictions, in whichever form it is saved."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

import fasttree

pytestmark = pytest.mark.filterwarnings("ignore::fasttree.read.text.EncodingGuessWarning")


def random_table(seed, n=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": rng.normal(0, 2000, n).round(rng.integers(1, 5)),
            "visits": rng.integers(0, 30, n),
            "rate": rng.integers(0, 100, n) / 100,
            "power": rng.integers(40, 300, n),
            "city": rng.choice(["Köln", "São Paulo", "Zürich", "York, New"], n),
            "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "month": pd.to_datetime([f"2021-{month}-1" for month in rng.integers(1, 13, n)]),
        }
    )
    score = sum(rng.normal() * frame[name].rank(pct=True) for name in frame)
    for name in rng.choice(["amount", "city", "joined"], 2, replace=False):
        frame[name] = frame[name].mask(rng.random(n) < 0.1)
    frame = frame[rng.permutation(frame.columns)]
    return frame.assign(y=np.where(score + rng.normal(0, 0.2, n) > score.median(), "yes", "no"))


def as_typed(frame, date="%d/%m/%Y"):
    """With units and dates as people type them."""
    return frame.assign(
        rate=frame["rate"].map("{:.0%}".format),
        power=frame["power"].map("{} hp".format),
        joined=frame["joined"].dt.strftime(date),
        month=frame["month"].dt.strftime("%b-%Y"),
    )


def write_aligned(frame, path):
    cells = as_typed(frame).map(lambda cell: f'"{cell}"' if " " in str(cell) else cell)
    cells.assign(city=cells["city"].fillna('""')).to_string(
        path, index=False, na_rep="?", float_format=str, encoding="utf-8"
    )


def write_arff(frame, path):
    kinds = {"O": lambda c: "{" + ",".join(map(repr, sorted(c.dropna().unique()))) + "}"}
    kinds["M"] = lambda c: "date 'yyyy-MM-dd'"
    lines = ["@relation table"]
    for name, column in frame.items():
        lines.append(f"@attribute {name} {kinds.get(column.dtype.kind, lambda c: 'real')(column)}")
    rows = as_typed(frame, "%Y-%m-%d").assign(rate=frame["rate"], power=frame["power"])
    rows = rows.map(lambda cell: "?" if pd.isna(cell) else repr(cell)).to_numpy()
    path.write_text("\n".join([*lines, "@data", *map(",".join, rows)]), "utf-8")


def write_folder(frame, path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    frame[:50].astype({"city": "category"}).to_parquet(path / "part-0.parquet")
    frame[50:].to_parquet(path / "part-1.parquet")


def write_excel(frame, path):
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")
    with path.open("wb") as file:
        frame.to_excel(file, index=False, startrow=2, engine="openpyxl")


def csv_writer(**options):
    return lambda frame, path: as_typed(frame).to_csv(path, index=False, **options)


WRITERS = {
    "csv": csv_writer(),
    "german": csv_writer(sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"),
    "utf-16 tabs": csv_writer(sep="\t", encoding="utf-16"),
    "single spaces": csv_writer(sep=" "),
    "single quotes": csv_writer(quotechar="'", quoting=csv.QUOTE_ALL),
    "zipped bars": csv_writer(sep="|", compression="zip"),
    "aligned": write_aligned,
    "json lines": lambda frame, path: path.write_bytes(
        gzip.compress(frame.to_json(orient="records", lines=True, date_format="iso").encode())
    ),
    "arff": write_arff,
    "parquet": lambda frame, path: (
        frame.set_axis(frame.index * 1.5).rename_axis("k").to_parquet(path)
    ),
    "parquet of text": lambda frame, path: as_typed(frame).to_parquet(path),
    "parquet folder": write_folder,
    "excel": write_excel,
    "excel of text": lambda frame, path: write_excel(as_typed(frame), path),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", [*WRITERS, "frame of text"])
def test_one_tree_and_one_set_of_predictions(tmp_path, form, seed):
    frame, data = random_table(seed), tmp_path / "table"
    if form in WRITERS:
        WRITERS[form](frame, data)
    else:
        data = as_typed(frame)
    expected, tree = (fasttree.train(each, "y", pruning="none") for each in (frame, data))
    assert expected.n_leaves > 5
    assert tree.to_dict() == expected.to_dict()
    probabilities = expected.predict_proba(frame)
    for model, rows in [(expected, data), (tree, data), (tree, frame)]:
        np.testing.assert_array_equal(model.predict_proba(rows), probabilities)
