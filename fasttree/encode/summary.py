"""What the schema records of the training cells: their gaps, and which columns are whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.encode._summary import count_cells
from fasttree.encode.gaps import has_nan
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Kind
from fasttree.threads import thread_count, thread_map

BLOCK_CELLS, LEAST_BLOCK_ROWS = 1 << 19, 4096
THREADED_BLOCKS = 4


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
    matrix, step = cells.arrays, max(BLOCK_CELLS // cells.n_columns, LEAST_BLOCK_ROWS)
    if n_rows <= step:
        return count_cells(cells, rows, 0, n_rows, True)

    def count_block(start: int) -> NDArray[np.int64]:
        end = min(start + step, n_rows)
        span = slice(start, end) if rows is None else slice(rows[start], rows[end - 1] + 1)
        # A matrix is read much faster in the order of its memory than column by column.
        may_have_nan = not isinstance(matrix, np.ndarray) or has_nan(matrix[span])
        return count_cells(cells, rows, start, end, may_have_nan)

    def count_blocks(starts: range) -> NDArray[np.int64]:
        return sum(map(count_block, starts[1:]), count_block(starts[0]))

    starts = range(0, n_rows, step)
    n_threads = max(min(thread_count(n_jobs), len(starts) // THREADED_BLOCKS), 1)
    jobs = [starts[thread::n_threads] for thread in range(n_threads)]
    return np.sum(thread_map(count_blocks, jobs, n_threads), axis=0)
