"""The report of `fasttree-cli benchmark`."""

import numpy as np
import pytest

from fasttree.cli import benchmark
from tests.support.random_tables import ALL_KINDS, random_table


def report(tmp_path, n_rows=60, n_classes=2, kinds=ALL_KINDS, missing=0.1, **keywords):
    X, y, _ = random_table(0, n_rows, n_classes, kinds, missing)
    X.assign(y=y.mask(y.index == 3)).to_csv(tmp_path / "table.csv", index=False)
    return "\n".join(benchmark.report_lines([str(tmp_path / "table.csv")], "y", **keywords))


@pytest.mark.parametrize(
    ("algorithm", "n_classes"), [("cart", 2), ("cart", 0), ("id3", 3), ("c45", 2)]
)
def test_every_kind_of_column(tmp_path, monkeypatch, algorithm, n_classes):
    monkeypatch.setattr(benchmark, "ENOUGH_SECONDS", np.inf)
    text = report(tmp_path, n_classes=n_classes, algorithm=algorithm)
    assert "ran on all 59 rows. The trees agree" in text
    assert "cuts the codes of categories as numbers" in text


def test_a_slow_reference_gets_fewer_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "ENOUGH_SECONDS", 0)
    text = report(tmp_path, 2000, kinds=["normal", "skewed"], missing=0, max_depth=2)
    assert "ran on 8 of the 1,999 rows, drawn at random. The trees agree" in text
    assert "scikit-learn's tree agrees" in text


def test_a_difference_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("fasttree.reference.splits.midpoint", lambda low, high: low)
    assert "The trees DIFFER" in report(tmp_path, kinds=["normal"])


def test_trees_with_the_same_leaves_differ_in_the_nodes_above():
    parent = np.array([-1, 0, 0, 2, 2])
    ours = benchmark.row_set_keys(parent, np.array([1, 3, 4]))
    theirs = benchmark.row_set_keys(parent, np.array([3, 4, 1]))
    assert np.isin(ours, theirs).tolist() == [True, True, False, True, True]
