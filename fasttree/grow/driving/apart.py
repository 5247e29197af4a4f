"""Grows each task of a very narrow table on a copy of its rows, with buckets of its own.

With one or two columns, every split narrows the range of the very values that are searched next.
A node soon fills only a few of the table's buckets, and then their bounds rule nothing out.
"""

from collections.abc import Callable, Hashable

import numpy as np

from fasttree.encode.table import Table
from fasttree.grow.driving._builder import Builder
from fasttree.grow.driving._piece import Piece
from fasttree.grow.driving.task import Task
from fasttree.model._cells import Cells

NARROW = 2  # columns; with more, bucketing them all again costs more than it spares


class ApartBuilder:
    """A `Builder` to its crew. It gives up no node, as no other thread has the node's buckets."""

    def __init__(self, table: Table, new_builder: Callable[[Hashable, Table], Builder]) -> None:
        self._table, self._new_builder = table, new_builder
        self._builder: Builder | None = None
        self._weight_before = 0.0
        self.pieces: list[Piece] = []

    @property
    def weight_done(self) -> float:
        builder = self._builder
        return self._weight_before + (0 if builder is None else builder.weight_done)

    def start(self, task: Task) -> None:
        table, rows = self._table, task.rows
        columns = [table.cells.column(j, rows) for j in range(table.cells.n_columns)]
        cells = Cells(columns, table.schema.features, len(rows))
        self._weight_before, self._builder = self.weight_done, None
        key = task.piece, task.place["index"]
        builder = self._new_builder(key, Table(table.schema, cells, table.targets.take(rows)))
        builder.start(task._replace(rows=np.arange(len(rows), dtype=np.uint32), histogram=None))
        self._builder = builder
        self.pieces.append(builder.piece)

    def advance(self) -> bool:
        return self._builder is not None and self._builder.advance()

    def spare(self) -> None:
        return None
