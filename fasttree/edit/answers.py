"""Changes to a tree that need no rows: what it answers, how it decides, and where it stops."""

from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.encode.decision import decision_fields
from fasttree.errors import InputError
from fasttree.limits import MAX_TARGET
from fasttree.model._shape import reachable
from fasttree.model.fitted import Model
from fasttree.model.nodes import Nodes
from fasttree.model.record import PruningRecord
from fasttree.parameters import Parameters


def edited(model: Model, nodes: Nodes) -> Model:
    """What held-out rows said of the old tree is no longer true of this one."""
    record = PruningRecord(method="none", edited=True)
    if "divided_by" in model.pruning:
        record["divided_by"] = model.pruning["divided_by"]
    return replace(
        model,
        nodes=nodes,
        pruning=record,
        positive=model.decision.positive,  # The rarer class must not change with the counts.
        residual_quantiles=(),
    )


def checked_node(model: Model, node: Any) -> int:
    is_number = isinstance(node, int | np.integer) and not isinstance(node, bool)
    if not (is_number and 0 <= node < len(model.nodes)):
        raise InputError(f"node must be a number from 0 to {len(model.nodes) - 1}; got {node!r}.")
    return int(node)


def cut_at(nodes: Nodes, node: int) -> Nodes:
    """With the node as a leaf, even if its split was forced. It keeps its number."""
    marked = np.arange(len(nodes)) == node
    if nodes.forced is not None:
        nodes = replace(nodes, forced=nodes.forced & ~marked & reachable(nodes.parent, marked))
    return nodes.collapse(marked)


def collapse(model: Model, node: Any) -> Model:
    node = checked_node(model, node)
    return edited(model, cut_at(model.nodes, node)) if model.nodes.n_children[node] else model


def with_values(model: Model, values: Any) -> Model:
    try:
        given = np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError("values must be numbers, with an entry for each of tree.nodes.") from None
    n_nodes, n_classes = len(model.nodes), len(model.schema.classes)
    shape = (n_nodes, n_classes) if n_classes else (n_nodes,)
    if given.shape != shape and (n_classes or given.shape != (n_nodes, 1)):
        raise InputError(f"values must have the shape {shape} of nodes.value, not {given.shape}.")
    if not (np.abs(given) <= MAX_TARGET).all():
        raise InputError(f"values must be finite, and at most {MAX_TARGET:g} in size.")
    if n_classes and not (given.min() >= 0 and np.abs(given.sum(axis=1) - 1).max() <= 1e-6):
        raise InputError(
            "A classifier's values are probabilities, so each row must add up to 1 and have none "
            "below 0. For other scores, use a regression tree."
        )
    given = given.clip(0, 1) if n_classes else given.reshape(shape)
    return edited(model, replace(model.nodes, stored_value=given))


def with_decision(model: Model, positive: Any, costs: Any, cutoff: Any) -> Model:
    """A cutoff leaves any costs in place, so that `evaluate` can still say what it costs."""
    if model.schema.is_regression:
        raise InputError("A regression tree has no classes to decide between.")
    Parameters(positive=positive, costs=costs, cutoff=cutoff)  # Refuses what training would.
    if positive is None and model.positive is not None:
        positive = model.schema.classes[model.positive]
    fields = decision_fields(model.schema, positive, costs, cutoff)
    if cutoff is not None:
        fields["error_costs"] = model.error_costs
    # The probabilities are as they were, but the held-out errors were those of other decisions.
    record = model.pruning.copy()
    record.pop("held_out", None)
    record.pop("table", None)
    return replace(model, pruning=record, **fields)
