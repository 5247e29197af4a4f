import numpy as np
from numpy.typing import NDArray

def blend_downward(
    parent: NDArray[np.int32], own: NDArray[np.float64], own_share: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def first_largest(
    scores: NDArray[np.float64], order: NDArray[np.intp], tolerance: float
) -> NDArray[np.intp]: ...
