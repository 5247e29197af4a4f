"""Zhou's watermelon figures, and each method's worked example on the tree of figure 4.4."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.prune import marking
from fasttree.prune._optimal import OptimalTrees
from fasttree.prune._raising import Estimator
from fasttree.prune.measures import Measure, Scoring
from fasttree.prune.risk import training_errors
from fasttree.prune.tally import HeldOutScores
from tests.support.datasets import example_table

BOOK_COLUMNS = ["脐部", "色泽", "根蒂", "敲声", "纹理", "触感"]
BOOK_ROWS = [1, 2, 3, 6, 7, 10, 14, 15, 16, 17]

FIGURE_4_5 = """脐部{凹陷: 色泽{青绿: 是, 乌黑: 是, 浅白: 否}, 平坦: 否,
    稍凹: 根蒂{蜷缩: 否, 硬挺: 是,
    稍蜷: 色泽{青绿: 是, 浅白: 是, 乌黑: 纹理{清晰: 否, 稍糊: 是, 模糊: 是}}}}"""
FIGURE_4_6 = "脐部{凹陷: 是, 稍凹: 是, 平坦: 否}"
FIGURE_4_7 = """脐部{凹陷: 是, 平坦: 否,
    稍凹: 根蒂{蜷缩: 否, 硬挺: 是, 稍蜷: 色泽{青绿: 是, 乌黑: 是, 浅白: 是}}}"""


def parsed(text):
    """`column{branch: subtree, ...}` as the nested dicts of `to_dict`."""
    words = iter(re.findall(r"\w+\{?|\}", text))

    def subtree():
        word = next(words)
        if not word.endswith("{"):
            return word
        return {word[:-1]: {branch: subtree() for branch in iter(lambda: next(words), "}")}}

    return subtree()


def melons():
    X, y = example_table("watermelon2")
    return X, y.astype(pd.CategoricalDtype(["是", "否"]))


def divided(X, y, training_rows):
    chosen = np.isin(np.arange(1, len(X) + 1), training_rows)
    return (X[chosen], y[chosen]), (X[~chosen], y[~chosen])


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize("row_4_trains", [False, True])
@pytest.mark.parametrize(
    ("method", "parameters", "figure", "rows_right"),
    [
        ("validation", {}, FIGURE_4_6, 5),
        ("reduced_error", {}, FIGURE_4_6, 5),
        ("reduced_error", {"prune_on_tie": False}, FIGURE_4_7, 5),
    ],
    ids=["pre", "post", "post, strict"],
)
def test_figures_4_6_and_4_7(method, parameters, figure, rows_right, row_4_trains, criterion):
    X, y = melons()
    if row_4_trains:
        training, held_out = divided(X, y, [*BOOK_ROWS, 4])
    else:
        training, held_out = divided(X[BOOK_COLUMNS], y, BOOK_ROWS)
    recipe = {"algorithm": "id3", "criterion": criterion}
    grown = fasttree.train(*training, **recipe)
    trained = fasttree.train(
        *training, pruning=method, validation_data=held_out, **recipe, **parameters
    )
    assert grown.prune(method, *held_out, **parameters).to_dict() == parsed(figure)
    assert trained.to_dict() == parsed(figure)
    assert grown.to_dict() == parsed(FIGURE_4_5)
    right, n_rows = rows_right - row_4_trains, len(held_out[1])
    assert (trained.predict(held_out[0]) == held_out[1]).sum() == right
    assert trained.model.pruning["held_out"]["error"] == pytest.approx(1 - right / n_rows)


def test_the_files_column_order_gives_other_trees():
    training, held_out = divided(*melons(), BOOK_ROWS)
    grown = fasttree.train(*training, algorithm="id3")
    assert grown.prune("validation", *held_out).to_dict() == parsed(
        "色泽{青绿: 是, 乌黑: 是, 浅白: 否}"
    )
    assert grown.prune("reduced_error", *held_out, prune_on_tie=False).to_dict() == parsed(
        "色泽{青绿: 是, 乌黑: 根蒂{蜷缩: 是, 稍蜷: 是, 硬挺: 是}, 浅白: 否}"
    )


@pytest.mark.parametrize(("needed", "figure"), [(0.28, FIGURE_4_6), (2 / 7, "是")])
def test_the_gain_in_accuracy_must_exceed_min_improvement(needed, figure):
    X, y = melons()
    training, held_out = divided(X[BOOK_COLUMNS], y, BOOK_ROWS)
    grown = fasttree.train(*training, algorithm="id3")
    assert grown.prune("validation", *held_out, min_improvement=needed).to_dict() == parsed(figure)


def test_pre_pruning_keeps_the_whole_weather_tree():
    training, held_out = divided(*example_table("weather"), [1, 2, 3, 4, 6, 7, 10, 14])
    grown = fasttree.train(*training, algorithm="id3")
    assert grown.n_leaves == 4
    assert grown.prune("validation", *held_out).to_dict() == grown.to_dict()


@pytest.fixture(scope="module")
def figure_4_4():
    return fasttree.train(*melons(), algorithm="id3")


def keeping(splits):
    """Figure 4.4 with only these splits: the root r, then a, b and c in a chain, and d."""
    c = "触感{硬滑: 是, 软粘: 否}" if "c" in splits else "是"
    b = f"色泽{{青绿: 是, 乌黑: {c}, 浅白: 是}}" if "b" in splits else "是"
    a = f"根蒂{{蜷缩: 是, 稍蜷: {b}, 硬挺: 否}}" if "a" in splits else "是"
    d = "触感{硬滑: 否, 软粘: 是}" if "d" in splits else "否"
    return parsed(f"纹理{{清晰: {a}, 稍糊: {d}, 模糊: 否}}" if "r" in splits else "否")


@pytest.mark.parametrize(
    ("method", "parameters", "splits"),
    [
        ("pessimistic", {}, "r"),
        ("minimum_error", {"m": 8}, "rd"),
        ("minimum_error", {"m": 2}, "rabcd"),
        ("minimum_error", {"m": 50}, "rabcd"),
        ("critical_value", {"critical_value": 2}, "rabcd"),
        ("critical_value", {"critical_value": 3}, "rad"),
        ("critical_value", {"critical_value": 5.5}, "ra"),
        ("critical_value", {"critical_value": 6}, "r"),
        ("critical_value", {"critical_value": 9}, ""),
        ("cost_complexity", {"ccp_risk": "error", "ccp_alpha": 0.029}, "rabcd"),
        ("cost_complexity", {"ccp_risk": "error", "ccp_alpha": 0.5 / 17}, "rd"),
        ("cost_complexity", {"ccp_risk": "error", "ccp_alpha": 1 / 17}, "r"),
        ("cost_complexity", {"ccp_risk": "error", "ccp_alpha": 2.5 / 17}, ""),
        ("cost_complexity", {"ccp_alpha": 0.0810}, "rabcd"),
        ("cost_complexity", {"ccp_alpha": 0.0811}, "rad"),
        ("cost_complexity", {"ccp_alpha": 0.1213}, "rd"),
        ("cost_complexity", {"ccp_alpha": 0.1977}, ""),
        ("optimal", {"n_leaves": 2}, ""),
        ("optimal", {"n_leaves": 3}, "r"),
        ("optimal", {"n_leaves": 5}, "rd"),
        ("optimal", {"n_leaves": 7}, "rad"),
        ("optimal", {"n_leaves": 8}, "rabcd"),
        ("optimal", {"n_leaves": 10**30}, "rabcd"),
    ],
    ids=str,
)
def test_worked_examples(figure_4_4, method, parameters, splits):
    assert figure_4_4.prune(method, **parameters).to_dict() == keeping(splits)
    trained = fasttree.train(*melons(), algorithm="id3", pruning=method, **parameters)
    assert trained.to_dict() == keeping(splits)


@pytest.mark.parametrize(
    ("risk", "sequence"),
    [
        ("error", [(0.14706, 1, 8), (0.05882, 3, 3), (0.02941, 4, 2), (0, 8, 0)]),
        ("impurity", [(0.19764, 1, 8), (0.12126, 4, 2), (0.08103, 6, 1), (0, 8, 0)]),
    ],
)
def test_cost_complexity_sequences(figure_4_4, risk, sequence):
    table = figure_4_4.prune("cost_complexity", ccp_alpha=0, ccp_risk=risk).pruning_table()
    found = np.column_stack([table["alpha"], table["n_leaves"], 17 * table["train_error"]])
    np.testing.assert_allclose(found, sequence, atol=1e-5)


def test_critical_value_statistics(figure_4_4):
    nodes = figure_4_4.nodes
    statistics = marking.split_statistics(nodes)
    expected = [1.046, 2.773, 5.004, 5.716, 8.969]
    np.testing.assert_allclose(sorted(statistics[nodes.n_children > 0]), expected, atol=1e-3)
    # By plain gain the two-row node c would protect its ancestors, and only d would go.
    gains = statistics / (2 * math.log(2) * nodes.weight)
    by_gain = marking.critical_values(nodes, gains).tree(0.8)
    assert by_gain.n_rows[by_gain.n_children > 0].tolist() == [17, 9, 3, 2]


def test_the_least_errors_at_each_size(figure_4_4):
    trees = OptimalTrees(figure_4_4.nodes, training_errors(figure_4_4.nodes), 100)
    assert trees.costs.tolist() == [8, math.inf, 3, 2, 2, 1, 1, 0]


@pytest.mark.parametrize(
    ("n", "errors", "expected"),
    [
        (6, 0, 1.2378),
        (9, 0, 1.2848),
        (1, 0, 0.75),
        (16, 1, 2.4757),
        (3, 1, 2.0443),
        (9, 2, 3.4857),
        (3.4, 0.2, 1.3316),
    ],
)
def test_c45s_error_estimate(n, errors, expected):
    estimate = Estimator(0.25)(np.array([[n - errors, errors]], float))
    assert estimate[0] == pytest.approx(expected, abs=1e-4)


def test_the_one_standard_error_rule_on_rparts_table_for_pima():
    errors = np.round(268 * np.array([1, 0.8321, 0.7239, 0.7351, 0.7239, 0.7276, 0.7276]))
    scores = HeldOutScores(Scoring((Measure.ERROR,)), np.c_[errors, errors], 768, 768).minimised
    assert scores.standard_error[2] * 768 / 268 == pytest.approx(0.0449, abs=1e-4)
    assert [scores.choose(se_rule) for se_rule in (0, 1, 3)] == [2, 2, 1]
