"""`fasttree.reference.train` gives the unpruned engine's tree, without the engine."""

import ast
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree import reference
from fasttree.cli.benchmark import same_trees
from fasttree.grow.grower import Grower
from tests.support.datasets import ROOT
from tests.support.random_tables import ALL_KINDS, random_table

ALGORITHMS = ["cart", "id3", "c45"]
pytestmark = pytest.mark.filterwarnings("ignore:Column .* is left out")


def assert_same(data, target, new_rows, **options):
    plain = reference.train(data, target, **options)
    engine = fasttree.train(data, target, pruning="none", **options)
    if engine.classes is None:
        assert same_trees(plain.to_dict(), engine.to_dict(), 1e-11)
        np.testing.assert_allclose(plain.predict(new_rows), engine.predict(new_rows), atol=1e-11)
    else:
        assert plain.to_dict() == engine.to_dict()
        np.testing.assert_array_equal(plain.predict(new_rows), engine.predict(new_rows))
    return plain


@pytest.mark.parametrize(
    ("algorithm", "n_classes"), [("cart", 0), ("cart", 2), ("cart", 4), ("id3", 3), ("c45", 2)]
)
@given(
    seed=st.integers(0, 10**6),
    kinds=st.lists(st.sampled_from([*ALL_KINDS, "category", "text"]), max_size=4),
    missing=st.sampled_from([0.15, 0.0, 0.4]),
    max_depth=st.sampled_from([None, 1, 3]),
)
def test_random_tables(algorithm, n_classes, seed, kinds, missing, max_depth):
    X, y, _ = random_table(seed, 90, n_classes, [*kinds, "tied"], missing)
    task = "classification" if n_classes else "regression"
    assert_same(X[:60], y[:60], X, algorithm=algorithm, max_depth=max_depth, task=task)


@pytest.mark.parametrize("seed", range(3))
def test_long_lists_of_categories(seed):
    X, y, _ = random_table(seed, 300, 2, ["category"], 0.05 * seed, n_categories=40)
    assert "not in {" in str(assert_same(X, y, X).to_dict())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.csv")), ids=lambda p: p.stem)
def test_the_example_files(path, algorithm):
    assert_same(path, fasttree.read_table(path).columns[-1], path, algorithm=algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_dates_a_missing_target_and_a_declared_order_of_classes(algorithm):
    days = pd.date_range("2024-01-01", periods=21).repeat(2)
    y = pd.Categorical(["b"] * 15 + ["a"] * 16 + ["b"] * 10 + [None], ["b", "a"])
    frame = pd.DataFrame({"day": days, "y": y})
    assert "<= 2024-01" in str(assert_same(frame, "y", frame, algorithm=algorithm).to_dict())


def test_lists_of_rows():
    rows = [{"size": size, "y": size > 2} for size in (1, 2, 3, 5)]
    assert assert_same(rows, "y", rows).to_dict() == {"size": {"<= 2.5": False, "> 2.5": True}}
    assert_same([[1, "a"], [2, "b"], [3, "a"]], [0, 1, 0], [[9, "b"], [0, "c"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "chaid"}, "algorithm must be"),
        ({"max_depth": -1}, "max_depth must be"),
        ({"min_samples_leaf": 3}, "no parameter 'min_samples_leaf'"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(fasttree.InputError, match=message):
        reference.train(ROOT / "examples/weather.csv", "play", **options)


@pytest.mark.parametrize("name", ["tree", "impurity", "splits", "greedy", "c45"])
def test_the_algorithms_import_only_each_other_and_the_standard_library(name):
    own = {f"fasttree.reference.{each}" for each in ("tree", "impurity", "splits")}
    source = Path(reference.__file__).with_name(f"{name}.py").read_text()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = getattr(node, "module", alias.name)
                is_standard = module.partition(".")[0] in sys.stdlib_module_names
                assert is_standard or {module, f"{module}.{alias.name}"} & own


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_it_runs_without_the_engine(algorithm, monkeypatch):
    path = ROOT / "examples/weather_numeric.csv"
    monkeypatch.setattr(Grower, "__init__", None)
    with pytest.raises(TypeError):
        fasttree.train(path, "play", algorithm=algorithm)
    tree = reference.train(path, "play", algorithm=algorithm)
    assert list(tree.to_dict()) == ["outlook"]
    assert tree.predict(path).tolist() == pd.read_csv(path).play.tolist()
