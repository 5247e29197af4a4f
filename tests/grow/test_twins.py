"""A C4.5 threshold sits on a training value, which keeps its side in any precision."""

import numpy as np
import pytest

import fasttree


def forms(values):
    """As float64, as float32, and as float32 that has been through a text file."""
    narrow = values.astype(np.float32)
    return [x[:, None] for x in (values, narrow, np.array([float(str(x)) for x in narrow]))]


@pytest.mark.parametrize("trained_on", range(3))
@pytest.mark.parametrize("seed", range(6))
def test_every_form_of_a_value_gets_its_class(seed, trained_on):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.normal(size=9)) * 10.0 ** (2 * seed - 4) if seed else np.r_[1:10] / 10
    X, y = forms(values.repeat(40)), np.arange(9).repeat(40) % 2
    tree = fasttree.train(X[trained_on], y, algorithm="c45")
    # From a float32, a float64 of many digits cannot be known.
    for form in X[1:] if seed and trained_on else X:
        np.testing.assert_array_equal(tree.predict(form), y)


def test_values_that_float32_would_merge_stay_apart():
    X, y = (0.1 + np.arange(4).repeat(40) * 1e-12)[:, None], np.arange(4).repeat(40) % 2
    np.testing.assert_array_equal(fasttree.train(X, y, algorithm="c45").predict(X), y)
