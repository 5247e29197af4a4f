"""Reads files as one typed table: whole for training, or in batches by a model's schema."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.model.schema import CODED_KINDS, Column, Kind
from fasttree.model.spelling import Spelling
from fasttree.model.time_labels import labelled_kind
from fasttree.progress import Progress
from fasttree.read.column_builder import ColumnBuilder
from fasttree.read.file_reader import ConvertedPart, FileReader, Types
from fasttree.read.files import Opener, paths_of
from fasttree.read.inference import CellType, FixedType, remark, spelling_shown
from fasttree.read.limits import MemoryGuard
from fasttree.read.names import Names, listing
from fasttree.read.options import ReadOptions, Source
from fasttree.read.sources import TableFile, open_table
from fasttree.read.stats import ColumnStats
from fasttree.threads import thread_count

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger("fasttree")
NewReader = Callable[[Sequence[FileReader], Progress | None], "TableReader"]


@dataclass(frozen=True, eq=False)
class Reading:
    table: pa.Table
    names: tuple[str, ...]  # of all the file's columns, also those that were not read
    spelling: Spelling
    notes: tuple[str, ...]  # how the file was understood, for a summary
    n_rows_elsewhere: int = 0  # If a cluster holds the rows, the table has only their types.

    @property
    def n_rows(self) -> int:
        return self.table.num_rows + self.n_rows_elsewhere


def read_table(path: Source, **overrides: Any) -> "pd.DataFrame":
    """Reads a file as the typed table that `train` would see.

    Parameters
    ----------
    path : path, glob or list of paths
        CSV or TSV (also gzip, zstd, zip, bzip2 or xz), Parquet or Excel. "-" is standard input.
    **overrides
        `separator`, `decimal`, `encoding`, `header`, `names`, `skip_lines`, `missing_values`,
        `types`, `date_order`, `ragged_rows` and `sheet`; see `fasttree.read.options.ReadOptions`.

    Returns
    -------
    pandas.DataFrame
    """
    import pandas as pd

    table = read_arrow(path, ReadOptions.named(overrides)).table
    frame = table.to_pandas(ignore_metadata=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.bool_() and column.null_count:
            frame[name] = frame[name].astype(pd.BooleanDtype())
    return frame


def read_arrow(
    source: Source,
    options: ReadOptions | None = None,
    *,
    columns: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    n_threads: int | None = None,
    progress: Progress | None = None,
    new_reader: NewReader | None = None,
) -> Reading:
    """Reads `columns`, or all but `ignore`. Columns in `categorical` may hold stray words."""
    options = options or ReadOptions()
    with ExitStack() as stack:
        opener = Opener(stack)
        files = [open_table(path, opener, options) for path in paths_of(source)]
        known = column_names(files[0])
        chosen = range(len(known.names)) if columns is None else map(known.position, columns)
        ignored = {j for name in ignore for j in known.matches(name) or [known.position(name)]}
        names = [known.names[j] for j in sorted(set(chosen) - ignored)]
        fixed_types = {
            known.names[known.position(name)]: FixedType(CellType[form.upper()])
            for name, form in options.types.items()
        }
        readers = [
            FileReader(
                file, positions_in(file, names), fixed_types, options, thread_count(n_threads)
            )
            for file in files
        ]
        if columns is None:
            check_no_other_columns(files, known)
        table_reader = (new_reader or TableReader)(readers, progress)
        table_reader.read({known.names[j] for name in categorical for j in known.matches(name)})
    reading = table_reader.reading(known.names, options)
    for note in reading.notes:
        logger.info("%s", note)
    return reading


def names_in(source: Source, options: ReadOptions) -> list[str]:
    """The first file's column names, from its header alone."""
    with ExitStack() as stack:
        return column_names(open_table(paths_of(source)[0], Opener(stack), options)).names


def column_names(file: TableFile) -> Names:
    return Names([name or f"column_{j + 1}" for j, name in enumerate(file.columns)], file.name)


def positions_in(file: TableFile, names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, column_names(file).positions(names), strict=True))


def check_no_other_columns(files: Sequence[TableFile], known: Names) -> None:
    for file in files[1:]:
        if others := [name for name in file.columns if name and not known.matches(name)]:
            raise InputError(
                f"{file.name} has columns that {files[0].name} lacks: {listing(others)}"
            )


