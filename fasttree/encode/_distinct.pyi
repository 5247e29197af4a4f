from typing import Any

import numpy as np
from numpy.typing import NDArray

def close_whole_numbers(array: NDArray[Any]) -> tuple[list[int], NDArray[np.int32]] | None: ...
