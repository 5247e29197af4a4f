"""A tree as a fitted scikit-learn estimator, for the tools that accept only those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fasttree.errors import InputError
from fasttree.model.decision import CLASS_TIE
from fasttree.model.fitted import Model
from fasttree.model.nodes import FRACTIONAL, Test
from fasttree.model.schema import CODED_KINDS, Column, Kind
from fasttree.use.predict import label_array


def to_sklearn(
    model: Model, columns: Sequence[str] | None = None, classes: NDArray[Any] | None = None
) -> DecisionTreeClassifier | DecisionTreeRegressor:
    """An estimator with the same nodes, in the same order.

    `columns` and `classes` are the estimator's, if they are not just the tree's own.

    scikit-learn rounds each value to float32 and compares it with a float64 threshold. The
    thresholds are therefore copied unchanged: rounding one could move a float32 value across it.
    """
    check_splits(model)
    schema = model.schema
    columns = columns or schema.feature_names
    if schema.is_regression:
        values = model.answers
        estimator = DecisionTreeRegressor(criterion=model.criterion)
    else:
        classes = label_array(schema.classes) if classes is None else classes
        values = class_values(model, classes.tolist())
        # Gain ratio ranks splits otherwise, but a node's impurity is still its entropy.
        criterion = "entropy" if model.criterion == "gain_ratio" else model.criterion
        estimator = DecisionTreeClassifier(criterion=criterion)

    # Fitting a stump of the right shape sets the private attributes, and gives the layout of a
    # node, both of which differ between releases of scikit-learn.
    y = np.arange(values.shape[1]).repeat(2) if schema.classes else np.array([1, 2])
    X = np.zeros((len(y), len(columns)), np.float32)
    X[:, 0] = y
    estimator.set_params(max_depth=1).fit(X, y).set_params(max_depth=None)
    tree_class, shape, state = estimator.tree_.__reduce__()
    state |= {
        "max_depth": int(model.nodes.depth[-1]),
        "node_count": len(model.nodes),
        "nodes": node_records(model, columns, stump=state["nodes"]),
        "values": np.ascontiguousarray(values[:, None, :]),
    }
    # It must be a new tree: `__setstate__` would overrun the memory that the stump has allocated.
    estimator.tree_ = tree_class(*shape)
    estimator.tree_.__setstate__(state)
    if classes is not None:
        estimator.classes_ = classes.copy()
    if schema.named:
        estimator.feature_names_in_ = np.array(columns, object)
    return estimator


def check_splits(model: Model) -> None:
    """Refuses the splits that scikit-learn's nodes cannot express."""
    nodes, features = model.nodes, model.schema.features
    splits = nodes.n_children > 0
    for feature in np.unique(nodes.feature[splits]).tolist():
        column = features[feature]
        if column.kind is not Kind.NUMBER and not is_boolean(column):
            content = "categories" if column.kind in CODED_KINDS else "dates or times"
            raise InputError(
                f"scikit-learn's trees split only on numbers, and {column.name!r} holds {content}. "
                "Encode that column as numbers and train again, or use to_onnx."
            )
    if (nodes.missing_branch[splits] == FRACTIONAL).any():
        raise InputError(
            "This tree shares a row that lacks a value among its branches, and scikit-learn's "
            "trees cannot. Train with missing='learned'."
        )
    if (nodes.test == Test.MULTIWAY).any():
        raise InputError(
            "This tree has multiway splits, and scikit-learn's trees are binary. "
            "Train with categorical_split='subset'."
        )


def is_boolean(column: Column) -> bool:
    """Whether it holds False and True, which scikit-learn reads as 0 and 1."""
    return [repr(label) for label in column.categories] == ["False", "True"]


def class_values(model: Model, classes: list[Any]) -> NDArray[np.float64]:
    """Each node's probability of each of `classes`, such that the largest is the node's class."""
    nodes, answers = np.arange(len(model.nodes)), model.answers
    largest = answers.max(axis=1)
    is_likeliest = answers[nodes, model.labels] >= largest * (1 - CLASS_TIE)
    if not is_likeliest[model.nodes.n_children == 0].all():
        raise InputError(
            "scikit-learn's trees predict the most probable class, and this tree's costs or cutoff "
            "choose another at some leaves. Convert the tree without them."
        )
    position = {label: k for k, label in enumerate(classes)}
    targets = np.array([position.get(label, -1) for label in model.schema.classes])
    values = np.zeros((len(nodes), len(classes)))
    values[:, targets[targets >= 0]] = answers[:, targets >= 0]
    # scikit-learn gives a tie to the first class, so any other winner gets the smallest lead.
    winners = targets[model.labels]
    tied = is_likeliest & (values.argmax(axis=1) != winners)
    values[tied, winners[tied]] = np.nextafter(largest[tied], np.inf)
    return values


def node_records(model: Model, columns: Sequence[str], stump: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn's array of nodes. The fields not set here come from the stump's nodes."""
    nodes, schema = model.nodes, model.schema
    is_split = nodes.n_children > 0
    records = np.zeros(len(nodes), stump.dtype)  # Padding is zeroed too, so pickles are repeatable.
    for field in stump.dtype.names or ():
        records[field] = stump[field][np.where(is_split, 0, -1)]
    records["impurity"] = model.costs / nodes.weight
    records["n_node_samples"] = nodes.n_rows
    records["weighted_n_node_samples"] = nodes.weight

    # A subset split on a boolean becomes `x <= 0.5`, so the branch of False goes on the left.
    thresholds, left = nodes.threshold.copy(), np.zeros(len(nodes), np.intp)
    for node in np.flatnonzero(nodes.test == Test.SUBSET).tolist():
        listed, other = nodes.listed_at(node).tolist(), int(nodes.other_branch[node])
        if_false, if_true = (1 - other if code in listed else other for code in (0, 1))
        left[node], thresholds[node] = if_false, 0.5 if if_false != if_true else np.inf

    position = {name: at for at, name in enumerate(columns)}
    positions = np.array([position[name] for name in schema.feature_names])
    of_splits = {
        "left_child": nodes.first_child + left,
        "right_child": nodes.first_child + 1 - left,
        "feature": positions[nodes.feature],
        "threshold": thresholds,
        "missing_go_to_left": nodes.missing_branch == left,
    }
    for field, values in of_splits.items():
        records[field][is_split] = values[is_split]
    return records
