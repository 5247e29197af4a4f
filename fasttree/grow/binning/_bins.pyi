from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

class BinMapper:
    n_features: int
    n_slots: int
    def __init__(
        self,
        scales: NDArray[np.uint8],
        grids: NDArray[np.uint8],
        n_bins: NDArray[np.int32],
        only_value: NDArray[np.float64] | None = None,
        is_exact: NDArray[np.bool_] | None = None,
    ) -> None: ...
    def with_ranges(self, ranges: Sequence[NDArray[np.float64]]) -> BinMapper: ...
    def encode(
        self, cells: Cells, codes: NDArray[np.uint8], start: int, end: int
    ) -> NDArray[np.float64]: ...

def fit_bins(
    cells: Cells, rows: NDArray[np.uint32], most: int, features: range
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.int32]]: ...
