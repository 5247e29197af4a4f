"""Real tables, as (X, y). Nominal columns are categoricals with their declared categories.

Weka's and mlbench's tables are read from their installed packages. Without them a test skips.
"""

import csv
import re
import warnings
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
WEKA_DATA = Path("/usr/share/doc/weka/examples")
MLBENCH_DATA = Path("/usr/lib/R/site-library/mlbench/data")

J48_TABLES = (
    "iris", "contact-lenses", "labor", "vote", "breast-cancer",
    "soybean", "credit-g", "diabetes", "glass", "ionosphere",
)  # fmt: skip
# The target of each mlbench table that does not hold it in the last column.
MLBENCH_TARGETS = {"HouseVotes84": "Class", "LetterRecognition": "lettr", "Ozone": "V4"}
MLBENCH_TARGETS |= {"Soybean": "Class", "BostonHousing2": "cmedv"}
MLBENCH_NOT_FEATURES = {"BreastCancer": ["Id"], "BostonHousing2": ["medv"]}


def example_table(name):
    """A table of examples/. Text columns stay text."""
    frame = pd.read_csv(EXAMPLES / f"{name}.csv")
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def weka_table(name):
    text = installed(WEKA_DATA / f"{name}.arff", "weka").read_text(encoding="utf-8")
    header, body = re.split(r"(?im)^@data\s*$", text)
    declared = re.findall(r"(?im)^@attribute\s+('[^']*'|\S+)\s+(.*\S)", header)
    lines = [line for line in body.splitlines() if line.strip() and not line.startswith("%")]
    columns = {}
    cells_by_column = zip(*map(arff_cells, lines), strict=True)
    for (column, kind), cells in zip(declared, cells_by_column, strict=True):
        values = [None if cell == "?" else cell for cell in cells]
        if kind.startswith("{"):
            values = pd.Categorical(values, arff_cells(kind[1 : kind.rindex("}")]))
        else:
            values = [float(value or "nan") for value in values]
        columns[column.strip("'")] = values
    frame = pd.DataFrame(columns)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def arff_cells(line):
    cells = next(csv.reader([line.strip()], quotechar="'", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def mlbench_table(name):
    """Rows without a target are left out."""
    path = installed(MLBENCH_DATA / f"{name}.rda", "r-cran-mlbench")
    rdata = pytest.importorskip("rdata")
    with warnings.catch_warnings(action="ignore"):  # The files do not state their encoding.
        frame = rdata.read_rda(path)[name].rename(columns=str)
    target = MLBENCH_TARGETS.get(name, frame.columns[-1])
    frame = frame.dropna(subset=target).reset_index(drop=True)
    return frame.drop(columns=[target, *MLBENCH_NOT_FEATURES.get(name, [])]), frame[target]


def installed(path, package):
    if not path.exists():
        pytest.skip(f"{path.name} needs the Debian package {package}")
    return path
