from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.schema import Column

class Cells:
    n_rows: int
    n_columns: int
    arrays: NDArray[Any] | list[NDArray[Any] | None]
    features: Sequence[Column]
    def __init__(
        self,
        arrays: NDArray[Any] | Sequence[NDArray[Any] | None],
        features: Sequence[Column],
        n_rows: int,
    ) -> None: ...
    def __len__(self) -> int: ...
    def column(
        self, feature: int, rows: NDArray[np.uint32] | None = None
    ) -> NDArray[np.float64]: ...
