import numpy as np
from numpy.typing import NDArray

from fasttree.grow.binning._data import TrainingData
from fasttree.grow.building.task import PackedSplit, Task
from fasttree.grow.common._signals import Signals
from fasttree.grow.lookahead.cut import Cut
from fasttree.grow.splitting._splitter import Splitter

class Rollouts:
    def __init__(
        self, data: TrainingData, splitter: Splitter, task: Task, signals: Signals
    ) -> None: ...
    def best_cuts(self, feature: int, n_parts: int) -> list[tuple[float, Cut]]: ...
    def split(self, cut: Cut, feature: int) -> PackedSplit | None: ...
    def score(self, cut: Cut, prices: NDArray[np.float64]) -> float: ...
