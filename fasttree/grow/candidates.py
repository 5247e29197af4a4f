"""Each column's best split of a node, with the scores that textbooks tabulate."""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.encode.table import Sample, Table
from fasttree.grow.c45 import lower_thresholds
from fasttree.grow.grower import Grower
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model._criteria import class_costs
from fasttree.model.nodes import Nodes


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
    found = (
        best_split_of(feature, table, sample, rules, training or sample)
        for feature in range(table.cells.n_columns if len(sample) else 0)
    )
    return [candidate for candidate in found if candidate is not None]


def best_split_of(
    feature: int, table: Table, sample: Sample, rules: Rules, training: Sample
) -> Candidate | None:
    values = table.cells.column(feature)
    schema = replace(table.schema, features=(table.schema.features[feature],))
    alone = Table(schema, Cells([values], schema.features, len(values)), table.targets)
    directions = rules.monotonic_cst and (rules.monotonic_cst[feature],)
    rules = replace(rules, max_depth=1, min_impurity_decrease=0.0, monotonic_cst=directions)
    stump, gains = Grower(alone, rules).grow_with_gains(sample, 1, rules)
    if len(stump) == 1:
        return None
    weight, branches = stump.weight[0], stump.weight[1:]
    if rules.c45_min_weight is not None:
        stump = lower_thresholds(stump, alone.cells, training, 1)
        if rules.missing == "fractional":
            missing = sample.where(np.isnan(values[sample.rows])).weight
            branches = np.append(branches * (1 - missing / weight), missing)
    gini = np.nan
    if stump.class_weights is not None:
        gini = class_costs(stump.class_weights[1:], "gini").sum() / weight
    return Candidate(
        feature,
        replace(stump, feature=np.where(stump.feature == 0, np.int32(feature), stump.feature)),
        gain=max(gains[0], 0.0) / weight,
        split_info=class_costs(branches[None], "entropy")[0] / weight,
        gini=gini,
    )
