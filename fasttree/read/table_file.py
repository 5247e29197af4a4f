"""The interface that every file format offers: its columns, and its rows in parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import pyarrow as pa

from fasttree.read.column_types import ColumnType, FixedType
from fasttree.read.names import Names
from fasttree.read.text import TextSource


class Part(Protocol):
    """Some rows of a file. It can be parsed on any thread, any number of times."""

    @property
    def share(self) -> float:
        """The share of the file that lies before this part's end."""

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        """The columns at the given positions, the number of rows, and how many were ragged."""

    def place(self, row: int, n_rows: int) -> str:
        """The file and the line or row, for a message about one of this part's `n_rows` rows."""


class TableFile(ABC):
    name: str  # as messages give it
    size: int  # in bytes
    columns: Sequence[str]  # "" where the file gives no name
    notes: Sequence[str] = ()  # how the file was understood
    text: TextSource | None = None  # None for a binary format
    separator = ""  # empty unless the file is delimited text
    has_header = True
    n_index_columns = 0  # The last columns are a data frame's index, and are read only by name.
    stores_numbers = True  # See `TypeInference` for these two.
    keeps_text = True

    @cached_property
    def names(self) -> Names:
        return Names([name or f"column_{j + 1}" for j, name in enumerate(self.columns)], self.name)

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        """What a column must be read as, given what the user or model wants. None infers it."""
        return wanted

    @abstractmethod
    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[Part]:
        """The file's rows, in parts that hold at least the columns at these positions."""
