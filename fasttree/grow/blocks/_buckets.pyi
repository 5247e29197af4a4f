from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

class Buckets:
    n_features: int
    n_slots: int
    def __init__(
        self,
        scales: NDArray[np.uint8],
        grids: NDArray[np.uint8],
        n_buckets: NDArray[np.int32],
        only_value: NDArray[np.float64] | None = None,
        is_exact: NDArray[np.bool_] | None = None,
    ) -> None: ...
    def knowing(self, spans: Sequence[NDArray[np.float64]]) -> Buckets: ...
    def tell_all(self) -> bool: ...
    def encode(
        self, cells: Cells, codes: NDArray[np.uint8], start: int, end: int
    ) -> NDArray[np.float64]: ...

def draw_buckets(
    cells: Cells, rows: NDArray[np.uint32], most: int, features: range
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.int32]]: ...
