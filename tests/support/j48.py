"""Runs the real Weka J48. Without it a test skips."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from fasttree.reference import Node, Split
from tests.support.encoding import engine_input

WEKA_JAR = Path("/usr/share/java/weka.jar")

# J48's options, and the same as fasttree's parameters.
J48_SETTINGS = {
    "": {},
    "-U": {"pruning": "none"},
    "-S": {"subtree_raising": False},
    "-C 0.1 -M 5": {"confidence": 0.1, "min_samples_leaf": 5},
}


class J48Job(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    options: str = ""
    train: np.ndarray | slice = slice(None)  # the rows to grow on
    test: np.ndarray | slice = slice(None)  # the rows to predict


class J48Result(NamedTuple):
    tree: Node
    classes: tuple  # in declared order, or else sorted
    probabilities: np.ndarray  # of the test rows, in that order
    seconds: float  # building alone, as Weka reports it

    @property
    def predictions(self):
        return np.array(self.classes, dtype=object)[self.probabilities.argmax(axis=1)]


def run_j48(jobs):
    """One result for each job. Java takes a second or two to start, so give many at once."""
    if not WEKA_JAR.exists() or not shutil.which("javac"):
        pytest.skip("J48 needs the Debian packages weka and default-jdk-headless")
    schemas, lines = [], []
    with tempfile.TemporaryDirectory() as folder:
        for number, job in enumerate(jobs):
            table, _ = engine_input(job.X, job.y.astype("category"))
            schemas.append(table.schema)
            train, test = Path(folder, f"train{number}.arff"), Path(folder, f"test{number}.arff")
            write_arff(train, table, job.train)
            write_arff(test, table, job.test)
            lines.append(f"{train}\t{test}\t{job.options}\n")
        source = Path(__file__).with_name("RunJ48.java")
        command = ["java", "-Xss64m", "-cp", WEKA_JAR, source]
        done = subprocess.run(command, input="".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outputs = map(json.loads, done.stdout.splitlines())
    return [
        J48Result(as_node(tree, schema), schema.classes, np.array(probabilities), seconds)
        for schema, (tree, probabilities, seconds) in zip(schemas, outputs, strict=True)
    ]


def write_arff(path, table, rows):
    """Labels are written as their codes, which need no quoting."""
    columns = [*table.schema.features, table.schema.target]
    cells = np.column_stack([*table.cells.arrays, table.targets])[rows]
    with path.open("w") as file:
        print("@relation table", file=file)
        for j, column in enumerate(columns):
            codes = ",".join(map(str, range(len(column.categories))))
            nominal = column.kind == "category" or column is table.schema.target
            print(f"@attribute x{j}", f"{{{codes}}}" if nominal else "numeric", file=file)
        print("@data", file=file)
        pd.DataFrame(cells).to_csv(
            file, header=False, index=False, na_rep="?", float_format="%.17g"
        )


def as_node(fields, schema):
    node = Node(sum(fields[0]), fields[0])
    if len(fields) > 1:
        column, threshold, children = fields[1:]
        node.children = [as_node(child, schema) for child in children]
        if schema.features[column].kind == "category":
            node.split = Split(column, None, tuple(frozenset({c}) for c in range(len(children))))
        else:
            node.split = Split(column, threshold)
    return node
