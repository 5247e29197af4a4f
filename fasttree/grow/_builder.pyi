from collections.abc import Hashable

from fasttree.grow._block import Block
from fasttree.grow._piece import Piece
from fasttree.grow._search import Search
from fasttree.grow._signals import Signals
from fasttree.grow.task import Task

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
