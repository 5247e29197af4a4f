"""Reads files in partitions on the workers of a cluster, with the same rules as a local read.

The driver finds where the partitions are, and adds up the statistics that decide each column's
type. It streams a text file once for that, because only a pass from the start can tell a line
break inside quotes from the end of a row. Workers open the files by their absolute paths.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Future

from fasttree.cluster.frames import read_part
from fasttree.cluster.parts import RawPartition, Selection
from fasttree.cluster.workers import Workers
from fasttree.errors import InputError
from fasttree.progress import Progress
from fasttree.read.delimited import TextFile, TextPart
from fasttree.read.file_reader import FileReader, Types, convert_part
from fasttree.read.files import File
from fasttree.read.stats import ColumnStats
from fasttree.read.stored import ParquetFile, StoredFile, StoredPart, parquet_batches
from fasttree.read.table_file import TableFile
from fasttree.read.table_reader import Reading, TableReader
from fasttree.read.text import READ_AS_IS

LEAST_PARTITION_BYTES, MOST_PARTITION_BYTES = 1 << 20, 1 << 28
PARTITIONS_IN_A_TASK = 4  # A cell of 2 bytes of text can become 8.


def _open(path: str, size: int) -> IO[bytes]:
    if not os.path.isfile(path) or os.path.getsize(path) < size:
        raise InputError(
            f"A worker does not see {path} as this machine does. Keep the data, and for a "
            "compressed or piped file also TMPDIR, on a file system that they share."
        )
    return open(path, "rb")


@dataclass(frozen=True)
class TextPartition:
    path: str
    start: int
    pieces: Sequence[tuple[int, TextPart]]  # each part's size, and the part without its bytes

    def parts(self, positions: Sequence[int]) -> Iterator[TextPart]:
        with _open(self.path, self.start + sum(size for size, _ in self.pieces)) as file:
            file.seek(self.start)
            for size, part in self.pieces:
                yield replace(part, data=file.read(size))


@dataclass(frozen=True)
class ParquetPartition:
    path: str
    size: int
    name: str
    fields: Sequence[str]
    constants: Mapping[str, pa.Scalar]  # the columns that the file's folders give it
    groups: Sequence[int]
    first_row: int  # of those groups, in the file
    rows: range  # within those groups

    def parts(self, positions: Sequence[int]) -> Iterator[StoredPart]:
        names = [self.fields[j] for j in positions]
        done = 0
        with _open(self.path, self.size) as raw, File(self.name, raw, self.size).naming_damage():
            for batch in parquet_batches(raw, names, self.constants, self.groups):
                skipped = max(self.rows.start - done, 0)
                if len(own := batch[skipped : self.rows.stop - done]):
                    arrays = {j: own.column(name) for j, name in zip(positions, names, strict=True)}
                    yield StoredPart(
                        self.name, arrays, self.first_row + done + skipped, len(own), 1
                    )
                done += len(batch)
                if done >= self.rows.stop:
                    return


Partition = TextPartition | ParquetPartition


@dataclass
class PartitionStats:
    stats: dict[str, ColumnStats]
    examples: dict[str, pa.Array]  # each column's type, as an array of no rows
    n_rows: int = 0
    n_ragged: int = 0


def _convert(
    partition: Partition, types: Types, positions: Mapping[str, int], markers: Sequence[str]
) -> tuple[dict[str, list[pa.Array]], PartitionStats]:
    chunks: dict[str, list[pa.Array]] = {name: [] for name in types}
    found = PartitionStats({name: ColumnStats() for name in types}, {})
    for part in partition.parts([positions[name] for name in types]):
        converted = convert_part(part, types, positions, markers)
        found.n_rows += converted.n_rows
        found.n_ragged += converted.n_ragged
        for name, array in converted.arrays.items():
            chunks[name].append(array)
            found.stats[name].add(converted.stats[name])
            found.examples[name] = array.take(pa.array([], pa.int8()))
    return chunks, found


class FileSource:
    """Files as a source of partitions. Pass `new_reader` to `read_arrow`, then call `settle`."""

    def __init__(self, workers: Workers, folder: str) -> None:
        """`folder` receives copies of the files that workers cannot open in the middle."""
        self.workers, self.folder = workers, folder
        self.passes: list[list[Future]] = []  # for each partition; a later pass replaces columns

    def new_reader(self, readers: Sequence[FileReader], progress: Progress | None) -> TableReader:
        self.reader = DistributedReader(readers, progress, self)
        return self.reader

    def settle(self, reading: Reading) -> Reading:
        self.names, self.spelling = reading.names, reading.spelling
        self.schema = reading.table.schema
        self.passes = [passes for passes in self.reader.passes.values() if passes]
        self.reader.passes.clear()
        return replace(reading, n_rows_elsewhere=sum(self.reader.n_rows))

    def add(self, column: Any, role: str) -> int:
        raise InputError(f"{role} must be one of the file's columns, as it is read in parts.")

    def read(self, workers: Workers, selection: Selection) -> list[Future]:
        schema = pa.schema([self.schema.field(self.names[j]) for j in selection.positions])
        passes, self.passes = self.passes, []
        return workers.each(partial(_join_passes, selection, self.names, schema), passes)


def _join_passes(
    selection: Selection, names: tuple[str, ...], schema: pa.Schema, passes: list[Any]
) -> RawPartition:
    """One partition's table, with each column from the last pass that read it."""
    chunks = {name: arrays for columns, _ in passes for name, arrays in columns.items()}
    table = pa.table({name: pa.chunked_array(chunks[name]) for name in schema.names})
    return read_part(selection, names, table.cast(schema, safe=False))


