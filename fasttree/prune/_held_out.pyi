import numpy as np
from numpy.typing import NDArray

WORST_LOG_LOSS: float

def log_losses(probabilities: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Losses:
    n_variants: int

class ClassLosses(Losses):
    def __init__(self, table: NDArray[np.float64], of_unseen_class: float) -> None: ...

class RegressionLosses(Losses):
    def __init__(self, estimates: NDArray[np.float64], criterion: str, unit: float) -> None: ...

def losses_by_node(
    losses: Losses,
    parent: NDArray[np.int32],
    ends: NDArray[np.intp],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def losses_by_tree(
    losses: Losses,
    parent: NDArray[np.int32],
    first_tree: NDArray[np.intp],
    n_trees: int,
    ends: NDArray[np.intp],
    targets: NDArray[np.float64],
    weights: NDArray[np.float64],
    blocks: NDArray[np.uint32],
    n_blocks: int,
) -> NDArray[np.float64]: ...
