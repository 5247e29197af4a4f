"""Tables cut into partitions, and their trees beside those grown in memory."""

import time
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np

import fasttree
from tests.support.random_tables import random_table
from tests.support.trees import assert_same_tree, nested

# Where the partitions end, as shares of the rows.
PARTITIONINGS = {
    "one": [1],
    "even": [1 / 3, 2 / 3, 1],
    "empty": [0, 0.5, 0.5, 1, 1],
    "skewed": [0.001, 0.002, 0.97, 1],
    "many": np.linspace(0, 1, 11)[1:],
}


def table(seed=0, n_rows=1500, **options):
    X, y, weights = random_table(seed, n_rows, **options)
    return X.assign(y=y) if weights is None else X.assign(y=y, w=weights)


def partitioned(frame, partitioning="even"):
    ends = [0, *(round(share * len(frame)) for share in PARTITIONINGS[partitioning])]
    parts = [dask.delayed(frame.iloc[start:end]) for start, end in pairwise(ends)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, frame.iloc[:0], verify_meta=False)


def small_tasks(size="60kB"):
    """A task then holds a few hundred rows, so that a small table is grown as a large one is."""
    return dask.config.set({"fasttree.task-memory": size})


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def both_trees(frame, partitioning="even", **parameters):
    with small_tasks():
        tree = fasttree.train(partitioned(frame, partitioning), "y", **parameters)
    return tree, fasttree.train(frame, "y", **parameters)


def assert_identical(tree, expected):
    assert tree.model.schema == expected.model.schema
    for name, array in expected.nodes.arrays().items():
        np.testing.assert_array_equal(getattr(tree.nodes, name), array, name)


def assert_same_up_to_rounding(tree, expected):
    assert tree.model.schema == expected.model.schema
    assert_same_tree(*(nested(each.nodes, each.model.schema) for each in (tree, expected)))
