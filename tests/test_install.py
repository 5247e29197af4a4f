"""Each way to install gives a package that does the main job away from the checkout."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from bench.workloads import flights
from tests.support.datasets import ROOT

pytestmark = pytest.mark.install


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=cwd, env=environment, check=True)


def requirement(kind, folder):
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    # With no option, `build` makes the sdist and then the wheel from it.
    options = ["--sdist"] if kind == "sdist" else []
    run(sys.executable, "-m", "build", *options, "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz" if kind == "sdist" else "*.whl"))


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_main_job(kind, tmp_path):
    data = flights(text=True)
    data.write_csv(tmp_path / "flights.csv", target="late")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    run(scripts / "pip", "install", "--no-compile", requirement(kind, tmp_path), cwd=tmp_path)

    for command in [
        "train flights.csv --target late --pruning none --max-depth 10 -o late.json",
        "predict late.json flights.csv -o predictions.csv",
        "show late.json --format html -o late.html",  # needs the package's data files
        "benchmark flights.csv --target late --max-depth 4",  # needs the reference implementation
    ]:
        run(scripts / "fasttree-cli", *command.split(), cwd=tmp_path)
    predicted = pd.read_csv(tmp_path / "predictions.csv").iloc[:, 0]
    assert (predicted == data.y).mean() > 0.9
    assert len(list((tmp_path / "venv").rglob("fasttree/py.typed"))) == 1
