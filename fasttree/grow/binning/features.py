"""A table's features with their bins, apart from any target or rules."""

from math import ceil
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.binning._bins import BinMapper, fit_bins
from fasttree.model._cells import Cells
from fasttree.threads import thread_map

SAMPLE_ROWS = 4096  # The bins are fitted to this many rows.
CELLS_PER_JOB, COLUMNS_PER_JOB = 1 << 22, 64


class BinnedFeatures:
    """Bins the cells when first asked, and keeps the result. Threads and growers may share one."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self._lock = Lock()
        self._binned: dict[int, tuple[BinMapper, NDArray[np.uint8]]] = {}

    def __reduce__(self) -> tuple[type, tuple[Cells]]:
        return BinnedFeatures, (self.cells,)

    def binned(self, n_bins: int, n_threads: int) -> tuple[BinMapper, NDArray[np.uint8]]:
        """At most `n_bins` bins for each numeric feature, and the bin of every cell."""
        with self._lock:
            if n_bins not in self._binned:
                bins = fit_bin_mapper(self.cells, n_bins, n_threads)
                codes, ranges = encode_bins(self.cells, bins, n_threads)
                self._binned[n_bins] = bins.with_ranges(ranges), codes
            return self._binned[n_bins]


def fit_bin_mapper(cells: Cells, n_bins: int, n_threads: int) -> BinMapper:
    rows = spaced_rows(cells.n_rows, SAMPLE_ROWS)
    step = min(ceil(cells.n_columns / n_threads), COLUMNS_PER_JOB)
    columns = [range(j, min(j + step, cells.n_columns)) for j in range(0, cells.n_columns, step)]
    parts = thread_map(lambda some: fit_bins(cells, rows, n_bins, some), columns, n_threads)
    return BinMapper(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def spaced_rows(n_rows: int, n: int) -> NDArray[np.uint32]:
    """One row from each of `n` stretches, placed by the golden ratio to miss any period."""
    steps = np.arange(min(n, n_rows))
    return ((steps + steps * 0.6180339887 % 1) * (n_rows / max(len(steps), 1))).astype(np.uint32)


def encode_bins(
    cells: Cells, bins: BinMapper, n_threads: int
) -> tuple[NDArray[np.uint8], list[NDArray[np.float64]]]:
    """Each cell's bin, and the ranges that `BinMapper.with_ranges` takes."""
    codes = np.empty((cells.n_rows, cells.n_columns), np.uint8)
    n_rounds = 1 + min(codes.size // (CELLS_PER_JOB * n_threads), cells.n_rows // 16384)
    n_jobs = n_threads * n_rounds

    def encode(job: int) -> NDArray[np.float64]:
        start, end = cells.n_rows * job // n_jobs, cells.n_rows * (job + 1) // n_jobs
        return bins.encode(cells, codes, start, end)

    return codes, thread_map(encode, range(n_jobs), n_threads)
