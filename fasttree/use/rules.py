"""A tree as a table of rules, one for each leaf."""

from typing import TYPE_CHECKING

import numpy as np

from fasttree.model.fitted import Model
from fasttree.model.nodes import Test
from fasttree.use.conditions import MISSING, OR_OTHERS, Branch, Conditions, phrase
from fasttree.use.outcomes import confidences, predictions, unweighted_confidences, unweighted_sizes

if TYPE_CHECKING:
    import pandas as pd

# A node with more empty branches than this gets one rule for them all.
MAX_EMPTY = 1000

# What the tests on a path have asked of one column: its lower and upper threshold, whether a
# missing value gets through, and whether training saw one. A plain tuple is quickest to make.
Limits = tuple[str | None, str | None, bool, bool]
UNTESTED: Limits = (None, None, True, False)


def rules(model: Model) -> "pd.DataFrame":
    """One row for each leaf, from left to right, with its conditions merged by column."""
    import pandas as pd

    ends, texts = leaf_conditions(model)
    leaves, nodes = np.array(ends), model.nodes
    labels = predictions(model)
    # An empty branch is listed under its split, and `refit` can leave a leaf without rows.
    has_rows = (nodes.n_children[leaves] == 0) & (nodes.n_rows[leaves] > 0)
    table = {
        "leaf": leaves,
        "conditions": texts,
        "prediction": [labels[leaf] for leaf in ends],
        "support": np.where(has_rows, nodes.weight[leaves], 0),
    }
    if model.schema.is_regression:
        table["impurity"] = model.costs[leaves] / nodes.weight[leaves]
    else:
        table["confidence"] = confidences(model)[leaves]
    if model.class_factors:
        table["unweighted_support"] = np.where(has_rows, unweighted_sizes(model)[leaves], 0)
        table["unweighted_confidence"] = unweighted_confidences(model)[leaves]
    return pd.DataFrame(table)


def leaf_conditions(model: Model) -> tuple[list[int], list[str]]:
    """The node that answers at each leaf, and the conditions that lead there."""
    conditions, n_children = Conditions(model), model.nodes.n_children.data
    ends, texts = [], []
    # Each entry is a node, the path's limits by column (None once the path has ended), and the
    # wording of those limits.
    waiting: list[tuple[int, dict[int, Limits] | None, dict[int, str]]]
    waiting = [(0, {} if n_children[0] else None, {})]
    while waiting:
        node, limits, wording = waiting.pop()
        if limits is None:
            ends.append(node)
            texts.append(" and ".join(wording.values()) or "always")
            continue
        feature = conditions.feature[node]
        before = limits.get(feature, UNTESTED)
        for branch in reversed(conditions.branches(node, MAX_EMPTY)):
            child, worded, limited = branch.node, wording.copy(), None
            after, worded[feature] = narrowed(conditions, node, branch, before)
            if child != node and n_children[child]:
                limited = limits.copy()
                limited[feature] = after
            waiting.append((child, limited, worded))
    return ends, texts


def narrowed(
    conditions: Conditions, node: int, branch: Branch, before: Limits
) -> tuple[Limits, str]:
    """The limits on the node's column once this branch is taken too, and their wording."""
    name, operator, values = conditions.name(node), branch.operator, branch.values
    alternatives = []
    low, high, lets_missing, saw_missing = before
    if operator == "<=":
        high = values[0]
    elif operator == ">":
        low = values[0]
    elif operator == "is" and values == MISSING and not branch.or_others:
        return before, f"{name} is missing"
    elif operator != "=" and conditions.test[node] != Test.THRESHOLD:
        whole = conditions.from_root(node, branch)
        operator, values = whole.operator, whole.values
        if whole.or_others:
            alternatives.append(OR_OTHERS)

    if low is None:
        text = f"{name} {phrase(operator, values)}" if high is None else f"{name} <= {high}"
    else:
        text = f"{name} > {low}" if high is None else f"{low} < {name} <= {high}"
    if lets_missing:
        taken = conditions.missing_branch[node]
        lets_missing = taken >= 0 and branch.node == conditions.first_child[node] + taken
        saw_missing = saw_missing or bool(conditions.saw_missing[node])
        if lets_missing and saw_missing and (operator, values) != ("is", MISSING):
            alternatives.append("or missing")
    if alternatives:
        text = f"({text} {' '.join(alternatives)})"
    return (low, high, lets_missing, saw_missing), text