class TableReader:
    """Converts by the types of the first rows, and reads a column again if its type changes."""

    def __init__(self, readers: Sequence[FileReader], progress: Progress | None) -> None:
        self.readers, self.progress = readers, progress
        self.name = readers[0].file.name + " with the other files" * (len(readers) > 1)
        self.chunks: list[dict[str, Iterable[pa.Array]]] = [{} for _ in readers]
        self.n_rows, self.n_ragged = [0] * len(readers), [0] * len(readers)
        self.guard, self.held = MemoryGuard(self.name), 0
        self.offsets = [0, *accumulate(reader.file.size for reader in readers)]
        self.types: list[Types] = []

    def read(self, categorical: set[str]) -> None:
        self.types = [reader.guess(Spelling()) for reader in self.readers]
        pending, first_pass = self.types, True
        while first_pass or any(pending):
            chosen = {index: types for index, types in enumerate(pending) if types or first_pass}
            for index, types in chosen.items():
                self.reset_columns(index, types)
            self.read_files(chosen, first_pass)
            self.whole = {
                name: ColumnStats.total(reader.stats[name] for reader in self.readers)
                for name in self.readers[0].positions
            }
            self.shown = spelling_shown(self.whole, self.readers[0].fixed_types)
            used, self.types = (
                self.types,
                [s.infer_types(self.shown, self.whole) for s in self.readers],
            )
            pending, first_pass = [], False
            for before, after in zip(used, self.types, strict=True):
                changed = (name for name in after if after[name] != before[name])
                pending.append({name: replace(after[name], plain=False) for name in changed})
        if not any(self.n_rows):
            raise InputError(f"{self.name} has a header but no rows")
        for types in self.types:
            for name, found in types.items():
                if found.problem and not (found.form is CellType.TEXT and name in categorical):
                    raise InputError(found.problem)

    def reset_columns(self, index: int, types: Types) -> None:
        reader, chunks = self.readers[index], self.chunks[index]
        sampled = {name: reader.stats[name] for name in types if types[name].plain}
        for name in types:
            reader.stats[name], chunks[name] = sampled.get(name) or ColumnStats(), []

    def read_files(self, chosen: Mapping[int, Types], first_pass: bool) -> None:
        for index, types in chosen.items():
            self.read_file(index, types, first_pass)

    def read_file(self, index: int, types: Types, first_pass: bool) -> None:
        reader, chunks, n_rows = self.readers[index], {name: ColumnBuilder() for name in types}, 0
        self.chunks[index] |= chunks
        before, size = self.offsets[index], reader.file.size
        for converted in reader.converted(types):
            reader.add(converted)
            n_rows += converted.n_rows
            if first_pass:
                self.n_rows[index] = n_rows
                self.n_ragged[index] += converted.n_ragged
                self.held += sum(each.get_total_buffer_size() for each in converted.arrays.values())
                share = (before + converted.part.share * size) / self.offsets[-1]
                self.guard.check(self.held, share)
                if self.progress:
                    self.progress(share)
            for name, array in converted.arrays.items():
                chunks[name].append(array, n_rows / converted.part.share)

    def reading(self, names: Sequence[str], options: ReadOptions) -> Reading:
        first = self.readers[0]
        blank = {
            name
            for name, position in first.positions.items()
            if not (
                first.file.columns[position] or name in first.fixed_types or self.whole[name].counts
            )
        }
        tables = [
            pa.table(
                {
                    n: pa.chunked_array(list(arrays))
                    for n, arrays in chunks.items()
                    if n not in blank
                }
            )
            for chunks, n_rows in zip(self.chunks, self.n_rows, strict=True)
            if n_rows
        ]
        try:
            table = pa.concat_tables(tables, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"the files disagree on a column's type: {error}") from None
        decimal = options.decimal or ("," if self.shown.decimal == "," else None)
        order = options.date_order or self.shown.date_order
        spelling = Spelling(decimal, order, tuple(options.missing_values))
        kept = tuple(name for name in names if name not in blank)
        return Reading(table, kept, spelling, tuple(self.notes(spelling, options)))

    def notes(self, spelling: Spelling, options: ReadOptions) -> Iterator[str]:
        if len(self.readers) > 1:
            yield f"joined {len(self.readers):,} files"
        yield from dict.fromkeys(note for reader in self.readers for note in reader.file.notes)
        if spelling.decimal == ",":
            yield "the decimal mark is a comma"
        if spelling.date_order:
            yield f"dates are in the order {spelling.date_order}"
        if n_ragged := sum(self.n_ragged):
            done = "padded" if options.ragged_rows == "pad" else "left out"
            yield f"{done} {n_ragged:,} ragged row{'s' * (n_ragged > 1)}"
        for name, found in self.types[0].items():
            note = remark(name, self.whole[name], found)
            if note and name not in self.readers[0].fixed_types:
                yield note


