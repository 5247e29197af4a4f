"""Encodes tables against a schema that is already fixed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.coder import Coder
from fasttree.encode.frames import Frame, as_frame, is_instance, is_one_row
from fasttree.encode.table import Sample, Table
from fasttree.encode.targets import (
    class_labels,
    counted_rows,
    encode_classes,
    encode_quantities,
    given_values,
    is_column_key,
    read_weights,
    target_position,
)
from fasttree.errors import InputError
from fasttree.limits import MAX_ROWS
from fasttree.model._cells import Cells
from fasttree.model.schema import Column, Kind, Schema
from fasttree.read.options import ReadOptions, Source, is_source
from fasttree.threads import thread_count, thread_map

if TYPE_CHECKING:
    import pyarrow as pa

Result = TypeVar("Result")

THREADED_ROWS = 50_000


def map_columns(
    function: Callable[[int], Result], positions: Iterable[int], n_rows: int, n_jobs: int | None
) -> list[Result]:
    return thread_map(function, positions, thread_count(n_jobs) if n_rows >= THREADED_ROWS else 1)


def matrix_column(matrix: Any, position: int) -> Any:
    """A column of a frame's matrix as `Cells` takes it, without a copy."""
    if isinstance(matrix, np.ndarray):
        return matrix[:, position]
    stored = slice(*matrix.indptr[position : position + 2])
    return matrix.indices[stored], matrix.data[stored]


def check_length(frame: Frame) -> None:
    if frame.n_rows > MAX_ROWS:
        raise InputError(f"The data has {frame.n_rows:,} rows, and the limit is {MAX_ROWS:,}.")


def refuse_options(options: Mapping[str, Any]) -> None:
    for name in options:
        raise InputError(f"{name} is an option for reading files, but the data is not a file.")


def data_and_target(given: Any, target: Any) -> tuple[Any, Any]:
    """Takes a pair (X, y) apart. Two rows, or a list of two paths, are no pair."""
    if target is None and isinstance(given, tuple | list) and len(given) == 2:
        X, y = given
        rows = isinstance(X, Mapping | list | tuple) and isinstance(y, type(X)) and _is_row(X)
        if not rows and not (isinstance(given, list) and is_source(given)):
            return X, y
    return given, target


def _is_row(cells: Any) -> bool:
    return is_one_row(cells if isinstance(cells, Mapping) else dict(enumerate(cells[:1])))


