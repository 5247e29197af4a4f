"""Reads the parts of one or more files into one table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.model.spelling import Spelling
from fasttree.progress import Progress
from fasttree.read.checks import remark
from fasttree.read.column_builder import ColumnBuilder
from fasttree.read.column_types import CellType
from fasttree.read.convert import without_dictionary
from fasttree.read.file_reader import FileReader, Types
from fasttree.read.inference import NO_SPELLING
from fasttree.read.layout import SEPARATORS
from fasttree.read.limits import MemoryGuard
from fasttree.read.options import ReadOptions
from fasttree.read.stats import ColumnStats


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, and how it was read."""

    table: pa.Table
    names: tuple[str, ...]  # of all the file's columns, also those that were not read
    spelling: Spelling
    notes: tuple[str, ...]  # how the file was understood, for a summary
    typed: frozenset[str] = frozenset()  # the columns whose text need not be typed again
    n_rows_elsewhere: int = 0  # If a cluster holds the rows, the table has only their types.

    @property
    def n_rows(self) -> int:
        return self.table.num_rows + self.n_rows_elsewhere

    def without_rows(self) -> "Reading":
        """For a caller that keeps the cells elsewhere, so that the table's memory is freed."""
        return replace(self, table=self.table.schema.empty_table(), n_rows_elsewhere=self.n_rows)


class TableReader:
    """Reads files by the types that their first rows suggest, and checks these against the rest.

    A column whose type turns out to be another is read again. The lists here have an item for
    each file.
    """

    def __init__(self, readers: Sequence[FileReader], progress: Progress | None) -> None:
        self.readers, self.progress = readers, progress
        self.name = readers[0].file.name + " with the other files" * (len(readers) > 1)
        self.chunks: list[dict[str, Iterable[pa.Array]]] = [{} for _ in readers]
        self.n_rows, self.n_ragged = [0] * len(readers), [0] * len(readers)
        self.guard, self.bytes_held = MemoryGuard(self.name), 0
        self.offsets = [0, *accumulate(reader.file.size for reader in readers)]
        self.types: list[Types] = []
        self.stats: dict[str, ColumnStats] = {}  # of all the files together

    def read(self) -> None:
        self.n_ragged = [0] * len(self.readers)
        self.types = [reader.guess_types(NO_SPELLING) for reader in self.readers]
        pending, first_pass = dict(enumerate(self.types)), True
        while pending:
            for index, types in pending.items():
                self.reset_columns(index, types)
            self.read_files(pending, first_pass)
            pending, first_pass = self.update_types(), False
        if not any(self.n_rows):
            raise InputError(f"{self.name} has a header but no rows")
        for types in self.types:
            for found in types.values():
                if found.problem:
                    raise InputError(found.problem.message())

    def update_types(self) -> dict[int, Types]:
        """Infers the types from every cell, and returns those that changed, by file."""
        first = self.readers[0]
        self.stats = {
            name: ColumnStats.total(reader.stats[name] for reader in self.readers)
            for name in first.stats
        }
        shown = first.inference.spelling_shown(self.stats)
        changed: dict[int, Types] = {}
        for index, reader in enumerate(self.readers):
            old, new = self.types[index], reader.infer_types(shown, self.stats)
            self.types[index] = new
            if types := {n: replace(t, plain=False) for n, t in new.items() if t != old[n]}:
                changed[index] = types
        return changed

    def reset_columns(self, index: int, types: Types) -> None:
        """The CSV parser gives no examples of plain numbers, so those of the first rows stay."""
        for name, found in types.items():
            self.chunks[index][name] = []
            if not found.plain:
                self.readers[index].stats[name] = ColumnStats()

    def read_files(self, pending: Mapping[int, Types], first_pass: bool) -> None:
        for index, types in pending.items():
            self.read_file(index, types, first_pass)

    def read_file(self, index: int, types: Types, first_pass: bool) -> None:
        reader, n_rows = self.readers[index], 0
        builders = {name: ColumnBuilder() for name in types}
        self.chunks[index] |= builders
        for converted in reader.converted_parts(types):
            reader.add_stats(converted)
            n_rows += converted.n_rows
            if first_pass:
                self.n_rows[index] = n_rows
                self.n_ragged[index] += converted.n_ragged
                n_bytes = sum(each.get_total_buffer_size() for each in converted.arrays.values())
                self.record_progress(index, converted.part.share, n_bytes)
            for name, array in converted.arrays.items():
                builders[name].append(array, n_rows / converted.part.share)

    def record_progress(self, index: int, share_of_file: float, n_bytes: int) -> None:
        self.bytes_held += n_bytes
        done = self.offsets[index] + share_of_file * self.readers[index].file.size
        self.guard.check(self.bytes_held, done / self.offsets[-1])
        if self.progress:
            self.progress(done / self.offsets[-1])

    def reading(self, names: Sequence[str], options: ReadOptions) -> Reading:
        first = self.readers[0]
        file, fixed = first.file, first.inference.fixed
        # A trailing separator, or a margin in a sheet, makes a column with no name and no cells.
        blank = {
            name
            for name, stats in self.stats.items()
            if not (file.columns[first.positions[name]] or name in fixed or stats.counts)
        }
        table = self.joined([name for name in first.positions if name not in blank])
        encodings = (reader.file.text.encoding for reader in self.readers if reader.file.text)
        spelling = replace(
            first.inference.spelling_to_keep(self.stats, self.types[0]),
            missing_values=tuple(options.missing_values),
            encoding=next(
                (each for each in encodings if not each.startswith(("utf", "ascii"))), None
            ),
            separator=None if (options.separator or " ") in f"{SEPARATORS} " else options.separator,
            headerless_columns=() if file.has_header else tuple(file.names.names),
        )
        stored = {name for name, each in fixed.items() if each.cell_type is CellType.STORED}
        typed = frozenset(first.positions.keys() - (stored - first.wanted.keys()))
        kept = tuple(name for name in names if name not in blank)
        return Reading(table, kept, spelling, tuple(self.notes(spelling, options)), typed)

    def joined(self, names: Sequence[str]) -> pa.Table:
        files = [
            {name: pa.chunked_array(list(chunks[name])) for name in names}
            for chunks, n_rows in zip(self.chunks, self.n_rows, strict=True)
            if n_rows
        ]
        for name in names if len(files) > 1 else ():
            # One file may store as a dictionary what another stores plain.
            if len({pa.types.is_dictionary(columns[name].type) for columns in files}) > 1:
                for columns in files:
                    columns[name] = without_dictionary(columns[name])
        try:
            return pa.concat_tables(map(pa.table, files), promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"the files disagree on a column's type: {error}") from None

    def notes(self, spelling: Spelling, options: ReadOptions) -> Iterator[str]:
        files = [reader.file for reader in self.readers]
        if len(files) > 1:
            yield f"joined {len(files):,} files"
        yield from dict.fromkeys(note for file in files for note in file.notes)
        guesses = {f.text.encoding: f.text.guess for f in reversed(files) if f.text}
        yield from filter(None, guesses.values())
        if spelling.decimal == ",":
            yield "the decimal mark is a comma"
        if spelling.date_order:
            yield f"dates are in the order {spelling.date_order}"
        if n_ragged := sum(self.n_ragged):
            done = "padded" if options.ragged_rows == "pad" else "left out"
            yield f"{done} {n_ragged:,} ragged row{'s' * (n_ragged > 1)}"
        for name, found in self.types[0].items():
            note = remark(name, self.stats[name], found)
            if note and name not in self.readers[0].inference.fixed:
                yield note
