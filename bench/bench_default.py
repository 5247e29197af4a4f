"""The default fit, against the unpruned fit of the same table."""

from functools import partial

import numpy as np
import pytest

import fasttree
from bench import workloads
from bench.peers import Job, measure_fit
from bench.results import OURS

UNPRUNED, ON_LABELS = "fasttree unpruned", "fasttree on real labels"
ONE_THREAD, A_TENTH = "fasttree on one thread", "fasttree on a tenth of the rows"


def measure_train(measure, work, data, targets, **options):
    """Times `train`, and notes the tree's leaves and held-out score."""
    tree = measure(work, partial(fasttree.train, data.X, data.y, **options), targets)
    measure.note(leaves=int((tree.nodes.n_children == 0).sum()))
    if data.X_test is not None:
        predicted = tree.predict(data.X_test)
        if data.y.dtype.kind == "f":
            measure.note(held_out_RMSE=float(np.sqrt(np.mean((predicted - data.y_test) ** 2))))
        else:
            measure.note(held_out_accuracy=float(np.mean(predicted == data.y_test)))


def options_of(who):
    return {"pruning": "none"} if who == UNPRUNED else {}


@pytest.mark.parametrize("who", [UNPRUNED, OURS])
@pytest.mark.parametrize(
    ("target", "most"), [("two classes", 1.5), ("10 classes", 1.5), ("regression", 1)]
)
def test_default(measure, sized, target, most, who):
    work, data = f"mixed, {target}, default", workloads.mixed(sized(1_000_000), target)
    measure_train(measure, work, data, {UNPRUNED: 1 / most}, **options_of(who))
    unpruned = measure.earlier(work, UNPRUNED)
    if who == OURS and target == "regression" and unpruned and unpruned.peak_mb:
        share = measure.timing.peak_mb / unpruned.peak_mb
        measure.figure(f"{work}: peak memory over the unpruned fit's", share, at_most=0.5)


@pytest.mark.parametrize("who", [UNPRUNED, OURS])
def test_flights(measure, sized, who):
    data = workloads.flights(sized(327_346))
    measure_train(measure, "flights, default", data, {UNPRUNED: 1 / 2}, **options_of(who))


@pytest.mark.parametrize("who", [ON_LABELS, OURS])
def test_coin_flips(measure, sized, who):
    data = workloads.mixed(sized(1_000_000), "coin flips" if who == OURS else "two classes")
    measure_train(measure, "mixed, coin flips, default", data, {ON_LABELS: 1})


@pytest.mark.parametrize("who", [OURS, "LightGBM"])
def test_coin_flips_depth_10(measure, sized, who):
    job = Job(workloads.mixed(sized(1_000_000), "coin flips"), 10)
    measure_fit(measure, "mixed, coin flips, depth 10", job, {"LightGBM": 3})


@pytest.mark.parametrize("who", [UNPRUNED, OURS])
def test_c45(measure, sized, who):
    data = workloads.mixed(sized(1_000_000), "two classes")
    options = options_of(who) or {"algorithm": "c45"}
    measure_train(measure, "mixed, C4.5 against CART", data, {UNPRUNED: 1 / 3}, **options)


@pytest.mark.parametrize("who", [ONE_THREAD, OURS])
def test_two_threads(measure, sized, who):
    job = Job(workloads.mixed(sized(1_000_000), "two classes"), 10, n_threads=1 + (who == OURS))
    measure_fit(measure, "mixed, depth 10, two threads", job, {ONE_THREAD: 1.8})


@pytest.mark.parametrize("who", [A_TENTH, OURS])
def test_long_chain(measure, sized, who):
    data = workloads.hourly(sized(200_000) // (1 if who == OURS else 10))
    measure_train(measure, "hourly index, default", data, {A_TENTH: 1 / 15})
