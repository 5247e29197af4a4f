import numpy as np
from numpy.typing import NDArray

from fasttree.grow.rules import Rules
from fasttree.model.schema import Schema

class Splitter:
    def __init__(
        self, rules: Rules, schema: Schema, root_weight: float, per_feature: bool = False
    ) -> None: ...

def node_seeds(parent: NDArray[np.int32], root_seed: int) -> NDArray[np.uint64]: ...
