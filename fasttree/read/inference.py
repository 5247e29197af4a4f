"""Infers each column's type from the statistics of its cells. Nothing here reads a file."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from fasttree.model.spelling import Spelling
from fasttree.read._shapes import Shape
from fasttree.read.checks import (
    FEW_WHOLES,
    fixed_type_problem,
    inferred_type_problem,
    mostly_values,
)
from fasttree.read.column_types import (
    DATE_ORDER_FLAGS,
    DECIMAL_FLAGS,
    FILLED,
    OPEN_FLAGS,
    VALUE_TYPES,
    CellType,
    ColumnType,
    FixedType,
    Problem,
)
from fasttree.read.options import option
from fasttree.read.stats import ColumnStats

ANY_ORDER = Shape.DMY | Shape.MDY | Shape.YMD
ANY_OPEN = Shape.OPEN_POINT | Shape.OPEN_COMMA
BEYOND_WHOLES = Shape.REAL | Shape.UNIT | Shape.POINT | Shape.COMMA | Shape.DATE | Shape.TIME
NO_SPELLING = Spelling()

Stats = Mapping[str, ColumnStats]


@dataclass(frozen=True)
class TypeInference:
    """What is known about one file's columns before their cells are seen."""

    fixed: Mapping[str, FixedType] = field(default_factory=dict)
    separator: str = ""  # of a delimited file, where it hints at the decimal mark
    given: Spelling = NO_SPELLING  # the decimal mark and date order that the user named
    categorical: Collection[str] = ()  # Such a column keeps labels like "36 months" as they are,
    target: str | None = None  # and so does the target, unless it has many different ones.
    stores_numbers: bool = False  # The format has cells that are numbers, as Excel does.
    keeps_text: bool = False  # Text of whole numbers or truth values was stored as text on purpose.

    def types(
        self, stats: Stats, elsewhere: Spelling = NO_SPELLING, whole: Stats | None = None
    ) -> dict[str, ColumnType]:
        """The type of each column.

        `elsewhere` is what training or other files showed. If several files make one table,
        `whole` holds the statistics of them all: they share their types, but each file may have
        its own decimal mark and date order.
        """
        shown, types = self.spelling_shown(stats), {}
        for name, own in stats.items():
            fixed, shared = self.fixed.get(name), (whole or stats)[name]
            cell_type = self.cell_type(name, shared)
            if cell_type is CellType.NUMBER:
                found = self.number_type(name, own, shared, shown, elsewhere)
            elif cell_type is CellType.DATE:
                wall_clock = bool(fixed and fixed.wall_clock)
                in_utc = bool(shared.flags() & Shape.ZONED) and not wall_clock
                found = self.date_type(name, own, shown, elsewhere)
                found = replace(found, wide=in_utc, wall_clock=wall_clock)
            elif cell_type is CellType.TIME:
                found = ColumnType(cell_type, wide=bool(shared.flags() & Shape.LONG))
            elif fixed:
                found = ColumnType(cell_type, labels=fixed.labels)
            else:
                mixed = cell_type is CellType.TEXT and bool(mostly_values(shared))
                found = ColumnType(cell_type, mixed=mixed)
            if fixed:
                problem = fixed_type_problem(name, shared, found, fixed, self.stores_numbers)
            elif cell_type is CellType.TEXT and self.is_meant_as_text(name, shared):
                problem = None
            else:
                problem = inferred_type_problem(name, shared, found)
            types[name] = replace(found, problem=problem) if problem else found
        return types

    def cell_type(self, name: str, stats: ColumnStats) -> CellType:
        if name in self.fixed:
            return self.fixed[name].cell_type
        flags = stats.flags()
        if self.keeps_text and not flags & BEYOND_WHOLES:
            return CellType.TEXT
        if not flags:
            return CellType.NUMBER
        if flags & Shape.CODE and not flags & Shape.REAL:
            return CellType.TEXT
        if flags & (Shape.MEASURE | Shape.PERIOD):
            n_labels = math.inf if name in self.categorical else FEW_WHOLES * (name == self.target)
            if flags & Shape.PERIOD and n_labels:
                return CellType.TEXT
            # A single measure such as 4wd, beside "none", is a category.
            if has_one_measure(stats) and stats.n_distinct(Shape.MEASURE) > max(n_labels, 1):
                return CellType.NUMBER
        return next((each for each in VALUE_TYPES if flags & FILLED == each.value), CellType.TEXT)

    def is_meant_as_text(self, name: str, stats: ColumnStats) -> bool:
        """Whether words may stand among numbers in the column, as in the seats 12, 14 and C."""
        are_wholes = stats.flags(Shape.NUMBER) & (Shape.NUMBER | BEYOND_WHOLES) == Shape.NUMBER
        return name in self.categorical or (self.keeps_text and are_wholes)

    def spelling_shown(self, stats: Stats) -> Spelling:
        """The decimal mark and the date order, where the columns that show one agree on it."""
        marks, orders = set(), set()
        for name, own in stats.items():
            cell_type = self.cell_type(name, own)
            if cell_type is CellType.NUMBER:
                marks |= set(decimal_marks(own))
            elif cell_type is CellType.DATE and len(likely := likely_orders(own)) == 1:
                orders |= set(likely)
        mark, order = (found.pop() if len(found) == 1 else None for found in (marks, orders))
        return Spelling(mark, order)

    def spelling_to_keep(self, stats: Stats, types: Mapping[str, ColumnType]) -> Spelling:
        """What a model must remember of these columns. A decimal point goes without saying."""
        shown = self.spelling_shown(stats)
        units = tuple(
            (name, next(iter(stats[name].units)))
            for name, found in types.items()
            if found.cell_type is CellType.NUMBER and len(stats[name].units) == 1
        )
        decimal = self.given.decimal or ("," if shown.decimal == "," else None)
        return Spelling(decimal, self.given.date_order or shown.date_order, units=units)

    def number_type(
        self, name: str, own: ColumnStats, shared: ColumnStats, shown: Spelling, other: Spelling
    ) -> ColumnType:
        flags, marks, problem = own.flags(), decimal_marks(own), None
        open_cell = own.example(ANY_OPEN) if len(marks) != 1 else None
        if open_cell is None:
            mark = marks[0] if len(marks) == 1 else "."
        elif chosen := self.given.decimal or (not marks and self.usual_mark(flags, shown, other)):
            mark = chosen
        else:
            mark, choices = ".", (option("decimal", "."), option("decimal", ","))
            cause = "may have a decimal mark or a thousands mark"
            problem = Problem(name, open_cell, cause, "remove any thousands marks", choices)
        is_real = needs_floats(own, mark) or not shared.count(Shape.NUMBER | Shape.MEASURE)
        if is_real:
            plain = marks == [mark] and not flags & Shape.UNIT
        else:
            plain = flags & ~Shape.MISSING == Shape.NUMBER
        fixed = self.fixed.get(name)
        measured = has_one_measure(shared) or bool(fixed and fixed.unit)
        return ColumnType(
            CellType.NUMBER,
            wide=is_real,
            decimal=mark,
            measured=measured and not (fixed and fixed.lenient),
            plain=plain,
            provisional=open_cell is not None,
            problem=problem,
        )

    def usual_mark(self, flags: int, shown: Spelling, other: Spelling) -> str | None:
        """The decimal mark for a column with only cells like 1.234, or None if it is in doubt."""
        has_commas = flags & Shape.OPEN_COMMA
        if self.separator == "," and not has_commas:
            return None if shown.decimal == "," else "."
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        is_point = self.separator in (",", "") or (self.separator != ";" and not has_commas)
        return shown.decimal or other.decimal or ("." if is_point else None)

    def date_type(
        self, name: str, stats: ColumnStats, shown: Spelling, other: Spelling
    ) -> ColumnType:
        example, given = stats.example(ANY_ORDER), self.given.date_order
        if example is None:
            return ColumnType(CellType.DATE)
        possible, likely = possible_orders(stats), likely_orders(stats)
        if given or not possible:
            first = next(shape for shape in stats.examples if shape & ANY_ORDER)
            order = given or next(order for order, flag in DATE_ORDER_FLAGS.items() if first & flag)
            odd = stats.example(ANY_ORDER, without=DATE_ORDER_FLAGS[order])
            whose = "given" if given else f"of {example.quoted}"
            problem = odd and Problem(name, odd, f"is no date in the order {whose}, {order}")
            return ColumnType(CellType.DATE, date_order=order, problem=problem)
        if len(possible) == 1:
            return ColumnType(CellType.DATE, date_order=possible[0])
        for hint, among in [
            (shown.date_order, likely),
            (other.date_order, possible if other.date_order == "ymd" else likely),
            (likely[0], likely if len(likely) == 1 else []),
        ]:
            if hint in among:
                return ColumnType(CellType.DATE, date_order=hint, provisional=True)
        choices = tuple(option("date_order", order) for order in likely)
        cause = "can be read as more than one date"
        problem = Problem(name, example, cause, "write dates as 2024-03-15", choices)
        return ColumnType(CellType.DATE, date_order=likely[0], provisional=True, problem=problem)


