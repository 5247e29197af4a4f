import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

class Partitioner:
    def __init__(
        self,
        cells: Cells,
        rows: NDArray[np.uint32],
        labels: NDArray[np.int32],
        weights: NDArray[np.float64],
    ) -> None: ...
