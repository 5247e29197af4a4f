"""What the schema records of the training cells: their gaps, and which columns are whole."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._summary import count_cells
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Kind
from fasttree.threads import thread_count, thread_map

CELLS_PER_THREAD = 1 << 20  # Fewer are counted sooner than a thread starts.


class CellSummary(NamedTuple):
    """The fields of `Schema` that have these names."""

    missing_shares: tuple[float, ...] = ()
    whole_features: tuple[int, ...] = ()
    flag_features: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, features: tuple[Column, ...], counts: NDArray[np.int64], n_rows: int
    ) -> "CellSummary":
        """From `cell_counts`, or from their sum over partitions."""
        n_missing, not_whole, not_flag = counts.T.tolist()
        whole = [j for j, n in enumerate(not_whole) if not n and features[j].kind is Kind.NUMBER]
        shares = [count / n_rows for count in n_missing]
        return cls(tuple(shares), tuple(whole), tuple([j for j in whole if not not_flag[j]]))


def cell_counts(
    cells: Cells, rows: NDArray[np.uint32] | None, n_jobs: int | None = 1
) -> NDArray[np.int64]:
    """For each feature: its missing cells, and whether any is not whole, or is not 0 or 1."""
    n_rows = len(cells if rows is None else rows)
    n_cells = n_rows * cells.n_columns
    if n_cells < 2 * CELLS_PER_THREAD:
        return count_cells(cells, rows, 0, n_rows)
    n_threads = min(thread_count(n_jobs), n_cells // CELLS_PER_THREAD, n_rows)
    spans = pairwise([n_rows * k // n_threads for k in range(n_threads + 1)])
    return np.sum(thread_map(lambda span: count_cells(cells, rows, *span), spans, n_threads), 0)
