"""One face on every format: a file's columns, and its parts."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import pyarrow as pa

from fasttree.errors import InputError
from fasttree.read.convert import is_text, string_array
from fasttree.read.delimited import text_parts
from fasttree.read.files import File, Opener
from fasttree.read.inference import CellType, ColumnType, FixedType
from fasttree.read.layout import NO_SEPARATOR, find_layout
from fasttree.read.limits import check_width
from fasttree.read.options import ReadOptions
from fasttree.read.text import encoding_of, utf8_reader
from fasttree.read.workbook import sheet_as_csv

PARQUET_PART_CELLS = 1 << 21
SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


class Part(Protocol):
    """Some rows of a file. It can be parsed on any thread, any number of times."""

    @property
    def share(self) -> float:
        """Of the file, up to this part's end."""

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        """The columns at the given positions, the number of rows, and how many were ragged."""

    def place(self, row: int, n_rows: int) -> str: ...


class TableFile(Protocol):
    name: str
    size: int
    separator: str
    columns: Sequence[str]  # "" where the file gives no name
    notes: list[str]

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        """What a column is to be read as, given what the user or the model wants."""

    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[Part]: ...


def open_table(path: str, opener: Opener, options: ReadOptions) -> TableFile:
    with opener(path) as file:
        kind = ParquetFile if file.is_parquet else TextFile
        return kind(file, path, opener, options)


class TextFile:
    def __init__(self, file: File, path: str, opener: Opener, options: ReadOptions) -> None:
        self.name, self.size, self.path, self.opener = file.name, file.size, path, opener
        self.sheet: File | None = None
        if file.is_workbook:
            text, self.notes = sheet_as_csv(file, options.sheet)
            file = self.sheet = File(file.name, io.BytesIO(text), len(text))
            options = replace(options, separator=",", encoding="utf-8")
        elif options.sheet is not None:
            raise InputError(f"{file.name} is not a workbook, so it has no sheets to choose from")
        self.options = options
        encoding = options.encoding or encoding_of(file)
        self.layout = find_layout(file.name, encoding, utf8_reader(file, encoding), options)
        self.separator = self.layout.separator
        self.columns: Sequence[str] = self.layout.columns
        if self.sheet is None:
            marks = SEPARATOR_WORDS.get(self.separator, repr(self.separator))
            cut = "in one column" if self.separator == NO_SEPARATOR else f"separated by {marks}"
            self.notes = [f"read as {encoding} text {cut}"]
        if self.layout.title_lines:
            self.notes.append(f"took line {self.layout.title_lines + 1} as the header")

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        return wanted

    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[Part]:
        with self.opener(self.path) as opened:
            file = self.sheet or opened
            read = utf8_reader(file, self.layout.encoding)
            yield from text_parts(
                self.layout, self.options, read, lambda: file.share_read, keep_empty_rows
            )


class ParquetFile:
    separator = ","

    def __init__(self, file: File, path: str, opener: Opener, options: ReadOptions) -> None:
        import pyarrow.parquet as pq

        self.name, self.size, self.path, self.opener = file.name, file.size, path, opener
        self.notes: list[str] = []
        with file.naming_damage():
            schema = pq.ParquetFile(file.raw).schema_arrow
        # pandas stores an index without a name under this one.
        self.fields = [field for field in schema if not field.name.startswith("__index_level_")]
        check_width(self.name, len(self.fields))
        self.columns: Sequence[str] = options.names or [field.name for field in self.fields]
        if len(self.columns) != len(self.fields):
            raise InputError(
                f"{self.name} has {len(self.fields)} columns, not {len(self.columns)} as named"
            )

    def fixed_type(self, position: int, wanted: FixedType | None) -> FixedType | None:
        """Stored types stand, except where text is wanted as values, or the user wants text."""
        if wanted is not None:
            stored_text = is_text(self.fields[position].type)
            if stored_text != (wanted.form is CellType.TEXT) and (
                stored_text or not wanted.by_model
            ):
                return wanted
        return FixedType(CellType.STORED)

    def parts(self, positions: Sequence[int], keep_empty_rows: bool) -> Iterator[Part]:
        import pyarrow.parquet as pq

        names = [self.fields[position].name for position in positions]
        n_rows = max(PARQUET_PART_CELLS // max(len(names), 1), 1000)
        with self.opener(self.path) as file, file.naming_damage():
            stored = pq.ParquetFile(file.raw, pre_buffer=False, buffer_size=1 << 16)
            done = 0
            for batch in stored.iter_batches(n_rows, columns=names, use_threads=False):
                arrays = {j: batch.column(name) for j, name in zip(positions, names, strict=True)}
                share = (done + batch.num_rows) / max(stored.metadata.num_rows, 1)
                yield StoredPart(self.name, arrays, done, batch.num_rows, share)
                done += batch.num_rows


@dataclass(frozen=True, eq=False)
class StoredPart:
    name: str
    arrays: Mapping[int, pa.Array]
    first_row: int
    n_rows: int
    share: float

    def parse(self, types: Mapping[int, ColumnType]) -> tuple[list[pa.Array], int, int]:
        arrays = [
            self.arrays[j] if wanted.form is CellType.STORED else self.as_cells(self.arrays[j])
            for j, wanted in types.items()
        ]
        return arrays, self.n_rows, 0

    def as_cells(self, array: pa.Array) -> pa.Array:
        import pyarrow.compute as pc

        try:
            return pa.concat_arrays([pc.coalesce(array.cast(pa.string()), string_array([""])[0])])
        except pa.ArrowException:
            raise InputError(
                f"{self.name} has a column of {array.type}, which is no text"
            ) from None

    def place(self, row: int, n_rows: int) -> str:
        return f"{self.name}, row {self.first_row + row + 1}"
