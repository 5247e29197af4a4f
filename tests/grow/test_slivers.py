"""With `missing="fractional"`, slivers of rows are not split, so leaves grow as the rows do."""

import numpy as np
import pytest

import fasttree

LEARNERS = {
    "id3": {"algorithm": "id3"},
    "cart": {"missing": "fractional", "pruning": "none"},
    "regression": {"missing": "fractional", "pruning": "none", "criterion": "squared_error"},
}


def gapped(seed, n_rows, gaps=0.4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 10))
    y = (X[:, 0] + rng.normal(size=n_rows) > 0).astype(int)
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y, rng.random(n_rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("seed", "n_rows"), [(0, 100), (1, 400), (2, 1000), (3, 2500)])
def test_leaves_grow_as_the_rows_do(seed, n_rows, learner, weighted):
    X, y, weights = gapped(seed, n_rows)
    tree = fasttree.train(X, y, sample_weight=weights if weighted else None, **LEARNERS[learner])
    assert n_rows / 4 < tree.n_leaves < 4 * n_rows


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
@pytest.mark.parametrize("seed", range(3))
def test_the_scale_of_the_weights_changes_no_split(seed, scale):
    X, y, weights = gapped(seed, 200)
    plain, scaled = (
        fasttree.train(X, y, sample_weight=w, **LEARNERS["cart"]).nodes
        for w in (weights, weights * scale)
    )
    np.testing.assert_array_equal(plain.threshold, scaled.threshold)


@pytest.mark.parametrize("seed", range(3))
def test_without_gaps_even_the_lightest_rows_are_told_apart(seed):
    X, y, weights = gapped(seed, 200, gaps=0)
    tree = fasttree.train(X, y, sample_weight=1e-4 + weights**4, algorithm="id3")
    np.testing.assert_array_equal(tree.predict(X), y)
