"""The types that a column of text cells can be read as."""

from dataclasses import dataclass, field
from enum import Enum

from fasttree.model.schema import CODED_KINDS, Column, Kind
from fasttree.model.spelling import Spelling
from fasttree.model.time_labels import labelled_kind
from fasttree.read._shapes import Shape
from fasttree.read.stats import Example

DATE_ORDER_FLAGS = {"dmy": Shape.DMY, "mdy": Shape.MDY, "ymd": Shape.YMD}
DECIMAL_FLAGS = {".": Shape.POINT, ",": Shape.COMMA}
OPEN_FLAGS = {".": Shape.OPEN_POINT, ",": Shape.OPEN_COMMA}
FILLED = Shape.WORD | Shape.BOOLEAN | Shape.NUMBER | Shape.DATE | Shape.TIME


class CellType(Enum):
    """What a column is read as. Each value holds the shape flags that its cells may have."""

    TEXT = FILLED | Shape.MISSING
    NUMBER = Shape.NUMBER
    BOOLEAN = Shape.BOOLEAN
    DATE = Shape.DATE
    TIME = Shape.TIME
    STORED = 0  # The file has types of its own, as Parquet does.


VALUE_TYPES = (CellType.NUMBER, CellType.DATE, CellType.TIME, CellType.BOOLEAN)


@dataclass(frozen=True)
class FixedType:
    """A type that the user or a trained model lays down, so that it is not inferred."""

    cell_type: CellType
    by_model: bool = False
    labels: tuple[str, ...] = ()  # the model's categories, which cells are matched to
    lenient: bool = False  # A cell of another shape is an unseen category, not a mistake.
    wall_clock: bool = False  # Training had no time zone, so offsets from UTC are ignored.
    # The unit in training, which is empty for bare numbers. With None, units are not compared.
    unit: str | None = None
    cut: float | None = None  # the largest magnitude among the tree's thresholds on the column


@dataclass(frozen=True)
class Problem:
    """Why a column cannot be read, and what the user can do."""

    column: str
    cell: Example
    cause: str  # continues the sentence "'x' in column 'a' ..."
    remedy: str = "correct it"
    options: tuple[str, ...] = ()  # reading options, each of which would also settle it

    def message(self, for_file: bool = True) -> str:
        """A data frame takes no reading options, so its message does not offer them."""
        place = f"{self.cell.place}: " if self.cell.place else ""
        text = f"{place}{self.cell.quoted} in column {self.column!r} {self.cause}; {self.remedy}"
        return f"{text}, or pass {' or '.join(self.options)}" if for_file and self.options else text


@dataclass(frozen=True)
class ColumnType:
    """Everything needed to convert a column. Types that compare equal give equal arrays."""

    cell_type: CellType
    wide: bool = False  # floats, not integers; durations, not times of day; dates in UTC
    decimal: str = "."
    date_order: str | None = None
    measured: bool = False  # Cells such as 60 hp count as numbers.
    wall_clock: bool = False
    labels: tuple[str, ...] = ()
    mixed: bool = False  # The text has values among its words, so distinct cells are counted.
    # The numbers are spelled so that the CSV parser can convert them itself, which is quicker.
    plain: bool = field(default=False, compare=False)
    # The decimal mark or date order came from outside the column, so later rows could change it.
    provisional: bool = field(default=False, compare=False)
    problem: Problem | None = field(default=None, compare=False)


def trained_type(
    column: Column, spelling: Spelling, cut: float | None = None, lenient: bool = True
) -> FixedType:
    """How to read a column that a model was trained on."""
    if column.kind is Kind.NUMBER:
        unit = None if spelling.units is None else spelling.unit(column.name) or ""
        return FixedType(CellType.NUMBER, by_model=True, unit=unit, cut=cut)
    if column.kind is Kind.DATETIME:
        return FixedType(CellType.DATE, by_model=True, wall_clock=column.timezone is None)
    if column.kind not in CODED_KINDS:
        return FixedType(CellType.TIME, by_model=True)
    label_types = set(map(type, column.categories))
    if label_types == {bool}:
        return FixedType(CellType.BOOLEAN, by_model=True)
    if label_types and label_types <= {int, float}:
        return FixedType(CellType.NUMBER, by_model=True, lenient=lenient)
    if kind := labelled_kind(column.categories):
        cell_type = CellType.DATE if kind is Kind.DATETIME else CellType.TIME
        return FixedType(cell_type, by_model=True, lenient=lenient)
    labels = tuple(label for label in column.categories if isinstance(label, str))
    return FixedType(CellType.TEXT, by_model=True, labels=labels)