def has_one_measure(stats: ColumnStats) -> bool:
    """Whether most cells are like 60 hp, all in one unit, and any others are bare numbers."""
    n_measures, n_bare = stats.count(Shape.MEASURE), stats.count(Shape.NUMBER)
    is_numeric = n_measures + n_bare == stats.count(FILLED)
    return is_numeric and n_measures > n_bare and len(stats.units) == 1


def decimal_marks(stats: ColumnStats) -> list[str]:
    """The decimal marks that the column's own cells prove."""
    flags = stats.flags()
    return [mark for mark, flag in DECIMAL_FLAGS.items() if flags & flag]


def needs_floats(stats: ColumnStats, decimal: str) -> bool:
    thousands = OPEN_FLAGS["," if decimal == "." else "."]
    return any(
        shape & (Shape.REAL | Shape.LONG) and (shape & Shape.PERCENT or not shape & thousands)
        for shape in stats.counts
    )


def possible_orders(stats: ColumnStats) -> list[str]:
    """The orders of day, month and year in which every cell is a real date."""
    shapes = [shape for shape in stats.counts if shape & ANY_ORDER]
    flags = DATE_ORDER_FLAGS.items()
    return [order for order, flag in flags if shapes and all(shape & flag for shape in shapes)]


def likely_orders(stats: ColumnStats) -> list[str]:
    """A two-digit year comes first only with dashes, and no country writes month.day.year."""
    possible, flags = possible_orders(stats), stats.flags()
    unlikely = {"ymd": not flags & Shape.DASHED, "mdy": flags & Shape.DOTTED}
    return [order for order in possible if not unlikely.get(order)] or possible
