"""A tree as the nested dictionaries of the textbooks."""

import math
from typing import Any

from fasttree.model.fitted import Model
from fasttree.use.conditions import Conditions
from fasttree.use.outcomes import predictions


def to_dict(model: Model) -> Any:
    """``{column: {branch: subtree or label}}``; a tree that is one leaf is its label."""
    conditions, labels = Conditions(model), predictions(model)
    subtrees: list[Any] = list(labels)
    for node in model.nodes.n_children.nonzero()[0][::-1].tolist():
        column = model.schema.features[conditions.feature[node]]
        subtrees[node] = {
            column.name: {
                column.categories[branch.codes[0]] if branch.operator == "=" else branch.text(): (
                    labels[node] if branch.empty else subtrees[branch.node]
                )
                for branch in conditions.branches(node, max_empty=math.inf)
            }
        }
    return subtrees[0]
