import numpy as np
from numpy.typing import NDArray

from fasttree.model._router import Router

def branches_taken(router: Router, node: int, values: NDArray[np.float64]) -> NDArray[np.int32]: ...
