"""The schema's facts about the training cells hold for every row that is learned from."""

import json

import numpy as np
import pytest
from scipy import sparse

import fasttree
from fasttree.encode import summary

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "dict": lambda X: {f"x{j}": column for j, column in enumerate(X.T)},
    "sparse": sparse.csc_array,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("block_rows", [100, 10**6])
@pytest.mark.parametrize("has_idle_rows", [False, True])
def test_one_cell_anywhere_counts(monkeypatch, tmp_path, layout, block_rows, has_idle_rows):
    monkeypatch.setattr(summary, "BLOCK_CELLS", 1)
    monkeypatch.setattr(summary, "LEAST_BLOCK_ROWS", block_rows)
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
