"""A cluster of worker processes grows and prunes the tree that one process does."""

import mmap
import os
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fasttree
from fasttree.cli import main
from fasttree.cluster.shuffle import Shuffle
from fasttree.cluster.subtrees import HandedNode, bundled
from fasttree.cluster.workers import Workers
from fasttree.grow.rules import Rules
from fasttree.read import limits
from fasttree.training import checked_arguments, fit_data, prepared
from tests.cluster.partitioning import (
    PARTITIONINGS,
    assert_identical,
    assert_same_up_to_rounding,
    both_trees,
    partitioned,
    small_tasks,
    table,
    wait_until,
)
from tests.support.random_tables import ALL_KINDS

pytestmark = pytest.mark.usefixtures("client")


@pytest.mark.parametrize("partitioning", PARTITIONINGS)
def test_an_unpruned_classification_tree_is_identical(partitioning):
    tree, expected = both_trees(table(1, missing=0.1), partitioning, pruning="none")
    assert expected.n_leaves > 100
    assert_identical(tree, expected)


def test_partitions_that_each_hold_one_class_and_one_range():
    frame = table(2, n_classes=3).sort_values(["y", "text4", "normal0"])
    assert_identical(*both_trees(frame, "skewed", pruning="none"))


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "entropy", "max_features": 3, "random_state": 5, "pruning": "none"},
        {"max_leaf_nodes": 12, "min_samples_leaf": 0.02},
        {"split_first": ["boolean10", "boolean10", "tied1"], "max_depth": 5},
        {"max_depth": 2, "categorical_split": "one_vs_rest"},
        {"max_depth": 6, "monotonic_cst": {"normal0": 1}, "min_impurity_decrease": 0.001},
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_growth_parameters_and_every_kind_of_column(parameters):
    assert_identical(*both_trees(table(3, 1000, kinds=ALL_KINDS), **parameters))


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ({"n_classes": 0, "missing": 0.1}, {}),
        ({"n_classes": 0, "weights": "real"}, {"criterion": "poisson", "sample_weight": "w"}),
        ({"n_classes": 4, "weights": "real"}, {"sample_weight": "w", "class_weight": "balanced"}),
        ({"missing": 0.1}, {"algorithm": "id3", "max_depth": 6}),
        ({"missing": 0.1}, {"algorithm": "id3", "criterion": "gain_ratio", "max_depth": 4}),
    ],
    ids=["regression", "poisson", "weighted", "id3", "gain ratio"],
)
def test_sums_of_reals_agree_up_to_rounding(options, parameters):
    task = "classification" if options.get("n_classes", 2) else "regression"
    trees = both_trees(table(4, **options), "empty", pruning="none", task=task, **parameters)
    assert_same_up_to_rounding(*trees)


def test_growth_that_stops_where_splits_do_not_pay():
    def grown(data):
        with prepared(data, *checked_arguments(data, "y")) as training:
            return training.rows.with_grower(Rules(break_even_gain=4.0), None, None).grow()

    frame = table(17, missing=0.1)
    with small_tasks():
        nodes, expected = grown(partitioned(frame)), grown(frame)
    assert 10 < len(expected) < len(fasttree.train(frame, "y", pruning="none").nodes)
    for name, array in expected.arrays().items():
        np.testing.assert_array_equal(getattr(nodes, name), array, name)


def test_the_driver_gets_no_rows_even_where_every_bin_survives(monkeypatch):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(400_000, 2))).assign(y=rng.random(400_000) < 0.5)
    sizes, fetch_all = [], Workers.fetch_all

    def weighing(self, results):
        sizes.extend(payload.size for payload in self.client.gather(list(results)))
        return fetch_all(self, results)

    monkeypatch.setattr(Workers, "fetch_all", weighing)
    with small_tasks("12MB"):
        tree = fasttree.train(partitioned(noise), "y", max_depth=3)
    assert_identical(tree, fasttree.train(noise, "y", max_depth=3))
    assert sum(sizes) < noise[0].nbytes / 10


def test_the_default_picks_the_same_size_by_the_same_folds():
    frame = table(5, 600, kinds=("tied", "category", "boolean"))  # Many rows are copies.
    with small_tasks("30kB"):
        tree = fasttree.train(partitioned(frame, "skewed"), "y")
    expected = fasttree.train(frame, "y")
    assert 1 < expected.n_leaves < expected.model.pruning["grown_leaves"]
    assert_identical(tree, expected)
    pd.testing.assert_frame_equal(tree.pruning_table(), expected.pruning_table())


