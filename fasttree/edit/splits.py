"""Changes to a tree that need rows: another split, another subtree, or other counts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.edit.answers import cut_at, edited
from fasttree.edit.recount import recount
from fasttree.encode.coder import Coder
from fasttree.encode.table import Table
from fasttree.errors import InputError
from fasttree.grow.candidates import candidate_splits
from fasttree.grow.steps import in_steps, on_multiples
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.graft import graft
from fasttree.model.nodes import AT_LEAF, FRACTIONAL, Nodes, Test
from fasttree.model.schema import Column, Kind
from fasttree.parameters import Parameters
from fasttree.prune import outliers
from fasttree.prune.default import Trial
from fasttree.prune.fit import grow_and_prune
from fasttree.prune.folds import Division
from fasttree.prune.methods import needs_held_out
from fasttree.prune.rows import LocalRows, Part
from fasttree.prune.smoothing import smoothed, with_answers
from fasttree.recipe import plan_for, scoring_rules
from fasttree.use.candidates import rows_at

# The parameters that hold for a whole tree, and so cannot differ below one node.
OF_THE_WHOLE_TREE = ("algorithm", "criterion", "missing", "smoothing", "monotonic_cst")
NOT_FOR_A_SUBTREE = ("class_weight", "positive", "costs", "cutoff", "categorical_features")


def refit(model: Model, part: Part) -> Model:
    """The model's tests, with these rows' counts, and answers made as training makes them."""
    if not model.schema.is_regression and part.targets.min() < 0:
        raise InputError(
            f"Some rows are of a class that the tree lacks. Its classes are "
            f"{list(model.schema.classes)!s:.200}. Leave those rows out, or train anew."
        )
    if model.criterion == "poisson" and not part.targets.min() >= 0 < part.targets.max():
        raise InputError("A Poisson tree needs a target with no negative value and some events.")
    model, rows = _with_facts_of(part, model), LocalRows(part)
    limits = outliers.target_limits(rows) if model.caps_outliers else outliers.NO_LIMITS
    if limits == outliers.NO_LIMITS:
        nodes = smoothed(recount(model, part.table, part.sample), model.smoothing)
        return edited(model, _with_positive_rates(nodes) if model.criterion == "poisson" else nodes)
    nodes = recount(model, outliers.capped(limits, part.table), part.sample)
    trial = Trial.of(replace(model, nodes=nodes), rows, limits, "auto")
    return edited(model, trial.with_answers(model.smoothing))


def _with_facts_of(part: Part, model: Model) -> Model:
    """Pictures write "≥ 6" for "> 5.5" only in a column of whole numbers, as these rows may not."""
    schema, tested = model.schema, set(model.nodes.feature.tolist())
    checked = tested.intersection(schema.whole_features)
    columns = {j: part.table.cells.column(j, part.sample.rows) for j in checked}
    broken = {j for j, values in columns.items() if (values % 1 > 0).any()}
    wider = {j for j, values in columns.items() if ((values < 0) | (values > 1)).any()}
    whole = tuple(j for j in schema.whole_features if j not in broken)
    flags = tuple(j for j in schema.flag_features if j not in broken | wider)
    return replace(model, schema=replace(schema, whole_features=whole, flag_features=flags))


def _with_positive_rates(nodes: Nodes) -> Nodes:
    """A rate of 0 would call an event impossible, so a node without events is given half of one."""
    rates = nodes.value.copy()
    if rates.all():
        return nodes
    for node in np.flatnonzero(rates == 0).tolist():
        rates[node] = 1 / (1 / rates[nodes.parent[node]] + 2 * nodes.weight[node])
    return with_answers(nodes, rates[:, None])


def split(model: Model, node: int, feature: int, at: Any, part: Part) -> Model:
    here = _rows_reaching(model, node, part)
    column = model.schema.features[feature]
    stumps = [_best_stump(model, feature, here)] if at is None else _stumps(model, feature, at)
    counted = [replace(model, nodes=recount(replace(model, nodes=s), *here[:2])) for s in stumps]
    filled = [stump for stump in counted if stump.nodes.n_rows.all()]
    if not filled:
        raise InputError(
            f"Splitting node {node} on {column.name!r} at {at!r:.80} leaves a branch with no rows."
        )
    # Missing values go where they cost least or, if the rows have none, where most rows go.
    best = min(filled, key=_rank_for_missing)
    return _grafted(model, node, best.nodes, part)


def regrow(
    model: Model, node: int, part: Part, features: Collection[int], given: Mapping[str, Any]
) -> Model:
    """`given` are training parameters. Depths and leaves count from the node."""
    for name in sorted(given.keys() & {*OF_THE_WHOLE_TREE, *NOT_FOR_A_SUBTREE, "validation_data"}):
        raise InputError(f"{name} holds for the whole tree, so regrow cannot take it. Train anew.")
    inherited: dict[str, Any] = {name: getattr(model, name) for name in OF_THE_WHOLE_TREE}
    inherited |= {"categorical_split": model.categorical_split}
    inherited |= {"min_samples_leaf": model.min_samples_leaf}
    inherited |= {"monotonic_cst": model.monotonic_cst or None}
    steps = zip(model.schema.feature_names, model.threshold_steps, strict=False)
    inherited["threshold_step"] = {name: step for name, step in steps if step} or None
    settled = Parameters.named(inherited | dict(given)).settled(model.schema.is_regression)
    here = _rows_reaching(model, node, part)
    rows = LocalRows(here._replace(table=_only(features, here.table)))
    names = model.schema.feature_names
    decision = {name: getattr(model, name) for name in ("error_costs", "cutoff")}
    division = Division(settled.seed, part.table.groups is not None, part.table.times is not None)
    if needs_held_out(settled) and division.is_plain and (by := model.pruning.get("divided_by")):
        raise InputError(f"Training held rows out by {' and '.join(by)}. Give regrow the same.")
    # The model's constraints are on the second class already, so no positive class is named.
    plan = plan_for(settled, rows, names, model.class_factors, decision, division)
    below = grow_and_prune(rows, None, replace(plan, positive=model.decision.positive)).nodes
    return _grafted(model, node, replace(below, forced=None), part)


def _rows_reaching(model: Model, node: int, part: Part) -> Part:
    known = part.sample if model.schema.is_regression else part.sample.where(part.targets >= 0)
    reached = rows_at(model, part.table, known, node)
    if len(reached) == 0:
        raise InputError(f"No row of the data reaches node {node}.")
    return part._replace(sample=reached)


def _only(features: Collection[int], table: Table) -> Table:
    """The other columns read as missing throughout, so that nothing can split on them."""
    cells = table.cells
    if len(features) == cells.n_columns:
        return table
    arrays = [cells.column(j) if j in features else None for j in range(cells.n_columns)]
    return replace(table, cells=Cells(arrays, cells.features, cells.n_rows))


def _best_stump(model: Model, feature: int, here: Part) -> Nodes:
    table, steps = _only([feature], here.table), model.threshold_steps
    rules = replace(scoring_rules(model, here.sample), monotonic_cst=model.monotonic_cst or None)
    for found in candidate_splits(in_steps(steps, table) if steps else table, here.sample, rules):
        return on_multiples(steps, found.nodes) if steps else found.nodes
    raise InputError(
        f"{model.schema.feature_names[feature]!r} has no allowed split of the "
        f"{len(here.sample):,} rows at that node. Choose another column, or say where with at."
    )


def _stumps(model: Model, feature: int, at: Any) -> list[Nodes]:
    """The split that the user described, once for each way in which missing values could go."""
    column = model.schema.features[feature]
    test = _category_test(column, at) if column.kind is Kind.CATEGORY else _threshold(column, at)
    listed = np.array(test.pop("listed", []), np.int32)
    leaf = cut_at(model.nodes, 0).arrays()
    stumps = []
    for missing_branch in (FRACTIONAL,) if model.missing == "fractional" else (0, 1):
        arrays = {name: leaf[name].repeat(3, axis=0) for name in (*AT_LEAF, "n_rows", "weight")}
        counts = "estimate" if model.schema.is_regression else "class_weights"
        arrays[counts] = leaf[counts].repeat(3, axis=0)
        root = test | {"feature": feature, "n_children": 2, "missing_branch": missing_branch}
        for name, value in root.items():
            arrays[name][0] = value
        stumps.append(Nodes(listed=listed, **arrays))
    return stumps


def _category_test(column: Column, at: Any) -> dict[str, Any]:
    labels = list(at) if isinstance(at, Collection) and not isinstance(at, str) else [at]
    codes = [Coder(column).code(label) for label in labels]
    if -1 in codes:
        raise InputError(
            f"{labels[codes.index(-1)]!r:.60} is not a category of {column.name!r}, which has "
            f"{list(column.categories)!s:.200}."
        )
    listed = sorted(set(codes))
    return {"test": Test.SUBSET, "listed": listed, "n_listed": len(listed), "other_branch": 1}


def _threshold(column: Column, at: Any) -> dict[str, Any]:
    is_list = isinstance(at, Collection) and not isinstance(at, str)
    threshold = np.nan if is_list else float(Coder(column).cell(at))
    if not np.isfinite(threshold):
        raise InputError(
            f"{column.name!r} is cut at one of its values, such as at=the highest value of the "
            f"first branch; got {at!r:.60}."
        )
    # With no room on either side, nothing will round the user's threshold to another number.
    above = np.nextafter(threshold, np.inf)
    return {"test": Test.THRESHOLD, "threshold": threshold, "below": threshold, "above": above}


def _rank_for_missing(stump: Model) -> tuple[float, float]:
    nodes = stump.nodes
    cost = float(stump.costs[1:].sum()) if nodes.saw_missing[0] else 0.0
    return cost, -float(nodes.weight[1 + nodes.missing_branch[0]])


def _grafted(model: Model, node: int, below: Nodes, part: Part) -> Model:
    """All the nodes are counted again, so that they add up whatever rows were given."""
    nodes = cut_at(model.nodes, node)
    if nodes.forced is not None:
        below = replace(below, forced=np.zeros(len(below), np.bool_))
    return refit(replace(model, nodes=graft(nodes, [node], [below])), part)
