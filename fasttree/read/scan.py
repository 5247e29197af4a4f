"""One pass over some columns of a file: its parts, converted on several threads, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from fasttree.model.spelling import Spelling
from fasttree.read.convert import convert
from fasttree.read.evidence import Evidence
from fasttree.read.options import ReadOptions
from fasttree.read.settle import ColumnType, Demand, settle
from fasttree.read.sources import Part, TableFile
from fasttree.threads import thread_stream

Types = Mapping[str, ColumnType]


@dataclass(frozen=True, eq=False)
class Converted:
    part: Part
    types: Types
    arrays: dict[str, pa.Array]
    evidence: dict[str, Evidence]
    n_rows: int
    n_ragged: int


class Scan:
    """The wanted columns of one file, and the evidence gathered on them so far."""

    def __init__(
        self,
        file: TableFile,
        positions: Mapping[str, int],
        wanted: Mapping[str, Demand],
        options: ReadOptions,
        n_threads: int,
        keep_empty_rows: bool = False,
    ) -> None:
        self.file, self.positions, self.options = file, positions, options
        self.n_threads, self.keep_empty_rows = n_threads, keep_empty_rows
        demands = {name: file.demand(j, wanted.get(name)) for name, j in positions.items()}
        self.demands = {name: demand for name, demand in demands.items() if demand is not None}
        self.evidence = {name: Evidence() for name in positions}

    def settled(self, elsewhere: Spelling, whole: Mapping[str, Evidence] | None = None) -> Types:
        given = Spelling(self.options.decimal, self.options.date_order)
        return settle(self.evidence, self.demands, self.file.separator, given, elsewhere, whole)

    def add(self, converted: Converted) -> None:
        for name, evidence in converted.evidence.items():
            self.evidence[name].add(evidence)

    def guess(self, elsewhere: Spelling) -> Types:
        """The types that the first part suggests. Its evidence is kept."""
        first = next(self.file.parts(list(self.positions.values()), self.keep_empty_rows), None)
        if first is not None:
            self.add(self.convert(first, self.settled(elsewhere)))
        return self.settled(elsewhere)

    def converted(self, types: Types, first_part: int = 0) -> Iterator[Converted]:
        parts = self.file.parts([self.positions[name] for name in types], self.keep_empty_rows)
        parts = islice(parts, first_part, None)
        return thread_stream(lambda part: self.convert(part, types), parts, self.n_threads)

    def convert(self, part: Part, types: Types) -> Converted:
        return convert_part(part, types, self.positions, self.options.missing_values)


def convert_part(
    part: Part, types: Types, positions: Mapping[str, int], markers: Sequence[str]
) -> Converted:
    parsed, n_rows, n_ragged = part.parse({positions[n]: t for n, t in types.items()})
    arrays, evidence = {}, {}
    for name, cells in zip(types, parsed, strict=n_rows > 0):
        arrays[name], evidence[name] = convert(
            cells, types[name], markers, lambda row: part.place(row, n_rows)
        )
    return Converted(part, types, arrays, evidence, n_rows, n_ragged)
