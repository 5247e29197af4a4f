import numpy as np
from numpy.typing import NDArray

from fasttree.model.nodes import Nodes

class OptimalTrees:
    def __init__(self, nodes: Nodes, as_leaf: NDArray[np.float64], most_leaves: int) -> None: ...
    @property
    def costs(self) -> NDArray[np.float64]: ...
    def splits(self, n_leaves: int) -> NDArray[np.intp]: ...
