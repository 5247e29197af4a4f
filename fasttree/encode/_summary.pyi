import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

def count_cells(
    cells: Cells, rows: NDArray[np.uint32] | None, start: int, end: int, may_have_nan: bool
) -> NDArray[np.int64]: ...
