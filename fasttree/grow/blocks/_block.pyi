import numpy as np
from numpy.typing import NDArray

from fasttree.encode.table import Table
from fasttree.grow.blocks._buckets import Buckets

class Block:
    table: Table
    criterion: str
    buckets: Buckets | None
    code_array: NDArray[np.uint8] | None
    def __init__(
        self,
        table: Table,
        criterion: str,
        buckets: Buckets | None = None,
        codes: NDArray[np.uint8] | None = None,
        sparse: bool = False,
    ) -> None: ...
