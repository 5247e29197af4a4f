import numpy as np
from numpy.typing import NDArray

from fasttree.model._cells import Cells

def count_cells(
    cells: Cells, rows: NDArray[np.uint32] | None, start: int, end: int
) -> NDArray[np.int64]: ...
def may_lack_values(cells: Cells, step: int) -> bool: ...
