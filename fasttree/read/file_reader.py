"""Reads some columns of one file: its parts are converted on several threads, and come in order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from fasttree.model.spelling import Spelling
from fasttree.read.column_types import ColumnType, FixedType
from fasttree.read.convert import convert
from fasttree.read.inference import TypeInference
from fasttree.read.options import ReadOptions
from fasttree.read.stats import ColumnStats
from fasttree.read.table_file import Part, TableFile
from fasttree.threads import thread_stream

Types = Mapping[str, ColumnType]


@dataclass(frozen=True, eq=False)
class ConvertedPart:
    part: Part
    types: Types
    arrays: dict[str, pa.Array]
    stats: dict[str, ColumnStats]
    n_rows: int
    n_ragged: int


class FileReader:
    """The wanted columns of one file, and the statistics gathered on them so far.

    `positions` gives each wanted column's place in the file. For `categorical` and `target`, see
    `TypeInference`.
    """

    def __init__(
        self,
        file: TableFile,
        positions: Mapping[str, int],
        wanted: Mapping[str, FixedType],
        options: ReadOptions,
        n_threads: int,
        *,
        categorical: Collection[str] = (),
        target: str | None = None,
        keep_empty_rows: bool = False,
    ) -> None:
        self.file, self.positions, self.options = file, positions, options
        self.wanted, self.n_threads, self.keep_empty_rows = wanted, n_threads, keep_empty_rows
        fixed = {name: file.fixed_type(j, wanted.get(name)) for name, j in positions.items()}
        self.inference = TypeInference(
            {name: each for name, each in fixed.items() if each is not None},
            file.separator,
            Spelling(options.decimal, options.date_order),
            categorical,
            target,
            file.stores_numbers,
            file.keeps_text,
        )
        self.stats = {name: ColumnStats() for name in positions}

    def infer_types(
        self, elsewhere: Spelling, whole: Mapping[str, ColumnStats] | None = None
    ) -> Types:
        return self.inference.types(self.stats, elsewhere, whole)

    def add_stats(self, converted: ConvertedPart) -> None:
        for name, stats in converted.stats.items():
            self.stats[name].add(stats)

    def guess_types(self, elsewhere: Spelling) -> Types:
        """The types that the first part suggests. That part's statistics are kept."""
        first = next(self.file.parts(list(self.positions.values()), self.keep_empty_rows), None)
        if first is not None:
            self.add_stats(self.convert(first, self.infer_types(elsewhere)))
        return self.infer_types(elsewhere)

    def converted_parts(
        self, types: Types, first_part: int = 0, also: Sequence[int] = ()
    ) -> Iterator[ConvertedPart]:
        """`also` holds the positions of further columns that the caller will parse itself."""
        positions = [*(self.positions[name] for name in types), *also]
        parts = islice(self.file.parts(positions, self.keep_empty_rows), first_part, None)
        return thread_stream(lambda part: self.convert(part, types), parts, self.n_threads)

    def convert(self, part: Part, types: Types) -> ConvertedPart:
        return convert_part(part, types, self.positions, self.options.missing_values)


def convert_part(
    part: Part, types: Types, positions: Mapping[str, int], markers: Sequence[str]
) -> ConvertedPart:
    parsed, n_rows, n_ragged = part.parse({positions[n]: t for n, t in types.items()})
    arrays, stats = {}, {}
    for name, cells in zip(types, parsed, strict=n_rows > 0):
        arrays[name], stats[name] = convert(
            cells, types[name], markers, lambda row: part.place(row, n_rows)
        )
    return ConvertedPart(part, types, arrays, stats, n_rows, n_ragged)
