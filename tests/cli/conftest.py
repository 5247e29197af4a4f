import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from fasttree.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsysbinary):
    """Runs a command line in this process, in a folder that holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    spend, plan = rng.gamma(2, 50, 400).round(2), rng.choice(["basic", "plus", "pro"], 400)
    leaves = ((spend < 70) | (plan == "basic")) ^ (rng.random(400) < 0.1)
    columns = {"id": range(1, 401), "spend": spend, "plan": plan, "visits": rng.integers(0, 9, 400)}
    shop = pd.DataFrame(columns | {"churn": np.where(leaves, "yes", "no")})
    shop.to_csv("shop.csv", index=False)

    def cli(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        out, err = capsysbinary.readouterr()
        return Outcome(status, out.decode(errors="replace"), err.decode())

    return cli


@pytest.fixture
def trained(cli):
    """The same, with model.json trained on it."""
    assert cli("train shop.csv --target churn --pruning none -o model.json").status == 0
    return cli
