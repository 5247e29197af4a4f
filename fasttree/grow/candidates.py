"""Each column's best split of a node, with the scores that textbooks tabulate."""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.encode.table import Sample, Table
from fasttree.grow.building.task import PackedSplit, Task, root_context
from fasttree.grow.c45 import lower_thresholds
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._criteria import class_costs
from fasttree.model.nodes import Nodes

C45_EPSILON = 1e-6  # C4.5 refuses a split whose gain ratio is no higher.


@dataclass(frozen=True)
class Candidate:
    feature: int
    nodes: Nodes  # the split, as a stump
    gain: float  # the fall in impurity; for C4.5, after the MDL correction
    split_info: float
    gini: float  # of the branches, weighted; NaN for regression

    @property
    def ratio(self) -> float:
        return self.gain / self.split_info


def candidate_splits(
    table: Table, sample: Sample, rules: Rules, training: Sample | None = None
) -> list[Candidate]:
    """One for each column that can split `sample`. C4.5 takes its thresholds from `training`."""
    if len(sample) == 0:
        return []
    rules = replace(
        rules, max_depth=1, max_features=None, min_impurity_decrease=0.0, split_first=()
    )
    grower = Grower(table, rules)
    found = [_scored(grower, sample, split, training) for split in grower.best_splits(sample)]
    return [each for each in found if rules.c45_min_weight is None or each.ratio > C45_EPSILON]


def _scored(
    grower: Grower, sample: Sample, split: PackedSplit, training: Sample | None
) -> Candidate:
    task = Task(sample.rows, sample.weights, None, root_context(0), split=split)
    stump, _ = grower.grow_tasks([task], sample.weight, 1, grower.rules)
    weight, branches = stump.weight[0], stump.weight[1:]
    if grower.rules.c45_min_weight is not None:
        stump = lower_thresholds(stump, grower.table.cells, training or sample, 1)
        # C4.5 counts the rows that lack the value as one more branch.
        missing = weight - sum(split.branch_weights) if split.is_fractional else 0.0
        branches = np.array([*split.branch_weights, missing])
    gini = np.nan
    if stump.class_weights is not None:
        gini = class_costs(stump.class_weights[1:], "gini").sum() / weight
    information = class_costs(branches[None], "entropy")[0] / weight
    return Candidate(split.feature, stump, max(split.gain, 0.0) / weight, information, gini)
