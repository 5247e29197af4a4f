"""A node of a tree, seen as the root of a tree of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil

import numpy as np

from fasttree.encode.table import Sample, Table
from fasttree.grow.best_first import grow_tree
from fasttree.grow.binning._data import TrainingData
from fasttree.grow.binning.features import spaced_rows
from fasttree.grow.building.resume import tasks_at
from fasttree.grow.building.task import NodeContext, PackedSplit, Task
from fasttree.grow.grower import Grower
from fasttree.grow.lookahead._rollouts import Rollouts
from fasttree.grow.lookahead.cut import Cut
from fasttree.grow.rules import Rules
from fasttree.grow.splitting._splitter import Splitter
from fasttree.model._cells import Cells
from fasttree.model.nodes import Nodes

ROWS_TO_JUDGE_EVENNESS = 4000


@dataclass(frozen=True, eq=False)
class Branch:
    """The node's rows, with rules whose depths and shares of weight count from the node."""

    table: Table
    sample: Sample
    rules: Rules
    context: NodeContext  # its depth is 0

    @cached_property
    def weight(self) -> float:
        return self.sample.weight

    def children(self, nodes: Nodes) -> list["Branch"]:
        """The two branches of the root of `nodes`, which was grown on these rows."""
        stump = replace(nodes, forced=None).collapse(nodes.depth > 0)
        _, tasks = tasks_at(stump, np.array([1, 2]), self.table.cells, self.sample, 0)
        return [self._child(task) for task in tasks]

    def sampled(self, n_rows: int) -> "Branch":
        """At most `n_rows` evenly spread rows, with the limits on rows scaled down to match."""
        if len(self.sample) <= n_rows:
            return self
        chosen = np.zeros(len(self.sample), np.bool_)
        chosen[spaced_rows(len(self.sample), n_rows)] = True
        share = n_rows / len(self.sample)
        rules = replace(
            self.rules,
            min_samples_leaf=ceil(self.rules.min_samples_leaf * share),
            min_samples_split=max(2, ceil(self.rules.min_samples_split * share)),
        )
        return replace(self, sample=self.sample.where(chosen), rules=rules)

    def copied(self, features: Sequence[int]) -> "Branch":
        """The same rows in a dense table of their own, with only these features. They
        include those of `split_first`.
        """
        table, rows, constraints = self.table, self.sample.rows, self.rules.monotonic_cst
        columns = tuple(table.schema.features[j] for j in features)
        cells = Cells([table.cells.column(j, rows) for j in features], columns, len(rows))
        return Branch(
            Table(replace(table.schema, features=columns), cells, table.targets[rows]),
            Sample(np.arange(len(rows), dtype=np.uint32), self.sample.weights),
            replace(
                self.rules,
                monotonic_cst=constraints and tuple(constraints[j] for j in features),
                split_first=tuple(features.index(j) for j in self.rules.split_first),
            ),
            self.context,
        )

    def rollouts(self) -> Rollouts:
        """For a table that `copied` made."""
        data = TrainingData(self.table, self.rules.criterion)
        splitter = Splitter(self.rules, self.table.schema, self.weight)
        return Rollouts(data, splitter, self._task(None))

    def split_at(self, cut: Cut) -> PackedSplit | None:
        """The cut as an exact split of these rows, or None if the rules forbid it."""
        rules = replace(self.rules, split_first=self.rules.split_first[:1])
        rollouts = replace(self, rules=rules).copied([cut.feature]).rollouts()
        return rollouts.split(cut._replace(feature=0), cut.feature)

    def most_even_split(self, cuts: Sequence[Cut]) -> PackedSplit | None:
        """Of these thresholds, the one that comes closest to halving the rows, if it is allowed."""
        if not cuts:
            return None
        rows = self.sampled(ROWS_TO_JUDGE_EVENNESS).sample.rows

        def unevenness(cut: Cut) -> float:
            return abs(np.mean(self.table.cells.column(cut.feature, rows) <= cut.threshold) - 0.5)

        return self.split_at(min(cuts, key=unevenness))

    def grow(
        self, grower: Grower, split: PackedSplit | None, most_leaves: int | None, n_threads: int
    ) -> Nodes:
        """The engine's greedy tree on these rows, under `split` if one is given."""
        n_threads = grower.threads_for(len(self.sample), n_threads)
        grow = partial(grower.grow_tasks, [self._task(split)], self.weight, n_threads)
        nodes = grow_tree(grow, replace(self.rules, max_leaf_nodes=most_leaves), self.table.schema)
        if grower.rules.split_first and nodes.forced is None:  # All parts of a graft need them.
            return replace(nodes, forced=np.zeros(len(nodes), np.bool_))
        return nodes

    def _task(self, split: PackedSplit | None) -> Task:
        return Task(self.sample.rows, self.sample.weights, None, self.context, split=split)

    def _child(self, task: Task) -> "Branch":
        rules, sample, context = self.rules, Sample(task.rows, task.weights), task.context.copy()
        context["node_id"] = context["depth"] = 0
        context["has_fractions"] |= self.context["has_fractions"]
        ratio = self.weight / sample.weight
        rules = replace(
            rules,
            max_depth=rules.max_depth and rules.max_depth - 1,
            min_weight_fraction_leaf=rules.min_weight_fraction_leaf * ratio,
            min_impurity_decrease=rules.min_impurity_decrease * ratio,
            min_impurity_split=rules.min_impurity_split * ratio,
            split_first=rules.split_first[1:],
        )
        return Branch(self.table, sample, rules, context)
