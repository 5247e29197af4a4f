import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Table
from fasttree.grow.binning._bins import BinMapper

class TrainingData:
    table: Table
    criterion: str
    bins: BinMapper | None
    code_array: NDArray[np.uint8] | None
    def __init__(
        self,
        table: Table,
        criterion: str,
        bins: BinMapper | None = None,
        codes: NDArray[np.uint8] | None = None,
        sparse: bool = False,
    ) -> None: ...