def with_copied_rows():
    frame = table(11, 400, kinds=("normal", "category", "skewed"))
    return pd.concat([frame, frame[:250], frame[:100]]).sample(frac=1, random_state=0), {}


def with_groups():
    frame = table(12, 750, kinds=("normal", "category", "tied"))
    customers = [f"customer {k}" for k in np.random.default_rng(0).integers(0, 90, 750)]
    return frame.assign(customer=customers), {"groups": "customer"}


def with_times():
    frame = table(13, 750, kinds=("normal", "category", "tied"), missing=0.05)
    days = pd.to_datetime(np.random.default_rng(0).integers(19_000, 19_040, 750), unit="D")
    return frame.assign(day=days), {"time": "day"}


def with_an_outlier():
    frame = table(14, 750, n_classes=0, kinds=("normal", "category", "tied"))
    return frame.assign(y=frame.y.mask(frame.index == 700, 1e6)), {"task": "regression"}


@pytest.mark.parametrize("make", [with_copied_rows, with_groups, with_times, with_an_outlier])
def test_the_default_guards_its_folds_in_the_same_way(make):
    frame, parameters = make()
    with small_tasks("40kB"):  # The rows are then assigned to folds in two ranges of hashes.
        tree = fasttree.train(partitioned(frame, "skewed"), "y", **parameters)
    expected = fasttree.train(frame, "y", **parameters)
    assert 1 < expected.n_leaves < expected.model.pruning["grown_leaves"]
    assert_same_up_to_rounding(tree, expected)
    np.testing.assert_allclose(tree.nodes.value, expected.nodes.value, rtol=1e-9)
    pd.testing.assert_frame_equal(tree.pruning_table(), expected.pruning_table())


@pytest.mark.parametrize(
    "parameters",
    [
        {"pruning": "reduced_error", "sample_weight": "w"},
        {"pruning": "auto", "cv": 2, "se_rule": 1, "sample_weight": "w"},
        {"pruning": "error_based", "subtree_raising": False},
    ],
    ids=lambda parameters: parameters["pruning"],
)
def test_other_pruning_methods(parameters):
    tree, expected = both_trees(table(6, 1000, weights="whole"), **parameters)
    assert 1 < expected.n_leaves < expected.model.pruning["grown_leaves"]
    assert_identical(tree, expected)


@pytest.mark.parametrize(
    "form", [partitioned, lambda frame: frame], ids=["partitioned", "in memory"]
)
def test_validation_data(form):
    frame = table(7)
    rows, held = frame[:1000], frame[1000:]
    options = {"pruning": "reduced_error", "class_weight": {"class00": 2}}
    tree = fasttree.train(partitioned(rows), "y", validation_data=form(held), **options)
    assert_identical(tree, fasttree.train(rows, "y", validation_data=held, **options))


@pytest.mark.parametrize("when", [0.2, 0.51], ids=["in the levels", "in the subtrees"])
def test_a_worker_that_is_killed_in_mid_fit_changes_nothing(client, when):
    frame, shares, killed = table(8, 3000), [], []

    def kill_once(stage, share):
        if stage == "Growing":
            shares.append(share)
        if stage == "Growing" and share > when and not killed:
            holdings = client.has_what()
            fullest = max(holdings, key=lambda worker: len(holdings[worker]))
            killed.append(fullest)
            os.kill(client.run(os.getpid)[fullest], signal.SIGKILL)

    with small_tasks():
        fit = fit_data(partitioned(frame, "many"), "y", pruning="none", progress=kill_once)
    assert_identical(fasttree.Tree(fit.model), fasttree.train(frame, "y", pruning="none"))
    wait_until(lambda: killed[0] not in client.nthreads())
    assert shares == sorted(shares)
    assert shares[0] < when < shares[-2] <= shares[-1] == 1


def spill_all(dask_worker):
    """Spills every result, and returns the time at which each of our spill files was written."""
    while dask_worker.data.fast:
        dask_worker.data.evict()
    files = Path(dask_worker.local_directory).glob("fasttree-spill-*")
    return {file: file.stat().st_mtime_ns for file in files}


def spill_files(client):
    return {file: at for files in client.run(spill_all).values() for file, at in files.items()}


@pytest.mark.parametrize("pruning", ["none", "auto"])
def test_partitions_that_spill_to_disk_change_nothing(client, pruning):
    frame, n_spilled = table(9, 800, missing=0.1, weights="whole"), []

    def spill(stage, share):
        n_spilled.append(len(spill_files(client)))

    options = {"pruning": pruning, "sample_weight": "w"}
    with small_tasks("80kB"):
        fit = fit_data(partitioned(frame), "y", progress=spill, **options)
    assert max(n_spilled) > 5
    assert_identical(fasttree.Tree(fit.model), fasttree.train(frame, "y", **options))


