"""Seeded random tables with every kind of column, ties, weights and missing values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

NUMERIC_KINDS = ("normal", "tied", "float32", "skewed", "timestamp")
MIXED_KINDS = ("normal", "category", "tied", "boolean", "text", "skewed", "ordered")
ALL_KINDS = (*NUMERIC_KINDS, "extreme", "constant", "category", "text", "ordered", "boolean")
EXTREMES = [-np.inf, -1.7e308, -1.0, -0.0, 0.0, 5e-324, 1 + 2**-52, 1 + 2**-51, 1.7e308, np.inf]


class RandomTable(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray | None


def random_table(
    seed, n_rows=200, n_classes=2, kinds=MIXED_KINDS, missing=0.0, weights=None, n_categories=5
):
    """A table whose target depends on every column, with noise.

    n_classes: 0 gives a numeric target, which is never negative.
    kinds: one of ALL_KINDS for each column. Column j of kind k is named f"{k}{j}".
    missing: the share of cells left empty. A boolean column with some becomes nullable.
    weights: None, "whole" (1 to 4) or "real".
    """
    rng = np.random.default_rng(seed)
    columns, signal = {}, rng.normal(size=n_rows)
    for j, kind in enumerate(kinds):
        values, effect = random_column(rng, kind, n_rows, n_categories)
        column = pd.Series(values)
        if missing:
            absent = rng.random(n_rows) < missing
            column = (column.astype("boolean") if kind == "boolean" else column).mask(absent)
            effect = np.where(absent & (j % 2 == 0), rng.normal(), effect)
        columns[f"{kind}{j}"] = column
        signal += rng.normal() * effect
    if n_classes:
        edges = np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1])
        y = pd.Series([f"class{k:02}" for k in np.searchsorted(edges, signal)], name="y")
    else:
        y = pd.Series((signal - signal.min()).round(rng.choice([0, 1, 6])), name="y")
    row_weights = {
        None: None,
        "whole": rng.integers(1, 5, n_rows).astype(float),
        "real": rng.uniform(0.2, 3.0, n_rows),
    }
    return RandomTable(pd.DataFrame(columns), y, row_weights[weights])


def random_column(rng, kind, n_rows, n_categories):
    """The cells, and what each adds to the target."""
    z = rng.normal(size=n_rows)
    numbers = {
        "normal": z,
        "tied": z.round(0),
        "float32": z.astype(np.float32),
        "skewed": np.exp(4 * z),
        "timestamp": 1.7e9 + (z * 100).round(3),
        "constant": np.full(n_rows, 7.0),
    }
    if kind in numbers:
        return numbers[kind], np.sin(2 * z)
    if kind == "boolean":
        return z > 0, np.sign(z)
    size = len(EXTREMES) if kind == "extreme" else n_categories
    codes = rng.choice(size, n_rows, p=rng.dirichlet(np.full(size, 3.0)))
    effect = rng.normal(size=size)[codes]
    if kind == "extreme":
        return np.array(EXTREMES)[codes], effect
    labels = np.array([f"c{code}" for code in range(size)], dtype=object)
    if kind == "text":
        return labels[codes], effect
    assert kind in ("category", "ordered"), kind
    return pd.Categorical.from_codes(codes, rng.permutation(labels), kind == "ordered"), effect
