"""One pass over some columns of a file: its parts, converted on several threads, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from fasttree.model.spelling import Spelling
from fasttree.read.convert import convert
from fasttree.read.inference import ColumnType, FixedType, infer_types
from fasttree.read.options import ReadOptions
from fasttree.read.sources import Part, TableFile
from fasttree.read.stats import ColumnStats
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
    """The wanted columns of one file, and the stats gathered on them so far."""

    def __init__(
        self,
        file: TableFile,
        positions: Mapping[str, int],
        wanted: Mapping[str, FixedType],
        options: ReadOptions,
        n_threads: int,
        keep_empty_rows: bool = False,
    ) -> None:
        self.file, self.positions, self.options = file, positions, options
        self.n_threads, self.keep_empty_rows = n_threads, keep_empty_rows
        fixed_types = {name: file.fixed_type(j, wanted.get(name)) for name, j in positions.items()}
        self.fixed_types = {name: fixed for name, fixed in fixed_types.items() if fixed is not None}
        self.stats = {name: ColumnStats() for name in positions}

    def infer_types(
        self, elsewhere: Spelling, whole: Mapping[str, ColumnStats] | None = None
    ) -> Types:
        given = Spelling(self.options.decimal, self.options.date_order)
        return infer_types(
            self.stats, self.fixed_types, self.file.separator, given, elsewhere, whole
        )

    def add(self, converted: ConvertedPart) -> None:
        for name, stats in converted.stats.items():
            self.stats[name].add(stats)

    def guess(self, elsewhere: Spelling) -> Types:
        """The types that the first part suggests. Its stats is kept."""
        first = next(self.file.parts(list(self.positions.values()), self.keep_empty_rows), None)
        if first is not None:
            self.add(self.convert(first, self.infer_types(elsewhere)))
        return self.infer_types(elsewhere)

    def converted(self, types: Types, first_part: int = 0) -> Iterator[ConvertedPart]:
        parts = self.file.parts([self.positions[name] for name in types], self.keep_empty_rows)
        parts = islice(parts, first_part, None)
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
