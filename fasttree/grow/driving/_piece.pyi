from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Piece:
    key: Hashable
    grafts: list[tuple[Hashable, int, int]]

def join_pieces(
    pieces: list[Piece], n_classes: int
) -> tuple[dict[str, Any], NDArray[np.float64]]: ...
