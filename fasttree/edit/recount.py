"""Sends rows down a tree's tests, and gives each node the counts that growth would have."""

from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.edit._branches import branches_taken
from fasttree.encode.table import Sample, Table
from fasttree.model._router import Router
from fasttree.model.fitted import Model
from fasttree.model.nodes import AT_LEAF, EMPTY, FRACTIONAL, RAGGED, Nodes, Test
from fasttree.prune._held_out import RegressionLosses, losses_by_node
from fasttree.prune.measures import Arrivals
from fasttree.prune.rows import Part

# A node that no row reaches keeps its place, with this much of its parent's weight and counts. That
# changes no sum, and lets it answer as its parent does without a case of its own in every reader.
VANISHING_SHARE = 2.0**-200

Record = dict[str, Any]  # one node's entry in each array of `Nodes`


class Waiting(NamedTuple):
    node: int  # in the old tree; for a new leaf of a multiway split, its parent
    is_new_leaf: bool
    rows: NDArray[np.uint32]
    weights: NDArray[np.float64]
    parent: Record


def recount(model: Model, table: Table, sample: Sample) -> Nodes:
    """The same tests. A multiway split gains a leaf for each category that it had not met."""
    old, router, records = model.nodes, Router(model.nodes), list[Record]()
    waiting = deque([Waiting(0, False, sample.rows, Part(table, sample).weights, {})])
    while waiting:
        node, is_new_leaf, rows, weights, parent = waiting.popleft()
        record: Record = AT_LEAF | {"listed": [], "seen_other": []}
        record |= _counts(model, table.targets[rows], weights) if len(rows) else _vanishing(parent)
        record["forced"] = False
        records.append(record)
        if not is_new_leaf and old.test[node] != Test.LEAF:
            values = table.cells.column(int(old.feature[node]), rows)
            branches = branches_taken(router, node, values)
            children = _describe_split(record, old, node, values, branches)
            for child, part in zip(
                children, _parts(record, branches, weights, old, children), strict=True
            ):
                at, part_weights = part
                waiting.append(Waiting(child, child == node, rows[at], part_weights, record))
    nodes = _as_nodes(records, old)
    if any(model.monotonic_cst):
        nodes = replace(nodes, bounds=_monotonic_bounds(nodes, model.monotonic_cst))
    return nodes if nodes.estimate is None else _with_losses(model, nodes, Part(table, sample))


def _counts(model: Model, targets: NDArray[Any], weights: NDArray[np.float64]) -> Record:
    counts: Record = {"n_rows": len(targets), "weight": float(weights.sum())}
    if not model.schema.is_regression:
        return counts | {"class_weights": np.bincount(targets, weights, len(model.schema.classes))}
    if model.criterion == "absolute_error":
        return counts | {"estimate": _median(targets, weights)}
    return counts | {"estimate": targets[0] + np.average(targets - targets[0], weights=weights)}


def _median(targets: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Midway between two targets if the weight divides evenly between them."""
    order = targets.argsort()
    reached = weights[order].cumsum() / weights.sum()
    middle = reached.searchsorted([0.5 - 1e-12, 0.5 + 1e-12])
    return float(targets[order[middle]].mean())


def _vanishing(parent: Record) -> Record:
    share = VANISHING_SHARE if parent["n_rows"] else 1 / parent["n_children"]
    scaled = {name: share * parent[name] for name in ("weight", "class_weights") if name in parent}
    return scaled | {"n_rows": 0} | {name: parent[name] for name in ["estimate"] if name in parent}


def _describe_split(
    record: Record, old: Nodes, node: int, values: NDArray[np.float64], branches: NDArray[np.int32]
) -> list[int]:
    """Fills in the split, and returns each branch's old node. `branches` is renumbered to match."""
    record |= {name: getattr(old, name)[node] for name in AT_LEAF}
    is_known, children = values == values, list(old.children(node))
    record |= {"saw_missing": not is_known.all(), "listed": old.listed_at(node)}
    record["forced"] = old.forced is not None and old.forced[node]
    if record["test"] == Test.THRESHOLD:
        # The range only narrows, so that the threshold is still written as it was.
        known, threshold = values[is_known], record["threshold"]
        record["below"] = known[known <= threshold].max(initial=record["below"])
        record["above"] = known[known > threshold].min(initial=record["above"])
    elif record["test"] == Test.SUBSET:
        record["seen_other"] = np.unique(values[is_known & (branches == record["other_branch"])])
    elif (branches == EMPTY).any():
        codes = np.union1d(record["listed"], values[branches == EMPTY].astype(np.int32))
        places = codes.searchsorted(old.listed_at(node))
        if record["missing_branch"] != FRACTIONAL:
            record["missing_branch"] = places[record["missing_branch"]]
        branches[:] = np.where(is_known, codes.searchsorted(values), record["missing_branch"])
        by_place = dict(zip(places.tolist(), children, strict=True))
        children = [by_place.get(place, node) for place in range(len(codes))]
        record |= {"listed": codes, "n_listed": len(codes), "n_children": len(codes)}
    return children


def _parts(
    record: Record,
    branches: NDArray[np.int32],
    weights: NDArray[np.float64],
    old: Nodes,
    children: list[int],
) -> list[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """Each branch's places among the node's rows, and their weights there."""
    order = branches.argsort(kind="stable")
    shared, *own = np.split(order, branches[order].searchsorted(np.arange(len(children))))
    if len(shared) == 0:
        return [(places, weights[places]) for places in own]
    known = np.array([weights[places].sum() for places in own])
    shares = (
        known / known.sum() if known.any() else old.weight[children] / old.weight[children].sum()
    )
    return [
        (np.r_[places, shared], np.r_[weights[places], share * weights[shared]])
        if share > 0
        else (places, weights[places])
        for places, share in zip(own, shares, strict=True)
    ]


def _as_nodes(records: list[Record], old: Nodes) -> Nodes:
    templates = old.arrays()
    names = {*AT_LEAF, "n_rows", "weight", "class_weights", "estimate", "forced"} & templates.keys()
    arrays = {name: np.array([r[name] for r in records], templates[name].dtype) for name in names}
    for name, counts in RAGGED.items():
        arrays[name] = np.concatenate([r[name] for r in records]).astype(np.int32)
        arrays[counts] = np.array([len(r[name]) for r in records], np.int32)
    return Nodes(**arrays)


def _monotonic_bounds(nodes: Nodes, directions: tuple[int, ...]) -> NDArray[np.float64]:
    """As in growth, the two sides of a constrained split part at the middle of their answers."""
    answers = nodes.plain_value().reshape(len(nodes), -1)[:, -1]
    bounds = np.tile([-np.inf, np.inf], (len(nodes), 1))
    for node in np.flatnonzero(nodes.n_children).tolist():
        children = nodes.children(node)
        bounds[children] = bounds[node]
        if direction := directions[nodes.feature[node]]:
            low, high = children[::direction]
            bounds[low, 1] = bounds[high, 0] = answers[children].mean().clip(*bounds[node])
    return bounds


def _with_losses(model: Model, nodes: Nodes, part: Part) -> Nodes:
    assert nodes.estimate is not None
    found = Arrivals.of(part, replace(model, nodes=nodes))
    unit = 2.0 ** int(np.frexp(np.abs(found.targets).max())[1])  # keeps the sums in range
    losses = RegressionLosses(nodes.estimate[:, None].copy(), model.criterion, unit)
    sums = losses_by_node(losses, nodes.parent, found.ends, found.targets, found.weights)
    return replace(nodes, loss=np.maximum(unit * sums[0, :, 0], 0))
