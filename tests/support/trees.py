"""Whole trees compared node by node, as the reference's nested nodes."""

import numpy as np

from fasttree.model.nodes import EMPTY, FRACTIONAL, Test
from fasttree.reference import Node, Split


def nested(nodes, schema):
    """fasttree's flat nodes as the reference's, with the empty branches and in declared order."""
    if schema.is_regression:
        values = nodes.estimate[:, None]
    else:
        values = nodes.class_weights[:, list(schema.tie_order)]
    tree = list(map(Node, nodes.weight.tolist(), values.tolist(), nodes.n_rows.tolist()))
    for i in np.flatnonzero(nodes.test != Test.LEAF):
        column, listed = int(nodes.feature[i]), nodes.listed_at(i).tolist()
        missing = None if nodes.missing_branch[i] == FRACTIONAL else int(nodes.missing_branch[i])
        codes = range(len(schema.features[column].categories))
        children = [tree[child] for child in nodes.children(i)]
        if nodes.test[i] == Test.THRESHOLD:
            split = Split(column, float(nodes.threshold[i]), None, missing)
        elif nodes.test[i] == Test.SUBSET:
            sides = frozenset(listed), frozenset(codes).difference(listed)
            split = Split(column, None, sides if nodes.other_branch[i] else sides[::-1], missing)
        else:
            assert nodes.other_branch[i] == EMPTY
            stored = dict(zip(listed, children, strict=True))
            children = [stored.get(code, Node(0.0, [], 0)) for code in codes]
            missing = None if missing is None else listed[missing]
            split = Split(column, None, tuple(frozenset({code}) for code in codes), missing)
        tree[i].split, tree[i].children = split, children
    return tree[0]


def fitted(tree):
    """A `fasttree.Tree`, nested."""
    return nested(tree.nodes, tree.model.schema)


def differences(actual, expected, rows_too=True):
    """(branches from the root, actual node, expected node) of each topmost difference."""
    found, pending = [], [((), actual, expected)]
    while pending:
        path, ours, theirs = pending.pop()
        if ours.weight == theirs.weight == 0:
            continue
        counted = rows_too and None not in (ours.n_rows, theirs.n_rows)
        numbers = [ours.weight, *ours.value], [theirs.weight, *theirs.value]
        if (
            ours.split != theirs.split
            or (counted and ours.n_rows != theirs.n_rows)
            or len(ours.value) != len(theirs.value)
            or not all(abs(a - b) <= 1e-9 * (1 + abs(b)) for a, b in zip(*numbers, strict=True))
        ):
            found.append((path, ours, theirs))
        else:
            pairs = enumerate(zip(ours.children, theirs.children, strict=True))
            pending += [((*path, branch), *pair) for branch, pair in pairs]
    return found


def assert_same_tree(actual, expected, rows_too=True):
    """The same tests and shape, and the same weights and estimates up to rounding."""
    found = differences(actual, expected, rows_too)
    assert not found, "\n".join(
        f"at branches {path}:\n  actual   {summary(ours)}\n  expected {summary(theirs)}"
        for path, ours, theirs in found[:3]
    )


def summary(node):
    return f"{node.split or 'leaf'}, {node.n_rows} rows, weight {node.weight}, {node.value}"
