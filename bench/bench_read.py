"""Reading files, and whole commands."""

import sys
from functools import cache

import numpy as np
import pyarrow.csv
import pytest

from bench import workloads
from bench.results import OURS
from fasttree.read.table import read_arrow

BARE = "pyarrow, typed"
SCRIPT = "pandas and scikit-learn"
TENTH = "a tenth of the rows"
FRAME = "the same table as a frame"
MOST_GROWTH = 13

TRAINING_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
table = pd.read_csv(sys.argv[1])
y = table.pop("y")
with open(sys.argv[2], "wb") as file:
    depth = int(sys.argv[3]) or None
    pickle.dump(DecisionTreeClassifier(max_depth=depth, random_state=0).fit(table, y), file)
"""
FRAME_SCRIPT = """
import sys
import numpy as np
import pandas as pd
import fasttree
table = pd.DataFrame(np.load(sys.argv[1]), copy=False).add_prefix("x")
fasttree.train(table, np.where(table["x0"] > 5, "high", "low"))
"""


@pytest.fixture(scope="module")
def csv_file(tmp_path_factory, sized):
    folder = tmp_path_factory.mktemp("files")

    @cache
    def csv_file(name, divisor=1):
        if name == "flights":
            data = workloads.flights(sized(327_346) // divisor, text=True)
        else:
            data = workloads.dense(sized(1_000_000) // divisor)
        return data.write_csv(folder / f"{name}-{divisor}.csv")

    yield csv_file
    for path in folder.iterdir():
        path.unlink()


def command(*words):
    return [sys.executable, "-m", "fasttree", *map(str, words)]


def train_command(path, model, depth):
    limits = ["--pruning=none", f"--max-depth={depth}"] if depth else []
    return command("train", path, "--target=y", *limits, "-o", model)


def record_memory_ratio(measure, work, other, at_most):
    if measure.who == OURS and (base := measure.earlier(work, other)) and base.peak_mb:
        ratio = measure.timing.peak_mb / base.peak_mb
        measure.figure(f"{work}: peak memory over that of {other}", ratio, at_most=at_most)


@pytest.mark.parametrize("who", [BARE, TENTH, OURS])
@pytest.mark.parametrize("name", ["dense", "flights"])
def test_read(measure, csv_file, name, who):
    path = csv_file(name, 10 if who == TENTH else 1)
    typed = pyarrow.csv.ConvertOptions(column_types=read_arrow(path).table.schema)

    def read():
        table = (
            pyarrow.csv.read_csv(path, None, None, typed) if who == BARE else read_arrow(path).table
        )
        return table.num_rows

    measure(f"read and type {name}", read, targets={BARE: 1 / 1.3, TENTH: 1 / MOST_GROWTH})


@pytest.mark.parametrize("who", [SCRIPT, TENTH, OURS])
@pytest.mark.parametrize("depth", [None, 10])
def test_train_command(measure, csv_file, tmp_path, depth, who):
    settings, model = f"depth {depth}" if depth else "default", tmp_path / "model"
    work = f"dense CSV to a saved model, {settings}, whole process"
    path = csv_file("dense", 10 if who == TENTH else 1)
    script = [sys.executable, "-c", TRAINING_SCRIPT, path, model, str(depth or 0)]
    targets = {SCRIPT: 25, TENTH: 1 / MOST_GROWTH}
    measure.process(work, script if who == SCRIPT else train_command(path, model, depth), targets)
    record_memory_ratio(measure, work, SCRIPT, at_most=1)
    record_memory_ratio(measure, work, TENTH, at_most=MOST_GROWTH)


@pytest.mark.parametrize("who", [FRAME, OURS])
def test_train_on_a_wide_file(measure, sized, tmp_path, who):
    work = "CSV of 200 rows and 100,000 columns to a model, whole process"
    numbers = np.random.default_rng(0).integers(0, 100, (200, sized(100_000))) / 10
    if who == FRAME:
        np.save(tmp_path / "wide.npy", numbers)
        process = [sys.executable, "-c", FRAME_SCRIPT, tmp_path / "wide.npy"]
    else:
        with open(tmp_path / "wide.csv", "w") as file:
            print(*(f"x{j}" for j in range(numbers.shape[1])), "y", sep=",", file=file)
            for row in numbers.tolist():
                print(",".join(map(str, row)), "high" if row[0] > 5 else "low", sep=",", file=file)
        process = command("train", tmp_path / "wide.csv", "--target=y")
    measure.process(work, process, {FRAME: 1 / 1.5})
    record_memory_ratio(measure, work, FRAME, at_most=1.5)


@pytest.mark.parametrize("who", [TENTH, OURS])
def test_predict_command(measure, csv_file, tmp_path, who):
    from fasttree import train

    work, model = "dense CSV to predictions, whole process", tmp_path / "model.json"
    train(csv_file("dense", 10), "y", max_depth=10).save(model)
    path = csv_file("dense", 10 if who == TENTH else 1)
    predict = command("predict", model, path, "--proba", "-o", tmp_path / "out.csv")
    measure.process(work, predict, {TENTH: 1 / MOST_GROWTH})
    record_memory_ratio(measure, work, TENTH, at_most=1.25)


def test_help(measure):
    measure.process("--help, whole process", command("--help"))
    measure.figure("--help, seconds", measure.timing.seconds, at_most=0.3)
