from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.grow.splitting._splitter import Splitter

class Subtree:
    key: Hashable
    links: list[tuple[Hashable, int, int]]

def new_subtree(key: Hashable, splitter: Splitter, with_root: bool = False) -> Subtree: ...
def join_subtrees(
    subtrees: list[Subtree], n_classes: int
) -> tuple[dict[str, Any], NDArray[np.float64]]: ...
