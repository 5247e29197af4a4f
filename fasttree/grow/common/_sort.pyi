import numpy as np
from numpy.typing import NDArray

def sorted_values(values: NDArray[np.float64]) -> NDArray[np.float64]: ...
