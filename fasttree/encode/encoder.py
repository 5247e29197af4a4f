"""Encodes tables against a schema that is already fixed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fasttree.encode.coder import Coder, is_blank
from fasttree.encode.exposure import exposure_to_score
from fasttree.encode.frames import Frame, as_frame, is_instance, is_one_row
from fasttree.encode.gaps import Gaps, suspect_features
from fasttree.encode.labelled import Labeller
from fasttree.encode.table import Sample, Table
from fasttree.encode.values import plain_label
from fasttree.errors import InputError
from fasttree.limits import MAX_ROWS
from fasttree.model._cells import Cells
from fasttree.model.nodes import Nodes
from fasttree.model.schema import Column, Kind, Label, Schema
from fasttree.progress import Progress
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
    """Takes a pair (X, y) apart. A list of two rows or of two paths is not taken for a pair."""
    if target is None and isinstance(given, tuple | list) and len(given) == 2:
        X, y = given
        rows = isinstance(X, Mapping | list | tuple) and isinstance(y, type(X)) and _is_row(X)
        if not rows and not (isinstance(given, list) and is_source(given)):
            return X, y
    return given, target


def _is_row(cells: Any) -> bool:
    return is_one_row(cells if isinstance(cells, Mapping) else dict(enumerate(cells[:1])))


class LargestCuts:
    """For each tested column of numbers, the largest magnitude among its finite thresholds."""

    def __init__(self, schema: Schema, nodes: Nodes | None) -> None:
        self.features, self.nodes = schema.features, nodes

    @cached_property
    def by_name(self) -> dict[str, float]:
        if (nodes := self.nodes) is None:
            return {}
        largest = np.full(len(self.features), -1.0)
        is_cut = (nodes.feature >= 0) & np.isfinite(nodes.threshold)
        np.maximum.at(largest, nodes.feature[is_cut], np.abs(nodes.threshold[is_cut]))
        pairs = zip(self.features, largest.tolist(), strict=True)
        return {
            column.name: cut for column, cut in pairs if cut >= 0 and column.kind is Kind.NUMBER
        }

    def get(self, name: str) -> float | None:
        return self.by_name.get(name)


class Encoder:
    """Encodes the `used` features, by default all. A table with names need not have the others.

    Each method warns of columns that have unseen labels, or many more gaps than in training. Given
    `gaps`, it instead counts every one of them there, and leaves reporting to the caller.
    """

    def __init__(
        self, schema: Schema, used: Sequence[int] | None = None, nodes: Nodes | None = None
    ) -> None:
        """The tree's `nodes` let it notice percentages given for fractions, and the reverse."""
        self.schema = schema
        features = schema.features
        self._cuts = cuts = LargestCuts(schema, nodes)
        used = range(len(features)) if used is None else used
        self.coders = {j: Coder(features[j], schema.spelling, cuts.get) for j in used}
        self.columns = [coder.column for coder in self.coders.values()]
        self._numeric = all(coder.takes_numbers for coder in self.coders.values())
        self._required = frozenset(column.name for column in self.columns)

    def cells(
        self, data: Any, n_jobs: int | None = None, gaps: Gaps | None = None, **options: Any
    ) -> Cells:
        """From a path, a table, an array, or one row as a dict, a Series or a 1-D array."""
        if is_source(data):
            return self.read_cells(self._read(data, options, ()), n_jobs, gaps)
        refuse_options(options)
        return self.memory_cells(data, n_jobs, gaps)

    def memory_cells(self, data: Any, n_jobs: int | None = None, gaps: Gaps | None = None) -> Cells:
        features = self.schema.features
        if type(data) is np.ndarray:
            if data.ndim == 1 and not data.dtype.names and len(data) == len(features):
                data = data[None]
            plain = self._numeric and data.dtype.kind in "fiu" and not self.schema.offered
            if plain and data.shape[1:] == (len(features),) and len(data) <= MAX_ROWS:
                cells = Cells(data, features, len(data))
                return cells if gaps is None and len(data) == 1 else self._checked(cells, {}, gaps)
        elif isinstance(data, dict):
            if gaps is None and is_one_row(data) and data.keys() >= self._required:
                return self._row_cells(data)
        elif is_instance(data, "pandas", "Series"):
            return self.memory_cells(data.to_dict(), gaps=gaps)
        elif isinstance(data, list | tuple) and len(data) == len(features) and _is_row(data):
            data = [data]
        return self.frame_cells(as_frame(data), n_jobs, gaps)

    def frame_cells(
        self, frame: Frame, n_jobs: int | None = None, gaps: Gaps | None = None
    ) -> Cells:
        return self.encode(frame, self.positions(frame), n_jobs, gaps)

    def read_cells(
        self, batch: "pa.Table", n_jobs: int | None = None, gaps: Gaps | None = None
    ) -> Cells:
        """From an Arrow table that starts with `columns`, as `batches` gives them."""
        positions = {feature: position for position, feature in enumerate(self.coders)}
        return self.encode(as_frame(batch), positions, n_jobs, gaps)

    def batches(
        self,
        source: Source,
        options: Mapping[str, Any],
        more: Sequence[Column] = (),
        n_jobs: int | None = None,
        progress: Progress | None = None,
        verbatim: Sequence[str] = (),
    ) -> Iterator["pa.Table"]:
        """A file in pieces, each an Arrow table of `columns`, `more` and the `verbatim` text."""
        from fasttree.read.batches import read_batches

        schema, columns = self.schema, [*map(self._as_read, self.columns), *more]
        reading = ReadOptions.named(options)
        return read_batches(
            source,
            reading,
            columns,
            schema,
            cuts=self._cuts.by_name,
            verbatim=verbatim,
            target=more[-1].name if more else None,
            n_threads=n_jobs,
            progress=progress,
        )

    def labelled(
        self,
        data: Any,
        target: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        **options: Any,
    ) -> tuple[Table, Sample]:
        """Rows with their targets and exposures: by default, the columns that training had."""
        data, labeller = self._labeller(data, target, sample_weight, exposure)
        if is_source(data):
            table = self._read(data, options, labeller.file_columns())
            frame, cells = as_frame(table), self.read_cells(table)
        else:
            refuse_options(options)
            frame = as_frame(data)
            cells = self.frame_cells(frame)
        rows = labeller.label(frame, cells)
        labeller.finish()
        assert rows is not None
        return rows

    def labelled_batches(
        self,
        data: Any,
        target: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        **options: Any,
    ) -> Iterator[tuple[Table, Sample]]:
        """As `labelled`, but a file comes in pieces. Some checks are made only after the last."""
        source, labeller = self._labeller(data, target, sample_weight, exposure)
        if not (is_source(source) and labeller.is_in_table):
            yield self.labelled(data, target, sample_weight, exposure, **options)
            return
        gaps = Gaps()
        for batch in self.batches(source, options, labeller.file_columns()):
            frame = replace(as_frame(batch), first_row=gaps.n_rows)
            if rows := labeller.label(frame, self.read_cells(batch, gaps=gaps)):
                yield rows
        gaps.warn(self.schema)
        labeller.finish()

    def _labeller(
        self, data: Any, target: Any, sample_weight: Any, exposure: Any
    ) -> tuple[Any, Labeller]:
        """Also the data, without the target if they came as a pair."""
        schema, (data, target) = self.schema, data_and_target(data, target)
        target = schema.target.name if target is None else target
        return data, Labeller(schema, target, sample_weight, exposure_to_score(schema, exposure))

    def _as_read(self, column: Column) -> Column:
        """The column that the reader is asked for.

        The reader turns a word among numbered categories into a missing value, which could not be
        reported as an unseen label. Small codes have no marks to read, so they are read as text.
        """
        labels, spelling = column.categories, self.schema.spelling
        are_codes = labels and all(type(label) is int and abs(label) < 1000 for label in labels)
        if (
            not are_codes
            or spelling.decimal == ","
            or spelling.unit(column.name)
            or spelling.units is None
        ):
            return column
        return Column(column.name, column.kind, tuple(map(str, labels)))

    def _read(
        self, source: Source, options: Mapping[str, Any], more: Sequence[Column]
    ) -> "pa.Table":
        import pyarrow as pa

        batches = list(self.batches(source, options, more))
        if not batches[0].num_columns:  # Joining tables without columns would lose their length.
            return pa.table({"": pa.nulls(sum(map(len, batches)))})
        return pa.concat_tables(batches, promote_options="permissive")

    def positions(self, frame: Frame) -> Sequence[int] | Mapping[int, int]:
        """Where each used feature is: by name if both sides have names, otherwise by position."""
        schema = self.schema
        names, width = schema.feature_names, len(frame.names)
        if frame.named:
            if frame.names == names:
                return range(width)
            present = set(frame.names)
            if schema.named or (self._required <= present and not present.isdisjoint(names)):
                # An unused feature keeps its own column, which a used one might match by case.
                wanted = [j for j, name in enumerate(names) if j in self.coders or name in present]
                found = frame.index.positions([names[j] for j in wanted])
                return dict(zip(wanted, found, strict=True))
        if width == len(schema.offered) and not (schema.named and width == len(names)):
            offered = {name: position for position, name in enumerate(schema.offered)}
            return [offered[name] for name in names]
        if width != len(names):
            raise InputError(f"The data has {width} columns, but the tree has {len(names)}.")
        return range(width)

    def encode(
        self,
        frame: Frame,
        positions: Sequence[int] | Mapping[int, int],
        n_jobs: int | None,
        gaps: Gaps | None,
    ) -> Cells:
        """`positions` says where each used feature is in the frame."""
        check_length(frame)
        features, matrix = self.schema.features, frame.matrix
        if isinstance(matrix, np.ndarray) and self._numeric and isinstance(positions, range):
            return self._checked(Cells(matrix, features, frame.n_rows), {}, gaps)
        unseen: dict[int, dict[Label, int]] = {}

        def encode_feature(feature: int) -> Any:
            if matrix is not None and self.coders[feature].takes_numbers:
                return matrix_column(matrix, positions[feature])
            labels: dict[Label, int] = {}
            array = self.coders[feature].encode(frame.values(positions[feature]), labels)
            if labels:
                unseen[feature] = labels
            return array

        threads = n_jobs if matrix is None else 1
        arrays = [None] * len(features)
        encoded = map_columns(encode_feature, self.coders, frame.n_rows, threads)
        for feature, array in zip(self.coders, encoded, strict=True):
            arrays[feature] = array
        return self._checked(Cells(arrays, features, frame.n_rows), unseen, gaps)

    def _row_cells(self, row: Mapping[str, Any]) -> Cells:
        names = self.schema.feature_names
        numbers, unseen = [0.0] * len(names), {}
        for feature, coder in self.coders.items():
            cell = row[names[feature]]
            if type(cell) is float and coder.takes_numbers:
                numbers[feature] = cell
                continue
            numbers[feature] = number = coder.cell(cell)
            if number != number and coder.is_coded and not is_blank(cell):
                unseen[feature] = {plain_label(cell) or cell: 1}
        cells = Cells(np.array([numbers], np.float64), self.schema.features, 1)
        return self._checked(cells, unseen, None) if unseen else cells

    def _checked(
        self, cells: Cells, unseen: Mapping[int, Mapping[Label, int]], gaps: Gaps | None
    ) -> Cells:
        """Counts the gaps in `gaps`, or else warns of them. Returns the cells."""
        counted: Iterable[int] = self.coders
        if gaps is None:
            suspects = suspect_features(cells, self.coders, self.schema)
            if not (suspects or unseen):
                return cells
            counted = {*suspects, *unseen}
        counts = Gaps() if gaps is None else gaps
        counts.add_cells(cells, counted)
        for feature, labels in unseen.items():
            counts.add_unseen(feature, labels)
        if gaps is None:
            counts.warn(self.schema)
        return cells
