"""Arrays and the tables of any library, behind one small interface.

pandas, polars, pyarrow and SciPy are never imported to find out whether data is theirs.
"""

import sys
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.values import (
    CellTypeError,
    Labels,
    Numbers,
    Values,
    array_values,
    object_labels,
)
from fasttree.errors import InputError
from fasttree.read.names import Names
from fasttree.read.options import is_source

COPIED_CELLS = 100_000  # Up to this, copying a data frame is quicker than visiting its columns.


@dataclass(slots=True)
class Frame:
    """A table of any library. `read` converts one column, by position, when it is needed."""

    names: tuple[str, ...]
    n_rows: int
    read: Callable[[int], Values]
    named: bool = True  # False if the names are made up: x0, x1, ...
    # All the cells, if they are plain numbers: a 2-D array, or a SciPy CSC matrix.
    matrix: Any = None
    first_row: int = 0  # the number of its first row, if it is one batch of a file
    _names: Names | None = field(default=None, repr=False)

    def values(self, position: int) -> Values:
        try:
            return self.read(position)
        except CellTypeError as error:
            name = self.names[position]
            raise CellTypeError(f"Column {name!r} cannot be used. {error}") from None

    @property
    def index(self) -> Names:
        self._names = self._names or Names(self.names)
        return self._names


class HeldTable:
    """A table of our own, which keeps its frame. `fasttree.Dataset` is one."""

    _frame: Frame


def find_column(names: Names, key: object) -> int:
    """The position of a column that the user gave by name, or by number from 0."""
    if isinstance(key, bool) or not isinstance(key, int | np.integer):
        return names.position(str(key))
    width = len(names.names)
    if -width <= key < width:
        return int(key) % width
    if str(key) in names.exact:  # such as a year
        return names.position(str(key))
    raise InputError(f"There is no column number {key}: they run from 0 to {width - 1}.")


def is_instance(data: object, module: str, *names: str) -> bool:
    """`isinstance`, for classes of a module that may not have been imported."""
    loaded = sys.modules.get(module)
    return isinstance(data, tuple([getattr(loaded, n) for n in names if hasattr(loaded, n)]))


def is_partitioned(data: object) -> bool:
    """Whether it is a Dask collection, which must never be gathered into one process."""
    return type(data).__module__.startswith("dask.")


class DataKind(Enum):
    """Where the rows are. A public function asks once, and then takes that kind's way."""

    FILES = auto()
    DISTRIBUTED = auto()  # a Dask collection
    IN_MEMORY = auto()


def kind_of(data: object) -> DataKind:
    if type(data) is np.ndarray:  # The commonest case, and one where microseconds count.
        return DataKind.IN_MEMORY
    if is_source(data):
        return DataKind.FILES
    return DataKind.DISTRIBUTED if is_partitioned(data) else DataKind.IN_MEMORY


def is_one_row(data: Mapping[Any, Any]) -> bool:
    """Whether a dict holds cells rather than columns."""
    first = next(iter(data.values()), None)
    return isinstance(first, float | str | bytes) or not isinstance(first, Sized)


def is_named_tuple(row: object) -> bool:
    return isinstance(row, tuple) and hasattr(row, "_fields")


def as_frame(data: Any) -> Frame:
    if isinstance(data, np.ndarray):
        return _array_frame(data)
    if isinstance(data, HeldTable):
        return data._frame
    if is_instance(data, "pandas", "DataFrame"):
        return _pandas_frame(data)
    if is_instance(data, "scipy.sparse", "sparray", "spmatrix"):
        return _sparse_frame(data)
    if is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2:
        return _arrow_frame(data)
    if isinstance(data, Mapping):
        return _dict_frame({k: [v] for k, v in data.items()} if is_one_row(data) else data)
    if is_named_tuple(data):
        return _rows_frame([data])
    if isinstance(data, list | tuple):
        return _rows_frame(data)
    if is_partitioned(data):
        raise InputError(
            "Only training, predicting and scoring take Dask data. Pass a part that fits in "
            "memory, such as data.head(1000)."
        )
    if (array := np.asarray(data)).ndim == 0:
        raise InputError(
            f"Expected a table or a 2D array, got {type(data).__name__}. "
            "fasttree.read_table(path) makes a table of a file."
        )
    return _array_frame(array)


def column_values(column: Any) -> Values:
    """The values of a 1-D array, a list, or a column of any library."""
    if type(column) is not np.ndarray:
        if is_instance(column, "pandas", "Series", "Index"):
            return _pandas_values(column)
        if is_instance(column, "pandas", "Categorical"):
            return _pandas_values(sys.modules["pandas"].Series(column))
        if is_instance(column, "polars", "Series"):
            return _arrow_frame(column.to_frame()).read(0)
        if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
            from fasttree.encode.arrow import arrow_values

            return arrow_values(column)
        if isinstance(column, np.ma.MaskedArray):
            column = np.where(np.ma.getmaskarray(column), np.array(None), column.data)
        column = _from_list(column) if isinstance(column, list | tuple) else np.asarray(column)
    if column.dtype.kind not in "OUST":
        return array_values(column)
    from fasttree.encode.arrow import python_values

    return python_values(column)


@lru_cache(maxsize=8)
def default_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(width))


def _from_list(cells: Sequence[Any]) -> NDArray[Any]:
    """A numeric array if all the cells are numbers, and otherwise an array of objects.

    Left to itself, NumPy would turn the numbers that stand among text into text.
    """
    if len(cells) and not isinstance(cells[0], str):
        with suppress(ValueError):
            if (array := np.asarray(cells)).dtype.kind not in "US" and array.ndim == 1:
                return array
    return np.fromiter(cells, object, len(cells))


