from collections.abc import Hashable

from fasttree.grow.blocks._block import Block
from fasttree.grow.driving._piece import Piece
from fasttree.grow.driving.task import Task
from fasttree.grow.search._search import Search
from fasttree.grow.search._signals import Signals

class Builder:
    piece: Piece
    weight_done: float
    listed_rows: int
    def __init__(
        self, key: Hashable, block: Block, search: Search, sorted_rows: int, signals: Signals
    ) -> None: ...
    def start(self, task: Task) -> None: ...
    def advance(self) -> bool: ...
    def spare(self) -> Task | None: ...