def test_a_result_is_spilled_once_and_its_file_goes_with_it(client):
    workers, before = Workers(client), spill_files(client)
    numbers = workers.once(np.arange, 1_000_000)
    next(workers.finishing([numbers]))
    ((file, written),) = spill_files(client).items() - before.items()

    def is_mapped(array):
        while isinstance(array, np.ndarray):
            array = array.base
        return isinstance(getattr(array, "obj", None), mmap.mmap)

    (holder,) = workers.holders([numbers])
    assert client.submit(
        lambda payload: is_mapped(payload.content), numbers, workers=holder
    ).result()
    np.testing.assert_array_equal(workers.fetch(numbers), np.arange(1_000_000))
    assert dict(spill_files(client).items() - before.items()) == {file: written}
    numbers.release()
    wait_until(lambda: not file.exists())


def shuffled(client, n):
    """Sends n by n pieces, and returns how many tasks that took. Few partitions fit one task."""
    workers, n_bytes = Workers(client), 2000
    partitions = workers.each(int, range(n))
    workers.fetch_all(partitions)
    n_before = client.cluster.scheduler.n_tasks

    def cut(k):
        return [(k, to, np.zeros(n_bytes, np.uint8)) for to in range(n)]

    with small_tasks(f"{3 * n * n_bytes}B"):
        shuffle = Shuffle(workers, cut, n, [1 << 40] * n, partitions)
        assert len(spill_files(client)) >= 2 * n
        received = list(shuffle.receive([lambda pieces: [piece[:2] for piece in pieces]] * n))
    assert workers.fetch_all(received) == [[(k, to) for k in range(n)] for to in range(n)]
    return client.cluster.scheduler.n_tasks - n_before


def test_the_tasks_of_a_shuffle_do_not_grow_with_the_square(client, monkeypatch):
    monkeypatch.setattr("fasttree.cluster.shuffle.SELECTIONS_PER_THREAD", 2)
    assert shuffled(client, 8) <= 5 * 8
    assert shuffled(client, 32) <= 8 * 32  # Without regrouping it takes at least 9 * 32.


def test_pieces_that_are_regrouped_make_the_same_tree(monkeypatch):
    monkeypatch.setattr("fasttree.cluster.shuffle.SELECTIONS_PER_THREAD", 0)
    monkeypatch.setattr("fasttree.cluster.shuffle.RADIX", 2)
    assert_identical(*both_trees(table(16, 1000, missing=0.1), pruning="none"))


def test_the_flags_in_a_refusal_train_the_file(tmp_path, monkeypatch, capsys):
    table(15, 3000).to_csv(tmp_path / "large.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command = ["train", "large.csv", "--target", "y", "--max-depth", "3", "-o", "model.json"]
    expected = fasttree.train("large.csv", "y", max_depth=3)
    monkeypatch.setattr(limits, "TRAINING_OVERHEAD", 1e6)
    monkeypatch.setattr(limits, "ENOUGH_TO_PROJECT", 0)
    monkeypatch.setattr(limits, "usable_memory", lambda: 900_000_000)
    assert main(command) == 1
    flags = re.search(r"add (--\S+ \S+ --\S+ \S+)", capsys.readouterr().err)[1]
    assert flags == "--workers 1 --memory-limit 600MB"
    assert main(command + flags.split()) == 0
    assert fasttree.load("model.json").to_dict() == expected.to_dict()


def test_subtrees_that_move_in_waves_make_the_same_tree(monkeypatch):
    monkeypatch.setattr("fasttree.cluster.grower.LEAST_SHARED_CELLS", 0)
    frame, n_jobs = table(10, 3000, missing=0.1), []

    class CountedShuffle(Shuffle):
        def receive(self, functions, *shared):
            n_jobs.append(len(functions))
            return super().receive(functions, *shared)

    monkeypatch.setattr("fasttree.cluster.subtrees.Shuffle", CountedShuffle)
    tree = fasttree.train(partitioned(frame), "y", pruning="none")
    assert_identical(tree, fasttree.train(frame, "y", pruning="none"))
    assert len(n_jobs) == 3


def test_bundles_hold_every_subtree_and_fit_a_task():
    subtrees = [HandedNode({"node_id": k}, n) for k, n in enumerate([60, 60, 60, 7, 5, 1, 1])]
    bundles = bundled(subtrees, 100, 2)
    assert sorted(s.context["node_id"] for bundle in bundles for s in bundle) == [*range(7)]
    assert max(sum(s.n_rows for s in bundle) for bundle in bundles) <= 100