def _array_frame(array: NDArray[Any]) -> Frame:
    if array.dtype.names and array.ndim == 1:
        return _dict_frame({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise InputError(
            f"Expected a table or a 2D array, got a {array.ndim}D array instead. Reshape your "
            "data: reshape(-1, 1) makes it one column, and reshape(1, -1) one row."
        )
    masked = isinstance(array, np.ma.MaskedArray)
    cells = array if masked else np.asarray(array)
    names, letter = default_names(cells.shape[1]), cells.dtype.kind
    read = _parsed_values if letter in "UST" else column_values
    matrix = cells if letter in "iuf" and not masked else None
    return Frame(names, len(cells), lambda j: read(cells[:, j]), False, matrix)


def _parsed_values(texts: NDArray[Any]) -> Values:
    """A column of a text array, as numbers if all its cells spell one.

    An array has one dtype, so its columns of numbers became text along with the others.
    """
    values = column_values(texts)
    if isinstance(values, Labels):
        labels = list(map(str, values.labels))
        if not any(label[:1] == "0" and label[1:2].isdigit() for label in labels):
            with suppress(ValueError):
                return Numbers(np.array([*map(float, labels), np.nan])[values.codes])
    return values


def _rows_frame(rows: Sequence[Any]) -> Frame:
    # `itertuples` renames a column such as "a b" to _1, and such rows can only go by position.
    if len(rows) and all(map(is_named_tuple, rows)):
        fields = rows[0]._fields
        if not any(name.startswith("_") for name in fields):
            rows = [row._asdict() for row in rows]
    if len(rows) and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _dict_frame({key: [row.get(key) for row in rows] for key in keys})
    array = np.array(rows, object)
    if array.ndim == 1 and len(rows) and isinstance(rows[0], list | tuple | np.ndarray):
        raise InputError("The rows differ in length. Give each the same number of cells.")
    if array.ndim == 2 and len(array) and all(type(cell) is float for cell in array[0]):
        with suppress(ValueError):
            typed = np.array(rows)
            array = typed if typed.dtype.kind == "f" else array
    return _array_frame(array)


def _dict_frame(data: Mapping[Any, Any]) -> Frame:
    columns = list(data.values())
    if columns and all(isinstance(column, Mapping) for column in columns):  # DataFrame.to_dict()
        index = dict.fromkeys(key for column in columns for key in column)
        columns = [[column.get(key) for key in index] for column in columns]
    lengths = {len(c) if isinstance(c, Sized) and not isinstance(c, str) else -1 for c in columns}
    if len(lengths) > 1:
        raise InputError("A dict must hold one row's cells, or columns of the same length.")
    names = tuple(map(str, data))
    return Frame(names, max(lengths, default=0), lambda j: column_values(columns[j]))


def _sparse_frame(sparse: Any) -> Frame:
    if sparse.ndim != 2 or sparse.dtype.kind == "c":
        return _array_frame(np.empty((1,) * sparse.ndim, sparse.dtype))
    matrix = sparse.tocsc().astype(np.float64, copy=False)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # It may still be the user's own, which must not change.
        matrix.sum_duplicates()
    n_rows, width = matrix.shape

    def read(position: int) -> Values:
        return Numbers(matrix[:, [position]].toarray().ravel())

    return Frame(default_names(width), n_rows, read, False, matrix)


def _arrow_frame(data: Any) -> Frame:
    import pyarrow as pa

    from fasttree.encode.arrow import arrow_values

    undeclared = set()
    if is_instance(data, "polars", "DataFrame"):  # Only its Enum type declares categories.
        polars, dtypes = sys.modules["polars"], data.schema
        undeclared = {j for j, dtype in enumerate(dtypes.values()) if dtype == polars.Categorical}
        # Arrow has no integers of 128 bits.
        if wide := [name for name, dtype in dtypes.items() if str(dtype).endswith("Int128")]:
            data = data.cast(dict.fromkeys(wide, polars.Float64))
    table = data if isinstance(data, pa.Table) else pa.table(data)
    # A pandas index that came along in the conversion is no column.
    names = table.column_names  # Arrow makes this list anew each time.
    kept = [j for j, name in enumerate(names) if not name.startswith("__index_level_")]

    def read(position: int) -> Values:
        return arrow_values(table.column(kept[position]), kept[position] not in undeclared)

    return Frame(tuple(map(names.__getitem__, kept)), len(table), read)


def _pandas_frame(frame: Any) -> Frame:
    labels = frame.columns.tolist()
    names = tuple(map(str, labels))
    if frame.size <= COPIED_CELLS:
        dtypes = set(frame.dtypes.tolist())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
            matrix = frame.to_numpy()
            exact = len(dtypes) == 1 or not (np.abs(matrix) >= 2**53).any()
            if exact:
                return Frame(names, len(frame), lambda j: Numbers(matrix[:, j]), True, matrix)
    # Finding a column by label takes half as long as by position, but needs unique text labels.
    by_label = all(type(label) is str for label in labels) and frame.columns.is_unique

    def read(position: int) -> Values:
        return _pandas_values(frame[names[position]] if by_label else frame.iloc[:, position])

    return Frame(names, len(frame), read)


def _pandas_values(series: Any) -> Values:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        found = object_labels(dtype.categories.tolist(), series.array.codes)
        return Labels(found.codes, found.labels, declared=True, ordered=bool(dtype.ordered))
    if isinstance(dtype, pandas.PeriodDtype):
        return array_values(series.array.to_timestamp().to_numpy())
    if isinstance(dtype, np.dtype | pandas.SparseDtype | pandas.IntervalDtype):
        return column_values(np.asarray(series.array))
    import pyarrow as pa

    return column_values(pa.array(series))
