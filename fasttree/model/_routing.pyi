import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model.nodes import Nodes

class Router:
    features: NDArray[np.int32]
    spreads: bool
    def __init__(self, nodes: Nodes) -> None: ...
    def stops(
        self, cells: Cells, start: int, n: int, rows: NDArray[np.uint32] | None = None
    ) -> NDArray[np.intp]: ...
    def spread(
        self, cells: Cells, rows: NDArray[np.uint32], stops: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]: ...
    def blend(
        self,
        cells: Cells,
        rows: NDArray[np.uint32],
        stops: NDArray[np.intp],
        answers: NDArray[np.float64],
    ) -> NDArray[np.float64]: ...
