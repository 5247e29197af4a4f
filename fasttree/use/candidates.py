"""The splits that a node could have made, as a table to check against a textbook's."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fasttree.encode.table import Sample, Table
from fasttree.errors import InputError
from fasttree.grow.candidates import candidate_splits
from fasttree.model._shape import reachable
from fasttree.model.fitted import Model
from fasttree.model.nodes import Test
from fasttree.model.routing import arrivals
from fasttree.recipe import scoring_rules
from fasttree.use.conditions import Conditions

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("feature", "split", "threshold", "gain", "split_info", "gain_ratio", "gini")
VALUES_SHOWN = 12


def candidate_table(model: Model, table: Table, sample: Sample, node: int) -> "pd.DataFrame":
    import pandas as pd

    if not (isinstance(node, int | np.integer) and 0 <= node < len(model.nodes)):
        raise InputError(f"node must be a number from 0 to {len(model.nodes) - 1}; got {node!r}.")
    if not model.schema.is_regression:
        sample = sample.where(table.targets[sample.rows] >= 0)
    at_node = rows_at(model, table, sample, int(node))
    if len(at_node) == 0:
        raise InputError(
            f"No row of the data, of a class that the tree knows, reaches node {node}."
        )
    rows = []
    for found in candidate_splits(table, at_node, scoring_rules(model, sample), sample):
        stump = found.nodes
        branches = Conditions(replace(model, nodes=stump)).branches(0)
        split = " | ".join(branch.text(VALUES_SHOWN) for branch in branches if not branch.empty)
        threshold = stump.threshold[0] if stump.test[0] == Test.THRESHOLD else math.nan
        if model.algorithm == "c45" and math.isfinite(threshold + stump.below[0]):
            threshold = stump.below[0]  # the training value, as textbooks give it
        scores = found.gain, found.split_info, found.ratio, found.gini
        rows.append((model.schema.feature_names[found.feature], split, threshold, *scores))
    return pd.DataFrame(rows, columns=COLUMNS)


def rows_at(model: Model, table: Table, sample: Sample, node: int) -> Sample:
    """The rows that reach the node, each weighted by the share of it that does."""
    if node == 0:
        return sample
    marked = np.arange(len(model.nodes)) == node
    in_subtree = marked | ~reachable(model.nodes.parent, marked)
    positions, ends, shares = arrivals(model.nodes, table.cells, sample.rows)
    arrived = np.bincount(positions, shares * in_subtree[ends], len(sample))
    weights = np.multiply(arrived, 1 if sample.weights is None else sample.weights, dtype=float)
    reached = weights > 0
    return Sample(sample.rows[reached], None if (weights[reached] == 1).all() else weights[reached])
