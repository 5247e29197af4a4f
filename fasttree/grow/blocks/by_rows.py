"""A copy of a table's cells laid out row by row, for trees that read the same rows many times.

A multiway split gives each of its branches all the rows that lack the tested value, and the
branches read them anew. Kept in columns, every cell of theirs would be a trip to memory.
"""

from dataclasses import replace

import numpy as np

from fasttree.encode.table import Table
from fasttree.grow.rules import Rules
from fasttree.model._cells import Cells
from fasttree.model.schema import Kind
from fasttree.threads import thread_map


def rereads_rows(table: Table, rules: Rules) -> bool:
    return (
        rules.missing == "fractional"
        and rules.categorical_split == "multiway"
        and any(
            np.isnan(table.cells.column(j)).any()
            for j, column in enumerate(table.schema.features)
            if column.kind is Kind.CATEGORY
        )
    )


def by_rows(table: Table, n_threads: int) -> Table:
    """In float32 where that loses nothing."""
    cells = table.cells

    def fits_float32(feature: int) -> bool:
        values = cells.column(feature)
        with np.errstate(over="ignore"):
            return bool(np.all((values.astype(np.float32) == values) | np.isnan(values)))

    def copy(feature: int) -> None:
        copied[:, feature] = cells.column(feature)

    features = range(cells.n_columns)
    narrow = all(thread_map(fits_float32, features, n_threads))
    copied = np.empty((cells.n_rows, cells.n_columns), np.float32 if narrow else np.float64)
    thread_map(copy, features, n_threads)
    return replace(table, cells=Cells(copied, cells.features, cells.n_rows))
