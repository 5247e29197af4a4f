"""Saves one model for each table and setting, to compare processors byte for byte.

Usage: python -m tests.outside.saved_models FOLDER NAME

The first run writes the tables into FOLDER and later runs read them, because NumPy's random
numbers may themselves differ between processors. The models go into FOLDER/NAME.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import fasttree

ROWS = {"small": 400, "large": 40_000}  # The engine presorts small tables and bins large ones.
FULL = {"pruning": "none", "min_samples_leaf": 5}
SETTINGS = {
    "default": ("label", {}),
    "gini": ("label", FULL),
    "entropy": ("label", FULL | {"criterion": "entropy"}),
    "entropy, pruned": ("grade", {"criterion": "entropy"}),
    "weighted": ("grade", FULL | {"sample_weight": "weight"}),
    "fractional": ("grade", FULL | {"missing": "fractional", "max_depth": 8}),
    "best first": ("label", {"max_leaf_nodes": 40}),
    "some features": ("label", FULL | {"max_features": 3, "random_state": 1}),
    "id3": ("grade", {"algorithm": "id3", "max_depth": 5}),
    "c45": ("grade", {"algorithm": "c45"}),
    "default regression": ("amount", {}),
    "squared error": ("amount", FULL | {"sample_weight": "weight"}),
    "absolute error": ("amount", {"criterion": "absolute_error", "max_depth": 5}),
    "poisson": ("count", {"criterion": "poisson", "task": "regression"}),
}
FEATURES = ["x0", "x1", "x2", "x3", "float32", "whole", "category"]


def new_table(n_rows):
    rng = np.random.default_rng(n_rows)
    table = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=FEATURES[:5])
    table["whole"], codes = rng.integers(0, 20, n_rows), rng.integers(0, 9, n_rows)
    signal = table.x0 + table.x1 * table.x2 + table.whole / 10 + np.sin(codes)
    noisy = signal + rng.normal(size=n_rows)
    return table.assign(
        x1=table.x1.mask(rng.random(n_rows) < 0.1),
        float32=table.float32.astype(np.float32),
        category=[f"c{code}" for code in codes],
        weight=rng.uniform(0.5, 2, n_rows),
        label=noisy > 1,
        grade=pd.qcut(noisy, 4, labels=list("abcd")).astype(str),
        amount=noisy,
        count=rng.poisson(np.exp(signal / 3)),
    )


def main(folder, name):
    (folder / name).mkdir(parents=True)
    for size, n_rows in ROWS.items():
        path = folder / f"{size}.parquet"
        if not path.exists():
            new_table(n_rows).to_parquet(path)
        for setting, (target, parameters) in SETTINGS.items():
            tree = fasttree.train(path, target, features=FEATURES, **parameters)
            tree.save(folder / name / f"{size}, {setting}.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
