"""Each method against its definition, on random trees of all three algorithms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree
from fasttree.encode.encoder import Encoder
from fasttree.errors import InputError
from fasttree.prune import optimal
from fasttree.prune._optimal import OptimalTrees
from fasttree.prune.measures import Scoring
from fasttree.prune.record import count_stored_leaves
from fasttree.prune.rows import LocalRows, Part
from fasttree.prune.sequence import cost_complexity
from fasttree.prune.tally import MINIMISED, tally_rows
from fasttree.training import fit_data
from tests.prune import naive
from tests.support.random_tables import random_table

WITHOUT_DATA = {
    "pessimistic": {},
    "error_based": {"subtree_raising": False},
    "minimum_error": {"m": 8},
    "critical_value": {"critical_value": 6},
    "cost_complexity": {"ccp_alpha": 0.01},
    "optimal": {"n_leaves": 6},
}
BY_HELD_OUT_ROWS = ["validation", "reduced_error", *list(WITHOUT_DATA)[2:]]


@st.composite
def grown_trees(draw, n_rows=80, classes=(0, 2, 3)):
    """An unpruned tree, and held-out (X, y, weights)."""
    n_classes = draw(st.sampled_from(classes))
    algorithm = draw(st.sampled_from(["cart", "id3", "c45"])) if n_classes else "cart"
    X, y, weights = random_table(
        draw(st.integers(0, 10_000)),
        2 * n_rows,
        n_classes,
        missing=draw(st.sampled_from([0, 0.1])),
        weights=draw(st.sampled_from([None, "whole", "real"])),
    )
    weights = np.ones(len(X)) if weights is None else weights
    tree = fasttree.train(
        X[:n_rows],
        y[:n_rows],
        sample_weight=weights[:n_rows],
        algorithm=algorithm,
        task="classification" if n_classes else "regression",
        pruning="none",
        max_depth=6,
    )
    return tree, (X[n_rows:], y[n_rows:], weights[n_rows:])


def encoded(tree, held_out):
    X, y, weights = held_out
    table, sample = Encoder(tree.model.schema).labelled(X, y)
    return table, replace(sample, weights=weights)


def tally(model, table, sample):
    scoring = Scoring.for_model(model, is_weighted=True, with_loss=True)
    return tally_rows(model, LocalRows(Part(table, sample)), scoring)


def assert_same_nodes(actual, expected):
    np.testing.assert_equal(actual.arrays(), expected.arrays())


@given(grown_trees())
def test_validation(case):
    tree, (X, y, weights) = case
    splits = naive.validation(tree.model, *encoded(*case))
    pruned = tree.prune("validation", X, y, sample_weight=weights)
    assert_same_nodes(pruned.nodes, naive.applied(tree.nodes, splits))


@given(grown_trees(), st.booleans())
def test_reduced_error(case, on_tie):
    tree, (X, y, weights) = case
    splits = naive.reduced_error(tree.model, on_tie, *encoded(*case))
    pruned = tree.prune("reduced_error", X, y, sample_weight=weights, prune_on_tie=on_tie)
    assert_same_nodes(pruned.nodes, naive.applied(tree.nodes, splits))


@given(grown_trees(classes=(2, 3)), st.sampled_from([0, 1, 8, 60]))
def test_pessimistic_and_minimum_error(case, m):
    tree, nodes = case[0], case[0].nodes
    expected = naive.applied(nodes, naive.pessimistic(nodes))
    assert_same_nodes(tree.prune("pessimistic").nodes, expected)
    expected = naive.applied(nodes, naive.minimum_error(nodes, m))
    assert_same_nodes(tree.prune("minimum_error", m=m).nodes, expected)


@given(grown_trees(), st.sampled_from(["impurity", "error"]))
def test_the_cost_complexity_sequence_and_its_scores(case, risk):
    model, held_out = case[0].model, encoded(*case)
    sequence = cost_complexity(model, risk)
    risks = model.costs if risk == "impurity" else naive.errors(model.nodes)
    found = np.column_stack([sequence.cutoffs, sequence.n_leaves()])[::-1]
    np.testing.assert_allclose(found, naive.weakest_links(model.nodes, risks), rtol=1e-7)
    scores = sequence.scores(tally(model, *held_out), sequence.middles)
    expected = [
        naive.held_out_errors(model, set(np.flatnonzero(sequence.levels > alpha)), *held_out)
        for alpha in sequence.middles
    ]
    np.testing.assert_allclose(scores.scoring.unit * scores.sums[:, MINIMISED], expected, atol=1e-9)


@given(grown_trees())
def test_tallies_and_scores_of_parts_add_up(case):
    model, (table, sample) = case[0].model, encoded(*case)
    odd = sample.rows % 2 == 1
    parts = sample, sample.where(odd), sample.where(~odd)
    whole, first, second = (tally(model, table, part) for part in parts)
    np.testing.assert_allclose(first.changes + second.changes, whole.changes, atol=1e-7)
    sequence = cost_complexity(model, "impurity")
    whole, first, second = (sequence.scores(t, sequence.middles) for t in (whole, first, second))
    np.testing.assert_allclose((first + second).minimised, whole.minimised, atol=1e-7)


@given(grown_trees(n_rows=24))
def test_optimal_equals_brute_force(case):
    tree, nodes = case[0], case[0].nodes
    assume(len(naive.all_splits(nodes)) <= 20)
    errors, least = naive.errors(nodes), np.full(count_stored_leaves(nodes), np.inf)
    for splits in naive.every_pruning(nodes):
        ends = naive.leaves(nodes, splits)
        least[len(ends) - 1] = min(least[len(ends) - 1], errors[ends].sum())
    np.testing.assert_allclose(OptimalTrees(nodes, errors, len(nodes)).costs, least, atol=1e-9)
    for budget in range(1, len(least) + 1):
        pruned = tree.prune("optimal", n_leaves=budget).nodes
        best = least[:budget].min()
        assert naive.errors(pruned)[pruned.n_children == 0].sum() == pytest.approx(best, abs=1e-9)
        assert count_stored_leaves(pruned) == 1 + np.argmax(least <= best + 1e-11)


@pytest.mark.parametrize("method", list(WITHOUT_DATA)[2:])
@given(case=grown_trees(classes=(2, 3)))
def test_a_parameter_chosen_on_held_out_rows_gives_the_tree_again(case, method):
    tree, (X, y, weights) = case
    pruned = tree.prune(method, X, y, sample_weight=weights)
    ((name, other_value),) = WITHOUT_DATA[method].items()
    record = pruned.model.pruning
    again = tree.prune(method, **{name: record[name] or (1e-300 if name == "ccp_alpha" else 0)})
    assert_same_nodes(again.nodes, pruned.nodes)

    def error(candidate):
        splits = naive.all_splits(candidate.nodes)
        return naive.held_out_errors(candidate.model, splits, *encoded(*case)) / weights.sum()

    assert record["held_out"]["error"] == pytest.approx(error(pruned))
    assert error(pruned) <= error(tree.prune(method, **{name: other_value})) + 1e-9


def test_held_out_rows_can_choose_an_optimal_tree_beyond_the_sizes_that_are_all_tried(monkeypatch):
    X = np.arange(400.0)[:, None]
    y = np.arange(400) // 10 % 2
    monkeypatch.setattr(optimal, "EVERY_SIZE_UP_TO", 10)
    assert fasttree.train(X, y, pruning="none").prune("optimal", X + 0.25, y).n_leaves == 40


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_alphas_equal_scikit_learns_where_the_grown_trees_are_the_same(criterion):
    classifies, compared = criterion in ("gini", "entropy"), 0
    kinds = (fasttree.CARTClassifier, DecisionTreeClassifier)
    if not classifies:
        kinds = (fasttree.CARTRegressor, DecisionTreeRegressor)
    for seed in range(12):
        X, y, weights = random_table(seed, 400, 3 * classifies, ["float32"] * 3, weights="real")
        X, y = X.to_numpy(), y if classifies else y + 1
        settings = {
            "criterion": criterion,
            "min_samples_leaf": 8,
            "max_depth": 6,
            "random_state": 0,
        }
        ours, theirs = (kind(**settings).fit(X, y, weights) for kind in kinds)
        if sorted(ours.tree_.nodes.n_rows) != sorted(theirs.tree_.n_node_samples):
            continue
        compared += 1
        path, their_path = (m.cost_complexity_pruning_path(X, y, weights) for m in (ours, theirs))
        distinct = np.append(np.diff(their_path.ccp_alphas) > 1e-13, True)
        np.testing.assert_allclose(path.ccp_alphas, their_path.ccp_alphas[distinct], atol=1e-12)
        np.testing.assert_allclose(path.impurities, their_path.impurities[distinct])
        for alpha in their_path.ccp_alphas[distinct][::5]:
            for model in ours, theirs:
                model.set_params(ccp_alpha=alpha * (alpha > 1e-13)).fit(X, y, weights)
            assert sorted(ours.tree_.nodes.n_rows) == sorted(theirs.tree_.n_node_samples)
    assert compared >= 6


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_regression_trees_are_scored_by_their_own_criterion(criterion):
    X, y, _ = random_table(0, 600, 0)
    y = y.round()
    grown = fasttree.train(X[:300], y[:300], criterion=criterion, pruning="none")
    pruned = grown.prune("reduced_error", X[300:], y[300:])
    loss = {
        "squared_error": metrics.mean_squared_error,
        "absolute_error": metrics.mean_absolute_error,
        "poisson": lambda *pair: metrics.mean_poisson_deviance(*pair) / 2,
    }[criterion](y[300:], pruned.predict(X[300:]))
    assert 1 < pruned.n_leaves < grown.n_leaves
    assert pruned.model.pruning["held_out"]["error"] == pytest.approx(loss)


@pytest.mark.parametrize("method", [*list(WITHOUT_DATA), "raising"])
def test_weights_that_average_under_one_are_rescaled(method):
    X, y, _ = random_table(1, 300, 3)
    parameters = {
        "pruning": method.replace("raising", "error_based"),
        **WITHOUT_DATA.get(method, {}),
    }
    plain = fasttree.train(X, y, **parameters)
    light = fasttree.train(X, y, sample_weight=np.full(300, 1 / 256), **parameters)
    assert plain.n_leaves > 1
    assert light.to_dict() == plain.to_dict()


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_a_loaded_model_is_pruned_as_the_fitted_one_is(algorithm, tmp_path):
    X, y, _ = random_table(2, 500, 3, missing=0.05)
    tree = fasttree.train(X[:300], y[:300], algorithm=algorithm, pruning="none")
    tree.save(tmp_path / "grown.json")
    calls = [(method, (), parameters) for method, parameters in WITHOUT_DATA.items()]
    calls += [(method, (X[300:], y[300:]), {}) for method in BY_HELD_OUT_ROWS]
    for method, data, parameters in [*calls, ("error_based", (X[:300], y[:300]), {})]:
        pruned = fasttree.load(tmp_path / "grown.json").prune(method, *data, **parameters)
        pruned.save(tmp_path / "pruned.json")
        loaded = fasttree.load(tmp_path / "pruned.json")
        assert_same_nodes(loaded.nodes, tree.prune(method, *data, **parameters).nodes)
        assert loaded.model.pruning == pruned.model.pruning


@pytest.mark.parametrize("rows", ["a chain 3,000 deep", "one leaf"])
def test_extreme_shapes(rows):
    X = np.arange(3000.0)[:, None]
    y = np.arange(3000) % 2 * (rows != "one leaf")
    tree = fasttree.train(X, y, task="classification", pruning="none")
    assert tree.prune("reduced_error", X, y).n_leaves == tree.n_leaves
    for method in [*BY_HELD_OUT_ROWS, "error_based"]:
        assert tree.prune(method, X, y).n_leaves <= tree.n_leaves
    for method, parameters in WITHOUT_DATA.items():
        assert tree.prune(method, **parameters).n_leaves <= tree.n_leaves


def test_a_held_out_class_that_training_did_not_see_is_always_an_error():
    X = np.arange(4.0)[:, None]
    tree = fasttree.train(X, list("aabb"), pruning="none").prune("reduced_error", X, list("aabc"))
    assert tree.model.pruning["held_out"]["error"] == 0.25


@pytest.mark.parametrize("method", ["pessimistic", "error_based", "minimum_error"])
def test_methods_that_count_errors_are_refused_for_regression(method):
    X, y, _ = random_table(0, 50, 0)
    with pytest.raises(InputError, match=f"{method}.*regression"):
        fit_data(X, y, task="regression", pruning=method)
    with pytest.raises(InputError, match=f"{method}.*regression"):
        fasttree.train(X, y, task="regression").prune(method)


def test_data_is_asked_for_only_where_it_is_needed():
    X, y, _ = random_table(0, 100)
    tree = fasttree.train(X, y, pruning="none")
    for method in BY_HELD_OUT_ROWS:
        with pytest.raises(InputError, match="needs held-out data"):
            tree.prune(method)
    for method, parameters in WITHOUT_DATA.items():
        with pytest.raises(InputError, match="reads no data"):
            tree.prune(method, X, y, **parameters)
    with pytest.raises(InputError, match="training data, or else subtree_raising=False"):
        tree.prune("error_based")
    with pytest.raises(InputError, match="grown again"):
        tree.prune("cost_complexity", cv=5)
