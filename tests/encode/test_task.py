"""Whole numbers become classes unasked only if they do not look like counts."""

import numpy as np
import pytest

from fasttree import InputError
from fasttree.encode.preparation import TargetOptions, prepare_target
from fasttree.encode.values import Numbers


def become_classes(numbers):
    try:
        return (
            prepare_target(TargetOptions("y", "auto"), Numbers(numbers), None)[0].labels is not None
        )
    except InputError as error:
        assert "Say which" in str(error)  # noqa: PT017
        return False


@pytest.mark.parametrize("n_rows", [2000, 200_000])
@pytest.mark.parametrize(
    ("mean", "cap"),
    [(0.03, 99), (0.1, 99), (1, 99), (2, 99), (0.1, 2), (0.5, 2), (1, 4), (3, 9), (5, 9)],
)
def test_counts_never_do(n_rows, mean, cap):
    for seed in range(5):
        counts = np.minimum(np.random.default_rng(seed).poisson(mean, n_rows), cap)
        assert counts.max() == 1 or not become_classes(counts)


@pytest.mark.parametrize("n_rows", [500, 200_000])
@pytest.mark.parametrize(
    ("first", "shares"),
    [
        (0, [1] * 10),
        (0, [1] * 4),
        (0, [1, 1, 1]),
        (0, [5, 3, 2]),
        (0, [7, 2, 1]),
        (0, [18, 1, 1]),
        (0, [1, 2, 17]),
        (1, [1, 2, 4, 8, 5]),
        (1, [40, 20, 8, 3, 1]),
    ],
)
def test_digits_classes_and_ratings_do(n_rows, first, shares):
    rows = np.array(shares) * n_rows // sum(shares)
    assert become_classes(np.repeat(first + np.arange(len(shares)), rows))
