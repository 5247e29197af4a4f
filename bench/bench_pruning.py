"""Pruning: the default fit, and each method beside growing the tree."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import fasttree
from bench import workloads
from bench.peers import Job, measure_fit
from bench.results import OURS

GROWING = "growing it"
# The method, its parameters, and the rows that it reads.
METHODS = {
    "validation": ("validation", {}, "held out"),
    "reduced_error": ("reduced_error", {}, "held out"),
    "pessimistic": ("pessimistic", {}, None),
    "error_based": ("error_based", {}, "training"),
    "error_based, no raising": ("error_based", {"subtree_raising": False}, None),
    "minimum_error, m=8": ("minimum_error", {"m": 8}, None),
    "minimum_error, m chosen": ("minimum_error", {}, "held out"),
    "critical_value=10": ("critical_value", {"critical_value": 10}, None),
    "critical_value chosen": ("critical_value", {}, "held out"),
    "cost_complexity, alpha=1e-5": ("cost_complexity", {"ccp_alpha": 1e-5}, None),
    "cost_complexity, alpha chosen": ("cost_complexity", {}, "held out"),
    "optimal, 1,000 leaves": ("optimal", {"n_leaves": 1000}, None),
    "optimal, leaves chosen": ("optimal", {}, "held out"),
}


@cache
def grown(n_rows):
    data = workloads.dense(n_rows)
    return fasttree.train(data.X, data.y, pruning="none")


def note_tree(measure, tree, data):
    accuracy = float(np.mean(tree.predict(data.X_test) == data.y_test))
    measure.note(leaves=tree.n_leaves, held_out_accuracy=accuracy)


def reuse(measure, earlier_work, work):
    """Enters the contender's timing of other work under this name too, if the run has one."""
    earlier = measure.earlier(earlier_work, measure.who)
    if earlier is not None:
        measure.results.add(replace(earlier, section=measure.section, work=work, targets={}))
    return earlier is not None


@pytest.mark.parametrize("who", [OURS, "scikit-learn"])
def test_default_fit(measure, sized, who):
    """Ours cross-validates. scikit-learn's default is one unpruned tree."""
    data, work = workloads.dense(sized(1_000_000)), "dense, default fit"
    if who == OURS:
        fit = fasttree.CARTClassifier().fit
        note_tree(
            measure, measure(work, lambda: fit(data.X, data.y), {"scikit-learn": 10}).tree_, data
        )
    elif not reuse(measure, "dense, full depth", work):
        measure_fit(measure, work, Job(data))


@pytest.mark.parametrize("who", [OURS, GROWING])
@pytest.mark.parametrize("name", METHODS)
def test_post_pruning(measure, sized, name, who):
    n_rows, work = sized(1_000_000), f"prune dense: {name}"
    data = workloads.dense(n_rows)
    if who == GROWING:
        if not reuse(measure, f"prune dense: {next(iter(METHODS))}", work):
            tree = measure(work, lambda: fasttree.train(data.X, data.y, pruning="none"))
            measure.note(leaves=tree.n_leaves)
        return
    method, parameters, rows = METHODS[name]
    rows = {"held out": (data.X_test, data.y_test), "training": (data.X, data.y), None: ()}[rows]
    tree = grown(n_rows)
    pruned = measure(work, lambda: tree.prune(method, *rows, **parameters), {GROWING: 1})
    measure.note(leaves=pruned.n_leaves)
