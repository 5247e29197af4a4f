from threading import Event

import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells
from fasttree.model._router import Router

def follow_fractions(
    router: Router, cells: Cells, rows: NDArray[np.uint32], stops: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]: ...
def blend_values(
    router: Router,
    cells: Cells,
    rows: NDArray[np.uint32],
    stops: NDArray[np.intp],
    answers: NDArray[np.float64],
    cancelled: Event | None = None,
) -> NDArray[np.float64]: ...
