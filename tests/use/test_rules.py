import re

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import example_table
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import random_table


def holds(condition, X):
    """Reads one printed condition as a person would."""
    if found := re.fullmatch(r"\((.*?(\w+\d) .*) or missing\)", condition):
        return holds(found[1], X) | X[re.search(r"[a-z]{4,}\d+", condition)[0]].isna()
    if found := re.fullmatch(r"(\S+) < (\w+) <= (\S+)", condition):
        return holds(f"{found[2]} > {found[1]}", X) & holds(f"{found[2]} <= {found[3]}", X)
    name, operator, value = re.fullmatch(r"(\w+) (<=|>|=|in|not in|is) (.*)", condition).groups()
    column = X[name]
    if operator == "is":
        return column.isna() == (value == "missing")
    if operator in ("<=", ">"):
        limit = value if column.dtype == "category" else float(value)
        column = column if column.dtype == "category" else column.astype(float)
        return column <= limit if operator == "<=" else column > limit
    among = column.astype(str).isin(value.strip("{}").split(", "))
    return column.notna() & (among != (operator == "not in"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("recipe", RECIPES)
def test_each_rule_selects_the_training_rows_of_its_leaf(recipe, seed):
    parameters = RECIPES[recipe]
    spreads = "algorithm" in parameters or "missing" in parameters
    kinds = ("float32", "category", "timestamp", "boolean", "skewed", "ordered", "extreme")
    X, y, _ = random_table(seed, 100, 3, kinds, 0 if spreads else 0.2, None, [4, 9, 30][seed])
    tree = grown(X, y, **parameters)
    rules, leaves = tree.rules(), tree.apply(X)
    assert len(rules) == tree.n_leaves
    for rule in rules.itertuples():
        chosen = np.all([holds(part, X) for part in rule.conditions.split(" and ")], axis=0)
        assert chosen.tolist() == (leaves == rule.leaf).tolist(), rule.conditions
        assert rule.support == chosen.sum()
        if rule.support:
            assert rule.confidence == pytest.approx((y[chosen] == rule.prediction).mean())


def test_conditions_are_merged_by_column():
    rules = grown({"age": [20, 40, 50, 60]}, ["no", "yes", "no", "no"]).rules()
    assert rules.drop(columns="leaf").to_numpy().tolist() == [
        ["age <= 30", "no", 1, 1],
        ["30 < age <= 45", "yes", 1, 1],
        ["age > 45", "no", 2, 1],
    ]


def test_an_empty_branch_has_a_rule_with_no_support():
    rules = grown(*example_table("watermelon2"), algorithm="id3").rules()
    assert rules[rules.support == 0][["conditions", "prediction"]].to_numpy().tolist() == [
        ["纹理 = 清晰 and 根蒂 = 稍蜷 and 色泽 = 浅白", "是"]
    ]


def test_regression_rules_give_the_impurity():
    rules = grown({"x": [1, 2, 3, 4]}, [1.5, 2.5, 10.5, 14.5], max_depth=1).rules()
    assert rules[["prediction", "impurity"]].to_numpy().tolist() == [[2, 0.25], [12.5, 4]]


def test_one_leaf():
    assert grown({"x": [1, 2]}, ["ok", "ok"]).rules().conditions.tolist() == ["always"]


def test_very_deep_tree_has_short_rules():
    rules = grown({"x": np.arange(3000)}, np.arange(3000) % 2).rules()
    assert rules.conditions[1:-1].tolist() == [
        f"{x - 0.5} < x <= {x + 0.5}" for x in range(1, 2999)
    ]


def test_a_great_many_empty_branches_share_a_rule():
    labels = pd.Categorical(["a", "b"], ["a", "b", *map(str, range(50_000))])
    rules = grown({"c": labels}, [0, 1], algorithm="id3").rules()
    assert rules.conditions.tolist() == ["c = a", "c = b", "c not in {a, b}"]
