import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model.nodes import Nodes

class Walk:
    def __init__(
        self,
        nodes: Nodes,
        shares: NDArray[np.float64],
        answers: NDArray[np.float64],
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        n_columns: int,
    ) -> None: ...
    def add_values(self, cells: Cells, start: int, stop: int, out: NDArray[np.float64]) -> None: ...
