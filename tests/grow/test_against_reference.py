"""The engine grows the reference's tree, by each of its paths."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree
from fasttree import reference
from fasttree.grow.candidates import candidate_splits
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.reference.impurity import cost
from tests.grow.growing import PATHS, grown, grown_nodes
from tests.support.encoding import engine_input, reference_input
from tests.support.random_tables import ALL_KINDS, random_table
from tests.support.trees import assert_same_tree, fitted, nested

CLASS_CRITERIA = ["gini", "entropy", "gain_ratio", "gini_and_errors"]
CRITERIA = [*CLASS_CRITERIA, "squared_error", "poisson", "absolute_error"]
MISSING_MODES = ["learned", "fractional"]
METHODS = [
    (criterion, categorical_split)
    for criterion in CRITERIA
    for categorical_split in ["subset", "multiway", "one_vs_rest"]
    if criterion != "absolute_error" or categorical_split == "subset"
]
C45 = {"criterion": "gain_ratio", "categorical_split": "multiway", "missing": "fractional"}


def tables(criterion, **chosen):
    """Arguments for `random_table`, so that a failure prints as a short recipe."""
    arguments = {
        "seed": st.integers(0, 10**6),
        "n_rows": st.sampled_from([90, 50, 25, 7, 2]),
        "n_classes": st.sampled_from([2, 3, 5] if criterion in CLASS_CRITERIA else [0]),
        "kinds": st.lists(st.sampled_from([*ALL_KINDS, "category"]), min_size=1, max_size=5),
        "missing": st.sampled_from([0.15, 0.0, 0.5]),
        "weights": st.sampled_from([None, "whole", "real"]),
        "n_categories": st.integers(2, 6),
    }
    return st.fixed_dictionaries(arguments | chosen)


def check(arguments, rules, paths=PATHS):
    table = random_table(**arguments)
    expected = reference.grow(reference_input(*table), reference.Recipe(**rules))
    for name, cutoffs in paths.items():
        print("path:", name)
        assert_same_tree(grown(*table, rules, cutoffs, n_threads=2), expected)
    return expected


@pytest.mark.parametrize("missing", MISSING_MODES)
@pytest.mark.parametrize(("criterion", "categorical_split"), METHODS)
@given(data=st.data())
def test_whole_trees(data, criterion, categorical_split, missing):
    rules = {"criterion": criterion, "categorical_split": categorical_split, "missing": missing}
    # Parts of rows multiply with depth, and the reference is slow.
    check(
        data.draw(tables(criterion)), rules | {"max_depth": 5 if missing == "fractional" else None}
    )


def test_subsets_go_by_the_classes_of_the_whole_node():
    # At one node of this table the rows that have a category lack the third class.
    table = {"seed": 82494, "n_rows": 90, "n_classes": 3, "missing": 0.5, "n_categories": 6}
    table["kinds"] = ["extreme", "boolean", "category", "constant"]
    check(table, {"criterion": "gini_and_errors", "missing": "fractional", "max_depth": 5})


@pytest.mark.parametrize(
    ("limit", "values"),
    [
        ("max_depth", [1, 2, 3]),
        ("min_samples_split", [3, 8, 25]),
        ("min_samples_leaf", [2, 3, 10]),
        ("min_weight_fraction_leaf", [0.03, 0.1, 0.5]),
        ("min_impurity_decrease", [0.003, 0.02, 0.1]),
    ],
)
@pytest.mark.parametrize("missing", MISSING_MODES)
@given(data=st.data())
def test_size_limits(data, limit, values, missing):
    criterion, categorical_split = data.draw(st.sampled_from(METHODS))
    rules = {"criterion": criterion, "categorical_split": categorical_split, "missing": missing}
    rules |= {"max_depth": 6, limit: data.draw(st.sampled_from(values))}
    check(data.draw(tables(criterion)), rules)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 12, 40])
@pytest.mark.parametrize("n_categories", [11, 12, 13, 40, 300])
@pytest.mark.parametrize("categorical_split", ["subset", "multiway", "one_vs_rest"])
def test_many_categories_and_classes(n_classes, n_categories, categorical_split):
    arguments = {
        "seed": n_classes + n_categories,
        "n_rows": max(120, 2 * n_categories),
        "n_classes": n_classes,
        "kinds": ["category", "tied"],
        "missing": 0.05 * (n_categories % 2 == 0),
        "weights": "whole" if n_classes % 2 else None,
        "n_categories": n_categories,
    }
    criterion = "squared_error" if n_classes == 0 else "entropy" if n_classes == 12 else "gini"
    rules = {"criterion": criterion, "categorical_split": categorical_split, "max_depth": 2}
    assert check(arguments, rules).split is not None


@pytest.mark.parametrize(
    ("criterion", "n_classes", "weights"),
    [("gini", 2, None), ("entropy", 4, "whole"), ("squared_error", 0, "real")],
)
def test_a_large_node_under_the_default_cutoffs(criterion, n_classes, weights):
    arguments = {"seed": 1, "n_rows": 2500, "n_classes": n_classes, "weights": weights}
    arguments["kinds"] = ["skewed", "category", "tied"]
    check(arguments, {"criterion": criterion, "max_depth": 1}, {"default": None})


@pytest.mark.parametrize("min_weight", [1, 2, 5])
@given(tables("gain_ratio", n_rows=st.sampled_from([200, 60, 12])))
def test_c45_unpruned(min_weight, arguments):
    table = random_table(**arguments)
    expected = reference.c45(reference_input(*table), min_weight, pruned=False)
    for cutoffs in PATHS.values():
        actual = grown(*table, C45 | {"c45_min_weight": min_weight}, cutoffs, n_threads=2)
        assert_same_tree(actual, expected)


@pytest.mark.parametrize("raising", [True, False])
@given(tables("gain_ratio", n_rows=st.just(200)), st.sampled_from([0.25, 0.05, 0.5]))
def test_c45_pruned_and_its_probabilities(raising, arguments, confidence):
    X, y, weights = random_table(**arguments)
    data = reference_input(X, y, weights)
    expected = reference.c45(data, confidence=confidence, subtree_raising=raising)
    model = fasttree.C45Classifier(confidence=confidence, subtree_raising=raising)
    model.fit(X, y, sample_weight=weights)
    assert_same_tree(fitted(model.tree_), expected)
    probabilities = [reference.predict(expected, row.x) for row in data.rows]
    np.testing.assert_allclose(model.predict_proba(X), probabilities, atol=1e-12)


@pytest.mark.parametrize("missing", MISSING_MODES)
@given(data=st.data())
def test_candidate_splits(data, missing):
    criterion, categorical_split = data.draw(st.sampled_from(METHODS))
    rules = {"criterion": criterion, "categorical_split": categorical_split, "missing": missing}
    table = random_table(**data.draw(tables(criterion, n_rows=st.just(60))))
    rows = reference_input(*table)
    expected = reference.column_scores(rows, reference.Recipe(**rules), rows.rows)
    encoded, sample = engine_input(*table)
    actual = candidate_splits(encoded, sample, Rules(**rules))
    assert [found.feature for found in actual] == [scored.split.column for scored in expected]
    for found, scored in zip(actual, expected, strict=True):
        split = nested(found.nodes, encoded.schema).split
        assert split._replace(missing=None) == scored.split._replace(missing=None)
        assert found.gain == pytest.approx(scored.gain / sample.weight, abs=1e-9)


@given(tables("gini", n_rows=st.just(90)), st.integers(0, 10**6))
def test_a_sample_grows_the_tree_of_its_rows_alone(arguments, seed):
    """As a fold does, on bins that were made for the whole table."""
    X, y, weights = random_table(**arguments)
    chosen = np.random.default_rng(seed).random(len(X)) < 0.7
    data = reference_input(X, y, weights)
    data = data._replace(rows=[row for row, kept in zip(data.rows, chosen, strict=True) if kept])
    table, sample = engine_input(X, y, weights)
    expected = reference.grow(data, reference.CART)
    for cutoffs in PATHS.values():
        nodes = Grower(table, Rules(), cutoffs=cutoffs).grow(sample.where(chosen))
        assert_same_tree(nested(nodes, table.schema), expected)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@given(seed=st.integers(0, 10**6))
def test_no_subset_beats_the_one_found_by_ordering(criterion, seed):
    """The reference orders the categories too, so this tries every subset."""
    n_classes = 2 if criterion in CLASS_CRITERIA else 0
    table = random_table(seed, 60, n_classes, ["category"], 0.1, "real", n_categories=6)
    rows = reference_input(*table).rows
    rows = [row._replace(y=row.y + 1) for row in rows] if criterion == "poisson" else rows
    y = table.y + 1 if criterion == "poisson" else table.y

    def cost_of(first):
        parts = ([row for row in rows if (row.x[0] in first) == side] for side in (True, False))
        return sum(cost(part, criterion, n_classes) for part in parts)

    split = grown(table.X, y, table.weights, {"criterion": criterion, "max_depth": 1}).split
    found = cost_of({value for value in [*range(6), None] if split.branch(value) == 0})
    subsets = (subset for size in range(1, 7) for subset in combinations(range(6), size))
    assert found == pytest.approx(min(map(cost_of, subsets)), rel=1e-10)


@pytest.mark.parametrize(
    ("scale", "offset", "weight_scale"), [(1, 2**40, 1), (2.0**-200, 0, 1), (2.0**200, 0, 2.0**-80)]
)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("path", PATHS)
def test_the_units_of_the_target_and_weights_change_no_split(
    path, criterion, scale, offset, weight_scale
):
    X, y, weights = random_table(4, 300, 0, missing=0.1, weights="whole")
    y, rules = (y * 8).round(), {"criterion": criterion}
    plain, _ = grown_nodes(X, y, weights, rules, PATHS[path])
    moved, _ = grown_nodes(X, y * scale + offset, weights * weight_scale, rules, PATHS[path])
    for name in ("feature", "threshold", "listed", "missing_branch"):
        np.testing.assert_array_equal(getattr(moved, name), getattr(plain, name))
