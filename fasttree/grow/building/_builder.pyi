from collections.abc import Hashable

from fasttree.grow.binning._data import TrainingData
from fasttree.grow.building._subtree import Subtree
from fasttree.grow.building.task import PackedSplit, Task
from fasttree.grow.common._signals import Signals
from fasttree.grow.splitting._splitter import Splitter

class Builder:
    subtree: Subtree
    weight_done: float
    fallback_rows: int
    def __init__(
        self,
        key: Hashable,
        data: TrainingData,
        splitter: Splitter,
        presorted_rows: int,
        signals: Signals,
    ) -> None: ...
    def start(self, task: Task) -> None: ...
    def best_splits(self, task: Task) -> list[PackedSplit]: ...
    def path_counts(self) -> dict[str, int]: ...
    def advance(self) -> bool: ...
    def give_away(self) -> Task | None: ...
