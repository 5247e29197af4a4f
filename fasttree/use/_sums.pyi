from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_classes(
    places: NDArray[np.intp],
    classes: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    out: NDArray[np.float64],
) -> None: ...
def add_moments(
    nodes: NDArray[np.intp],
    targets: NDArray[Any],
    weights: NDArray[np.float64] | None,
    shares: NDArray[np.float64] | None,
    centres: NDArray[np.float64],
    positive: int,
    out: NDArray[np.float64],
) -> None: ...
def mean_errors(
    actual: NDArray[np.float64],
    predicted: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    root: float,
) -> tuple[float, float, float, float, float]: ...
