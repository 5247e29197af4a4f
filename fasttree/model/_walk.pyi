import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model._router import Router

def find_stops(
    router: Router, cells: Cells, start: int, n: int, rows: NDArray[np.uint32] | None = None
) -> NDArray[np.intp]: ...
