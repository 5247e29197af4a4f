"""The formats that store their columns' types: Parquet, JSON Lines and ARFF."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.read.column_types import CellType, ColumnType, FixedType
from fasttree.read.convert import as_cells, is_text
from fasttree.read.files import Opener
from fasttree.read.layout import row_too_long
from fasttree.read.limits import MAX_ROW_BYTES, check_width
from fasttree.read.options import ReadOptions, Source
from fasttree.read.table_file import Part, TableFile
from fasttree.read.text import TextSource

PARQUET_PART_CELLS = 1 << 21
JSON_PART_BYTES = 1 << 22
ARFF_COMMENT = re.compile(r"""^([ \t]*@attribute.*?\S)[ \t]+%[^'"}\n]*$""", re.I | re.M)
ARFF_DATE = re.compile(r"""^([ \t]*@attribute\s+('.*?'|".*?"|\S+)\s+)date\b.*""", re.I | re.M)


@dataclass(frozen=True, eq=False)
class StoredPart:
    name: str
    arrays: Mapping[int, pa.Array]  # by position in the file
    first_row: int
    n_rows: int
    share: float

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        arrays = []
        for j, wanted in types.items():
            array = self.arrays[j]
            try:
                arrays.append(array if wanted.cell_type is CellType.STORED else as_cells(array))
            except pa.ArrowException:
                raise InputError(f"{self.name} has a column of {array.type}, not text") from None
        return arrays, self.n_rows, 0

    def place(self, row: int, n_rows: int) -> str:
        return f"{self.name}, row {self.first_row + row + 1}"


class StoredFile(TableFile):
    def __init__(
        self, name: str, size: int, fields: Sequence[pa.Field], options: ReadOptions
    ) -> None:
        self.name, self.size, self.fields = name, size, fields
        check_width(name, len(fields))
        n_columns = len(fields) - self.n_index_columns
        if options.names is not None and len(options.names) != n_columns:
            raise InputError(f"{name} has {n_columns} columns, not {len(options.names)} as named")
        stored = [field.name for field in fields]
        self.columns = [*(options.names or stored[:n_columns]), *stored[n_columns:]]

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        """Stored types stand, unless text is wanted as values or the user wants values as text."""
        if wanted is not None:
            stored_text = is_text(self.fields[position].type)
            wants_text = wanted.cell_type is CellType.TEXT
            if stored_text != wants_text and (stored_text or not wanted.by_model):
                return wanted
        return FixedType(CellType.STORED)

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        """Rows with at least these columns, and the share of the file read so far."""

    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[Part]:
        names, first_row = {j: self.fields[j].name for j in positions}, 0
        for batch, share in self.batches(list(names.values())):
            arrays = {j: batch.column(name) for j, name in names.items()}
            yield StoredPart(self.name, arrays, first_row, batch.num_rows, share)
            first_row += batch.num_rows


class ParquetFile(StoredFile):
    """`constants` are the columns that the file's folders give it, as in region=east/."""

    def __init__(
        self, path: str, opener: Opener, options: ReadOptions, constants: Mapping[str, pa.Scalar]
    ) -> None:
        self.path, self.opener = path, opener
        with opener(path) as file, file.naming_damage():
            stored = open_parquet(file.raw)
            schema, self.metadata = stored.schema_arrow, stored.metadata
        self.constants = {
            name: cell for name, cell in constants.items() if name not in schema.names
        }
        index_names = (schema.pandas_metadata or {}).get("index_columns", [])
        index = [f for f in schema if f.name in index_names or f.name.startswith("__index_level_")]
        fields = [field for field in schema if field not in index]
        fields += [pa.field(name, cell.type) for name, cell in self.constants.items()]
        self.n_index_columns = len(index)
        super().__init__(file.name, file.size, fields + index, options)

    def batches(self, names: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        n_rows = 0
        with self.opener(self.path) as file, file.naming_damage():
            for batch in parquet_batches(file.raw, names, self.constants):
                n_rows += batch.num_rows
                yield batch, n_rows / max(self.metadata.num_rows, 1)


def open_parquet(raw: IO[bytes]) -> Any:
    import pyarrow.parquet as pq

    # Spark's INT96 times are read as nanoseconds by default, which wrap round after the year 2262.
    return pq.ParquetFile(
        raw, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
    )


def parquet_batches(
    raw: IO[bytes],
    names: Sequence[str],
    constants: Mapping[str, pa.Scalar],
    row_groups: Sequence[int] | None = None,
) -> Iterator[pa.RecordBatch]:
    stored = [name for name in names if name not in constants]
    n_rows = max(PARQUET_PART_CELLS // max(len(names), 1), 1000)
    for batch in open_parquet(raw).iter_batches(n_rows, row_groups, stored, use_threads=False):
        for name, cell in constants.items():
            batch = batch.append_column(name, pa.repeat(cell, batch.num_rows))
        yield batch


def partition_values(source: Source, paths: Sequence[str]) -> list[dict[str, pa.Scalar]]:
    """For each file of a dataset, the values in its folders' names. A lone file has none."""
    folder = os.path.expanduser(source) if isinstance(source, str | os.PathLike) else ""
    if isinstance(source, list | tuple) and len(source) == 1:
        return partition_values(source[0], paths)
    if folder in paths or not any("=" in os.path.dirname(path) for path in paths):
        return [{} for _ in paths]
    import pyarrow.dataset as ds

    base = os.path.abspath(folder) if os.path.isdir(folder) else None
    try:
        dataset = ds.dataset(
            list(map(os.path.abspath, paths)), partitioning="hive", partition_base_dir=base
        )
    except pa.ArrowException as error:
        raise InputError(
            f"{paths[0]} and the other files are no Parquet dataset: {error}"
        ) from None
    fields = [f for f in dataset.partitioning.schema if any(f"{f.name}=" in p for p in paths)]
    keys = [ds.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()]
    return [{f.name: pa.scalar(key.get(f.name), f.type) for f in fields} for key in keys]


class JsonLinesFile(StoredFile):
    """It is parsed in parts, first to find each column's type and then to read the rows."""

    text: TextSource

    def __init__(self, text: TextSource, options: ReadOptions) -> None:
        self.text, self.name = text, text.name
        schema = pa.schema([])
        for table, _ in self.tables(None):
            # JSON has no type for dates. Left as text, they keep their offsets from UTC.
            fields = [
                field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field
                for field in table.schema
            ]
            try:
                schema = pa.unify_schemas([schema, pa.schema(fields)], promote_options="permissive")
            except pa.ArrowException as error:
                raise InputError(f"{text.name} has a column of mixed types: {error}") from None
        if all(pa.types.is_nested(field.type) for field in schema):
            raise InputError(f"{text.name} is JSON, but not JSON Lines with a row on each line")
        super().__init__(text.name, text.size, list(schema), options)

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        is_untyped = self.fields[position].type in (pa.string(), pa.null())
        return wanted if is_untyped else super().fixed_type(position, wanted)

    def batches(self, names: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        for table, share in self.tables(pa.schema(self.fields)):
            yield from ((batch, share) for batch in table.to_batches())

    def tables(self, schema: pa.Schema | None) -> Iterator[tuple[pa.Table, float]]:
        from pyarrow import json

        rest, line, final = b"", 1, False
        with self.text.open() as (read, file):
            while not final:
                data = bytes(read(JSON_PART_BYTES, rest))
                final = len(data) == len(rest)
                end = len(data) if final else data.rfind(b"\n") + 1
                data, rest = data[:end], data[end:]
                if len(rest) > MAX_ROW_BYTES:
                    raise row_too_long(self.name, line)
                if data.strip():
                    sizes = json.ReadOptions(use_threads=False, block_size=end + 1)
                    try:
                        table = json.read_json(
                            pa.BufferReader(data), sizes, json.ParseOptions(schema)
                        )
                        table.validate(full=True)  # The parser does not check for UTF-8.
                    except pa.ArrowException as error:
                        raise InputError(
                            f"{self.name} is not valid JSON Lines from line {line}: {error}"
                        ) from None
                    yield table, file.share_read
                line += data.count(b"\n")


class ArffFile(StoredFile):
    """Weka's format. A nominal attribute keeps its declared categories, in their order."""

    def __init__(self, text: TextSource, options: ReadOptions) -> None:
        import arff

        self.text = text
        with text.open() as (read, _):
            content = b"".join(iter(lambda: bytes(read(1 << 20)), b""))
        try:
            # The library has no type for dates, so they are read as text and typed as cells are.
            # Nor does it allow a comment after an attribute, as Weka does.
            decoded = ARFF_COMMENT.sub(r"\1", content.decode("utf-8-sig").replace("\r\n", "\n"))
            parsed = arff.loads(ARFF_DATE.sub(r"\1string", decoded), encode_nominal=True)
        except arff.ArffException as error:  # Its own __str__ fails if the bad line has a % sign.
            cause = error.message.replace("%d", str(error.line))
            raise InputError(f"{text.name} is not valid ARFF: {cause}") from None
        except (ValueError, OverflowError) as error:
            raise InputError(f"{text.name} is not valid ARFF: {error}") from None
        columns = {}
        for j, (name, kind) in enumerate(parsed["attributes"]):
            cells = [row[j] for row in parsed["data"]]
            if isinstance(kind, list):
                labels = pa.array(kind, pa.string())
                columns[name] = pa.DictionaryArray.from_arrays(pa.array(cells, pa.int32()), labels)
            else:
                columns[name] = pa.array(cells, pa.string() if kind == "STRING" else pa.float64())
        self.rows = pa.RecordBatch.from_pydict(columns)
        super().__init__(text.name, text.size, list(self.rows.schema), options)

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        is_string = self.fields[position].type == pa.string()
        return wanted if is_string else super().fixed_type(position, wanted)

    def batches(self, names: Sequence[str]) -> Iterator[tuple[pa.RecordBatch, float]]:
        yield self.rows, 1.0
