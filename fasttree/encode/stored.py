"""A copy of a table's columns that later changes to the user's data cannot reach."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from fasttree.encode.frames import Frame, as_frame
from fasttree.encode.values import CellTypeError, Labels, Values
from fasttree.errors import InputError


@dataclass(frozen=True, eq=False)
class StoredColumns:
    """Unlike a `Frame`, it converts each column only once, and it pickles."""

    names: tuple[str, ...]
    n_rows: int
    named: bool
    matrix: Any  # as in `Frame`
    columns: tuple[Values | str, ...]  # if there is no matrix: the values, or why there are none

    @classmethod
    def of(cls, frame: Frame, unread: Collection[int] = ()) -> "StoredColumns":
        """`unread` are the columns of a file that were not parsed."""
        outline = frame.names, frame.n_rows, frame.named
        if (matrix := frame.matrix) is not None:
            return cls(*outline, matrix.copy() if hasattr(matrix, "nnz") else matrix.copy("K"), ())
        columns = [_copy(frame, j, j not in unread) for j in range(len(frame.names))]
        return cls(*outline, None, tuple(columns))

    def frame(self) -> Frame:
        if self.matrix is not None:
            return replace(as_frame(self.matrix), names=self.names, named=self.named)
        return Frame(self.names, self.n_rows, self._read, self.named)

    def _read(self, position: int) -> Values:
        if isinstance(found := self.columns[position], str):
            raise CellTypeError(found)
        return found


def _copy(frame: Frame, position: int, is_read: bool) -> Values | str:
    """A column that cannot be used is an error only for a tree that needs it."""
    if not is_read:
        return "The Dataset did not read it from the file, because features or ignore left it out."
    try:
        values = frame.read(position)
    except InputError as error:
        return str(error)
    if isinstance(values, Labels):
        return replace(values, codes=values.codes.copy())
    absent = None if values.absent is None else values.absent.copy()
    return replace(values, array=values.array.copy(), absent=absent)
