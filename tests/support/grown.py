"""Fully grown trees of every kind, through the public interface."""

import numpy as np
import pandas as pd

import fasttree

RECIPES = {
    "cart": {},
    "one against the rest": {"categorical_split": "one_vs_rest"},
    "cart, fractional": {"missing": "fractional", "max_depth": 5},
    "multiway, learned": {"categorical_split": "multiway"},
    "id3": {"algorithm": "id3", "max_depth": 4},
    "c45": {"algorithm": "c45", "pruning": "error_based"},
}


def grown(X, y, **parameters):
    X = pd.DataFrame(X)
    parameters = {"pruning": "none", "features": list(X), **parameters}
    return fasttree.train(X, target=y if isinstance(y, pd.Series) else np.array(y), **parameters)