class DistributedReader(TableReader):
    """Leaves the rows on the workers. Its own table has the columns' types and no rows."""

    def __init__(
        self, readers: Sequence[FileReader], progress: Progress | None, source: FileSource
    ) -> None:
        super().__init__(readers, progress)
        self.workers, self.folder = source.workers, source.folder
        self.partitions: dict[int, list[Partition]] = {}
        self.passes: dict[tuple[int, int], list[Future]] = {}  # by file and partition

    def read_files(self, pending: Mapping[int, Types], first_pass: bool) -> None:
        keys, summaries = [], []
        for index, types in pending.items():
            reader = self.readers[index]
            if first_pass:
                self.partitions[index] = list(self._partitions(reader.file))
            convert = partial(
                _convert,
                types=types,
                positions=reader.positions,
                markers=reader.options.missing_values,
            )
            results = self.workers.each(convert, self.partitions[index])
            summaries += self.workers.item(1, results)
            for number, result in enumerate(results):
                keys.append((index, number))
                self.passes.setdefault(keys[-1], []).append(result)
        for n_done, (key, summary) in enumerate(zip(keys, summaries, strict=True), 1):
            self._add(key, self.workers.fetch(summary), first_pass)
            if first_pass and self.progress:
                self.progress(n_done / len(keys))

    def _add(self, key: tuple[int, int], found: PartitionStats, first_pass: bool) -> None:
        index = key[0]
        for name, example in found.examples.items():
            self.readers[index].stats[name].add(found.stats[name])
            self.chunks[index][name] = [example]
        if first_pass:
            self.n_rows[index] += found.n_rows
            self.n_ragged[index] += found.n_ragged
        if found.n_rows == 0:
            self.passes[key] = []

    def _partitions(self, file: TableFile) -> Iterator[Partition]:
        workers = self.workers
        for_all_threads = sum(reader.file.size for reader in self.readers) // (
            2 * workers.n_threads
        )
        most = min(workers.task_bytes // PARTITIONS_IN_A_TASK, MOST_PARTITION_BYTES)
        if isinstance(file, StoredFile):
            return self._parquet_partitions(file, most)
        assert isinstance(file, TextFile)
        return self._text_partitions(file, min(most, max(for_all_threads, LEAST_PARTITION_BYTES)))

    def _text_partitions(self, file: TextFile, most_bytes: int) -> Iterator[Partition]:
        with file.text.open_file() as opened:
            first, path = opened.start(), opened.path
            is_plain = opened.unpacked()(len(first)) == first
        in_place = bool(path) and is_plain and file.layout.encoding in READ_AS_IS
        pieces, start = [], file.layout.data_start if in_place else 0
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as copy:
            for part in file.parts([], False):
                pieces.append((start, len(part.data), replace(part, data=b"")))
                start += len(part.data)
                if not in_place:
                    copy.write(part.data)
        path = os.path.abspath(path if in_place else copy.name)
        for _, group in groupby(pieces, lambda piece: piece[0] // most_bytes):
            starts, sizes, parts = zip(*group, strict=True)
            yield TextPartition(path, starts[0], list(zip(sizes, parts, strict=True)))

    def _as_parquet(self, file: StoredFile) -> tuple[str, Mapping[str, pa.Scalar]]:
        """A Parquet file with the same rows that workers can open, and its constant columns."""
        if isinstance(file, ParquetFile) and file.path not in file.opener.copies:
            return os.path.abspath(file.path), file.constants
        schema = pa.schema(file.fields)
        with (
            tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as copy,
            pq.ParquetWriter(copy, schema) as writer,
        ):
            for batch, _ in file.batches(schema.names):
                writer.write_batch(batch.select(schema.names))
        return os.path.abspath(copy.name), {}

    def _parquet_partitions(self, file: StoredFile, most_bytes: int) -> Iterator[Partition]:
        path, constants = self._as_parquet(file)
        metadata = pq.read_metadata(path)
        fields = [field.name for field in file.fields]
        most_rows = max(1, most_bytes // (8 * len(fields)))
        new = partial(ParquetPartition, path, os.path.getsize(path), file.name, fields, constants)
        groups, first_row, n_rows = [], 0, 0
        for group in range(metadata.num_row_groups):
            groups.append(group)
            n_rows += metadata.row_group(group).num_rows
            if 2 * n_rows >= most_rows or group == metadata.num_row_groups - 1:
                n_cuts = -(-n_rows // most_rows)
                for k in range(n_cuts):
                    rows = range(n_rows * k // n_cuts, n_rows * (k + 1) // n_cuts)
                    yield new(groups, first_row, rows)
                groups, first_row, n_rows = [], first_row + n_rows, 0
