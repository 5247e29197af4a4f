import re

import numpy as np
import pandas as pd
import pytest

from fasttree.model.nodes import Test
from fasttree.model.routing import nodes_on_paths
from fasttree.use.conditions import Conditions, codes_in
from tests.support.datasets import example_table
from tests.support.grown import RECIPES, grown
from tests.support.random_tables import random_table


def holds(condition, X):
    """Reads one printed condition as a person would."""
    if " or others" in condition:  # No training row has one of those.
        rest = condition.replace(" or others", "")
        return holds(rest if rest.endswith(" or missing)") else rest[1:-1], X)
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


def places():
    """Each city lies in one country, and the country is tested first."""
    rows = [("NO", "Oslo", 0)] * 4 + [("NO", "Bergen", 1)] * 2 + [("NO", "Bodø", 0)]
    rows += [("SE", "Lund", 100)] * 3 + [("SE", "Umeå", 100)] * 3
    frame = pd.DataFrame(rows, columns=["country", "city", "y"])
    return grown(frame[["country", "city"]], frame.y, task="regression")


def test_a_split_names_the_categories_of_its_own_rows_and_says_where_others_go():
    tree = places()
    assert sorted(tree.rules().conditions) == [
        "country = NO and (city in {Bodø, Oslo} or others)",
        "country = NO and city = Bergen",
        "country = SE",
    ]
    assert "city in {Bodø, Oslo} or others" in tree.to_text()
    assert tree.predict({"country": "NO", "city": "Lund"}) == [0]
    for shown in tree.to_text(), tree.to_svg(), tree.to_dot(), tree.to_html(), str(tree.to_dict()):
        assert "others" in shown
        assert "Lund" not in shown


@pytest.mark.parametrize("n_categories", [6, 40])
@pytest.mark.parametrize("seed", range(4))
def test_every_named_category_was_seen_and_every_category_has_a_branch(seed, n_categories):
    X, y, _ = random_table(seed, 200, 3, ("text", "text", "tied"), 0.1, None, n_categories)
    tree = grown(X, y)
    nodes, conditions, leaves = tree.nodes, Conditions(tree.model), tree.apply(X)
    subsets = np.flatnonzero(nodes.test == Test.SUBSET).tolist()
    assert len(subsets) > 10
    for node in subsets:
        column = conditions.columns[nodes.feature[node]]
        here = X[column.name][[node in nodes_on_paths(nodes, [leaf]) for leaf in leaves]]
        arriving, branches = set(codes_in(conditions.arriving(node))), conditions.branches(node)
        named = {code for branch in branches for code in branch.codes}
        assert {column.categories[code] for code in named} <= set(here)
        for branch in branches:
            meant = set(branch.codes) | (arriving - named if branch.or_others else set())
            if branch.text().startswith(("not in", "is not")):
                meant = arriving - meant
            assert meant == set(codes_in(conditions.entering(branch.node)))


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


def test_rules_under_class_weights_give_the_plain_figures_too():
    columns, y = {"x": [0, 0, 0, 0]}, list("aaab")
    (rule,) = grown(columns, y, class_weight={"b": 9}).rules().to_dict("records")
    assert (rule["prediction"], rule["support"], rule["confidence"]) == ("b", 12, 0.75)
    assert (rule["unweighted_support"], rule["unweighted_confidence"]) == pytest.approx((4, 0.25))
    assert "unweighted_support" not in grown(columns, y).rules()
