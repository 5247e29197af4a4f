from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.schema import Column

Stored = NDArray[Any] | tuple[NDArray[Any], NDArray[Any]] | None

class Cells:
    n_rows: int
    n_columns: int
    arrays: NDArray[Any] | list[Stored]
    features: Sequence[Column]
    def __init__(
        self,
        arrays: NDArray[Any] | Sequence[Stored],
        features: Sequence[Column],
        n_rows: int,
    ) -> None: ...
    def __len__(self) -> int: ...
    def column(
        self, feature: int, rows: NDArray[np.uint32] | None = None
    ) -> NDArray[np.float64]: ...
