"""The pruning methods as their definitions read. A pruned tree is the set of nodes left split."""

import itertools
import math

import numpy as np

from fasttree.model.routing import arrivals


def leaves(nodes, splits, node=0):
    if node not in splits:
        return [node]
    return [leaf for child in nodes.children(node) for leaf in leaves(nodes, splits, child)]


def all_splits(nodes):
    return set(np.flatnonzero(nodes.n_children).tolist())


def applied(nodes, splits):
    return nodes.collapse(~np.isin(np.arange(len(nodes)), list(splits)))


def errors(nodes):
    if nodes.class_weights is None:
        return nodes.loss
    return nodes.weight - nodes.class_weights.max(axis=1)


def every_pruning(nodes, node=0):
    yield set()
    if nodes.n_children[node]:
        below = [list(every_pruning(nodes, child)) for child in nodes.children(node)]
        for choice in itertools.product(*below):
            yield {node}.union(*choice)


def held_out_errors(model, splits, table, sample):
    """Sends the rows down the pruned tree itself."""
    nodes = applied(model.nodes, splits)
    kept = [0]
    for node in kept:
        kept += model.nodes.children(node) if node in splits else []
    position, ends, shares = arrivals(nodes, table.cells, sample.rows)
    y, ends = table.targets[position], np.array(kept)[ends]
    weights = shares if sample.weights is None else shares * sample.weights[position]
    if model.schema.is_regression:
        return weights @ (y - model.nodes.estimate[ends]) ** 2
    return weights @ (y != model.labels[ends])


def validation(model, *held_out):
    splits = set()
    for node in sorted(all_splits(model.nodes)):
        before, after = (held_out_errors(model, s, *held_out) for s in (splits, splits | {node}))
        if after < before - 1e-9:
            splits.add(node)
    return splits


def reduced_error(model, prune_on_tie, *held_out):
    splits = all_splits(model.nodes)
    for node in sorted(splits, reverse=True):
        before, after = (held_out_errors(model, s, *held_out) for s in (splits, splits - {node}))
        if after < before + (1e-9 if prune_on_tie else -1e-9):
            splits.remove(node)
    return splits


def pessimistic(nodes):
    wrong, splits = errors(nodes), all_splits(nodes)
    for node in sorted(splits):
        n = nodes.weight[node]
        total = sum(wrong[leaf] + 0.5 for leaf in leaves(nodes, splits, node))
        if wrong[node] + 0.5 <= total + math.sqrt(max(total * (n - total) / n, 0)) + 1e-9:
            splits.remove(node)
    return splits


def minimum_error(nodes, m):
    prior, splits = nodes.class_weights[0] / nodes.weight[0], set()

    def expected_error(node):
        n, children = nodes.weight[node], nodes.children(node)
        static = min((n - nodes.class_weights[node] + m * (1 - prior)) / (n + m))
        backed_up = sum(nodes.weight[child] / n * expected_error(child) for child in children)
        if not children or static <= backed_up + 1e-12:
            return static
        splits.add(node)
        return backed_up

    expected_error(0)
    return splits


def weakest_links(nodes, risks):
    """(alpha, leaves) of each tree of the cost-complexity sequence, from alpha = 0 up."""
    splits, sequence, alpha = all_splits(nodes), [], 0.0
    while True:
        strengths = {}
        waiting = [0] if 0 in splits else []
        for node in waiting:
            ends = leaves(nodes, splits, node)
            strengths[node] = (risks[node] - risks[ends].sum()) / (len(ends) - 1) / nodes.weight[0]
            waiting += splits.intersection(nodes.children(node))
        weakest = min(strengths, key=strengths.get, default=None)
        if weakest is None or strengths[weakest] > alpha * (1 + 1e-9) + 1e-14:
            sequence.append((alpha, len(leaves(nodes, splits))))
            if weakest is None:
                return sequence
            alpha = strengths[weakest]
        splits.remove(weakest)
