import numpy as np
from numpy.typing import NDArray

from fasttree.model.nodes import Nodes

class Router:
    features: NDArray[np.int32]
    is_fractional: bool
    def __init__(self, nodes: Nodes) -> None: ...
