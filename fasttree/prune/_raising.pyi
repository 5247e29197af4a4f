from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.nodes import Nodes
from fasttree.prune._partitioner import Partitioner

SLACK: float
OTHER_ROWS: str

class Estimator:
    def __init__(self, confidence: float, rows_per_weight: float = 1) -> None: ...
    def __call__(self, class_weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

class RaisedTree:
    def __init__(self, nodes: Nodes, estimator: Estimator) -> None: ...
    def prune(self, root: int, partitioner: Partitioner) -> None: ...
    def result(
        self,
    ) -> tuple[
        NDArray[np.int32],
        NDArray[np.bool_],
        dict[str, NDArray[Any]],
        list[tuple[int, int, int, list[float]]],
    ]: ...