def read_batches(
    source: Source,
    options: ReadOptions | None,
    columns: Sequence[Column],
    spelling: Spelling,
    *,
    required: Sequence[str] = (),
    target: str | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Iterator[pa.Table]:
    """The given columns, typed as the model has them, with a row for each row of the files.

    The `required` columns must be there too, but are not parsed. A word among categories that are
    numbers or times reads as missing, but is an error in `target`, where that would drop the row.
    """
    options = options or ReadOptions()
    if options.ragged_rows == "skip":
        raise InputError("each row gets a prediction, so ragged rows cannot be skipped; try pad")
    options = replace(options, missing_values=(*spelling.missing_values, *options.missing_values))
    fixed_types = {column.name: fixed_type_of(column, column.name != target) for column in columns}
    paths = paths_of(source)
    with ExitStack() as stack:
        opener, n_rows = Opener(stack), 0
        for index, path in enumerate(paths):
            file = open_table(path, opener, options)
            found = positions_in(file, list(dict.fromkeys([*required, *fixed_types])))
            positions = {name: found[name] for name in fixed_types}
            reader = FileReader(
                file, positions, fixed_types, options, thread_count(n_threads), True
            )
            wide = FileReader(file, found, fixed_types, options, reader.n_threads, True)
            for batch, share in batches_of(reader, wide, spelling):
                n_rows += batch.num_rows
                yield batch
                if progress:
                    progress((index + share) / len(paths))
        if n_rows == 0:
            raise InputError(f"{file.name} has a header but no rows")


def fixed_type_of(column: Column, lenient: bool) -> FixedType:
    forms = {Kind.NUMBER: CellType.NUMBER, Kind.DATETIME: CellType.DATE, Kind.TIME: CellType.TIME}
    if column.kind not in CODED_KINDS:
        return FixedType(forms.get(column.kind, CellType.TIME), by_model=True)
    label_types = set(map(type, column.categories))
    if label_types and (label_types == {bool} or label_types <= {int, float}):
        form = CellType.BOOLEAN if bool in label_types else CellType.NUMBER
        return FixedType(form, by_model=True, lenient=lenient and form is CellType.NUMBER)
    if kind := labelled_kind(column.categories):
        return FixedType(forms[kind], by_model=True, lenient=lenient)
    labels = tuple(label for label in column.categories if isinstance(label, str))
    return FixedType(CellType.TEXT, by_model=True, labels=labels)


def batches_of(
    reader: FileReader, wide: FileReader, spelling: Spelling
) -> Iterator[tuple[pa.Table, float]]:
    """Each batch, and the share of the file read with it. `wide` is over all the features."""
    n_done = 0
    for converted in reader.converted(reader.guess(spelling)):
        reader.add(converted)
        types = reader.infer_types(spelling)
        if any(found.inferred for found in types.values()):
            break
        yield from as_batch(reader, converted, types)
        n_done += 1
    else:
        return
    # A batch cannot be taken back, so the rest of the file has its say on 1,234 or 01/02/2024.
    for converted in wide.converted(wide.guess(spelling)):
        wide.add(converted)
    types = {name: found for name, found in wide.infer_types(spelling).items() if name in types}
    for converted in reader.converted(types, n_done):
        yield from as_batch(reader, converted, types)


def as_batch(
    reader: FileReader, converted: ConvertedPart, types: Types
) -> Iterator[tuple[pa.Table, float]]:
    for found in types.values():
        if found.problem:
            raise InputError(found.problem)
    if converted.n_rows:
        arrays = converted.arrays
        if changed := {
            name: found for name, found in types.items() if found != converted.types[name]
        }:
            arrays = arrays | reader.convert(converted.part, changed).arrays
        table = pa.table(arrays or {"": pa.nulls(converted.n_rows)})
        yield table.select(list(arrays)), converted.part.share
