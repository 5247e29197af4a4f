import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

_Floats = NDArray[np.float64]

def class_losses(
    parent: NDArray[np.int32],
    answers: _Floats,
    labels: NDArray[np.intp],
    ends: NDArray[np.intp],
    targets: NDArray[np.int32],
    weights: _Floats,
) -> _Floats: ...
def regression_losses(
    parent: NDArray[np.int32],
    answers: _Floats,
    criterion: str,
    ends: NDArray[np.intp],
    targets: _Floats,
    weights: _Floats,
) -> _Floats: ...
def row_hashes(
    cells: Cells, rows: NDArray[np.uint32], targets: _Floats, seed: int
) -> NDArray[np.uint64]: ...
