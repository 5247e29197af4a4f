"""ID3 and C4.5."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import fasttree
from bench import workloads
from bench.results import OURS
from fasttree import reference
from tests.support.encoding import reference_input
from tests.support.j48 import J48Job, run_j48


@pytest.mark.parametrize("who", [OURS, "scikit-learn", "plain Python"])
def test_id3(measure, who):
    X, y, *_ = workloads.dense(1000, 14)
    work, targets = "ID3, dense 1,000 × 14", {"scikit-learn": 6, "plain Python": 1000}
    if who == "plain Python":
        data = reference_input(pd.DataFrame(X), pd.Series(y, dtype="category"))
        tree = measure(work, lambda: reference.grow(data, reference.ID3))
        measure.note(leaves=len(tree.leaves()))
    else:
        model = (
            fasttree.ID3Classifier() if who == OURS else DecisionTreeClassifier(criterion="entropy")
        )
        measure(work, lambda: model.fit(X, y), targets)
        measure.note(leaves=int(model.get_n_leaves()))


def measure_c45(measure, work, X, y, targets=None):
    model = fasttree.C45Classifier()
    measure(work, lambda: model.fit(X, y), targets)
    measure.note(leaves=model.get_n_leaves())


@pytest.mark.parametrize("who", [OURS, "J48"])
def test_c45_on_flights(measure, sized, who):
    X, y, *_ = workloads.flights(sized(327_346))
    work = "C4.5, flights, pruned"
    if who == OURS:
        measure_c45(measure, work, X, y, {"J48": 300})
    else:
        job = J48Job(X, pd.Series(y), test=slice(0))
        (result,) = measure(work, lambda: run_j48([job]), once=True)
        # J48's own time for building, without starting Java or reading the file.
        measure.timing.seconds, measure.timing.peak_mb = result.seconds, None
        measure.note(leaves=len(result.tree.leaves()))


@pytest.mark.parametrize("who", [OURS, "fasttree on the complete table"])
def test_c45_with_missing_cells(measure, sized, who):
    X, y, *_ = workloads.flights(sized(327_346))
    if who == OURS:
        X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    targets = {"fasttree on the complete table": 1 / 4}
    measure_c45(measure, "C4.5, flights, 10% of the cells missing", X, y, targets)
