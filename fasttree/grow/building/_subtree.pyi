from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Subtree:
    key: Hashable
    links: list[tuple[Hashable, int, int]]

def join_subtrees(
    subtrees: list[Subtree], n_classes: int
) -> tuple[dict[str, Any], NDArray[np.float64]]: ...
