"""The schema's facts about the training cells hold for every row that is learned from."""

import json

import numpy as np
import pytest
from scipy import sparse

import fasttree
from fasttree.encode import summary
from fasttree.encode.values import Numbers, as_labels

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "dict": lambda X: {f"x{j}": column for j, column in enumerate(X.T)},
    "sparse": sparse.csc_array,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("cells", [100, 10**6])
@pytest.mark.parametrize("has_idle_rows", [False, True])
def test_one_cell_anywhere_counts(monkeypatch, tmp_path, layout, cells, has_idle_rows):
    monkeypatch.setattr(summary, "CELLS_PER_THREAD", cells)
    rng, n = np.random.default_rng(0), 1500
    X = rng.integers(0, 2, (n, 7)).astype(float)
    X[n - 1, 1], X[700, 2], X[1, 3], X[998, 4] = 0.5, 2, -1, np.nan
    X[:, 5], X[rng.random(n) < 0.3, 6] = rng.normal(size=n), np.nan
    counted = np.arange(n) % 3 > 0 if has_idle_rows else np.ones(n, bool)
    tree = fasttree.train(LAYOUTS[layout](X), rng.random(n), sample_weight=counted * 1, max_depth=1)
    tree.save(tmp_path / "tree.json")
    schema = fasttree.load(tmp_path / "tree.json").model.schema
    assert schema.missing_shares == tuple(np.isnan(X[counted]).mean(axis=0))
    assert (schema.whole_features, schema.flag_features) == ((0, 2, 3, 4, 6), (0, 4, 6))


@pytest.mark.parametrize("listed", [[1], [2], [-1], ["0"]])
def test_only_features_of_numbers_are_whole(tmp_path, listed):
    rows = {"rooms": [1, 2, 3, 1], "wood": ["oak", "elm", None, "oak"], "y": [*"abab"]}
    tree, path = fasttree.train(rows, "y"), tmp_path / "tree.json"
    assert (tree.model.schema.whole_features, tree.model.schema.missing_shares) == ((0,), (0, 0.25))
    tree.save(path)
    saved = json.loads(path.read_text())
    saved["schema"]["whole_features"] = listed
    path.write_text(json.dumps(saved))
    with pytest.raises(fasttree.InputError, match="whole_features"):
        fasttree.load(path)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.uint64, np.float32, ">f8"])
@pytest.mark.parametrize("odd_one", [3, 0.5, 1e-300, 4095, 4096, 4200, -1, 2**31, 2**62, np.inf])
@pytest.mark.parametrize("place", [0, 2500])
def test_numbers_become_the_labels_that_sorting_gives(dtype, odd_one, place):
    numbers = np.arange(3000.0) % 3 * 7
    numbers[place] = odd_one
    with np.errstate(invalid="ignore"):
        numbers = numbers.astype(dtype)
    distinct, codes = np.unique(numbers, return_inverse=True)
    found = as_labels(Numbers(numbers))
    assert list(map(float, found.labels)) == list(map(float, distinct))
    np.testing.assert_array_equal(found.codes, codes)