class Encoder:
    """Encodes the `used` features, by default all. The others must be there, but are not read."""

    def __init__(self, schema: Schema, used: Sequence[int] | None = None) -> None:
        self.schema = schema
        features = schema.features
        self.coders = {
            j: Coder(features[j], warns=True)
            for j in (range(len(features)) if used is None else used)
        }
        self.columns = [coder.column for coder in self.coders.values()]
        self._numeric = all(column.kind is Kind.NUMBER for column in self.columns)
        self._required = frozenset(schema.feature_names)

    def cells(self, data: Any, n_jobs: int | None = None, **options: Any) -> Cells:
        """From a path, a table, an array, or one row as a dict, a Series or a 1-D array."""
        features = self.schema.features
        if is_source(data):
            return self.read_cells(self._read(data, options, ()), n_jobs)
        refuse_options(options)
        if type(data) is np.ndarray:
            if data.ndim == 1 and not data.dtype.names and len(data) == len(features):
                data = data[None]
            plain = self._numeric and data.dtype.kind in "fiu" and not self.schema.offered
            if plain and data.shape[1:] == (len(features),) and len(data) <= MAX_ROWS:
                return Cells(data, features, len(data))
        elif isinstance(data, dict):
            if is_one_row(data) and data.keys() >= self._required:
                return self._row_cells(data)
        elif is_instance(data, "pandas", "Series"):
            return self.cells(data.to_dict())
        elif isinstance(data, list | tuple) and len(data) == len(features) and _is_row(data):
            data = [data]
        return self.frame_cells(as_frame(data), n_jobs)

    def frame_cells(self, frame: Frame, n_jobs: int | None = None) -> Cells:
        return self._encode(frame, self._positions(frame), n_jobs)

    def read_cells(self, batch: "pa.Table", n_jobs: int | None = None) -> Cells:
        """From an Arrow table that starts with `columns`, as the reader returns them."""
        positions = {feature: position for position, feature in enumerate(self.coders)}
        return self._encode(as_frame(batch), positions, n_jobs)

    def batches(
        self, source: Source, options: Mapping[str, Any], more: Sequence[Column] = ()
    ) -> Iterator["pa.Table"]:
        """A file in pieces, each an Arrow table of `columns` and `more`."""
        from fasttree.read.table import read_batches

        schema, columns = self.schema, [*self.columns, *more]
        reading = ReadOptions.named(options)
        return read_batches(
            source,
            reading,
            columns,
            schema.spelling,
            required=schema.feature_names,
            target=more[-1].name if more else None,
        )

    def labelled(
        self, data: Any, target: Any = None, sample_weight: Any = None, **options: Any
    ) -> tuple[Table, Sample]:
        """Rows with their targets: by default, the column that was the target in training."""
        column = self.schema.target
        data, target = data_and_target(data, target)
        target = column.name if target is None else target
        if is_source(data):
            more = [Column(sample_weight)] if isinstance(sample_weight, str) else []
            if isinstance(target, str):
                more.append(Column(target, column.kind, column.categories))
            elif is_column_key(target):
                raise InputError("Give the target's column in a file by its name, not its number.")
            table = self._read(data, options, more)
            frame, cells = as_frame(table), self.read_cells(table)
        else:
            refuse_options(options)
            frame = as_frame(data)
            cells = self.frame_cells(frame)
        if is_column_key(target):
            values = frame.values(target_position(frame, target))
        else:
            values = given_values(target, frame.n_rows, "The target")
        targets: NDArray[Any]
        if self.schema.is_regression:
            targets = encode_quantities(column.name, values)
            has_target = targets == targets
        else:
            labels = class_labels(column.name, values, allow_fractions=True)
            targets, has_target = encode_classes(column, labels), labels.codes >= 0
        sample = counted_rows(column.name, has_target, read_weights(sample_weight, frame))
        return Table(self.schema, cells, targets), sample

    def _read(
        self, source: Source, options: Mapping[str, Any], more: Sequence[Column]
    ) -> "pa.Table":
        import pyarrow as pa

        batches = list(self.batches(source, options, more))
        if not batches[0].num_columns:  # Joining tables without columns would lose their length.
            return pa.table({"": pa.nulls(sum(map(len, batches)))})
        return pa.concat_tables(batches, promote_options="permissive")

    def _positions(self, frame: Frame) -> Sequence[int]:
        """Where each feature is: by name if both sides have names, otherwise by position."""
        schema = self.schema
        names, width = schema.feature_names, len(frame.names)
        if frame.named:
            if frame.names == names:
                return range(width)
            if schema.named or self._required <= set(frame.names):
                return frame.index.positions(names)
        if width == len(schema.offered) and not (schema.named and width == len(names)):
            offered = {name: position for position, name in enumerate(schema.offered)}
            return [offered[name] for name in names]
        if width != len(names):
            raise InputError(f"The data has {width} columns, but the tree has {len(names)}.")
        return range(width)

    def _encode(
        self, frame: Frame, positions: Sequence[int] | Mapping[int, int], n_jobs: int | None
    ) -> Cells:
        check_length(frame)
        features, matrix = self.schema.features, frame.matrix
        if isinstance(matrix, np.ndarray) and self._numeric and isinstance(positions, range):
            return Cells(matrix, features, frame.n_rows)

        def encode(feature: int) -> Any:
            if matrix is not None and features[feature].kind is Kind.NUMBER:
                return matrix_column(matrix, positions[feature])
            return self.coders[feature].encode(frame.values(positions[feature]))

        threads = n_jobs if matrix is None else 1
        arrays = [None] * len(features)
        encoded = map_columns(encode, self.coders, frame.n_rows, threads)
        for feature, array in zip(self.coders, encoded, strict=True):
            arrays[feature] = array
        return Cells(arrays, features, frame.n_rows)

    def _row_cells(self, row: Mapping[str, Any]) -> Cells:
        names = self.schema.feature_names
        cells = [0.0] * len(names)
        for feature, coder in self.coders.items():
            cell = row[names[feature]]
            cells[feature] = cell if type(cell) is float and coder.is_number else coder.cell(cell)
        return Cells(np.array([cells], np.float64), self.schema.features, 1)
