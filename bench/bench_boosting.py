"""Boosting through the public interface, on a Dataset."""

import numpy as np
import pytest

import fasttree
from bench import workloads
from bench.results import OURS
from fasttree.threads import thread_count

N_ROUNDS, N_LEAVES, LEAST_LEAF_ROWS, LEARNING_RATE = 100, 31, 20, 0.1


def boost_with_fasttree(X, y):
    dataset, residuals, trees = fasttree.Dataset(X), y - y.mean(), []
    for _ in range(N_ROUNDS):
        tree = fasttree.train(
            dataset, residuals, max_leaf_nodes=N_LEAVES, min_samples_leaf=LEAST_LEAF_ROWS
        )
        trees.append(tree.with_values(LEARNING_RATE * tree.nodes.value))
        residuals = residuals - trees[-1].predict(dataset)
    return lambda rows: y.mean() + sum(tree.predict(rows) for tree in trees)


def boost_with_lightgbm(X, y):
    import lightgbm

    parameters = {
        "objective": "regression",
        "learning_rate": LEARNING_RATE,
        "num_leaves": N_LEAVES,
        "min_data_in_leaf": LEAST_LEAF_ROWS,
        "num_threads": thread_count(),
        "verbose": -1,
    }
    return lightgbm.train(parameters, lightgbm.Dataset(X, y), N_ROUNDS).predict


@pytest.mark.parametrize("who", [OURS, "LightGBM"])
def test_squared_error(measure, sized, who):
    data = workloads.dense(sized(100_000), regression=True)
    boost = boost_with_fasttree if who == OURS else boost_with_lightgbm
    work = f"{N_ROUNDS} rounds of {N_LEAVES} leaves, dense, 100,000 rows"
    predict = measure(work, lambda: boost(data.X, data.y), {"LightGBM": 1})
    measure.note(held_out_rmse=float(np.sqrt(np.mean((predict(data.X_test) - data.y_test) ** 2))))
