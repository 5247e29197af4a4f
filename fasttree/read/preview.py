"""The first records of a delimited file, and what they suggest about its header."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fasttree.read._records import first_records
from fasttree.read._shapes import Shape, shape_of
from fasttree.read.names import folded
from fasttree.read.options import ReadOptions

PREVIEW_RECORDS = 100
COLUMNS_LOOKED_AT = 40
VALUE = Shape.NUMBER | Shape.DATE | Shape.TIME | Shape.BOOLEAN
WORD = Shape.WORD


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    aligned: bool = False  # Any run of spaces and tabs is one separator.


class Record(NamedTuple):
    line: int  # from 1
    n_lines: int
    start: int
    end: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The number of cells up to the last that holds something."""
        size = len(self.cells)
        while size and not self.cells[size - 1]:
            size -= 1
        return size


class Preview:
    """The first records of a file, as one dialect cuts them.

    `known_names` are the folded names that a trained model expects to find in the header.
    """

    def __init__(
        self,
        text: bytes,
        final: bool,
        dialect: Dialect,
        options: ReadOptions,
        known_names: Collection[str],
    ) -> None:
        self.dialect, self.known_names = dialect, known_names
        self.header_given = options.header is not None
        first = int(options.header or 1)
        count = PREVIEW_RECORDS + first + len(options.skip_lines)
        self.records = [
            Record(line + 1, n_lines, start, end, cells)
            for line, n_lines, start, end, cells in first_records(text, dialect, final, count)
            if line + 1 >= first and line + 1 not in options.skip_lines
        ]
        lines_by_width: Counter[int] = Counter()
        for record in self.records:
            lines_by_width[len(record.cells)] += record.n_lines
        # The commonest number of cells, and how many lines the records of that width take up.
        self.n_alike, self.width = max(((n, w) for w, n in lines_by_width.items()), default=(0, 0))
        self.share_alike = self.n_alike / max(lines_by_width.total(), 1)

    def fitness(self) -> tuple[bool, int, bool]:
        """Larger is better: a header, then many rows of one width, then a first row like them."""
        has_header = self.header_given or not self.starts_with_values
        return has_header, self.n_alike, len(self.records[0].cells) == self.width

    def shapes(self, record: Record) -> list[int]:
        """Months such as 2022-06 count as words here, because they often name columns."""
        size = min(self.width, COLUMNS_LOOKED_AT)
        shapes = [WORD if s & Shape.PERIOD else s for s in map(shape_of, record.cells[:size])]
        return shapes + [0] * (size - len(shapes))

    @cached_property
    def body(self) -> list[Record]:
        """Some records that come late enough to be data."""
        return self.records[max(1, len(self.records) // 3) :][-20:]

    @cached_property
    def value_columns(self) -> list[int]:
        """The columns of numbers, dates or truth values, in which a name stands out."""
        return self.columns_of(VALUE)

    def columns_of(self, flags: int) -> list[int]:
        """The columns in which cells with these flags are at least as many as other words."""
        columns = zip(*map(self.shapes, self.body), strict=True)
        return [
            j
            for j, shapes in enumerate(columns)
            if (n_fitting := sum(bool(shape & flags) for shape in shapes))
            and n_fitting >= sum(bool(shape & WORD and not shape & flags) for shape in shapes)
        ]

    def names_the_values(self, record: Record) -> bool:
        """Whether the record has a word above every column of values."""
        shapes = self.shapes(record)
        over_values = [shapes[j] for j in self.value_columns if j > 0 or shapes[j]]
        return bool(over_values) and all(shape & WORD for shape in over_values)

    def holds_the_values(self, record: Record) -> bool:
        """Whether the record looks like a row of data, and not like "Exported:,2024-01-31"."""
        shapes = self.shapes(record)
        if len(record.cells) < self.width or record.cells[0].endswith(":"):
            return False
        typical = self.shapes(self.body[-1])
        return not any(shapes[j] & WORD and typical[j] & VALUE for j in self.value_columns[:1])

    @cached_property
    def header_index(self) -> int:
        """The index of the first record that is not a title.

        A title fills few cells, or comes before a row that names every column of values.
        """
        if self.header_given or not self.body:
            return 0
        n_used = min(max(record.n_filled for record in self.body), self.width)
        first_full = None
        for index, record in enumerate(self.records[:-1]):
            # Data frames are saved with no name over their index.
            n_filled = record.n_filled + (not record.cells[0] and len(record.cells) == n_used)
            if 2 * n_filled <= n_used:
                continue
            following = self.records[index + 1]
            if following.n_filled > n_filled and self.names_the_values(following):
                continue
            if self.names_the_values(record):
                return index
            if n_filled < n_used and following.line > record.line + 1:
                continue  # An empty line sets it apart from the table.
            if first_full is None:
                first_full = index
            if not self.value_columns or self.holds_the_values(record):
                break
        return first_full or 0

    @property
    def header(self) -> Record:
        """The header or, if the file has none, the first row of data."""
        return self.records[self.header_index]

    @cached_property
    def has_known_name(self) -> bool:
        names = self.known_names
        return bool(names) and any(folded(cell) in names for cell in self.header.cells)

    @cached_property
    def lacks_header(self) -> bool:
        if self.names_the_values(self.header):
            return False
        return self.starts_with_values or (not self.has_known_name and self.starts_with_labels)

    @cached_property
    def starts_with_values(self) -> bool:
        """Whether the first row has values where later rows do. 0, 1, 2 and years are names."""
        cells, shapes = self.header.cells, self.shapes(self.header)
        over_values = [(cells[j], shapes[j]) for j in self.value_columns if shapes[j]]
        if not over_values or any(shape & WORD for _, shape in over_values):
            return False
        if not all(cell.isdecimal() and len(cell) < 9 for cell, _ in over_values):
            return any(shape & VALUE for _, shape in over_values)
        numbers = [int(cell) for cell, _ in over_values]
        steps = {b - a for a, b in pairwise(numbers)}
        are_years = min(steps, default=0) > 0 and numbers[0] >= 1900 and numbers[-1] <= 2100
        # A data frame made from an array has columns 0, 1, 2, and perhaps a named one after them.
        numbered = [cell for cell in cells[:-1] if cell]
        are_numbered = len(cells) > 1 and numbered == list(map(str, range(len(numbered))))
        are_numbered &= cells[-1] == str(len(numbered)) or len(numbered) > 1
        are_counted = steps == {1} and len(numbers) > 3 and numbers[0] <= 1
        return not (are_years or are_counted or are_numbered)

    @cached_property
    def starts_with_labels(self) -> bool:
        """Whether half of the first row's cells come again in their columns, as no name would.

        Copies of the whole row do not count, as they may be repeats of a header. Nor does a
        name such as "milk" above cells that are either "milk" or empty. A cell such as 60 hp
        counts if its column has more like it.
        """
        cells, shapes = self.header.cells[:COLUMNS_LOOKED_AT], self.shapes(self.header)
        rows = [r.cells for r in self.records[self.header_index :] if r.cells != self.header.cells]
        measures = {j for j in self.columns_of(Shape.MEASURE) if shapes[j] & Shape.MEASURE}
        n_recurring = 0
        for j, cell in enumerate(cells):
            below = {row[j] for row in rows if j < len(row)}
            n_recurring += j in measures or (cell != "" and cell in below and below != {cell, ""})
        return 2 * n_recurring >= len(cells)
