"""Models saved by earlier releases open, and answer as they did then. Never save these anew."""

from pathlib import Path

import pytest

import fasttree

ROWS = [
    {"x": 0.3, "c": "a", "when": "2024-01-05", "size": "s"},
    {"x": None, "c": "b", "when": "2024-02-20", "size": "m"},
    {"x": -1, "c": None, "when": "2024-01-20", "size": "l"},
    {"x": 1.2, "c": "d", "when": "2024-01-02", "size": "s"},
]
# The leaves, and each row's estimate or probability of the first class.
RELEASED = {
    "version1_cart": (24, [1.0, 0.965517, 1.0, 0.0]),
    "version1_c45": (12, [0.892128, 0.847826, 0.29368, 0.0]),
    "version1_regression": (8, [1.24, 2.694286, 1.756061, 1.24]),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_model_answers_as_it_did(name):
    tree = fasttree.load(Path(__file__).parent / "released" / f"{name}.json")
    answers = tree.predict(ROWS) if tree.classes is None else tree.predict_proba(ROWS)[:, 0]
    assert tree.n_leaves == RELEASED[name][0]
    assert answers == pytest.approx(RELEASED[name][1], abs=1e-6)
