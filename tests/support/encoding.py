"""Frames as the engine and the reference take them, made without fasttree's own encoder."""

import numpy as np
import pandas as pd

from fasttree import reference
from fasttree.encode.table import Sample, Table
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Kind, Schema


def coded(series):
    """The column's description, and its cells as floats: numbers, or the codes of its labels."""
    name = str(series.name)
    if series.dtype.kind in "fiu":
        return Column(name), series.to_numpy(float, na_value=np.nan)
    values = series.astype("category").cat
    kind = Kind.ORDERED if values.ordered else Kind.CATEGORY
    codes = np.where(values.codes < 0, np.nan, values.codes)
    return Column(name, kind, tuple(values.categories.tolist())), codes


def engine_input(X, y, weights=None):
    """(Table, Sample). A numeric `y` means regression. Classes keep their declared order."""
    features, arrays = zip(*(coded(X[name]) for name in X), strict=True)
    target, targets = coded(pd.Series(y))
    schema = Schema(features, target, tuple(range(len(target.categories))))
    targets = targets.astype(float if schema.is_regression else np.int32)
    table = Table(schema, Cells(list(arrays), features, len(X)), targets)
    return table, Sample(np.arange(len(X), dtype=np.uint32), weights)


def reference_input(X, y, weights=None):
    table, _ = engine_input(X, y)
    schema = table.schema
    n_categories = [len(c.categories) if c.kind is Kind.CATEGORY else 0 for c in schema.features]
    cells = np.column_stack(table.cells.arrays)
    rows = zip(
        np.where(np.isnan(cells), None, cells).tolist(),
        table.targets.tolist(),
        [1.0] * len(X) if weights is None else weights.tolist(),
        strict=True,
    )
    return reference.Data([reference.Row(*row) for row in rows], n_categories, len(schema.classes))
