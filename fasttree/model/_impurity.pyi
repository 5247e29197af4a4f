import numpy as np
from numpy.typing import NDArray

CRITERIA: dict[str, int]

def class_costs(class_weights: NDArray[np.float64], criterion: str) -> NDArray[np.float64]: ...
